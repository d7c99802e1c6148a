package rest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/network/loopback"
)

const (
	originsKey = "access.control.allow.origin"
	methodsKey = "access.control.allow.methods"
)

var corsKeys = []connector.Key{
	{Name: originsKey, Type: connector.List, Doc: "Origins whose web pages may use the API, such as `https://ui.example`. Patterns and `*` match nothing, and raise a warning."},
	{Name: methodsKey, Type: connector.List, Doc: "The methods that those pages may use. Unset: `GET,POST,HEAD`."},
}

// cors holds the cross-origin rules.
type cors struct{ origins, methods []string }

func (c *Config) parseCORS() cors {
	allowed := cors{methods: connector.SplitList(strings.ToUpper(c.own.String(methodsKey)))}
	if allowed.methods == nil {
		allowed.methods = []string{http.MethodGet, http.MethodPost, http.MethodHead}
	}
	for _, given := range c.own.List(originsKey) {
		origin := strings.TrimSuffix(strings.ToLower(given), "/")
		if u, err := url.Parse(origin); err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
			c.warn("%s: %q is left out; list each origin in full, such as https://ui.example, as its pages get control of every connector", originsKey, given)
			continue
		}
		allowed.origins = append(allowed.origins, origin)
	}
	return allowed
}

// guard refuses browsers' requests for other origins, except the listed ones. It
// answers their preflights itself, as those carry no credentials.
func (c cors) guard(next http.Handler) http.Handler {
	others := loopback.SameOrigin(next, writeError)
	unlisted := loopback.SameOrigin(next, func(w http.ResponseWriter, status int, _ string) {
		writeError(w, status, "pages of this origin may use only "+strings.Join(c.methods, ", ")+"; see "+methodsKey)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, method := r.Header.Get("Origin"), r.Method
		asked := r.Header.Get("Access-Control-Request-Method")
		preflight := method == http.MethodOptions && asked != ""
		if preflight {
			method = asked
		}
		header := w.Header()
		if len(c.origins) > 0 {
			header.Add("Vary", "Origin")
		}
		if !slices.Contains(c.origins, origin) {
			others.ServeHTTP(w, r)
			return
		}
		if !slices.Contains(c.methods, method) {
			unlisted.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true")
		if !preflight {
			header.Set("Access-Control-Expose-Headers", "ETag")
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Methods", strings.Join(c.methods, ", "))
		header.Set("Access-Control-Allow-Headers", "Accept, Authorization, Content-Type, If-Match, X-Requested-With")
		header.Set("Access-Control-Max-Age", "1800")
		w.WriteHeader(http.StatusNoContent)
	})
}
