package fetchconn

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func zstdBatch(t testing.TB, records []byte) batch {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	b := batch((&kmsg.RecordBatch{Magic: 2, Attributes: codecZstd, Records: encoder.EncodeAll(records, nil)}).AppendTo(nil))
	binary.BigEndian.PutUint32(b[lengthAt:], uint32(len(b)-epochAt))
	binary.BigEndian.PutUint32(b[checksumAt:], b.checksum())
	return b
}

const room = 1000

func inflated(records []byte) []byte {
	response := kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: records}}}}}
	inflate(&response, make([]byte, 0, room))
	return response.Topics[0].Partitions[0].RecordBatches
}

func TestADamagedBatchNeverGetsAGoodChecksum(t *testing.T) {
	good := zstdBatch(t, []byte("records"))
	damaged := slices.Clone(good)
	damaged[recordsAt-1]++
	require.True(t, bytes.HasSuffix(inflated(slices.Concat(good, damaged)), []byte("records")))
	require.Len(t, inflated(slices.Concat(good, damaged, good)), recordsAt+len("records"))
	require.Equal(t, []byte(damaged), inflated(slices.Concat(damaged, good)), "sarama reports it")
}

func FuzzInflate(f *testing.F) {
	f.Add([]byte(zstdBatch(f, make([]byte, 500))))
	f.Fuzz(func(t *testing.T, records []byte) {
		require.LessOrEqual(t, len(inflated(records)), max(room, len(records)))
	})
}
