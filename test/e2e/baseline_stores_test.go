package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

func TestASecondConnectorMayNotAddAnotherModelsVectors(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	into := keys{"collection.mapping": s.collection}
	s.embed(into)
	before := s.settle(numbered(0, 5)...)

	second := *s.stream
	second.name += "-second"
	s.kafka.CreateTopic(t, second.name, 1)
	// Another address of the same store must not hide the first connector.
	otherModel := merged(s.embedding(), into, keys{"embedding.model": "other", "weaviate.connection.url": strings.Replace(s.store.URL, "127.0.0.1", "localhost", 1)})
	second.connect(otherModel)
	second.produce(numbered(5, 7)...)
	const mixed = `holds vectors that the connector .* made with another model.*embedding.model is "fake" there and "other" here`
	code := accepting(t, second.failure(mixed))
	second.restartTasks()
	second.failure(mixed)
	require.Equal(t, before, s.store.Objects(t, s.collection))
	s.awaitTasks(s.name, "RUNNING", "")

	second.connect(otherModel, keys{"embedding.model": "fake"})
	second.awaitTasks(second.name, "RUNNING", "")
	require.Len(t, second.settle(), 7)

	second.startOver(func() { second.connect(otherModel, code) })
	second.awaitTasks(second.name, "RUNNING", "")
	second.drain()
	s.restartTasks() // the first connector honours the second one's choice
	require.Len(t, s.settle(numbered(7, 8)...), 8)
}

func TestAnotherModelMayFillACollectionOnceThatHasBeenDropped(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	s.embed()
	s.drain(numbered(0, 5)...)
	s.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	s.dropCollection()

	successor := s.name + "-successor"
	s.expect(http.StatusCreated, http.MethodPut, "/connectors/"+successor+"/config", s.config(s.embedding(), keys{"embedding.model": "other"}))
	(&relay{worker: s.worker, kafka: s.kafka}).drain(successor, s.name)
	// The collection has the first connector's IDs again, but they are the successor's objects.
	s.expect(http.StatusAccepted, http.MethodPost, "/connectors/"+successor+"/restart?includeTasks=true", nil)
	s.produce(numbered(5, 6)...)
	s.awaitCount(6)

	// That stays known when the successor starts over.
	replaying := *s.stream
	replaying.name = successor
	replaying.startOver(func() {})
	s.produce(numbered(6, 7)...)
	s.awaitCount(7)

	s.embed()
	s.failure("the connector " + successor + " made with another model")
}

func TestADroppedQdrantCollectionFailsTheTaskUntilTheUserChooses(t *testing.T) {
	r := newRelay(t)
	collection, toQdrant := r.collection()
	s := &stream{worker: r.worker, kafka: r.kafka, name: "points"}
	r.kafka.CreateTopic(t, s.name, 1)
	r.connect(s.name, byKey, vectorInField, toQdrant, keys{"topics": s.name})
	point := func(key string) testenv.Message { return kv(key, `{"vector": [1, 0]}`) }
	drop := func() { require.NoError(t, r.qdrant.DeleteCollection(t.Context(), collection)) }
	s.drain(point("a"), point("b"), point("c"))

	s.whilePaused(func() {
		drop()
		s.produce(point("d"))
	})
	first := s.failure(lostObjects)
	s.redeploy()
	require.Equal(t, first, s.failure(lostObjects))
	exists, err := r.qdrant.CollectionExists(t.Context(), collection)
	require.NoError(t, err)
	require.False(t, exists)
	s.startOver(func() {})
	s.awaitTasks(s.name, "RUNNING", "")
	s.drain()
	require.Len(t, r.qdrant.Points(t, collection), 4)

	drop() // under a running task this time
	s.produce(point("e"))
	s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), accepting(t, s.failure(lostObjects)))
	s.awaitTasks(s.name, "RUNNING", "")
	s.drain()
	require.Len(t, r.qdrant.Points(t, collection), 1)
}
