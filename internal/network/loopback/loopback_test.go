package loopback_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"vecsink/internal/network/loopback"
)

func TestIsLoopback(t *testing.T) {
	for _, host := range []string{"localhost", "LocalHost:8083", "localhost.", "127.0.0.1", "127.8.0.1:80", "::1", "[::1]", "[::1]:80"} {
		assert.True(t, loopback.IsLoopback(host), host)
	}
	for _, host := range []string{"", ":8083", "0.0.0.0", "[::]:80", "192.0.2.1", "localhost.example", "127.0.0.1.example:80"} {
		assert.False(t, loopback.IsLoopback(host), host)
	}
}

func TestGuard(t *testing.T) {
	type headers = map[string]string
	const self = "localhost:8083"
	for name, c := range map[string]struct {
		method, host string
		headers      headers
		allowed      bool
	}{
		"curl":                {"PUT", self, nil, true},
		"own page":            {"PUT", self, headers{"Origin": "http://" + self, "Sec-Fetch-Site": "same-origin"}, true},
		"own page, old":       {"PUT", self, headers{"Origin": "http://" + self}, true},
		"address bar":         {"GET", self, headers{"Sec-Fetch-Site": "none"}, true},
		"link":                {"GET", self, headers{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, true},
		"form":                {"POST", self, headers{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, false},
		"frame":               {"GET", self, headers{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, false},
		"read":                {"GET", self, headers{"Origin": "http://site.example"}, false},
		"other local port":    {"POST", self, headers{"Origin": "http://localhost:3000", "Sec-Fetch-Site": "same-site"}, false},
		"opaque origin":       {"POST", self, headers{"Origin": "null"}, false},
		"name that points in": {"GET", "site.example:8083", headers{"Sec-Fetch-Site": "same-origin"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			request := httptest.NewRequest(c.method, "/", nil)
			request.Host = c.host
			for key, value := range c.headers {
				request.Header.Set(key, value)
			}
			reached, reply := false, httptest.NewRecorder()
			loopback.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true }), nil).ServeHTTP(reply, request)
			assert.Equal(t, c.allowed, reached)
			assert.Equal(t, !c.allowed, reply.Code == http.StatusForbidden)
		})
	}
}

func TestGuardLetsTheServerWordTheRefusal(t *testing.T) {
	reply := httptest.NewRecorder()
	loopback.Guard(http.NotFoundHandler(), func(w http.ResponseWriter, status int, message string) {
		fmt.Fprintf(w, "%d: %s", status, message)
	}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://site.example/", nil))
	assert.Equal(t, `403: this server answers only to localhost, not to the host "site.example"`, reply.Body.String())
}
