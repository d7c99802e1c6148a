package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/wake"
	"vecsink/record"
)

// A Page is what one fetch brought from a partition. It converts to a source.Page.
type Page struct {
	// Messages are those that a consumer with the client's isolation level would get.
	Messages []record.Message
	// Next is where the following page starts, and End where the readable records ended at the time.
	Next, End int64
	// Intact is the first offset that the log has lost, as to compaction, or Next. Markers and aborted records are not lost.
	Intact int64
}

// Fetch reads at least one batch from the offset on, if there is one. It does not wait for new records.
// So Next is past the offset unless End is not.
func (c *Client) Fetch(ctx context.Context, topic string, partition int32, from int64) (Page, error) {
	return Call(ctx, c, func() (Page, error) {
		block, err := c.fetchBlock(ctx, topic, partition, from, MaxBatchBytes)
		if err != nil {
			return Page{}, about(topic, err)
		}
		page := Page{End: c.endOf(block), Intact: from}
		if c.Config().Consumer.IsolationLevel == sarama.ReadUncommitted {
			block.AbortedTransactions = nil
		}
		page.Next, _ = skipBlock(block, from)
		ended := map[int64]int64{} // for each producer, the last marker seen
		for _, records := range block.RecordsSet {
			batch := records.RecordBatch
			if batch == nil || batch.PartialTrailingRecord {
				break
			}
			page.Next = max(page.Next, batch.LastOffset()+1)
			for _, r := range batch.Records {
				if batch.FirstOffset+r.OffsetDelta == page.Intact {
					page.Intact++
				}
			}
			if batch.Control {
				ended[batch.ProducerID] = batch.LastOffset()
			} else if !isAborted(batch, block.AbortedTransactions, ended) {
				page.Messages = appendMessages(page.Messages, topic, partition, batch, from)
			}
		}
		return page, nil
	})
}

// appendMessages appends a batch's records from an offset on.
func appendMessages(messages []record.Message, topic string, partition int32, batch *sarama.RecordBatch, from int64) []record.Message {
	for _, r := range batch.Records {
		offset := batch.FirstOffset + r.OffsetDelta
		if offset < from {
			continue
		}
		timestamp := batch.FirstTimestamp.Add(r.TimestampDelta)
		if batch.LogAppendTime {
			timestamp = batch.MaxTimestamp
		}
		messages = append(messages, Message(&sarama.ConsumerMessage{
			Topic: topic, Partition: partition, Offset: offset, Timestamp: timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers,
		}))
	}
	return messages
}

// endOf returns where the records end that the client may read.
func (c *Client) endOf(block *sarama.FetchResponseBlock) int64 {
	if c.Config().Consumer.IsolationLevel == sarama.ReadUncommitted {
		return block.HighWaterMarkOffset
	}
	return block.LastStableOffset
}

// errWithheld is about an answer without records and without an error, although there are records. Brokers give
// one when a quota is used up, and when tiered storage takes longer than the fetch may wait.
var errWithheld = errors.New("the broker holds back records that it has, as it does over a quota or while tiered storage is slow")

// fetchBlock asks again while the broker withholds records, for up to the request timeout.
func (c *Client) fetchBlock(ctx context.Context, topic string, partition int32, from int64, maxBytes int32) (*sarama.FetchResponseBlock, error) {
	timeout := c.Config().Net.ReadTimeout
	deadline := time.Now().Add(timeout)
	var wait time.Duration // none at first, as the offset may be the log's end
	for {
		block, err := c.fetchOnce(topic, partition, from, maxBytes, wait)
		if err == nil && from < c.endOf(block) && !diverges(block) {
			if next, readable := skipBlock(block, from); next == from && !readable {
				err = errWithheld
			}
		}
		if !errors.Is(err, errWithheld) {
			return block, err
		}
		if time.Now().After(deadline) || !wake.Sleep(ctx, c.Config().Consumer.Retry.Backoff) {
			return nil, fmt.Errorf("partition %d at offset %d: %w", partition, from, err)
		}
		wait = timeout / 2
	}
}

func (c *Client) fetchOnce(topic string, partition int32, from int64, maxBytes int32, wait time.Duration) (*sarama.FetchResponseBlock, error) {
	leader, epoch, err := c.LeaderAndEpoch(topic, partition)
	if err != nil {
		return nil, err
	}
	request := &sarama.FetchRequest{
		Version: 12, MinBytes: 1, MaxBytes: maxBytes, MaxWaitTime: int32(wait.Milliseconds()), SessionEpoch: -1, Isolation: c.Config().Consumer.IsolationLevel,
	}
	request.AddBlock(topic, partition, from, maxBytes, epoch)
	response, err := leader.Fetch(request)
	if err != nil {
		_ = leader.Close()
		return nil, err
	}
	block := response.GetBlock(topic, partition)
	switch {
	case block != nil:
		return block, Code(block.Err)
	case response.ThrottleTime > 0:
		return nil, errWithheld
	default:
		return nil, sarama.ErrIncompleteResponse
	}
}
