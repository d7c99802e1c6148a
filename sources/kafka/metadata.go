package kafka

import (
	"context"
	"encoding/json"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
)

// commitMetadata is what a partition's owner leaves for the next, as the metadata of its committed offset.
// Later releases must go on reading it. Other consumers ignore it.
type commitMetadata struct {
	Version int `json:"vecsink"`
	topicIdentity
	// LateMillis is for how long a write of the owner may still reach the store once the owner is gone.
	LateMillis int64 `json:"unsettled_ms"`
	// Epoch is that of the record before the offset, if it is known.
	Epoch *leaderEpoch `json:"leader_epoch,omitempty"`
}

const metadataVersion = 1

// A topicIdentity tells a topic from an earlier one of its name. Old brokers give no ID.
type topicIdentity struct {
	Cluster    string `json:"cluster"`
	ID         string `json:"topic_id"`
	Partitions int    `json:"partitions"` // in a commit, as many as when the group first read the topic
}

func identityOf(cluster *sarama.MetadataResponse, t *sarama.TopicMetadata) topicIdentity {
	identity := topicIdentity{Partitions: len(t.Partitions)}
	if cluster.ClusterID != nil && t.Uuid != (sarama.Uuid{}) {
		identity.Cluster, identity.ID = *cluster.ClusterID, t.Uuid.String()
	}
	return identity
}

// replaces reports whether the topic was deleted and created again. A mirror, with the group's
// offsets translated, has another ID too, but in another cluster.
func (s topicIdentity) replaces(old topicIdentity) bool {
	return s.ID != "" && old.ID != "" && s.Cluster == old.Cluster && s.ID != old.ID
}

// isSame reports whether both are known to be one topic. Leader epochs mean nothing in another.
func (s topicIdentity) isSame(old topicIdentity) bool {
	return s.ID != "" && s.ID == old.ID && s.Cluster == old.Cluster
}

// parseMetadata returns the zero value for metadata that another program wrote.
func parseMetadata(text string) (m commitMetadata) {
	if json.Unmarshal([]byte(text), &m) != nil || m.Version < metadataVersion {
		return commitMetadata{}
	}
	return m
}

func (m commitMetadata) lateWindow() time.Duration {
	return time.Duration(m.LateMillis) * time.Millisecond
}

// metadata returns the text of a [commitMetadata]. epoch may be nil.
func (s topicIdentity) metadata(lateWindow time.Duration, epoch *leaderEpoch) string {
	text, _ := json.Marshal(commitMetadata{metadataVersion, s, lateWindow.Milliseconds(), epoch}) // it holds only numbers and text
	return string(text)
}

// A commit is a group's offset in a partition, with its metadata.
type commit struct {
	offset int64
	commitMetadata
}

// commits returns those that the group has in the topics.
func (m *member) commits(ctx context.Context, topics map[string][]int32) (map[partition]commit, error) {
	return kafkaclient.AskCoordinator(ctx, m.control, m.Group, func(b *sarama.Broker) (map[partition]commit, sarama.KError, error) {
		response, err := b.FetchOffset(sarama.NewOffsetFetchRequest(m.control.Config().Version, m.Group, topics))
		if err != nil {
			return nil, sarama.ErrNoError, err
		}
		commits := map[partition]commit{}
		for topic, indexes := range topics {
			for _, index := range indexes {
				block := response.GetBlock(topic, index)
				switch {
				case block == nil:
				case block.Err != sarama.ErrNoError:
					return nil, block.Err, nil
				case block.Offset >= 0:
					commits[partition{topic, index}] = commit{block.Offset, parseMetadata(block.Metadata)}
				}
			}
		}
		return commits, response.Err, nil
	})
}

// commitNow stores an offset and its metadata. sarama's own Commit reports no failure.
func (m *member) commitNow(session sarama.ConsumerGroupSession, p partition, offset int64, metadata string) error {
	request := sarama.NewOffsetCommitRequest(m.control.Config(), m.Group)
	request.ConsumerID, request.ConsumerGroupGeneration = session.MemberID(), session.GenerationID()
	request.AddBlockWithLeaderEpoch(p.topic, p.index, offset, -1, 0, metadata)
	_, err := kafkaclient.AskCoordinator(session.Context(), m.control, m.Group, func(b *sarama.Broker) (struct{}, sarama.KError, error) {
		response, err := b.CommitOffset(request)
		if err != nil {
			return struct{}{}, sarama.ErrNoError, err
		}
		return struct{}{}, response.Errors[p.topic][p.index], nil
	})
	return err
}
