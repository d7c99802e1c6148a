package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

// An embeddingStream is a stream whose connector embeds the field body at a stand-in.
type embeddingStream struct {
	*stream
	service  *embeddingtest.Server
	cacheDir string
}

func newEmbeddingStream(t *testing.T, options embeddingtest.Options) *embeddingStream {
	t.Parallel()
	s := &embeddingStream{service: embeddingtest.Start(t, options), cacheDir: t.TempDir()}
	s.stream = &stream{kafka: testenv.Broker(t), store: testenv.Weaviate(t), name: testenv.UniqueName(t, "texts")}
	s.collection = strings.ToUpper(s.name[:1]) + s.name[1:]
	s.kafka.CreateTopic(t, s.name, 1)
	s.launch(t)
	return s
}

func (s *embeddingStream) launch(t *testing.T) {
	cmd := workerCommand(t, workerKeys(s.kafka))
	cmd.Env = append(os.Environ(), "VECSINK_CACHE_DIR="+s.cacheDir)
	s.worker = joinWorker(t, cmd)
}

func (s *embeddingStream) embedding() keys {
	return merged(byKey, s.service.Config("openai"), keys{"embedding.fields": "body", "chunk.size": "24", "chunk.overlap": "0"})
}

func (s *embeddingStream) embed(extra ...keys) { s.connect(s.embedding(), merged(extra...)) }

// replay restarts the worker, and has it read the whole topic again.
func (s *embeddingStream) replay(whileDown func()) map[string]testenv.Object {
	s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
	s.terminate()
	whileDown()
	s.launch(s.t)
	s.expect(http.StatusOK, http.MethodDelete, s.path("/offsets"), nil)
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	return s.settle()
}

func chunkParts(subject string, count int) (parts []string) {
	for i := range count {
		parts = append(parts, fmt.Sprintf("Part %s%d is on what a reader may want to know of it.", subject, i))
	}
	return parts
}

func chunkedRecord(key string, views int, parts ...string) testenv.Message {
	return kv(key, fmt.Sprintf(`{"body": %q, "views": %d}`, strings.Join(parts, "\n\n"), views))
}

// embeddedTexts returns the key's chunks in order, and checks that each has its own text's vector.
func embeddedTexts(t *testing.T, objects map[string]testenv.Object, key string) []string {
	t.Helper()
	byIndex := map[float64]string{}
	for _, o := range objects {
		if o.Properties["chunk_of"] != idOf(key) {
			continue
		}
		text := o.Properties["chunk_text"].(string)
		byIndex[o.Properties["chunk_index"].(float64)] = text
		if text == "" {
			require.Empty(t, o.Vector)
		} else {
			require.InDelta(t, 1, connector.Cosine(embeddingtest.Vector(text, len(o.Vector)), o.Vector), 1e-6)
		}
	}
	texts := make([]string, len(byIndex))
	for index, text := range byIndex {
		texts[int(index)] = text
	}
	return texts
}

func TestEmbeddingAReplayAfterARestartMakesNoCalls(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	oneByOne := keys{"batch.size": "1"} // so that no version is dropped as superseded
	s.embed(oneByOne)
	old, edited := chunkParts("a", 5), slices.Concat(chunkParts("a", 2), chunkParts("b", 1))
	stored := s.settle(
		chunkedRecord("gone", 0, chunkParts("g", 2)...), chunkedRecord("k1", 1, old...), chunkedRecord("k1", 2, old...),
		chunkedRecord("k1", 2, edited...), tombstone("gone"), chunkedRecord("k2", 0, "short"),
	)
	require.Equal(t, edited, embeddedTexts(t, stored, "k1"))
	require.Len(t, stored, 4)
	require.Len(t, s.service.Texts(), 2+5+1+1, "each text once")

	calls := s.service.Calls()
	require.Equal(t, stored, s.replay(func() {}))
	require.Equal(t, calls, s.service.Calls())

	// A worker with an empty disk pays only for the texts that the store no longer has.
	paid := len(s.service.Texts())
	require.Equal(t, stored, s.replay(func() { require.NoError(t, os.RemoveAll(s.cacheDir)) }))
	require.ElementsMatch(t, slices.Concat(chunkParts("g", 2), old[2:]), s.service.Texts()[paid:])

	for _, change := range []keys{{"embedding.model": "another"}, {"embedding.fields": "", "embedding.template": "About: ${body}"}} {
		s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
		s.awaitTasksGone()
		s.insist(s.embedding(), change)
		s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
		paid = len(s.service.Texts())
		s.drain(chunkedRecord("k2", 0, "short"))
		require.Len(t, s.service.Texts()[paid:], 1, "%v", change)
	}
}

