//go:build full

package elasticsearch_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/elasticsearch"
	"vecsink/test/testenv"
)

// The breaker is the whole server's, so this test must not run in parallel.
func TestFullATrippedMemoryBreakerIsWaitedOut(t *testing.T) {
	server, name := target{testenv.OpenSearch(t), elasticsearch.OpenSearchSink}, "vecsink_test_breaker"
	server.dropLater(t, name)
	trip := func(state string) {
		server.Do(t, http.MethodPut, "/_cluster/settings", `{"persistent": {"knn.circuit_breaker.triggered": `+state+`}}`)
	}
	sink, err := connector.New(server.plugin, keys{"connection.url": server.URL})
	require.NoError(t, err)
	require.NoError(t, sink.Open(t.Context()))
	defer sink.Close()
	docs := []*connector.Document{{Collection: name, Key: record.String("a"), Vectors: []connector.Vector{{Dense: []float32{1, 2}}}}}
	require.NoError(t, sink.(connector.Preparer).Prepare(t.Context(), docs[0]))

	trip("true")
	defer trip("null")
	failed, err := sink.Write(t.Context(), docs)
	require.NoError(t, err)
	require.ErrorContains(t, failed[0], "circuit breaker")
	require.Equal(t, connector.Transient, connector.ClassOf(failed[0], connector.Transient))

	trip("null")
	failed, err = sink.Write(t.Context(), docs)
	require.NoError(t, err)
	require.Empty(t, failed)
}

func TestFullAnAliasOverSeveralIndexesTakesOnlyALog(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		for name, writes := range map[string]string{x.name + "_old": "false", x.name + "_new": "true"} {
			x.dropLater(t, name)
			x.Do(t, http.MethodPut, "/"+name, `{"aliases": {"`+x.name+`": {"is_write_index": `+writes+`}}}`)
		}
		x.Do(t, http.MethodPut, "/"+x.name+"_old/_doc/a", `{"n":0}`)
		for _, value := range []string{`{"n":1}`, ""} {
			require.ErrorContains(t, x.open(keys{"delete.enabled": "true"}).Fail(connector.Fatal, kv("a", value)), "stands for 2 indexes")
		}
		x.open(keys{"key.ignore": "true"}).Store(kv("a", `{"n":2}`))
		require.Equal(t, map[string]string{"a": `{"n":0}`, "input+0+0": `{"n":2}`}, x.sources())
	})
}
