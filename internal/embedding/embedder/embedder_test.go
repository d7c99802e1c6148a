package embedder

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/embedding/caller"
	"vecsink/internal/embedding/chunker"
	"vecsink/internal/embedding/provider"
	"vecsink/test/embeddingtest"
)

const openAIProvider, ollamaProvider = "openai", "ollama"

type (
	keys    = map[string]string
	options = embeddingtest.Options
	fault   = embeddingtest.Fault
)

func build(layers ...keys) (*Embedder, error) {
	all := keys{cacheBytesKey: "0"}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return connector.New(connector.Plugin[*Embedder]{Class: "embedder", Keys: Keys, New: New}, all)
}

func open(t *testing.T, layers ...keys) *Embedder {
	t.Helper()
	e, err := build(layers...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	require.NoError(t, e.Open(t.Context()))
	return e
}

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func embed(t *testing.T, e *Embedder, texts ...string) (chunks []*Chunk, err error) {
	for _, text := range texts {
		own, err := e.Split(text)
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, own...)
	}
	e.FillFromCache(chunks)
	return chunks, e.Embed(testContext(t), chunks, caller.Normal)
}

func requireOwnVectors(t *testing.T, chunks ...*Chunk) {
	t.Helper()
	for _, chunk := range chunks {
		require.NoError(t, chunk.Err)
		require.Equal(t, embeddingtest.Vector(chunk.Text, embeddingtest.DefaultDimensions), chunk.Vector)
	}
}

func numbered(count int, text string) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint(text, " ", i))
	}
	return texts
}

func forEachAPI(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range []string{openAIProvider, ollamaProvider} {
		t.Run(api, func(t *testing.T) { test(t, api) })
	}
}

func TestRequestsAreSplitUntilTheyFit(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		service := embeddingtest.Start(t, options{MaxInputs: 32, MaxWords: 2000})
		e := open(t, service.Config(api), keys{caller.ConcurrencyKey: "1"})
		chunks, err := embed(t, e, numbered(200, strings.Repeat("a ", 100))...)
		require.NoError(t, err)
		require.Len(t, chunks, 200)
		requireOwnVectors(t, chunks...)
		require.Len(t, service.Texts(), 200)
		require.Less(t, service.Calls(), 25, "the limit is learnt, and not run into again")
	})
}

func TestRequestsKeepToTheConfiguredLimits(t *testing.T) {
	var running, peak atomic.Int64
	full := make(chan struct{})
	release := sync.OnceFunc(func() { close(full) })
	service := embeddingtest.Start(t, options{Intercept: func(embeddingtest.Request) *fault {
		now := running.Add(1)
		defer running.Add(-1)
		if now >= 3 {
			peak.Store(max(now, peak.Load()))
			release()
		}
		<-full
		return nil
	}})
	e := open(t, service.Config(openAIProvider), keys{caller.BatchSizeKey: "10", caller.BatchTokensKey: "100", caller.ConcurrencyKey: "3"})
	_, err := embed(t, e, slices.Concat(numbered(60, "a"), numbered(8, strings.Repeat("b ", 40)))...)
	require.NoError(t, err)
	require.EqualValues(t, 3, peak.Load())
	require.Equal(t, 6+4, service.Calls())
}

func TestARefusedTextFailsAlone(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		service := embeddingtest.Start(t, options{Refuse: "poison", MaxTextBytes: 8000})
		for _, model := range []string{"unknown", "text-embedding-3-small"} {
			chunks, err := embed(t, open(t, service.Config(api), keys{provider.ModelKey: model}), "poison", "one", "", strings.Repeat("x", 50_000), "two")
			require.NoError(t, err)
			require.Equal(t, connector.BadRecord, connector.ClassOf(chunks[0].Err, connector.Transient))
			require.ErrorContains(t, chunks[0].Err, "the input is invalid")
			require.Greater(t, len(chunks), 3+50_000/8000)
			requireOwnVectors(t, chunks[1:]...)
		}
	})
}

func TestAChunkThatIsTooLongForTheServiceIsEmbeddedWhole(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		service := embeddingtest.Start(t, options{MaxTextBytes: 200})
		words := numbered(60, "word")
		chunks, err := embed(t, open(t, service.Config(api), keys{provider.DocumentPrefixKey: "doc:"}), strings.Join(words, " "))
		require.NoError(t, err)
		require.Len(t, chunks, 1)
		var seen []string
		for _, text := range service.Texts() {
			own, prefixed := strings.CutPrefix(text, "doc: ")
			require.True(t, prefixed)
			seen = append(seen, own)
		}
		require.Equal(t, chunks[0].Text, strings.Join(seen, " "))
		require.Greater(t, connector.Cosine(chunks[0].Vector, embeddingtest.Vector(chunks[0].Text, embeddingtest.DefaultDimensions)), 0.95)
		squares := 0.0
		for _, x := range chunks[0].Vector {
			squares += float64(x * x)
		}
		require.InDelta(t, 1, math.Sqrt(squares), 1e-5)
	})
}

