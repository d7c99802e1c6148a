package kafka_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/source"
)

func TestOffsetsChangeOnlyWhileNoTaskConsumes(t *testing.T) {
	f := newFixture(t, 1, nil)
	ctx, client := t.Context(), f.client()
	require.NoError(t, client.Reset(ctx), "a group that does not exist has nothing to reset")
	f.produce(0, "a", "b")
	k := f.start(nil)
	k.finish("a", "b")
	f.awaitCommitted(2)
	back := []source.Offset{{Topic: topic, Next: new(int64(1))}}
	require.ErrorIs(t, client.Alter(ctx, back), source.ErrActive)
	require.ErrorIs(t, client.Reset(ctx), source.ErrActive)
	idle, err := client.Idle(ctx)
	require.NoError(t, err)
	require.False(t, idle)

	k.stop()
	idle, err = client.Idle(ctx)
	require.NoError(t, err)
	require.True(t, idle)
	require.NoError(t, client.Alter(ctx, back))
	require.Equal(t, map[int32]int64{0: 1}, f.broker.Committed(t, group, topic))
	committed, err := client.Committed(ctx)
	require.NoError(t, err)
	require.Equal(t, back, committed)

	require.NoError(t, client.Reset(ctx))
	committed, err = client.Committed(ctx)
	require.NoError(t, err)
	require.Empty(t, committed)
}

func TestTheBacklogStartsWhereTheConsumerWould(t *testing.T) {
	for reset, uncommitted := range map[string]int64{"earliest": 0, "latest": 2} {
		t.Run(reset, func(t *testing.T) {
			f := newFixture(t, 2, keys{"auto.offset.reset": reset})
			f.produce(0, "a", "b", "c")
			f.produce(1, "a", "b")
			client := f.client()
			require.NoError(t, client.Alter(t.Context(), []source.Offset{{Topic: topic, Next: new(int64(1))}}))
			backlog, err := client.Backlog(t.Context())
			require.NoError(t, err)
			require.Equal(t, []source.Span{{Topic: topic, Next: 1, End: 3}, {Topic: topic, Partition: 1, Next: uncommitted, End: 2}}, backlog.Partitions)
		})
	}
}

func TestAResetReplaysAllOnlyWhileNothingHasExpired(t *testing.T) {
	f := newFixture(t, 1, nil)
	f.produce(0, "a", "b")
	client := f.client()
	replaysAll := func(name string) bool {
		all, err := client.ReplaysAll(t.Context(), []source.Checkpoint{{Topic: name, Next: 2}})
		require.NoError(t, err)
		return all
	}
	require.True(t, replaysAll(topic))
	require.False(t, replaysAll("deleted"))
	f.expireBefore(1)
	require.False(t, replaysAll(topic))
}

func TestTheLogGivesWhatTheConsumerWould(t *testing.T) {
	for isolation, want := range map[string][]string{"read_committed": {"a", "committed"}, "read_uncommitted": {"a", "aborted", "committed"}} {
		t.Run(isolation, func(t *testing.T) {
			f := newFixture(t, 1, keys{"isolation.level": isolation})
			f.produce(0, "expired")
			f.produce(0, "a")
			f.transact(false, "aborted")
			f.transact(true, "committed")
			f.expireBefore(1)
			ctx, client, p := t.Context(), f.client(), source.Partition{Topic: topic}
			held, err := client.Range(ctx, p)
			require.NoError(t, err)
			require.Equal(t, source.Range{Partition: p, From: 1, To: 6}, held)

			var values []string
			for next := held.From; next < held.To; {
				page, err := client.Fetch(ctx, p, next)
				require.NoError(t, err)
				for _, m := range page.Messages {
					values = append(values, string(m.Value))
				}
				next = page.Next
			}
			require.Equal(t, want, values)

			end, err := client.Fetch(ctx, p, held.To)
			require.NoError(t, err)
			require.Equal(t, source.Page{Next: 6, End: 6, Intact: 6}, end)
			_, err = client.Fetch(ctx, p, 0)
			require.ErrorIs(t, err, source.ErrOutOfRange)
		})
	}
}

func TestAPatternNeverMatchesTheWorkersOwnTopics(t *testing.T) {
	f := newFixture(t, 2, nil)
	for _, name := range []string{"configs", "vecsink-rows-items", "unmatched"} {
		f.broker.CreateTopic(t, name, 1)
	}
	f.connector.Subscription = source.Subscription{Pattern: regexp.MustCompile(`s$`), Hidden: []string{"configs"}}
	client := f.client()
	partitions, err := client.Partitions(t.Context())
	require.NoError(t, err)
	require.Equal(t, []source.Partition{{Topic: topic}, {Topic: topic, Index: 1}}, partitions)
	_, err = client.Fetch(t.Context(), source.Partition{Topic: "configs"}, 0)
	require.ErrorContains(t, err, "the worker's own state")
}
