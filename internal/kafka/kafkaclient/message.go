package kafkaclient

import (
	"github.com/IBM/sarama"

	"vecsink/record"
)

// Message returns a fetched message, which keeps pointing into the fetch.
func Message(m *sarama.ConsumerMessage) record.Message {
	message := record.Message{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Timestamp: m.Timestamp, Key: m.Key, Value: m.Value}
	if len(m.Headers) > 0 {
		message.Headers = make([]record.Header, len(m.Headers))
	}
	for i, h := range m.Headers {
		message.Headers[i].Key = record.Alias(h.Key)
		if h.Value != nil {
			message.Headers[i].Value = record.Bytes(h.Value)
		}
	}
	return message
}
