// Package wire is Fluvio's framing and primitive types.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrGarbled is the error of a Reader whose data is not what its caller expects.
var ErrGarbled = errors.New("a message from Fluvio is cut short or garbled")

// A Reader takes fields off the front of a message. After an error all that it reads is empty.
type Reader struct {
	Rest []byte
	Err  error
}

// Fail notes the first error.
func (r *Reader) Fail(err error) {
	r.Rest = nil
	if r.Err == nil {
		r.Err = err
	}
}

// Take returns the next n bytes, which are not copied.
func (r *Reader) Take(n int) []byte {
	if n < 0 || n > len(r.Rest) {
		r.Fail(ErrGarbled)
		return nil
	}
	taken := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return taken
}

func (r *Reader) number(size int) (n uint64) {
	for _, b := range r.Take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *Reader) Int8() int8     { return int8(r.number(1)) }
func (r *Reader) Int16() int16   { return int16(r.number(2)) }
func (r *Reader) Int32() int32   { return int32(r.number(4)) }
func (r *Reader) Int64() int64   { return int64(r.number(8)) }
func (r *Reader) Bool() bool     { return r.number(1) != 0 } // also whether an option has a value
func (r *Reader) String() string { return string(r.Take(int(r.Int16()))) }
func (r *Reader) Bytes() []byte  { return r.Take(int(r.Int32())) }

func (r *Reader) Varint() int64 {
	n, size := binary.Varint(r.Rest)
	if size <= 0 {
		r.Fail(ErrGarbled)
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Items ranges over a vector, each of whose items the loop must read.
func (r *Reader) Items(yield func() bool) {
	for range uint32(r.Int32()) {
		if r.Err != nil || !yield() {
			return
		}
	}
}

// OptionalString returns "" for none.
func (r *Reader) OptionalString() string {
	if r.Bool() {
		return r.String()
	}
	return ""
}

// Encode returns the fields one after another. A bool is also an option's flag, an int is a
// vector's count, and a []byte is written as it is.
func Encode(fields ...any) []byte {
	var data []byte
	for _, field := range fields {
		switch field := field.(type) {
		case string:
			data = append(binary.BigEndian.AppendUint16(data, uint16(len(field))), field...)
		case int:
			data = binary.BigEndian.AppendUint32(data, uint32(field))
		case []byte:
			data = append(data, field...)
		default:
			var err error
			data, err = binary.Append(data, binary.BigEndian, field)
			if err != nil {
				panic(err) // a type without a fixed size
			}
		}
	}
	return data
}

// Sized puts the length before data.
func Sized(data []byte) []byte { return Encode(len(data), data) }
