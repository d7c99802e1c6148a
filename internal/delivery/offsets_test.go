package delivery

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/require"

	"vecsink/internal/pipeline"
	"vecsink/record"
)

// reportedOffsets records the calls of Done as pairs of partition and offset.
type reportedOffsets [][2]int64

func (*reportedOffsets) Finished(*record.Message) {}

func (r *reportedOffsets) Done(m *record.Message) { *r = append(*r, offsetOf(*m)) }

const testEntrySize = 10_000

// polledEntries returns an entry for each pair of partition and offset. They share arrays, as a poll's do.
func polledEntries(positions ...[2]int64) (entries []*entry) {
	messages, window := make([]record.Message, len(positions)), make([]entry, len(positions))
	for i, at := range positions {
		messages[i] = record.Message{Topic: "t", Partition: int32(at[0]), Offset: at[1]}
		window[i].Message, window[i].size = &messages[i], testEntrySize
		entries = append(entries, &window[i])
	}
	return entries
}

func TestAPollThatIsDoneBehindASlowRecordKeepsOnlyItsPositions(t *testing.T) {
	var reported reportedOffsets
	tracker := newOffsetTracker(&reported)
	slow := polledEntries([2]int64{0, 0})
	later := polledEntries([2]int64{0, 1}, [2]int64{0, 2}, [2]int64{1, 7}, [2]int64{1, 8})
	tracker.add(slow)
	tracker.add(later)

	tracker.finish(later[1:]...)
	require.Equal(t, 5*testEntrySize, tracker.bytes, "one unfinished entry keeps its whole poll in memory")

	tracker.finish(later[0])
	require.Equal(t, testEntrySize+2*pipeline.ItemOverhead, tracker.bytes)
	window, messages := weak.Make(later[0]), weak.Make(later[0].Message)
	runtime.GC()
	require.Nil(t, window.Value())
	require.Nil(t, messages.Value())
	require.Empty(t, reported)

	tracker.finish(slow...)
	require.Equal(t, reportedOffsets{{0, 0}, {0, 2}, {1, 8}}, reported)
	require.Zero(t, tracker.bytes)
	require.True(t, tracker.isEmpty())
}
