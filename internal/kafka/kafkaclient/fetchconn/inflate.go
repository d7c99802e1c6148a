package fetchconn

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// budgetOf returns how many bytes a fetch of maxBytes may take once it is decompressed.
func budgetOf(maxBytes int32) int {
	const minBudget, maxBudget = 1 << 20, 64 << 20
	return min(max(2*int(maxBytes), minBudget), maxBudget)
}

// classify reports whether any of the answer's batches is compressed, and whether it has none at all.
func classify(response *kmsg.FetchResponse) (compressed, empty bool) {
	empty = true
	for _, p := range partitions(response) {
		for b := range batches(p.RecordBatches) {
			if b.codec() != codecNone {
				return true, false
			}
			empty = false
		}
	}
	return false, empty
}

// inflate decompresses the answer's batches into room until one does not fit, and drops the rest, which
// sarama then fetches again. If that is the very first, it stays as it is, so that there is always progress
// or an error. inflate returns the factor by which the batches that stay have grown, at least.
func inflate(response *kmsg.FetchResponse, room []byte) (ratio float64) {
	wire, plain, full := 0, 0, false
	for _, p := range partitions(response) {
		if full {
			p.RecordBatches = []byte{}
			continue
		}
		start, found := len(room), false
		var first batch
		for b := range batches(p.RecordBatches) {
			var fits bool
			room, fits = b.appendPlain(room)
			found, full = true, !fits
			if full && wire == 0 {
				first, wire, plain = b, len(b), cap(room)
			}
			if full {
				break
			}
			wire, plain = wire+len(b), len(room)
		}
		if first != nil {
			p.RecordBatches = first
		} else if found { // the start of a batch alone tells sarama to ask for more
			p.RecordBatches = room[start:]
		}
	}
	return float64(plain) / float64(wire)
}

const (
	codecNone = iota
	codecGzip
	codecSnappy
	codecLZ4
	codecZstd
)

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0)) // these options are valid
		return decoder
	})
)

// decompress fills the start of dst. It reports false if the result is longer, or src is not valid.
func decompress(codec byte, dst, src []byte) (n int, ok bool) {
	var plain []byte
	var err error
	switch codec {
	case codecGzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if r.Reset(bytes.NewReader(src)) != nil {
			return 0, false
		}
		return readAll(r, dst)
	case codecLZ4:
		r := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(r)
		r.Reset(bytes.NewReader(src))
		return readAll(r, dst)
	case codecSnappy:
		plain, err = xerial.DecodeCapped(dst[:0:len(dst)], src)
	case codecZstd:
		plain, err = zstdDecoder().DecodeAll(src, dst[:0:len(dst)])
	default:
		return 0, false
	}
	if err != nil || len(plain) > len(dst) {
		return 0, false
	}
	return copy(dst, plain), true // which moves nothing unless the decoder has allocated
}

func readAll(r io.Reader, dst []byte) (n int, ok bool) {
	for n < len(dst) {
		read, err := r.Read(dst[n:])
		n += read
		if err != nil {
			return n, errors.Is(err, io.EOF)
		}
	}
	return 0, false
}
