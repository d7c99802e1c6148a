package kafka

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"
)

// After an unclean leader election, a partition can lose its last records and give their offsets
// to new ones. Reading on would skip those. So each fetch and each commit carries the leader epoch
// of the last record, by which the broker tells where its log departs from the one that was read.

// A leaderEpoch is the part of a partition's log that one leader wrote.
type leaderEpoch struct {
	Number int32 `json:"number"`
	// Start is the first of its offsets that was fetched.
	Start int64 `json:"start"`
}

// epochs holds the leader epochs that one session has seen. It implements fetchconn.Epochs.
type epochs struct {
	onDivergence func(partition)

	mu   sync.Mutex
	seen map[partition][]*leaderEpoch // in order
}

// before returns the epoch of the record before the offset, or nil.
func (e *epochs) before(p partition, offset int64) *leaderEpoch {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, epoch := range slices.Backward(e.seen[p]) {
		if epoch.Start < offset {
			return epoch
		}
	}
	return nil
}

func (e *epochs) Before(topic string, index int32, offset int64) int32 {
	if epoch := e.before(partition{topic, index}, offset); epoch != nil {
		return epoch.Number
	}
	return -1
}

func (e *epochs) Fetched(topic string, index int32, number int32, firstOffset int64) {
	p := partition{topic, index}
	e.mu.Lock()
	defer e.mu.Unlock()
	if seen := e.seen[p]; len(seen) == 0 || number > seen[len(seen)-1].Number {
		e.seen[p] = append(seen, &leaderEpoch{number, firstOffset})
	}
}

func (e *epochs) Diverged(topic string, index int32) {
	if e.onDivergence != nil {
		e.onDivergence(partition{topic, index})
	}
}

// followEpochs moves back the starts whose logs have diverged, and makes a later divergence end the session.
// An offset can move back only at a session's start, when no write is in flight.
func (m *member) followEpochs(session sarama.ConsumerGroupSession, starts map[partition]start) (*epochs, error) {
	known := map[partition][]*leaderEpoch{}
	for p, s := range starts {
		if s.epoch != nil {
			known[p] = []*leaderEpoch{s.epoch}
		}
	}
	checked := &epochs{seen: known}
	m.control.FollowEpochs(checked)
	defer m.control.FollowEpochs(nil)

	const maxConcurrent = 16
	var checks errgroup.Group
	checks.SetLimit(maxConcurrent)
	var moved sync.Map
	for p, s := range starts {
		if s.epoch != nil {
			checks.Go(func() error {
				next, holds, err := m.checkEpoch(session, p, s)
				if !holds {
					moved.Store(p, next)
				}
				return err
			})
		}
	}
	if err := checks.Wait(); err != nil {
		return nil, err
	}
	m.diverged.Clear()

	endSession := m.endSession
	followed := &epochs{seen: map[partition][]*leaderEpoch{}, onDivergence: func(p partition) {
		m.diverged.Store(p, nil)
		endSession(nil)
	}}
	for p, s := range starts {
		if next, ok := moved.Load(p); ok {
			s.committed = next.(int64)
			starts[p] = s
			setOffset(session, p, s.committed, s.identity.metadata(s.lateWindow, nil))
		} else if s.epoch != nil {
			followed.seen[p] = []*leaderEpoch{s.epoch}
		}
	}
	m.client.FollowEpochs(followed)
	return followed, nil
}

// checkEpoch reports whether the log still holds what was read before the start, and else where to go on.
func (m *member) checkEpoch(session sarama.ConsumerGroupSession, p partition, s start) (next int64, holds bool, err error) {
	// The session's first fetch would report a divergence by itself. So the leader is asked only if
	// a fetch has done that, or if the offset is past the end, where sarama makes no fetch.
	if _, reported := m.diverged.Load(p); !reported {
		end, err := m.control.GetOffset(p.topic, p.index, sarama.OffsetNewest)
		if err != nil || s.committed <= end {
			return s.committed, true, err
		}
	}
	shared, err := m.control.Divergence(session.Context(), p.topic, p.index, s.committed)
	switch {
	case errors.Is(err, sarama.ErrOffsetOutOfRange):
		return s.committed, false, nil
	case err != nil:
		_ = m.control.RefreshMetadata(p.topic) // for the next attempt
		return s.committed, true, err
	case shared == nil:
		return s.committed, true, nil
	}
	next = min(s.committed, shared.EndOffset)
	if shared.Epoch < s.epoch.Number { // none of that epoch's records is left
		next = min(next, s.epoch.Start)
	}
	cause := fmt.Sprintf("the partition has lost the records from offset %d on, which were already read, as after an unclean leader election", next)
	return next, false, m.logChanged(p, cause, s.committed-next)
}
