//go:build full

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/test/testenv"
)

// The store is a cluster of its own, held to one core as the other stores are. A topic that the
// sink creates there has three replicas.
func BenchmarkKafkaSink(b *testing.B) {
	cluster := testenv.NewRealKafkaCluster(b, 3, testenv.KafkaOptions{CPUs: "0", Properties: "log.segment.delete.delay.ms=0\n"})
	for _, replicas := range []int{3, 1} {
		name := fmt.Sprintf("Kafka sink, replication factor %d", replicas)
		reportRow(measureKafkaSink(b, name, load{Shape: json384, records: int(100_000 * *scale)}, cluster, replicas))
	}
	reportRow(measureKafkaSink(b, "Kafka sink, replication factor 3, small", load{records: int(1_000_000 * *scale)}, cluster, 3))
}

func TestFullTheKafkaBenchmarkRuns(t *testing.T) {
	requireRuns(t, func() row {
		return measureKafkaSink(t, "", load{Shape: json384, records: 1000}, testenv.RealKafka(t), 1)
	})
}

func measureKafkaSink(t testing.TB, name string, l load, to *testenv.Kafka, replicas int) row {
	tp := newTopic(t, l)
	connect := func() sarama.Client {
		client, err := sarama.NewClient([]string{to.Addr}, to.Config())
		require.NoError(t, err)
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	watcher := connect()
	admin, err := sarama.NewClusterAdminFromClient(watcher)
	require.NoError(t, err)
	newStore := func() countedStore {
		s := countedStore{name: testenv.UniqueName(t, "output"), records: l.records}
		// The vector passes as a field, as it does in a step that makes none.
		s.keys = map[string]string{
			"connector.class": "KafkaSinkConnector", "collection.mapping": s.name, "vector.strategy": "NoVectorStrategy",
			"producer.override.bootstrap.servers": to.Addr,
		}
		to.CreateReplicatedTopic(t, s.name, 1, replicas)
		s.drop = func() error { return admin.DeleteTopic(s.name) }
		s.count = func() int {
			end, err := watcher.GetOffset(s.name, 0, sarama.OffsetNewest)
			require.NoError(t, err)
			return int(end)
		}
		return s
	}
	var senders []sarama.Client
	for range bulkSenders {
		senders = append(senders, connect())
	}
	values := make([][]byte, l.records)
	for seq := range values {
		values[seq] = l.Value(seq, 0)
	}
	bulk := func(s countedStore, batchSize int) (requests []func() error) {
		for from := 0; from < l.records; from += batchSize {
			batch := &sarama.RecordBatch{Version: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, FirstTimestamp: time.Now(), MaxTimestamp: time.Now()}
			for i, value := range values[from:min(from+batchSize, l.records)] {
				batch.Records, batch.LastOffsetDelta = append(batch.Records, &sarama.Record{Key: keyOf(from + i), Value: value, OffsetDelta: int64(i)}), int32(i)
			}
			request := &sarama.ProduceRequest{Version: 7, RequiredAcks: sarama.WaitForAll, Timeout: 30_000}
			request.AddBatch(s.name, 0, batch)
			leader, err := senders[len(requests)%bulkSenders].Leader(s.name, 0)
			require.NoError(t, err)
			requests = append(requests, func() error {
				reply, err := leader.Produce(request)
				if err != nil {
					return err
				}
				return kafkaclient.Code(reply.GetBlock(s.name, 0).Err)
			})
		}
		return requests
	}
	fills := kafkaclient.MaxBatchBytes / len(values[0])
	return againstBulk(t, name, tp, newStore, bulk, fills, fills/4, fills) // the first also warms the JVMs
}
