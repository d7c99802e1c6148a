package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// A history is a seeded stream of upserts and deletes on a small set of keys, and what it leaves.
type history struct {
	random *rand.Rand
	count  int
	left   map[string]props
}

func newHistory() *history {
	return &history{random: rand.New(rand.NewPCG(1, 2)), left: map[string]props{}}
}

func (h *history) next(n int) []testenv.Message {
	messages := make([]testenv.Message, n)
	for i := range messages {
		// The keys drift, so that most are left for good soon and a lost change stays visible.
		key := fmt.Sprint("k", h.count/8+h.random.IntN(40))
		h.count++
		if h.random.IntN(10) < 3 {
			messages[i] = tombstone(key)
			delete(h.left, key)
		} else {
			messages[i] = kv(key, fmt.Sprintf(`{"version": %d}`, h.count))
			h.left[key] = props{"version": float64(h.count)}
		}
	}
	return messages
}

// smallBatches keep many writes in flight, and a backlog alive long enough to be interrupted.
var smallBatches = keys{"batch.size": "5", "tasks.max": "2", "max.in.flight.bytes": "100000", "consumer.override.max.poll.records": "50"}

// awaitMidStream returns once some of the backlog has been committed, and fails if all has.
func (s *stream) awaitMidStream(backlog int) {
	s.t.Helper()
	testenv.Eventually(s.t, waitTimeout, func() error {
		lag := s.kafka.Lag(s.t, "connect-"+s.name, s.name)
		require.NotZero(s.t, lag, "the stream ended before it could be interrupted")
		if lag >= int64(backlog) {
			return fmt.Errorf("nothing is committed yet")
		}
		return nil
	})
}

func TestAKilledWorkerResumesWithNothingLostOrStale(t *testing.T) {
	t.Parallel()
	s, h := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 4), newHistory()
	s.expect(http.StatusCreated, http.MethodPost, "/connectors", map[string]any{"name": "resting", "config": s.config(), "initial_state": "PAUSED"})
	s.produce(h.next(20_000)...)
	s.connect(byKey, smallBatches)
	s.awaitMidStream(20_000)
	s.signal(syscall.SIGKILL)
	require.Error(t, s.exit())

	s.produce(h.next(1000)...)
	s.worker = startWorker(t, s.kafka)
	requireObjects(t, h.left, s.settle())
	s.awaitTasks("resting", "PAUSED", "")
}

// slowToStart is Weaviate's default. It then serves gRPC for a while before it knows its collections.
const slowToStart = "RAFT_TIMEOUTS_MULTIPLIER=5"

func TestDeletesSentToAStartingStoreAreNotLost(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t, slowToStart), 1)
	s.connect(byKey, s.direct(), keys{"weaviate.auth.scheme": "API_KEY", "weaviate.api.key": s.store.APIKey, "retry.interval": "50"})
	require.Len(t, s.settle(kv("a", `{"n": 1}`), kv("b", `{"n": 2}`)), 2)
	s.store.Stop()
	s.produce(tombstone("a"), tombstone("b"))
	s.awaitTasks(s.name, "RUNNING", "retrying: ")
	require.NoError(t, s.store.Start(t.Context()))
	require.Empty(t, s.settle())
}

func TestAStoreThatIsStoppedForAWhileCatchesUp(t *testing.T) {
	t.Parallel()
	s, h := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t, slowToStart), 4), newHistory()
	s.produce(h.next(20_000)...)
	s.connect(byKey, smallBatches, s.tolerant(), s.direct(), keys{"weaviate.auth.scheme": "API_KEY", "weaviate.api.key": s.store.APIKey})
	s.awaitMidStream(20_000)
	s.store.Stop()
	s.produce(h.next(1000)...)
	s.awaitTasks(s.name, "RUNNING", "retrying: ")
	require.NoError(t, s.store.Start(t.Context()))

	requireObjects(t, h.left, s.settle())
	require.Empty(t, s.deadLetters())
	s.awaitTasks(s.name, "RUNNING", "^$")
}

