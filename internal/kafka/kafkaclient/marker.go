package kafkaclient

import (
	"context"

	"github.com/IBM/sarama"
)

// RemovedMarker reports whether the offset just before oldest, the partition's first, held a transaction's
// marker and so no record. Kafka keeps nothing of a removed offset, so this is inferred: the topic's producers
// use transactions, and none of their transactions in this partition began in the removed part and is continued.
// Where nothing shows how the topic is written, the answer is no.
func (c *Client) RemovedMarker(ctx context.Context, topic string, partition int32, oldest int64) (bool, error) {
	return Call(ctx, c, func() (bool, error) {
		own, err := c.evidenceOf(ctx, topic, partition, oldest)
		if err != nil || own.plain || own.cut {
			return false, about(topic, err)
		}
		if own.transactional {
			return true, nil
		}
		// Brokers forget a producer after a day, but the topic's other partitions may still show one.
		partitions, err := c.Partitions(topic)
		if err != nil {
			return false, about(topic, err)
		}
		transactional := false
		for _, other := range partitions {
			first, err := c.GetOffset(topic, other, sarama.OffsetOldest)
			if err != nil {
				return false, about(topic, err)
			}
			seen, err := c.evidenceOf(ctx, topic, other, first)
			if err != nil || seen.plain {
				return false, about(topic, err)
			}
			transactional = transactional || seen.transactional
		}
		return transactional, nil
	})
}

// producerEvidence is what a partition's first batches and its known producers show of how it is written.
type producerEvidence struct {
	transactional, plain bool // whether any producer uses transactions, and any does not
	cut                  bool // whether a transaction may have begun before the first offset
}

func (c *Client) evidenceOf(ctx context.Context, topic string, partition int32, oldest int64) (seen producerEvidence, err error) {
	block, err := c.fetchBlock(ctx, topic, partition, oldest, MaxBatchBytes)
	if err != nil {
		return seen, err
	}
	met := map[int64]bool{}
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		switch {
		case batch != nil && batch.PartialTrailingRecord:
		case batch == nil || !batch.IsTransactional:
			seen.plain = true
		case !met[batch.ProducerID]:
			met[batch.ProducerID] = true
			seen.transactional = true
			seen.cut = seen.cut || batch.Control || batch.FirstSequence != 0 || batch.FirstOffset < oldest
		}
	}
	for _, producer := range c.producersOf(topic, partition) {
		open := producer.CurrentTxnStartOffset >= 0
		hasEndedOne := producer.CoordinatorEpoch >= 0
		seen.transactional = seen.transactional || open || hasEndedOne
		seen.plain = seen.plain || !open && !hasEndedOne
		seen.cut = seen.cut || open && producer.CurrentTxnStartOffset < oldest
	}
	return seen, nil
}

// producersOf returns none if the broker does not tell, as those before Kafka 2.8 do not.
func (c *Client) producersOf(topic string, partition int32) (producers []sarama.ProducerState) {
	leader, err := c.Leader(topic, partition)
	if err != nil {
		return nil
	}
	response, err := leader.DescribeProducers(&sarama.DescribeProducersRequest{
		Topics: []sarama.DescribeProducersRequestTopic{{Name: topic, PartitionIndexes: []int32{partition}}},
	})
	if err != nil {
		_ = leader.Close()
		return nil
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			producers = append(producers, p.ActiveProducers...)
		}
	}
	return producers
}
