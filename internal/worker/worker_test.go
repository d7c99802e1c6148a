package worker_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/internal/config/secrets"
	"vecsink/internal/jobs"
	"vecsink/internal/source"
	"vecsink/internal/worker"
	"vecsink/internal/worker/overview"
	"vecsink/internal/worker/state"
	"vecsink/test/testenv"
)

func accepting(t *testing.T, text string) string {
	t.Helper()
	match := regexp.MustCompile(`accept\.changes=(\w+)`).FindStringSubmatch(text)
	require.NotNil(t, match, text)
	return match[1]
}

func TestAConnectorRunsPausesAndIsDeleted(t *testing.T) {
	n := newCluster(t, 1).start()
	ctx := t.Context()
	n.put(nil)
	n.drain(message("a", 1), message("b", 1), testenv.Tombstone("a"))
	require.Equal(t, keys{"b": "1"}, n.store.values())
	require.EqualValues(t, 1, n.awaitCondition(overview.OK).Records["deleted"])
	topics, err := n.ActiveTopics.List(ctx, name)
	require.NoError(t, err)
	require.Equal(t, []string{name}, topics)

	require.NoError(t, n.Admin.SetTarget(ctx, name, state.Paused))
	n.awaitTasks(state.StatePaused)
	n.kafka.Produce(t, name, message("b", 2))
	n.awaitCondition(overview.Paused)
	require.Equal(t, keys{"b": "1"}, n.store.values())
	require.NoError(t, n.Admin.SetTarget(ctx, name, state.Started))
	n.drain()
	require.Equal(t, keys{"b": "2"}, n.store.values())

	_, err = n.Admin.Create(ctx, name, config(nil), state.Started)
	require.ErrorIs(t, err, worker.ErrExists)
	require.NoError(t, n.Admin.Delete(ctx, name, nil))
	_, err = n.Connectors.Get(ctx, name)
	require.ErrorAs(t, err, new(*worker.NotFoundError))
}

func TestTasksSpreadOverWorkersAndMoveWhenOneLeaves(t *testing.T) {
	c := newCluster(t, 2)
	first, second := c.start(), c.start()
	second.put(keys{"tasks.max": "2"})
	awaitOwners := func(want ...string) {
		t.Helper()
		testenv.Eventually(t, testenv.Timeout, func() error {
			var owners []string
			for _, status := range first.view().Statuses()[1:] {
				if status.State == state.Running {
					owners = append(owners, status.WorkerID)
				}
			}
			slices.Sort(owners)
			if !slices.Equal(owners, want) {
				return fmt.Errorf("the tasks run on %v", owners)
			}
			return nil
		})
	}
	awaitOwners(first.id, second.id)
	second.stop()
	awaitOwners(first.id, first.id)
	c.drain(message("a", 1), message("b", 1), message("c", 1))
	require.Len(t, c.store.values(), 3)
}

func TestNoPatchIsLostAndAStaleWriteIsRefused(t *testing.T) {
	c := newCluster(t, 1)
	nodes := []*node{c.start(), c.start()}
	_, err := nodes[0].Admin.Create(t.Context(), name, config(nil), state.Stopped)
	require.NoError(t, err)
	read := nodes[0].view().Revision()

	var patches sync.WaitGroup
	want := config(keys{"name": name})
	for i := range 10 {
		key, value := fmt.Sprint("note.", i), strconv.Itoa(i)
		want[key] = value
		patches.Go(func() {
			_, err := nodes[i%2].Admin.Patch(t.Context(), name, map[string]*string{key: &value}, nil)
			assert.NoError(t, err)
		})
	}
	patches.Wait()
	_, _, err = nodes[1].Admin.Put(t.Context(), name, config(nil), func(revision string) bool { return revision == read })
	require.ErrorAs(t, err, new(*worker.PreconditionError))
	require.Equal(t, want, nodes[0].view().Config(true))
}

func TestASecretIsMaskedAndSurvivesAPutOfItsMask(t *testing.T) {
	n := newCluster(t, 1).start()
	shown := n.put(keys{"memory.password": "open-sesame"}).Config(false)
	require.Equal(t, secrets.Mask, shown["memory.password"])
	shown["batch.size"] = "7"
	difference, err := n.Admin.Diff(t.Context(), name, shown)
	require.NoError(t, err)
	require.Equal(t, []worker.KeyChange{{Key: "batch.size", Change: worker.Added, To: new("7")}}, difference.Changes)
	require.Equal(t, "open-sesame", n.put(shown).Config(true)["memory.password"])
}

func TestAChangeOfIDsIsRefusedUntilTheOffsetsAreReset(t *testing.T) {
	n := newCluster(t, 1).start()
	ctx := t.Context()
	n.put(nil)
	n.drain(message("1", 1))
	otherIDs := keys{"key.converter": "JsonConverter"}
	_, _, err := n.Admin.Put(ctx, name, config(otherIDs), nil)
	require.ErrorAs(t, err, new(*worker.InvalidConfigError))
	require.ErrorContains(t, err, "old IDs")

	require.ErrorAs(t, n.Offsets.Reset(ctx, name), new(*jobs.RefusedError), "the connector is still running")
	require.NoError(t, n.Admin.SetTarget(ctx, name, state.Stopped))
	require.NoError(t, n.Offsets.Reset(ctx, name))
	offsets, err := n.Offsets.Get(ctx, name)
	require.NoError(t, err)
	require.Empty(t, offsets)

	n.store.drop()
	n.put(otherIDs)
	require.NoError(t, n.Admin.SetTarget(ctx, name, state.Started))
	n.drain()
	require.Equal(t, keys{"1": "1"}, n.store.values())
}

