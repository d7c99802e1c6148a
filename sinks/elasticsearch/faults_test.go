package elasticsearch_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/elasticsearch"
	"vecsink/sinks/internal/sessiontest"
)

type keys = sessiontest.Keys

var kv = sessiontest.KV

// fakeServer has every index, and answers bulk requests as it is told to.
func fakeServer(bulk func(body string) (status int, reply string)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, reply := http.StatusOK, `{"input": {"mappings": {}}}`
		switch body, _ := io.ReadAll(r.Body); r.URL.Path {
		case "/":
			reply = `{"version": {"number": "9.2.0"}}`
		case "/_bulk":
			status, reply = bulk(string(body))
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	})
}

func item(status int, kind, reason string) string {
	return fmt.Sprintf(`{"index": {"status": %d, "error": {"type": %q, "reason": %q}}}`, status, kind, reason)
}

const created = `{"index": {"status": 201}}`

func items(all ...string) string { return `{"items": [` + strings.Join(all, ",") + `]}` }

// write sends documents with these IDs.
func write(t *testing.T, config keys, ids ...string) (map[int]error, error) {
	sink, err := connector.New(elasticsearch.Sink, config)
	require.NoError(t, err)
	defer sink.Close()
	if err := sink.Open(t.Context()); err != nil {
		return nil, err
	}
	var docs []*connector.Document
	for _, id := range ids {
		docs = append(docs, &connector.Document{Collection: "input", Key: record.String(id)})
		require.NoError(t, sink.(connector.Preparer).Prepare(t.Context(), docs[len(docs)-1]))
	}
	return sink.Write(t.Context(), docs)
}

func serve(t *testing.T, bulk func(string) (int, string)) keys {
	server := httptest.NewServer(fakeServer(bulk))
	t.Cleanup(server.Close)
	return keys{"connection.url": server.URL}
}

func TestEachItemsOutcomeIsChecked(t *testing.T) {
	for answer, want := range map[string]connector.Class{
		item(429, "es_rejected_execution_exception", "queue is full"):            connector.Transient,
		item(503, "unavailable_shards_exception", "primary is not active"):       connector.Transient,
		item(403, "cluster_block_exception", "read-only"):                        connector.Transient,
		item(400, "index_closed_exception", "closed"):                            connector.Transient,
		item(400, "illegal_argument_exception", "no write index is defined"):     connector.Transient,
		item(400, "a_name_from_next_years_release_exception", "failed to parse"): connector.BadRecord,
		item(403, "security_exception", "unauthorized"):                          connector.Fatal,
		`{}`: connector.Transient,
	} {
		failed, err := write(t, serve(t, func(string) (int, string) { return 200, items(created, answer, created) }), "a", "b", "c")
		require.NoError(t, err)
		require.Len(t, failed, 1)
		require.Error(t, failed[1])
		require.Equal(t, want, connector.ClassOf(failed[1], connector.Transient), answer)
	}
	for _, reply := range []string{items(created), `{}`, `<html>Sign in</html>`} {
		_, err := write(t, serve(t, func(string) (int, string) { return 200, reply }), "a", "b")
		require.Error(t, err, reply)
	}
}

func TestARequestThatIsTooLargeIsHalved(t *testing.T) {
	var stored atomic.Int64
	failed, err := write(t, serve(t, func(body string) (int, string) {
		if strings.Count(body, "_id") > 1 || strings.Contains(body, "huge") {
			return http.StatusRequestEntityTooLarge, ""
		}
		stored.Add(1)
		return 200, items(created)
	}), "a", "huge", "b", "c")
	require.NoError(t, err)
	require.Len(t, failed, 1)
	require.True(t, connector.IsRecordsFault(failed[1]))
	require.EqualValues(t, 3, stored.Load())
}

func TestTLSIsVerifiedAndTheLoginIsSent(t *testing.T) {
	store := fakeServer(func(string) (int, string) { return 200, items(created) })
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "app:secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	config := keys{"connection.url": server.URL}
	for _, step := range []struct{ cause, key, value string }{
		{"elastic.https.ssl.truststore.certificates", "elastic.https.ssl.truststore.certificates", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))},
		{"401", "connection.username", "app"},
	} {
		_, err := write(t, config, "a")
		require.ErrorContains(t, err, step.cause)
		require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
		config[step.key] = step.value
	}
	config["connection.password"] = "secret"
	failed, err := write(t, config, "a")
	require.NoError(t, err)
	require.Empty(t, failed)
}

func TestKeysThatWouldChangeTheResultAreRefused(t *testing.T) {
	for class, refused := range map[string]keys{
		"ElasticsearchSinkConnector": {
			"data.stream.type": "logs", "compact.map.entries": "false", "kerberos.user.principal": "app", "proxy.host": "proxy",
			"external.resource.usage": "DATASTREAM", "tenant.field": "org", "collection.mapping": "a*", "connection.username": "app",
		},
		"io.aiven.kafka.connect.opensearch.OpensearchSinkConnector": {
			"data.stream.enabled": "true", "routing.type": "key", "connection.trust.all.certificates": "true", "aws.access_key_id": "x",
			"behavior.on.malformed.documents": "report",
		},
	} {
		base := keys{"connector.class": class, "connection.url": "http://localhost:9200", "linger.ms": "5", "behavior.on.null.values": "DELETE"}
		_, err := sessiontest.Compile(base)
		require.NoError(t, err)
		for key, value := range refused {
			_, err := sessiontest.Compile(base, keys{key: value})
			require.ErrorContains(t, err, key+": ")
		}
	}
}

func TestIndexNamesNeverChange(t *testing.T) {
	sink, err := connector.New(elasticsearch.OpenSearchSink, keys{"connection.url": "http://localhost:9200"})
	require.NoError(t, err)
	for topic, want := range map[string]string{"Shop.Items": "shop.items", "_a": "a", "+a:b": "a_b", "..": "dotdot", strings.Repeat("a", 300): strings.Repeat("a", 255), "__all": "", "a,b": ""} {
		doc := &connector.Document{Collection: topic, Delete: true}
		if err := sink.(connector.Preparer).Prepare(t.Context(), doc); want == "" {
			require.True(t, connector.IsRecordsFault(err), topic)
		} else {
			require.Equal(t, want, doc.Collection)
		}
	}
}
