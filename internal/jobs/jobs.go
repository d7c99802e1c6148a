// Package jobs holds what the commands that work on a connector from outside its tasks have in common.
// Each command has a package of its own:
//
//   - verify compares the store with the topics, and repairs it.
//   - replay writes dead letters to the store once the config takes them.
//   - dlq lists dead letters.
//   - try shows what a config makes of some records.
//
// verify and replay are built from the parts in package reconcile. A job reaches the worker only
// through [Connector] and [Session], and nothing that it returns holds a secret.
package jobs

import (
	"context"
	"time"

	"vecsink/internal/source"
)

// A Connector is the connector that a job works on, with the config that it had when the job began.
type Connector interface {
	// OpenDryRun opens the connector's plugins so that they change nothing outside the process.
	OpenDryRun(ctx context.Context) (*Session, error)

	// OpenWriter opens them for writing. Write only during a [Suspension].
	OpenWriter(ctx context.Context) (*Session, error)

	// Unchanged returns an error if the connector has been deleted or reconfigured since.
	Unchanged(ctx context.Context) error

	// Suspend pauses the connector's tasks on every worker, and returns once none of them writes.
	// It asks offsets whether they have all left. The caller must release the suspension.
	Suspend(ctx context.Context, offsets source.Offsets) (Suspension, error)

	// NoteVerified records that a verify has left no drift. spans has each partition's committed
	// offset and its end, as they were when the verify began.
	NoteVerified(ctx context.Context, spans []source.Span) error
	// NoteAllFound records that such a verify has also searched for every object.
	NoteAllFound(ctx context.Context) error
}

// A Suspension keeps a connector's tasks paused, so that a job can write their objects.
// It ends by itself some time after its deadline, in case the job's worker dies.
type Suspension interface {
	// Deadline is when the job's writes must have ended.
	Deadline() time.Time

	// Check returns an error unless the tasks are still paused, and still have the same config.
	Check(ctx context.Context) error

	// Release lets the tasks go on, even if ctx has ended.
	Release(ctx context.Context) error
}

// A RefusedError says why a job or another request makes no sense for the connector or the input as they are.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }
