// Package source is the contract between the worker and the systems that connectors read,
// such as Kafka and Fluvio. The worker, the engine and the jobs know sources only through it.
//
// A [Plugin] makes a [Source] from a connector's config. The source gives each task a
// [Consumer], and gives everything else a [Client], which reads the [Log] at any offset and
// manages the connector's [Offsets].
package source

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
)

// A Plugin describes one value of a connector's source key.
type Plugin struct {
	Name  string // in lower case
	Title string // for the reference
	Keys  []connector.Key
	// New reads Keys from p, which collects the faults. Validation calls it too, so it must not
	// do I/O. It returns a source even if there are faults, as an invalid connector still has offsets.
	New func(p *configparser.Parser, c Connector) Source
}

// A Source is where one connector's records come from.
type Source interface {
	// Consumer returns one task's consumer, which connects when it starts to consume.
	Consumer(task Task) Consumer

	// Client returns a client, which connects when it is first used. The caller must close it.
	// Servers' logs show it under clientID.
	Client(clientID string) Client
}

// A Client reaches a source from outside the connector's tasks. It is safe for concurrent use.
type Client interface {
	Log
	Offsets

	// Close fails the calls in progress, and releases the connections.
	Close()
}

// A Connector is what a source is told of the connector that it serves.
type Connector struct {
	Name string
	Subscription

	// CommitInterval is the time between commits.
	CommitInterval time.Duration
	// Grace is the longest that a task takes to give up its partitions once it is told to.
	Grace time.Duration
	// LateWindow is the [Lease.Window] that the user chose, or 0 to leave it to the source.
	LateWindow time.Duration

	// Kafka and KafkaAdmin are the settings of the connector's consumer group. Every connector
	// has one, as a source that has no groups of its own divides its partitions through Kafka's.
	Kafka      kafkaclient.ConsumerOptions
	KafkaAdmin kafkaclient.Options
	// SlotsTopic is an empty Kafka topic that such a source may create and consume for that purpose.
	SlotsTopic kafkaclient.Topic
}

// A Subscription is the topics to read: either a list, or those that match a pattern.
type Subscription struct {
	Topics  []string
	Pattern *regexp.Regexp
	// Hidden lists the Kafka topics that hold the worker's state, which nobody may read.
	Hidden []string
}

// Includes reports whether the topic is listed or matches the pattern.
func (s Subscription) Includes(topic string) bool {
	return slices.Contains(s.Topics, topic) || s.Pattern != nil && s.Pattern.MatchString(topic)
}

// Kafka is the name of the default source. Its topics share their names with the dead letter
// topic and the topics of plugins, so only a connector with this source can read its own output.
const Kafka = "kafka"

const keyName = "source"

// Key declares the key with which a connector chooses among the plugins.
func Key(plugins []Plugin) connector.Key {
	key := connector.Key{
		Name: keyName, Type: connector.String, Default: Kafka, Address: true,
		Doc: "Where the topics are. Dead letters and the steps' own topics are in Kafka either way.",
	}
	for _, plugin := range plugins {
		key.Choices = append(key.Choices, plugin.Name)
	}
	return key
}

// NameIn returns the name of the source that a config asks for, without checking that there is one.
func NameIn(p *configparser.Parser) string {
	name := strings.ToLower(p.Trial().Section("", []connector.Key{Key(nil)}).String(keyName))
	if name == "" {
		return Kafka
	}
	return name
}

// Choose returns the plugin that a config asks for. If there is none, p gets a fault and
// Choose returns the first of the plugins, of which there must be at least one.
func Choose(p *configparser.Parser, plugins []Plugin) Plugin {
	name := p.Section("", []connector.Key{Key(plugins)}).String(keyName)
	for _, plugin := range plugins {
		if plugin.Name == name {
			return plugin
		}
	}
	return plugins[0]
}
