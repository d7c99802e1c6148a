package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/source"
	"vecsink/internal/wake"
)

// A lease implements [source.Lease] for one session of the consumer group.
type lease struct {
	window, inherited time.Duration

	mu        sync.Mutex
	until     time.Time // zero once it has lapsed
	lateUntil time.Time // zero until HandOver
}

func (l *lease) Window() time.Duration    { return l.window }
func (l *lease) Inherited() time.Duration { return l.inherited }

func (l *lease) Held() bool { return l.renew(time.Time{}) }

// renew extends the lease to until, and reports false if it has lapsed.
func (l *lease) renew(until time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Only the wall clock runs while the machine is suspended.
	if now := time.Now(); !now.Before(l.until) || !now.Round(0).Before(l.until.Round(0)) {
		l.until = time.Time{}
		return false
	}
	if until.After(l.until) {
		l.until = until
	}
	return true
}

func (l *lease) lapse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.until = time.Time{}
}

func (l *lease) HandOver(lateUntil time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lateUntil = lateUntil
}

// handover returns how long the next owner must expect late writes.
func (l *lease) handover() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lateUntil.IsZero() {
		return max(l.window, l.inherited)
	}
	return max(0, time.Until(l.lateUntil))
}

// renewLease renews the lease until ctx ends, and calls lose if it lapses. sarama's heartbeats cannot
// serve: it tells nobody when one is answered, and waits for an answer longer than a session.
//
// The coordinator counts a session from when it got a heartbeat, which is after it was sent.
// So the lease ends before the partitions can move.
func (m *member) renewLease(ctx context.Context, l *lease, session sarama.ConsumerGroupSession, lose context.CancelCauseFunc) {
	group := m.client.Config().Consumer.Group
	for l.Held() {
		if !wake.Sleep(ctx, group.Heartbeat.Interval) {
			return
		}
		sent := time.Now()
		beat, cancel := context.WithTimeout(ctx, group.Session.Timeout-group.Heartbeat.Interval)
		err := m.control.Heartbeat(beat, m.Group, session.MemberID(), session.GenerationID())
		cancel()
		switch {
		case ctx.Err() != nil:
			return
		case err == nil || errors.Is(err, sarama.ErrRebalanceInProgress):
			l.renew(sent.Add(group.Session.Timeout))
		case errors.Is(err, sarama.ErrUnknownMemberId) || errors.Is(err, sarama.ErrIllegalGeneration):
			l.lapse()
		case !l.Held():
			m.Stall(m, fmt.Errorf("no heartbeat was answered for a whole session: %w", err))
		}
	}
	m.Log.Warn("another task may have the partitions by now; cutting off the writes in flight")
	lose(source.ErrAssignmentLost)
}
