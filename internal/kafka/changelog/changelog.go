// Package changelog keeps the entries of a key-value store in a compacted topic of one partition.
package changelog

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/record"
)

// An Entry sets a key, or deletes it if Value is nil.
type Entry struct {
	Key   string
	Value []byte
}

// A Topic is a changelog. It is for one goroutine at a time.
type Topic struct {
	Client *kafkaclient.Client
	Name   string

	checked bool // whether its cleanup policy has been checked
}

// Identify returns an ID that no other topic has, or "" if the topic does not exist and is not to be created.
func (t *Topic) Identify(ctx context.Context, create bool) (string, error) {
	if create {
		topic := kafkaclient.Topic{Name: t.Name, Partitions: 1, Compacted: true}
		if _, err := t.Client.EnsureTopic(ctx, topic); err != nil {
			return "", err
		}
	}
	cluster, err := t.Client.Describe(ctx, t.Name)
	if err != nil {
		return "", err
	}
	if len(cluster.Topics) == 0 {
		return "", sarama.ErrIncompleteResponse
	}
	topic := cluster.Topics[0]
	switch {
	case topic.Err == sarama.ErrUnknownTopicOrPartition && !create:
		return "", nil
	case topic.Err != sarama.ErrNoError:
		return "", t.Client.Explain(topic.Err)
	case len(topic.Partitions) != 1:
		return "", connector.Fatal.Mark(fmt.Errorf("it has %d partitions, but needs exactly one to keep changes in order", len(topic.Partitions)))
	}
	if !t.checked {
		if err := t.Client.CheckCompacted(ctx, t.Name); err != nil {
			return "", err
		}
		t.checked = true
	}
	id := t.Name + " " + topic.Uuid.String()
	if cluster.ClusterID != nil {
		id += " " + *cluster.ClusterID
	}
	return id, nil
}

// End returns the offset that the next entry will get.
func (t *Topic) End(ctx context.Context) (int64, error) {
	return kafkaclient.Call(ctx, t.Client, func() (int64, error) { return t.Client.GetOffset(t.Name, 0, sarama.OffsetNewest) })
}

// Read returns some of the entries from an offset below the end on, and the offset after them.
func (t *Topic) Read(ctx context.Context, from int64) ([]Entry, int64, error) {
	page, err := t.Client.Fetch(ctx, t.Name, 0, from)
	if errors.Is(err, sarama.ErrOffsetOutOfRange) {
		return nil, 0, connector.Fatal.Mark(errors.New("it has lost its first records, so its rows cannot be trusted; " +
			"delete it and restart the task, which rebuilds what it can from the connector's topics"))
	}
	if err == nil && page.Next == from {
		err = fmt.Errorf("the broker gives nothing at offset %d yet", from)
	}
	if err != nil {
		t.findLeader(ctx)
		return nil, 0, err
	}
	entries := make([]Entry, len(page.Messages))
	for i, m := range page.Messages {
		entries[i] = Entry{record.Alias(m.Key), m.Value}
	}
	return entries, page.Next, nil
}

// Append appends as many of the entries as fit one batch, whole or not at all, and returns how many.
func (t *Topic) Append(ctx context.Context, entries []Entry) (int, error) {
	var batch []record.Message
	size := 0
	for _, e := range entries {
		m := record.Message{Key: record.String(e.Key).Bytes(), Value: e.Value}
		size += kafkaclient.BatchedSize(&m)
		if size > kafkaclient.MaxBatchBytes && batch != nil {
			break
		}
		batch = append(batch, m)
	}
	failed, err := t.Client.Append(ctx, t.Name, map[int32][]record.Message{0: batch}, sarama.CompressionNone)
	if err == nil {
		err = failed[0]
	}
	if err == nil {
		return len(batch), nil
	}
	t.findLeader(ctx)
	if _, answered := errors.AsType[sarama.KError](err); answered { // the batch is in the log already, or never will be
		err = connector.Finished(err)
	}
	return 0, err
}

// findLeader prepares the next attempt, as a leader that has moved is the usual cause of a failure.
func (t *Topic) findLeader(ctx context.Context) {
	_ = t.Client.Do(ctx, func() error { return t.Client.RefreshMetadata(t.Name) }) // that attempt says what is still wrong
}
