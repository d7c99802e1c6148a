package wholerow

import (
	"context"
	"maps"
	"slices"
	"time"

	"vecsink/internal/wake"
)

const (
	// flushPause lets updates gather after a flush of fewer than busyFlushBytes, so that
	// a trickle of records does not cost a write to Kafka each.
	flushPause     = 20 * time.Millisecond
	busyFlushBytes = 256 << 10

	// cleanUpInterval is the time between the chores that can wait.
	cleanUpInterval = 30 * time.Second
)

// Run writes the updates of finished records to the state, and watches it for other tasks' truncates,
// until ctx ends. retry must repeat an attempt until that gives no transient error.
func (t *Tracker) Run(ctx context.Context, retry func(attempt func() error) error) error {
	watch := time.NewTimer(0)
	defer watch.Stop()
	cleanUp := time.NewTicker(cleanUpInterval)
	defer cleanUp.Stop()
	for {
		var job func(context.Context) error
		select {
		case <-ctx.Done():
			return nil
		case <-t.flushIsDue:
			job = t.flushAndPause
		case <-watch.C:
			job = t.watch
			watch.Reset(t.watchInterval())
		case <-cleanUp.C:
			job = t.cleanUp
		}
		if err := retry(func() error { return transient(job(ctx)) }); err != nil {
			return err
		}
	}
}

// Close makes one attempt to write what is finished. The task calls it once Run and its own writes have ended.
// It returns the time until which a write to the state may still land.
func (t *Tracker) Close(ctx context.Context) (lateUntil time.Time) {
	t.closeIndexes(0)
	t.endSweep()
	t.rememberLargeRowScans()
	if t.stateReady.Load() && !time.Now().Before(t.lateUntil) {
		t.skipTransactionMarkers(ctx)
		if _, err := t.writeProgress(ctx); err != nil && ctx.Err() == nil {
			t.Logger.Warn("the last records stay uncommitted", "error", err)
		}
	}
	return t.lateUntil
}

// writeProgress writes the finished records and sweeps to the state, and returns the bytes of the former.
func (t *Tracker) writeProgress(ctx context.Context) (int, error) {
	bytes, err := t.flush(ctx)
	if err != nil {
		return 0, err
	}
	return bytes, t.confirmSweeps(ctx)
}

func (t *Tracker) flushAndPause(ctx context.Context) error {
	bytes, err := t.writeProgress(ctx)
	if err == nil && bytes < busyFlushBytes {
		wake.Sleep(ctx, flushPause)
	}
	return err
}

// expectsTruncates reports whether another task may read a truncate that concerns this one's partitions.
func (t *Tracker) expectsTruncates() bool { return t.options.Shared && t.Truncates != IgnoreTruncates }

func (t *Tracker) watchInterval() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.truncatesChanged) < 10*time.Second { // a truncate makes the tasks wait for each other more than once
		return 100 * time.Millisecond
	}
	return time.Second
}

// watch finds out whether the state exists, and reads what other tasks have written to it.
func (t *Tracker) watch(ctx context.Context) error {
	switch {
	case t.Placeholder == nil && t.Truncates == IgnoreTruncates:
	case t.stateReady.Load() && t.options.Shared:
		return t.sync(ctx)
	case !t.stateChecked.Load() || t.expectsTruncates():
		// A failure must not hold up a connector that needs no state. A record that needs it asks again, and shows the error.
		_ = t.sync(ctx)
	}
	return nil
}

// cleanUp also keeps the cache of an idle connector from expiring.
func (t *Tracker) cleanUp(ctx context.Context) error {
	if !t.stateReady.Load() {
		return nil
	}
	if err := t.sync(ctx); err != nil {
		return err
	}
	t.skipTransactionMarkers(ctx)
	if _, err := t.writeProgress(ctx); err != nil {
		return err
	}
	return t.removeFinishedKeyChanges(ctx)
}

// skipTransactionMarkers lets the next flush cover the markers at the end of each idle partition.
// Otherwise their expiry would look like that of records which the state has missed.
func (t *Tracker) skipTransactionMarkers(ctx context.Context) {
	if t.log == nil {
		return
	}
	for _, p := range t.allPartitions() {
		t.mu.Lock()
		from := p.applied
		isIdle := p.tracked && max(p.finished, p.markersEnd) >= from
		t.mu.Unlock()
		if !isIdle {
			continue
		}
		if page, err := t.log.Fetch(ctx, p.topic, p.index, from); err == nil && len(page.Messages) == 0 && page.Intact > from {
			t.mu.Lock()
			p.markersEnd, p.applied = page.Intact, max(p.applied, page.Intact)
			t.mu.Unlock()
		}
	}
}

func (t *Tracker) allPartitions() []*partition {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.partitions))
}
