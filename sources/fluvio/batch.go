package fluvio

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"vecsink/internal/fluvio/wire"
	"vecsink/internal/limits"
	"vecsink/record"
)

// A batch is records as a producer sent them, not yet decompressed.
type batch struct {
	base, next int64
	data       []byte // from the header on
}

// The sizes of a batch's offset and length, and of its header.
const (
	preambleBytes = 8 + 4
	headerBytes   = 45
)

// splitBatches returns the whole batches of a record set. Fluvio cuts the set anywhere, and
// cutBytes is the size of the batch that it cut, if that shows.
func splitBatches(set []byte) (batches []batch, cutBytes int, err error) {
	const lastDeltaAt = 4 + 1 + 4 + 2
	for r := (wire.Reader{Rest: set}); len(r.Rest) >= preambleBytes; {
		base, length := r.Int64(), int(r.Int32())
		if length < headerBytes {
			return nil, 0, wire.ErrGarbled
		}
		if length > len(r.Rest) {
			return batches, preambleBytes + length, nil
		}
		data := r.Take(length)
		batches = append(batches, batch{base, base + int64(int32(binary.BigEndian.Uint32(data[lastDeltaAt:]))) + 1, data})
	}
	return batches, 0, nil
}

// decode adds a batch's messages from an offset on, as the connector's converters get them.
func (o options) decode(messages []record.Message, b batch, p partition, from int64) ([]record.Message, error) {
	more, err := b.appendTo(messages, p, from)
	if err != nil {
		return nil, fmt.Errorf("the batch of offsets %d to %d in %s cannot be read: %w", b.base, b.next-1, p, err)
	}
	for i := len(messages); i < len(more); i++ {
		if len(more[i].Value) == 0 && o.config.Bool(emptyKey) {
			more[i].Value = nil
		}
	}
	return more, nil
}

func sizeOf(messages []record.Message) (size int) {
	for i := range messages {
		size += messages[i].Size()
	}
	return size
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendTo adds the batch's messages from that offset on. They point into its data.
func (b batch) appendTo(messages []record.Message, p partition, from int64) ([]record.Message, error) {
	const codecBits, hasSchema = 7, 0x10
	r := &wire.Reader{Rest: b.data}
	r.Take(4 + 1) // leader epoch, magic
	if sum := uint32(r.Int32()); sum != crc32.Checksum(r.Rest, castagnoli) {
		return nil, errors.New("its checksum is wrong")
	}
	attributes := r.Int16()
	r.Int32() // last offset delta
	firstMillis := r.Int64()
	r.Take(8 + 8 + 2 + 4) // the last timestamp, and the producer's ID, epoch and sequence
	if attributes&hasSchema != 0 {
		r.Int32() // the schema's ID
	}
	payload, err := decompress(attributes&codecBits, r.Rest)
	if err != nil {
		return nil, err
	}
	r.Rest = payload
	offset := b.base
	for range r.Items {
		one := wire.Reader{Rest: r.Take(int(r.Varint()))}
		m := record.Message{Topic: p.topic, Partition: p.index, Offset: offset}
		one.Int8() // attributes
		if delta := one.Varint(); firstMillis > 0 {
			m.Timestamp = time.UnixMilli(firstMillis + delta)
		}
		one.Varint() // an offset delta, which Fluvio's own client passes over too
		if one.Bool() {
			m.Key = one.Take(int(one.Varint()))
		}
		m.Value = one.Take(int(one.Varint()))
		if one.Err != nil || offset >= b.next {
			r.Fail(wire.ErrGarbled)
		} else if offset >= from {
			messages = append(messages, m)
		}
		offset++
	}
	return messages, r.Err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(limits.MaxBatchBytes))
})

var errInflates = fmt.Errorf("it decompresses to more than the limit of %d MiB", limits.MaxBatchBytes>>20)

func decompress(codec int16, data []byte) (plain []byte, err error) {
	var stream io.Reader
	switch codec {
	case 0:
		return data, nil
	case 1:
		stream, err = gzip.NewReader(bytes.NewReader(data))
	case 2:
		stream = snappy.NewReader(bytes.NewReader(data))
	case 3:
		stream = lz4.NewReader(bytes.NewReader(data))
	case 4:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		plain, err = decoder.DecodeAll(data, nil)
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			err = errInflates
		}
		return plain, err
	default:
		err = fmt.Errorf("its compression, number %d, is unknown", codec)
	}
	if err != nil {
		return nil, err
	}
	plain, err = io.ReadAll(io.LimitReader(stream, limits.MaxBatchBytes+1))
	if len(plain) > limits.MaxBatchBytes {
		return nil, errInflates
	}
	return plain, err
}
