//go:build full

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// A frozen worker's connection stays open, so Weaviate stores its batch whenever the vectorizer answers.
func TestFullABatchThatAVectorizerHoldsPastTheWindowIsRepaired(t *testing.T) {
	t.Parallel()
	var isHolding atomic.Bool
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Texts []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		if slices.Contains(request.Texts, "old") && isHolding.CompareAndSwap(false, true) {
			<-released
		}
		vectors := slices.Repeat([][]int{{1, 1}}, len(request.Texts))
		_ = json.NewEncoder(w).Encode(map[string]any{"embeddings": map[string]any{"float": vectors}})
	}))
	defer service.Close()
	defer release()

	session := keys{"session.timeout.ms": "3000", "consumer.session.timeout.ms": "3000"}
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t), 1, session)
	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "vectorizer": "text2vec-cohere", "properties": [{"name": "text", "dataType": ["text"]}],
		"moduleConfig": {"text2vec-cohere": {"baseURL": "`+service.URL+`", "vectorizeClassName": false}}}`)
	s.connect(byKey, keys{"weaviate.headers": "X-Cohere-Api-Key=key", "late.write.window.ms": "500", "write.timeout.ms": "20000"})
	s.drain(kv("a", `{"text": "first"}`))
	s.produce(kv("a", `{"text": "old"}`))
	require.Eventually(t, isHolding.Load, testenv.Timeout, 10*time.Millisecond)
	s.signal(syscall.SIGSTOP)

	s.produce(kv("a", `{"text": "new"}`))
	s.worker = startWorker(t, s.kafka, session)
	testenv.Eventually(t, testenv.Timeout, func() error {
		if text := s.store.Objects(t, s.collection)[idOf("a")].Properties["text"]; text != "new" {
			return fmt.Errorf("the text is %q", text)
		}
		return nil
	})
	time.Sleep(2 * time.Second) // well past the window
	release()
	time.Sleep(time.Second) // for the old batch to be stored
	t.Log("before the repair:", s.store.Objects(t, s.collection)[idOf("a")].Properties)
	requireObjects(t, map[string]props{"a": {"text": "new"}}, s.settle())
}
