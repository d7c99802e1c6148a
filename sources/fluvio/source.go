// Package fluvio reads Fluvio topics over their own protocol, and keeps offsets in Fluvio.
package fluvio

import (
	"context"
	"hash/crc32"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"time"

	"vecsink/internal/source"
)

// SlotCount is the number of shares that partitions fall into, and so the most tasks that get work.
const SlotCount = 32

// A Source is one task's consumer.
type Source struct {
	Options Options
	// What to read: a list of topics, or those that match a pattern.
	Topics  []string
	Pattern *regexp.Regexp

	// Slots gives the task its share. Fluvio has no groups, and two tasks must never read one
	// partition. So they divide the SlotCount partitions of an empty topic elsewhere, and each of
	// those stands for some of Fluvio's.
	Slots          source.Consumer
	CommitInterval time.Duration

	Log *slog.Logger
	// Stall is told what a part of the source is waiting out, and nil once that is over.
	Stall func(who any, cause error)
	// OnGap is told of records that retention removed before they were read. If it is nil, they fail the task.
	OnGap func(offsets int64)
}

// slot puts a topic's partitions next to each other, as neighbouring slots go to different tasks.
func (p partition) slot() int32 {
	return int32((crc32.ChecksumIEEE([]byte(p.topic)) + uint32(p.index)) % SlotCount)
}

// Consume implements [source.Consumer].
func (s *Source) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return s.Slots.Consume(ctx, func(ctx context.Context, slots source.Assignment) error {
		a := startAssignment(s, slots)
		err := handle(ctx, a)
		a.end(context.Cause(ctx))
		return err
	})
}

// wanted returns the partitions that the connector reads, in order.
func (s *Source) wanted(c *cluster) []partition {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(c.leaders), partition.compare), func(p partition) bool {
		named := slices.Contains(s.Topics, p.topic) || s.Pattern != nil && s.Pattern.MatchString(p.topic)
		return !named || p == offsetsPartition || s.Options.partitions != nil && !slices.Contains(s.Options.partitions, p.index)
	})
}

// startIn returns where to begin without a stored offset.
func (o Options) startIn(first, end int64) int64 { return end - min(o.fromEnd, end-first) }
