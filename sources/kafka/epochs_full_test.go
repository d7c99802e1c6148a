//go:build full

package kafka_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A broker that loses its log's end in a crash leads a new epoch from there, as after an unclean election.
func TestFullRecordsThatReuseLostOffsetsAreRead(t *testing.T) {
	broker, _ := testenv.NewRealKafka(t, testenv.KafkaOptions{Properties: "broker.session.timeout.ms=2000\nbroker.heartbeat.interval.ms=200\n"})
	produce(t, broker, "a", "b", "c")
	r := startReader(t, broker)
	r.await("a", "b", "c")
	r.stop()

	require.NoError(t, broker.Crash(func(dataDir string) {
		segment := filepath.Join(dataDir, "t-0", "00000000000000000000.log")
		info, err := os.Stat(segment)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(segment, info.Size()/3))
	}))
	produce(t, broker, "d", "e", "f")
	requireLogChange(t, broker, 1)
	requireLogChange(t, broker, 1)
	startReader(t, broker).await("d", "e", "f")
}
