package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"

	"vecsink/internal/config/configjson"
	"vecsink/internal/jobs"
	"vecsink/internal/jobs/dlq"
	"vecsink/internal/jobs/replay"
	"vecsink/internal/jobs/try"
	"vecsink/internal/jobs/verify"
)

// jobRoutes adds the routes behind diff, try, verify and dlq.
func (a *api) jobRoutes(r chi.Router) {
	busy := new(sync.Map)
	r.Method(http.MethodPost, "/try", a.serve(a.try))
	r.Method(http.MethodPost, "/connectors/{name}/diff", a.serve(func(r *http.Request) (reply, error) {
		config, err := a.readConfig(r)
		if err != nil {
			return reply{}, err
		}
		difference, err := a.admin.Diff(r.Context(), param(r, "name"), config)
		return reply{status: http.StatusOK, body: difference}, err
	}))
	r.Method(http.MethodGet, "/connectors/{name}/dead-letters", a.serve(a.deadLetters))
	r.Method(http.MethodPost, "/connectors/{name}/dead-letters/replay", serveLong(a, busy, replay.Run))
	r.Method(http.MethodPost, "/connectors/{name}/verify", serveLong(a, busy, verify.Run))
}

// readOptions reads a body that may be left out. It refuses members that it does not know,
// as a misspelt "dry_run" must not write.
func readOptions(r *http.Request, options any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(options)
	switch {
	case err == nil, errors.Is(err, io.EOF):
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that leaves
		return nil
	case is[*http.MaxBytesError](err):
		return failf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", maxBodyBytes)
	default:
		return failf(http.StatusBadRequest, "the request's body: %v", err)
	}
}

func (a *api) try(r *http.Request) (reply, error) {
	var body struct {
		Config json.RawMessage `json:"config"`
		try.Samples
	}
	if err := readOptions(r, &body); err != nil {
		return reply{}, err
	}
	object, err := configjson.Object(body.Config)
	if err != nil {
		return reply{}, failf(http.StatusBadRequest, `the body's "config": %v`, err)
	}
	config, err := a.flatConfig(object)
	if err == nil {
		config, err = a.admin.Unmask(r.Context(), config)
	}
	if err != nil {
		return reply{}, err
	}
	trial, err := try.Run(r.Context(), a.sessions, config, body.Samples)
	if err != nil {
		return reply{}, err
	}
	verdict := a.admin.Review(config)
	trial.Notes = append(trial.Notes, verdict.Warnings...)
	if refusal := verdict.Err(); refusal != nil {
		trial.Error = strings.TrimSpace(refusal.Error() + "\n" + trial.Error)
	}
	return reply{status: http.StatusOK, body: trial}, nil
}

func countParam(r *http.Request, name string, unset, minimum, maximum int) (int, error) {
	if !r.URL.Query().Has(name) {
		return unset, nil
	}
	count, err := strconv.Atoi(r.URL.Query().Get(name))
	if err != nil || count < minimum || count > maximum {
		return 0, failf(http.StatusBadRequest, "%s is a number from %d to %d", name, minimum, maximum)
	}
	return count, nil
}

func (a *api) deadLetters(r *http.Request) (reply, error) {
	limit, badLimit := countParam(r, "limit", 10_000, 1, 1_000_000)
	examples, badExamples := countParam(r, "examples", 3, 0, 100)
	v, err := a.sessions.Handle(r.Context(), param(r, "name"))
	if err := errors.Join(badLimit, badExamples, err); err != nil {
		return reply{}, err
	}
	session, err := v.Try(r.Context())
	if err != nil {
		return reply{}, err
	}
	defer session.Close()
	deadLetters, err := dlq.List(r.Context(), session, dlq.Options{Limit: limit, Examples: examples})
	return reply{status: http.StatusOK, body: deadLetters}, err
}

// serveLong answers with a stream of events, for as long as the work takes. A connector has
// one such request at a time on each worker.
func serveLong[Options any](a *api, busy *sync.Map, work func(context.Context, jobs.Connector, Options, jobs.Observer) (*jobs.Result, error)) http.Handler {
	run := func(r *http.Request, events *eventStream) (*jobs.Result, error) {
		var options Options
		if err := errors.Join(readOptions(r, &options), whileStarting(r.Context(), a.health.AwaitState)); err != nil {
			return nil, err
		}
		v, err := a.sessions.Handle(r.Context(), param(r, "name"))
		if err != nil {
			return nil, err
		}
		if _, taken := busy.LoadOrStore(v.Name(), nil); taken {
			return nil, failf(http.StatusConflict, "a verify or a replay of %s is running; wait until it is done", v.Name())
		}
		defer busy.Delete(v.Name())
		return work(r.Context(), v, options, events)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		events := &eventStream{w: w}
		defer events.stop()
		result, err := run(r, events)
		if err != nil && r.Context().Err() == nil && errorReply(err).status >= http.StatusInternalServerError {
			a.log.Warn("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		}
		events.finish(result, err)
	})
}
