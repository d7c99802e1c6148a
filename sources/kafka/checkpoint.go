package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
)

func (s topicShape) checkpoint(p partition, next int64) source.Checkpoint {
	return source.Checkpoint{Topic: p.topic, Partition: p.index, Next: next, Cluster: s.Cluster, TopicID: s.ID, Partitions: s.Partitions}
}

func shapeIn(c source.Checkpoint) topicShape {
	return topicShape{Cluster: c.Cluster, ID: c.TopicID, Partitions: c.Partitions}
}

// restore adds to commits what the checkpoints say of the claimed partitions that have no offset.
// It leaves out those that are read whole anyway, so that deleting the group still replays a topic.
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
		shape := m.subscribed[p.topic]
		saved, found := checkpointOf(checkpoints, p, shape)
		if !found {
			continue
		}
		oldest, err := m.client.GetOffset(p.topic, p.index, sarama.OffsetOldest)
		if err != nil {
			return err
		}
		replays := m.client.Config().Consumer.Offsets.Initial == sarama.OffsetOldest && oldest <= saved.Next
		if replays && !shape.replaces(shapeIn(saved)) {
			continue
		}
		commits[p] = commit{saved.Next, note{topicShape: shapeIn(saved)}}
		place(session, p, saved.Next, shapeIn(saved).note(0))
	}
	return nil
}

// checkpointOf gives a partition that was added after its topic's checkpoints the offset 0.
func checkpointOf(checkpoints []source.Checkpoint, p partition, shape topicShape) (saved source.Checkpoint, found bool) {
	for _, c := range checkpoints {
		switch {
		case c.Topic != p.topic || c.Cluster != "" && c.Cluster != shape.Cluster:
		case c.Partition == p.index:
			return c, true
		case c.Partitions > 0 && int(p.index) >= c.Partitions:
			saved, found = shapeIn(c).checkpoint(p, 0), true
		}
	}
	return saved, found
}

// saveCheckpoints saves soon after a session starts, and then ever less often.
func (m *member) saveCheckpoints(ctx context.Context, a *assignment) {
	const longestPause = 5 * time.Minute
	for pause := 250 * time.Millisecond; kafkaclient.Sleep(ctx, pause); pause = min(2*pause, longestPause) {
		m.checkpoint(ctx, a)
	}
}

// checkpoint only warns of a failure, as the group has the offsets too.
func (m *member) checkpoint(ctx context.Context, a *assignment) {
	if m.Checkpoints == nil {
		return
	}
	within, cancel := context.WithTimeout(ctx, farewell/2)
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
		all = append(all, s.shape.checkpoint(p, next))
	}
	return slices.DeleteFunc(all, func(c source.Checkpoint) bool { return c.Next < 0 })
}

// ReplaysAll implements [source.Offsets].
func (c *client) ReplaysAll(ctx context.Context, checkpoints []source.Checkpoint) (bool, error) {
	reader, err := c.Log.Client.Get()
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
		shape, exists := topics[saved.Topic]
		if !exists || shape.replaces(shapeIn(saved)) || !c.fromStart {
			return false, nil
		}
		held, err := c.Range(ctx, source.Partition{Topic: saved.Topic, Index: saved.Partition})
		if err != nil || held.From > 0 {
			return false, err
		}
	}
	return true, nil
}
