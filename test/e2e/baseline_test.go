package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/internal/worker/overview"
	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

const (
	lostObjects = "no longer has the objects that the connector stored"
	statusTopic = "vecsink-status"
)

// numbered returns a record for each key from k<from> up to k<to>.
func numbered(from, to int) (messages []testenv.Message) {
	for n := from; n < to; n++ {
		messages = append(messages, kv(fmt.Sprint("k", n), fmt.Sprintf(`{"n": %d, "org": "acme", "body": "Text number %d"}`, n, n)))
	}
	return messages
}

// accepting returns the key that a refusal offers.
func accepting(t *testing.T, refusal string) keys {
	t.Helper()
	match := regexp.MustCompile(`accept\.changes=(\w+)`).FindStringSubmatch(refusal)
	require.NotNil(t, match, refusal)
	return keys{"accept.changes": match[1]}
}

// refused expects a PUT of the config to fail, and returns why.
func (s *stream) refused(extra ...keys) string {
	s.t.Helper()
	return s.errorMessage(http.StatusBadRequest, http.MethodPut, s.path("/config"), s.config(extra...))
}

// insist is connect for a change that is refused at first.
func (s *stream) insist(extra ...keys) {
	s.t.Helper()
	s.connect(merged(extra...), accepting(s.t, s.refused(extra...)))
}

// failure returns the trace once every task has failed with one that matches.
func (s *stream) failure(pattern string) string {
	s.t.Helper()
	return s.awaitTasks(s.name, "FAILED", pattern).Tasks[0].Trace
}

func (s *stream) whilePaused(do func()) {
	s.t.Helper()
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
	s.awaitTasks(s.name, "PAUSED", "")
	do()
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
}

// startOver stops the connector, resets its offsets, and resumes it after do.
func (s *stream) startOver(do func()) {
	s.t.Helper()
	s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
	s.expect(http.StatusOK, http.MethodDelete, s.path("/offsets"), nil)
	do()
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
}

func (s *stream) redeploy(workerSettings ...keys) {
	s.t.Helper()
	s.terminate()
	s.worker = startWorker(s.t, s.kafka, workerSettings...)
}

func (s *stream) restartTasks() {
	s.t.Helper()
	s.expect(http.StatusAccepted, http.MethodPost, s.path("/restart?includeTasks=true"), nil)
}

func (s *stream) dropCollection() {
	s.t.Helper()
	status, reply := s.store.Do(s.t, http.MethodDelete, "/v1/schema/"+s.collection, nil)
	require.Equal(s.t, http.StatusOK, status, string(reply))
}

// deleteGroup does what Kafka does to a group that has been empty for offsets.retention.minutes.
func (s *stream) deleteGroup() {
	s.t.Helper()
	s.administer(func(admin sarama.ClusterAdmin) error {
		testenv.Eventually(s.t, waitTimeout, func() error { return admin.DeleteConsumerGroup("connect-" + s.name) })
		return nil
	})
}

func TestAnotherModelIsRefusedByEveryPath(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	s.embed()
	before := s.settle(numbered(0, 5)...)
	stored := s.expect(http.StatusOK, http.MethodGet, s.path("/config"), nil)
	other := keys{"embedding.model": "other"}
	config := merged(decode[keys](t, stored), other)
	folder := folderWith(t, map[string]string{"c.json": configFileText(t, config)})
	const why = `embedding.model: it changes from "fake" to "other", but stored objects would lack vectors, or have ones that cannot be compared`

	refusal := s.refused(config)
	for _, way := range []string{why, "a new collection with a new connector", "reset its offsets"} {
		require.Contains(t, refusal, way)
	}
	require.Equal(t, refusal, s.errorMessage(http.StatusBadRequest, http.MethodPatch, s.path("/config"), other))
	require.Contains(t, s.command(2, "apply", "--wait", "-f", folder).err, why)
	require.Contains(t, s.command(2, "diff", "-f", folder).err, why)
	tried := s.command(1, "try", filepath.Join(folder, "c.json"))
	require.Contains(t, tried.out+tried.err, why)
	faults := decode[validation](t, s.expect(http.StatusOK, http.MethodPut, validatePath, config)).errors()
	require.Equal(t, why+" with the new", "embedding.model: "+faults["embedding.model"])
	require.Equal(t, accepting(t, refusal), accepting(t, faults["accept.changes"]))
	require.Equal(t, stored, s.expect(http.StatusOK, http.MethodGet, s.path("/config"), nil))

	s.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	require.Equal(t, refusal, s.errorMessage(http.StatusBadRequest, http.MethodPost, "/connectors", map[string]any{"name": s.name, "config": config}))
	s.expect(http.StatusCreated, http.MethodPost, "/connectors", map[string]any{"name": s.name, "config": config, "initial_state": "STOPPED"})
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	require.Contains(t, s.failure(""), why)
	require.Equal(t, before, s.store.Objects(t, s.collection))

	s.startOver(func() {})
	s.awaitTasks(s.name, "RUNNING", "")
	for id, object := range s.settle() {
		require.NotEqual(t, before[id].Properties["chunk_hash"], object.Properties["chunk_hash"])
	}
}