// awaitTasksGone waits until a stopped connector's tasks have left their group.
func (s *embeddingStream) awaitTasksGone() {
	testenv.Eventually(s.t, waitTimeout, func() error {
		if status := s.status(s.name); status.Connector.State != "STOPPED" || len(status.Tasks) > 0 {
			return fmt.Errorf("%+v", status)
		}
		return nil
	})
}

func TestEmbeddingKeepsAnUnchangedColumnsChunks(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	parts := chunkParts("a", 3)
	const marker = "__debezium_unavailable_value"
	s.produce(chunkedRecord("k1", 0, parts...), chunkedRecord("k1", 1, marker))
	s.embed()
	for views, more := range [][]testenv.Message{nil, {chunkedRecord("k1", 2, marker)}} {
		stored := s.settle(more...)
		require.Equal(t, parts, embeddedTexts(t, stored, "k1"))
		require.Equal(t, strings.Join(parts, "\n\n"), stored[idOf("k1")].Properties["body"])
		for _, o := range stored {
			require.EqualValues(t, views+1, o.Properties["views"])
		}
		require.ElementsMatch(t, parts, s.service.Texts())
	}
}

func TestEmbeddingDeletesOnlyTheKeysChunksInACollectionMadeBeforehand(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	s.store.CreateCollection(t, fmt.Sprintf(`{"class": %q, "vectorizer": "none", "properties": [{"name": "chunk_of", "dataType": ["text"]}]}`, s.collection))
	s.embed()
	parts, others := chunkParts("a", 3), []string{"doc-1-b", "DOC-1", "1-doc"}
	for _, key := range append(others, "doc-1") {
		s.produce(chunkedRecord(key, 0, parts...))
	}
	require.Len(t, s.settle(), 12)
	stored := s.settle(tombstone("doc-1"))
	require.Len(t, stored, 9)
	for _, key := range others {
		require.Equal(t, parts, embeddedTexts(t, stored, key))
	}
}

func TestEmbeddingGetsPastBadTextsAndRateLimits(t *testing.T) {
	var calls atomic.Int64
	s := newEmbeddingStream(t, embeddingtest.Options{Refuse: "poison", MaxTextBytes: 8000, APIKey: "sk-hush", Intercept: func(embeddingtest.Request) *embeddingtest.Fault {
		if call := calls.Add(1); call == 1 || call == 4 {
			return &embeddingtest.Fault{Status: http.StatusTooManyRequests, RetryAfter: "0.2"}
		}
		return nil
	}})
	s.produce(chunkedRecord("empty", 0), chunkedRecord("one", 0, "one"), chunkedRecord("bad", 0, "poison"), chunkedRecord("long", 0, strings.Repeat("x", 50_000)), chunkedRecord("two", 0, "two"))
	config := keys{"chunk.size": "", "embedding.api.key": "sk-hush"}
	s.embed(s.tolerant(), config)
	stored := s.settle()
	for key, text := range map[string]string{"one": "one", "two": "two", "empty": ""} {
		require.Equal(t, []string{text}, embeddedTexts(t, stored, key))
	}
	require.Equal(t, strings.Repeat("x", 50_000), strings.Join(embeddedTexts(t, stored, "long"), ""))
	require.Len(t, s.deadLetters(), 1)
	require.Contains(t, s.deadLetters()["bad"], "the model refuses the text")

	s.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	s.service.Set(embeddingtest.Options{Dimensions: 8})
	s.insist(s.embedding(), s.tolerant(), config, keys{"embedding.model": "smaller"})
	s.produce(chunkedRecord("three", 0, "three"))
	s.awaitTasks(s.name, "FAILED", "(smaller gives vectors of|now gives) 8 dimensions")
	require.Len(t, s.deadLetters(), 1)
	require.NotContains(t, s.log(), "sk-hush")
}

func TestEmbeddingPlainText(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	s.connect(byKey, s.service.Config("ollama"), keys{"value.converter": "StringConverter"})
	require.Equal(t, []string{"a line"}, embeddedTexts(t, s.settle(kv("k", "a line")), "k"))
}

type foundDocument struct {
	ID         string
	Score      float64
	Properties props
}

func searchOutput(w *worker, code int, args ...string) string {
	w.t.Helper()
	return outputOf(w.t, code, exec.Command(testenv.Binary(w.t), append([]string{"search", "--url", w.url}, args...)...), "")
}

func searchIDs(w *worker, args ...string) (ids []string) {
	w.t.Helper()
	for _, hit := range decode[[]foundDocument](w.t, searchOutput(w, 0, append(args, "--json")...)) {
		ids = append(ids, hit.ID)
	}
	return ids
}

