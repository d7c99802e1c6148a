// Package fluviotest gives tests a Fluvio cluster: a fake, or the real one at
// $VECSINK_TEST_FLUVIO, which must have a single SPU at $VECSINK_TEST_FLUVIO_SPU.
package fluviotest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"

	"vecsink/internal/fluvio/wire"
	"vecsink/test/testenv"
)

// A Cluster is driven through the protocol, so that the same tests run on either kind.
type Cluster struct {
	// Addr is the SC's.
	Addr   string
	leader func() string
}

// Start returns the real cluster if one is named, and otherwise a fake.
func Start(t testing.TB) *Cluster {
	if address := os.Getenv("VECSINK_TEST_FLUVIO"); address != "" {
		return &Cluster{Addr: address, leader: func() string { return os.Getenv("VECSINK_TEST_FLUVIO_SPU") }}
	}
	return StartFake(t, nil).Cluster
}

func call(t testing.TB, address string, api wire.API, body ...any) *wire.Reader {
	conn, err := wire.Dial(t.Context(), address, nil, api)
	require.NoError(t, err)
	defer conn.Close()
	return conn.Call(t.Context(), api, body...)
}

func (c *Cluster) change(t testing.TB, api wire.API, request []byte) {
	t.Helper()
	r := call(t, c.Addr, api, "Topic", wire.Sized(request))
	r.Take(int(r.Int16()))
	r.Code()
	require.NoError(t, r.Err)
}

func topicSpec(partitions int) []byte {
	const computed, anyCompression = int8(1), int8(4)
	return wire.Encode(computed, partitions, 1, false, false, false, anyCompression, false, false)
}

// NewTopic creates a topic with a name of its own.
func (c *Cluster) NewTopic(t testing.TB, partitions int) string {
	name := fmt.Sprintf("items%x", rand.Uint32())
	c.CreateTopic(t, name, partitions)
	return name
}

func (c *Cluster) CreateTopic(t testing.TB, name string, partitions int) {
	c.change(t, wire.Create, wire.Encode(name, false, false, topicSpec(partitions)))
}

func (c *Cluster) DeleteTopic(t testing.TB, name string) {
	c.change(t, wire.Delete, wire.Encode(name, false))
}

// A Codec is a batch's compression.
type Codec int16

// The codecs.
const (
	Plain Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

// Batch encodes messages as a producer does. A nil value is an empty one.
func Batch(t testing.TB, codec Codec, messages ...testenv.Message) []byte {
	sized := func(data, content []byte) []byte {
		return append(binary.AppendVarint(data, int64(len(content))), content...)
	}
	payload := wire.Encode(len(messages))
	for i, m := range messages {
		one := append(binary.AppendVarint([]byte{0, 0}, int64(i)), wire.Encode(m.Key != nil)...)
		if m.Key != nil {
			one = sized(one, m.Key)
		}
		payload = sized(payload, append(sized(one, m.Value), 0))
	}
	now := time.Now().UnixMilli()
	summed := wire.Encode(int16(codec), len(messages)-1, now, now, int64(-1), int16(-1), -1, compress(t, codec, payload))
	return wire.Encode(int64(0), wire.Sized(wire.Encode(-1, int8(2), crc32.Checksum(summed, crc32.MakeTable(crc32.Castagnoli)), summed)))
}

func compress(t testing.TB, codec Codec, data []byte) []byte {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch codec {
	case Plain:
		return data
	case Gzip:
		w = gzip.NewWriter(&packed)
	case Snappy:
		w = snappy.NewBufferedWriter(&packed)
	case LZ4:
		w = lz4.NewWriter(&packed)
	case Zstd:
		w, _ = zstd.NewWriter(&packed) // fails only for options
	}
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.Bytes()
}

// Produce appends the messages as one batch. It waits for a new topic's leader.
func (c *Cluster) Produce(t testing.TB, topic string, partition int, codec Codec, messages ...testenv.Message) {
	t.Helper()
	const committed, timeoutMillis = int16(-1), 10_000
	set := wire.Sized(Batch(t, codec, messages...))
	testenv.Eventually(t, time.Minute, func() error {
		r := call(t, c.leader(), wire.Produce, false, committed, timeoutMillis, 1, topic, 1, partition, set, 0)
		r.Take(4 + 2 + len(topic) + 4 + 4)
		r.Code()
		return r.Err
	})
}
