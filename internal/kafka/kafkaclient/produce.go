package kafkaclient

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"vecsink/record"
)

// MaxBatchBytes is well under the limit that topics have by default.
const MaxBatchBytes = 512 << 10

// requestBytes returns how many bytes of batches go into one request. The default is within Event Hubs'
// limit of 1,046,528, past which it hangs up.
func (c *Client) requestBytes() int {
	const byDefault, headers = 1_000_000, 1 << 10
	return max(1, cmp.Or(c.options.config.Int(requestSizeKey), byDefault)-headers)
}

// BatchBytes returns the maximum size of a batch of several messages, by [BatchedSize].
func (c *Client) BatchBytes() int { return min(MaxBatchBytes, c.requestBytes()-batchFraming) }

// batchFraming is an upper bound on the bytes that a batch and its partition take in a request, besides the records.
const batchFraming = 100

// BatchedSize returns about how many bytes the message takes in a batch.
func BatchedSize(m *record.Message) int {
	const framing, headerFraming = 32, 4
	return m.Size() + framing + headerFraming*len(m.Headers)
}

// PartitionOf returns the partition that Java's clients pick for the key, or any for nil.
func PartitionOf(key []byte, partitions int) int32 {
	if partitions == 1 {
		return 0
	}
	p := partitioners.Get().(*partitioner)
	defer partitioners.Put(p)
	p.message.Key = nil
	if key != nil {
		p.message.Key = sarama.ByteEncoder(key)
	}
	partition, _ := p.Partition(&p.message, int32(partitions)) // bytes always encode
	return partition
}

type partitioner struct {
	sarama.Partitioner
	message sarama.ProducerMessage
}

// partitioners are reused, as making one seeds a random generator, which costs more than all else that a record needs.
var partitioners = sync.Pool{New: func() any { return &partitioner{Partitioner: sarama.NewMurmur2Partitioner("")} }}

// Produce appends the messages to the topic, each to the partition that Java's clients
// would pick for its key, and returns once all replicas have them. A partition's
// messages keep their order and, if they are few, are appended as one. After an error
// some may have been appended.
func (c *Client) Produce(ctx context.Context, topic string, messages []record.Message) error {
	return c.Do(ctx, func() error {
		// Leaders move, and a stale one is the usual cause of a first failure.
		err := c.produce(ctx, topic, messages)
		if err != nil && ctx.Err() == nil && !IsFatal(c.Explain(err)) && c.RefreshMetadata(topic) == nil {
			err = c.produce(ctx, topic, messages)
		}
		return about(topic, err)
	})
}

func (c *Client) produce(ctx context.Context, topic string, messages []record.Message) error {
	partitions, err := c.Partitions(topic)
	if err != nil {
		return err
	}
	waiting := map[int32][]record.Message{}
	for _, m := range messages {
		partition := PartitionOf(m.Key, len(partitions))
		waiting[partition] = append(waiting[partition], m)
	}
	for len(waiting) > 0 && ctx.Err() == nil {
		round := map[int32][]record.Message{}
		for partition, rest := range waiting {
			n := nextBatch(rest, c.BatchBytes())
			round[partition], waiting[partition] = rest[:n], rest[n:]
			if n == len(rest) {
				delete(waiting, partition)
			}
		}
		if failed := c.appendAll(topic, round, sarama.CompressionNone); len(failed) > 0 {
			return failed[slices.Min(slices.Collect(maps.Keys(failed)))]
		}
	}
	return ctx.Err()
}

// nextBatch returns how many of the messages go into one batch.
func nextBatch(messages []record.Message, limit int) int {
	size := 0
	for i := range messages {
		size += BatchedSize(&messages[i])
		if i > 0 && size > limit {
			return i
		}
	}
	return len(messages)
}

// Append appends one batch to each of the partitions, whole or not at all, and returns once
// all replicas have them. It gives the errors of the partitions that failed, and tries none again.
func (c *Client) Append(ctx context.Context, topic string, batches map[int32][]record.Message, codec sarama.CompressionCodec) (map[int32]error, error) {
	failed, err := Call(ctx, c, func() (map[int32]error, error) { return c.appendAll(topic, batches, codec), nil })
	for partition, cause := range failed {
		failed[partition] = c.Explain(about(topic, cause))
	}
	return failed, err
}

