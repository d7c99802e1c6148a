package gitops

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"vecsink/internal/worker/state"
)

// stableTime is how long a state must last to count. A task is RUNNING before it has
// reached its store, and an old failure shows until its task has been restarted.
const stableTime = 3 * time.Second

// A Straggler is a connector that has not reached its declared state.
type Straggler struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

type connectorStatus struct {
	Connector state.Status
	Tasks     []state.Status
}

// whyNot says why the connector is not in the wanted state, and whether that is a failure.
// It returns "" if the connector and all its tasks are in that state, and none is retrying.
func (s connectorStatus) whyNot(want string) (reason string, failed bool) {
	for i, status := range append([]state.Status{s.Connector}, s.Tasks...) {
		if status.State == want && status.Trace == "" || reason != "" && status.State != state.Failed {
			continue
		}
		reason = fmt.Sprintf("task %d is %s", i-1, status.State)
		if i == 0 {
			reason = "it is " + status.State
		}
		if cause, _, _ := strings.Cut(status.Trace, "\n"); cause != "" {
			reason += ": " + cause
		}
		if status.State == state.Failed {
			return reason, true
		}
	}
	return reason, false
}

// Wait returns when each declared connector is stable in its declared state or has failed, or at
// the timeout. It calls waiting with the number of connectors that it is still waiting for.
func Wait(ctx context.Context, call Caller, steps []*Step, timeout time.Duration, waiting func(int)) ([]Straggler, error) {
	deadline := time.Now().Add(timeout)
	type observation struct {
		reason string
		since  time.Time
	}
	seen := map[string]observation{}
	for {
		var all map[string]struct{ Status connectorStatus }
		if err := call(ctx, http.MethodGet, "/connectors?expand=status", nil, &all); err != nil {
			return nil, err
		}
		stragglers, pending := []Straggler{}, 0
		for _, step := range steps {
			if step.config == nil {
				continue
			}
			reason, failed := "it has been deleted", true
			if found, exists := all[step.Name]; exists {
				reason, failed = found.Status.whyNot(step.State)
			}
			if last, ok := seen[step.Name]; !ok || last.reason != reason {
				seen[step.Name] = observation{reason, time.Now()}
			}
			if reason != "" {
				stragglers = append(stragglers, Straggler{step.Name, reason})
			}
			if reason != "" && !failed || step.Differs() && time.Since(seen[step.Name].since) < stableTime {
				pending++
			}
		}
		if pending == 0 || time.Now().After(deadline) {
			return stragglers, nil
		}
		waiting(pending)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}
