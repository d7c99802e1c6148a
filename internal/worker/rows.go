package worker

import (
	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/task"
)

// connectRows gives the plan its row state and a reader of its topics. The clients connect when they are first used.
// The caller must call disconnect once the plan has run.
func (c compiled) connectRows(clientID string) (disconnect func()) {
	state := kafkaclient.Lazily(func() (*kafkaclient.Client, error) {
		options, err := kafkaclient.OptionsOf(&connector.Host{Kafka: c.plugins})
		if err != nil {
			return nil, err
		}
		return kafkaclient.Open(options.Behind(&c.plan.Host.Fence), "connector-rows-"+clientID, nil)
	})
	topics := kafkaclient.Lazily(func() (*kafkaclient.Client, error) {
		return kafkaclient.Open(c.consumer.Options, "connector-history-"+clientID, c.readAsConsumer)
	})
	c.plan.Rows.Changelog = func() (rowstore.Changelog, error) {
		client, err := state.Get()
		return &rowstore.Topic{Client: client, Name: c.plan.RowTopic}, err
	}
	if c.plan.Source == task.KafkaSource {
		c.plan.Rows.Log = wholerow.KafkaLog{Client: topics}
	}
	return func() {
		state.Close()
		topics.Close()
	}
}

// readAsConsumer makes a client see the records that the connector's consumer does.
func (c compiled) readAsConsumer(config *sarama.Config) {
	if c.consumer.ReadsAborted() {
		config.Consumer.IsolationLevel = sarama.ReadUncommitted
	}
}
