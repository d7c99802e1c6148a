package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
)

// A Checkpoint is a copy of a partition's offset that outlives the consumer group. Kafka
// removes a group's offsets once it has had no members for offsets.retention.minutes.
type Checkpoint struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Next      int64  `json:"next"`
	topicShape
}

// Checkpoints keeps them. One may be older than the committed offset.
type Checkpoints interface {
	Load(ctx context.Context) ([]Checkpoint, error)
	Save(ctx context.Context, checkpoints []Checkpoint) error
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
		if replays && !shape.replaces(saved.topicShape) {
			continue
		}
		commits[p] = commit{saved.Next, note{topicShape: saved.topicShape}}
		place(session, p, saved.Next, saved.note(0))
	}
	return nil
}

// checkpointOf gives a partition that was added after its topic's checkpoints the offset 0.
func checkpointOf(checkpoints []Checkpoint, p partition, shape topicShape) (saved Checkpoint, found bool) {
	for _, c := range checkpoints {
		switch {
		case c.Topic != p.topic || c.Cluster != "" && c.Cluster != shape.Cluster:
		case c.Partition == p.index:
			return c, true
		case c.Partitions > 0 && int(p.index) >= c.Partitions:
			saved, found = Checkpoint{Topic: p.topic, Partition: p.index, topicShape: c.topicShape}, true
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

func (a *assignment) checkpoints() []Checkpoint {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	var all []Checkpoint
	for p, s := range a.starts {
		next := s.committed
		if at := a.positions[p]; at != nil {
			next = at.next
		}
		all = append(all, Checkpoint{Topic: p.topic, Partition: p.index, Next: next, topicShape: s.shape})
	}
	return slices.DeleteFunc(all, func(c Checkpoint) bool { return c.Next < 0 })
}

// HoldsAll reports whether a new group would read all that the checkpoints' partitions have ever held.
func (s *Source) HoldsAll(ctx context.Context, client *kafkaclient.Client, checkpoints []Checkpoint) (bool, error) {
	topics, err := (&member{Source: s, client: client}).subscription(ctx)
	if err != nil {
		return false, err
	}
	for _, c := range checkpoints {
		if c.Next == 0 {
			continue
		}
		shape, exists := topics[c.Topic]
		if !exists || shape.replaces(c.topicShape) || s.Options.config.String(offsetResetKey) != "earliest" {
			return false, nil
		}
		oldest, err := kafkaclient.Call(ctx, client, func() (int64, error) { return client.GetOffset(c.Topic, c.Partition, sarama.OffsetOldest) })
		if err != nil || oldest > 0 {
			return false, err
		}
	}
	return true, nil
}
