package reconcile

import (
	"hash/maphash"
	"math"

	"vecsink/record"
)

// seed is different in each process, so no hash here may outlive a job.
var seed = maphash.MakeSeed()

func hash(text string) int64 { return int64(maphash.String(seed, text)) }

// Hash returns the address's entry for a [BloomFilter].
func (a Address) Hash() int64 { return int64(maphash.Comparable(seed, a)) }

// keyHash is the same for the records of one key in one partition. It is positive, or 0 for a record without a key.
func keyHash(partition int64, m *record.Message) int64 {
	if m.Key == nil {
		return 0
	}
	return (hash(record.Alias(m.Key))+partition)&math.MaxInt64 | 1<<62
}

// contentHash is the same for a record and its dead letter.
func contentHash(m *record.Message) int64 {
	return int64(maphash.Comparable(seed, struct {
		key, value     string
		noKey, noValue bool
	}{record.Alias(m.Key), record.Alias(m.Value), m.Key == nil, m.Value == nil}))
}
