package kafka

import (
	"context"
	"slices"

	"github.com/IBM/sarama"
)

// A partitioningCheck finds out whether one partition's keys are where a common partitioner would put
// them today. If they are not, the topic had fewer partitions when they were written, or its producers
// partition differently, and the same keys may have records in other partitions too.
type partitioningCheck struct {
	partition
	count int32
	// candidates are the partitioners that agree with every key so far.
	candidates []sarama.Partitioner
	key        sarama.ByteEncoder
	message    sarama.ProducerMessage
}

func newPartitioningCheck(p partition, count int) *partitioningCheck {
	c := &partitioningCheck{partition: p, count: int32(count)}
	c.message.Key = &c.key // a pointer, so that setting a key allocates nothing
	if count > 1 {
		c.candidates = []sarama.Partitioner{
			sarama.NewMurmur2Partitioner(p.topic),           // Java and franz-go
			sarama.NewConsistentCRCHashPartitioner(p.topic), // librdkafka
			sarama.NewHashPartitioner(p.topic),              // sarama
			sarama.NewReferenceHashPartitioner(p.topic),
		}
	}
	return c
}

// isFirstMisplaced reports whether the key is the one that rules out the last partitioner. Records without a key say nothing.
func (c *partitioningCheck) isFirstMisplaced(key []byte) bool {
	if len(key) == 0 || len(c.candidates) == 0 {
		return false
	}
	c.key = key
	c.candidates = slices.DeleteFunc(c.candidates, func(partitioner sarama.Partitioner) bool {
		chosen, _ := partitioner.Partition(&c.message, c.count) // bytes always encode
		return chosen != c.index
	})
	c.key = nil // it points into a whole fetch
	return len(c.candidates) == 0
}

// checkKey calls OnMisplacedKey for the first misplaced key of a partition in this session.
func (m *member) checkKey(ctx context.Context, check *partitioningCheck, key []byte) error {
	if m.OnMisplacedKey == nil || !check.isFirstMisplaced(key) {
		return nil
	}
	return m.OnMisplacedKey(ctx, check.topic, int(check.count))
}
