package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
)

// A lease is one session's hold on its partitions.
type lease struct {
	window, inherited time.Duration

	mu      sync.Mutex
	until   time.Time // of the lease; zero once it has lapsed
	settled time.Time // zero until HandOver
}

func (t *lease) Window() time.Duration    { return t.window }
func (t *lease) Inherited() time.Duration { return t.inherited }

func (t *lease) Held() bool { return t.renew(time.Time{}) }

// renew extends the lease to until, and reports false if it has lapsed.
func (t *lease) renew(until time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Only the wall clock runs while the machine is suspended.
	if now := time.Now(); !now.Before(t.until) || !now.Round(0).Before(t.until.Round(0)) {
		t.until = time.Time{}
		return false
	}
	if until.After(t.until) {
		t.until = until
	}
	return true
}

func (t *lease) lapse() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.until = time.Time{}
}

func (t *lease) HandOver(settled time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settled = settled
}

// handover returns how long the next owner must expect late writes.
func (t *lease) handover() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.settled.IsZero() {
		return max(t.window, t.inherited)
	}
	return max(0, time.Until(t.settled))
}

// keep renews the lease until ctx ends, and calls lose if it lapses. sarama's heartbeats cannot
// serve: it tells nobody when one is answered, and waits for an answer longer than a session.
//
// The coordinator counts a session from when it got a heartbeat, which is after it was sent.
// So the lease ends before the partitions can move.
func (m *member) keep(ctx context.Context, t *lease, session sarama.ConsumerGroupSession, lose context.CancelCauseFunc) {
	group := m.client.Config().Consumer.Group
	for t.Held() {
		if !kafkaclient.Sleep(ctx, group.Heartbeat.Interval) {
			return
		}
		sent := time.Now()
		beat, cancel := context.WithTimeout(ctx, group.Session.Timeout-group.Heartbeat.Interval)
		err := m.aside.Heartbeat(beat, m.Group, session.MemberID(), session.GenerationID())
		cancel()
		switch {
		case ctx.Err() != nil:
			return
		case err == nil || errors.Is(err, sarama.ErrRebalanceInProgress):
			t.renew(sent.Add(group.Session.Timeout))
		case errors.Is(err, sarama.ErrUnknownMemberId) || errors.Is(err, sarama.ErrIllegalGeneration):
			t.lapse()
		case !t.Held():
			m.Stall(m, fmt.Errorf("no heartbeat was answered for a whole session: %w", err))
		}
	}
	m.Log.Warn("another task may have the partitions by now; cutting off the writes in flight")
	lose(source.ErrAssignmentLost)
}