func TestALostCollectionFailsTheTaskOnEveryWorkerUntilItIsAccepted(t *testing.T) {
	c := newCluster(t, 1)
	n := c.start()
	n.put(nil)
	c.drain(message("a", 1), message("b", 1))
	n.stop()
	c.store.drop()

	n = c.start()
	failure := n.awaitTasks(state.Failed)
	require.Contains(t, failure, "no longer has the objects")
	n.stop()
	n = c.start()
	require.Equal(t, failure, n.awaitTasks(state.Failed))
	n.put(keys{"accept.changes": accepting(t, failure)})
	c.drain(message("c", 1))
	require.Equal(t, keys{"c": "1"}, c.store.values())
}

func TestASuspensionPausesTasksAndKeepsWhatTheUserAsksForMeanwhile(t *testing.T) {
	n := newCluster(t, 1).start()
	ctx := t.Context()
	n.put(nil)
	n.drain(message("a", 1))
	handle, err := n.Sessions.Handle(ctx, name)
	require.NoError(t, err)
	session, err := handle.OpenDryRun(ctx)
	require.NoError(t, err)
	defer session.Close()

	suspension, err := handle.Suspend(ctx, session.Client)
	require.NoError(t, err)
	require.Equal(t, state.StatePaused, n.view().Statuses()[1].State)
	_, err = handle.Suspend(ctx, session.Client)
	require.ErrorContains(t, err, "another repair or replay")
	require.NoError(t, suspension.Check(ctx))

	require.NoError(t, n.Admin.SetTarget(ctx, name, state.Stopped))
	n.put(keys{"batch.size": "7"})
	require.ErrorContains(t, suspension.Check(ctx), "config changed")
	require.NoError(t, suspension.Release(ctx))
	n.awaitCondition(overview.Stopped)
}

func TestAWorkerThatHasNotStartedSaysSo(t *testing.T) {
	n := newCluster(t, 1).start()
	idle := worker.New("idle:8083", n.Compiler, n.Loggers)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, idle.Health.AwaitState(ctx), worker.ErrStarting)
	require.ErrorIs(t, idle.Health.Check(ctx), worker.ErrStarting)
	require.False(t, idle.Health.InCluster())
	require.Empty(t, idle.Monitor.Shares())
}

func TestAddedPartitionsLeaveTheConnectorUnverifiedUntilAVerifyCoversTheBacklog(t *testing.T) {
	n := newCluster(t, 1).start()
	ctx := t.Context()
	n.put(nil)
	n.drain(message("a", 1), message("b", 1))
	n.awaitCondition(overview.OK)
	n.kafka.GrowTopic(t, name, 2)
	n.awaitCondition(overview.Unverified)

	handle, err := n.Sessions.Handle(ctx, name)
	require.NoError(t, err)
	committedUpTo := func(next int64) []source.Span {
		return []source.Span{{Topic: name, Next: next, End: 2}, {Topic: name, Partition: 1}}
	}
	require.NoError(t, handle.NoteVerified(ctx, committedUpTo(1)))
	require.Equal(t, overview.Unverified, n.Monitor.Overviews(ctx, n.view())[0].Condition)
	require.NoError(t, handle.NoteVerified(ctx, committedUpTo(2)))
	n.awaitCondition(overview.OK)

	n.kafka.GrowTopic(t, name, 3)
	code := accepting(t, fmt.Sprint(n.awaitCondition(overview.Unverified).Advice))
	require.NoError(t, handle.NoteVerified(ctx, committedUpTo(2)))
	require.Equal(t, overview.Unverified, n.Monitor.Overviews(ctx, n.view())[0].Condition, "that verify began before the third partition")
	n.put(keys{"accept.changes": code})
	n.awaitCondition(overview.OK)
}

// The topic has had two partitions since before the connector, so only its keys tell that it once had one.
func TestKeysFromBeforeATopicGrewLeaveANewConnectorUnverified(t *testing.T) {
	for strategy, want := range map[string]overview.Condition{"KafkaIdStrategy": overview.Unverified, "NoIdStrategy": overview.OK} {
		t.Run(strategy, func(t *testing.T) {
			c := newCluster(t, 2)
			var old []testenv.Message
			for i := range 20 {
				old = append(old, placed(message(strconv.Itoa(i), 1), 0, 0))
			}
			n := c.start()
			n.put(keys{"document.id.strategy": strategy, "delete.enabled": "false"})
			c.drain(old...)
			n.stop()
			n = c.start()
			n.awaitCondition(want)
		})
	}
}

func TestKeysThatAProducerPartitionsAsUsualRaiseNothing(t *testing.T) {
	n := newCluster(t, 3).start()
	n.put(nil)
	var messages []testenv.Message
	for i := range 200 {
		messages = append(messages, message(strconv.Itoa(i), 1))
	}
	n.drain(messages...)
	n.awaitCondition(overview.OK)
}

func TestAFixForABadRecordLeavesTheConnectorUnverifiedUntilItIsAccepted(t *testing.T) {
	n := newCluster(t, 1).start()
	n.put(nil)
	n.drain(message("a", 1))
	n.kafka.Produce(t, name, testenv.KV("b", "not JSON"))
	n.awaitTasks(state.Failed)
	fix := keys{"value.converter": "StringConverter"}
	n.put(fix)
	n.drain()
	advice := fmt.Sprint(n.awaitCondition(overview.Unverified).Advice)
	require.Contains(t, advice, "the change to value.converter")
	fix["accept.changes"] = accepting(t, advice)
	n.put(fix)
	n.awaitCondition(overview.OK)
}
