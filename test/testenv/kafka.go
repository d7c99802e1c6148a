package testenv

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"vecsink/internal/sandbox"
)

// Kafka is a broker, with helpers that use only Kafka's protocol. Each opens
// and closes its own connections.
type Kafka struct {
	// Addr is the value for bootstrap.servers.
	Addr string
	// Cluster scripts the embedded broker's faults. It is nil for a real broker.
	Cluster *kfake.Cluster
	// Configure, if set, adjusts the helpers' clients, as for TLS or SASL.
	Configure func(*sarama.Config)
	// Server is the process of a broker of NewRealKafka, and nil for any other.
	Server  *Server
	dataDir string
}

// Broker starts an embedded broker for this test alone.
func Broker(t testing.TB, opts ...kfake.Opt) *Kafka {
	t.Helper()
	broker, err := sandbox.StartBroker(0, opts...)
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	return &Kafka{Addr: broker.Addr, Cluster: broker.Cluster}
}

// Config returns a new sarama configuration that suits this broker.
func (k *Kafka) Config() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.V3_6_0_0
	config.ClientID = "testenv"
	// Looking at a topic must not create it.
	config.Metadata.AllowAutoTopicCreation = false
	// A real broker takes seconds to set up its first group's coordinator.
	config.Metadata.Retry.Max, config.Metadata.Retry.Backoff = 20, 100*time.Millisecond
	if k.Configure != nil {
		k.Configure(config)
	}
	return config
}

// CreateTopic creates a topic and returns when all its partitions can be used.
func (k *Kafka) CreateTopic(t testing.TB, name string, partitions int) {
	t.Helper()
	k.CreateReplicatedTopic(t, name, partitions, 1)
}

// CreateReplicatedTopic is CreateTopic with more than one replica.
func (k *Kafka) CreateReplicatedTopic(t testing.TB, name string, partitions, replicas int) {
	t.Helper()
	require.NoError(t, k.createTopic(t, name, partitions, replicas), "create topic %s", name)
}

func (k *Kafka) createTopic(t testing.TB, name string, partitions, replicas int) error {
	t.Helper()
	client, admin := k.connect(t)
	defer client.Close()
	err := admin.CreateTopic(name, &sarama.TopicDetail{NumPartitions: int32(partitions), ReplicationFactor: int16(replicas)}, false)
	if err != nil && !errors.Is(err, sarama.ErrTopicAlreadyExists) {
		return err
	}
	if err != nil {
		partitions = 1 // the least that a topic which was there has
	}
	awaitPartitions(t, client, name, partitions)
	return err
}

// GrowTopic gives a topic more partitions, and returns when all can be used.
func (k *Kafka) GrowTopic(t testing.TB, name string, partitions int) {
	t.Helper()
	client, admin := k.connect(t)
	defer client.Close()
	require.NoError(t, admin.CreatePartitions(name, int32(partitions), nil, false))
	awaitPartitions(t, client, name, partitions)
}

func awaitPartitions(t testing.TB, client sarama.Client, topic string, least int) {
	t.Helper()
	var ids []int32
	Eventually(t, Timeout, func() (err error) {
		err = client.RefreshMetadata(topic)
		if err != nil {
			return err
		}
		ids, err = client.Partitions(topic)
		if err == nil && len(ids) < least {
			return fmt.Errorf("the broker lists %d of the %d partitions of %s", len(ids), least, topic)
		}
		return err
	})
	for _, partition := range ids {
		offsetAt(t, client, topic, partition, sarama.OffsetNewest)
	}
}

// Committed returns a group's offsets in a topic. Partitions with none are left out.
func (k *Kafka) Committed(t testing.TB, group, topic string) map[int32]int64 {
	t.Helper()
	client, admin := k.connect(t)
	defer client.Close()
	committed := map[int32]int64{}
	partitions := partitionsOf(t, client, topic)
	if len(partitions) == 0 {
		return committed
	}
	Eventually(t, Timeout, func() error {
		reply, err := admin.ListConsumerGroupOffsets(group, map[string][]int32{topic: partitions})
		if errors.Is(err, sarama.ErrGroupIDNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, partition := range partitions {
			block := reply.GetBlock(topic, partition)
			switch {
			case block == nil:
			case !errors.Is(block.Err, sarama.ErrNoError):
				return block.Err
			case block.Offset >= 0:
				committed[partition] = block.Offset
			}
		}
		return nil
	})
	return committed
}

// Ends returns the offset that the next record of each of a topic's partitions will get.
func (k *Kafka) Ends(t testing.TB, topic string) map[int32]int64 {
	t.Helper()
	client, _ := k.connect(t)
	defer client.Close()
	partitions := partitionsOf(t, client, topic)
	require.NotEmpty(t, partitions, "topic %s does not exist", topic)
	ends := map[int32]int64{}
	for _, partition := range partitions {
		ends[partition] = offsetAt(t, client, topic, partition, sarama.OffsetNewest)
	}
	return ends
}

// Lag returns how many offsets of a topic a group has yet to commit. As in
// Kafka's own tools, a transaction's end marker counts as one.
func (k *Kafka) Lag(t testing.TB, group, topic string) int64 {
	t.Helper()
	committed := k.Committed(t, group, topic)
	client, _ := k.connect(t)
	defer client.Close()
	partitions := partitionsOf(t, client, topic)
	require.NotEmpty(t, partitions, "topic %s does not exist", topic)
	var lag int64
	for _, partition := range partitions {
		from := max(committed[partition], offsetAt(t, client, topic, partition, sarama.OffsetOldest))
		lag += offsetAt(t, client, topic, partition, sarama.OffsetNewest) - from
	}
	return lag
}

// connect returns a client, which the caller closes, and an admin that shares it.
func (k *Kafka) connect(t testing.TB) (sarama.Client, sarama.ClusterAdmin) {
	t.Helper()
	client, err := sarama.NewClient([]string{k.Addr}, k.Config())
	require.NoError(t, err)
	admin, err := sarama.NewClusterAdminFromClient(client)
	require.NoError(t, err)
	return client, admin
}

// partitionsOf returns none if the topic was missing when client connected.
func partitionsOf(t testing.TB, client sarama.Client, topic string) []int32 {
	t.Helper()
	topics, err := client.Topics()
	require.NoError(t, err)
	if !slices.Contains(topics, topic) {
		return nil
	}
	partitions, err := client.Partitions(topic)
	require.NoError(t, err)
	return partitions
}

// offsetAt waits, as a real broker lists a new partition before it serves it.
func offsetAt(t testing.TB, client sarama.Client, topic string, partition int32, position int64) (offset int64) {
	t.Helper()
	Eventually(t, Timeout, func() (err error) {
		offset, err = client.GetOffset(topic, partition, position)
		return err
	})
	return offset
}
