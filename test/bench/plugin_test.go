//go:build full

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
	"vecsink/test/workload"
)

// A hashStore is a fresh collection of the example plugin's, in real Valkey.
type hashStore struct {
	address, collection string
	topic               *topic
}

func (s hashStore) config() map[string]string {
	return map[string]string{"connector.class": "RedisSinkConnector", "redis.url": "redis://" + s.address, "collection.mapping": s.collection}
}

func (hashStore) close(testing.TB) {}

func (s hashStore) await(t testing.TB, waitTimeout time.Duration) (first, complete time.Time, ok bool) {
	deadline := time.Now().Add(waitTimeout)
	holds := func(count int) time.Time {
		for testenv.HashLength(t, s.address, "vecsink:objects:"+s.collection) < count && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
		}
		return time.Now()
	}
	first, complete = holds(1), holds(len(s.topic.want))
	return first, complete, complete.Before(deadline)
}

// BenchmarkPlugin runs the example's sink in a process of its own, and built into the worker.
func BenchmarkPlugin(b *testing.B) {
	plugins, ownWorker := b.TempDir(), filepath.Join(b.TempDir(), "worker")
	for _, args := range [][]string{
		{testenv.PlainBinary(b), "plugin", "package", "--platform", runtime.GOOS + "/" + runtime.GOARCH, "--output", filepath.Join(plugins, "redis.zip")},
		{"go", "build", "-o", ownWorker, "./worker"},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = "../../examples/redis-plugin"
		output, err := cmd.CombinedOutput()
		require.NoError(b, err, "%s", output)
	}
	outside := startWorker(b, func(t testing.TB, properties string) *exec.Cmd {
		cmd := vecsink(t, properties)
		cmd.Env = append(os.Environ(), "CONNECT_PLUGIN_PATH="+plugins, "VECSINK_CACHE_DIR="+t.TempDir())
		return cmd
	})
	inside := startWorker(b, func(_ testing.TB, properties string) *exec.Cmd { return exec.Command(ownWorker, "worker", properties) })

	printHead("Records", "Records/s, own process", "Records/s, built in", "Ratio")
	for _, l := range []load{
		{Shape: json384, records: 150_000},
		{Shape: workload.Shape{}, records: 500_000},
	} {
		l.records = int(float64(l.records) * *scale)
		tp, valkey := newTopic(b, l), testenv.Valkey(b)
		var rates [2][]float64
		for range *rounds {
			for i, w := range []*worker{outside, inside} {
				s, ok := w.stream(b, tp, hashStore{valkey, testenv.UniqueName(b, "items"), tp}, nil, waitTimeout)
				require.True(b, ok)
				rates[i] = append(rates[i], s.rate)
			}
		}
		printRow(fmt.Sprint(l.Dimensions, " dimensions"), spread(rates[0], 3), spread(rates[1], 3), spread(ratios(rates[0], rates[1]), 2))
	}
}
