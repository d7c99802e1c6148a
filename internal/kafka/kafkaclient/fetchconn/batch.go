package fetchconn

import (
	"encoding/binary"
	"hash/crc32"
	"iter"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A batch is a whole record batch, or a message of the format before Kafka 0.11, as it is on the wire.
type batch []byte

// Where a record batch has its fields. The old format has the length and the magic byte in the same places.
const (
	lengthAt     = 8
	epochAt      = 12
	magicAt      = 16
	checksumAt   = 17
	attributesAt = 21
	codecAt      = 22
	recordsAt    = 61
	oldCodecAt   = 17

	codecMask = 0b111
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func partitions(response *kmsg.FetchResponse) iter.Seq2[string, *kmsg.FetchResponseTopicPartition] {
	return func(yield func(string, *kmsg.FetchResponseTopicPartition) bool) {
		for _, t := range response.Topics {
			for i := range t.Partitions {
				if !yield(t.Topic, &t.Partitions[i]) {
					return
				}
			}
		}
	}
}

// batches leaves out the last one if the broker has cut it off.
func batches(data []byte) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		for len(data) > oldCodecAt {
			size := epochAt + int64(binary.BigEndian.Uint32(data[lengthAt:]))
			if size <= oldCodecAt || size > int64(len(data)) || !yield(data[:size]) {
				return
			}
			data = data[size:]
		}
	}
}

func (b batch) isOldFormat() bool { return b[magicAt] != 2 || len(b) < recordsAt }

func (b batch) firstOffset() int64 { return int64(binary.BigEndian.Uint64(b)) }

func (b batch) leaderEpoch() int32 {
	if b.isOldFormat() {
		return -1
	}
	return int32(binary.BigEndian.Uint32(b[epochAt:]))
}

func (b batch) codec() byte {
	if b.isOldFormat() {
		return b[oldCodecAt] & codecMask
	}
	return b[codecAt] & codecMask
}

func (b batch) checksum() uint32 { return crc32.Checksum(b[attributesAt:], castagnoli) }

// appendPlain appends the batch without compression. It reports false if that does not fit
// dst's capacity, or if the batch is damaged or of the old format and compressed.
func (b batch) appendPlain(dst []byte) (_ []byte, ok bool) {
	room := dst[len(dst):cap(dst)]
	if b.codec() == codecNone && len(b) <= len(room) {
		return append(dst, b...), true
	}
	if b.isOldFormat() || len(room) < recordsAt || b.checksum() != binary.BigEndian.Uint32(b[checksumAt:]) {
		return dst, false
	}
	n, ok := decompress(b.codec(), room[recordsAt:], b[recordsAt:])
	if !ok {
		return dst, false
	}
	plain := batch(room[:recordsAt+n])
	copy(plain, b[:recordsAt])
	plain[codecAt] &^= codecMask
	binary.BigEndian.PutUint32(plain[lengthAt:], uint32(len(plain)-epochAt))
	binary.BigEndian.PutUint32(plain[checksumAt:], plain.checksum())
	return dst[:len(dst)+len(plain)], true
}
