package delivery

import (
	"context"
	"maps"
	"slices"
	"sync"

	"vecsink/internal/pipeline"
	"vecsink/internal/wake"
	"vecsink/record"
)

// An offsetTracker keeps entries in the order they were polled. It releases an entry only when
// that entry and all before it are done, which moves the offset and makes room for the next poll.
//
// A [group] that is done while an earlier one is not keeps only its positions. So a slow record
// holds back the offsets, but not the records after it.
//
// Pins are entries outside that order, such as pending repairs. Until it is done, a pin counts against
// the memory bound and keeps its partition's committed offset before its message.
type offsetTracker struct {
	progress progress

	mu       sync.Mutex // guards the fields below, the groups, and each entry's done
	inFlight []*group
	bytes    int // of the entries in flight and the pins
	pins     map[*entry]bool
	heldBack map[partition]int64 // the last released offset of each partition that a pin may hold back
	shrunk   chan struct{}       // wakes the poll loop when bytes or inFlight has shrunk
}

// A group is the entries that were dispatched together, normally one poll. They share buffers,
// so their memory is free only when all of them are done.
type group struct {
	entries    []*entry // those that are not released yet
	unfinished int
}

// progress is told how far each partition has come.
type progress interface {
	// Finished says that the message and all before it are done.
	Finished(*record.Message)
	// Done says that they need not be read again either, so their offset may be committed.
	Done(*record.Message)
}

func newOffsetTracker(p progress) *offsetTracker {
	return &offsetTracker{progress: p, shrunk: make(chan struct{}, 1), pins: map[*entry]bool{}, heldBack: map[partition]int64{}}
}

// add takes entries in poll order, before any other goroutine sees them. They may be done already.
func (t *offsetTracker) add(entries []*entry) {
	if len(entries) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	g := &group{entries: slices.Clone(entries)}
	for _, e := range entries {
		t.bytes += e.size
		if !e.done {
			e.group = g
			g.unfinished++
		}
	}
	t.inFlight = append(t.inFlight, g)
	t.compactIfWaiting(g)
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
		if g := e.group; g != nil {
			e.group = nil
			g.unfinished--
			t.compactIfWaiting(g)
		}
	}
	t.release()
}

// compactIfWaiting frees the memory of a group that is done, but must wait for an earlier one. Each run
// of entries from one partition becomes one entry that has only the last position. It needs t.mu.
func (t *offsetTracker) compactIfWaiting(g *group) {
	if g.unfinished > 0 || g == t.inFlight[0] {
		return
	}
	var positions []*entry
	size := pipeline.ItemOverhead
	for i, e := range g.entries {
		t.bytes -= e.size
		size += e.RowBytes() // The row state holds these until the entry is released.
		if !endsRun(g.entries, i) {
			continue
		}
		last := &entry{size: size, done: true}
		last.Message = &record.Message{Topic: e.Tracked().Topic, Partition: e.Tracked().Partition, Offset: e.Tracked().Offset}
		positions = append(positions, last)
		t.bytes += last.size
		size = pipeline.ItemOverhead
	}
	g.entries = positions
	wake.Signal(t.shrunk)
}

// endsRun reports whether entries[i] is the last of a run from one partition, so that its offset covers
// the run. A removal belongs to no run, as its message is done only with the entry after it.
func endsRun(entries []*entry, i int) bool {
	if entries[i].removal {
		return false
	}
	return i+1 == len(entries) || entries[i+1].removal || !samePartition(entries[i].Tracked(), entries[i+1].Tracked())
}

// release removes the done entries at the front, and reports their offsets. It needs t.mu.
func (t *offsetTracker) release() {
	for len(t.inFlight) > 0 {
		g := t.inFlight[0]
		t.releaseFront(g)
		if len(g.entries) > 0 {
			break
		}
		t.inFlight[0] = nil
		t.inFlight = t.inFlight[1:]
	}
	if len(t.heldBack) > 0 {
		t.commitUpToPins()
	}
}

// releaseFront releases the done entries at the front of the first group. It needs t.mu.
func (t *offsetTracker) releaseFront(g *group) {
	n := 0
	for n < len(g.entries) && g.entries[n].done {
		n++
	}
	done := g.entries[:n]
	for i, e := range done {
		t.bytes -= e.size
		if !endsRun(done, i) {
			continue
		}
		t.progress.Finished(e.Tracked())
		if len(t.pins)+len(t.heldBack) > 0 {
			t.heldBack[e.partition()] = e.Tracked().Offset
		} else {
			t.progress.Done(e.Tracked())
		}
	}
	clear(done)
	g.entries = g.entries[n:]
	if n > 0 {
		wake.Signal(t.shrunk)
	}
}

// commitUpToPins moves each partition's offset as far as it is released, but not past a pin. It needs t.mu.
func (t *offsetTracker) commitUpToPins() {
	limits := maps.Clone(t.heldBack)
	for e := range t.pins {
		if offset, ok := limits[e.partition()]; ok {
			limits[e.partition()] = min(offset, e.Tracked().Offset-1)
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
