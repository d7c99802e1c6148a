package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVectorsFromAField(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		// In one batch, for an empty collection: the first vector must set the length.
		s.produce(
			kv("floats", `{"v": [0.25, -1e-3, 0.1], "n": 1}`), kv("short", `{"v": [1, 0]}`), kv("integers", `{"v": [0, 1, 0]}`),
			kv("pgvector", `{"v": "[1, 2,3]"}`), kv("base64", `{"v": "AACAPwAAAEAAAEBA"}`), kv("without", `{"n": 2}`), kv("null", `{"v": null}`),
			kv("nan", `{"v": [1, NaN, 0]}`), kv("huge", `{"v": [1, 1e39, 0]}`), kv("packed-nan", `{"v": "AADAfwAAAEAAAEBA"}`), kv("text", `{"v": [1, "2", 3]}`))
		s.connect(api, byKey, s.tolerant(), vectorInField, keys{"vector.field.name": "v"})
		objects := s.settle()

		requireObjects(t, map[string]props{"floats": {"n": 1.0}, "integers": {}, "pgvector": {}, "base64": {}, "without": {"n": 2.0}, "null": {}}, objects)
		for key, vector := range map[string][]float32{
			"floats": {0.25, -1e-3, 0.1}, "integers": {0, 1, 0}, "pgvector": {1, 2, 3}, "base64": {1, 2, 3}, "without": nil, "null": nil,
		} {
			require.Equal(t, vector, objects[idOf(key)].Vector, key)
		}
		dead := s.deadLetters()
		require.Regexp(t, `\b2\b.*\b3\b`, dead["short"])
		requireCauses(t, map[string]string{
			"short": "vector", "nan": `field "v": element 1 is null`, "huge": `field "v": element 1 is +Inf`,
			"packed-nan": "element 0 is NaN", "text": `element 1 is the text "2"`,
		}, dead)
	})
}

func TestTheStoredLengthWinsOverAWrongFirstVector(t *testing.T) {
	for _, index := range []string{"flat", "hnsw"} {
		t.Run(index, func(t *testing.T) {
			s := newStream(t)
			s.store.CreateCollection(t, `{"class": "`+s.collection+`", "vectorConfig": {"only": {"vectorizer": {"none": {}}, "vectorIndexType": "`+index+`"}}}`)
			s.connect(byKey, s.tolerant(), vectorInField)
			s.drain(kv("a", `{"vector": [1, 0, 0]}`))
			s.expect(http.StatusNoContent, http.MethodPost, s.path("/tasks/0/restart"), nil)
			objects := s.settle(kv("a", `{"vector": [1, 0]}`), kv("b", `{"vector": [0, 1, 0]}`))

			require.Equal(t, map[string]any{"only": []any{1.0, 0.0, 0.0}}, objects[idOf("a")].Vectors)
			require.Equal(t, map[string]any{"only": []any{0.0, 1.0, 0.0}}, objects[idOf("b")].Vectors)
			require.Regexp(t, `2\D+3`, s.deadLetters()["a"])
		})
	}
}

func TestNamedVectorsAndMultiVectors(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		s.connect(api, byKey, s.tolerant(), vectorInField, keys{"vector.fields": "title:e.title, tokens"})
		objects := s.settle(
			kv("a", `{"e": {"title": [1, 0], "model": "m"}}`),
			kv("b", `{"e": {"title": [0, 1]}, "tokens": [[1, 0, 0], [0, 0.5, 0]]}`),
			kv("ragged", `{"tokens": [[1, 0, 0], [1]]}`), kv("flat", `{"tokens": [1, 0, 0]}`))

		require.Equal(t, map[string]any{"title": []any{1.0, 0.0}}, objects[idOf("a")].Vectors)
		require.Equal(t, props{"e": props{"model": "m"}}, objects[idOf("a")].Properties)
		require.Equal(t, map[string]any{"title": []any{0.0, 1.0}, "tokens": []any{[]any{1.0, 0.0, 0.0}, []any{0.0, 0.5, 0.0}}}, objects[idOf("b")].Vectors)
		requireCauses(t, map[string]string{"ragged": `field "tokens[1]"`, "flat": "takes a list of vectors"}, s.deadLetters())
	})
}

// A vectorizer stands in for Cohere, whose module needs no download. A text's vector tells its length.
type vectorizer struct {
	*httptest.Server
	refusal atomic.Int32 // the status for every request, if not 0
}

func startVectorizer(t *testing.T, key string) *vectorizer {
	v := &vectorizer{}
	v.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Texts []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		refuse := func(status int, message string) {
			http.Error(w, fmt.Sprintf(`{"message": %q}`, message), status)
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer "+key:
			refuse(http.StatusUnauthorized, "wrong key")
		case v.refusal.Load() != 0:
			refuse(int(v.refusal.Load()), "not now")
		case slices.ContainsFunc(request.Texts, func(text string) bool { return strings.Contains(text, "poison") }):
			refuse(http.StatusBadRequest, "one input is unacceptable")
		default:
			var vectors [][]int
			for _, text := range request.Texts {
				vectors = append(vectors, []int{len(text), 1})
			}
			_ = json.NewEncoder(w).Encode(map[string]any{"embeddings": map[string]any{"float": vectors}})
		}
	}))
	t.Cleanup(v.Close)
	return v
}

func TestServerSideVectorizing(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		service := startVectorizer(t, "sk-a=b")
		s.store.CreateCollection(t, `{"class": "`+s.collection+`", "vectorizer": "text2vec-cohere", "properties": [{"name": "text", "dataType": ["text"]}],
			"moduleConfig": {"text2vec-cohere": {"baseURL": "`+service.URL+`", "vectorizeClassName": false}}}`)
		service.refusal.Store(http.StatusServiceUnavailable)
		s.produce(kv("a", `{"text": "one"}`), kv("bad", `{"text": "poison"}`), kv("b", `{"text": "three"}`))
		s.connect(api, byKey, s.tolerant(), keys{"pool.size": "1", "weaviate.headers": "X-Other=1,X-Cohere-Api-Key=sk-a=b"})
		s.awaitTasks(s.name, "RUNNING", "retrying: .*503")
		service.refusal.Store(http.StatusBadRequest)
		s.awaitTasks(s.name, "RUNNING", "retrying: .*refuses every text")
		service.refusal.Store(0)

		objects := s.settle()
		require.Len(t, objects, 2)
		require.Equal(t, []float32{3, 1}, objects[idOf("a")].Vector)
		require.Equal(t, []float32{5, 1}, objects[idOf("b")].Vector)
		requireCauses(t, map[string]string{"bad": "one input is unacceptable"}, s.deadLetters())
	})
}

func TestEachTenantHasItsOwnVectorLength(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, s.tolerant(), vectorInField, keys{"tenant.field": "org"})
	s.drain(kv("a", `{"org": "n", "vector": [1, 0, 0]}`), kv("b", `{"org": "s", "vector": [1, 0]}`), kv("c", `{"org": "s", "vector": [1, 0, 0]}`))
	require.Len(t, s.store.TenantObjects(t, s.collection, "s"), 1)
	requireCauses(t, map[string]string{"c": "vector"}, s.deadLetters())
}
