package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTryDoesNotCallARecordStoredWhenTheGRPCAddressIsDead(t *testing.T) {
	s := newStream(t)
	s.produce(kv("a", `{"n": 1}`))
	dead := strings.TrimPrefix(hangingUp(t), "http://")
	config, _ := tryFiles(t, s.config(keys{"weaviate.grpc.url": dead}), "")
	output := s.command(1, "try", config)
	require.Contains(t, output.out+output.err, "connecting to weaviate.grpc.url: gRPC at "+dead)
	require.NotContains(t, output.out, "stored")
}
