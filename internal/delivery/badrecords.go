package delivery

import (
	"sync"
	"time"

	"vecsink/internal/metrics"
	"vecsink/internal/pipeline"
)

// becomesDeadLetter reports whether a tolerated bad record goes to the dead letter topic.
func (t *task) becomesDeadLetter(bad *pipeline.RecordError) bool {
	return t.env.DeadLetters != nil && !bad.Dropped()
}

// reportSkipped counts and logs a tolerated bad record. A dead letter is counted later, once it is written.
func (a *assignment) reportSkipped(bad *pipeline.RecordError) {
	if !a.becomesDeadLetter(bad) {
		a.env.Counts[pipeline.BadSkipped].Add(1)
	}
	attrs := []any{"error", bad}
	if !a.settings.LogEveryBadRecord {
		allowed, suppressed := a.skipLog.allow()
		if !allowed {
			return
		}
		if suppressed > 0 {
			attrs = append(attrs, "others_not_logged", suppressed)
		}
	}
	if a.settings.LogRecordContents {
		attrs = append(attrs, "key", string(bad.Message.Key), "value", string(bad.Message.Value))
	}
	a.env.Log.Warn("skipping a bad record", attrs...)
	metrics.Of(a.plan.Host).LastSkipped.Store(&metrics.Incident{Message: a.env.Redact(bad.Error()), At: time.Now()})
}

// A throttle allows one event a second, and counts the others.
type throttle struct {
	mu         sync.Mutex
	last       time.Time
	suppressed int
}

// allow reports whether an event may pass now. If so, it also returns how many were suppressed since the last one.
func (t *throttle) allow() (allowed bool, suppressed int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.last) < time.Second {
		t.suppressed++
		return false, 0
	}
	suppressed = t.suppressed
	t.suppressed, t.last = 0, time.Now()
	return true, suppressed
}
