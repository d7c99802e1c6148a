package reconcile

import (
	"context"
	"fmt"
	"time"

	"vecsink/connector"
	"vecsink/internal/jobs"
)

// A long job takes turns with the tasks, so that their lag stays bounded.
const (
	jobTurn   = 10 * time.Second
	tasksTurn = 5 * time.Second
)

// Turns lets a job write while the connector's tasks are suspended. It opens and suspends
// nothing until the first turn.
type Turns struct {
	// Session is open for writing once Take has succeeded.
	Session *jobs.Session

	job        *Job
	suspension jobs.Suspension // nil during the tasks' turn
	turnEnd    time.Time       // when the job's present turn will end, or its last one did
}

// NewTurns returns the turns of a job, which must close them.
func NewTurns(job *Job) *Turns { return &Turns{job: job} }

// Take returns once it is the job's turn, and so no task writes.
func (t *Turns) Take(ctx context.Context) (err error) {
	if err := t.open(ctx); err != nil {
		return err
	}
	if err := t.EndIfDue(ctx); err != nil || t.suspension != nil {
		return err
	}
	select {
	case <-time.After(time.Until(t.turnEnd.Add(tasksTurn))):
	case <-ctx.Done():
		return ctx.Err()
	}
	t.suspension, err = t.job.Connector.Suspend(ctx, t.job.Session.Client)
	t.turnEnd = time.Now().Add(jobTurn)
	return err
}

func (t *Turns) open(ctx context.Context) (err error) {
	if t.Session != nil {
		return nil
	}
	t.Session, err = t.job.Connector.OpenWriter(ctx)
	if err != nil {
		return err
	}
	t.Session.ShareRows(t.job.Session.Session)
	// This starts the transforms, which may take long, before the tasks are suspended.
	_, err = process(ctx, t.Session, nil)
	return err
}

// Write makes one write during the job's turn. It lets the write finish even if ctx ends, as
// one that was given up on could reach the store after a task's newer one.
func (t *Turns) Write(ctx context.Context, write func(context.Context) error) error {
	if err := t.suspension.Check(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), t.suspension.Deadline())
	defer cancel()
	err := write(ctx)
	if isUncertain(err) {
		t.suspension = nil // it is not released, and runs out by itself
		return fmt.Errorf("a write failed, and as it may still land, the tasks stay paused for up to a minute: %w", err)
	}
	return err
}

// isUncertain reports whether a write that failed with err may still reach the store.
func isUncertain(err error) bool {
	return err != nil && connector.ClassOf(err, connector.Transient) == connector.Transient && !connector.IsFinished(err)
}

// EndIfDue lets the tasks go on if the job's turn is over. Call it between writes.
func (t *Turns) EndIfDue(ctx context.Context) error {
	if time.Now().Before(t.turnEnd) {
		return nil
	}
	return t.end(ctx)
}

func (t *Turns) end(ctx context.Context) error {
	suspension := t.suspension
	if suspension == nil {
		return nil
	}
	t.suspension, t.turnEnd = nil, time.Now()
	return suspension.Release(ctx)
}

// Close lets the tasks go on, even if ctx has ended, and closes the session.
func (t *Turns) Close(ctx context.Context) error {
	if t.Session != nil {
		defer t.Session.Close()
	}
	return t.end(ctx)
}
