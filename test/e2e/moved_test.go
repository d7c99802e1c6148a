package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"vecsink/internal/objectid"
	"vecsink/internal/worker/overview"
	"vecsink/test/testenv"
)

// placed gives a message its partition, and a timestamp that many seconds into the past hour.
func placed(m testenv.Message, partition int32, second int) testenv.Message {
	m.Partition, m.Timestamp = &partition, anHourAgo.Add(time.Duration(second)*time.Second)
	return m
}

var anHourAgo = time.Now().Add(-time.Hour)

func TestABacklogDoesNotUndoWhatCameThroughAnAddedPartition(t *testing.T) {
	for _, tasks := range []string{"1", "2"} {
		t.Run(tasks+" tasks", func(t *testing.T) {
			s := newStream(t)
			want := map[string]props{"ordered": {"v": "last"}}
			backlog := []testenv.Message{placed(kv("ordered", `{"v": "first"}`), 0, 9), placed(kv("ordered", `{"v": "last"}`), 0, 1)}
			var moved []testenv.Message
			for i := range 3000 { // the keys that have moved are at the backlog's end
				key := strconv.Itoa(i)
				backlog, want[key] = append(backlog, placed(kv(key, `{"v": "old"}`), 0, 10)), props{"v": "old"}
				switch {
				case i < 2900:
				case i%2 == 0:
					moved, want[key] = append(moved, placed(kv(key, `{"v": "new"}`), 1, 20)), props{"v": "new"}
				default:
					moved = append(moved, placed(tombstone(key), 1, 20))
					delete(want, key)
				}
			}
			s.produce(backlog...)
			s.kafka.GrowTopic(t, s.name, 2)
			s.produce(moved...)
			s.connect(byKey, keys{"tasks.max": tasks, "consumer.override.max.poll.records": "50"})
			requireObjects(t, want, s.settle())

			// Whichever partition was read first above, these come last. The worker remembers across a restart of the tasks.
			s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), keys{"batch.size": "50"})
			requireObjects(t, want, s.settle(placed(kv("2998", `{"v": "old"}`), 0, 11), placed(kv("2999", `{"v": "old"}`), 0, 11)))
			s.command(0, "verify", s.name)
		})
	}
}

func TestARecordOfATopicThatIsNoLongerReadOutdatesNone(t *testing.T) {
	s := newStream(t)
	first, into := s.name+"-first", keys{"collection.mapping": s.collection}
	s.kafka.Produce(t, first, placed(kv("k", `{"v": "first"}`), 0, 20))
	s.connect(byKey, into, keys{"topics": first})
	s.awaitCount(1)
	s.connect(byKey, into)
	requireObjects(t, map[string]props{"k": {"v": "second"}}, s.settle(placed(kv("k", `{"v": "second"}`), 0, 10)))
}

func TestVerifyRepairsAKeyWhoseOlderPartitionWasStoredLast(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 2)
	s.connect(byKey)
	s.drain(placed(kv("updated", `{"v": "new"}`), 1, 20), placed(tombstone("deleted"), 1, 20), placed(kv("back", `{"v": "new"}`), 1, 20), placed(kv("tied", `{"v": "new"}`), 1, 10))
	s.terminate() // the next worker knows nothing of those
	s.worker = startWorker(t, s.kafka)
	old := props{"v": "old"}
	requireObjects(t, map[string]props{"updated": old, "deleted": old, "tied": old}, s.settle(
		placed(kv("updated", `{"v": "old"}`), 0, 10), placed(kv("deleted", `{"v": "old"}`), 0, 10), placed(tombstone("back"), 0, 10), placed(kv("tied", `{"v": "old"}`), 0, 10)))

	report := s.command(1, "verify", s.name).out
	require.Regexp(t, `stale .*key updated`, report)
	require.Regexp(t, `leftover .*key deleted`, report)
	require.Regexp(t, `missing .*key back`, report)
	require.NotContains(t, report, "tied")
	s.command(0, "verify", s.name, "--repair")
	requireObjects(t, map[string]props{"updated": {"v": "new"}, "back": {"v": "new"}, "tied": old}, s.settle())
	s.command(0, "verify", s.name)
}