func TestChangesOfIDsTargetsAndEmbeddingAreRefused(t *testing.T) {
	s := newStream(t)
	s.connect(keys{"document.id.strategy": "FieldIdStrategy", "document.id.field.name": "misspelt"})
	s.produce(numbered(0, 20)...)
	s.failure("the ID is missing")
	s.connect(byKey) // nothing is stored yet
	s.awaitTasks(s.name, "RUNNING", "")
	s.drain()

	embedding := embeddingtest.Start(t, embeddingtest.Options{}).Config("openai")
	for why, change := range map[string]keys{
		"document.id.strategy: .*old IDs":       {"document.id.strategy": "NoIdStrategy", "delete.enabled": "false"},
		"key.converter: .*old IDs":              {"key.converter": "JsonConverter"},
		"collection.mapping: .*would lack":      {"collection.mapping": s.collection + "New"},
		"tenant.field: .*old tenants":           {"tenant.field": "org"},
		"vector.strategy: .*would lack vectors": merged(embedding, keys{"embedding.fields": "body"}),
	} {
		require.Regexp(t, why, s.refused(byKey, change))
	}
	s.connect(byKey, overREST, keys{
		"key.converter": "org.apache.kafka.connect.storage.StringConverter", "batch.size": "7", "tasks.max": "2", "weaviate.headers": "X-Test=1",
		"weaviate.connection.url": strings.Replace(s.store.URL, "127.0.0.1", "localhost", 1),
		"topics":                  s.name + ",more", "collection.topic.map": "more:" + s.collection + "More",
	})
	require.Len(t, s.settle(numbered(0, 20)...), 20)
}

func TestAReplayDoesNotHideObjectsThatItCannotReplace(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	s.embed()
	require.Len(t, s.settle(chunkedRecord("a", 1, chunkParts("a", 3)...), chunkedRecord("b", 1, chunkParts("b", 3)...)), 6)
	require.Contains(t, s.refused(byKey), "stored chunks would stay searchable")

	s.startOver(func() { s.connect(byKey) })
	s.failure("still has objects from before the offsets were reset, and a replay would not replace them")
	s.dropCollection()
	s.restartTasks()
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(tombstone("a")), 1)

	s.drain(chunkedRecord("c", 1, "Short."))
	s.expireBefore(3)
	tagged := keys{"transforms": "t", "transforms.t.type": "InsertField$Value", "transforms.t.topic.field": "topic"}
	s.startOver(func() { s.connect(byKey, tagged) })
	s.connect(byKey, tagged, accepting(t, s.failure("not all of their records will be read again")))
	s.awaitTasks(s.name, "RUNNING", "")
	require.Equal(t, s.name, s.settle()[idOf("c")].Properties["topic"])
}

func TestACodeAcceptsOneChangeOnce(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{"tasks.max": "2"})
	s.drain(numbered(0, 3)...)
	second, third := keys{"collection.mapping": s.collection + "B"}, keys{"collection.mapping": s.collection + "C"}
	apply := func(code int, extra ...keys) string {
		config := merged(s.config(byKey, keys{"name": s.name, "tasks.max": "2"}), merged(extra...))
		return s.command(code, "apply", "-f", folderWith(t, map[string]string{"c.json": configFileText(t, config)})).err
	}
	code := accepting(t, apply(2, second))
	apply(2, third, code)
	apply(2, second, code, keys{"key.converter": "JsonConverter"})
	apply(0, second, code)
	s.drain(numbered(3, 5)...)
	require.Equal(t, 2, s.store.Count(t, s.collection+"B"))

	s.dropCollection() // which is no longer the connector's
	s.redeploy()
	s.drain(numbered(5, 6)...)
	apply(2, third, code)
	back := accepting(t, apply(2, code))
	both := keys{"accept.changes": code["accept.changes"] + "," + back["accept.changes"]}
	apply(0, both)
	s.drain(numbered(6, 7)...)
	require.NotEqual(t, code, accepting(t, apply(2, second, both)))
}