func TestAServicesTroubleIsNoRecordsFault(t *testing.T) {
	for _, test := range []struct {
		api string
		fault
		class connector.Class
		says  string
	}{
		{openAIProvider, fault{Status: 400, Message: "no such parameter"}, connector.Transient, "refuses every text"},
		{ollamaProvider, fault{Status: 400, Message: "context length of the runner is broken"}, connector.Transient, "refuses every text"},
		{openAIProvider, fault{Status: 401}, connector.Fatal, provider.APIKeyKey},
		{openAIProvider, fault{Status: 404}, connector.Fatal, provider.ModelKey},
		{openAIProvider, fault{Status: 307}, connector.Fatal, provider.URLKey},
		{ollamaProvider, fault{Status: 404, Message: `model "m" not found`}, connector.Transient, "ollama pull"},
		{openAIProvider, fault{Status: 429, Type: "insufficient_quota"}, connector.Fatal, "credit"},
		{openAIProvider, fault{Status: 429, Message: "rate limit exceeded"}, connector.Transient, "rate limit"},
		{ollamaProvider, fault{Status: 503, Message: "server busy"}, connector.Transient, "busy"},
		{openAIProvider, fault{Status: 200}, connector.Transient, "a vector for each"},
	} {
		service := embeddingtest.Start(t, options{Intercept: func(embeddingtest.Request) *fault { return &test.fault }})
		_, err := embed(t, open(t, service.Config(test.api)), numbered(32, strings.Repeat("long ", 20))...)
		require.ErrorContains(t, err, test.says)
		require.Equal(t, test.class, connector.ClassOf(err, connector.Transient), "%v", err)
		require.Less(t, service.Calls(), 12)
	}
}

func TestAPassingRefusalMakesNoBadRecord(t *testing.T) {
	var calls atomic.Int64
	service := embeddingtest.Start(t, options{Intercept: func(embeddingtest.Request) *fault {
		if calls.Add(1) == 1 {
			return &fault{Status: http.StatusBadRequest, Message: "the runner has stopped"}
		}
		return nil
	}})
	chunks, err := embed(t, open(t, service.Config(ollamaProvider)), "one")
	require.NoError(t, err)
	requireOwnVectors(t, chunks...)
}

func TestRetryAfterPausesAllCallsAndKeepsWhatWasPaidFor(t *testing.T) {
	service := embeddingtest.Start(t, options{Intercept: func(r embeddingtest.Request) *fault {
		if r.Texts[0] == "two" {
			return &fault{Status: http.StatusTooManyRequests, RetryAfter: "3000"}
		}
		return nil
	}})
	e := open(t, service.Config(openAIProvider), keys{caller.BatchSizeKey: "1", caller.ConcurrencyKey: "1"})
	_, err := embed(t, e, "one", "two", "three")
	require.Equal(t, 3000*time.Second, connector.WaitOf(err))
	_, err = embed(t, e, "four")
	require.Greater(t, connector.WaitOf(err), 2000*time.Second)
	chunks, err := embed(t, e, "one")
	require.NoError(t, err)
	requireOwnVectors(t, chunks...)
	require.Equal(t, 2, service.Calls())
}

func TestEqualTextsAreEmbeddedOnce(t *testing.T) {
	service := embeddingtest.Start(t, options{})
	e := open(t, service.Config(openAIProvider), keys{caller.BatchSizeKey: "3"})
	texts := slices.Repeat(numbered(20, "text"), 2)
	results, errs := make([][]*Chunk, 8), make([]error, 8)
	var lanes sync.WaitGroup
	for i := range results {
		lanes.Go(func() { results[i], errs[i] = embed(t, e, texts[i:]...) })
	}
	lanes.Wait()
	asked := 0
	for i, chunks := range results {
		require.NoError(t, errs[i])
		requireOwnVectors(t, chunks...)
		asked += len(chunks)
	}
	require.Len(t, service.Texts(), 20)
	meters := e.config.Host.Meters
	require.EqualValues(t, service.Calls(), meters.Counter(caller.CallsCounter).Load())
	require.EqualValues(t, 20, meters.Counter(caller.TextsCounter).Load())
	require.EqualValues(t, asked-20, meters.Counter(SavedCounter).Load())
}

