package newest

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/record"
)

func at(topic string, partition int32, millis int64) Version {
	return VersionOf(&record.Message{Topic: topic, Partition: partition, Timestamp: time.UnixMilli(millis)})
}

// write claims and releases one change, and returns its verdict.
func (t *Table) write(object uint64, v Version, stored bool) Verdict {
	changes := []Change{{Object: object, Version: v}}
	t.Claim(changes)
	t.Release(changes, func(int) bool { return stored })
	return changes[0].Verdict
}

func TestOnlyALaterTimestampFromAnotherPartitionOutdates(t *testing.T) {
	stored := at("t", 1, 20)
	require.True(t, stored.Outdates(at("t", 0, 19)))
	require.True(t, stored.Outdates(at("other", 0, 19)) || stored.Outdates(at("other", 1, 19)))
	require.False(t, stored.Outdates(at("t", 0, 20)))
	require.False(t, stored.Outdates(at("t", 1, 19)), "log order decides")
	require.False(t, stored.Outdates(at("t", 0, -1)), "it has no timestamp")
	require.False(t, stored.Outdates(VersionOf(&record.Message{Topic: "t"})))
	require.False(t, stored.Outdates(at("t", -1, 19)))
	require.False(t, at("t", -1, 21).Outdates(stored))
	require.Zero(t, at("t", 1, 1<<62)&claimed)
}

func TestAVersionCountsOnceItIsStored(t *testing.T) {
	var table Table
	require.Equal(t, Write, table.write(7, at("t", 1, 20), false))
	require.Equal(t, Write, table.write(7, at("t", 0, 10), true))

	newer, older := []Change{{Object: 7, Version: at("t", 1, 20)}}, []Change{{Object: 7, Version: at("t", 0, 11)}}
	require.Nil(t, table.Claim(newer))
	retry := table.Claim(older)
	require.Equal(t, Busy, older[0].Verdict)
	table.Release(newer, func(int) bool { return true })
	<-retry
	require.Equal(t, Outdated, table.write(7, older[0].Version, true))
}

func TestAFullTableKeepsTheLatestTimestamps(t *testing.T) {
	for _, c := range []struct {
		keysMove      bool
		ahead, missed int
		buckets       int
	}{{false, 50_000, 25, usualBuckets}, {true, 400_000, 200, maxBuckets}} {
		table, random := Table{keysMove: c.keysMove}, rand.New(rand.NewPCG(1, 1))
		ahead := make([]uint64, c.ahead)
		for i := range ahead {
			ahead[i] = random.Uint64()
			table.write(ahead[i], at("t", 1, 2000), true)
		}
		for range 10 * c.ahead {
			table.write(random.Uint64(), at("t", 0, 1000), true)
		}
		require.Len(t, table.buckets, c.buckets)
		missed := 0
		for _, object := range ahead {
			if table.write(object, at("t", 0, 1000), true) != Outdated {
				missed++
			}
		}
		require.LessOrEqual(t, missed, c.missed)
	}
}
