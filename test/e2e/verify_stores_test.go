package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

// testVerifyOn has a second connector plant drift, so it suits any store. store leads to one collection.
func testVerifyOn(t *testing.T, r *relay, embeds bool, store keys) {
	vectors := vectorInField
	if embeds {
		service := embeddingtest.Start(t, embeddingtest.Options{})
		vectors = merged(service.Config("openai"), keys{"embedding.fields": "body", "chunk.size": "32", "chunk.overlap": "0"})
	}
	send := func(name string, messages ...testenv.Message) {
		r.kafka.Produce(t, name, messages...)
		r.expect(http.StatusCreated, http.MethodPut, "/connectors/"+name+"/config", merged(store, byKey, vectors, keys{"topics": name}))
		r.drain(name, name)
	}
	item := func(key string, sentences int) testenv.Message {
		return kv(key, `{"body": "`+strings.Repeat("A sentence about "+key+". ", sentences)+`", "Unit Price": 1.10, "tags": ["a"], "size": {"w": 2}, "vector": [3, 4]}`)
	}
	send("own", item("fine", 20), item("missing", 20), item("shrunk", 20), item("grown", 1), item("deleted", 1), tombstone("deleted"))
	verify := func(args ...string) findingsReport {
		return decode[findingsReport](t, r.command(0, append([]string{"verify", "own", "--json"}, args...)...).out)
	}
	clean := verify()
	require.Empty(t, clean.Findings)
	require.GreaterOrEqual(t, clean.Result.Objects, 4)

	send("intruder", tombstone("missing"), item("shrunk", 1), item("grown", 20), item("deleted", 20), item("foreign", 20))
	repair := verify("--repair", "--include-unattributed")
	require.Equal(t, map[string]int{"missing": 1, "stale": 2, "leftover": 2}, repair.Result.Counts)
	require.Equal(t, clean, verify())
}

func TestVerifyRepairsQdrant(t *testing.T) {
	for name, embeds := range map[string]bool{"vectors": false, "chunks": true} {
		t.Run(name, func(t *testing.T) {
			r := newRelay(t)
			_, store := r.collection()
			testVerifyOn(t, r, embeds, merged(store, keys{"connector.class": "QdrantSinkConnector"}))
		})
	}
}
