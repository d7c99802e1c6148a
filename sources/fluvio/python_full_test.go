//go:build full

package fluvio_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/fluviotest"
	"vecsink/test/testenv"
)

// Fluvio's own client keeps the fake and the source from agreeing on a misreading of the protocol.
func TestFullFluviosOwnClientSharesRecordsAndOffsets(t *testing.T) {
	python, cluster := testenv.Python(t, "testdata"), fluviotest.Start(t)
	topic := cluster.NewTopic(t, 1)
	cluster.NewTopic(t, 3) // whose partitions have every optional part, in the fake
	official := func(args ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), 2*timeout)
		defer cancel()
		output, err := exec.CommandContext(ctx, python, append([]string{"testdata/client.py", cluster.Addr, topic}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return strings.TrimSpace(string(output))
	}
	for codec := range fluviotest.Zstd + 1 {
		cluster.Produce(t, topic, 0, codec, texts("ours")...)
	}
	official("produce")
	require.Equal(t, `["ours", "ours", "ours", "ours", "ours", "None"]`, official("consume", "6"))

	src := newSource(t, cluster.Addr, topic, map[string]string{"fluvio.consumer.id": "shared"})
	awaitOffsets(t, src, 6)
	r, long := consume(t, src), strings.Repeat("naïve 東京 ", 100)
	r.finish(long, "Gzip", long, "Snappy", long, "Lz4", long)
	last := r.next()
	require.Equal(t, "key Zstd", string(last.Key)+" "+string(last.Value))
	require.Equal(t, long, string(r.next().Value))
	r.stop()
	require.Equal(t, `["Zstd"]`, official("consume", "1"), "it goes on from our offset")
}
