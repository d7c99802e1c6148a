package fluvio

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"vecsink/internal/fluvio/wire"
	"vecsink/internal/source"
)

// Committed implements [source.Offsets].
func (c *client) Committed(ctx context.Context) ([]source.Offset, error) {
	return withCluster(ctx, c, func(ctx context.Context, cluster *cluster) (offsets []source.Offset, _ error) {
		stored, err := cluster.stored(ctx, c.options.consumerID)
		for _, p := range slices.SortedFunc(maps.Keys(stored), partition.compare) {
			offsets = append(offsets, source.Offset{Topic: p.topic, Partition: p.index, Next: new(stored[p])})
		}
		return offsets, err
	})
}

// Alter implements [source.Offsets].
func (c *client) Alter(ctx context.Context, offsets []source.Offset) error {
	// Fluvio would take the change at any time. Kafka refuses this while a task holds a slot.
	if err := c.group.Reset(ctx); err != nil {
		return err
	}
	_, err := withCluster(ctx, c, func(ctx context.Context, cluster *cluster) (any, error) {
		for _, o := range offsets {
			p := partition{o.Topic, o.Partition}
			if err := cluster.alter(ctx, p, c.options.consumerID, o.Next); err != nil {
				return nil, fmt.Errorf("%s: %w", p, err)
			}
		}
		return nil, nil
	})
	return err
}

func (c *cluster) alter(ctx context.Context, p partition, consumerID string, next *int64) error {
	if next == nil {
		r := c.ask(ctx, offsetsPartition, wire.DeleteConsumerOffset, p.topic, p.index, consumerID)
		r.Code()
		return r.Err
	}
	committer, err := c.openCommitter(ctx, p, consumerID)
	if err != nil {
		return err
	}
	defer committer.Close()
	return committer.commit(ctx, *next)
}

// Reset implements [source.Offsets].
func (c *client) Reset(ctx context.Context) error {
	// The tasks must be gone before the offsets are listed, or one could still add to them.
	if err := c.group.Reset(ctx); err != nil {
		return err
	}
	offsets, err := c.Committed(ctx)
	if err != nil {
		return err
	}
	for i := range offsets {
		offsets[i].Next = nil
	}
	return c.Alter(ctx, offsets)
}

// Idle implements [source.Offsets]. A task commits to Fluvio before it gives up its slots.
func (c *client) Idle(ctx context.Context) (bool, error) { return c.group.Idle(ctx) }

// Backlog implements [source.Offsets].
func (c *client) Backlog(ctx context.Context) (source.Backlog, error) {
	return withCluster(ctx, c, func(ctx context.Context, cluster *cluster) (backlog source.Backlog, _ error) {
		// The offsets are read first, so that none can pass the end that is read after it.
		stored, err := cluster.stored(ctx, c.options.consumerID)
		if err != nil {
			return source.Backlog{}, err
		}
		for _, p := range c.subscribed(cluster) {
			first, end, err := cluster.bounds(ctx, p)
			if err != nil {
				return source.Backlog{}, fmt.Errorf("%s: %w", p, err)
			}
			next, found := stored[p]
			if !found {
				next = c.options.startIn(first, end)
			}
			span := source.Span{Topic: p.topic, Partition: p.index, Next: min(max(next, first), end), End: end}
			backlog.Partitions = append(backlog.Partitions, span)
		}
		return backlog, nil
	})
}

// ReplaysAll implements [source.Offsets]. Without topic IDs, it cannot be shown that a topic is still the one that was read.
func (*client) ReplaysAll(context.Context, []source.Checkpoint) (bool, error) { return false, nil }