func TestSIGTERMFinishesTheWritesInFlightAndCommits(t *testing.T) {
	s := newStream(t, keys{"offset.flush.interval.ms": "3600000"})
	gate := startStoreGate(t, s.store)
	s.connect(byKey, overREST, keys{"weaviate.connection.url": gate.url, "await.termination.ms": "60000"})
	s.produce(kv("a", `{"n": 1}`))
	s.awaitOneObject(s.collection)

	gate.holdNext("/v1/batch/objects")
	s.produce(kv("b", `{"n": 2}`))
	select {
	case <-gate.reached:
	case <-time.After(waitTimeout):
		t.Fatal("the record is not written")
	}
	s.signal(syscall.SIGTERM)
	time.Sleep(500 * time.Millisecond) // for a worker that would not wait to show it
	require.Zero(t, s.committed())
	gate.leave <- struct{}{}

	require.NoError(t, s.exit())
	require.EqualValues(t, 2, s.committed())
	require.Len(t, s.store.Objects(t, s.collection), 2)
}

func TestSIGTERMDuringAnOutageCommitsNothingUnwritten(t *testing.T) {
	s := newStream(t)
	gate := startProxy(t, s.store.GRPCAddr)
	s.connect(byKey, keys{"weaviate.grpc.url": gate.Addr})
	s.drain(kv("a", `{"n": 1}`))
	gate.SetDown(true)
	s.produce(kv("b", `{"n": 2}`))
	s.awaitTasks(s.name, "RUNNING", "retrying")
	s.terminate()
	require.EqualValues(t, 1, s.committed())
}

func TestASlowStoreDoesNotCostATaskItsPlaceInTheGroup(t *testing.T) {
	s := newStream(t)
	gate := startProxy(t, s.store.GRPCAddr)
	s.connect(byKey, keys{"weaviate.grpc.url": gate.Addr, "consumer.override.max.poll.interval.ms": "3000"})
	s.drain(kv("k1", `{"v": 0}`))
	gate.SetHeld(true)
	s.produce(kv("k1", `{"v": 1}`))
	startWorker(t, s.kafka)
	s.produce(kv("k1", `{"v": 2}`))
	s.awaitTasks(s.name, "RUNNING", "no answer for more than 10s")
	require.EqualValues(t, 1, s.committed())
	gate.SetHeld(false)
	requireObjects(t, map[string]props{"k1": {"v": 2.0}}, s.settle())
	require.Len(t, readingLines.FindAllString(s.log(), -1), 1, "the task was assigned its partition once")
}

var readingLines = regexp.MustCompile(`msg=reading`)

func TestAnOffsetThatTheLogNoLongerHasIsReported(t *testing.T) {
	s := newStream(t)
	whilePaused := func(change func()) {
		s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
		s.awaitTasks(s.name, "PAUSED", "")
		change()
		s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	}
	s.connect(byKey)
	s.drain(kv("a", `{}`))
	whilePaused(func() {
		s.produce(kv("b", `{}`), kv("c", `{}`), kv("d", `{}`))
		require.NoError(t, s.kafka.Cluster.DeleteRecords(s.name, 0, 3))
	})
	s.awaitTasks(s.name, "FAILED", "offsets 1 to 2 of topic .* were removed before they were read")
	require.EqualValues(t, 1, s.committed())
	s.connect(byKey, keys{"lost.records.policy": "continue"})
	s.awaitTasks(s.name, "RUNNING", "")
	requireObjects(t, map[string]props{"a": {}, "d": {}}, s.settle())
	s.awaitLog("ERROR.*removed from the topic.*first_lost=1 last_lost=2")

	s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
	s.expect(http.StatusOK, http.MethodPatch, s.path("/offsets"),
		fmt.Sprintf(`{"offsets": [{"partition": {"kafka_topic": %q, "kafka_partition": 0}, "offset": {"kafka_offset": 100}}]}`, s.name))
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	s.awaitLog("ERROR.*past the end")
	require.Len(t, s.settle(kv("e", `{}`)), 3)
}
