//go:build full

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"vecsink/test/testenv"
)

// The worker has 1 GiB and a minute of CPU, past which the kernel ends it.
func TestFullRecordsPastTheLimitsAreRefusedUnderACap(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 1)
	s.terminate()
	s.worker = joinWorker(t, exec.Command("sh", "-c", `ulimit -d 1048576 && ulimit -t 60 && GOMEMLIMIT=600MiB exec "$@"`, "sh",
		testenv.PlainBinary(t), "worker", propertiesFile(t, workerKeys(s.kafka))))
	s.connect(byKey, vectorInField, keys{"errors.tolerance": "all", "errors.log.enable": "true"})
	producer := *s.kafka
	producer.Configure = func(c *sarama.Config) { c.Producer.Compression = sarama.CompressionZSTD }

	optional := make([]string, 3000)
	for i := range optional {
		optional[i] = fmt.Sprintf(`{"field": "f%d", "type": "string", "optional": true}`, i)
	}
	cases := []struct{ value, cause string }{
		{`{"a": "` + strings.Repeat("x", 65<<20) + `"}`, "larger than the limit of 64 MiB"},
		{strings.Repeat("[", 10<<20), "nested more than 100 levels"},
		{`{` + strings.Repeat(`"a":0,`, 4<<20) + `"b":0}`, "more than 2000000 fields and items"},
		{`{"a": [` + strings.Repeat("0,", 12<<20) + `0]}`, "more than 2000000 fields and items"},
		{`{"vector": [` + strings.Repeat("1,", 70_000) + `1]}`, "has 70001 dimensions, and the limit is 65536"},
		{`{"schema": {"type": "string", "doc": "` + strings.Repeat("x", 9<<20) + `"}, "payload": "a"}`, "schema is larger than the limit of 8 MiB"},
		{
			`{"schema": {"type": "array", "items": {"type": "struct", "fields": [` + strings.Join(optional, ",") + `]}}, ` +
				`"payload": [` + strings.Repeat("{},", 100_000) + `{}]}`, "more than 2000000 fields and items",
		},
	}
	for offset, c := range cases {
		producer.Produce(t, s.name, kv("bad", c.value))
		s.awaitLog(fmt.Sprintf("offset %d: .*%s", offset, c.cause))
	}
	requireObjects(t, map[string]props{"good": {"n": 1.0}}, s.settle(kv("good", `{"n": 1}`)))

	// sarama, which the other tests produce with, sends nothing that large.
	const bomb = 130 << 20
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Addr), kgo.ProducerBatchCompression(kgo.ZstdCompression()),
		kgo.ProducerBatchMaxBytes(2*bomb), kgo.BrokerMaxWriteBytes(3*bomb))
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: s.name, Value: make([]byte, bomb)}).FirstErr())
	s.awaitTasks(s.name, "FAILED", "128 MiB decompressed.*move its offset")
	require.Equal(t, int64(len(cases)+1), s.committed())
}
