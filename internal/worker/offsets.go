package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"vecsink/internal/jobs"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// Offsets reads and changes connectors' offsets, and keeps their baselines in step.
type Offsets struct {
	compiler   Compiler
	state      *clusterState
	connectors *Connectors
	baselines  *baselineChecker
}

// Get returns a connector's committed offsets.
func (o *Offsets) Get(ctx context.Context, name string) (offsets []source.Offset, err error) {
	v, err := o.connectors.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	err = o.withGroup(v, func(group source.Offsets) (err error) {
		offsets, err = group.Committed(ctx)
		return err
	})
	return offsets, err
}

// Alter sets and deletes offsets of a stopped connector.
func (o *Offsets) Alter(ctx context.Context, name string, offsets []source.Offset) error {
	_, store, err := o.change(ctx, name, func(group source.Offsets) error { return group.Alter(ctx, offsets) })
	if err != nil {
		return err
	}
	return store.Alter(ctx, offsets)
}

// Reset deletes all offsets of a stopped connector, and starts its baseline over.
func (o *Offsets) Reset(ctx context.Context, name string) error {
	compiled, store, err := o.change(ctx, name, func(group source.Offsets) error { return group.Reset(ctx) })
	if err != nil {
		return err
	}
	b, err := store.Latest(ctx)
	if err != nil {
		return err
	}
	return store.Reset(ctx, !compiled.replaysAll(ctx, b))
}

// replaysAll reports whether the connector is known to read every record again that it has read.
func (c compiled) replaysAll(ctx context.Context, b *baseline.Baseline) bool {
	if c.Err() != nil {
		return false
	}
	client := c.source.Client("connector-adminclient-" + c.plan.Name)
	defer client.Close()
	all, _ := client.ReplaysAll(ctx, b.Checkpoints)
	return all
}

// change applies a change to a stopped connector's offsets. It returns the connector's config and
// its baseline, in which the caller must record the change.
func (o *Offsets) change(ctx context.Context, name string, change func(source.Offsets) error) (compiled, *baseline.Store, error) {
	v, err := o.connectors.Get(ctx, name)
	if err != nil {
		return compiled{}, nil, err
	}
	if v.c.Target != state.Stopped {
		return compiled{}, nil, &jobs.RefusedError{Reason: "Connectors must be in the STOPPED state before their offsets can be modified; use PUT /connectors/" + name + "/stop"}
	}
	c := o.compiler.compile(v.c.Config)
	if c.Err() == nil { // a connector without a baseline gets one from its old offsets
		if _, err := o.baselines.open(ctx, name, c); err != nil {
			return c, nil, err
		}
	}
	return c, o.state.baselines.Of(name), o.withGroup(v, func(group source.Offsets) error {
		// A stop returns before the tasks have finished their writes and left.
		for deadline := time.Now().Add(15 * time.Second); ; {
			err := change(group)
			if !errors.Is(err, source.ErrActive) || time.Now().After(deadline) || !wake.Sleep(ctx, 200*time.Millisecond) {
				return err
			}
		}
	})
}

func (o *Offsets) withGroup(v View, use func(source.Offsets) error) error {
	if !o.compiler.runs(v.c.Config) {
		return &jobs.RefusedError{Reason: fmt.Sprintf("vecsink has no connector class %q, and leaves its offsets alone", v.c.Config[pipeline.ClassKey])}
	}
	return o.compiler.compile(v.c.Config).withOffsets(v.c.Name, use)
}

// withOffsets calls use with a client for the offsets of the connector with that name, and redacts its error.
func (c compiled) withOffsets(name string, use func(source.Offsets) error) error {
	client := c.source.Client("connector-adminclient-" + name)
	defer client.Close()
	if err := use(client); err != nil {
		return errors.New(c.redactor.Redact(err.Error()))
	}
	return nil
}