func TestWhatIsSent(t *testing.T) {
	service := embeddingtest.Start(t, options{APIKey: "secret"})
	const azure = "/openai/deployments/d/embeddings?api-version=2024-10-21"
	for _, test := range []struct {
		config                keys
		path, document, query string
		login                 string
	}{
		{keys{}, "/v1/embeddings", "a", "q", "Authorization"},
		{keys{provider.URLKey: service.URL + "/v1/", provider.ModelKey: "intfloat/multilingual-e5-large"}, "/v1/embeddings", "passage: a", "query: q", "Authorization"},
		{keys{provider.URLKey: service.URL + azure}, azure, "a", "q", "Api-Key"},
		{keys{provider.NameKey: "Ollama", provider.ModelKey: "nomic-embed-text:v1.5"}, "/api/embed", "search_document: a", "search_query: q", "Authorization"},
		{keys{provider.NameKey: "ollama", provider.URLKey: service.URL + "/api/embed", provider.ModelKey: "", provider.DocumentPrefixKey: "none", provider.QueryPrefixKey: "find:"}, "/api/embed", "a", "find: q", "Authorization"},
	} {
		e := open(t, service.Config(openAIProvider), keys{provider.URLKey: service.URL, provider.APIKeyKey: "secret", provider.HeadersKey: "X-Team=search", provider.DimensionsKey: "5"}, test.config)
		_, err := embed(t, e, "a")
		require.NoError(t, err)
		vector, err := e.EmbedQuery(t.Context(), "q")
		require.NoError(t, err)
		require.Equal(t, embeddingtest.Vector(test.query, 5), vector)
		sent := service.Requests()[service.Calls()-2]
		require.Equal(t, test.path, sent.Path)
		require.Equal(t, []string{test.document}, sent.Texts)
		require.Contains(t, sent.Header.Get(test.login), "secret")
		require.Equal(t, "search", sent.Header.Get("X-Team"))
	}
}

func TestAModelThatChangesItsLengthIsFatal(t *testing.T) {
	service := embeddingtest.Start(t, options{})
	e := open(t, service.Config(openAIProvider))
	_, err := embed(t, e, "one")
	require.NoError(t, err)
	service.Set(options{Dimensions: 3})
	_, err = embed(t, e, "two")
	require.ErrorContains(t, err, "now gives 3 dimensions, and gave 64 before")
	require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
}

func TestAHashChangesWithTheModelAndNothingElse(t *testing.T) {
	hash := func(config keys) string {
		chunks, err := open(t, keys{provider.NameKey: "openai", provider.URLKey: "http://localhost:1", provider.ModelKey: "m"}, config).Split("text")
		require.NoError(t, err)
		return chunks[0].Hash
	}
	const stored = "5f821db30694ffcefcc4ecc0cae35915132266f12d58250e"
	for _, same := range []keys{{}, {provider.URLKey: "http://localhost:2"}, {provider.APIKeyKey: "k"}, {provider.QueryPrefixKey: "q"}, {chunker.SizeKey: "99"}} {
		require.Equal(t, stored, hash(same), "%v", same)
	}
	seen := map[string]bool{stored: true}
	for _, other := range []keys{
		{provider.ModelKey: "n"},
		{provider.NameKey: "ollama"},
		{provider.VersionKey: "2"},
		{provider.DimensionsKey: "8"},
		{provider.DocumentPrefixKey: "d"},
		{provider.ModelKey: ""},
		{provider.ModelKey: "", provider.URLKey: "http://localhost:2"},
		{provider.URLKey: "http://localhost:1/openai/deployments/a"},
		{provider.URLKey: "http://localhost:1/openai/deployments/b"},
	} {
		require.False(t, seen[hash(other)], "%v", other)
		seen[hash(other)] = true
	}
}

func TestConfigFaults(t *testing.T) {
	for says, config := range map[string]keys{
		"embedding.api.key: OpenAI needs one":             {provider.NameKey: "openai"},
		"embedding.url: use an address":                   {provider.NameKey: "ollama", provider.URLKey: "localhost:11434"},
		"embedding.url: the local model calls no service": {provider.URLKey: "http://localhost:11434"},
		"is in no folder that the worker allows":          {provider.ModelKey: "/models/mine"},
		"chunk.overlap: use at most half":                 {chunker.SizeKey: "100", chunker.OverlapKey: "51"},
	} {
		_, err := build(config)
		require.ErrorContains(t, err, says)
	}
}
