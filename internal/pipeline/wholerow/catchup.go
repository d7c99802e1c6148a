package wholerow

import (
	"context"
	"fmt"

	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
)

// begin starts to track a partition if the change needs that, or the state follows it already.
// It sets caughtUp once the state has every record before the change.
func (t *Tracker) begin(ctx context.Context, p *partition, c *change) error {
	if !p.tracked {
		needed := t.Placeholder != nil && t.state.Changelog != nil && (t.needsEarlierRow(c) || t.isWorthTracking(p, c))
		if !needed && !p.sampled && p.start > 0 && t.log != nil && t.state.Changelog != nil && !p.logsWholeRows && t.hasNull(c, possibleNull) {
			var err error
			needed, err = t.hadLargeRows(ctx, p)
			if err != nil {
				return err
			}
			p.sampled = !needed
		}
		if !t.ready.Load() && (needed || !t.looked.Load() && c.isFromDebezium()) {
			if err := t.connect(ctx, needed); err != nil {
				return err
			}
		}
		if !needed && (p.checked || !t.ready.Load() || t.Placeholder == nil) {
			return nil
		}
		cp, followed, err := t.checkpointOf(ctx, p.place)
		if err != nil {
			return err
		}
		if !needed && !followed {
			p.checked = true
			return nil
		}
		if err := t.track(ctx, p, c, cp, followed); err != nil {
			return err
		}
	}
	if err := t.catchUp(ctx, p, c.message().Offset); err != nil {
		return err
	}
	p.caughtUp = true
	return nil
}

func (t *Tracker) isWorthTracking(p *partition, c *change) bool {
	if c.isEvent() && (c.showsFullIdentity() || c.isPlainUpdate()) {
		p.logsWholeRows = !c.isPlainUpdate()
	}
	return !p.logsWholeRows && c.mayLaterHaveGaps()
}

// hadLargeRows looks at the oldest records from before the assignment. An update that has null
// for a large value is small, and would not show by itself that the partition needs the state.
func (t *Tracker) hadLargeRows(ctx context.Context, p *partition) (bool, error) {
	const samplePages = 8
	next, err := t.log.Start(ctx, p.topic, p.index)
	for pages := 0; pages < samplePages && next < p.start && err == nil; pages++ {
		var page source.Page
		page, err = t.log.Fetch(ctx, p.topic, p.index, next)
		for i := range page.Messages {
			r, err := t.Convert(ctx, &page.Messages[i])
			if err != nil && !isBad(err) {
				return false, err
			}
			if t.changeOf(&r, err != nil).mayLaterHaveGaps() {
				return true, nil
			}
		}
		next = page.Next
	}
	return false, err
}

