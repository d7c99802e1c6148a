//go:build full

package elasticsearch_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFullAnUpsertClearsANullVectorAndKeepsAMissingOne(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		c := x.open(keys{"write.method": "upsert", "index.write.method": "upsert", "vector.strategy": "FieldVectorStrategy"})
		c.Store(kv("none", `{"vector":null}`), kv("null", `{"vector":[1,0]}`), kv("missing", `{"vector":[1,0]}`))
		c.Store(kv("null", `{"a":1,"vector":null}`), kv("missing", `{"a":1}`))
		require.Len(t, x.sources(), 3)
		// Elasticsearch leaves vectors out of _source, so the index is asked.
		withVector := x.Do(t, http.MethodPost, "/"+x.name+"/_search?filter_path=hits.hits._id", `{"query": {"exists": {"field": "embedding"}}}`)
		require.JSONEq(t, `{"hits": {"hits": [{"_id": "missing"}]}}`, withVector)
	})
}
