package kafka

import (
	"hash/crc32"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOnlyKeysThatNoCommonPartitionerExplainsAreMisplaced(t *testing.T) {
	java := func(key []byte, count int) int {
		return kgo.StickyKeyPartitioner(nil).ForTopic("t").Partition(&kgo.Record{Key: key}, count)
	}
	librdkafka := func(key []byte, count int) int { return int(crc32.ChecksumIEEE(key) % uint32(count)) }
	const now = 6
	for name, c := range map[string]struct {
		partitionOf func(key []byte, n int) int
		reports     int
	}{
		"Java":                   {func(key []byte, _ int) int { return java(key, now) }, 0},
		"librdkafka":             {func(key []byte, _ int) int { return librdkafka(key, now) }, 0},
		"before the topic grew":  {func(key []byte, _ int) int { return java(key, now/2) }, 1},
		"two kinds of producer":  {func(key []byte, n int) int { return []func([]byte, int) int{java, librdkafka}[n%2](key, now) }, 1},
		"a round-robin producer": {func(_ []byte, n int) int { return n % now }, 1},
	} {
		check, reports := newPartitioningCheck(partition{"t", 1}, now), 0
		for n := range 300 {
			key := []byte("key-" + strconv.Itoa(n))
			if c.partitionOf(key, n) == 1 && check.isFirstMisplaced(key) {
				reports++
			}
			require.False(t, check.isFirstMisplaced(nil))
		}
		require.Equal(t, c.reports, reports, name)
	}
}

func BenchmarkPartitioningCheck(b *testing.B) {
	key := []byte("5c56c793-69f3-4fbf-87e6-c4bf54c28c26")
	index := kgo.StickyKeyPartitioner(nil).ForTopic("t").Partition(&kgo.Record{Key: key}, 1000)
	check := newPartitioningCheck(partition{"t", int32(index)}, 1000)
	b.ReportAllocs()
	for b.Loop() {
		check.isFirstMisplaced(key)
	}
}
