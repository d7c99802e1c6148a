package delivery

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"vecsink/internal/delivery/newest"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
)

// The names of a connector's counters.
const (
	// RetriesCounter counts the attempts that were repeated after a transient error.
	RetriesCounter = "retries"
	// LostCounter counts the offsets that left their topic before they were read.
	LostCounter = "lost_offsets"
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
	// OnUnfindable, if set, records that searches miss objects of a collection which the task cannot repair.
	OnUnfindable func(ctx context.Context, collection string) error
	// Redact removes secrets from text that goes into dead letters.
	Redact func(string) string
}

// Counts holds the number of records with each [pipeline.Outcome].
type Counts [pipeline.OutcomeCount]atomic.Int64

// A task is what stays the same from one assignment to the next.
type task struct {
	plan     *pipeline.Plan
	settings *pipeline.DeliverySettings
	env      Env
}

// Run runs a task of the plan until it fails, or until ctx ends. Then it finishes its writes and returns nil.
// It closes the plan's plugins, so a plan can be run only once.
func Run(ctx context.Context, plan *pipeline.Plan, env Env) (err error) {
	defer pipeline.RecoverInto(&err)
	defer plan.Close()
	if env.Newest == nil {
		env.Newest = new(newest.Table)
	}
	t := &task{plan: plan, settings: &plan.Delivery, env: env}
	if err := t.open(ctx); err != nil {
		return unlessStopped(err)
	}
	rowState := plan.NewRowState(env.Log)
	defer rowState.Close()
	return env.Source.Consume(ctx, func(ctx context.Context, assigned source.Assignment) error {
		return t.newAssignment(ctx, rowState, assigned).run()
	})
}

// open opens the dead letter topic, the sink, the embedding stage and the transforms, and retries transient errors.
func (t *task) open(ctx context.Context) error {
	retrier := t.newRetrier()
	err := retrier.do(ctx, func() error {
		if t.env.DeadLetters != nil {
			if err := t.call(ctx, t.env.DeadLetters.Open); err != nil {
				return fmt.Errorf("opening the dead letter topic: %w", err)
			}
		}
		return t.call(ctx, t.plan.OpenSink)
	})
	if err != nil {
		return err
	}
	if err := retrier.do(ctx, func() error { return t.call(ctx, t.plan.OpenEmbedding) }); err != nil {
		return err
	}
	return t.plan.OpenTransforms(ctx, func(attempt func() error) error { return retrier.do(ctx, attempt) })
}

// call makes one call to a store, within write.timeout.ms. A call that takes long is reported as a stall meanwhile.
func (t *task) call(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, t.settings.WriteTimeout)
	defer cancel()
	const stalledAfter = 10 * time.Second
	reported := make(chan struct{})
	timer := time.AfterFunc(stalledAfter, func() {
		t.env.Stalls.Set(reported, fmt.Errorf("a write has had no answer for more than %s", stalledAfter))
		close(reported)
	})
	defer func() {
		if !timer.Stop() {
			<-reported
			t.env.Stalls.Set(reported, nil)
		}
	}()
	return call(ctx)
}
