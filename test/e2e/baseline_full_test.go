//go:build full

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func newRealStream(t *testing.T) *stream {
	t.Parallel()
	kafka := testenv.RealKafka(t)
	return streamOn(t, kafka, testenv.Weaviate(t), 1, ownCluster(t))
}

// ownCluster keeps a worker apart from other tests' on a shared broker.
func ownCluster(t *testing.T) keys {
	group := "cluster-" + strings.NewReplacer("/", "-", "=", "-").Replace(t.Name())
	return keys{"group.id": group, "config.storage.topic": group + ".config", "status.storage.topic": group + ".status"}
}

func TestFullRecordsThatExpireWithTheGroupAreNoticed(t *testing.T) {
	expireWithTheGroup(newRealStream(t), ownCluster(t))
}

func TestFullRandomChangesNeverLeaveAWrongStoreRunning(t *testing.T) {
	runRandomChanges(newRealStream(t), 0, ownCluster(t))
}

func TestFullTheLocalModelCannotBeSwapped(t *testing.T) {
	s := newRealStream(t)
	embedding := merged(byKey, keys{"vector.strategy": "EmbeddingVectorStrategy", "embedding.fields": "body"})
	s.connect(embedding)
	s.drain(numbered(0, 3)...)
	require.Contains(t, s.refused(embedding, keys{"embedding.model": "intfloat/e5-small-v2"}),
		`from "sentence-transformers/all-MiniLM-L6-v2" to "intfloat/e5-small-v2"`)
	s.connect(embedding, keys{"embedding.model": "sentence-transformers/all-MiniLM-L6-v2"})
	require.Len(t, s.settle(numbered(3, 4)...), 4)
}

func TestFullADroppedTableFailsTheTaskUntilTheUserChooses(t *testing.T) {
	s, db := newRealStream(t), testenv.Postgres(t)
	config := merged(byKey, keys{"connector.class": "PgvectorSinkConnector", "topics": s.name, "connection.url": db.URL, "collection.mapping": "items"})
	requireRows := func(want string) {
		t.Helper()
		s.awaitTasks(s.name, "RUNNING", "")
		s.drain()
		require.Equal(t, [][]string{{want}}, db.Query(t, "SELECT count(*) FROM items"))
	}
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), config)
	s.produce(numbered(0, 20)...)
	requireRows("20")

	db.Query(t, "DROP TABLE items")
	s.produce(numbered(20, 21)...)
	code := accepting(t, s.failure(lostObjects))
	s.redeploy(ownCluster(t))
	require.Equal(t, code, accepting(t, s.failure(lostObjects)))
	s.restartTasks()
	s.failure(lostObjects)
	require.Equal(t, [][]string{{"t"}}, db.Query(t, "SELECT to_regclass('items') IS NULL"))
	s.startOver(func() {})
	requireRows("21")

	s.whilePaused(func() { db.Query(t, "TRUNCATE items") })
	s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), accepting(t, s.failure(lostObjects)))
	s.produce(numbered(21, 22)...)
	requireRows("1")
}

func TestFullADroppedIndexIsNoticed(t *testing.T) {
	s, server := newRealStream(t), testenv.OpenSearch(t)
	index := strings.ToLower(s.name)
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), keys{
		"connector.class": "OpenSearchSinkConnector", "topics": s.name, "connection.url": server.URL, "collection.mapping": index,
	})
	s.drain(numbered(0, 5)...)
	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPatch, s.path("/config"), keys{"key.ignore": "true"}), "old IDs")
	s.redeploy(ownCluster(t))
	s.drain(numbered(5, 6)...)
	s.whilePaused(func() { server.Do(t, http.MethodDelete, "/"+index, "") })
	s.failure(lostObjects)
}

func TestFullJavaPassesOverBaselinesAndKeepsThem(t *testing.T) {
	t.Parallel()
	kafka := testenv.RealKafka(t)
	cluster := newJavaCluster(t, kafka)
	s := streamOn(t, kafka, testenv.Weaviate(t), 1, cluster.settings)
	javaKeys := keys{"document.id.strategy": "io.weaviate.connector.idstrategy.KafkaIdStrategy"}
	s.connect(javaKeys)
	s.drain(numbered(0, 3)...)
	s.terminate()

	java := cluster.start()
	java.awaitStates(s.name, "RUNNING", "RUNNING")
	require.JSONEq(t, `["`+s.name+`"]`, java.expect(http.StatusOK, http.MethodGet, "/connectors", nil))
	require.JSONEq(t, `{"`+s.name+`": {"topics": ["`+s.name+`"]}}`, java.expect(http.StatusOK, http.MethodGet, s.path("/topics"), nil))
	java.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	java.expect(http.StatusCreated, http.MethodPut, s.path("/config"), s.config())
	cluster.stop(java)
	require.NotRegexp(t, `BackingStore|baseline`, java.log())

	s.worker = startWorker(t, kafka, cluster.settings)
	s.failure(`document.id.strategy: it changes from "KafkaIdStrategy" to "NoIdStrategy"`)
}
