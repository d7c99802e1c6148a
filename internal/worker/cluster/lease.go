package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
)

func (m *Member) beat(ctx context.Context) {
	for kafkaclient.Sleep(ctx, m.Heartbeat) {
		m.mu.Lock()
		id, generation := m.id, m.generation
		inGroup := m.assignment != nil
		m.mu.Unlock()
		if !inGroup {
			continue
		}
		sent := time.Now()
		err := m.beats.Heartbeat(ctx, m.Group, id, generation)
		switch rebalancing := errors.Is(err, sarama.ErrRebalanceInProgress) || errors.Is(err, sarama.ErrIllegalGeneration); {
		case errors.Is(err, sarama.ErrUnknownMemberId):
			m.expelled(id)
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

// renewLease needs m.mu. The coordinator counts a session from when it got a request,
// which is after it was sent. So the lease ends before anyone else gets this worker's tasks.
func (m *Member) renewLease(sent time.Time) {
	if m.lease != nil {
		m.lease.Stop()
	}
	var lease *time.Timer
	lease = time.AfterFunc(time.Until(sent.Add(m.Session)), func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.lease == lease {
			m.giveUp("Kafka has not answered for a whole session")
		}
	})
	m.lease = lease
}

// expelled handles the coordinator's word that it does not know the member with that ID.
func (m *Member) expelled(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.id == id {
		m.id = ""
		m.giveUp("the group has gone on without this worker")
	}
}

// giveUp needs m.mu.
func (m *Member) giveUp(reason string) {
	if m.assignment == nil {
		return
	}
	m.assignment = nil
	m.Assign(nil)
	m.Log.Warn("stopping all tasks until the worker is back in its group", "reason", reason)
	m.WorkChanged()
}
