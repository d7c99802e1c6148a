package task

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"vecsink/connector"
	"vecsink/internal/delivery/newest"
	"vecsink/internal/source"
)

// Env is what the worker gives a task.
type Env struct {
	ID          int
	Source      source.Consumer
	DeadLetters source.DeadLetters // nil without a dead letter topic
	Log         *slog.Logger
	Counts      *Counts
	Stalls      *Stalls
	// Newest is shared by the connector's tasks in this process. If it is nil, the task has its own.
	Newest *newest.Table
	// Redact removes secrets from text that goes into dead letters.
	Redact func(string) string
}

// An Outcome is what finally became of a record.
type Outcome int

// The outcomes.
const (
	Stored Outcome = iota
	Deleted
	Filtered
	TombstoneSkipped
	BadSkipped
	DeadLettered
	outcomes
)

func (o Outcome) String() string {
	return [outcomes]string{"stored", "deleted", "filtered", "tombstone_skipped", "bad_skipped", "dead_letter"}[o]
}

// Counts holds the number of records with each Outcome.
type Counts [outcomes]atomic.Int64

// Run runs the task until ctx ends, when it finishes its writes and returns nil, or until it fails.
func (plan *Plan) Run(ctx context.Context, env Env) (err error) {
	defer recoverInto(&err)
	defer plan.close()
	if env.Newest == nil {
		env.Newest = new(newest.Table)
	}
	err = plan.newRetrier(env).do(ctx, func() error {
		if env.DeadLetters != nil {
			if err := plan.call(ctx, env, env.DeadLetters.Open); err != nil {
				return fmt.Errorf("opening the dead letter topic: %w", err)
			}
		}
		return plan.call(ctx, env, plan.sink.Sink.Open)
	})
	for _, step := range plan.transforms {
		if err == nil {
			err = plan.newRetrier(env).do(ctx, func() error { return step.open(ctx) })
		}
	}
	if err != nil {
		return unlessStopped(err)
	}
	state := plan.newRowState(env.Log)
	defer state.Close()
	return env.Source.Consume(ctx, func(ctx context.Context, assignment source.Assignment) error {
		return newPipeline(ctx, plan, env, state, assignment).run()
	})
}

func (s step) open(ctx context.Context) error {
	if opener, ok := s.instance.(connector.Opener); ok {
		if err := opener.Open(ctx); err != nil {
			return fmt.Errorf("transform %s: %w", s.alias, err)
		}
	}
	return nil
}

func (plan *Plan) close() {
	errs := []error{plan.sink.Sink.Close()}
	for _, step := range plan.transforms {
		if opener, ok := step.instance.(connector.Opener); ok {
			errs = append(errs, opener.Close())
		}
	}
	if err := errors.Join(errs...); err != nil {
		plan.Host.Log.Warn("closing a plugin failed", "error", err)
	}
}

// call bounds one call to a store, and shows it as a stall if it takes long.
func (plan *Plan) call(ctx context.Context, env Env, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, plan.config.Duration(writeTimeoutKey))
	defer cancel()
	const patience = 10 * time.Second
	shown := make(chan struct{})
	slow := time.AfterFunc(patience, func() {
		env.Stalls.Set(shown, fmt.Errorf("a write has had no answer for more than %s", patience))
		close(shown)
	})
	defer func() {
		if !slow.Stop() {
			<-shown
			env.Stalls.Set(shown, nil)
		}
	}()
	return call(ctx)
}

// recoverInto makes a plugin's panic fail its own task and no other.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}
