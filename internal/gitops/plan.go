package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"vecsink/internal/worker"
	"vecsink/internal/worker/state"
)

// A Caller sends body to a worker's route, and decodes the answer into reply. Either may be nil.
type Caller func(ctx context.Context, method, path string, body, reply any) error

// A Refusal is a Caller's error for a request that the worker answered.
type Refusal interface {
	error
	HTTPStatus() int
}

// The actions of a [Step].
const (
	Create    = "create"
	Update    = "update"
	Delete    = "delete"
	Unchanged = "unchanged"
	// Keep is for a connector that no file declares, and that stays.
	Keep = "keep"
)

// A Step makes one connector match its file. Its JSON form holds no secret.
type Step struct {
	Name    string             `json:"name"`
	File    string             `json:"file,omitempty"`
	Action  string             `json:"action"`
	Changes []worker.KeyChange `json:"changes,omitempty"`
	// State is the one that the connector has afterwards, and WasState the one before, if that differs.
	State    string `json:"state,omitempty"`
	WasState string `json:"was_state,omitempty"`
	// Foreign says that a kept connector is of a class that vecsink does not run.
	Foreign bool `json:"foreign,omitempty"`
	Applied bool `json:"applied,omitempty"`

	config map[string]string
}

// Differs reports whether the step changes anything.
func (s *Step) Differs() bool { return s.Action != Unchanged && s.Action != Keep }

func route(name, rest string) string { return "/connectors/" + url.PathEscape(name) + rest }

// Plan has the worker check each connector and compare it with its own. Deletions come last.
func Plan(ctx context.Context, call Caller, connectors []Connector, prune bool) (steps []*Step, problems Problems, err error) {
	var others map[string]struct{ Info struct{ Type string } }
	if err := call(ctx, http.MethodGet, "/connectors?expand=info", nil, &others); err != nil {
		return nil, nil, err
	}
	for _, c := range connectors {
		delete(others, c.Name())
		var d worker.Difference
		err := call(ctx, http.MethodPost, route(c.Name(), "/diff"), c.Config, &d)
		refusal, refused := errors.AsType[Refusal](err)
		switch {
		case refused && (refusal.HTTPStatus() == http.StatusBadRequest || refusal.HTTPStatus() == http.StatusRequestEntityTooLarge):
			d.Errors = []string{err.Error()}
		case err != nil:
			return nil, nil, err
		}
		problems.add(c, false, d.Errors...)
		problems.add(c, true, d.Warnings...)
		step := &Step{Name: c.Name(), File: c.File, Action: Unchanged, Changes: d.Changes, State: cmp.Or(c.State, d.State, c.InitialState, state.Running), config: c.Config}
		if step.State != d.State {
			step.WasState = d.State
		}
		if !d.Exists {
			step.Action = Create
		} else if len(d.Changes) > 0 || step.WasState != "" {
			step.Action = Update
		}
		steps = append(steps, step)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		step := &Step{Name: name, Action: Keep, Foreign: others[name].Info.Type != "sink"}
		if prune && !step.Foreign {
			step.Action = Delete
		}
		steps = append(steps, step)
	}
	return steps, problems, nil
}

// Apply makes the change on the worker.
func (s *Step) Apply(ctx context.Context, call Caller) (err error) {
	switch s.Action {
	case Create:
		err = call(ctx, http.MethodPost, "/connectors", map[string]any{"name": s.Name, "config": s.config, "initial_state": s.State}, nil)
	case Update:
		err = s.update(ctx, call)
	case Delete:
		err = call(ctx, http.MethodDelete, route(s.Name, ""), nil, nil)
	default:
		return nil
	}
	s.Applied = err == nil
	if err != nil {
		return fmt.Errorf("%s %s: %w", strings.TrimSuffix(s.Action, "e")+"ing", s.Name, err)
	}
	return nil
}

// update orders its calls so that the new config never runs in a connector that is to be paused or
// stopped, and the old config never runs in one that is to be resumed.
func (s *Step) update(ctx context.Context, call Caller) error {
	set := func(verb string) error { return call(ctx, http.MethodPut, route(s.Name, "/"+verb), nil, nil) }
	halt := map[string]string{state.StatePaused: "pause", state.StateStopped: "stop"}[s.State]
	if s.WasState != "" && halt != "" {
		if err := set(halt); err != nil {
			return err
		}
	}
	if len(s.Changes) > 0 {
		if err := call(ctx, http.MethodPut, route(s.Name, "/config"), s.config, nil); err != nil {
			return err
		}
	}
	if s.WasState != "" && s.State == state.Running {
		return set("resume")
	}
	return nil
}
