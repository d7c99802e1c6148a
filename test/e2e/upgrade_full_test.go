//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

// What a released version has stored opens whole: its configs, offsets, IDs, chunks, deduplication topic and vector cache.
func TestFullConnectorsThatTheFirstReleaseRanCarryOn(t *testing.T) {
	t.Parallel()
	kafka, store, service, disk := testenv.Broker(t), testenv.Weaviate(t), embeddingtest.Start(t, embeddingtest.Options{}), t.TempDir()
	launch := func(binary string) *worker {
		cmd := exec.Command(binary, "worker", propertiesFile(t, workerKeys(kafka)))
		cmd.Env = append(os.Environ(), "VECSINK_CACHE_DIR="+disk)
		return joinWorker(t, cmd)
	}
	old := launch(testenv.ReleasedBinary(t, testenv.FormatVersion1))
	open := func(name string, config ...keys) *stream {
		s := &stream{worker: old, kafka: kafka, store: store, name: testenv.UniqueName(t, name)}
		s.collection = strings.ToUpper(s.name[:1]) + s.name[1:]
		kafka.CreateTopic(t, s.name, 1)
		s.connect(byKey, merged(config...))
		return s
	}
	chunked := merged(service.Config("openai"), keys{"embedding.fields": "body", "chunk.size": "24", "chunk.overlap": "0"})
	plain := open("plain", unwrapped, chunked)
	filtered := open("filtered", unwrappedThen("Where", `value.status == "active"`))
	unique := open("unique", keys{"transforms": "once", "transforms.once.type": "Deduplicate"})
	paused := open("paused")

	body := strings.Join(chunkParts("a", 3), "\n\n")
	plain.drain(event("expired", "c", props{"body": body, "n": 1}), event("deleted", "c", props{"body": body + " More.", "n": 1}))
	plain.expireAll()
	before := plain.settle(event("kept", "c", props{"body": "Short.", "n": 1}), event("kept", "u", props{"body": unavailable, "n": 2}))
	filtered.drain(event("expired", "c", props{"status": "active", "body": longText("lost")}))
	filtered.expireAll()
	filtered.drain(event("k", "c", props{"status": "active", "body": longText("x")}), event("k", "u", props{"status": "draft", "body": unavailable}))
	unique.drain(kv("first", `{"text": "the same"}`))
	paused.drain(kv("a", `{"n": 1}`))
	paused.expect(http.StatusAccepted, http.MethodPut, paused.path("/pause"), nil)
	paused.awaitTasks(paused.name, "PAUSED", "")
	config := plain.expect(http.StatusOK, http.MethodGet, plain.path("/config"), nil)
	old.terminate()
	embedded := slices.Clone(service.Texts())

	current := launch(testenv.Binary(t))
	for _, s := range []*stream{plain, filtered, unique, paused} {
		s.worker = current
	}
	require.JSONEq(t, config, plain.expect(http.StatusOK, http.MethodGet, plain.path("/config"), nil))
	require.Empty(t, plain.findings(0, "verify").kinds("kept")["kept"])

	// One value comes from the topic, and one from the stored object, as its records have expired.
	after := plain.settle(event("expired", "u", props{"body": unavailable, "n": 3}), event("kept", "u", props{"body": unavailable, "n": 3}), tombstone("deleted"))
	for id, object := range before {
		if object.Properties["chunk_of"] == idOf("deleted") {
			delete(before, id)
		}
		object.Properties["n"] = 3.0
	}
	require.Equal(t, before, after)
	require.Equal(t, embedded, service.Texts(), "nothing is embedded again")

	// The first release had no text for a row that a filter had removed. Behind a filter, the store is no witness.
	require.Equal(t, longText("x"), filtered.settle(event("k", "u", props{"status": "active", "body": unavailable}))[idOf("k")].Properties["body"])
	filtered.produce(event("expired", "u", props{"status": "active", "body": unavailable}))
	filtered.awaitTasks(filtered.name, "FAILED", fmt.Sprintf(`field "body": .*%s`, "new snapshot"))

	requireObjects(t, map[string]props{"first": {"text": "the same"}}, unique.settle(kv("second", `{"text": "the same"}`)))
	paused.awaitTasks(paused.name, "PAUSED", "")
	require.Contains(t, paused.refused(byKey, keys{"key.converter": "JsonConverter"}), "old IDs")
	paused.expect(http.StatusAccepted, http.MethodPut, paused.path("/resume"), nil)
	requireObjects(t, map[string]props{"a": {"n": 2.0}}, paused.settle(kv("a", `{"n": 2}`)))
}
