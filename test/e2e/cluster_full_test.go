//go:build full

package e2e

import (
	"fmt"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func realStream(t *testing.T) *stream {
	t.Parallel()
	return streamOn(t, testenv.RealKafka(t), testenv.Weaviate(t), 1, keys{"group.id": testenv.UniqueName(t, "cluster")})
}

func TestFullWorkersComeAndGoUnderLoad(t *testing.T) {
	t.Parallel()
	testWorkersComeAndGo(t, testenv.RealKafka(t))
}

func TestFullAbortedTransactionsNeverReachTheStore(t *testing.T) { testTransactions(t, realStream(t)) }

func TestFullEveryCompressionCodec(t *testing.T) { testCodecs(t, realStream(t)) }

// After the cleaner has run, the one record left is followed by offsets that hold nothing.
func TestFullTheLagReachesZeroOnACompactedTopic(t *testing.T) {
	s := realStream(t)
	admin, err := sarama.NewClusterAdmin([]string{s.kafka.Addr}, s.kafka.Config())
	require.NoError(t, err)
	defer func() { require.NoError(t, admin.Close()) }()
	s.produce(kv("kept", `{"n": 1}`), kv("gone", `{"n": 1}`), kv("kept", `{"n": 2}`))
	s.produce(tombstone("gone"))
	// Kafka compacts no active segment, and rolls one at a write, which a transaction's records and marker provide.
	require.NoError(t, admin.AlterConfig(sarama.TopicResource, s.name, map[string]*string{
		"cleanup.policy": new("compact"), "segment.ms": new("100"), "min.cleanable.dirty.ratio": new("0"), "delete.retention.ms": new("1"),
	}, false))
	producer := transactionalProducer(t, s)
	testenv.Eventually(t, waitTimeout, func() error {
		producer.transact("aborted", producer.AbortTxn)
		if left := s.kafka.ReadAll(t, s.name); len(left) > 1 {
			return fmt.Errorf("%d records are left", len(left))
		}
		return nil
	})
	s.connect(byKey)
	requireObjects(t, map[string]props{"kept": {"n": 2.0}}, s.settle())
}
