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

// runStoreExample streams changes through an example, which leaves k1 with v=2 and k3 with v=9.
func runStoreExample(t *testing.T, file string, address keys) {
	kafka := testenv.Broker(t)
	r := &relay{worker: startWorker(t, kafka), kafka: kafka}
	kafka.CreateTopic(t, "products", 1)
	kafka.Produce(t, "products",
		kv("k1", `{"v":1,"vector":[0,0,1]}`), kv("k1", `{"v":2,"vector":[1,0,0]}`), kv("k2", `{"v":1,"vector":[1,0,0]}`), tombstone("k2"),
		kv("short", `{"v":5,"vector":[1,0]}`), tombstone("k3"), kv("k3", `{"v":9,"vector":[0,1,0]}`))
	r.connect("products", r.example(file), address, keys{"errors.tolerance": "all", "errors.deadletterqueue.topic.name": "dead"})
	r.drain("products", "products")
	letters := kafka.ReadAll(t, "dead")
	require.Len(t, letters, 1)
	require.Equal(t, "short", string(letters[0].Key))

	testenv.Eventually(t, waitTimeout, func() error { // a search server shows writes a second later
		hits := decode[[]struct{ Properties struct{ V int } }](t, r.expect(http.StatusOK, http.MethodPost, "/connectors/products/search", map[string]any{"vector": []int{1, 2, 0}}))
		if got := fmt.Sprint(hits); got != "[{{9}} {{2}}]" {
			return fmt.Errorf("the hits are %s", got)
		}
		return nil
	})
}

func TestFullThePgvectorExample(t *testing.T) {
	db := testenv.Postgres(t)
	runStoreExample(t, "pgvector-sink.json", keys{"connection.url": db.URL, "connection.user": "", "connection.password": ""})
	require.Equal(t, [][]string{{idOf("k1"), "2", "[1,0,0]"}, {idOf("k3"), "9", "[0,1,0]"}}, db.Query(t, "SELECT id, v, embedding FROM products ORDER BY v"))
}

// One server takes both, as either class writes to either.
func TestFullTheElasticsearchAndOpenSearchExamples(t *testing.T) {
	server := testenv.OpenSearch(t)
	for _, file := range []string{"elasticsearch-sink.json", "opensearch-sink.json"} {
		index := fmt.Sprintf("vecsink_test_%x", rand.Uint64())
		t.Cleanup(func() { server.Do(t, http.MethodDelete, "/"+index+"?ignore_unavailable=true", "") })
		runStoreExample(t, file, keys{"connection.url": server.URL, "collection.mapping": index})
		require.JSONEq(t, `{"docs":[{"_source":{"v":2,"embedding":[1,0,0]}},{"_source":{"v":9,"embedding":[0,1,0]}}]}`,
			server.Do(t, http.MethodPost, "/"+index+"/_mget?filter_path=docs._source", `{"ids":["k1","k2","k3","short"]}`))
	}
}
