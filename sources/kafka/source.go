// Package kafka is the source for Kafka topics. A task reads them as a member of the
// connector's consumer group, which also keeps the offsets.
package kafka

import (
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/browse"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
)

// Plugin has no keys of its own: the worker reads the consumer's keys for every connector.
var Plugin = source.Plugin{
	Name:  source.Kafka,
	Title: "Kafka",
	New:   func(_ *configparser.Parser, c source.Connector) source.Source { return New(c) },
}

// New returns the source for a connector.
func New(c source.Connector) source.Source { return kafkaSource{c} }

type kafkaSource struct{ connector source.Connector }

func (s kafkaSource) Consumer(task source.Task) source.Consumer {
	return &consumer{Connector: s.connector, Task: task, Group: s.connector.Kafka.Group(s.connector.Name)}
}

func (s kafkaSource) Client(clientID string) source.Client {
	c := s.connector
	return &client{
		Log:       browse.Log{Client: c.Kafka.Reader(clientID), Subscription: c.Subscription},
		admin:     kafkaclient.Lazily(func() (*kafkaclient.Client, error) { return kafkaclient.Open(c.KafkaAdmin, clientID, nil) }),
		group:     c.Kafka.Group(c.Name),
		fromStart: c.Kafka.FromStart,
	}
}

// A client implements [source.Client]. It reads with the login of the connector's consumer,
// and changes offsets with that of its admin client.
type client struct {
	browse.Log
	admin     *kafkaclient.Lazy
	group     string
	fromStart bool // whether a partition without an offset is read from its start
}

func (c *client) Close() {
	c.Client.Close()
	c.admin.Close()
}
