//go:build full && linux

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"vecsink/test/testenv"
)

// peakMegabytes returns the most memory that the process has had resident.
func peakMegabytes(t *testing.T, cmd *exec.Cmd) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	require.NoError(t, err)
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	return kilobytes >> 10
}

// One fetch of this backlog is 600 MB once it is decompressed.
func TestFullAWellCompressedBacklogKeepsToTheMemoryBound(t *testing.T) {
	t.Parallel()
	const partitions, batches, perBatch = 10, 600, 200
	var stored atomic.Int64
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		documents := bytes.Count(body, []byte("\n")) / 2
		stored.Add(int64(documents))
		switch r.URL.Path {
		case "/":
			fmt.Fprint(w, `{"version": {"number": "9.2.0"}}`)
		case "/_bulk":
			fmt.Fprintf(w, `{"items": [%s]}`, strings.Repeat(`,{"index": {"status": 201}}`, documents)[1:])
		default:
			fmt.Fprint(w, `{"backlog": {"mappings": {"properties": {"text": {"type": "text"}}}}}`)
		}
	}))
	defer store.Close()

	kafka := testenv.Broker(t)
	kafka.CreateTopic(t, "backlog", partitions)
	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Addr), kgo.ProducerBatchCompression(kgo.ZstdCompression()),
		kgo.ProducerBatchMaxBytes(1<<20), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing())
	require.NoError(t, err)
	defer producer.Close()
	value := []byte(`{"text": "` + strings.Repeat("x", 5000) + `"}`)
	for batch := range batches {
		for range perBatch {
			producer.Produce(t.Context(), &kgo.Record{Topic: "backlog", Partition: int32(batch % partitions), Value: value}, nil)
		}
		require.NoError(t, producer.Flush(t.Context()))
	}

	cmd := exec.Command(testenv.PlainBinary(t), "worker", propertiesFile(t, workerKeys(kafka)))
	s := &stream{worker: joinWorker(t, cmd), kafka: kafka, name: "backlog"}
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), keys{
		"connector.class": "ElasticsearchSinkConnector", "topics": s.name, "connection.url": store.URL, "key.ignore": "true",
	})
	s.drain()
	require.GreaterOrEqual(t, stored.Load(), int64(batches*perBatch))
	peak := peakMegabytes(t, cmd)
	t.Logf("the worker's peak is %d MB", peak)
	require.Less(t, peak, 300)
}