func TestOnlyBadRecordsAllowAChangeOfContent(t *testing.T) {
	s := newStream(t)
	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "size", "dataType": ["text"]}]}`)
	s.connect(byKey, castingSizes)
	s.drain(sizeRecord("a", "1"))
	require.Contains(t, s.refused(byKey), "would keep what the old config made")

	s.produce(sizeRecord("b", "large"))
	s.failure("large")
	s.refused(byKey, keys{"document.id.keep.uuid": "true"})
	s.connect(byKey)
	s.awaitTasks(s.name, "RUNNING", "")
	requireObjects(t, map[string]props{"a": {"size": "1"}, "b": {"size": "large"}}, s.settle())
	s.refused(byKey, castingSizes)

	require.Contains(t, s.command(1, "status", s.name).out, "stored before the change to transforms")
	s.command(0, "verify", s.name, "--repair")
	s.awaitOverview(s.name, inCondition(overview.OK))
}

func TestATaskChecksValuesFromOutsideItsConfig(t *testing.T) {
	dir := t.TempDir()
	provider := keys{"config.providers": "dir", "config.providers.dir.class": "DirectoryConfigProvider", "config.providers.dir.param.allowed.paths": dir}
	s := newStream(t, provider)
	provide := func(value string) { require.NoError(t, os.WriteFile(filepath.Join(dir, "v"), []byte(value), 0o600)) }
	provide("first-secret")
	config := merged(byKey, keys{
		"transforms": "t", "transforms.t.type": "InsertField$Value", "transforms.t.static.field": "tag", "transforms.t.static.value": "${dir:" + dir + ":v}",
	})
	s.connect(config)
	s.drain(kv(`"a"`, `{}`))

	provide("second-secret")
	s.restartTasks()
	require.NotContains(t, s.failure("transforms: the value behind .* has changed"), "-secret")
	provide("first-secret")
	s.redeploy(provider, keys{"key.converter": "JsonConverter"})
	s.failure(`^key.converter: it changes from "StringConverter" to "JsonConverter"`)
	s.connect(config, keys{"key.converter": "StringConverter"})
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(kv(`"a"`, `{}`)), 1)
	var published string
	for _, m := range s.kafka.ReadAll(t, statusTopic) {
		published += string(m.Value)
	}
	require.Contains(t, published, "static.value=${dir:")
	require.NotContains(t, published, "-secret")
}

func TestRecordsThatExpireWithTheGroupAreNoticed(t *testing.T) { expireWithTheGroup(newStream(t)) }

func expireWithTheGroup(s *stream, workerSettings ...keys) {
	s.connect(byKey)
	s.drain(numbered(0, 3)...)
	s.whilePaused(func() { // all that was not read is still there
		s.produce(numbered(3, 5)...)
		s.expireBefore(3)
		s.deleteGroup()
	})
	require.Len(s.t, s.settle(), 5)

	s.whilePaused(func() {
		s.produce(numbered(5, 9)...)
		s.expireBefore(8)
		s.deleteGroup()
	})
	const gap = "offsets 5 to 7 of topic .* were removed before they were read"
	s.failure(gap)
	s.deleteGroup()
	s.redeploy(workerSettings...)
	s.failure(gap)

	s.connect(byKey, keys{"lost.records.policy": "continue"})
	s.awaitCount(6)
	require.Regexp(s.t, `vecsink_lost_offsets_total\{.*\} 3\n`, s.expect(http.StatusOK, http.MethodGet, "/metrics", nil))
}

func TestAConnectorThatStartedAtTheLatestSkipsNothingWhenItsGroupIsGone(t *testing.T) {
	s := newStream(t)
	s.produce(numbered(0, 2)...)
	s.connect(byKey, keys{"consumer.override.auto.offset.reset": "latest"})
	s.drain()
	s.whilePaused(func() {
		s.deleteGroup()
		s.produce(numbered(2, 5)...)
	})
	require.Len(t, s.settle(), 3)
}

func TestACollectionThatIsDroppedWhileNoTaskRunsIsNoticed(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{"tasks.max": "2"})
	s.drain(numbered(0, 20)...)
	s.whilePaused(func() {
		s.dropCollection()
		s.produce(numbered(20, 22)...)
	})
	first := s.failure(lostObjects)
	s.redeploy()
	require.Equal(t, first, s.failure(lostObjects))
	s.startOver(func() {})
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(), 22)

	s.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	s.dropCollection()
	s.connect(byKey)
	code := accepting(t, s.failure(lostObjects))
	s.connect(byKey, code)
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(numbered(22, 24)...), 2)

	s.whilePaused(s.dropCollection)
	require.NotEqual(t, code, accepting(t, s.failure(lostObjects)))
	s.command(0, "verify", s.name, "--repair")
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(), 24)
}

func TestADropIsNoticedWhileNoRecordComes(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	s.drain(numbered(0, 3)...)
	s.dropCollection()
	s.failure(lostObjects)
}

func TestDeletesAreNoLoss(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 4)
	s.connect(byKey, keys{"tasks.max": "4"})
	s.drain(numbered(0, 40)...)
	s.dropObject(idOf("k7"))
	s.redeploy()
	var tombstones []testenv.Message
	for n := range 40 {
		tombstones = append(tombstones, tombstone(fmt.Sprint("k", n)))
	}
	require.Empty(t, s.settle(tombstones...))
	s.redeploy()
	require.Len(t, s.settle(numbered(0, 4)...), 4)
}

func TestADropIsNoticedAfterTheConnectorHasDeletedItsSentinels(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{"pool.size": "1"})
	s.drain(numbered(0, 9)...) // these become the sentinels
	s.drain(numbered(9, 12)...)
	var tombstones []testenv.Message
	for n := range 9 {
		tombstones = append(tombstones, tombstone(fmt.Sprint("k", n)))
	}
	require.Len(t, s.settle(tombstones...), 3)
	s.whilePaused(s.dropCollection)
	s.awaitOverview(s.name, inCondition(overview.Unverified))
	s.command(0, "verify", s.name, "--repair")
	require.Len(t, s.settle(), 3)
	s.awaitOverview(s.name, inCondition(overview.OK))
}

func TestADeletedTenantIsNoLoss(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{"tenant.field": "org"})
	s.drain(numbered(0, 20)...)
	s.drain(kv("a", `{"org": "other"}`))
	s.whilePaused(func() {
		status, reply := s.store.Do(t, http.MethodDelete, "/v1/schema/"+s.collection+"/tenants", `["acme"]`)
		require.Equal(t, http.StatusOK, status, string(reply))
	})
	s.drain(kv("b", `{"org": "other"}`))
	s.whilePaused(s.dropCollection)
	s.failure(lostObjects)
}

func TestATargetTopicThatIsCreatedAgainFailsTheTask(t *testing.T) {
	s := newStream(t)
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), keys{"connector.class": "KafkaSinkConnector", "topics": s.name, "collection.mapping": "out"})
	s.drain(numbered(0, 3)...)
	s.redeploy()
	s.drain(numbered(3, 4)...)
	s.whilePaused(func() {
		s.administer(func(admin sarama.ClusterAdmin) error { return admin.DeleteTopic("out") })
		s.kafka.CreateTopic(t, "out", 1)
	})
	s.failure("the collection out " + lostObjects)
}

func TestAnAddressOfAnotherStoreFailsTheTaskUntilItIsCorrected(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	s.drain(numbered(0, 3)...)
	other := testenv.NewWeaviate(t)
	s.connect(byKey, keys{"weaviate.connection.url": other.URL, "weaviate.grpc.url": other.GRPCAddr})
	s.produce(numbered(3, 4)...)
	s.failure(lostObjects)
	require.Nil(t, other.PropertyTypes(t, s.collection))
	s.connect(byKey)
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(), 4)
}

// forgetBaselines leaves Kafka as a worker that keeps none would have.
func (s *stream) forgetBaselines() {
	var tombstones []testenv.Message
	for _, m := range s.kafka.ReadAll(s.t, statusTopic) {
		if strings.Contains(string(m.Key), "(baseline)") {
			tombstones = append(tombstones, testenv.Message{Key: m.Key, Partition: &m.Partition})
		}
	}
	require.NotEmpty(s.t, tombstones)
	s.kafka.Produce(s.t, statusTopic, tombstones...)
}

func TestAConnectorWithoutABaselineTakesItsPresentState(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	s.drain(numbered(0, 5)...)
	s.whilePaused(func() {
		s.terminate()
		s.forgetBaselines()
		s.worker = startWorker(t, s.kafka)
		s.refused(byKey, keys{"key.converter": "JsonConverter"})
		testenv.Eventually(t, waitTimeout, func() error {
			last := map[string]bool{}
			for _, m := range s.kafka.ReadAll(t, statusTopic) {
				last[string(m.Key)] = strings.Contains(string(m.Value), `"checkpoint"`)
			}
			if !slices.Contains(slices.Collect(maps.Values(last)), true) {
				return errors.New("the paused connector has no checkpoint")
			}
			return nil
		})
		s.deleteGroup()
		s.produce(tombstone("x"), tombstone("y"))
		s.expireBefore(6)
	})
	s.failure("offsets 5 to 5 of topic")
	s.dropCollection()
	s.restartTasks()
	s.failure(lostObjects)
}
