package cluster

import (
	"context"
	"errors"
	"time"

	"vecsink/internal/kafka/membership"
	"vecsink/internal/wake"
)

// sendHeartbeats runs until ctx ends. Each answer renews the lease under which the worker runs its tasks.
func (m *Member) sendHeartbeats(ctx context.Context) {
	for wake.Sleep(ctx, m.Heartbeat) {
		m.mu.Lock()
		id, generation := m.id, m.generation
		inGroup := m.assignment != nil
		m.mu.Unlock()
		if !inGroup {
			continue
		}
		sent := time.Now()
		err := m.group.Heartbeat(ctx, id, generation)
		rebalancing := errors.Is(err, membership.ErrRebalancing) || errors.Is(err, membership.ErrOldGeneration)
		switch {
		case errors.Is(err, membership.ErrUnknownMember):
			m.onRemoved(id)
		case err == nil || rebalancing:
			m.mu.Lock()
			m.renewLease(sent)
			m.outdated = m.outdated || rebalancing && m.generation == generation
			m.mu.Unlock()
			if rebalancing {
				m.WorkChanged()
			}
		}
	}
}

// renewLease counts a session from when the answered request was sent. The coordinator counts from
// when it arrived, so the lease ends before another worker gets these tasks. The caller must hold m.mu.
func (m *Member) renewLease(sent time.Time) {
	if m.lease != nil {
		m.lease.Stop()
	}
	var lease *time.Timer
	lease = time.AfterFunc(time.Until(sent.Add(m.Session)), func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.lease == lease {
			m.dropAssignment("Kafka has not answered for a whole session")
		}
	})
	m.lease = lease
}

// onRemoved handles the coordinator's answer that it does not know the member with that ID.
func (m *Member) onRemoved(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.id == id {
		m.id = ""
		m.dropAssignment("the group has gone on without this worker")
	}
}

// dropAssignment stops the worker's tasks, and makes the member rejoin. The caller must hold m.mu.
func (m *Member) dropAssignment(reason string) {
	if m.assignment == nil {
		return
	}
	m.assignment = nil
	m.Assign(nil)
	m.Log.Warn("stopping all tasks until the worker is back in its group", "reason", reason)
	m.WorkChanged()
}
