package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"vecsink/internal/jobs"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/internal/worker/state"
)

const (
	// maxSuspension is how long tasks stay paused if this worker dies during a suspension.
	maxSuspension = time.Minute
	// clockMargin allows for the workers' clocks to differ.
	clockMargin = 10 * time.Second
	// idleTimeout is how long tasks get to finish their writes and leave their group.
	idleTimeout = 30 * time.Second
)

// A suspension implements [jobs.Suspension]. It keeps a connector's tasks paused, on every worker, so
// that a job can write their objects. What the user asks for meanwhile takes effect afterwards.
type suspension struct {
	handle Handle
	until  int64
}

// Suspend pauses the connector's tasks, and returns once none of them writes. group holds the
// connector's offsets. The caller must release the suspension.
func (h Handle) Suspend(ctx context.Context, group source.Offsets) (jobs.Suspension, error) {
	s := &suspension{handle: h}
	err := h.sessions.admin.editExisting(ctx, h.c.Name, func(current View) (state.Change, error) {
		s.until = 0 // an attempt that lost the lock must not release the winner's suspension, which may end at the same time
		if current.c.Suspension.Until != 0 {
			return nil, errors.New("another repair or replay has paused the connector; try again when that is done")
		}
		s.until = time.Now().Add(maxSuspension).UnixMilli()
		return state.Change{}.SuspendedTarget(h.c.Name, current.c.Target, s.until), nil
	})
	if err == nil {
		err = s.awaitIdle(ctx, group)
	}
	if err != nil {
		return nil, errors.Join(err, s.Release(ctx))
	}
	return s, nil
}

// awaitIdle asks the group too, as a status may be old, or from a worker that has been cut off.
func (s *suspension) awaitIdle(ctx context.Context, group source.Offsets) error {
	for deadline := time.Now().Add(idleTimeout); time.Now().Before(deadline); {
		now, err := s.handle.sessions.connectors.Get(ctx, s.handle.c.Name)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(now.Statuses()[1:], func(s state.Status) bool { return s.State != state.StatePaused }) {
			if idle, err := group.Idle(ctx); idle || err != nil {
				return err
			}
		}
		if !wake.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("the tasks did not pause and leave their consumer group within %s, so nothing more was written", idleTimeout)
}

// Deadline is when the job's writes must have ended.
func (s *suspension) Deadline() time.Time { return time.UnixMilli(s.until).Add(-clockMargin) }

// Check returns an error unless the tasks are still suspended, and have the config that they had.
func (s *suspension) Check(ctx context.Context) error {
	if err := s.handle.Unchanged(ctx); err != nil {
		return err
	}
	if now, _ := s.handle.sessions.state.configs.Get(s.handle.c.Name); now.Suspension.Until != s.until {
		return errors.New("the connector is no longer paused for this command; run it again")
	}
	return nil
}

// Release lets the tasks go on, even if ctx has ended.
func (s *suspension) Release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), clockMargin)
	defer cancel()
	admin, name := s.handle.sessions.admin, s.handle.c.Name
	err := admin.edit(ctx, func() (state.Change, error) {
		if now, _ := admin.state.configs.Get(name); s.until != 0 && now.Suspension.Until == s.until {
			return state.Change{}.Target(name, now.Asked()), nil
		}
		return nil, nil
	})
	if err != nil {
		return fmt.Errorf("the tasks could not be resumed, and go on by themselves within %s: %w", maxSuspension, err)
	}
	return nil
}
