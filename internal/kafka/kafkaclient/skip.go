package kafkaclient

import (
	"context"
	"reflect"

	"github.com/IBM/sarama"
)

// SkipUnreadable returns the first offset at or after from that holds a record for a consumer,
// or may yet hold one. It passes transaction markers, aborted records and what
// compaction removed: a consumer never hears of those, so it cannot tell by itself
// that it has read everything. It does not wait for records that the broker withholds, as that
// would hold up a consumer on the same connection.
func (c *Client) SkipUnreadable(ctx context.Context, topic string, partition int32, from int64) (int64, error) {
	return Call(ctx, c, func() (int64, error) {
		for start := from; ctx.Err() == nil; {
			block, err := c.fetchOnce(topic, partition, from, 64<<10, 0)
			if err != nil {
				return from, about(topic, err)
			}
			next, readable := skipBlock(block, from)
			if !readable && next == start && start < c.endOf(block) {
				return start, about(topic, errWithheld)
			}
			if readable || next <= from {
				return next, nil
			}
			from = next
		}
		return from, ctx.Err()
	})
}

// skipBlock moves from past the block's unreadable batches. readable says that it stopped at one that is not.
func skipBlock(block *sarama.FetchResponseBlock, from int64) (next int64, readable bool) {
	if len(block.RecordsSet) == 0 && !block.Partial {
		// Batches that compaction emptied are dropped by sarama, which keeps only their end, privately.
		if end := reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset"); end.IsValid() && !end.IsNil() {
			return max(from, end.Elem().Int()), false
		}
	}
	ended := map[int64]int64{} // for each producer, the last marker seen
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		if batch == nil || batch.PartialTrailingRecord {
			return from, true
		}
		if batch.Control {
			ended[batch.ProducerID] = batch.LastOffset()
		} else if !isAborted(batch, block.AbortedTransactions, ended) {
			for _, r := range batch.Records {
				if offset := batch.FirstOffset + r.OffsetDelta; offset >= from {
					return offset, true
				}
			}
		}
		from = max(from, batch.LastOffset()+1)
	}
	return from, false
}

// isAborted reports whether the batch is in an aborted transaction that no marker has ended yet.
func isAborted(batch *sarama.RecordBatch, aborted []*sarama.AbortedTransaction, ended map[int64]int64) bool {
	marker, hasEnded := ended[batch.ProducerID]
	for _, txn := range aborted {
		if batch.IsTransactional && txn.ProducerID == batch.ProducerID && txn.FirstOffset <= batch.LastOffset() &&
			(!hasEnded || marker < txn.FirstOffset) {
			return true
		}
	}
	return false
}
