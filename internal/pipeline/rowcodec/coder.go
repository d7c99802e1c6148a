// Package rowcodec is the binary format in which the row state stores rows and messages.
package rowcodec

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
	"unsafe"

	"vecsink/record"
)

// A Coder writes and reads values, whole and with their schemas. Each method
// writes what its argument points to or, in a coder from [NewReader], reads into it, so one
// function describes a message for both directions. The zero Coder writes.
//
// Stored state depends on this format.
type Coder struct {
	data    []byte
	reading bool
	err     error
	depth   int

	written map[*record.Schema]uint64
	read    []*record.Schema
}

// NewReader returns a coder that reads data, into which the values will point.
func NewReader(data []byte) *Coder { return &Coder{data: data, reading: true} }

// Reading reports which way the coder goes.
func (c *Coder) Reading() bool { return c.reading }

// Written returns what has been written.
func (c *Coder) Written() []byte { return c.data }

// Reset makes a writer empty, and keeps its buffer.
func (c *Coder) Reset() { *c = Coder{data: c.data[:0]} }

// Err says whether the data was broken. What is read from then on is empty.
func (c *Coder) Err() error { return c.err }

func (c *Coder) fail() { c.data, c.err = nil, errors.New("the message is cut short or garbled") }

// Uint codes a number that is mostly small.
func (c *Coder) Uint(n *uint64) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, *n)
		return
	}
	var size int
	*n, size = binary.Uvarint(c.data)
	if size <= 0 {
		c.fail()
		return
	}
	c.data = c.data[size:]
}

// CodeInt codes an integer of any type.
func CodeInt[T ~int | ~int32 | ~int64 | ~uint8 | ~uint32](c *Coder, n *T) {
	zigzag := uint64(int64(*n)<<1 ^ int64(*n)>>63)
	c.Uint(&zigzag)
	if c.reading {
		*n = T(int64(zigzag>>1) ^ -int64(zigzag&1))
	}
}

// Bool codes a flag, and returns it.
func (c *Coder) Bool(b *bool) bool {
	var n uint64
	if *b {
		n = 1
	}
	c.Uint(&n)
	if c.reading {
		*b = n != 0
	}
	return *b
}

// length codes one that the rest of the data must be able to fill.
func (c *Coder) length(n int) int {
	length := uint64(n)
	c.Uint(&length)
	if c.reading && length > uint64(len(c.data)) {
		c.fail()
		return 0
	}
	return int(length)
}

// Bytes tells nil from empty.
func (c *Coder) Bytes(b *[]byte) {
	if present := *b != nil; !c.Bool(&present) {
		return
	}
	if n := c.length(len(*b)); c.reading {
		*b, c.data = c.data[:n:n], c.data[n:]
	} else {
		c.data = append(c.data, *b...)
	}
}

// String codes text, which need not be UTF-8.
func (c *Coder) String(s *string) {
	if n := c.length(len(*s)); c.reading {
		*s, c.data = record.Alias(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

// Float64 codes every bit.
func (c *Coder) Float64(f *float64) {
	bits := math.Float64bits(*f)
	c.Uint(&bits)
	if c.reading {
		*f = math.Float64frombits(bits)
	}
}

// Time codes an instant, or the zero time.
func (c *Coder) Time(t *time.Time) {
	seconds, nanos := t.Unix(), t.Nanosecond()
	CodeInt(c, &seconds)
	CodeInt(c, &nanos)
	if c.reading {
		*t = time.Unix(seconds, int64(nanos)).UTC()
	}
}

// CodeFloats copies floats as they lie in memory, which is little-endian on every platform that vecsink is released for.
func CodeFloats[T float32 | float64](c *Coder, floats *[]T) {
	memory := func(s []T) []byte {
		return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(T(0))))
	}
	data := memory(*floats)
	c.Bytes(&data)
	if c.reading && data != nil {
		*floats = make([]T, len(data)/int(unsafe.Sizeof(T(0))))
		copy(memory(*floats), data)
	}
}

// CodeList codes each item with code, which must take at least a byte.
func CodeList[T any](c *Coder, list *[]T, code func(*Coder, *T)) {
	if n := c.length(len(*list)); c.reading && n > 0 {
		*list = make([]T, n)
	}
	for i := 0; i < len(*list) && c.err == nil; i++ {
		code(c, &(*list)[i])
	}
}
