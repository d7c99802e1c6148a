package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"vecsink/connector"
)

// A WriteFunc is a [connector.Sink]'s Write.
type WriteFunc = func(ctx context.Context, docs []*connector.Document) (failed map[int]error, err error)

// Capabilities returns the plan's sink, with what it can do.
func (plan *Plan) Capabilities() *connector.Capabilities { return &plan.sink }

// OpenSink connects the sink. It may be called again after a transient error.
func (plan *Plan) OpenSink(ctx context.Context) error { return plan.sink.Sink.Open(ctx) }

// OpenTransforms opens the transforms in order. It opens each through try, which may repeat the attempt.
func (plan *Plan) OpenTransforms(ctx context.Context, try func(attempt func() error) error) error {
	for _, s := range plan.transforms {
		if err := try(func() error { return s.open(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

// Write writes prepared documents, through the embedding stage if there is one. It is the only way by which documents reach the sink.
func (plan *Plan) Write(ctx context.Context, docs []*connector.Document) (failed map[int]error, err error) {
	if plan.Intercept != nil {
		return plan.Intercept(ctx, docs, plan.writeDocuments)
	}
	return plan.writeDocuments(ctx, docs)
}

// Close closes the sink, the embedding stage and the transforms, whether or not they were opened.
func (plan *Plan) Close() {
	errs := []error{plan.sink.Sink.Close()}
	if plan.embedding != nil {
		errs = append(errs, plan.embedding.Close())
	}
	for _, s := range plan.transforms {
		errs = append(errs, s.close())
	}
	if err := errors.Join(errs...); err != nil {
		plan.Host.Log.Warn("closing a plugin failed", "error", err)
	}
}

// RecoverInto turns a panic into an error, so that a plugin's panic fails only its own task. It must be deferred.
func RecoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}
