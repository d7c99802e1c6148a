package protocol

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"vecsink/record"
)

// An encoder appends protobuf fields to a buffer. Each method takes the field's number in data.proto.
type encoder struct {
	buf []byte

	schemas []*record.Schema // those that the values so far refer to
	numbers map[*record.Schema]uint64
}

func (e *encoder) tag(field protowire.Number, kind protowire.Type) {
	e.buf = binary.AppendUvarint(e.buf, protowire.EncodeTag(field, kind))
}

// presentUint and presentText write even a zero value, which a member of a oneof needs. The other methods leave it out.
func (e *encoder) presentUint(field protowire.Number, n uint64) {
	e.tag(field, protowire.VarintType)
	e.buf = binary.AppendUvarint(e.buf, n)
}

func (e *encoder) presentText(field protowire.Number, text string) {
	e.tag(field, protowire.BytesType)
	e.buf = binary.AppendUvarint(e.buf, uint64(len(text)))
	e.buf = append(e.buf, text...)
}

func (e *encoder) uint(field protowire.Number, n uint64) {
	if n != 0 {
		e.presentUint(field, n)
	}
}

func (e *encoder) sint(field protowire.Number, n int64) { e.uint(field, protowire.EncodeZigZag(n)) }

func (e *encoder) bool(field protowire.Number, b bool) { e.uint(field, protowire.EncodeBool(b)) }

func (e *encoder) text(field protowire.Number, text string) {
	if text != "" {
		e.presentText(field, text)
	}
}

// A fixed number has the same bytes on the wire as in memory, since every platform that vecsink
// is released for is little-endian. So a vector is packed and unpacked with one copy.
type fixed interface{ float32 | float64 | uint32 }

func bytesOf[T fixed](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(T(0))))
}

func pack[T fixed](e *encoder, field protowire.Number, items []T) {
	e.text(field, record.Alias(bytesOf(items)))
}

// begin starts a nested message, and returns the position to give to end. It leaves one byte
// for the length, which is enough for most. end moves a longer message to make room.
func (e *encoder) begin(field protowire.Number) (start int) {
	e.tag(field, protowire.BytesType)
	e.buf = append(e.buf, 0)
	return len(e.buf)
}

func (e *encoder) end(start int) {
	length := len(e.buf) - start
	if length < 0x80 {
		e.buf[start-1] = byte(length)
		return
	}
	var prefix [binary.MaxVarintLen64]byte
	size := binary.PutUvarint(prefix[:], uint64(length))
	e.buf[start-1] = prefix[0]
	e.buf = slices.Insert(e.buf, start, prefix[1:size]...)
}

var errMalformed = errors.New("the message is not valid protobuf for data.proto")

// A decoder reads one outermost message. The text in what it returns points into that message.
type decoder struct {
	schemas []record.Schema
	depth   int
	err     error // once it is set, every reader is at its end
}

// A reader steps through the fields of one message.
type reader struct {
	decoder *decoder
	rest    []byte

	// The current field. Its content is in bytes, which has the little-endian form of a fixed-size one, or in uint.
	field protowire.Number
	uint  uint64
	bytes []byte
}

func (d *decoder) read(message []byte) reader { return reader{decoder: d, rest: message} }

// next moves to the next field, and reports whether there is one.
func (r *reader) next() bool {
	return len(r.rest) > 0 && r.step()
}

func (r *reader) step() bool {
	// Most fields are short text or messages, whose tag and length take one byte each.
	if rest := r.rest; len(rest) > 1 && rest[0]&0x87 == byte(protowire.BytesType) && rest[1] < 0x80 {
		if end := 2 + int(rest[1]); end <= len(rest) {
			r.field, r.uint, r.bytes, r.rest = protowire.Number(rest[0]>>3), 0, rest[2:end:end], rest[end:]
			return r.decoder.err == nil
		}
	}
	tag := r.varint()
	r.field, r.uint, r.bytes = protowire.Number(tag>>3), 0, nil
	switch protowire.Type(tag & 7) {
	case protowire.VarintType:
		r.uint = r.varint()
	case protowire.BytesType:
		r.take(r.varint())
	case protowire.Fixed32Type:
		r.take(4)
	case protowire.Fixed64Type:
		r.take(8)
	default:
		r.decoder.err = errMalformed
	}
	return r.decoder.err == nil
}

func (r *reader) varint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.decoder.err = errMalformed
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) take(size uint64) {
	if size > uint64(len(r.rest)) {
		r.decoder.err = errMalformed
		return
	}
	r.bytes, r.rest = r.rest[:size:size], r.rest[size:]
}

func (r *reader) text() string { return record.Alias(r.bytes) }

func (r *reader) sint() int64 { return protowire.DecodeZigZag(r.uint) }

func (r *reader) bool() bool { return r.uint != 0 }

// unpack appends the numbers in the current field to items. A sender may pack them, or give one to a field.
func unpack[T fixed](r *reader, items []T) []T {
	added := make([]T, len(r.bytes)/int(unsafe.Sizeof(T(0))))
	copied := copy(bytesOf(added), r.bytes)
	if copied != len(r.bytes) {
		r.decoder.err = errMalformed
	}
	if items == nil {
		return added
	}
	return append(items, added...)
}

// sliceFor returns an empty slice with room for each occurrence of a repeated field, or nil if it has none.
func sliceFor[T any](d *decoder, message []byte, field protowire.Number) []T {
	count := 0
	r := d.read(message)
	for r.next() {
		if r.field == field {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	return make([]T, 0, count)
}
