package wholerow

import (
	"context"
	"fmt"
)

// trackIfNeeded starts to track a partition if the change needs the state, or if the state follows the
// partition already. It then applies all earlier records that the state lacks, and sets caughtUp.
func (t *Tracker) trackIfNeeded(ctx context.Context, p *partition, c *change) error {
	if !p.tracked {
		needed, err := t.needsState(ctx, p, c)
		if err != nil {
			return err
		}
		if !t.stateReady.Load() && (needed || !t.stateChecked.Load() && (c.fromDebezium || t.hasNullIfTracked(c))) {
			if err := t.syncOrCreate(ctx, needed); err != nil {
				return err
			}
		}
		if !needed && (p.checkpointChecked || !t.stateReady.Load() || t.Placeholder == nil) {
			return nil
		}
		cp, hasCheckpoint, err := t.checkpoint(ctx, p.topicPartition)
		if err != nil {
			return err
		}
		if !needed && !hasCheckpoint {
			p.checkpointChecked = true
			return nil
		}
		if err := t.track(ctx, p, c, cp, hasCheckpoint); err != nil {
			return err
		}
	}
	if err := t.catchUp(ctx, p, c.message().Offset); err != nil {
		return err
	}
	p.caughtUp = true
	return nil
}

// needsState reports whether the change has a gap, or shows that a later one may.
func (t *Tracker) needsState(ctx context.Context, p *partition, c *change) (bool, error) {
	if t.Placeholder == nil || t.state.Changelog == nil {
		return false, nil
	}
	if t.needsEarlierRow(c) {
		return true, nil
	}
	if !c.fromDebezium {
		return false, nil
	}
	if c.showsFullIdentity() {
		p.hasFullIdentity = true
	} else if c.showsDefaultIdentity() {
		p.hasFullIdentity = false
	}
	if c.mayLaterHaveGaps() {
		p.largeRows.found = true
		return !p.hasFullIdentity, nil
	}
	if p.hasFullIdentity || t.log == nil || !t.hasNull(c, likelyNull) {
		return false, nil
	}
	return t.hadLargeRows(ctx, p, c)
}

// track makes the partition tracked from this change on. It keeps the stored checkpoint if that is still valid.
func (t *Tracker) track(ctx context.Context, p *partition, c *change, cp checkpoint, hasCheckpoint bool) error {
	t.mu.Lock()
	inFlight := p.finished < p.next
	t.mu.Unlock()
	if inFlight { // catchUp is about to apply those records, and the state may only have finished ones
		return ErrInFlight
	}
	offset := c.message().Offset
	topicID, start := "", offset
	if t.log != nil {
		var err error
		topicID, _, err = t.log.Describe(ctx, p.topic)
		if err != nil {
			return err
		}
		start, err = t.log.Start(ctx, p.topic, p.index)
		if err != nil {
			return err
		}
		start = min(start, offset)
	}
	isValid := hasCheckpoint && cp.TopicID == topicID && cp.Covered >= start
	if hasCheckpoint && !isValid {
		t.Logger.Warn("the row state has missed records that the topic no longer has, so its rows of this partition are dropped",
			"topic", p.topic, "partition", p.index)
		if err := t.removeSavedRows(ctx, p.topicPartition, func(*row) bool { return true }); err != nil {
			return err
		}
	}
	if !isValid {
		cp = checkpoint{
			TopicID: topicID, Covered: start, Reached: start, Save: saveLarge,
			HasAllLargeRows: start == 0, SinkHasEarlierRows: p.hadCommit && !hasCheckpoint,
		}
		// Another producer may leave out small values. And once records have expired,
		// only a saved row can show that a suspect null follows a small value.
		if !c.fromDebezium || start > 0 && c.placeholders == 0 && t.needsEarlierRow(c) {
			cp.Save = saveAll
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p.tracked, p.cp, p.applied = true, cp, cp.Covered
	p.finished = max(p.finished, offset)
	return nil
}

// catchUp applies the records below end that the state lacks: those from before it was needed,
// those that an older vecsink or Java Connect has read, and those that the offsets were moved past.
func (t *Tracker) catchUp(ctx context.Context, p *partition, end int64) error {
	if t.log == nil {
		return nil
	}
	const worthLogging, flushBytes = 10_000, 4 << 20
	next := t.appliedIn(p)
	if end-next >= worthLogging {
		t.Logger.Info("reading earlier records into the row state", "topic", p.topic, "partition", p.index, "from", next, "to", end)
	}
	for buffered := 0; next < end; {
		page, err := t.log.Fetch(ctx, p.topic, p.index, next)
		if err != nil {
			return err
		}
		if page.Next == next {
			return fmt.Errorf("partition %d of %s can be read only to offset %d of %d", p.index, p.topic, next, end)
		}
		for i := 0; i < len(page.Messages) && page.Messages[i].Offset < end; i++ {
			c, err := t.readChange(ctx, &page.Messages[i])
			if err != nil {
				return err
			}
			bytes, err := t.applyEarlier(ctx, p, c)
			if err != nil {
				return err
			}
			buffered += bytes
		}
		next = page.Next
		if buffered > flushBytes {
			buffered = 0
			if _, err := t.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tracker) applyEarlier(ctx context.Context, p *partition, c *change) (bytes int, err error) {
	if err := t.retractIfTruncated(ctx, p, c); err != nil {
		return 0, err
	}
	f := t.newFill(c)
	f.catchingUp = true
	return t.apply(ctx, p, f)
}