// A produceRequest is the partitions that go to their leader together.
type produceRequest struct {
	leader     *sarama.Broker
	partitions []int32
	bytes      int
}

// plan divides the batches into requests, and notes in failed those that cannot be sent.
func (c *Client) plan(topic string, batches map[int32][]record.Message, failed map[int32]error) (requests []*produceRequest) {
	filling, limit := map[*sarama.Broker]*produceRequest{}, c.requestBytes()
	for partition, messages := range batches {
		size := batchFraming
		for i := range messages {
			size += BatchedSize(&messages[i])
		}
		leader, err := c.Leader(topic, partition)
		if size > limit && c.options.config.Has(requestSizeKey) {
			err = fmt.Errorf("a record of %d bytes does not fit %s: %w", size, requestSizeKey, sarama.ErrMessageSizeTooLarge)
		}
		if err != nil {
			failed[partition] = err
			continue
		}
		r := filling[leader]
		if r == nil || r.bytes+size > limit {
			r = &produceRequest{leader: leader}
			filling[leader] = r
			requests = append(requests, r)
		}
		r.partitions = append(r.partitions, partition)
		r.bytes += size
	}
	return requests
}

// appendAll appends one batch to each partition, in concurrent requests, and returns the errors by partition.
func (c *Client) appendAll(topic string, batches map[int32][]record.Message, codec sarama.CompressionCodec) map[int32]error {
	failed := map[int32]error{}
	// The broker must answer before the client gives up. Event Hubs asks for more than 20 s.
	timeout := c.Config().Net.ReadTimeout * 5 / 6
	var mu sync.Mutex
	var requests sync.WaitGroup
	for _, planned := range c.plan(topic, batches, failed) {
		leader, partitions := planned.leader, planned.partitions
		requests.Go(func() {
			request := &sarama.ProduceRequest{Version: 7, RequiredAcks: sarama.WaitForAll, Timeout: int32(timeout.Milliseconds())}
			for _, partition := range partitions {
				request.AddBatch(topic, partition, newBatch(batches[partition], codec))
			}
			response, err := leader.Produce(request)
			if err != nil {
				_ = leader.Close()
			}
			if err != nil && planned.bytes > c.requestBytes() {
				err = fmt.Errorf("%w (if the broker hangs up on a record of %d bytes, as Event Hubs does, set %s to its limit)", err, planned.bytes, requestSizeKey)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, partition := range partitions {
				if err != nil {
					failed[partition] = err
				} else if block := response.GetBlock(topic, partition); block == nil {
					failed[partition] = sarama.ErrIncompleteResponse
				} else if block.Err != sarama.ErrNoError {
					failed[partition] = block.Err
				}
			}
		})
	}
	requests.Wait()
	return failed
}

func newBatch(messages []record.Message, codec sarama.CompressionCodec) *sarama.RecordBatch {
	if codec == sarama.CompressionNone && len(messages) == 1 && BatchedSize(&messages[0]) > MaxBatchBytes {
		codec = sarama.CompressionGZIP // it may have fitted its own topic only because it was compressed
	}
	batch := &sarama.RecordBatch{
		Version: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, Codec: codec, CompressionLevel: sarama.CompressionLevelDefault,
		LastOffsetDelta: int32(len(messages) - 1), Records: make([]*sarama.Record, len(messages)),
	}
	records := make([]sarama.Record, len(messages))
	for i, m := range messages {
		if m.Timestamp.IsZero() {
			m.Timestamp = time.Now()
		}
		m.Timestamp = m.Timestamp.Truncate(time.Millisecond)
		if i == 0 {
			batch.FirstTimestamp = m.Timestamp
		}
		if m.Timestamp.After(batch.MaxTimestamp) {
			batch.MaxTimestamp = m.Timestamp
		}
		r := &records[i]
		r.Key, r.Value, r.OffsetDelta, r.TimestampDelta = m.Key, m.Value, int64(i), m.Timestamp.Sub(batch.FirstTimestamp)
		for _, h := range m.Headers {
			r.Headers = append(r.Headers, &sarama.RecordHeader{Key: []byte(h.Key), Value: h.Value.Bytes()})
		}
		batch.Records[i] = r
	}
	return batch
}
