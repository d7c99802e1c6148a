package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func (s *stream) administer(change func(sarama.ClusterAdmin) error) {
	s.t.Helper()
	admin, err := sarama.NewClusterAdmin([]string{s.kafka.Addr}, s.kafka.Config())
	require.NoError(s.t, err)
	defer admin.Close()
	require.NoError(s.t, change(admin))
}

// awaitCount waits for objects, where the lag says nothing because the offsets are about to move.
func (s *stream) awaitCount(want int) {
	s.t.Helper()
	testenv.Eventually(s.t, waitTimeout, func() error {
		if got := s.store.Count(s.t, s.collection); got != want {
			return fmt.Errorf("there are %d objects, not %d", got, want)
		}
		return nil
	})
}

func TestARecreatedTopicFailsTheTaskUntilTheUserChooses(t *testing.T) { recreateTheTopic(newStream(t)) }

// recreateTheTopic lets the new topic grow past the old offset before the worker can look.
func recreateTheTopic(s *stream, workerSettings ...keys) {
	s.connect(byKey)
	s.drain(kv("a", `{}`), kv("b", `{}`))
	s.signal(syscall.SIGSTOP)
	s.administer(func(admin sarama.ClusterAdmin) error { return admin.DeleteTopic(s.name) })
	testenv.Eventually(s.t, waitTimeout, func() error {
		if len(s.kafka.Committed(s.t, "connect-"+s.name, s.name)) > 0 {
			return fmt.Errorf("the topic is still there")
		}
		return nil
	})
	s.produce(kv("c", `{}`), kv("d", `{}`), kv("e", `{}`))
	s.signal(syscall.SIGCONT)
	const recreated = "the topic was deleted and created again.*lost.records.policy=continue"
	s.failure(recreated)
	s.redeploy(workerSettings...)
	s.failure(recreated)
	require.NotContains(s.t, s.store.Objects(s.t, s.collection), idOf("c"))
	s.connect(byKey, keys{"lost.records.policy": "continue"})
	s.awaitCount(5)
	// The old session may have read the new topic's offset 2 before it noticed.
	require.Regexp(s.t, `vecsink_lost_offsets_total\{.*\} [23]\n`, s.expect(http.StatusOK, http.MethodGet, "/metrics", nil))
	s.drain()

	s.connect(byKey) // the choice was for that one change
	require.Len(s.t, s.settle(kv("f", `{}`)), 6)
}

func TestAnOffsetPastTheEndFailsTheTaskEvenOnceThePartitionHasGrown(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	s.drain(numbered(0, 2)...)
	resumeAt := func(offset int) {
		s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
		s.expect(http.StatusOK, http.MethodPatch, s.path("/offsets"),
			fmt.Sprintf(`{"offsets": [{"partition": {"kafka_topic": %q, "kafka_partition": 0}, "offset": {"kafka_offset": %d}}]}`, s.name, offset))
		s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	}
	resumeAt(5)
	const pastTheEnd = "the committed offset, 5, is past the end"
	s.failure(pastTheEnd)
	s.produce(numbered(2, 8)...)
	s.redeploy()
	s.failure(pastTheEnd)
	resumeAt(2)
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(), 8)
}

func TestAnAddedPartitionIsReadWholeEvenWhenOthersStartAtTheLatest(t *testing.T) {
	s := newStream(t)
	s.produce(kv("before", `{}`))
	s.connect(byKey, keys{"consumer.override.auto.offset.reset": "latest"})
	s.drain()
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
	s.awaitTasks(s.name, "PAUSED", "")
	s.kafka.GrowTopic(t, s.name, 2)
	s.produce(testenv.Message{Key: []byte("added"), Value: []byte(`{}`), Partition: new(int32(1))})
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	requireObjects(t, map[string]props{"added": {}}, s.settle())
}

func TestADroppedCollectionFailsTheTask(t *testing.T) {
	for name, next := range map[string]string{
		"found when it needs a property": `{"n": 2, "other": 2}`,
		"made anew by auto-schema":       `{"n": 2}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newStream(t)
			s.connect(byKey)
			s.drain(kv("a", `{"n": 1}`))
			s.store.Do(t, http.MethodDelete, "/v1/schema/"+s.collection, nil)
			s.produce(kv("b", next))
			testenv.Eventually(t, waitTimeout, func() error {
				if s.committed() < 2 && s.status(s.name).Tasks[0].State != "FAILED" {
					return fmt.Errorf("the record has no outcome")
				}
				return nil
			})
			s.produce(kv("c", `{"n": 3, "another": 3}`))
			s.awaitTasks(s.name, "FAILED", lostObjects)

			s.store.Do(t, http.MethodDelete, "/v1/schema/"+s.collection, nil)
			s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
			s.expect(http.StatusOK, http.MethodDelete, s.path("/offsets"), nil)
			s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
			s.awaitTasks(s.name, "RUNNING", "")
			require.Len(t, s.settle(), 3)
		})
	}
}

func TestAFailedTaskStartsAgainWhenItsSecretIsRotated(t *testing.T) {
	dir := t.TempDir()
	s := newStream(t, keys{"config.providers": "dir", "config.providers.dir.class": "DirectoryConfigProvider", "config.providers.dir.param.allowed.paths": dir})
	require.NoError(t, os.WriteFile(filepath.Join(dir, "key"), []byte("revoked-key"), 0o600))
	s.connect(byKey, s.direct(), keys{"weaviate.auth.scheme": "API_KEY", "weaviate.api.key": "${dir:" + dir + ":key}"})
	s.awaitTasks(s.name, "FAILED", "401")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "key"), []byte(s.store.APIKey), 0o600))
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(kv("a", `{}`)), 1)
}

func TestAStartingStoreDoesNotPassForAnEmptyOne(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t, slowToStart), 1)
	s.connect(byKey, s.direct(), keys{"weaviate.auth.scheme": "API_KEY", "weaviate.api.key": s.store.APIKey, "retry.interval": "50", "late.write.window.ms": "1"})
	s.drain(kv("a", `{"body": "long", "views": 1}`))
	s.store.Stop()
	s.produce(kv("a", `{"body": "__debezium_unavailable_value", "views": 2}`))
	s.awaitTasks(s.name, "RUNNING", "retrying: ")
	require.NoError(t, s.store.Start(t.Context()))
	requireObjects(t, map[string]props{"a": {"body": "long", "views": 2.0}}, s.settle())
}
