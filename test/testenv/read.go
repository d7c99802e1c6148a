package testenv

import (
	"slices"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
)

// ReadAll returns what a read_committed consumer would find in a topic now,
// ordered by partition and then offset, or nothing if the topic is missing.
func (k *Kafka) ReadAll(t testing.TB, topic string) []*sarama.ConsumerMessage {
	t.Helper()
	client, _ := k.connect(t)
	defer client.Close()
	var messages []*sarama.ConsumerMessage
	for _, partition := range partitionsOf(t, client, topic) {
		// sarama's consumer cannot say that it has reached the end of a log whose
		// last offset is a transaction marker, so this fetches for itself.
		reader := partitionReader{topic: topic, partition: partition, next: offsetAt(t, client, topic, partition, sarama.OffsetOldest)}
		for end := offsetAt(t, client, topic, partition, sarama.OffsetNewest); reader.next < end; {
			block := reader.fetch(t, client)
			end = min(end, block.LastStableOffset)
			before := reader.next
			reader.take(block)
			if reader.next == before { // compaction has left nothing after it
				break
			}
		}
		messages = append(messages, reader.messages...)
	}
	return messages
}

type partitionReader struct {
	topic     string
	partition int32
	next      int64
	messages  []*sarama.ConsumerMessage
}

func (r *partitionReader) fetch(t testing.TB, client sarama.Client) *sarama.FetchResponseBlock {
	t.Helper()
	const maxBytes = 16 << 20
	leader, err := client.Leader(r.topic, r.partition)
	require.NoError(t, err)
	request := &sarama.FetchRequest{Version: 6, MaxBytes: maxBytes, Isolation: sarama.ReadCommitted}
	request.AddBlock(r.topic, r.partition, r.next, maxBytes, -1)
	reply, err := leader.Fetch(request)
	require.NoError(t, err)
	block := reply.GetBlock(r.topic, r.partition)
	require.NotNil(t, block)
	require.Equal(t, sarama.ErrNoError, block.Err)
	return block
}

func (r *partitionReader) take(block *sarama.FetchResponseBlock) {
	aborted := block.AbortedTransactions
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		if batch == nil || batch.PartialTrailingRecord {
			return
		}
		covers := func(txn *sarama.AbortedTransaction) bool {
			return txn.ProducerID == batch.ProducerID && txn.FirstOffset <= batch.FirstOffset
		}
		switch {
		case batch.Control:
			aborted = slices.DeleteFunc(aborted, covers)
		case !slices.ContainsFunc(aborted, covers):
			r.takeBatch(batch)
		}
		r.next = batch.LastOffset() + 1
	}
}

func (r *partitionReader) takeBatch(batch *sarama.RecordBatch) {
	for _, record := range batch.Records {
		if offset := batch.FirstOffset + record.OffsetDelta; offset >= r.next {
			r.messages = append(r.messages, &sarama.ConsumerMessage{
				Topic: r.topic, Partition: r.partition, Offset: offset,
				Key: record.Key, Value: record.Value, Headers: record.Headers,
				Timestamp: batch.FirstTimestamp.Add(record.TimestampDelta),
			})
		}
	}
}
