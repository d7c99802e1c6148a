package rest

import (
	"net/http"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/worker"
)

func etag(revision string) string { return `"` + revision + `"` }

// readTagged is read for an aspect that holds the config, with the config's revision as the ETag.
func (a *api) readTagged(aspect func(worker.View) any) handler {
	return func(r *http.Request) (reply, error) {
		v, err := a.connectors.Get(r.Context(), param(r, "name"))
		if err != nil {
			return reply{}, err
		}
		return reply{status: http.StatusOK, body: aspect(v), etag: etag(v.Revision())}, nil
	}
}

// ifMatch returns the condition of the request's If-Match header. A weak tag matches too, as a proxy
// that compresses a reply marks its tag so.
func ifMatch(r *http.Request) worker.Precondition {
	lines := r.Header.Values("If-Match")
	if lines == nil {
		return nil
	}
	tags := connector.SplitList(strings.Join(lines, ","))
	return func(revision string) bool {
		return slices.ContainsFunc(tags, func(tag string) bool { return tag == "*" || strings.TrimPrefix(tag, "W/") == etag(revision) })
	}
}
