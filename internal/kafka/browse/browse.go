// Package browse reads Kafka topics at any offset, without joining a group or committing.
package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
)

// A Log implements [source.Log] for the topics of a subscription.
type Log struct {
	Client       *kafkaclient.Lazy
	Subscription source.Subscription
}

// Subscribed returns the cluster's metadata with only the subscription's topics that exist.
// A pattern never matches Kafka's own topics, the worker's, or a row state topic.
func Subscribed(ctx context.Context, client *kafkaclient.Client, s source.Subscription) (*sarama.MetadataResponse, error) {
	cluster, err := client.Describe(ctx, s.Topics...)
	if err != nil {
		return nil, err
	}
	cluster.Topics = slices.DeleteFunc(cluster.Topics, func(t *sarama.TopicMetadata) bool {
		internal := t.IsInternal || strings.HasPrefix(t.Name, kafkaclient.RowStatePrefix)
		excluded := s.Pattern != nil && internal || slices.Contains(s.Hidden, t.Name)
		return excluded || !s.Includes(t.Name) || t.Err == sarama.ErrUnknownTopicOrPartition
	})
	for _, t := range cluster.Topics {
		if t.Err != sarama.ErrNoError {
			return nil, client.Explain(fmt.Errorf("topic %s: %w", t.Name, t.Err))
		}
	}
	return cluster, nil
}

// Partitions implements [source.Log].
func (l Log) Partitions(ctx context.Context) ([]source.Partition, error) {
	client, err := l.Client.Get()
	if err != nil {
		return nil, err
	}
	cluster, err := Subscribed(ctx, client, l.Subscription)
	if err != nil {
		return nil, err
	}
	var partitions []source.Partition
	for _, t := range cluster.Topics {
		for _, p := range t.Partitions {
			partitions = append(partitions, source.Partition{Topic: t.Name, Index: p.ID})
		}
	}
	slices.SortFunc(partitions, func(a, b source.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	return partitions, nil
}

// Describe implements [source.Log].
func (l Log) Describe(ctx context.Context, topic string) (id string, partitions int32, err error) {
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

// Range implements [source.Log].
func (l Log) Range(ctx context.Context, p source.Partition) (source.Range, error) {
	client, err := l.Client.Get()
	if err != nil {
		return source.Range{}, err
	}
	return kafkaclient.Call(ctx, client, func() (source.Range, error) {
		from, err := client.GetOffset(p.Topic, p.Index, sarama.OffsetOldest)
		if err != nil {
			return source.Range{}, err
		}
		to, err := client.GetOffset(p.Topic, p.Index, sarama.OffsetNewest)
		return source.Range{Partition: p, From: from, To: to}, err
	})
}

// Fetch implements [source.Log].
func (l Log) Fetch(ctx context.Context, p source.Partition, from int64) (source.Page, error) {
	if slices.Contains(l.Subscription.Hidden, p.Topic) {
		return source.Page{}, connector.Fatal.Mark(fmt.Errorf("%s holds the worker's own state, and cannot be read", p.Topic))
	}
	client, err := l.Client.Get()
	if err != nil {
		return source.Page{}, err
	}
	page, err := client.Fetch(ctx, p.Topic, p.Index, from)
	if errors.Is(err, sarama.ErrOffsetOutOfRange) {
		return source.Page{}, fmt.Errorf("%s, offset %d: %w", p, from, source.ErrOutOfRange)
	}
	if err == nil && page.Next == from && from < page.End {
		err = fmt.Errorf("%s gives nothing at offset %d yet", p, from)
	}
	if err != nil {
		// The leader may have moved. If the refresh fails too, the caller's next fetch says why.
		_ = client.Do(ctx, func() error { return client.RefreshMetadata(p.Topic) })
	}
	return source.Page(page), err
}
