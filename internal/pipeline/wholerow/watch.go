package wholerow

import (
	"context"
	"time"
)

// tidyInterval is the time between the chores that can wait.
const tidyInterval = 30 * time.Second

// connect brings the state up to date, and learns of the truncates in it.
func (t *Tracker) connect(ctx context.Context, create bool) error {
	started := time.Now()
	store, err := t.state.refresh(ctx, create)
	if err != nil {
		return err
	}
	if store != nil {
		if err := t.loadTruncates(ctx); err != nil {
			return err
		}
		if !t.ready.Swap(true) {
			t.Logger.Info("the row state is up to date", "topic", t.state.Name, "took", time.Since(started).Round(time.Millisecond))
		}
	}
	t.looked.Store(true)
	return nil
}

func (t *Tracker) refresh(ctx context.Context) error { return t.connect(ctx, false) }

// expectsTruncates reports whether another task may read a truncate that concerns this one's partitions.
func (t *Tracker) expectsTruncates() bool { return t.owned.Shared && t.Truncates != IgnoreTruncates }

func (t *Tracker) watchInterval() time.Duration {
	if t.expectsTruncates() || t.ready.Load() || !t.looked.Load() {
		return time.Second
	}
	return tidyInterval
}

// watch looks for the state, and for news in it. A connector that has none is not held up if that fails.
func (t *Tracker) watch(ctx context.Context) error {
	if t.Placeholder == nil && t.Truncates == IgnoreTruncates {
		return nil
	}
	if !t.ready.Load() {
		if !t.looked.Load() || t.expectsTruncates() {
			_ = t.refresh(ctx) // a record that needs the state asks again, and shows the error
		}
		return nil
	}
	if t.owned.Shared {
		if err := t.refresh(ctx); err != nil {
			return err
		}
	}
	return t.flushAndAcknowledge(ctx)
}

// tidy also keeps the cache of an idle connector from growing old.
func (t *Tracker) tidy(ctx context.Context) error {
	if err := t.refresh(ctx); err != nil {
		return err
	}
	t.passUnreadable(ctx)
	if err := t.flushAndAcknowledge(ctx); err != nil {
		return err
	}
	return t.removeFinishedMoves(ctx)
}
