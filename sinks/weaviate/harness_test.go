package weaviate_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/sinks/weaviate"
	"vecsink/test/testenv"
)

type indexingSink interface {
	connector.Sink
	connector.Scanner
	connector.Indexer
}

// A writer is an open sink and a collection of its own.
type writer struct {
	indexingSink
	t          *testing.T
	collection string
	tenant     string
}

// newSink returns a sink that is not open yet. An empty gRPC address means REST batches.
func newSink(t *testing.T, restURL, grpcAddress string) indexingSink {
	p := configparser.New(map[string]string{"weaviate.connection.url": restURL, "weaviate.grpc.url": grpcAddress})
	p.Host = connector.NewHost()
	sink, _ := configparser.Build(p, []connector.Plugin[connector.Sink]{weaviate.Sink}, "connector.class", weaviate.Sink.Class, "")
	require.NoError(t, p.Err())
	t.Cleanup(func() { require.NoError(t, sink.Close()) })
	return sink.(indexingSink)
}

func writerAt(t *testing.T, restURL, grpcAddress string) *writer {
	w := &writer{indexingSink: newSink(t, restURL, grpcAddress), t: t, collection: testenv.UniqueName(t, "Items")}
	require.NoError(t, w.Open(t.Context()))
	return w
}

func writerOn(t *testing.T, store *testenv.Store, overGRPC bool) *writer {
	if overGRPC {
		return writerAt(t, store.URL, store.GRPCAddr)
	}
	return writerAt(t, store.URL, "")
}

func idOf(key string) string { return record.NameUUID([]byte(key)).String() }

// doc returns the upsert of a JSON value or, for an empty one, a delete.
func (w *writer) doc(key, value string, vectors ...connector.Vector) *connector.Document {
	doc := &connector.Document{Collection: w.collection, Tenant: w.tenant, ID: record.NameUUID([]byte(key)), Delete: value == "", Vectors: vectors}
	if !doc.Delete {
		v, err := new(jsonvalue.Decoder).Decode([]byte(value))
		require.NoError(w.t, err)
		doc.Fields = v.Fields()
	}
	return doc
}

func dense(numbers ...float32) connector.Vector { return connector.Vector{Dense: numbers} }

// items returns documents with the keys from first on, each with a vector of its own.
func (w *writer) items(first, count int) []*connector.Document {
	docs := make([]*connector.Document, count)
	for i := range docs {
		n := first + i
		random := rand.New(rand.NewPCG(uint64(n), 0))
		vector := make([]float32, 16)
		for j := range vector {
			vector[j] = float32(random.NormFloat64())
		}
		docs[i] = w.doc(fmt.Sprint(n), fmt.Sprintf(`{"n": %d, "title": "The item%d"}`, n, n), dense(vector...))
	}
	return docs
}

func (w *writer) try(docs ...*connector.Document) (map[int]error, error) {
	for _, doc := range docs {
		if err := w.indexingSink.(connector.Preparer).Prepare(w.t.Context(), doc); err != nil {
			return nil, err
		}
	}
	return w.Write(w.t.Context(), docs)
}

// writeWithRetries tries until there is no transient error, as a task does.
func (w *writer) writeWithRetries(docs ...*connector.Document) (failed map[int]error, err error) {
	w.t.Helper()
	testenv.Eventually(w.t, testenv.Timeout, func() error {
		failed, err = w.try(docs...)
		if connector.ClassOf(err, connector.Transient) == connector.Transient {
			return err
		}
		return nil
	})
	return failed, err
}

func (w *writer) store(docs ...*connector.Document) {
	w.t.Helper()
	failed, err := w.writeWithRetries(docs...)
	require.NoError(w.t, err)
	require.Empty(w.t, failed)
}

// failsTask requires a fatal error with that text.
func (w *writer) failsTask(text string, docs ...*connector.Document) {
	w.t.Helper()
	_, err := w.writeWithRetries(docs...)
	require.ErrorContains(w.t, err, text)
	require.Equal(w.t, connector.Fatal, connector.ClassOf(err, connector.Transient))
}

// read returns the key's object or nil, once there is no error.
func (w *writer) read(key string) *connector.Object {
	w.t.Helper()
	var objects []*connector.Object
	testenv.Eventually(w.t, testenv.Timeout, func() (err error) {
		objects, err = w.Read(w.t.Context(), []*connector.Document{w.doc(key, "")})
		return err
	})
	return objects[0]
}

// unfindable returns the objects that the sink cannot find, and counts the searches that miss them.
func (w *writer) unfindable() (lost []connector.Object, missedBy map[string]int) {
	w.t.Helper()
	testenv.Eventually(w.t, testenv.Timeout, func() error {
		lost, missedBy = nil, map[string]int{}
		return w.Scan(w.t.Context(), w.collection, w.tenant, func(page []connector.Object) error {
			missed, err := w.Unfindable(w.t.Context(), page)
			for i, search := range missed {
				lost = append(lost, page[i])
				missedBy[search]++
			}
			return err
		})
	})
	return lost, missedBy
}

func (w *writer) reindex(objects []connector.Object) {
	w.t.Helper()
	failed, err := w.Reindex(w.t.Context(), objects)
	require.NoError(w.t, err)
	require.Empty(w.t, failed)
}

// A reply is one that a server of another version or size gave.
type reply struct {
	status int
	body   string
}

// replying returns the address of a proxy to the store that gives these replies itself, by "METHOD /path".
func replying(t *testing.T, store *testenv.Store, replies map[string]reply) string {
	target, err := url.Parse(store.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		canned, ok := replies[r.Method+" "+r.URL.Path]
		if !ok {
			proxy.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(canned.status)
		_, _ = io.WriteString(w, canned.body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}
