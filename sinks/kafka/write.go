package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/IBM/sarama"
	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/objectid"
	"vecsink/record"
	"vecsink/sinks/internal/batches"
)

// maxRoundBytes bounds what is encoded and in flight at once.
const maxRoundBytes = 16 << 20

func (s *sink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	if s.host.DryRun {
		return nil, connector.Fatal.Mark(errors.New("a dry run writes nothing"))
	}
	w := write{sink: s, batch: batch, messages: make([]*record.Message, len(batch)), failed: map[int]error{}}
	byTopic := map[string][]int{}
	for i, doc := range batch {
		w.messages[i] = doc.Prepared.(*record.Message)
		byTopic[doc.Collection] = append(byTopic[doc.Collection], i)
	}
	if err := w.findKeys(ctx); err != nil {
		return nil, connector.Finished(err)
	}
	for topic, indexes := range byTopic {
		if err := s.ensure(ctx, topic); err != nil {
			return nil, connector.Finished(err)
		}
		if err := s.withClient(func(client *kafkaclient.Client) error { return w.toTopic(ctx, client, topic, indexes) }); err != nil {
			return nil, s.detectDrop(ctx, topic, err)
		}
		s.advance(topic, written)
	}
	return w.failed, nil
}

// detectDrop returns cause, or a fatal error if the cause is that a topic which the sink has written is gone.
// A new topic would look complete to its readers, and lack all earlier records.
func (s *sink) detectDrop(ctx context.Context, topic string, cause error) error {
	if !errors.Is(cause, sarama.ErrUnknownTopicOrPartition) {
		return cause
	}
	if s.stateOf(topic) < written { // brokers take a moment to learn of a new topic
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.topics, topic)
		return cause
	}
	if missing, err := s.isMissing(ctx, topic); err != nil || !missing {
		return cause
	}
	return connector.Vanished("the topic "+topic, "")
}

// A write is one call of Write.
type write struct {
	*sink
	batch    []*connector.Document
	messages []*record.Message
	failed   map[int]error
}

// findKeys gives a delete that has only an ID the key under which its object was written.
func (w *write) findKeys(ctx context.Context) error {
	var docs []*connector.Document
	var indexes []int
	for i, doc := range w.batch {
		if doc.Delete && doc.Record == nil && doc.Key.IsNull() && doc.Chunk == 0 {
			docs = append(docs, doc)
			indexes = append(indexes, i)
		}
	}
	return w.latest(ctx, docs, func(i int, m *record.Message) {
		tombstone := &record.Message{Key: slices.Clone(m.Key)}
		if m.Key == nil {
			tombstone.Headers = []record.Header{header(objectid.Header, docs[i].ID.String())}
		}
		w.messages[indexes[i]] = tombstone
	})
}

// partitionOf returns the partition of an object's records. A record without a key is partitioned by its ID.
func partitionOf(key []byte, id uuid.UUID, partitions int) int32 {
	if key == nil {
		key = id[:]
	}
	return kafkaclient.PartitionOf(key, partitions)
}

// toTopic sends rounds of one batch for each partition, so that each partition keeps its order.
func (w *write) toTopic(ctx context.Context, client *kafkaclient.Client, topic string, indexes []int) error {
	partitions, err := kafkaclient.Call(ctx, client, func() ([]int32, error) { return client.Partitions(topic) })
	if err != nil {
		return fmt.Errorf("topic %s: %w", topic, err)
	}
	size := func(at int) int { return kafkaclient.BatchedSize(w.messages[at]) }
	for part := range batches.Split(indexes, maxRoundBytes, size) {
		byPartition := map[int32][]int{}
		for _, at := range part {
			partition := partitionOf(w.messages[at].Key, w.batch[at].ID, len(partitions))
			byPartition[partition] = append(byPartition[partition], at)
		}
		var rounds []map[int32][]int
		for partition, all := range byPartition {
			for i, run := range slices.Collect(batches.Split(all, client.BatchBytes(), size)) {
				if i == len(rounds) {
					rounds = append(rounds, map[int32][]int{})
				}
				rounds[i][partition] = run
			}
		}
		for _, round := range rounds {
			if err := w.sendRound(ctx, client, topic, round); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *write) sendRound(ctx context.Context, client *kafkaclient.Client, topic string, round map[int32][]int) error {
	refused, err := w.send(ctx, client, topic, round)
	if err != nil {
		return err
	}
	for _, refusal := range refused {
		if _, answered := errors.AsType[sarama.KError](refusal); !answered {
			return refusal
		}
	}
	for partition, refusal := range refused {
		if connector.ClassOf(refusal, connector.Transient) != connector.BadRecord {
			return connector.Finished(refusal)
		}
		if err := batches.Isolate(round[partition], refusal, w.failed, func(half []int) error {
			refused, err := w.send(ctx, client, topic, map[int32][]int{partition: half})
			if err != nil {
				return err
			}
			return refused[partition]
		}); err != nil {
			return err
		}
	}
	return nil
}

func (w *write) send(ctx context.Context, client *kafkaclient.Client, topic string, round map[int32][]int) (map[int32]error, error) {
	messages := make(map[int32][]record.Message, len(round))
	for partition, indexes := range round {
		run := make([]record.Message, len(indexes))
		for i, at := range indexes {
			run[i] = *w.messages[at]
		}
		messages[partition] = run
	}
	refused, err := client.Append(ctx, topic, messages, w.codec)
	for partition, refusal := range refused {
		for code, advice := range recordFaults {
			if errors.Is(refusal, code) {
				refused[partition] = connector.BadRecord.Mark(fmt.Errorf("%w; %s", refusal, advice))
			}
		}
	}
	return refused, err
}

// recordFaults are the refusals that one record of a batch can cause.
var recordFaults = map[sarama.KError]string{
	sarama.ErrMessageSizeTooLarge:    "make the record smaller, or raise the topic's max.message.bytes",
	sarama.ErrMessageSetSizeTooLarge: "make the record smaller, or raise the topic's segment.bytes",
	sarama.ErrInvalidRecord:          "a compacted topic takes no record without a key",
	sarama.ErrInvalidTimestamp:       "the record's timestamp is outside what the topic's message.timestamp.* settings allow",
}
