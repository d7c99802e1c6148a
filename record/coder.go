package record

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
	"unsafe"
)

// A Coder carries values between processes, whole and with their schemas. Each method
// writes what its argument points to or, in a coder from [NewReader], reads into it, so one
// function describes a message for both sides. The zero Coder writes.
//
// Plugins that were built long ago depend on this format.
type Coder struct {
	data    []byte
	reading bool
	err     error
	depth   int

	written map[*Schema]uint64
	read    []*Schema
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
		*s, c.data = Alias(c.data[:n]), c.data[n:]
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

// CodeFloats copies floats as they lie in memory, as both sides run on one machine.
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

// CodePointer codes what may be nil.
func CodePointer[T any](c *Coder, pointer **T, code func(*Coder, *T)) {
	if present := *pointer != nil; c.Bool(&present) {
		if c.reading {
			*pointer = new(T)
		}
		code(c, *pointer)
	}
}

// Field codes a name and a value.
func (c *Coder) Field(f *Field) {
	c.String(&f.Name)
	c.Value(&f.Value)
}

// enter bounds the recursion on garbled data. Schemas that refer to each other can run deep.
func (c *Coder) enter() bool {
	const deepest = 100_000
	c.depth++
	if c.reading && c.depth > deepest {
		c.fail()
	}
	return c.err == nil
}

// Value codes any value.
func (c *Coder) Value(v *Value) {
	if !c.enter() {
		return
	}
	own := *v // which others may be reading
	CodeInt(c, &own.kind)
	switch own.kind {
	case KindNull:
	case KindString, KindBytes, KindDecimal:
		text := own.Str()
		c.String(&text)
		own = stringValue(own.kind, text)
	case KindStruct:
		fields := own.Fields()
		CodeList(c, &fields, (*Coder).Field)
		own = Struct(fields)
	case KindList:
		own = c.list(own)
	case KindFloat:
		literal := unsafe.String((*byte)(own.data), own.extra)
		c.Uint(&own.bits)
		c.String(&literal)
		own.data, own.extra = stringValue(KindFloat, literal).data, int32(len(literal))
	case KindBool, KindInt, KindDate, KindTime, KindTimestamp:
		c.Uint(&own.bits)
		CodeInt(c, &own.extra)
	default:
		c.fail()
		own = Value{}
	}
	own.schema = v.schema
	c.schema(&own.schema)
	if c.reading {
		*v = own
	}
	c.depth--
}

func (c *Coder) list(v Value) Value {
	CodeInt(c, &v.packing)
	switch v.packing {
	case packedFloat32s:
		floats := sliceOf[float32](v)
		CodeFloats(c, &floats)
		return Float32s(floats)
	case packedFloat64s:
		floats := sliceOf[float64](v)
		CodeFloats(c, &floats)
		return Float64s(floats)
	case packedLiterals:
		var text string
		if !c.reading {
			text = "[" + Alias((*literals)(v.data).text) + "]"
		}
		c.String(&text)
		if c.reading && text != "" {
			v, _ = NumberList(String(text).Bytes())
		} else if c.reading {
			return Value{}
		}
		return v
	default:
		items := sliceOf[Value](v)
		CodeList(c, &items, (*Coder).Value)
		return List(items)
	}
}

// schema codes each one once, and after that its number. 0 is nil.
func (c *Coder) schema(s **Schema) {
	number := c.written[*s]
	fresh := *s != nil && number == 0
	if fresh {
		if c.written == nil {
			c.written = map[*Schema]uint64{}
		}
		number = uint64(len(c.written) + 1)
		c.written[*s] = number
	}
	c.Uint(&number)
	if c.reading && number > 0 {
		fresh = number == uint64(len(c.read)+1)
		if fresh {
			c.read = append(c.read, new(Schema))
		} else if number > uint64(len(c.read)) {
			c.fail()
			return
		}
		*s = c.read[number-1]
	}
	if !fresh || !c.enter() {
		return
	}
	own := *s
	CodeInt(c, &own.Type)
	CodeInt(c, &own.Logical)
	c.String(&own.Name)
	CodeInt(c, &own.Version)
	c.Bool(&own.Optional)
	c.Value(&own.Default)
	CodeInt(c, &own.Scale)
	c.schema(&own.Elem)
	CodeList(c, &own.Fields, func(c *Coder, f *SchemaField) {
		c.String(&f.Name)
		c.schema(&f.Schema)
	})
	c.depth--
}
