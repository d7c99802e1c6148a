package delivery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/test/embeddingtest"
)

// A batchPreparingStore is a world that prepares in batches, as a plugin in a process of its own does.
// Its reads find nothing.
type batchPreparingStore struct {
	*world
	prepared []int // the size of each call
}

func (s *batchPreparingStore) Declare(c *connector.Capabilities) {
	c.PrepareBatch = func(_ context.Context, docs []*connector.Document) (map[int]error, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.prepared = append(s.prepared, len(docs))
		return nil, nil
	}
}

func (s *batchPreparingStore) Prepare(context.Context, *connector.Document) error {
	s.t.Error("a document was prepared alone")
	return nil
}

func (*batchPreparingStore) Read(_ context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	return make([]*connector.Object, len(docs)), nil
}

func (*batchPreparingStore) Property(_, field string) string { return field }

func TestATaskThatEmbedsKeepsTheSinksBatchPreparation(t *testing.T) {
	const documents, chunks = 300, 40
	w := newWorld(t, 1)
	store := &batchPreparingStore{world: w}
	w.sink = store
	for key := range documents {
		w.append(key, fmt.Sprintf(`{"version": %d, "text": %q}`, key, strings.Repeat("it is the one no 1\n\n", chunks)))
	}
	config := embeddingtest.Start(t, embeddingtest.Options{}).Config("openai")
	maps.Copy(config, map[string]string{
		"vector.strategy": "EmbeddingVectorStrategy", "chunk.size": "8", "chunk.overlap": "0", "embedding.cache.bytes": "0", "pool.size": "1",
	})
	require.NoError(t, w.runToEnd(config))
	require.Len(t, w.stored, documents*chunks)
	// There is one call for each poll, of 15 records on average, and about one for each batch.
	require.Less(t, len(store.prepared), documents/4)
	require.Greater(t, slices.Max(store.prepared), chunks)
	t.Log(len(store.prepared), "calls")
}
