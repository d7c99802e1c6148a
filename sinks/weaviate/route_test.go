package weaviate_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/sinks/weaviate"
	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

func proxyTo(t *testing.T, address string) *tcpproxy.Proxy {
	proxy, err := tcpproxy.Start(address)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// guessing returns a writer whose unset gRPC address has come out as that one.
func guessing(t *testing.T, restURL, grpcAddress string) *writer {
	w := &writer{indexingSink: newSink(t, restURL, grpcAddress), t: t, collection: testenv.UniqueName(t, "Items")}
	weaviate.MarkGuessed(w.indexingSink)
	require.NoError(t, w.Open(t.Context()))
	return w
}

func (w *writer) preview(doc *connector.Document) error {
	require.NoError(w.t, w.indexingSink.(connector.Preparer).Prepare(w.t.Context(), doc))
	_, err := w.indexingSink.(connector.Previewer).Preview(w.t.Context(), doc)
	return err
}

func TestBatchesGoOverGRPCOnceItIsKnownToBeTheSameServer(t *testing.T) {
	store := testenv.Weaviate(t)
	for _, tenant := range []string{"", "acme"} {
		for _, open := range []func(*testing.T, string, string) *writer{writerAt, guessing} {
			gate := proxyTo(t, store.GRPCAddr)
			w := open(t, store.URL, gate.Addr)
			w.tenant = tenant
			w.store(w.items(0, 3)...)
			w.store(w.items(3, 3)...) // the first batch may have had to create the tenant
			gate.Close()
			_, err := w.try(w.items(6, 3)...)
			require.ErrorContains(t, err, "gRPC at "+gate.Addr)
		}
	}
}

func TestAGRPCAddressOfAnotherServerIsNeverWrittenTo(t *testing.T) {
	t.Parallel()
	store, other := testenv.Weaviate(t), testenv.NewWeaviate(t)
	const mismatch = "seem to lead to different servers"

	t.Run("that lacks the collection", func(t *testing.T) {
		w := writerAt(t, store.URL, other.GRPCAddr)
		_, err := w.try(w.items(0, 3)...)
		require.ErrorContains(t, err, mismatch)
		require.ErrorContains(t, w.preview(w.items(0, 1)[0]), mismatch)
		require.Empty(t, store.Objects(t, w.collection))
		require.Empty(t, other.Objects(t, w.collection))
	})

	for name, open := range map[string]func(*testing.T, string, string) *writer{"named": writerAt, "guessed": guessing} {
		t.Run(name+", with the same collection and IDs", func(t *testing.T) {
			w, owner := open(t, store.URL, other.GRPCAddr), writerOn(t, other, true)
			owner.collection = w.collection
			owner.store(owner.items(0, 3)...)
			want := other.Objects(t, w.collection)

			_, err := w.try(w.doc("0", `{"n": 10}`), w.doc("1", `{"n": 11}`), w.doc("new", `{"n": 12}`))
			if name == "named" {
				require.ErrorContains(t, err, mismatch)
			} else {
				require.NoError(t, err)
				require.Len(t, store.Objects(t, w.collection), 3, "they went over REST")
			}
			w.store(w.doc("2", ""))
			require.Equal(t, want, other.Objects(t, w.collection))
		})
	}
}

func TestAGuessedGRPCAddressThatDoesNotAnswerCostsNoRecord(t *testing.T) {
	t.Parallel()
	store := testenv.Weaviate(t)
	down, silent := proxyTo(t, store.GRPCAddr), proxyTo(t, store.GRPCAddr)
	down.SetDown(true)
	silent.SetHeld(true)
	for _, gate := range []*tcpproxy.Proxy{down, silent} {
		w := guessing(t, store.URL, gate.Addr)
		require.NoError(t, w.preview(w.items(0, 1)[0]))
		w.store(w.items(0, 3)...)
		w.store(w.doc("0", ""))
		require.Len(t, store.Objects(t, w.collection), 2)
	}
}
