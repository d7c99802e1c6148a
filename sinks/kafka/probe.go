package kafka

import (
	"context"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
)

// Probe checks the topic's end offsets, which retention does not lower. Looking for one record would mean
// reading the whole topic.
func (s *sink) Probe(ctx context.Context, topic string) (written bool, err error) {
	err = s.withClient(func(client *kafkaclient.Client) error {
		partitions, err := countPartitions(ctx, client, topic)
		for partition := int32(0); err == nil && !written && int(partition) < partitions; partition++ {
			var end int64
			end, err = kafkaclient.Call(ctx, client, func() (int64, error) { return client.GetOffset(topic, partition, sarama.OffsetNewest) })
			written = end > 0
		}
		return err
	})
	return written, err
}
