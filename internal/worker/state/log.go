// Package state keeps connectors' configs and statuses in compacted Kafka topics,
// in the record formats of Java Connect.
package state

import (
	"log/slog"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/kafka/topiclog"
)

// A Location says where a store lives.
type Location struct {
	Kafka kafkaclient.Options
	Topic kafkaclient.Topic
	Log   *slog.Logger
	// Changed is called after each record that the store has applied. It must not block.
	Changed func()
}

// A topicLog is a store's topic.
type topicLog struct {
	Location
	*follower
}

type follower = topiclog.Log
