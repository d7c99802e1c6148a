package fetchconn_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/test/testenv"
)

// Records are written by franz-go, in batches of any codec and size, and read through sarama.
func TestEveryRecordArrivesOnceAndNoFetchOutgrowsItsBudget(t *testing.T) {
	const partitions, maxBytes, budget, batchBytes, giant = 4, 256 << 10, 1 << 20, 300_000, 3 << 20
	kafka := testenv.Broker(t)
	kafka.CreateTopic(t, "t", partitions)
	random := rand.New(rand.NewPCG(17, 3))
	want := make([][][]byte, partitions)
	for _, codec := range []kgo.CompressionCodec{kgo.ZstdCompression(), kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression()} {
		producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Addr), kgo.ProducerBatchCompression(codec),
			kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(2*giant))
		require.NoError(t, err)
		for round := range 30 {
			p, count, size := random.IntN(partitions), 1+random.IntN(60), random.IntN(batchBytes/60)
			if round == 7 && codec != kgo.NoCompression() {
				count, size = 1, giant
			}
			var records []*kgo.Record
			for range count {
				value := append(fmt.Append(nil, len(want[p])), bytes.Repeat([]byte{'x'}, size)...)
				want[p], records = append(want[p], value), append(records, &kgo.Record{Topic: "t", Partition: int32(p), Value: value})
			}
			require.NoError(t, producer.ProduceSync(t.Context(), records...).FirstErr())
		}
		producer.Close()
	}

	options := kafkaclient.ParseOptions(configparser.New(map[string]string{"bootstrap.servers": kafka.Addr}))
	for _, version := range []int16{4, 11, 12} {
		client, err := kafkaclient.Open(options, "test", nil)
		require.NoError(t, err)
		defer client.Close()
		leader, err := client.Leader("t", 0)
		require.NoError(t, err)
		got := make([][][]byte, partitions)
		for {
			request := &sarama.FetchRequest{Version: version, MaxBytes: maxBytes, SessionEpoch: -1}
			for p := range partitions {
				request.AddBlock("t", int32(p), int64(len(got[p])), maxBytes, -1)
			}
			response, err := leader.Fetch(request)
			require.NoError(t, err)
			records, size := 0, 0
			for p := range partitions {
				block := response.GetBlock("t", int32(p))
				if block == nil { // the embedded broker leaves out those after its limit
					continue
				}
				for _, set := range block.RecordsSet {
					for _, r := range set.RecordBatch.Records {
						got[p], records, size = append(got[p], r.Value), records+1, size+len(r.Value)
					}
				}
			}
			if records == 0 {
				break
			}
			if records > 1 {
				require.LessOrEqual(t, size, budget)
			}
		}
		for p := range partitions {
			require.Len(t, got[p], len(want[p]))
			for i := range want[p] {
				require.True(t, bytes.Equal(want[p][i], got[p][i]), "partition %d, offset %d", p, i)
			}
		}
	}
}
