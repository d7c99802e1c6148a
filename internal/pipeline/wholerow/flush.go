package wholerow

import (
	"context"
	"maps"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline/rowstore"
)

const (
	// flushPause lets updates gather, so that a row which changes often is written once for many of them.
	flushPause = 20 * time.Millisecond
	// flushBytes is how much a catch-up gathers.
	flushBytes = 4 << 20
)

// Run writes the updates of done records to the state, and watches for other tasks' truncates,
// until ctx ends. retry repeats an attempt until it gives no transient error.
func (t *Tracker) Run(ctx context.Context, retry func(attempt func() error) error) error {
	watch := time.NewTimer(0)
	defer watch.Stop()
	lastTidy := time.Now()
	for {
		var work func(context.Context) error
		select {
		case <-ctx.Done():
			return nil
		case <-t.due:
			work = t.flushAndAcknowledge
		case <-watch.C:
			work = t.watch
			watch.Reset(t.watchInterval())
			if t.ready.Load() && time.Since(lastTidy) > tidyInterval {
				work, lastTidy = t.tidy, time.Now()
			}
		}
		if err := retry(func() error { return transient(work(ctx)) }); err != nil {
			return err
		}
		kafkaclient.Sleep(ctx, flushPause)
	}
}

// Close makes one attempt to write what is done, once Run and the task's writes have ended.
// It returns the time until which a write to the state may still land.
func (t *Tracker) Close(ctx context.Context) (unsettled time.Time) {
	t.close()
	t.sweeps.close()
	if t.ready.Load() && !time.Now().Before(t.notBefore) {
		t.passUnreadable(ctx)
		if err := t.flushAndAcknowledge(ctx); err != nil && ctx.Err() == nil {
			t.Logger.Warn("the last records stay uncommitted", "error", err)
		}
	}
	return t.notBefore
}

func (t *Tracker) flushAndAcknowledge(ctx context.Context) error {
	if err := t.flush(ctx); err != nil {
		return err
	}
	return t.acknowledgeSweeps(ctx)
}

// A batch is one partition's part of a flush.
type batch struct {
	*partition
	updates       []*update
	coveredBefore int64
	next          checkpoint
}

// flush writes the updates of the records that are done, and lets their offsets be committed.
//
// The state thus never has a record that the store may lack, although it can be ahead of the
// committed offsets. So a task that reads a record again either finds the values that it had then,
// or knows that a later record of the key is in the store.
func (t *Tracker) flush(ctx context.Context) error {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	batches := t.dueBatches()
	if batches == nil {
		return nil
	}
	if err := t.write(ctx, entriesOf(batches)); err != nil {
		return t.state.blame(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range batches {
		for _, u := range b.updates {
			for _, e := range u.entries {
				if t.pending[e.Key] == u {
					delete(t.pending, e.Key)
				}
			}
			t.pendingBytes -= u.bytes
		}
		clear(b.journal[:len(b.updates)])
		b.journal = b.journal[len(b.updates):]
		b.cp.Covered, b.cp.Reached = b.next.Covered, b.next.Reached
		t.forward(b.partition)
	}
	t.announce()
	return nil
}

func (t *Tracker) dueBatches() (batches []batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.partitions {
		covered := max(min(p.done, p.applied), p.markersEnd)
		if !p.tracked || covered <= p.cp.Covered {
			continue
		}
		n := 0
		for n < len(p.journal) && p.journal[n].offset < covered {
			n++
		}
		b := batch{p, slices.Clone(p.journal[:n]), p.cp.Covered, p.cp}
		b.next.Covered, b.next.Reached = covered, max(covered, p.cp.Reached)
		batches = append(batches, b)
	}
	return batches
}

// entriesOf leaves out the entries that a later one replaces. Each partition's lie between two
// checkpoints, as a long write is not atomic: the first says how far they reach, and the second that all are there.
func entriesOf(batches []batch) (entries []rowstore.Entry) {
	var updates []*update
	for _, b := range batches {
		if len(b.updates) > 0 {
			begun := b.next
			begun.Covered = b.coveredBefore
			entries = append(entries, jsonEntry(checkpointKey(b.place), begun))
		}
		updates = append(updates, b.updates...)
	}
	slices.SortFunc(updates, func(a, b *update) int { return int(a.number - b.number) })
	last := map[string]*update{}
	for _, u := range updates {
		for _, e := range u.entries {
			last[e.Key] = u
		}
	}
	for _, u := range updates {
		for _, e := range u.entries {
			if last[e.Key] == u {
				entries = append(entries, e)
			}
		}
	}
	for _, b := range batches {
		entries = append(entries, jsonEntry(checkpointKey(b.place), b.next))
	}
	return entries
}

// write first waits out any earlier write that may yet land, as that would undo this one. The caller holds flushing.
func (t *Tracker) write(ctx context.Context, entries []rowstore.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	if wait := time.Until(t.notBefore); wait > 0 && !kafkaclient.Sleep(ctx, wait) {
		return ctx.Err()
	}
	err := t.state.store.Load().Write(t.owned.Writing, entries)
	if err != nil && !connector.IsSettled(err) {
		t.notBefore = time.Now().Add(t.owned.Window)
	}
	return err
}

// writeNow is write for entries that are outside the journal.
func (t *Tracker) writeNow(ctx context.Context, entries ...rowstore.Entry) error {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	return t.state.blame(t.write(ctx, entries))
}

// passUnreadable lets the next flush cover the transaction markers at the end of each partition.
// Otherwise their expiry would look like that of records that the state has missed.
func (t *Tracker) passUnreadable(ctx context.Context) {
	if t.log == nil {
		return
	}
	t.mu.Lock()
	partitions := slices.Collect(maps.Values(t.partitions))
	t.mu.Unlock()
	for _, p := range partitions {
		t.mu.Lock()
		from, resting := p.applied, p.tracked && max(p.done, p.markersEnd) >= p.applied
		t.mu.Unlock()
		if !resting {
			continue
		}
		if page, err := t.log.Fetch(ctx, p.topic, p.index, from); err == nil && len(page.Messages) == 0 && page.Intact > from {
			t.mu.Lock()
			p.markersEnd, p.applied = page.Intact, max(p.applied, page.Intact)
			t.mu.Unlock()
		}
	}
}