func TestSearchGivesOneHitADocument(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{Dimensions: 256})
	s.embed(keys{"tenant.mapping": "north"})
	require.Equal(t, "[]\n", searchOutput(s.worker, 0, s.name, "whale", "--json"))
	parts := chunkParts("a", 30)
	s.drain(chunkedRecord("long", 1, parts...), kv("whale", `{"body": "A white \u001b[2J whale", "views": 2}`), chunkedRecord("reader", 3, "What a reader may want"))

	hits := decode[[]foundDocument](t, s.expect(http.StatusOK, http.MethodPost, s.path("/search"), props{"query": parts[7], "limit": 2}))
	require.Len(t, hits, 2)
	require.Equal(t, []string{idOf("long"), idOf("reader")}, []string{hits[0].ID, hits[1].ID})
	require.InDelta(t, 1, hits[0].Score, 1e-4)
	require.Equal(t, props{"body": strings.Join(parts, "\n\n"), "views": 1.0, "chunk_text": parts[7], "chunk_index": 7.0}, hits[0].Properties)

	require.Equal(t, []string{idOf("reader"), idOf("whale")}, searchIDs(s.worker, s.name, parts[7], "--filter", "views >= 2"))
	require.Equal(t, []string{idOf("long")}, searchIDs(s.worker, s.name, "whale", "--filter", "views=1"))
	require.Regexp(t, `^SCORE .*VIEWS +CHUNK_TEXT +ID\n0\.\d+ .* 2 +A white +\[2J whale +`+idOf("whale")+"\n$", searchOutput(s.worker, 0, s.name, "white", "whale", "--limit", "1"))

	for says, args := range map[string][]string{
		"give a query or --vector":  {s.name},
		"Connector other not found": {"other", "whale"},
		"is not a property, one of": {s.name, "whale", "--filter", "views!=1"},
		`no property "colour"`:      {s.name, "whale", "--filter", "colour=red"},
		`no collection "typo"`:      {s.name, "whale", "--collection", "typo"},
		"from 1 to 1000":            {s.name, "whale", "--limit", "0"},
		"length":                    {s.name, "--vector", "[1, 0]"},
	} {
		require.Contains(t, searchOutput(s.worker, 1, args...), says)
	}
	for _, body := range []string{`{}`, `{"query": "a", "top_k": 3}`, `{"query": 1}`, `{"query": "a", "filters": [{"field": "views", "op": ">", "value": 1}]}`} {
		s.expect(http.StatusBadRequest, http.MethodPost, s.path("/search"), body)
	}
	s.service.Set(embeddingtest.Options{APIKey: "another"})
	s.expect(http.StatusBadGateway, http.MethodPost, s.path("/search"), props{"query": "whale"})
}

func TestSearchOfReadyEmbeddingsBorrowsAModel(t *testing.T) {
	s := newEmbeddingStream(t, embeddingtest.Options{})
	ready := testenv.UniqueName(t, "ready")
	s.kafka.CreateTopic(t, ready, 1)
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), merged(byKey, s.service.Config("openai"), keys{
		"connector.class": "KafkaSinkConnector", "topics": s.name, "collection.mapping": ready, "embedding.fields": "body", "chunk.size": "24", "chunk.overlap": "0",
	}))
	second := &stream{worker: s.worker, kafka: s.kafka, store: s.store, name: ready}
	second.connect(byKey, vectorInField)
	parts := chunkParts("a", 4)
	s.drain(chunkedRecord("long", 1, parts...), chunkedRecord("whale", 2, "A white whale"))
	second.drain()

	hits := decode[[]foundDocument](t, searchOutput(s.worker, 0, ready, parts[2], "--embed-with", s.name, "--json"))
	require.Len(t, hits, 2)
	require.Equal(t, idOf("long"), hits[0].ID)
	require.Equal(t, props{"body": strings.Join(parts, "\n\n"), "views": 1.0, "chunk_text": parts[2], "chunk_index": 2.0}, hits[0].Properties)
	require.Equal(t, []string{idOf("whale")}, searchIDs(s.worker, ready, "whale"), "by its words")
	vector := strings.ReplaceAll(fmt.Sprint(embeddingtest.Vector("A white whale", embeddingtest.DefaultDimensions)), " ", ",")
	require.Equal(t, []string{idOf("whale"), idOf("long")}, searchIDs(s.worker, ready, "--vector", vector))
	require.Contains(t, searchOutput(s.worker, 1, s.name, "whale", "--embed-with", ready), "embeds nothing")
}
