package wholerow

import (
	"cmp"
	"context"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/wake"
)

// A partitionFlush is one partition's share of a flush.
type partitionFlush struct {
	partition *partition
	updates   []*update
	// A long write is not atomic. So the updates are written between two checkpoints: begun says
	// how far they may reach, and complete that all of them are there.
	begun, complete checkpoint
}

// flush writes the updates of the finished records to the state, and lets their offsets be committed.
// It returns how many bytes those updates had.
//
// So the state never has a record that the sink may lack, although it can be ahead of the committed offsets. A task
// that reads a record again therefore either finds the values that it had then, or knows that the sink has a later one.
func (t *Tracker) flush(ctx context.Context) (bytes int, err error) {
	t.writing.Lock()
	defer t.writing.Unlock()
	flushes := t.dueFlushes()
	if flushes == nil {
		return 0, nil
	}
	if err := t.write(ctx, entriesOf(flushes)); err != nil {
		return 0, t.state.explain(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range flushes {
		for _, u := range f.updates {
			t.pending.remove(u)
			bytes += u.bytes
		}
		p := f.partition
		p.updates = slices.Delete(p.updates, 0, len(f.updates))
		p.cp.Covered, p.cp.Reached = f.complete.Covered, f.complete.Reached
		t.forward(p)
	}
	t.wakeWaiter()
	return bytes, nil
}

func (t *Tracker) dueFlushes() (flushes []partitionFlush) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.partitions {
		covered := max(min(p.finished, p.applied), p.markersEnd)
		if !p.tracked || covered <= p.cp.Covered {
			continue
		}
		count, _ := slices.BinarySearchFunc(p.updates, covered, func(u *update, offset int64) int { return cmp.Compare(u.offset, offset) })
		begun := p.cp
		begun.Reached = max(covered, p.cp.Reached)
		complete := begun
		complete.Covered = covered
		flushes = append(flushes, partitionFlush{p, slices.Clone(p.updates[:count]), begun, complete})
	}
	return flushes
}

// entriesOf returns the entries of a flush in the order of their records, less those that a later one replaces.
func entriesOf(flushes []partitionFlush) (entries []rowstore.Entry) {
	var updates []*update
	for _, f := range flushes {
		if len(f.updates) > 0 {
			entries = append(entries, jsonEntry(checkpointKey(f.partition.topicPartition), f.begun))
		}
		updates = append(updates, f.updates...)
	}
	slices.SortFunc(updates, func(a, b *update) int { return cmp.Compare(a.sequence, b.sequence) })
	latest := make(map[string]*update, 2*len(updates))
	for _, u := range updates {
		for _, e := range u.entries {
			latest[e.Key] = u
		}
	}
	entries = slices.Grow(entries, len(latest)+len(flushes))
	for _, u := range updates {
		for _, e := range u.entries {
			if latest[e.Key] == u {
				entries = append(entries, e)
			}
		}
	}
	for _, f := range flushes {
		entries = append(entries, jsonEntry(checkpointKey(f.partition.topicPartition), f.complete))
	}
	return entries
}

// write first waits until no earlier write can land any more, as that would undo this one. It needs t.writing.
func (t *Tracker) write(ctx context.Context, entries []rowstore.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	if wait := time.Until(t.lateUntil); wait > 0 && !wake.Sleep(ctx, wait) {
		return ctx.Err()
	}
	err := t.state.store.Load().Write(t.options.Writing, entries)
	if err != nil && !connector.IsFinished(err) {
		t.lateUntil = time.Now().Add(t.options.Window)
	}
	return err
}

// writeNow writes entries that belong to no record.
func (t *Tracker) writeNow(ctx context.Context, entries ...rowstore.Entry) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.state.explain(t.write(ctx, entries))
}
