//go:build unix

package newest

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestATableDoesNotGrowTheHeap(t *testing.T) {
	before := liveHeap()
	table, random := new(Table), rand.New(rand.NewPCG(1, 1))
	table.write(7, at("t", 1, 2000), true)
	for len(table.buckets) < usualBuckets {
		table.write(random.Uint64(), at("t", 1, 1000), true)
	}
	require.Less(t, liveHeap()-before, int64(1<<20))
	require.Equal(t, Outdated, table.write(7, at("t", 0, 1000), true), "the slots outlast growth and collections")
}
