//go:build full

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestFullVerifyPassesOverAbortedAndOpenTransactions(t *testing.T) {
	testVerifyTransactions(t, realStream(t))
}

func TestFullTasksGoOnWhenTheWorkerDiesDuringARepair(t *testing.T) {
	s := newStream(t)
	gate := startStoreGate(t, s.store)
	s.connect(byKey, overREST, keys{"weaviate.connection.url": gate.url})
	s.drain(kv("a", `{"n": 1}`))
	s.plantObject(idOf("a"), props{"n": -1})
	repair := gate.stopAt(s, "/v1/batch/objects", "verify", "--repair")
	s.Kill()
	require.Error(t, repair.exit())
	require.Contains(t, repair.log(), "ended early")

	s.worker = startWorker(t, s.kafka)
	requireObjects(t, map[string]props{"a": {"n": 2.0}}, s.settle(kv("a", `{"n": 2}`)))
}

func TestFullVerifyRepairsPgvector(t *testing.T) {
	for _, layout := range []string{"columns", "langchain4j"} {
		for name, embeds := range map[string]bool{"vectors": false, "chunks": true} {
			t.Run(layout+"/"+name, func(t *testing.T) {
				testVerifyOn(t, newRelay(t), embeds, keys{
					"connector.class": "PgvectorSinkConnector", "connection.url": testenv.Postgres(t).URL, "table.layout": layout, "collection.mapping": "items",
				})
			})
		}
	}
}

func TestFullVerifyRepairsOpenSearch(t *testing.T) {
	for name, embeds := range map[string]bool{"vectors": false, "chunks": true} {
		t.Run(name, func(t *testing.T) {
			r, server, index := newRelay(t), testenv.OpenSearch(t), fmt.Sprintf("verify-%x", rand.Uint64())
			t.Cleanup(func() { _, _ = server.Try(http.MethodDelete, "/"+index, "") })
			testVerifyOn(t, r, embeds, keys{"connector.class": "OpensearchSinkConnector", "connection.url": server.URL, "collection.mapping": index})
		})
	}
}

func TestFullARepairYieldsToExternalVersions(t *testing.T) {
	r, server, index := newRelay(t), testenv.OpenSearch(t), fmt.Sprintf("verify-%x", rand.Uint64())
	t.Cleanup(func() { _, _ = server.Try(http.MethodDelete, "/"+index, "") })
	newer, older := kv("a", `{"n": 2}`), kv("a", `{"n": 1}`)
	newer.Headers, older.Headers = map[string]string{"v": "2"}, map[string]string{"v": "1"}
	r.kafka.Produce(t, index, newer, older)
	r.connect("own", keys{"connector.class": "OpensearchSinkConnector", "connection.url": server.URL, "topics": index, "external.version.header": "v"})
	r.drain("own", index)
	require.Contains(t, r.command(1, "verify", "own", "--repair").out, "1 stale; 0 repaired")
}
