package fluvio

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"vecsink/internal/source"
	"vecsink/sources/fluvio/internal/wire"
)

// These look at a connector's offsets from outside, and need only the source's Options, Topics and Pattern.

// Offsets returns the stored ones, in order.
func (s *Source) Offsets(ctx context.Context) (offsets []source.Offset, err error) {
	c, err := s.Options.describe(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := c.stored(ctx, s.Options.consumerID)
	for _, p := range slices.SortedFunc(maps.Keys(stored), partition.compare) {
		offsets = append(offsets, source.Offset{Topic: p.topic, Partition: p.index, Next: new(stored[p])})
	}
	return offsets, err
}

// Alter sets and deletes offsets. No task may be running.
func (s *Source) Alter(ctx context.Context, offsets []source.Offset) error {
	c, err := s.Options.describe(ctx)
	if err != nil {
		return err
	}
	for _, o := range offsets {
		if err := c.alter(ctx, partition{o.Topic, o.Partition}, s.Options.consumerID, o.Next); err != nil {
			return fmt.Errorf("topic %s, partition %d: %w", o.Topic, o.Partition, err)
		}
	}
	return nil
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

// Reset deletes them all. No task may be running.
func (s *Source) Reset(ctx context.Context) error {
	offsets, err := s.Offsets(ctx)
	if err != nil {
		return err
	}
	for i := range offsets {
		offsets[i].Next = nil
	}
	return s.Alter(ctx, offsets)
}

// Spans returns what is left to read of each partition, in order.
func (s *Source) Spans(ctx context.Context) ([]source.Span, error) {
	c, err := s.Options.describe(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := c.stored(ctx, s.Options.consumerID) // first, so that none can pass the end that is read after it
	if err != nil {
		return nil, err
	}
	var spans []source.Span
	for _, p := range s.wanted(c) {
		first, end, err := c.bounds(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
		next, found := stored[p]
		if !found {
			next = s.Options.startIn(first, end)
		}
		spans = append(spans, source.Span{Topic: p.topic, Partition: p.index, Next: min(max(next, first), end), End: end})
	}
	return spans, nil
}
