package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/record"
	"vecsink/test/testenv"
)

func (s stateTopic) open(lease time.Duration) *Configs {
	c, err := OpenConfigs(s.t.Context(), s.Location, Commands{})
	require.NoError(s.t, err)
	s.t.Cleanup(c.Close)
	c.lease = lease
	return c
}

// patch returns the change that adds a key to the connector "a".
func patch(c *Configs, key string) (Change, error) {
	current, _ := c.Get("a")
	config := map[string]string{key: "set"}
	maps.Copy(config, current.Config)
	return Change{}.Config("a", config).Tasks("a", []map[string]string{config}), nil
}

func mustPatch(t *testing.T, c *Configs, key string) {
	t.Helper()
	assert.NoError(t, c.Edit(t.Context(), func() (Change, error) { return patch(c, key) }))
}

// withoutTickets returns the state for a reader that takes every record as it comes, as Java does.
func (s stateTopic) withoutTickets() map[string]Connector {
	c := newConfigs(s.Location)
	for _, m := range s.kafka.ReadAll(s.t, s.Topic.Name) {
		c.apply(string(m.Key), m.Value, m.Offset)
	}
	return stateOf(c)
}

func stateOf(c *Configs) map[string]Connector {
	all, _ := c.All()
	for name, known := range all {
		known.Version = 0
		all[name] = known
	}
	return all
}

// awaitRestated runs Restate until the topic means the same with tickets and without.
func (s stateTopic) awaitRestated(c *Configs) {
	ctx, stop := context.WithCancel(s.t.Context())
	var restating sync.WaitGroup
	defer restating.Wait()
	defer stop()
	restating.Go(func() { c.Restate(ctx) })
	testenv.Eventually(s.t, testenv.Timeout, func() error {
		require.NoError(s.t, c.Sync(ctx))
		if want, got := stateOf(c), s.withoutTickets(); !assert.ObjectsAreEqual(want, got) {
			return fmt.Errorf("want %v, got %v", want, got)
		}
		return nil
	})
}

func TestNoEditIsLost(t *testing.T) {
	// With the short lease, workers keep taking the lock from each other in the middle of a write.
	for _, lease := range []time.Duration{firstLease, 20 * time.Microsecond} {
		t.Run(lease.String(), func(t *testing.T) {
			topic := newStateTopic(t, 1)
			workers := []*Configs{topic.open(lease), topic.open(lease), topic.open(lease), topic.open(lease)}
			const edits = 60
			var writers sync.WaitGroup
			for i := range edits {
				writers.Go(func() { mustPatch(t, workers[i%len(workers)], strconv.Itoa(i)) })
			}
			writers.Wait()
			topic.awaitRestated(workers[0])
			want := topic.withoutTickets()
			require.Len(t, want["a"].Config, edits)
			for _, c := range append(workers, topic.open(lease)) {
				require.NoError(t, c.Sync(t.Context()))
				require.Equal(t, want, stateOf(c))
			}
		})
	}
}

func TestAStalledWorkerLosesTheLockAndDecidesAgain(t *testing.T) {
	topic := newStateTopic(t, 1)
	slow, other := topic.open(time.Millisecond), topic.open(firstLease)
	var stall sync.Once
	require.NoError(t, slow.Edit(t.Context(), func() (Change, error) {
		defer stall.Do(func() { mustPatch(t, other, "other") })
		return patch(slow, "slow")
	}))
	got, _ := slow.Get("a")
	require.Equal(t, map[string]string{"slow": "set", "other": "set"}, got.Config)
}

func TestALateWriteOfADeadWorkerIsVoidAndWrittenOver(t *testing.T) {
	for name, late := range map[string]Change{
		"config":   Change{}.Config("a", sinkKeys).Tasks("a", []map[string]string{taskKeys, taskKeys}),
		"stop":     Change{}.Tasks("a", nil).Target("a", Stopped),
		"deletion": Change{}.Delete("a"),
		"creation": Change{}.Target("b", Paused).Config("b", sinkKeys).Tasks("b", []map[string]string{taskKeys}),
	} {
		t.Run(name, func(t *testing.T) {
			topic := newStateTopic(t, 1)
			c, dead := topic.open(firstLease), newTicket(time.Millisecond)
			require.NoError(t, c.Write(t.Context(), []record.Message{dead.open()}))
			mustPatch(t, c, "kept")
			want := stateOf(c)

			require.NoError(t, c.Write(t.Context(), dead.sign(late)))
			require.Equal(t, want, stateOf(c))
			require.Equal(t, want, stateOf(topic.open(firstLease)))
			require.NotEqual(t, want, topic.withoutTickets())

			topic.awaitRestated(c)
			require.Len(t, stateOf(c), 1)
			got := stateOf(c)["a"]
			got.Revision = want["a"].Revision
			require.Equal(t, want["a"], got)
		})
	}
}

func TestAChangeThatTheProducerSendsTwiceCountsOnce(t *testing.T) {
	topic := newStateTopic(t, 1)
	c, first := topic.open(firstLease), newTicket(time.Hour)
	change, _ := patch(c, "first")
	require.NoError(t, c.Write(t.Context(), append([]record.Message{first.open(), first.open()}, first.sign(change)...)))
	mustPatch(t, c, "second")
	require.NoError(t, c.Write(t.Context(), append([]record.Message{first.open()}, first.sign(change)...)))
	mustPatch(t, c, "third")
	require.Len(t, topic.withoutTickets()["a"].Config, 3)
}

func TestAnEditThatGivesUpFreesTheLock(t *testing.T) {
	topic := newStateTopic(t, 1)
	holder, waiter := topic.open(time.Hour), topic.open(time.Hour)
	refusal := errors.New("refused")
	require.Equal(t, refusal, holder.Edit(t.Context(), func() (Change, error) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		require.ErrorContains(t, waiter.Edit(ctx, func() (Change, error) { return patch(waiter, "never") }), "nothing was changed")
		return nil, refusal
	}))
	mustPatch(t, waiter, "after")
	require.Equal(t, map[string]string{"after": "set"}, topic.withoutTickets()["a"].Config)
}
