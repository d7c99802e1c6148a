package fluvio

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/fluvio/wire"
	"vecsink/test/fluviotest"
	"vecsink/test/testenv"
)

func FuzzBatches(f *testing.F) {
	for codec := range fluviotest.Zstd + 1 {
		f.Add(fluviotest.Batch(f, codec, testenv.KV("key", "value"), testenv.KV("", "")))
	}
	f.Fuzz(func(t *testing.T, set []byte) {
		batches, _, _ := splitBatches(slices.Clone(set))
		for _, b := range batches {
			binary.BigEndian.PutUint32(b.data[5:], crc32.Checksum(b.data[9:], castagnoli)) // or no mutation would get further
			messages, err := b.appendTo(nil, partition{}, b.base)
			for i, m := range messages {
				require.Equal(t, b.base+int64(i), m.Offset)
				require.Less(t, m.Offset, b.next)
				require.True(t, err != nil || m.Value != nil, "Fluvio has no tombstones")
			}
		}
	})
}

func FuzzMetadata(f *testing.F) {
	f.Add(wire.Encode(1, "items-0", 5001, 1, 5001, make([]byte, 6+25+4+17)))
	f.Add(wire.Encode(1, "spu", 5001, int8(0), int16(9010), 1, true, "host", false, int8(0), int16(9011), "host", int8(0), false, false, int8(0)))
	f.Fuzz(func(t *testing.T, data []byte) {
		leaders := map[partition]int32{}
		readPartitions(&wire.Reader{Rest: data}, leaders)
		require.LessOrEqual(t, len(leaders)+len(readSPUs(&wire.Reader{Rest: data}, true)), len(data))
	})
}
