package worker

import (
	"context"
	"errors"
)

// ErrStarting says that the worker cannot answer yet.
var ErrStarting = errors.New("the worker is still starting; its log says what it is waiting for")

// Health says how far the worker has started, and whether it is in its cluster.
type Health struct {
	state     *clusterState
	scheduler *scheduler
}

// AwaitState waits until the worker has read the config and status topics. It returns [ErrStarting] if ctx ends first.
func (h *Health) AwaitState(ctx context.Context) error { return waitFor(ctx, h.state.loaded) }

// Check waits until the worker has joined its cluster, and returns an error if it is no longer in it.
func (h *Health) Check(ctx context.Context) error {
	if err := waitFor(ctx, h.scheduler.joined); err != nil {
		return err
	}
	if !h.InCluster() {
		return errors.New("the worker has lost contact with its group in Kafka, and runs no tasks until it is back")
	}
	return nil
}

// InCluster reports, without waiting, whether the worker is a member of its cluster.
func (h *Health) InCluster() bool { return h.scheduler.assignment.Load() != nil }

// ClusterID returns the Kafka cluster's ID. [Health.AwaitState] must have returned nil.
func (h *Health) ClusterID() string { return h.state.clusterID }

func waitFor(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ErrStarting
	}
}
