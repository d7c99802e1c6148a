package embedder

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/embedding/caller"
	"vecsink/internal/embedding/provider"
	"vecsink/test/embeddingtest"
)

// embedWithRetries tries again after transient errors, as a task does, and returns them too.
func embedWithRetries(t *testing.T, e *Embedder, texts ...string) (chunks []*Chunk, waits []error) {
	for {
		chunks, err := embed(t, e, texts...)
		if err == nil {
			return chunks, waits
		}
		require.Equal(t, connector.Transient, connector.ClassOf(err, connector.Transient), err)
		waits = append(waits, err)
		require.Less(t, len(waits), 1000, err)
	}
}

func crashingIf(crashes func(text string) bool) options {
	return options{Intercept: func(r embeddingtest.Request) *fault {
		if slices.ContainsFunc(r.Texts, crashes) {
			return &fault{Status: http.StatusInternalServerError, Message: "failed to encode response: json: unsupported value: NaN"}
		}
		return nil
	}}
}

func TestARequestAboveTheMinutesQuotaIsSplit(t *testing.T) {
	const quota = 100
	var mu sync.Mutex
	spent, tooLarge := 0, 0
	server := embeddingtest.Start(t, options{Intercept: func(r embeddingtest.Request) *fault {
		mu.Lock()
		defer mu.Unlock()
		tokens := 2 * len(r.Texts)
		if tokens > quota {
			tooLarge++
			return &fault{Status: http.StatusTooManyRequests, Type: "tokens", Message: fmt.Sprintf("Request too large for text-embedding-3-small in organization "+
				"org-x on tokens per min (TPM): Limit %d, Requested %d. The input or output tokens must be reduced in order to run successfully.", quota, tokens)}
		}
		spent += tokens
		if spent > quota {
			spent = 0 // as if the caller had waited
			return &fault{Status: http.StatusTooManyRequests, Type: "tokens", Message: "Rate limit reached for text-embedding-3-small on tokens per min (TPM)"}
		}
		return nil
	}})
	chunks, waits := embedWithRetries(t, open(t, server.Config("openai")), numbered(250, "text")...)
	requireOwnVectors(t, chunks...)
	require.NotEmpty(t, waits)
	require.Len(t, server.Texts(), 250, "none is paid for twice")
	require.Equal(t, 1, tooLarge)
}

func TestAChunkAboveTheQuotaIsNoBadRecord(t *testing.T) {
	server := embeddingtest.Start(t, options{Intercept: func(embeddingtest.Request) *fault {
		return &fault{Status: http.StatusTooManyRequests, Message: "Request too large for m on tokens per min (TPM): Limit 0, Requested 9."}
	}})
	_, err := embed(t, open(t, server.Config("openai")), "one", "two")
	require.ErrorContains(t, err, "raise the quota")
	require.Equal(t, connector.Transient, connector.ClassOf(err, connector.Transient))
}

func TestATextThatAlwaysCrashesTheServiceBecomesABadRecord(t *testing.T) {
	server := embeddingtest.Start(t, crashingIf(func(text string) bool { return strings.Contains(text, "poison") }))
	chunks, waits := embedWithRetries(t, open(t, server.Config("ollama")), append([]string{"a long text with poison somewhere in the middle of it"}, numbered(50, "text")...)...)
	require.True(t, connector.IsRecordsFault(chunks[0].Err), chunks[0].Err)
	require.ErrorContains(t, chunks[0].Err, "500")
	requireOwnVectors(t, chunks[1:]...)
	require.ErrorContains(t, waits[len(waits)-1], "fails on this text and takes others")
}

func TestAServiceThatCrashesAtRandomMakesNoBadRecord(t *testing.T) {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	server := embeddingtest.Start(t, options{Intercept: func(embeddingtest.Request) *fault {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(2) == 0 {
			return &fault{Status: http.StatusInternalServerError}
		}
		return nil
	}})
	e := open(t, server.Config("openai"))
	for _, text := range numbered(200, "text") {
		chunks, _ := embedWithRetries(t, e, text)
		requireOwnVectors(t, chunks...)
	}
}

func TestAServiceThatCrashesOnEverythingMakesNoBadRecord(t *testing.T) {
	e := open(t, embeddingtest.Start(t, crashingIf(func(string) bool { return true })).Config("openai"))
	for range 3 * caller.PoisonThreshold {
		_, err := embed(t, e, "one")
		require.Error(t, err)
		require.False(t, connector.IsRecordsFault(err))
	}
}

func TestAServiceThatCrashesOnLongTextsGetsThemInParts(t *testing.T) {
	server := embeddingtest.Start(t, crashingIf(func(text string) bool { return len(text) > 100 }))
	chunks, _ := embedWithRetries(t, open(t, server.Config("openai")), strings.Join(numbered(20, "word"), " "))
	require.NoError(t, chunks[0].Err)
	require.Len(t, chunks[0].Vector, embeddingtest.DefaultDimensions)
}

func TestAnOllamaWithoutTheRouteIsToldItsVersion(t *testing.T) {
	old := httptest.NewServer(http.NotFoundHandler())
	defer old.Close()
	_, err := embed(t, open(t, keys{provider.NameKey: ollamaProvider, provider.URLKey: old.URL}), "text")
	require.ErrorContains(t, err, "Ollama is 0.3.4 or later")
	require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
}
