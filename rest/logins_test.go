package rest

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFailedLoginsAreLimitedForEachClient(t *testing.T) {
	config, err := parseLines("rest.auth.tokens=right")
	require.NoError(t, err)
	config.auth.failures.Cost = time.Hour
	handler := config.guard(config.listeners[0], http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	ask := func(from, path, credentials string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		r.RemoteAddr, r.Header = from, http.Header{"Authorization": {credentials}, "X-Forwarded-For": {credentials}}
		handler.ServeHTTP(w, r)
		return w
	}
	for first, same := range map[string]string{
		"192.0.2.1:1000": "[::ffff:192.0.2.1]:1001", "192.0.2.2:1000": "192.0.2.2:1001",
		"[2001:db8:0:1::1]:1000": "[2001:db8:0:1::2]:1000", "[2001:db8:0:2::1]:1000": "[2001:db8:0:2:1::]:1000", "127.0.0.1:1000": "[::1]:1000",
	} {
		for range config.auth.failures.Free {
			require.Equal(t, http.StatusUnauthorized, ask(first, "/connectors", "").Code)
			require.Equal(t, http.StatusOK, ask(first, "/connectors", "Bearer right").Code)
			require.Equal(t, http.StatusUnauthorized, ask(first, "/connectors", "Bearer wrong").Code)
		}
		for _, credentials := range []string{"Bearer wrong", "Bearer right", "Basic YTpi"} {
			answer := ask(same, "/connectors", credentials)
			require.Equal(t, http.StatusTooManyRequests, answer.Code, first)
			require.Regexp(t, `^\d+$`, answer.Header().Get("Retry-After"))
		}
		require.Equal(t, http.StatusOK, ask(same, "/health", "Bearer wrong").Code)
	}
}
