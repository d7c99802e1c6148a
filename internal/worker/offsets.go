package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// A RefusedError says why a request makes no sense for the connector as it is.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// Offsets returns a connector's committed offsets.
func (w *Worker) Offsets(ctx context.Context, name string) (offsets []source.Offset, err error) {
	v, err := w.Connector(ctx, name)
	if err != nil {
		return nil, err
	}
	err = w.withGroup(v, func(group source.Offsets) (err error) {
		offsets, err = group.Committed(ctx)
		return err
	})
	return offsets, err
}

// AlterOffsets sets and deletes offsets of a stopped connector.
func (w *Worker) AlterOffsets(ctx context.Context, name string, offsets []source.Offset) error {
	_, store, err := w.changeOffsets(ctx, name, func(group source.Offsets) error { return group.Alter(ctx, offsets) })
	if err != nil {
		return err
	}
	return store.Alter(ctx, offsets)
}

// ResetOffsets deletes all offsets of a stopped connector, and starts its baseline over.
func (w *Worker) ResetOffsets(ctx context.Context, name string) error {
	compiled, store, err := w.changeOffsets(ctx, name, func(group source.Offsets) error { return group.Reset(ctx) })
	if err != nil {
		return err
	}
	b, err := store.Latest(ctx)
	if err != nil {
		return err
	}
	return store.Reset(ctx, !w.replaysAll(ctx, compiled, b))
}

// replaysAll reports whether the connector is known to read every record again that it has read.
func (w *Worker) replaysAll(ctx context.Context, c compiled, b *baseline.Baseline) bool {
	if c.Err() != nil {
		return false
	}
	client := c.source.Client("connector-adminclient-" + c.plan.Name)
	defer client.Close()
	all, _ := client.ReplaysAll(ctx, b.Checkpoints)
	return all
}

// changeOffsets returns the connector's config and baseline, which has yet to follow the change.
func (w *Worker) changeOffsets(ctx context.Context, name string, change func(source.Offsets) error) (compiled, *baseline.Store, error) {
	v, err := w.Connector(ctx, name)
	if err != nil {
		return compiled{}, nil, err
	}
	if v.c.Target != state.Stopped {
		return compiled{}, nil, &RefusedError{"Connectors must be in the STOPPED state before their offsets can be modified; use PUT /connectors/" + name + "/stop"}
	}
	c := w.compile(v.c.Config)
	if c.Err() == nil { // while the old offsets still say what it has done
		if _, err := w.openBaseline(ctx, name, c); err != nil {
			return c, nil, err
		}
	}
	return c, baseline.Open(w.statuses, name), w.withGroup(v, func(group source.Offsets) error {
		// A stop returns before the tasks have finished their writes and left.
		for deadline := time.Now().Add(15 * time.Second); ; {
			err := change(group)
			if !errors.Is(err, source.ErrActive) || time.Now().After(deadline) || !kafkaclient.Sleep(ctx, 200*time.Millisecond) {
				return err
			}
		}
	})
}

func (w *Worker) withGroup(v View, use func(source.Offsets) error) error {
	if !w.runs(v.c.Config) {
		return &RefusedError{fmt.Sprintf("vecsink has no connector class %q, and leaves its offsets alone", v.c.Config[pipeline.ClassKey])}
	}
	return w.withOffsets(v.c.Name, w.compile(v.c.Config), use)
}

func (w *Worker) withOffsets(name string, compiled compiled, use func(source.Offsets) error) error {
	client := compiled.source.Client("connector-adminclient-" + name)
	defer client.Close()
	if err := use(client); err != nil {
		return errors.New(compiled.redactor.Redact(err.Error()))
	}
	return nil
}
