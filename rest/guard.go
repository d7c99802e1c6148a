package rest

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"vecsink/internal/network/loopback"
)

// guard wraps the routes in the listener's host, origin and login checks.
func (c *Config) guard(l listener, routes http.Handler) http.Handler {
	handler := c.cors.guard(c.auth.guard(l.ownRoutes(routes)))
	if loopback.IsLoopback(l.Host) && !c.authenticates(l) {
		return onlyOwnHost(handler, c.own.String(advertisedHostKey))
	}
	return handler
}

// ownRoutes hides the routes that belong to other listeners.
func (l listener) ownRoutes(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admin := strings.HasPrefix(routePath(r), "/admin/"); admin && !l.admin || !admin && !l.api {
			writeError(w, http.StatusNotFound, "HTTP 404 Not Found")
			return
		}
		routes.ServeHTTP(w, r)
	})
}

// onlyOwnHost guards against DNS rebinding, where a web page points its own host name at 127.0.0.1 to pass as the same origin.
func onlyOwnHost(next http.Handler, advertised string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if !loopback.IsLoopback(host) && (advertised == "" || !strings.EqualFold(host, advertised)) {
			writeError(w, http.StatusForbidden, fmt.Sprintf("without authentication this server answers only to localhost and its %s, not to the host %q", advertisedHostKey, r.Host))
			return
		}
		next.ServeHTTP(w, r)
	})
}
