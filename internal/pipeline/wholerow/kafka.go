package wholerow

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
)

// KafkaLog is the [Log] of a connector that reads Kafka.
type KafkaLog struct{ Client *kafkaclient.Lazy }

// Describe implements [Log].
func (l KafkaLog) Describe(ctx context.Context, topic string) (id string, partitions int32, err error) {
	client, err := l.Client.Get()
	if err != nil {
		return "", 0, err
	}
	cluster, err := client.Describe(ctx, topic)
	if err != nil {
		return "", 0, err
	}
	if len(cluster.Topics) == 0 {
		return "", 0, sarama.ErrIncompleteResponse
	}
	t := cluster.Topics[0]
	if t.Err != sarama.ErrNoError {
		return "", 0, client.Explain(fmt.Errorf("topic %s: %w", topic, t.Err))
	}
	if t.Uuid != (sarama.Uuid{}) {
		id = t.Uuid.String()
	}
	return id, int32(len(t.Partitions)), nil
}

// Start implements [Log].
func (l KafkaLog) Start(ctx context.Context, topic string, partition int32) (int64, error) {
	client, err := l.Client.Get()
	if err != nil {
		return 0, err
	}
	return kafkaclient.Call(ctx, client, func() (int64, error) { return client.GetOffset(topic, partition, sarama.OffsetOldest) })
}

// Fetch implements [Log].
func (l KafkaLog) Fetch(ctx context.Context, topic string, partition int32, from int64) (kafkaclient.Page, error) {
	client, err := l.Client.Get()
	if err != nil {
		return kafkaclient.Page{}, err
	}
	page, err := client.Fetch(ctx, topic, partition, from)
	if errors.Is(err, sarama.ErrOffsetOutOfRange) {
		start, err := l.Start(ctx, topic, partition)
		if start > from {
			return kafkaclient.Page{Intact: from, Next: start, End: start + 1}, err // the next fetch tells the real end
		}
		return kafkaclient.Page{Intact: from, Next: from, End: from}, err
	}
	if err == nil && page.Next == from && from < page.End {
		err = fmt.Errorf("partition %d of %s gives nothing at offset %d yet", partition, topic, from)
	}
	if err != nil {
		_ = client.Do(ctx, func() error { return client.RefreshMetadata(topic) }) // the next fetch says what is still wrong
	}
	return page, err
}
