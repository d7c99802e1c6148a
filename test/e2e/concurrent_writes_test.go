package e2e

import (
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// atOnce sends n requests together, and counts their answers by status.
func atOnce(n int, send func(i int) (*http.Response, string)) map[int]int {
	var mu sync.Mutex
	var senders sync.WaitGroup
	statuses := map[int]int{}
	for i := range n {
		senders.Go(func() {
			response, _ := send(i) //nolint:bodyclose // closed already
			mu.Lock()
			defer mu.Unlock()
			statuses[response.StatusCode]++
		})
	}
	senders.Wait()
	return statuses
}

// ifMatch returns a client of the worker that sends that header.
func (w *worker) ifMatch(tags string) *worker {
	conditional := *w
	conditional.header = http.Header{"If-Match": {tags}}
	return &conditional
}

func (w *worker) etag(path string) string {
	w.t.Helper()
	response, answer := w.request(http.MethodGet, path, nil) //nolint:bodyclose // closed already
	require.Regexp(w.t, `^".+"$`, response.Header.Get("ETag"), answer)
	return response.Header.Get("ETag")
}

func TestSimultaneousWritesThroughSeveralWorkers(t *testing.T) {
	s := newStream(t)
	workers := []*worker{s.worker, startWorker(t, s.kafka), startWorker(t, s.kafka)}
	config := s.path("/config")

	require.Equal(t, map[int]int{http.StatusCreated: 1, http.StatusConflict: 8}, atOnce(9, func(i int) (*http.Response, string) {
		return workers[i%3].request(http.MethodPost, "/connectors", map[string]any{"name": s.name, "config": s.config(), "initial_state": "STOPPED"})
	}))

	want := s.config(keys{"name": s.name})
	for i := range 50 {
		want["note."+strconv.Itoa(i)] = "set"
	}
	require.Equal(t, map[int]int{http.StatusOK: 50}, atOnce(50, func(i int) (*http.Response, string) {
		return workers[i%3].request(http.MethodPatch, config, keys{"note." + strconv.Itoa(i): "set"})
	}))
	read := s.etag(config)
	for _, w := range append(workers, startWorker(t, s.kafka)) {
		require.Equal(t, want, decode[keys](t, w.expect(http.StatusOK, http.MethodGet, config, nil)))
		require.Equal(t, read, w.etag(s.path("")))
	}

	// Neither of these changes the config, so neither is in a colleague's way.
	s.expect(http.StatusOK, http.MethodPut, config, want)
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
	require.Equal(t, map[int]int{http.StatusOK: 1, http.StatusPreconditionFailed: 8}, atOnce(9, func(i int) (*http.Response, string) {
		return workers[i%3].ifMatch(read).request(http.MethodPut, config, s.config(keys{"batch.size": strconv.Itoa(i + 1)}))
	}))
	now := s.etag(config)
	require.Contains(t, s.ifMatch(read).expect(http.StatusPreconditionFailed, http.MethodPatch, config, keys{"a": "1"}), "was changed after its config was read")
	s.ifMatch("").expect(http.StatusPreconditionFailed, http.MethodPatch, config, keys{"a": "1"})
	s.ifMatch(read).expect(http.StatusPreconditionFailed, http.MethodDelete, s.path(""), nil)
	require.Equal(t, now, s.etag(config))
	s.ifMatch(read+", W/"+now).expect(http.StatusOK, http.MethodPatch, config, keys{"a": "1"})
	s.ifMatch("*").expect(http.StatusOK, http.MethodPatch, config, keys{"a": "2"})

	// No PATCH brings a deleted connector back, and no conditional PUT does.
	statuses := atOnce(9, func(i int) (*http.Response, string) {
		if i == 4 {
			return workers[i%3].request(http.MethodDelete, s.path(""), nil)
		}
		return workers[i%3].request(http.MethodPatch, config, keys{"b": strconv.Itoa(i)})
	})
	require.Equal(t, 1, statuses[http.StatusNoContent])
	require.Contains(t, s.ifMatch("*").expect(http.StatusPreconditionFailed, http.MethodPut, config, want), "was deleted")
	s.expect(http.StatusNotFound, http.MethodGet, config, nil)
}
