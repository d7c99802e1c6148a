package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestAnItemRefusedForOverloadHoldsTheOffsetAndLosesToANewerOne(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	stored, refusals, overloaded := map[string]string{}, 0, true
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/_bulk" {
			fmt.Fprint(w, map[bool]string{true: `{"version": {"number": "9.2.0"}}`, false: `{"items": {"mappings": {"properties": {"v": {"type": "text"}}}}}`}[r.URL.Path == "/"])
			return
		}
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		var items []string
		for lines := strings.Split(strings.TrimSpace(string(body)), "\n"); len(lines) > 1; lines = lines[2:] {
			if id := decode[map[string]props](t, lines[0])["index"]["_id"].(string); id == "b" && overloaded {
				refusals++
				items = append(items, `{"index": {"status": 429, "error": {"type": "es_rejected_execution_exception", "reason": "queue is full"}}}`)
			} else {
				stored[id], items = lines[1], append(items, `{"index": {"status": 201}}`)
			}
		}
		fmt.Fprintf(w, `{"items": [%s]}`, strings.Join(items, ","))
	}))
	defer server.Close()

	s := streamOn(t, testenv.Broker(t), nil, 1)
	s.produce(kv("a", `{"v":"a"}`), kv("b", `{"v":"old"}`), kv("c", `{"v":"c"}`))
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), merged(s.tolerant(), keys{
		"connector.class": "ElasticsearchSinkConnector", "topics": s.name, "connection.url": server.URL, "collection.mapping": "items",
		"late.write.window.ms": "100",
	}))
	s.awaitTasks(s.name, "RUNNING", "queue is full")
	require.LessOrEqual(t, s.committed(), int64(1))
	s.produce(kv("b", `{"v":"new"}`))
	mu.Lock()
	overloaded = false
	mu.Unlock()
	s.drain()

	mu.Lock()
	defer mu.Unlock()
	require.Greater(t, refusals, 1)
	require.Equal(t, map[string]string{"a": `{"v":"a"}`, "b": `{"v":"new"}`, "c": `{"v":"c"}`}, stored)
	require.Empty(t, s.deadLetters())
}
