package elasticsearch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/elasticsearch"
)

func parsingError(kind, reason string) string {
	return fmt.Sprintf(`{"index": {"status": 400, "error": {"type": "mapper_parsing_exception", "reason": "failed to parse field [embedding]",
		"caused_by": {"type": %q, "reason": %q}}}}`, kind, reason)
}

// These need a release or a plugin that the tests' servers lack.
func TestAnOutageIsNeverTheDocumentsFault(t *testing.T) {
	for answer, want := range map[string]connector.Class{
		parsingError("illegal_state_exception", "Indexing knn vector fields is rejected as circuit breaker triggered."): connector.Transient,
		parsingError("illegal_state_exception", "KNN plugin is disabled."):                                              connector.Transient,
		parsingError("illegal_state_exception", "Model ID 'ivf' is not created."):                                       connector.Transient,
		item(400, "illegal_argument_exception", "Model not ready yet. Please deploy the model first."):                  connector.Transient,
		item(409, "status_exception", "Trained model deployment [e5] is not allocated to any nodes"):                    connector.Transient,
		item(409, "version_conflict_engine_exception", "current version [5] is higher than the one provided [4]"):       connector.Dropped,
		parsingError("illegal_argument_exception", `For input string: "Model not ready yet"`):                           connector.BadRecord,
		item(400, "illegal_argument_exception", "field [model] not present as part of path [model]"):                    connector.BadRecord,
	} {
		config := serve(t, func(string) (int, string) { return 200, items(answer) })
		config["external.version.header"] = "rev"
		sink, err := connector.New(elasticsearch.Sink, config)
		require.NoError(t, err)
		require.NoError(t, sink.Open(t.Context()))
		doc := &connector.Document{Collection: "input", Key: record.String("k"), Record: &record.Record{Headers: []record.Header{{Key: "rev", Value: record.String("4")}}}}
		require.NoError(t, sink.(connector.Preparer).Prepare(t.Context(), doc))
		failed, err := sink.Write(t.Context(), []*connector.Document{doc})
		if err == nil {
			err = failed[0]
		}
		require.Error(t, err, answer)
		require.Equal(t, want, connector.ClassOf(err, connector.Transient), answer)
		require.NoError(t, sink.Close())
	}
}

func TestAnOldServerIsNamed(t *testing.T) {
	for version, want := range map[string]string{
		`"number": "6.8.23"`:                              "vecsink needs Elasticsearch 7.0 or later, and the server is 6.8.23",
		`"number": "7.17.9"`:                              "creating a vector field needs Elasticsearch 8.0 or later, and the server is 7.17.9",
		`"number": "2.1.0", "distribution": "opensearch"`: "creating a vector field needs OpenSearch 2.2 or later, and the server is 2.1.0",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"version": {%s}}`, version) // which also reads as an index without fields
		}))
		sink, err := connector.New(elasticsearch.Sink, keys{"connection.url": server.URL})
		require.NoError(t, err)
		err = sink.Open(t.Context())
		if err == nil {
			err = sink.(connector.Preparer).Prepare(t.Context(), &connector.Document{Collection: "input", Vectors: []connector.Vector{{Dense: []float32{1}}}})
		}
		require.ErrorContains(t, err, want)
		require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
		require.NoError(t, sink.Close())
		server.Close()
	}
}
