// Package loopback protects HTTP servers that trust whoever reaches them on
// localhost. A web page can reach them too, through its visitor's browser.
package loopback

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// A Refusal writes the reply to a request that was turned away.
type Refusal func(w http.ResponseWriter, status int, message string)

// IsLoopback reports whether host, with or without a port, is "localhost" or a
// loopback address. It resolves no names: their owners decide where they point.
// An empty host means every interface, so it is not loopback.
func IsLoopback(host string) bool {
	if bare, _, err := net.SplitHostPort(host); err == nil {
		host = bare
	}
	if strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil && addr.IsLoopback()
}

// Guard is [SameOrigin] for a server that listens on loopback. It also refuses
// a foreign Host header, the mark of a page whose own name was pointed at
// 127.0.0.1 to pass as the same origin (DNS rebinding).
func Guard(next http.Handler, refuse Refusal) http.Handler {
	next = SameOrigin(next, refuse)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsLoopback(r.Host) {
			refuse.forbid(w, fmt.Sprintf("this server answers only to localhost, not to the host %q", r.Host))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// SameOrigin refuses what a browser sends for a page of another origin. Clients
// that are not browsers pass, and so does a user who follows a link. Unlike
// [http.CrossOriginProtection] it refuses reads too, because Weaviate lets every
// origin see its replies. A nil refuse answers in plain text.
func SameOrigin(next http.Handler, refuse Refusal) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if crossOrigin(r) {
			refuse.forbid(w, "cross-origin requests from a browser are refused")
			return
		}
		next.ServeHTTP(w, r)
	})
}

func crossOrigin(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		// Old browsers, and all of them over plain HTTP to another machine, send only Origin.
		origin := r.Header.Get("Origin")
		if origin == "" {
			return false
		}
		u, err := url.Parse(origin)
		return err != nil || !strings.EqualFold(u.Host, r.Host)
	default:
		followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
		return !followsLink
	}
}

func (refuse Refusal) forbid(w http.ResponseWriter, message string) {
	if refuse == nil {
		http.Error(w, message, http.StatusForbidden)
		return
	}
	refuse(w, http.StatusForbidden, message)
}
