package rest

import (
	"net/http"
	"strings"

	"vecsink/internal/logging"
)

func (a *api) listLoggers(*http.Request) (reply, error) { return ok(a.loggers.All()) }

func (a *api) getLogger(r *http.Request) (reply, error) {
	setting, known := a.loggers.All()[param(r, "logger")]
	if !known {
		return reply{}, failf(http.StatusNotFound, "Logger %s not found.", param(r, "logger"))
	}
	return ok(setting)
}

func (a *api) setLogger(r *http.Request) (reply, error) {
	body, err := readObject(r)
	if err != nil {
		return reply{}, err
	}
	given, _ := body.Get("level")
	logger, level := param(r, "logger"), strings.ToUpper(given.Text())
	switch {
	case given.IsNull():
		return reply{}, failf(http.StatusBadRequest, `the body needs a "level"`)
	case !logging.IsLevel(level):
		return reply{}, failf(http.StatusNotFound, "%s is not one of the levels: %s", given.Describe(), strings.Join(logging.Levels(), ", "))
	case strings.EqualFold(r.URL.Query().Get("scope"), "cluster"):
		return reply{status: http.StatusNoContent}, a.admin.SetClusterLogLevel(r.Context(), logger, level)
	default:
		return ok(a.loggers.Set(logger, level))
	}
}
