package joins

import (
	"context"
	"maps"
	"time"

	"vecsink/internal/pipeline/rowstore"
	"vecsink/record"
)

const (
	// syncInterval is how often a task looks for other tasks' notices, and records its own progress.
	syncInterval = 100 * time.Millisecond
	// loneSyncInterval is for a task that has no others. It only keeps its cache from expiring.
	loneSyncInterval = 30 * time.Second
)

// A hold keeps the joined partitions' offsets from being committed until the rewrites that their records call for are stored.
// Nothing would be lost without it, as the notices are durable. It makes a lag of 0 mean that the store is current.
type hold struct {
	offsets map[*partition]int64
	notices cursor
}

// Done takes a polled message or a ticket that is done, as are all before it in its partition.
func (t *Task) Done(m *record.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if IsTicket(m) {
		t.ticketsEnd = max(t.ticketsEnd, m.Offset+1)
		return
	}
	p := t.partitionOf(m)
	p.done = max(p.done, m.Offset+1)
	if p.isMain {
		t.forward(p, p.committable())
	}
}

// committable leaves out what was read from the log ahead of the consumer. It needs Task.mu.
func (p *partition) committable() int64 { return min(p.done, p.polled) }

// forward lets the assignment commit up to an offset. It needs t.mu.
func (t *Task) forward(p *partition, next int64) {
	if next > p.forwarded {
		p.forwarded = next
		t.Assignment.Done(&record.Message{Topic: p.Topic, Partition: p.Index, Offset: next - 1})
	}
}

// Run records the task's progress in the state, and watches that for notices and for other tasks' progress,
// until ctx ends. retry must repeat an attempt until that gives no transient error.
func (t *Task) Run(ctx context.Context, retry func(attempt func() error) error) error {
	select {
	case <-t.opened:
	case <-ctx.Done():
		return nil
	}
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	synced := time.Now()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-t.advanceNow:
		case <-ticker.C:
		}
		err := retry(func() error {
			if t.options.Shared || time.Since(synced) > loneSyncInterval {
				if err := t.store.Sync(ctx); err != nil {
					return explain(err)
				}
				synced = time.Now()
			}
			return explain(t.advance(ctx))
		})
		if err != nil {
			return err
		}
	}
}

// Close makes one attempt to record the task's progress and hand its partitions over. The caller has ended Run
// and its own writes. Close returns the time until which a write to the state may still land.
func (t *Task) Close(ctx context.Context) (lateUntil time.Time) {
	if t.store == nil {
		return lateUntil
	}
	defer t.store.Close()
	select {
	case <-t.opened:
	default:
		return lateUntil
	}
	if ctx.Err() == nil && !time.Now().Before(t.lateUntil) {
		for _, p := range t.partitions {
			p.cp.InUse = false
		}
		if err := t.advance(ctx); err != nil && ctx.Err() == nil {
			t.env.Logger.Warn("the joins' last progress was not recorded, so some documents will be written again", "error", err)
		}
	}
	return t.lateUntil
}

// advance writes the task's checkpoints, and acts on those of all tasks.
func (t *Task) advance(ctx context.Context) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	done := t.noteProgress()
	if err := t.write(ctx, nil); err != nil {
		return err
	}
	all, err := t.checkpoints(ctx)
	if err != nil {
		return err
	}
	published, rewritten := all.published(), all.rewritten()
	if t.hold == nil && len(done) > 0 {
		t.hold = &hold{done, published}
	}
	t.mu.Lock()
	if t.hold != nil && rewritten.covers(t.hold.notices) {
		for p, next := range t.hold.offsets {
			t.forward(p, next)
		}
		t.hold = nil
	}
	hasNews := !maps.Equal(published, t.published)
	t.published = published
	t.mu.Unlock()
	if hasNews {
		t.noteWork()
	}
	return t.write(ctx, t.trim(rewritten))
}

// noteProgress brings the checkpoints in memory up to date. It returns the joined partitions' offsets
// that are done and not yet committable. It needs t.writing.
func (t *Task) noteProgress() (done map[*partition]int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var rewritten cursor
	for len(t.passes) > 0 && t.passes[0].scans == 0 && t.passes[0].ticketsEnd <= t.ticketsEnd {
		rewritten, t.passes = t.passes[0].upTo, t.passes[1:]
	}
	done = map[*partition]int64{}
	for _, p := range t.partitions {
		p.cp.Covered = max(p.cp.Covered, p.done)
		if p.behind && p.fetchedAll && p.done >= p.fetched {
			p.behind, p.cp.Covered = false, max(p.cp.Covered, p.end)
		}
		if p.isMain && rewritten != nil {
			p.cp.Written = t.fingerprint // a full rewrite is the first pass
			for journal, number := range rewritten {
				p.cp.Rewritten[journal] = max(p.cp.Rewritten[journal], number)
			}
		}
		if !p.isMain && p.committable() > p.forwarded {
			done[p] = p.committable()
		}
	}
	return done
}

// trim returns the deletes of the task's notices that all main partitions have dealt with. It needs t.writing.
func (t *Task) trim(rewritten cursor) (deletes []rowstore.Entry) {
	for _, p := range t.partitions {
		journal := journalOf(p.Partition)
		for p.cp.Trimmed < rewritten[journal] && len(deletes) < workEntries {
			p.cp.Trimmed++
			deletes = append(deletes, rowstore.Entry{Key: noticeKey(journal, p.cp.Trimmed)})
		}
	}
	return deletes
}
