package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
	"vecsink/internal/worker/state"
)

const (
	// holdTime is how long tasks stay paused if this worker dies while it holds them.
	holdTime = time.Minute
	// holdMargin allows for the workers' clocks to differ.
	holdMargin = 10 * time.Second
	// quietTime is how long tasks get to finish their writes and leave their group.
	quietTime = 30 * time.Second
)

// A Hold keeps a connector's tasks paused, on every worker, so that something else can
// write their objects. What the user asks for meanwhile takes effect afterwards.
type Hold struct {
	view  View
	until int64
}

// Hold returns once no task writes. group is the connector's. The caller must release the hold.
func (v View) Hold(ctx context.Context, group source.Offsets) (*Hold, error) {
	h := &Hold{view: v}
	err := v.w.editExisting(ctx, v.c.Name, func(current View) (state.Change, error) {
		h.until = 0 // that of an attempt which lost the lock may equal the winner's
		if current.c.Hold.Until != 0 {
			return nil, errors.New("another repair or replay has paused the connector; try again when that is done")
		}
		h.until = time.Now().Add(holdTime).UnixMilli()
		return state.Change{}.HeldTarget(v.c.Name, current.c.Target, h.until), nil
	})
	if err == nil {
		err = h.awaitQuiet(ctx, group)
	}
	if err != nil {
		return nil, errors.Join(err, h.Release(ctx))
	}
	return h, nil
}

// awaitQuiet asks the group too, as a status may be old, or from a worker that has been cut off.
func (h *Hold) awaitQuiet(ctx context.Context, group source.Offsets) error {
	for deadline := time.Now().Add(quietTime); time.Now().Before(deadline); {
		now, err := h.view.w.Connector(ctx, h.view.c.Name)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(now.Statuses()[1:], func(s state.Status) bool { return s.State != state.StatePaused }) {
			if idle, err := group.Idle(ctx); idle || err != nil {
				return err
			}
		}
		if !kafkaclient.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("the tasks did not pause and leave their consumer group within %s, so nothing more was written", quietTime)
}

// Deadline is when the holder's writes must have ended.
func (h *Hold) Deadline() time.Time { return time.UnixMilli(h.until).Add(-holdMargin) }

// Check returns an error unless the tasks are still held, and have the config that they had.
func (h *Hold) Check(ctx context.Context) error {
	if err := h.view.Unchanged(ctx); err != nil {
		return err
	}
	if now, _ := h.view.w.configs.Get(h.view.c.Name); now.Hold.Until != h.until {
		return errors.New("the connector is no longer paused for this command; run it again")
	}
	return nil
}

// Release lets the tasks go on, even if ctx has ended.
func (h *Hold) Release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), holdMargin)
	defer cancel()
	w, name := h.view.w, h.view.c.Name
	err := w.edit(ctx, func() (state.Change, error) {
		if now, _ := w.configs.Get(name); h.until != 0 && now.Hold.Until == h.until {
			return state.Change{}.Target(name, now.Asked()), nil
		}
		return nil, nil
	})
	if err != nil {
		return fmt.Errorf("the tasks could not be resumed, and go on by themselves within %s: %w", holdTime, err)
	}
	return nil
}