func TestAConnectorIsUnverifiedUntilKeysThatMovedToAnAddedPartitionAreRepaired(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	s.drain(placed(kv("k", `{"v": "first"}`), 0, 1))
	s.awaitOverview(s.name, inCondition(overview.OK))
	s.kafka.GrowTopic(t, s.name, 2)
	s.drain(placed(kv("k", `{"v": "new"}`), 1, 20))
	s.redeploy() // the next worker does not know what this one stored
	requireObjects(t, map[string]props{"k": {"v": "old"}}, s.settle(placed(kv("k", `{"v": "old"}`), 0, 10)))

	require.Contains(t, s.command(1, "status", s.name).out, "vecsink verify "+s.name+" --repair")
	s.awaitMetric(`vecsink_unverified{connector=%q} 1`, s.name)
	s.command(1, "verify", s.name)
	s.redeploy()
	s.awaitOverview(s.name, inCondition(overview.Unverified))
	s.command(0, "verify", s.name, "--repair")
	requireObjects(t, map[string]props{"k": {"v": "new"}}, s.settle())
	s.awaitOverview(s.name, inCondition(overview.OK))
}

// A later chunk passes through a topic under a key that holds its ID, and a record without a key under a header.
func TestALateWriteOfARelayedChunkIsRepaired(t *testing.T) {
	s := newStream(t)
	gate := startProxy(t, s.store.GRPCAddr)
	chunk, keyless := uuid.NewString(), uuid.NewString()
	versions := func(v int) []testenv.Message {
		value := fmt.Sprintf(`{"v": %d}`, v)
		return []testenv.Message{kv(objectid.Key(uuid.MustParse(chunk)), value), {Value: []byte(value), Headers: map[string]string{objectid.Header: keyless}}}
	}
	awaitVersion := func(v float64) {
		testenv.Eventually(t, waitTimeout, func() error {
			if got := s.store.Objects(t, s.collection); got[chunk].Properties["v"] != v || got[keyless].Properties["v"] != v {
				return fmt.Errorf("not both at version %v: %v", v, got)
			}
			return nil
		})
	}
	s.connect(byKey, keys{"weaviate.grpc.url": gate.Addr, "write.timeout.ms": "1000", "late.write.window.ms": "600000", "pool.size": "1"})
	s.drain(versions(0)...)
	gate.SetHeld(true)
	s.produce(versions(1)...)
	s.awaitTasks(s.name, "RUNNING", "no answer")
	gate.SetHeld(false)
	s.produce(versions(2)...)
	awaitVersion(2)

	// The write that got no answer lands now. The repair is still owed, so the next owner makes it.
	s.terminate()
	s.plantObject(chunk, props{"v": 1})
	s.plantObject(keyless, props{"v": 1})
	s.worker = startWorker(t, s.kafka)
	awaitVersion(2)
}

func TestTopicsThatWouldShareACollectionByAccidentFailTheTask(t *testing.T) {
	s := newStream(t)
	dashed, underscored := s.name+"-a", s.name+"_a"
	s.kafka.Produce(t, dashed, kv("k", `{"from": "dashed"}`))
	s.kafka.Produce(t, underscored, kv("k", `{"from": "underscored"}`))
	both := keys{"topics": dashed + "," + underscored}
	s.connect(byKey, both)
	s.awaitTasks(s.name, "FAILED", "would both be the collection "+s.collection+"_a.*collection.topic.map")

	s.name += "-meant"
	s.connect(byKey, both, keys{"collection.topic.map": dashed + ":" + s.collection + "," + underscored + ":" + s.collection})
	testenv.Eventually(t, waitTimeout, func() error {
		if s.kafka.Lag(t, "connect-"+s.name, dashed) != 0 || s.kafka.Lag(t, "connect-"+s.name, underscored) != 0 {
			return fmt.Errorf("not both are stored: %+v", s.status(s.name))
		}
		return nil
	})
}

func TestAMissingFieldIsNotExtractedAsADelete(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, s.tolerant(), keys{"transforms": "x", "transforms.x.type": "ExtractField$Value", "transforms.x.field": "row"})
	requireObjects(t, map[string]props{"kept": {"n": 1.0}}, s.settle(
		kv("kept", `{"row": {"n": 1}}`), kv("deleted", `{"row": {"n": 1}}`), kv("kept", `{"Row": {"n": 2}}`), kv("deleted", `{"row": null}`)))
	require.Contains(t, s.deadLetters()["kept"], "would become a delete")
}
