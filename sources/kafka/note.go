package kafka

import (
	"context"
	"encoding/json"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
)

// A note is what a partition's owner leaves for the next, as the metadata of its committed offset.
// Later releases must go on reading it; other consumers ignore it.
type note struct {
	Version int `json:"vecsink"`
	topicShape
	// Unsettled is for how many milliseconds a write of the owner may land once it is gone.
	Unsettled int64 `json:"unsettled_ms"`
	// Epoch is that of the record before the offset, if it is known.
	Epoch *leaderEpoch `json:"leader_epoch,omitempty"`
}

const noteVersion = 1

// A topicShape tells a topic from an earlier one of its name. Old brokers give no ID.
type topicShape struct {
	Cluster    string `json:"cluster"`
	ID         string `json:"topic_id"`
	Partitions int    `json:"partitions"` // in a note, as many as when the group first read it
}

func shapeOf(cluster *sarama.MetadataResponse, t *sarama.TopicMetadata) topicShape {
	shape := topicShape{Partitions: len(t.Partitions)}
	if cluster.ClusterID != nil && t.Uuid != (sarama.Uuid{}) {
		shape.Cluster, shape.ID = *cluster.ClusterID, t.Uuid.String()
	}
	return shape
}

// replaces reports whether the topic was deleted and created again. A mirror, with the group's
// offsets translated, has another ID too, but in another cluster.
func (s topicShape) replaces(old topicShape) bool {
	return s.ID != "" && old.ID != "" && s.Cluster == old.Cluster && s.ID != old.ID
}

// isSame reports whether both are known to be one topic. Leader epochs mean nothing in another.
func (s topicShape) isSame(old topicShape) bool {
	return s.ID != "" && s.ID == old.ID && s.Cluster == old.Cluster
}

// parseNote returns the zero note for metadata that is none.
func parseNote(metadata string) (n note) {
	if json.Unmarshal([]byte(metadata), &n) != nil || n.Version < noteVersion {
		return note{}
	}
	return n
}

func (n note) unsettled() time.Duration { return time.Duration(n.Unsettled) * time.Millisecond }

func (s topicShape) note(unsettled time.Duration) string { return s.noteAt(unsettled, nil) }

func (s topicShape) noteAt(unsettled time.Duration, epoch *leaderEpoch) string {
	text, _ := json.Marshal(note{noteVersion, s, unsettled.Milliseconds(), epoch})
	return string(text)
}

// A commit is a group's offset in a partition, with its note.
type commit struct {
	offset int64
	note
}

// commits returns those that the group has in the topics.
func (m *member) commits(ctx context.Context, topics map[string][]int32) (map[partition]commit, error) {
	return kafkaclient.AskCoordinator(ctx, m.aside, m.Group, func(b *sarama.Broker) (map[partition]commit, sarama.KError, error) {
		response, err := b.FetchOffset(sarama.NewOffsetFetchRequest(m.aside.Config().Version, m.Group, topics))
		if err != nil {
			return nil, sarama.ErrNoError, err
		}
		commits := map[partition]commit{}
		for topic, indexes := range topics {
			for _, index := range indexes {
				switch block := response.GetBlock(topic, index); {
				case block == nil:
				case block.Err != sarama.ErrNoError:
					return nil, block.Err, nil
				case block.Offset >= 0:
					commits[partition{topic, index}] = commit{block.Offset, parseNote(block.Metadata)}
				}
			}
		}
		return commits, response.Err, nil
	})
}

// commitNow stores an offset and its note. sarama's own Commit reports no failure.
func (m *member) commitNow(session sarama.ConsumerGroupSession, p partition, offset int64, note string) error {
	request := sarama.NewOffsetCommitRequest(m.aside.Config(), m.Group)
	request.ConsumerID, request.ConsumerGroupGeneration = session.MemberID(), session.GenerationID()
	request.AddBlockWithLeaderEpoch(p.topic, p.index, offset, -1, 0, note)
	_, err := kafkaclient.AskCoordinator(session.Context(), m.aside, m.Group, func(b *sarama.Broker) (struct{}, sarama.KError, error) {
		response, err := b.CommitOffset(request)
		if err != nil {
			return struct{}{}, sarama.ErrNoError, err
		}
		return struct{}{}, response.Errors[p.topic][p.index], nil
	})
	return err
}
