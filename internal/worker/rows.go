package worker

import (
	"vecsink/connector"
	"vecsink/internal/kafka/changelog"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/pipeline/wholerow"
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
	topics := c.source.Client("connector-history-" + clientID)
	c.plan.Rows.Changelog = func() (rowstore.Changelog, error) {
		client, err := state.Get()
		return &changelog.Topic{Client: client, Name: c.plan.RowTopic}, err
	}
	c.plan.Rows.Topics = topics
	c.plan.Rows.Log = wholerow.SourceLog{Log: topics}
	return func() {
		state.Close()
		topics.Close()
	}
}
