package weaviate

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
)

// A real node is in this state for a few milliseconds, so a fake holds it there.
func TestANodeThatReplaysItsLogDoesNotPassForAnEmptyOne(t *testing.T) {
	var ready, exists atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/ready") && ready.Load():
			exists.Store(true) // it caught up just after it was first asked
		case strings.HasSuffix(r.URL.Path, "/ready"):
			w.WriteHeader(http.StatusServiceUnavailable)
		case strings.Contains(r.URL.Path, "/schema/") && exists.Load():
			_, _ = io.WriteString(w, `{"class": "Items"}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	s := settings{headers: http.Header{}, host: connector.NewHost()}
	require.NoError(t, s.readURL(server.URL))
	c, doc := newClient(s), &connector.Document{Collection: "Items"}
	defer c.http.CloseIdleConnections()

	require.ErrorContains(t, c.confirmAbsent(t.Context(), "Items", io.EOF), "not ready")
	require.ErrorContains(t, c.checkLoaded(t.Context(), doc), "not ready")
	ready.Store(true)
	require.ErrorContains(t, c.checkLoaded(t.Context(), doc), "has not loaded the collection Items")
}
