package gitops

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"vecsink/internal/worker/state"
)

// settleTime is how long a state must last to count. A task is RUNNING before it has
// reached its store, and an old failure shows until its task has been restarted.
const settleTime = 3 * time.Second

// A Straggler is a connector that is not in its state.
type Straggler struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

type connectorStatus struct {
	Connector state.Status
	Tasks     []state.Status
}

// hindrance returns "" if all is in the wanted state, and not retrying.
func (s connectorStatus) hindrance(want string) (reason string, failed bool) {
	for i, unit := range append([]state.Status{s.Connector}, s.Tasks...) {
		if unit.State == want && unit.Trace == "" || reason != "" && unit.State != state.Failed {
			continue
		}
		reason = fmt.Sprintf("task %d is %s", i-1, unit.State)
		if i == 0 {
			reason = "it is " + unit.State
		}
		if cause, _, _ := strings.Cut(unit.Trace, "\n"); cause != "" {
			reason += ": " + cause
		}
		if unit.State == state.Failed {
			return reason, true
		}
	}
	return reason, false
}

// Wait returns when each declared connector has settled in its state or has failed, or
// at the timeout. It calls waiting with the number that have done neither.
func Wait(ctx context.Context, call Caller, steps []*Step, timeout time.Duration, waiting func(int)) ([]Straggler, error) {
	deadline := time.Now().Add(timeout)
	type sighting struct {
		reason string
		since  time.Time
	}
	seen := map[string]sighting{}
	for {
		var all map[string]struct{ Status connectorStatus }
		if err := call(ctx, http.MethodGet, "/connectors?expand=status", nil, &all); err != nil {
			return nil, err
		}
		stragglers, unsettled := []Straggler{}, 0
		for _, step := range steps {
			if step.config == nil {
				continue
			}
			reason, failed := "it has been deleted", true
			if found, exists := all[step.Name]; exists {
				reason, failed = found.Status.hindrance(step.State)
			}
			if last, ok := seen[step.Name]; !ok || last.reason != reason {
				seen[step.Name] = sighting{reason, time.Now()}
			}
			if reason != "" {
				stragglers = append(stragglers, Straggler{step.Name, reason})
			}
			if reason != "" && !failed || step.Differs() && time.Since(seen[step.Name].since) < settleTime {
				unsettled++
			}
		}
		if unsettled == 0 || time.Now().After(deadline) {
			return stragglers, nil
		}
		waiting(unsettled)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}
