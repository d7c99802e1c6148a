//go:build full

package weaviate_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/test/testenv"
)

// These tests need a server of 1.38 or later, which "make test-weaviate" builds.

func TestNewestFailsTheTaskAtAUsageLimit(t *testing.T) {
	store := testenv.NewWeaviate(t, "MAXIMUM_ALLOWED_COLLECTIONS_COUNT=2", "MAXIMUM_ALLOWED_TENANTS_PER_COLLECTION=1", "MAXIMUM_ALLOWED_OBJECTS_COUNT=10",
		"REPLICATION_MAXIMUM_FACTOR=1", "USAGE_LIMITS_ERROR_MESSAGE=No room for more {limit}.")
	automatic, manual := writerOn(t, store, true), writerOn(t, store, true)
	store.CreateCollection(t, `{"class": "`+manual.collection+`", "multiTenancyConfig": {"enabled": true}}`)
	for _, w := range []*writer{automatic, manual} {
		w.tenant = "first"
		w.store(w.items(0, 1)...)
	}
	overEachAPI(t, func(t *testing.T, overGRPC bool) {
		w := writerOn(t, store, overGRPC)
		w.failsTask("No room for more collections", w.items(0, 1)...)
		for _, full := range []*writer{manual, automatic} {
			w.collection, w.tenant = full.collection, "second"
			w.failsTask("No room for more tenants", w.items(0, 1)...)
		}
		w.tenant = "first"
		w.failsTask("No room for more objects", w.items(0, 11)...)
	})
}

func TestNewestChoosesTheIndexOfANamedVector(t *testing.T) {
	store := testenv.NewWeaviate(t, "ALLOWED_VECTOR_INDEX_TYPES=hfresh", "DEFAULT_VECTOR_INDEX=hfresh")
	w := writerOn(t, store, true)
	for _, name := range []string{"created", "added"} {
		w.store(w.doc(name, `{"n": 1}`, connector.Vector{Name: name, Dense: []float32{1, 2, 3, 4}}))
		require.Equal(t, "hfresh", classOf(t, store, w.collection).VectorConfig[name].VectorIndexType)
	}
	_, missedBy := w.unfindable()
	require.Empty(t, missedBy)
	w.failsTask("settings that this server allows", w.doc("a", `{"n": 1}`, connector.Vector{Name: "tokens", Multi: [][]float32{{1, 2}}}))
}
