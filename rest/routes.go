package rest

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"vecsink/internal/logging"
	"vecsink/internal/version"
	"vecsink/internal/worker"
	"vecsink/internal/worker/state"
)

// The timeouts that Connect uses.
const (
	requestTimeout = 90 * time.Second
	startupWait    = 10 * time.Second
)

// api holds the parts of the worker that the routes call.
type api struct {
	compiler     worker.Compiler
	health       *worker.Health
	connectors   *worker.Connectors
	admin        *worker.Admin
	offsets      *worker.Offsets
	activeTopics *worker.ActiveTopics
	monitor      *worker.Monitor
	sessions     *worker.Sessions
	loggers      *logging.Loggers

	reveal bool // whether replies show secrets
	log    *slog.Logger
}

func newAPI(w *worker.Worker, reveal bool, log *slog.Logger) *api {
	return &api{
		compiler: w.Compiler, health: w.Health, connectors: w.Connectors, admin: w.Admin, offsets: w.Offsets,
		activeTopics: w.ActiveTopics, monitor: w.Monitor, sessions: w.Sessions, loggers: w.Loggers,
		reveal: reveal, log: log,
	}
}

func (a *api) routes() chi.Router {
	r := chi.NewRouter()
	r.Use(routeByEscapedPath)
	r.NotFound(func(w http.ResponseWriter, _ *http.Request) { writeError(w, http.StatusNotFound, "HTTP 404 Not Found") })
	r.MethodNotAllowed(func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusMethodNotAllowed, "HTTP 405 Method Not Allowed")
	})
	r.Get("/health", a.checkHealth)
	r.Get(livePath, a.live)
	r.Get(readyPath, a.ready)
	r.Get("/metrics", a.metrics())
	route := func(method, pattern string, h handler) { r.Method(method, pattern, a.serve(h)) }

	route(http.MethodGet, "/", a.root)
	route(http.MethodGet, "/overview", a.overview)

	route(http.MethodGet, "/connectors", a.listConnectors)
	route(http.MethodPost, "/connectors", a.createConnector)
	route(http.MethodGet, "/connectors/{name}", a.readTagged(a.info))
	route(http.MethodDelete, "/connectors/{name}", a.deleteConnector)
	route(http.MethodGet, "/connectors/{name}/config", a.readTagged(a.config))
	route(http.MethodPut, "/connectors/{name}/config", a.putConfig)
	route(http.MethodPatch, "/connectors/{name}/config", a.patchConfig)
	route(http.MethodGet, "/connectors/{name}/tasks", a.read(a.tasks))
	route(http.MethodGet, "/connectors/{name}/tasks-config", a.read(a.tasksConfig))

	route(http.MethodGet, "/connectors/{name}/status", a.read(status))
	route(http.MethodGet, "/connectors/{name}/overview", a.connectorOverview)
	route(http.MethodGet, "/connectors/{name}/tasks/{task}/status", a.taskStatus)
	route(http.MethodPut, "/connectors/{name}/pause", a.setTarget(state.Paused, http.StatusAccepted))
	route(http.MethodPut, "/connectors/{name}/resume", a.setTarget(state.Started, http.StatusAccepted))
	route(http.MethodPut, "/connectors/{name}/stop", a.setTarget(state.Stopped, http.StatusNoContent))
	route(http.MethodPost, "/connectors/{name}/restart", a.restart)
	route(http.MethodPost, "/connectors/{name}/tasks/{task}/restart", a.restartTask)
	route(http.MethodGet, "/connectors/{name}/topics", a.topics)
	route(http.MethodPut, "/connectors/{name}/topics/reset", a.resetTopics)

	route(http.MethodGet, "/connectors/{name}/offsets", a.getOffsets)
	route(http.MethodPatch, "/connectors/{name}/offsets", a.alterOffsets)
	route(http.MethodDelete, "/connectors/{name}/offsets", a.resetOffsets)

	route(http.MethodPost, "/connectors/{name}/search", a.search)

	a.jobRoutes(r)

	route(http.MethodGet, "/connector-plugins", a.listPlugins)
	route(http.MethodGet, "/connector-plugins/{plugin}/config", a.pluginConfig)
	route(http.MethodPut, "/connector-plugins/{plugin}/config/validate", a.validate)

	route(http.MethodGet, "/admin/loggers", a.listLoggers)
	route(http.MethodGet, "/admin/loggers/{logger}", a.getLogger)
	route(http.MethodPut, "/admin/loggers/{logger}", a.setLogger)
	return r
}

// routeByEscapedPath lets a name hold a slash or a percent sign, and a path end in a slash.
func routeByEscapedPath(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		chi.RouteContext(r.Context()).RoutePath = routePath(r)
		next.ServeHTTP(w, r)
	})
}

func routePath(r *http.Request) string { return "/" + strings.Trim(r.URL.EscapedPath(), "/") }

func param(r *http.Request, name string) string {
	value, _ := url.PathUnescape(chi.URLParam(r, name)) // the server has parsed the path already
	return value
}

// flag reads a query parameter as Java does: only "true", in any case, is true.
func flag(r *http.Request, name string, unset bool) bool {
	if !r.URL.Query().Has(name) {
		return unset
	}
	return strings.EqualFold(r.URL.Query().Get(name), "true")
}

// A handler's reply is written as JSON, and its error as Connect's error body.
type handler func(r *http.Request) (reply, error)

func (a *api) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		var answer reply
		err := whileStarting(ctx, a.health.AwaitState)
		if err == nil {
			answer, err = h(r.WithContext(ctx))
		}
		if err != nil {
			answer = errorReply(err)
		}
		if answer.status >= http.StatusInternalServerError {
			a.log.Warn("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		}
		answer.write(w)
	})
}

// whileStarting gives a worker that is still starting up to startupWait.
func whileStarting(ctx context.Context, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startupWait)
	defer cancel()
	return wait(ctx)
}

func (a *api) root(*http.Request) (reply, error) {
	return ok(map[string]string{
		"version":          version.ConnectAPI + "-vecsink-" + version.Version(),
		"commit":           version.Commit(),
		"kafka_cluster_id": a.health.ClusterID(),
	})
}

func (a *api) checkHealth(w http.ResponseWriter, r *http.Request) {
	code, condition, message := http.StatusOK, "healthy", "Worker has completed startup and is ready to handle requests."
	if err := whileStarting(r.Context(), a.health.Check); errors.Is(err, worker.ErrStarting) {
		code, condition, message = http.StatusServiceUnavailable, "starting", err.Error()
	} else if err != nil {
		code, condition, message = http.StatusInternalServerError, "unhealthy", err.Error()
	}
	reply{status: code, body: map[string]string{"status": condition, "message": message}}.write(w)
}
