package pipeline

import (
	"context"
	"math"
	"time"

	"vecsink/connector"
	"vecsink/internal/metrics"
)

// The names under which stages are metered. A transform's is TransformStage followed by its alias.
const (
	ConvertStage   = "convert"
	JoinStage      = "join"
	TransformStage = "transform:"
	MapStage       = "map"
	PrepareStage   = "prepare"
	WriteStage     = "write"
)

// A Chain turns messages into documents. It takes a window of items through one stage after another.
// That lets a stage that waits on a service overlap its records, and metering a stage reads the clock
// only twice for each window. A chain is for one goroutine.
type Chain struct {
	// Window is the maximum number of items to give to Advance.
	Window int
	// Overlaps says that some stage takes about as long for many records as for one.
	Overlaps bool

	plan   *Plan
	rows   RowCompleter
	joiner Joiner
	stages []stage
	due    []*Item // the items at the current stage; kept for its buffer
}

// A stage does one of three things with each item: it passes it on, drops it, or leaves it
// where it is. It leaves an item that has a transient error, and may leave all after any item.
type stage struct {
	meter *metrics.Stage
	run   func(ctx context.Context, items []*Item)
}

// NewChain returns a chain of the plan's stages. The plan's transforms must be open. joiner is used only if the plan has joins.
func (plan *Plan) NewChain(rows RowCompleter, joiner Joiner) *Chain {
	const fitsCPUCache = 64
	c := &Chain{plan: plan, rows: rows, joiner: joiner, Window: fitsCPUCache}
	if plan.sink.PrepareBatch != nil {
		c.Window = math.MaxInt
	}
	c.add(ConvertStage, c.convertSome) // From here on, every row is whole.
	if plan.Joins != nil {
		c.Window = math.MaxInt // each window costs a write to the row state
		c.add(JoinStage, c.joinSome)
	}
	for _, s := range plan.transforms {
		if batch, ok := s.instance.(connector.BatchTransform); ok {
			c.Window, c.Overlaps = math.MaxInt, true
			c.add(TransformStage+s.alias, func(ctx context.Context, items []*Item) { c.transformAll(ctx, &s, batch, items) })
		} else {
			c.add(TransformStage+s.alias, c.each(func(ctx context.Context, it *Item) { c.transform(ctx, &s, it) }))
		}
	}
	c.add(MapStage, c.each(c.mapToDocument))
	return c
}

func (c *Chain) add(name string, run func(context.Context, []*Item)) {
	c.stages = append(c.stages, stage{metrics.Of(c.plan.Host).Stage(name), run})
}

// each makes a stage out of a function for one item.
func (c *Chain) each(run func(context.Context, *Item)) func(context.Context, []*Item) {
	return func(ctx context.Context, items []*Item) {
		for _, it := range items {
			run(ctx, it)
			if c.blocks(it) {
				return
			}
		}
	}
}

// blocks reports whether the item has an error that the items after it must not pass.
func (c *Chain) blocks(it *Item) bool { return it.Err != nil && !c.plan.Tolerates(it.Err) }

// Advance takes the items as far as they can go, and returns how many at the start are through
// the chain. The caller passes the rest again. If stall is not nil, it is the transient error
// that holds them up, and the caller should back off first.
func (c *Chain) Advance(ctx context.Context, window []*Item) (ready int, stall error) {
	for i, s := range c.stages {
		at := int32(i)
		c.runStage(ctx, s, at, window)
		// Later stages must see log order, so the window ends at the first item that is held up.
		for n, it := range window {
			if it.stage == at {
				window, stall = window[:n], it.Err
				break
			}
			if it.stage == dropped && c.blocks(it) {
				window, stall = window[:n+1], nil
				break
			}
		}
	}
	return len(window), stall
}

// runStage runs a stage on those items that are at it, and meters the result.
func (c *Chain) runStage(ctx context.Context, s stage, at int32, window []*Item) {
	for _, it := range window {
		if it.stage == at {
			it.Err = nil
			c.due = append(c.due, it)
		}
	}
	start := time.Now()
	if len(c.due) > 0 {
		s.run(ctx, c.due)
	}
	handled, removed := 0, 0
	for _, it := range c.due {
		if it.stage > at {
			handled++
		}
		if !it.retracted && it.Outcome != Joined && (it.stage == dropped || it.Record.Retracted) {
			removed++
		}
		if it.stage == dropped && it.Err != nil {
			s.meter.Errors.Add(1)
		}
		it.retracted = it.Record.Retracted
	}
	s.meter.Observe(handled, removed, time.Since(start))
	clear(c.due)
	c.due = c.due[:0]
}

// A Topology describes the stages of a task, under the names that they are metered by.
type Topology struct {
	// Serial lists the stages before the write, which share one goroutine.
	Serial []string
	// Lanes is the number of writes that may overlap.
	Lanes int
}

// Topology returns the topology of the plan's tasks.
func (plan *Plan) Topology() Topology {
	serial := []string{ConvertStage}
	if plan.Joins != nil {
		serial = append(serial, JoinStage)
	}
	for _, s := range plan.transforms {
		serial = append(serial, TransformStage+s.alias)
	}
	return Topology{Serial: append(serial, MapStage, PrepareStage), Lanes: plan.Delivery.Lanes}
}
