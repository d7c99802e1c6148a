package weaviate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/compare"
	"vecsink/test/testenv"
)

func TestEveryKindOfHealthyObjectIsFound(t *testing.T) {
	store := testenv.Weaviate(t)
	properties := `"properties": [
		{"name": "text", "dataType": ["text"]}, {"name": "code", "dataType": ["text"], "tokenization": "field"},
		{"name": "tags", "dataType": ["text[]"]}, {"name": "int", "dataType": ["int"]}, {"name": "number", "dataType": ["number"]},
		{"name": "numbers", "dataType": ["number[]"]}, {"name": "on", "dataType": ["boolean"]}, {"name": "date", "dataType": ["date"]},
		{"name": "uuid", "dataType": ["uuid"]}, {"name": "blob", "dataType": ["blob"]},
		{"name": "hidden", "dataType": ["text"], "indexFilterable": false, "indexSearchable": false},
		{"name": "keywords", "dataType": ["text"], "indexFilterable": false}]`
	values := []string{
		`{"text": "The", "code": "the", "tags": [], "int": 0, "number": 0, "on": false, "date": "1970-01-01T00:00:00Z"}`,
		`{"text": "\"} \\ größe İstanbul", "code": " a \"b\" * ", "tags": ["", "x"], "int": -9007199254740991, "number": -0.0, "on": true}`,
		`{"text": "日本語のテキスト", "code": "", "tags": ["Some words"], "int": 9007199254740991, "number": 1e300, "date": "2024-10-04T12:30:00.123456789+02:00"}`,
		`{"text": "...", "code": "🙂\u0001\u2028", "number": 1e-7, "numbers": [3, 0.1], "uuid": "00000000-0000-4000-8000-00000000000a", "blob": "AP8="}`,
		`{"text": "lengthy a", "number": 1e21, "hidden": "not indexed", "keywords": "only searchable", "date": "0001-01-01T00:00:00Z"}`,
		`{"text": "lengthy", "number": 3, "date": "9999-12-31T23:59:59Z"}`,
		`{}`,
	}
	for name, settings := range map[string]string{
		"graph":       `"invertedIndexConfig": {"stopwords": {"preset": "en", "additions": ["lengthy"]}}`,
		"dot product": `"vectorIndexConfig": {"distance": "dot"}`,
		"flat":        `"vectorIndexType": "flat", "shardingConfig": {"desiredCount": 3}`,
		"no index":    `"vectorIndexConfig": {"skip": true}`,
		"named":       `"vectorConfig": {"title": {"vectorizer": {"none": {}}, "vectorIndexType": "hnsw"}}`,
		"tenants":     `"multiTenancyConfig": {"enabled": true}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := writerOn(t, store, true)
			if name == "tenants" {
				w.tenant = "acme"
			}
			store.CreateCollection(t, fmt.Sprintf(`{"class": %q, %s, %s}`, w.collection, properties, settings))
			docs := []*connector.Document{w.doc("no vector", values[1])}
			for i := range 20 * len(values) { // many share a vector, and some are longer than others
				docs = append(docs, w.doc(fmt.Sprint(i), values[i%len(values)], dense(1, float32(i%10), 0)))
			}
			w.store(docs...)
			_, missedBy := w.unfindable()
			require.Empty(t, missedBy)
			require.NoError(t, w.Flush(t.Context(), w.collection, w.tenant))

			// Reindexing leaves them as they are.
			var before []connector.Object
			for _, key := range []string{"no vector", "0", "1", "2", "3", "4", "5", "6"} {
				before = append(before, *w.read(key))
			}
			w.reindex(before)
			for i, key := range []string{"no vector", "0", "1", "2", "3", "4", "5", "6"} {
				after := w.read(key)
				require.Equal(t, compare.Content(before[i].Fields), compare.Content(after.Fields))
				require.Equal(t, before[i].Vectors, after.Vectors)
			}
		})
	}
}

// Losing whole files is the one way to damage each index on demand.
func TestObjectsThatAnIndexHasLostAreFoundAndRepaired(t *testing.T) {
	const count = 120
	store := testenv.NewWeaviate(t)
	damage := map[string]string{
		"a search by the vector":    testenv.VectorIndexFiles,
		"a filter on n":             "lsm/property_n",
		"a filter on title":         "lsm/property_title",
		"a keyword search in title": "lsm/property_title_searchable",
		"a filter on the ID":        "lsm/property__id",
	}
	writers, files := map[string]*writer{}, map[string]string{}
	for search, pattern := range damage {
		w := writerOn(t, store, true)
		docs := w.items(0, count)
		if search == "a filter on the ID" {
			for _, doc := range docs {
				doc.Vectors = nil
			}
		}
		w.store(docs...)
		writers[search], files[w.collection] = w, pattern
	}
	store.LoseIndexes(t, files)

	t.Run("a repair's delete needs no index", func(t *testing.T) {
		w := writers["a filter on the ID"]
		w.store(w.doc("0", ""))
		require.NotNil(t, w.read("0"), "Weaviate's batch delete misses it")
		removal := w.doc("0", "")
		removal.Repair = true
		w.store(removal)
		require.Nil(t, w.read("0"))
	})
	t.Run("a repair's write restores its vector", func(t *testing.T) {
		w := writers["a search by the vector"]
		docs := w.items(0, 2)
		docs[0].Repair = true
		w.store(docs...)
		lost := store.Unfindable(t, w.collection)
		require.NotContains(t, lost, idOf("0"))
		require.Contains(t, lost, idOf("1"), "Weaviate skips an object that has not changed")
	})
	for search, w := range writers {
		t.Run(search, func(t *testing.T) {
			before := store.Objects(t, w.collection)
			lost, missedBy := w.unfindable()
			require.GreaterOrEqual(t, len(lost), count-1)
			require.Equal(t, map[string]int{search: len(lost)}, missedBy)

			w.reindex(lost)
			_, missedBy = w.unfindable()
			require.Empty(t, missedBy)
			require.Equal(t, before, store.Objects(t, w.collection))
			require.Empty(t, store.Unfindable(t, w.collection))
			hits := store.Search(t, w.collection, `where: {path: ["n"], operator: Equal, valueNumber: 7}`, `bm25: {query: "item7"}`)
			require.Equal(t, [][]string{{idOf("7")}, {idOf("7")}}, hits)
		})
	}
}

func TestRewritingAHalfLinkedObjectMakesOlderOnesFindableAgain(t *testing.T) {
	const old, recent = 100, 350
	store := testenv.NewWeaviate(t)
	w := writerOn(t, store, true)
	w.store(w.items(0, old)...)
	w.store(w.items(old, recent)...)
	require.NoError(t, w.Flush(t.Context(), w.collection, ""))
	store.Kill()
	store.HalfLinkNode(t, w.collection, recent)
	require.NoError(t, store.Start(t.Context()))
	hiddenOld := func() (count int) {
		hidden := store.Unfindable(t, w.collection)
		for i := range old {
			if slices.Contains(hidden, idOf(fmt.Sprint(i))) {
				count++
			}
		}
		return count
	}
	t.Logf("the dead end hides %d old objects", hiddenOld()) // by chance it may be none

	var deadEnds []connector.Object
	lost, missedBy := w.unfindable()
	searches, err := w.Unfindable(t.Context(), lost)
	require.NoError(t, err)
	for i, search := range searches {
		if search == connector.DeadEnd {
			deadEnds = append(deadEnds, lost[i])
		}
	}
	require.Len(t, deadEnds, 1, "%v", missedBy)
	w.reindex(deadEnds)
	require.Zero(t, hiddenOld())
}

func TestARepairsDeleteCopesWithAnyTarget(t *testing.T) {
	store := testenv.Weaviate(t)
	overEachAPI(t, func(t *testing.T, overGRPC bool) {
		w := writerOn(t, store, overGRPC)
		removal := func(id uuid.UUID) *connector.Document {
			return &connector.Document{Collection: w.collection, Tenant: w.tenant, ID: id, Delete: true, Repair: true}
		}
		w.tenant = "acme"
		docs := w.items(0, 3)
		docs[0].ID = uuid.MustParse("00000000-0000-4000-8000-000000000001")
		w.store(removal(docs[0].ID)) // no collection
		w.store(docs...)
		w.store(removal(docs[0].ID), removal(docs[1].ID), removal(uuid.New()))
		require.Len(t, store.TenantObjects(t, w.collection, "acme"), 1)

		w.tenant = "missing"
		w.store(removal(docs[2].ID))
		w.tenant = ""
		w.failsTask("multi-tenancy enabled", removal(docs[2].ID))
		require.Len(t, store.TenantObjects(t, w.collection, "acme"), 1)
	})
}
