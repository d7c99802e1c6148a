package fluvio_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/test/fluviotest"
)

// readLog returns partition 0's messages from an offset on, and the number of pages that they came in.
func readLog(t *testing.T, log source.Log, topic string, from int64) (messages []record.Message, pages int) {
	for ; ; pages++ {
		page, err := log.Fetch(t.Context(), source.Partition{Topic: topic}, from)
		require.NoError(t, err)
		if page.Next == from {
			require.Equal(t, from, page.End)
			return messages, pages
		}
		messages = append(messages, page.Messages...)
		from = page.Next
	}
}

func TestTheLogGivesWhatTheConsumerDoesFromAnyOffsetAndCommitsNothing(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	topic := cluster.NewTopic(t, 3)
	cluster.Produce(t, topic, 0, fluviotest.Gzip, texts("a", "b", "")...)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts(strings.Repeat("larger than a fetch ", 100_000))...)
	src := newSource(t, cluster.Addr, topic, map[string]string{"fluvio.partitions": "0,2", "fluvio.empty.is.tombstone": "true"})
	partitions, err := src.Partitions(t.Context())
	require.NoError(t, err)
	require.Equal(t, []source.Partition{{Topic: topic}, {Topic: topic, Index: 2}}, partitions)
	_, count, err := src.Describe(t.Context(), topic)
	require.NoError(t, err)
	require.EqualValues(t, 3, count)

	messages, _ := readLog(t, src.Client, topic, 1)
	awaitOffsets(t, src)
	r := consume(t, src)
	r.next()
	require.Equal(t, []record.Message{r.next(), r.next(), r.next()}, messages)
	require.Nil(t, messages[1].Value)
}

func TestAPageIsBoundedAfterDecompression(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	topic := cluster.NewTopic(t, 1)
	for i := range 4 {
		cluster.Produce(t, topic, 0, fluviotest.Zstd, texts(strings.Repeat(fmt.Sprint(i), 3<<20))...)
	}
	messages, pages := readLog(t, newSource(t, cluster.Addr, topic, nil).Client, topic, 0)
	require.Len(t, messages, 4)
	require.Equal(t, 2, pages)
}

func TestTheLogSaysWhatHasExpiredAndFollowsAMovedLeader(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.StartFake(t, nil)
	topic := cluster.NewTopic(t, 1)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("expired")...)
	cluster.Evict(topic, 0)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("a")...)
	ctx, src, p := t.Context(), newSource(t, cluster.Addr, topic, nil), source.Partition{Topic: topic}
	for _, offset := range []int64{0, 3} {
		_, err := src.Fetch(ctx, p, offset)
		require.ErrorIs(t, err, source.ErrOutOfRange)
	}

	cluster.MoveLeader()
	_, err := src.Range(ctx, p)
	require.ErrorContains(t, err, "not the partition's leader")
	held, err := src.Range(ctx, p)
	require.NoError(t, err)
	require.Equal(t, source.Range{Partition: p, From: 1, To: 2}, held)
}