// track takes the partition's checkpoint, or makes one, for a change from which on it is tracked.
func (t *Tracker) track(ctx context.Context, p *partition, c *change, cp checkpoint, followed bool) error {
	offset := c.message().Offset
	t.mu.Lock()
	inFlight := p.done < p.seen
	t.mu.Unlock()
	if inFlight { // the state may hold only what is done
		return ErrEarlierFirst
	}
	id, start := "", offset
	if t.log != nil {
		var err error
		id, _, err = t.log.Describe(ctx, p.topic)
		if err != nil {
			return err
		}
		start, err = t.log.Start(ctx, p.topic, p.index)
		if err != nil {
			return err
		}
		start = min(start, offset)
	}
	usable := followed && cp.TopicID == id && cp.Covered >= start
	if followed && !usable {
		t.Logger.Warn("the row state has missed records that the topic no longer has, so its rows of this partition are dropped",
			"topic", p.topic, "partition", p.index)
		if err := t.forgetRows(ctx, p.place, func(*row) bool { return true }); err != nil {
			return err
		}
	}
	if !usable {
		cp = checkpoint{TopicID: id, Covered: start, Reached: start, Keep: keepLarge, SeenAll: start == 0, StoreCurrent: p.committed && !followed}
		if !c.isFromDebezium() || !cp.SeenAll && c.placeholders == 0 && t.needsEarlierRow(c) {
			cp.Keep = keepAll
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p.tracked, p.cp, p.applied = true, cp, cp.Covered
	p.done = max(p.done, offset)
	return nil
}

// catchUp applies the records that the state has not had: those from before it was needed,
// and those that an older vecsink or Java Connect has read, or that the offsets were moved past.
func (t *Tracker) catchUp(ctx context.Context, p *partition, end int64) error {
	if t.log == nil {
		return nil
	}
	const worthSaying = 10_000
	if next := t.appliedIn(p); end-next >= worthSaying {
		t.Logger.Info("reading earlier records into the row state", "topic", p.topic, "partition", p.index, "from", next, "to", end)
	}
	for next := t.appliedIn(p); next < end; {
		page, err := t.log.Fetch(ctx, p.topic, p.index, next)
		if err != nil {
			return err
		}
		for i := 0; i < len(page.Messages) && page.Messages[i].Offset < end; i++ {
			r, err := t.Convert(ctx, &page.Messages[i])
			if err != nil && !isBad(err) {
				return err
			}
			c := t.changeOf(&r, err != nil)
			r.Retracted, err = isTruncated(t.knownTruncates(), c)
			if err != nil {
				return err
			}
			if _, _, err := t.advance(ctx, p, c, false); err != nil {
				return err
			}
		}
		if page.Next == next {
			return fmt.Errorf("partition %d of %s can be read only to offset %d of %d", p.index, p.topic, next, end)
		}
		next = page.Next
		t.mu.Lock()
		full := t.pendingBytes > flushBytes
		t.mu.Unlock()
		if full {
			if err := t.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tracker) appliedIn(p *partition) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return p.applied
}

// noteCompaction looks at the offsets that were skipped before a record. Transaction markers and aborted
// records are harmless. One that compaction has removed may have changed a row that the state keeps.
func (t *Tracker) noteCompaction(ctx context.Context, p *partition, offset int64) error {
	from := t.appliedIn(p)
	if offset <= max(from, p.intact) {
		return nil
	}
	end := offset + 1
	for next := max(from, p.intact); next < offset && offset > p.suspicious && t.log != nil; next = p.intact {
		page, err := t.log.Fetch(ctx, p.topic, p.index, next)
		if err != nil {
			return err
		}
		p.intact, end = page.Intact, max(end, page.End)
		if page.Intact < min(page.Next, offset) || page.Next == next {
			p.suspicious = max(page.Next, offset) // which saves asking again at each gap of a compacted log
		}
	}
	if p.intact >= offset {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p.cp.Compacted, p.cp.SeenAll = p.cp.Compacted.with(compaction{offset, end}), false
	p.cp.StoreCurrent = p.cp.StoreCurrent && offset < p.start
	return nil
}

// forgetRows deletes the rows of a partition that match.
func (t *Tracker) forgetRows(ctx context.Context, at place, matches func(*row) bool) error {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	return t.state.blame(scanAll(ctx, t.state.store.Load(), rowPrefix+at.topic+"/", func(page []rowstore.Entry) error {
		var entries []rowstore.Entry
		for _, e := range page {
			kept, err := decodeRow(e.Key, e.Value)
			if err != nil {
				return err
			}
			if kept.partition == at.index && matches(kept) {
				entries = new(rowWriter).put(entries, e.Key, kept, nil)
			}
		}
		return t.write(ctx, entries)
	}))
}

// checkpointOf knows a tracked partition's newest, and any other's as it is stored.
func (t *Tracker) checkpointOf(ctx context.Context, at place) (cp checkpoint, found bool, err error) {
	t.mu.Lock()
	if p := t.partitions[at]; p != nil && p.tracked {
		cp, found = p.cp, true
	}
	t.mu.Unlock()
	if !found {
		found, err = getJSON(ctx, t.state.get, checkpointKey(at), &cp)
	}
	return cp, found, err
}

// recentFrom reaches back to the records that the state has not had, and those that this assignment reads again.
func (t *Tracker) recentFrom(ctx context.Context, at place) (int64, error) {
	cp, _, err := t.checkpointOf(ctx, at)
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.partitions[at]; p != nil && p.start >= 0 {
		return min(cp.Covered, max(p.start, p.done)), err
	}
	return cp.Covered, err
}
