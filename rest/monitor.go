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

// live holds while Kafka or a store is away, as a restart would mend neither.
func (*api) live(w http.ResponseWriter, _ *http.Request) {
	reply{status: http.StatusOK, body: map[string]string{"status": "live"}}.write(w)
}

func (a *api) ready(w http.ResponseWriter, _ *http.Request) {
	if a.worker.InCluster() {
		reply{status: http.StatusOK, body: map[string]string{"status": "ready"}}.write(w)
	} else {
		reply{status: http.StatusServiceUnavailable, body: map[string]string{"status": "not ready"}}.write(w)
	}
}

func (a *api) overview(r *http.Request) (reply, error) {
	return ok(map[string][]overview.Connector{"connectors": a.worker.Overviews(r.Context(), a.worker.Connectors(r.Context())...)})
}

func (a *api) connectorOverview(r *http.Request) (reply, error) {
	v, err := a.worker.Connector(r.Context(), param(r, "name"))
	if err != nil {
		return reply{}, err
	}
	return ok(a.worker.Overviews(r.Context(), v)[0])
}
