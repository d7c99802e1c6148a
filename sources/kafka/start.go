package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/source"
)

// A start is what is known of a partition before it is read.
type start struct {
	identity   topicIdentity
	committed  int64         // -1 for none
	lateWindow time.Duration // for which the earlier owner's writes may still reach the store
	epoch      *leaderEpoch  // of the record before committed, if known
}

// starts reads the earlier owners' commits, and moves the offsets that a change to a topic has made wrong.
func (m *member) starts(session sarama.ConsumerGroupSession) (map[partition]start, error) {
	if len(session.Claims()) == 0 {
		return nil, nil
	}
	all := map[string][]int32{}
	for topic, claimed := range session.Claims() {
		count := int32(m.subscribed[topic].Partitions)
		for _, index := range claimed {
			count = max(count, index+1)
		}
		for index := range count {
			all[topic] = append(all[topic], index)
		}
	}
	commits, err := m.commits(session.Context(), all)
	if err != nil {
		return nil, err
	}
	if err := m.restore(session, commits); err != nil {
		return nil, err
	}
	starts := map[partition]start{}
	for topic, claimed := range session.Claims() {
		// The count stays what it was when the group first read the topic, which tells the partitions that were added since.
		identity := m.subscribed[topic]
		for _, index := range all[topic] {
			if old := commits[partition{topic, index}].topicIdentity; old.Partitions > 0 && !identity.replaces(old) {
				identity.Partitions = min(identity.Partitions, old.Partitions)
			}
		}
		for _, index := range claimed {
			p := partition{topic, index}
			starts[p], err = m.startOf(session, p, identity, commits)
			if err != nil {
				return nil, err
			}
		}
	}
	return starts, nil
}

// startOf returns one partition's start. If that is not its committed offset, the session commits it.
func (m *member) startOf(session sarama.ConsumerGroupSession, p partition, identity topicIdentity, commits map[partition]commit) (s start, err error) {
	last, found := commits[p]
	s = start{identity: identity, committed: -1, lateWindow: last.lateWindow()}
	if found && identity.isSame(last.topicIdentity) {
		s.epoch = last.Epoch
	}
	recreated := identity.replaces(last.topicIdentity)
	if recreated {
		if err := m.logChanged(p, "the topic was deleted and created again", last.offset); err != nil {
			return s, err
		}
	}
	// With auto.offset.reset=latest, what came to a new partition before it was noticed would be skipped.
	added := !found && int(p.index) >= identity.Partitions && !m.Kafka.FromStart
	switch {
	case recreated || added:
		s.committed, err = m.client.GetOffset(p.topic, p.index, sarama.OffsetOldest)
	case found:
		s.committed, err = m.passRemovedMarker(session.Context(), p, last)
	default:
		return s, nil
	}
	if err == nil && (recreated || added || s.committed != last.offset) {
		setOffset(session, p, s.committed, identity.metadata(s.lateWindow, nil))
	}
	return s, err
}

// logChanged applies lost.records.policy to a partition that no longer has records that were read
// from it. gone is their number. It returns nil if the task may go on.
func (m *member) logChanged(p partition, cause string, gone int64) error {
	if m.OnGap == nil {
		return source.LogChanged(p.topic, p.index, cause)
	}
	m.Log.Error(cause+"; going on as lost.records.policy says. The store may hold changes that the topic no longer has, which vecsink verify lists",
		"topic", p.topic, "partition", p.index, "lost_offsets", gone)
	m.OnGap(gone)
	return nil
}

// passRemovedMarker returns where to go on from a commit. Java commits the offset after the last record, which
// after a transaction is its marker's. If retention has removed that and no more, no record was lost.
func (m *member) passRemovedMarker(ctx context.Context, p partition, last commit) (int64, error) {
	if last.Version > 0 { // our own commits move past markers
		return last.offset, nil
	}
	oldest, err := m.control.GetOffset(p.topic, p.index, sarama.OffsetOldest)
	if err != nil || last.offset != oldest-1 {
		return last.offset, err
	}
	marker, err := m.control.RemovedMarker(ctx, p.topic, p.index, oldest)
	if err != nil || !marker {
		return last.offset, err
	}
	return oldest, nil
}

// setOffset sets what the session commits next. Each of sarama's calls moves an offset one way only.
func setOffset(session sarama.ConsumerGroupSession, p partition, offset int64, metadata string) {
	session.MarkOffset(p.topic, p.index, offset, metadata)
	session.ResetOffset(p.topic, p.index, offset, metadata)
}

// afterReset returns where sarama began to read a partition that had no valid offset.
// If the partition had an invalid one, it applies lost.records.policy.
func (m *member) afterReset(claim sarama.ConsumerGroupClaim, committed int64) (int64, error) {
	topic, index := claim.Topic(), claim.Partition()
	oldest, err := m.control.GetOffset(topic, index, sarama.OffsetOldest)
	if err != nil {
		return 0, err
	}
	next := oldest
	if claim.InitialOffset() == sarama.OffsetNewest {
		next = claim.HighWaterMarkOffset()
	}
	switch {
	case committed < 0:
	case committed >= oldest:
		end := claim.HighWaterMarkOffset()
		cause := fmt.Sprintf("the committed offset, %d, is past the end of the partition", committed)
		return next, m.logChanged(partition{topic, index}, cause, max(1, committed-end))
	case m.OnGap == nil:
		return 0, source.LostRecords(topic, index, committed, oldest)
	default:
		m.Log.Error("records were removed from the topic before they were read, so the store may lack them",
			"topic", topic, "partition", index, "first_lost", committed, "last_lost", next-1)
		m.OnGap(next - committed)
	}
	return next, nil
}
