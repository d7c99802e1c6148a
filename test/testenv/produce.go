package testenv

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
)

// A Message is a record to produce.
type Message struct {
	// A nil Key is no key, and a nil Value is a tombstone.
	Key, Value []byte
	Headers    map[string]string
	// Partition, if nil, is chosen by the key's hash, or at random without a key.
	Partition *int32
	// Timestamp, if zero, is the time of sending.
	Timestamp time.Time
}

// KV returns a message of two texts. An empty key is no key.
func KV(key, value string) Message {
	message := Tombstone(key)
	message.Value = []byte(value)
	return message
}

// Tombstone returns a message with a null value. An empty key is no key.
func Tombstone(key string) Message {
	if key == "" {
		return Message{}
	}
	return Message{Key: []byte(key)}
}

// Produce returns when the broker has all the messages, each partition's in the
// order given. A missing topic is created with one partition.
func (k *Kafka) Produce(t testing.TB, topic string, messages ...Message) {
	t.Helper()
	if err := k.createTopic(t, topic, 1, 1); !errors.Is(err, sarama.ErrTopicAlreadyExists) {
		require.NoError(t, err, "create topic %s", topic)
	}

	config := k.Config()
	config.Net.MaxOpenRequests = 1
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = func(topic string) sarama.Partitioner {
		return partitioner{sarama.NewHashPartitioner(topic)}
	}
	// This bounds batches too. It is under a broker's default limit unless one message is not.
	config.Producer.MaxMessageBytes = 900_000
	batch := make([]*sarama.ProducerMessage, len(messages))
	for i, message := range messages {
		batch[i] = message.encode(topic)
		config.Producer.MaxMessageBytes = max(config.Producer.MaxMessageBytes, batch[i].ByteSize(2)+1024)
	}
	producer, err := sarama.NewSyncProducer([]string{k.Addr}, config)
	require.NoError(t, err)
	defer producer.Close()
	err = producer.SendMessages(batch)
	if failures, ok := errors.AsType[sarama.ProducerErrors](err); ok {
		t.Fatalf("%v The first: %v", err, failures[0])
	}
	require.NoError(t, err)
}

func (m Message) encode(topic string) *sarama.ProducerMessage {
	encoded := &sarama.ProducerMessage{Topic: topic, Timestamp: m.Timestamp, Metadata: m.Partition}
	if m.Key != nil {
		encoded.Key = sarama.ByteEncoder(m.Key)
	}
	if m.Value != nil {
		encoded.Value = sarama.ByteEncoder(m.Value)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		encoded.Headers = append(encoded.Headers, sarama.RecordHeader{Key: []byte(name), Value: []byte(m.Headers[name])})
	}
	return encoded
}

// partitioner honours Message.Partition, which travels as the message's metadata.
type partitioner struct{ sarama.Partitioner }

func (p partitioner) Partition(message *sarama.ProducerMessage, count int32) (int32, error) {
	if chosen, _ := message.Metadata.(*int32); chosen != nil {
		return *chosen, nil
	}
	return p.Partitioner.Partition(message, count)
}
