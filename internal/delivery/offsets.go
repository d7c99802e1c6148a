package delivery

import (
	"context"
	"maps"
	"sync"

	"vecsink/internal/wake"
	"vecsink/record"
)

// An offsetTracker keeps entries in the order they were polled. It releases an entry only when
// that entry and all before it are done. This one rule both bounds memory and moves the offsets.
//
// Pins are entries outside that order, such as pending repairs. Until it is done, a pin counts against
// the memory bound and keeps its partition's committed offset before its message.
type offsetTracker struct {
	progress progress

	mu       sync.Mutex // guards the fields below, and each entry's done
	inFlight []*entry
	bytes    int // of the entries in flight and the pins
	pins     map[*entry]bool
	heldBack map[partition]int64 // the last released offset of each partition that a pin may hold back
	shrunk   chan struct{}       // wakes the poll loop when bytes or inFlight has shrunk
}

// progress is told how far each partition has come.
type progress interface {
	// Settled says that the message and all before it are done.
	Settled(*record.Message)
	// Done says that they need not be read again either, so their offset may be committed.
	Done(*record.Message)
}

func newOffsetTracker(p progress) *offsetTracker {
	return &offsetTracker{progress: p, shrunk: make(chan struct{}, 1), pins: map[*entry]bool{}, heldBack: map[partition]int64{}}
}

// add takes entries in poll order, before any other goroutine sees them. They may be done already.
func (t *offsetTracker) add(entries []*entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range entries {
		t.bytes += e.size
	}
	t.inFlight = append(t.inFlight, entries...)
	t.release()
}

// pin adds pins. It must be called before the entries of the same messages are finished.
func (t *offsetTracker) pin(pins []*entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range pins {
		t.pins[e] = true
		t.bytes += e.size
	}
}

// finish marks entries or pins as done.
func (t *offsetTracker) finish(entries ...*entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range entries {
		e.done = true
		if e.repair {
			delete(t.pins, e)
			t.bytes -= e.size
			wake.Signal(t.shrunk)
		}
	}
	t.release()
}

// release removes the done entries at the front, and reports their offsets. It needs t.mu.
func (t *offsetTracker) release() {
	n := 0
	for n < len(t.inFlight) && t.inFlight[n].done {
		n++
	}
	for i, e := range t.inFlight[:n] {
		t.bytes -= e.size
		if i < n-1 && samePartition(e.Message, t.inFlight[i+1].Message) {
			continue // The next entry's offset covers this one.
		}
		t.progress.Settled(e.Message)
		if len(t.pins)+len(t.heldBack) > 0 {
			t.heldBack[e.partition()] = e.Message.Offset
		} else {
			t.progress.Done(e.Message)
		}
	}
	clear(t.inFlight[:n])
	t.inFlight = t.inFlight[n:]
	if n > 0 {
		wake.Signal(t.shrunk)
	}
	if len(t.heldBack) > 0 {
		t.commitUpToPins()
	}
}

// commitUpToPins moves each partition's offset as far as it is released, but not past a pin. It needs t.mu.
func (t *offsetTracker) commitUpToPins() {
	limits := maps.Clone(t.heldBack)
	for e := range t.pins {
		if offset, ok := limits[e.partition()]; ok {
			limits[e.partition()] = min(offset, e.Message.Offset-1)
		}
	}
	for p, offset := range limits {
		t.progress.Done(&record.Message{Topic: p.topic, Partition: p.index, Offset: offset})
		if offset == t.heldBack[p] {
			delete(t.heldBack, p)
		}
	}
}

func (t *offsetTracker) isEmpty() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.inFlight)+len(t.pins) == 0
}

// waitBelow returns once the entries and pins hold fewer bytes than limit.
func (t *offsetTracker) waitBelow(ctx context.Context, limit int) error {
	return t.waitUntil(ctx, func() bool { return t.bytes < limit })
}

// waitDrained returns once every entry is done. Pins may remain.
func (t *offsetTracker) waitDrained(ctx context.Context) error {
	return t.waitUntil(ctx, func() bool { return len(t.inFlight) == 0 })
}

// waitUntil calls holds with t.mu locked. It returns errStopped if ctx ends. Only the poll loop may wait.
func (t *offsetTracker) waitUntil(ctx context.Context, holds func() bool) error {
	for ctx.Err() == nil {
		t.mu.Lock()
		met := holds()
		t.mu.Unlock()
		if met {
			return nil
		}
		select {
		case <-t.shrunk:
		case <-ctx.Done():
		}
	}
	return errStopped
}
