package rest

import (
	"net/http"
	"slices"

	"vecsink/internal/worker/overview"
)

const (
	livePath  = "/health/live"
	readyPath = "/health/ready"
)

// isProbe reports whether the request is one that needs no login.
func isProbe(r *http.Request) bool {
	return r.Method == http.MethodGet && slices.Contains([]string{"/health", livePath, readyPath}, routePath(r))
}

// live succeeds even while Kafka or a store is down, as restarting the worker would fix neither.
func (*api) live(w http.ResponseWriter, _ *http.Request) {
	reply{status: http.StatusOK, body: map[string]string{"status": "live"}}.write(w)
}

func (a *api) ready(w http.ResponseWriter, _ *http.Request) {
	if a.health.InCluster() {
		reply{status: http.StatusOK, body: map[string]string{"status": "ready"}}.write(w)
	} else {
		reply{status: http.StatusServiceUnavailable, body: map[string]string{"status": "not ready"}}.write(w)
	}
}

func (a *api) overview(r *http.Request) (reply, error) {
	return ok(map[string][]overview.Connector{"connectors": a.monitor.Overviews(r.Context(), a.connectors.List(r.Context())...)})
}

func (a *api) connectorOverview(r *http.Request) (reply, error) {
	v, err := a.connectors.Get(r.Context(), param(r, "name"))
	if err != nil {
		return reply{}, err
	}
	return ok(a.monitor.Overviews(r.Context(), v)[0])
}
