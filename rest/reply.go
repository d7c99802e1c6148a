package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"vecsink/internal/jobs"
	"vecsink/internal/worker"
)

type reply struct {
	status   int
	body     any // nil for none
	location string
	etag     string
}

func ok(body any) (reply, error) { return reply{status: http.StatusOK, body: body}, nil }

func (r reply) write(w http.ResponseWriter) {
	if r.location != "" {
		w.Header().Set("Location", r.location)
	}
	if r.etag != "" {
		w.Header().Set("ETag", r.etag)
	}
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // fails only if the client has gone
}

// A statusError is a fault of the request itself.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

func failf(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

func is[T error](err error) bool {
	_, found := errors.AsType[T](err)
	return found
}

func errorReply(err error) reply {
	status := http.StatusInternalServerError
	own, isOwn := errors.AsType[*statusError](err)
	switch {
	case isOwn:
		status = own.status
	case is[*worker.InvalidConfigError](err), is[*jobs.RefusedError](err):
		status = http.StatusBadRequest
	case is[*worker.NotFoundError](err):
		status = http.StatusNotFound
	case errors.Is(err, worker.ErrExists):
		status = http.StatusConflict
	case is[*worker.PreconditionError](err):
		status = http.StatusPreconditionFailed
	case errors.Is(err, worker.ErrTrackingOff):
		status = http.StatusForbidden
	case errors.Is(err, worker.ErrStarting):
		status = http.StatusServiceUnavailable
	}
	return reply{status: status, body: map[string]any{"error_code": status, "message": err.Error()}}
}

func writeError(w http.ResponseWriter, status int, message string) {
	errorReply(&statusError{status, message}).write(w)
}
