// Package kafka writes documents to another topic, as JSON.
package kafka

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/kafka/topicname"
	"vecsink/internal/objectid"
)

const (
	vectorFieldKey = "output.vector.field"
	compressionKey = "output.compression"
	partitionsKey  = "output.topic.partitions"
	replicasKey    = "output.topic.replication.factor"
	cleanupKey     = "output.topic.cleanup"

	cleanupNone    = "none"
	cleanupCompact = "compact"
)

// Sink is the Kafka sink. Its collections are topics of the cluster that the connector produces to.
var Sink = connector.Plugin[connector.Sink]{
	Class: "vecsink.KafkaSinkConnector",
	Doc: "Writes each processed record to the topic that `collection.mapping` names, as JSON with its vector. " +
		"Records with a key go by it, whatever `document.id.strategy` is, and `delete.enabled` defaults to `true`. " +
		"Unless the connector embeds, `pool.size` defaults to 1, which keeps each partition's order.",
	Keys: []connector.Key{
		{Name: vectorFieldKey, Type: connector.String, Affects: connector.OnVectors, Default: "vector", Doc: "The field that gets the vector. Named vectors get fields of their own names."},
		{Name: compressionKey, Type: connector.String, Default: "none", Choices: []string{"none", "gzip", "snappy", "lz4", "zstd"}, Doc: "How batches are compressed."},
		{Name: partitionsKey, Type: connector.Int, Check: kafkaclient.Positive, Doc: "Partitions of a topic that is created. Unset, the brokers decide."},
		{Name: replicasKey, Type: connector.Int, Check: connector.Between(-1, math.MaxInt16), Doc: "Replicas of a topic that is created. Unset: 3, or the number of brokers if that is less."},
		{
			Name: cleanupKey, Type: connector.String, Default: cleanupNone, Choices: []string{cleanupNone, cleanupCompact, "broker"},
			Doc: "What a topic that is created forgets. `none`: nothing. `compact`: all but each key's latest record; it takes no record without a key. `broker`: what the brokers' defaults say.",
		},
		connector.AutoCreate,
		objectid.KeepUUID,
	},
	New:      newSink,
	Defaults: defaults,
}

func defaults(config connector.Config) connector.Defaults {
	d := connector.Defaults{Deletes: true}
	// Concurrent batches would reorder a partition's records across keys. A topic of embeddings
	// feeds stores, which need only each key's order, and embedding needs the concurrency.
	if !config.Host.Embeds {
		d.BatchesInFlight = 1
	}
	return d
}

type settings struct {
	host        *connector.Host
	vectorField string
	codec       sarama.CompressionCodec
	newTopic    kafkaclient.Topic // but for its name
	autoCreate  bool
	keepUUID    bool
}

func readSettings(config connector.Config) (settings, error) {
	s := settings{
		host: config.Host, vectorField: config.String(vectorFieldKey),
		autoCreate: config.Bool(connector.AutoCreate.Name), keepUUID: config.Bool(objectid.KeepUUID.Name),
		newTopic: kafkaclient.Topic{
			Partitions: -1, Replicas: config.Int(replicasKey),
			Compacted: config.String(cleanupKey) == cleanupCompact, Permanent: config.String(cleanupKey) == cleanupNone,
		},
	}
	if config.Has(partitionsKey) {
		s.newTopic.Partitions = config.Int(partitionsKey)
	}
	if s.vectorField == "" {
		return s, connector.Faultf(vectorFieldKey, "name a field, or leave the key out")
	}
	return s, s.codec.UnmarshalText([]byte(config.String(compressionKey)))
}

var internalTopics = []string{"__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"}

func (s *settings) CheckCollection(topic string) error {
	switch err := topicname.Check(topic); {
	case err != nil:
		return connector.BadRecord.Mark(err)
	case s.host.Reserved(topic) || slices.Contains(internalTopics, topic):
		return fmt.Errorf("the topic %s holds the worker's or Kafka's own state, and cannot be written", topic)
	case s.host.Reads(topic):
		return fmt.Errorf("the connector would read its own output from the topic %s; name a topic that it does not read in collection.mapping", topic)
	case topic == s.host.DeadLetterTopic:
		return fmt.Errorf("the topic %s gets the connector's dead letters, which its readers would take for output; choose another for one of the two", topic)
	default:
		return nil
	}
}

func (*settings) CheckTenants() error {
	return errors.New("a topic has no tenants; fields and headers are passed on, so set this key in the connector that reads the topic")
}
