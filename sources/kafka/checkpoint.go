package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/source"
	"vecsink/internal/wake"
)

func (s topicIdentity) checkpoint(p partition, next int64) source.Checkpoint {
	return source.Checkpoint{Topic: p.topic, Partition: p.index, Next: next, Cluster: s.Cluster, TopicID: s.ID, Partitions: s.Partitions}
}

func identityIn(c source.Checkpoint) topicIdentity {
	return topicIdentity{Cluster: c.Cluster, ID: c.TopicID, Partitions: c.Partitions}
}

// restore adds to commits what the checkpoints say of the claimed partitions that have no offset.
// It leaves out a partition if reading it from its start loses nothing, so that deleting the group still replays a topic.
func (m *member) restore(session sarama.ConsumerGroupSession, commits map[partition]commit) error {
	var unknown []partition
	for topic, claimed := range session.Claims() {
		for _, index := range claimed {
			if _, found := commits[partition{topic, index}]; !found {
				unknown = append(unknown, partition{topic, index})
			}
		}
	}
	if m.Checkpoints == nil || unknown == nil {
		return nil
	}
	checkpoints, err := m.Checkpoints.Load(session.Context())
	if err != nil {
		return err
	}
	for _, p := range unknown {
		identity := m.subscribed[p.topic]
		saved, found := checkpointOf(checkpoints, p, identity)
		if !found {
			continue
		}
		oldest, err := m.client.GetOffset(p.topic, p.index, sarama.OffsetOldest)
		if err != nil {
			return err
		}
		replays := m.Kafka.FromStart && oldest <= saved.Next
		if replays && !identity.replaces(identityIn(saved)) {
			continue
		}
		commits[p] = commit{saved.Next, commitMetadata{topicIdentity: identityIn(saved)}}
		setOffset(session, p, saved.Next, identityIn(saved).metadata(0, nil))
	}
	return nil
}

// checkpointOf finds a partition's checkpoint. One that was added after its topic's checkpoints were saved gets the offset 0.
func checkpointOf(checkpoints []source.Checkpoint, p partition, identity topicIdentity) (saved source.Checkpoint, found bool) {
	for _, c := range checkpoints {
		switch {
		case c.Topic != p.topic || c.Cluster != "" && c.Cluster != identity.Cluster:
		case c.Partition == p.index:
			return c, true
		case c.Partitions > 0 && int(p.index) >= c.Partitions:
			saved, found = identityIn(c).checkpoint(p, 0), true
		}
	}
	return saved, found
}

// saveCheckpoints saves soon after a session starts, and then ever less often.
func (m *member) saveCheckpoints(ctx context.Context, a *assignment) {
	const maxPause = 5 * time.Minute
	for pause := 250 * time.Millisecond; wake.Sleep(ctx, pause); pause = min(2*pause, maxPause) {
		m.checkpoint(ctx, a)
	}
}

// checkpoint saves the positions. It only warns of a failure, as the group has the offsets too.
func (m *member) checkpoint(ctx context.Context, a *assignment) {
	if m.Checkpoints == nil {
		return
	}
	within, cancel := context.WithTimeout(ctx, stopTimeout/2)
	defer cancel()
	if err := m.Checkpoints.Save(within, a.checkpoints()); err != nil && ctx.Err() == nil {
		m.Log.Warn("cannot save a copy of the offsets", "cause", err)
	}
}

func (a *assignment) checkpoints() []source.Checkpoint {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	var all []source.Checkpoint
	for p, s := range a.starts {
		next := s.committed
		if at := a.positions[p]; at != nil {
			next = at.next
		}
		all = append(all, s.identity.checkpoint(p, next))
	}
	return slices.DeleteFunc(all, func(c source.Checkpoint) bool { return c.Next < 0 })
}

// ReplaysAll implements [source.Offsets].
func (c *client) ReplaysAll(ctx context.Context, checkpoints []source.Checkpoint) (bool, error) {
	reader, err := c.Client.Get()
	if err != nil {
		return false, err
	}
	topics, err := subscribedTopics(ctx, reader, c.Subscription)
	if err != nil {
		return false, err
	}
	for _, saved := range checkpoints {
		if saved.Next == 0 {
			continue
		}
		identity, exists := topics[saved.Topic]
		if !exists || identity.replaces(identityIn(saved)) || !c.fromStart {
			return false, nil
		}
		held, err := c.Range(ctx, source.Partition{Topic: saved.Topic, Index: saved.Partition})
		if err != nil || held.From > 0 {
			return false, err
		}
	}
	return true, nil
}
