package wholerow

import (
	"context"
	"errors"

	"vecsink/connector"
	"vecsink/internal/wake"
	"vecsink/record"
)

// Finished says that the message and all that the task took before it have their outcome, so
// that the state may take their rows. Their offsets may be held back for longer, as for a repair.
func (t *Tracker) Finished(m *record.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.partitions[partitionOf(m)]
	p.finished = max(p.finished, m.Offset+1)
	t.wakeWaiter()
	if p.tracked {
		wake.Signal(t.flushIsDue)
	}
}

// Done says that the message's offset may be committed. The assignment hears of it once the state covers the message.
func (t *Tracker) Done(m *record.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.partitions[partitionOf(m)]
	p.committable = max(p.committable, m.Offset+1)
	t.forward(p)
	if len(t.unconfirmed) > 0 {
		wake.Signal(t.flushIsDue)
	}
}

// forward tells the assignment how far it may commit. It needs t.mu.
func (t *Tracker) forward(p *partition) {
	limit := p.committable
	if p.tracked {
		limit = min(limit, p.cp.Covered)
	}
	for _, h := range p.holds {
		limit = min(limit, h.offset)
	}
	if limit > p.forwarded && p.index != sweepPartition {
		p.forwarded = limit
		t.assignment.Done(&record.Message{Topic: p.topic, Partition: p.index, Offset: limit - 1})
	}
}

// ErrInFlight is the transient error for a record that must wait until the earlier ones of its partition
// are finished. The task hands those to its writers, calls [Tracker.AwaitInFlight], and gives the record again.
var ErrInFlight = connector.Transient.Mark(errors.New("earlier records are still being written"))

// AwaitInFlight returns once the records before the one that got [ErrInFlight] are finished.
func (t *Tracker) AwaitInFlight(ctx context.Context) error {
	p := t.current
	return t.await(ctx, func() bool { return p.finished >= p.next })
}

// AwaitRoom returns once fewer bytes than limit wait to be written to the state.
// It also returns if none of them can be written before more records finish.
func (t *Tracker) AwaitRoom(ctx context.Context, limit int) error {
	return t.await(ctx, func() bool {
		if t.pending.bytes < limit {
			return true
		}
		for _, p := range t.partitions {
			if len(p.updates) > 0 && p.updates[0].offset < p.finished {
				return false
			}
		}
		return true
	})
}

// await returns once the condition holds. It calls that with t.mu locked.
func (t *Tracker) await(ctx context.Context, condition func() bool) error {
	for {
		t.mu.Lock()
		if condition() {
			t.mu.Unlock()
			return nil
		}
		if t.progress == nil {
			t.progress = make(chan struct{})
		}
		progress := t.progress
		t.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// wakeWaiter makes await check its condition again. It needs t.mu.
func (t *Tracker) wakeWaiter() {
	if t.progress != nil {
		close(t.progress)
		t.progress = nil
	}
}
