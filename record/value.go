package record

import (
	"math"
	"slices"
	"strconv"
	"time"
	"unsafe"
)

// Kind is what a Value holds.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindDecimal
	KindString
	KindBytes
	KindDate
	KindTime
	KindTimestamp
	KindList
	KindStruct // structs and maps alike
)

var kindNames = [...]string{
	"null", "boolean", "integer", "number", "decimal", "text", "bytes", "date", "time", "timestamp", "list", "object",
}

func (k Kind) String() string { return kindNames[k] }

// A Value is one typed value. The zero Value is null. Making one allocates nothing
// and copies nothing: it points at the string or slice it was given.
//
// An accessor for another kind than the value's returns that type's zero value.
type Value struct {
	tag
	bits   uint64         // a scalar, or the length of data
	data   unsafe.Pointer // the first byte, item or field
	schema *Schema
}

// The tag is a struct of its own because the compiler keeps only structs of up to four fields in registers.
type tag struct {
	_       [0]func() // not comparable: == would compare addresses
	kind    Kind
	packing packing
	extra   int32 // a timestamp's nanoseconds, the length of a float's literal, or 1 for an ambiguous integer or text
}

// A Field is a named member of a struct.
type Field struct {
	Name  string
	Value Value
}

const secondsPerDay = 24 * 60 * 60

func sliceValue[T any](kind Kind, s []T) Value {
	return Value{tag: tag{kind: kind}, bits: uint64(len(s)), data: unsafe.Pointer(unsafe.SliceData(s))}
}

func stringValue(kind Kind, s string) Value {
	return Value{tag: tag{kind: kind}, bits: uint64(len(s)), data: unsafe.Pointer(unsafe.StringData(s))}
}

func sliceOf[T any](v Value) []T { return unsafe.Slice((*T)(v.data), v.bits) }

// Bool returns a boolean value.
func Bool(b bool) Value {
	if b {
		return Value{tag: tag{kind: KindBool}, bits: 1}
	}
	return Value{tag: tag{kind: KindBool}}
}

// Int returns an integer value.
func Int(n int64) Value { return Value{tag: tag{kind: KindInt}, bits: uint64(n)} }

// Float returns a floating-point value.
func Float(f float64) Value { return Value{tag: tag{kind: KindFloat}, bits: math.Float64bits(f)} }

// Float32 returns the number that f is written as: 19.99, not 19.989999771118164.
func Float32(f float32) Value {
	var buf [32]byte
	wide, _ := strconv.ParseFloat(Alias(strconv.AppendFloat(buf[:0], float64(f), 'g', -1, 32)), 64)
	return Float(wide)
}

// Decimal returns an exact number from its digits, such as "-1.50", with no exponent.
func Decimal(digits string) Value { return stringValue(KindDecimal, digits) }

// String returns a text value. It need not be valid UTF-8; sinks check that.
func String(s string) Value { return stringValue(KindString, s) }

// Bytes returns a binary value. b must never change afterwards.
func Bytes(b []byte) Value { return sliceValue(KindBytes, b) }

// Date returns the calendar day that many days after 1970-01-01.
func Date(days int32) Value {
	return Value{tag: tag{kind: KindDate}, bits: uint64(int64(days) * secondsPerDay)}
}

// Time returns a time of day.
func Time(sinceMidnight time.Duration) Value {
	return Value{tag: tag{kind: KindTime}, bits: uint64(sinceMidnight)}
}

// Timestamp returns an instant.
func Timestamp(t time.Time) Value {
	return Value{tag: tag{kind: KindTimestamp, extra: int32(t.Nanosecond())}, bits: uint64(t.Unix())}
}

// Struct returns an object with these fields, whose names must differ.
func Struct(fields []Field) Value { return sliceValue(KindStruct, fields) }

// Alias returns b as a string without a copy. b must never change afterwards.
func Alias(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Kind returns what v holds.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Schema returns v's declared type, or nil for schemaless data.
func (v Value) Schema() *Schema { return v.schema }

// WithSchema returns v with a declared type.
func (v Value) WithSchema(s *Schema) Value {
	v.schema = s
	return v
}

// MarkAmbiguous returns an integer or text with a mark which says that it has lost its schema, and may stand
// for either of two timestamps or numbers. A sink may store it as it is, but must not guess which.
func (v Value) MarkAmbiguous() Value {
	if v.kind == KindInt || v.kind == KindString {
		v.extra = 1
	}
	return v
}

// IsAmbiguous reports whether v comes from [Value.MarkAmbiguous].
func (v Value) IsAmbiguous() bool { return v.extra == 1 && (v.kind == KindInt || v.kind == KindString) }

// Bool returns a boolean's value.
func (v Value) Bool() bool { return v.kind == KindBool && v.bits != 0 }

// Int returns an integer's value.
func (v Value) Int() int64 {
	if v.kind != KindInt {
		return 0
	}
	return int64(v.bits)
}

// Float returns the float64 nearest to an integer, float or decimal.
func (v Value) Float() float64 {
	switch v.kind {
	case KindFloat:
		return math.Float64frombits(v.bits)
	case KindDecimal:
		f, _ := strconv.ParseFloat(v.Str(), 64)
		return f
	default:
		return float64(v.Int())
	}
}

// IsNumber reports whether v is an integer, float or decimal.
func (v Value) IsNumber() bool {
	return v.kind == KindInt || v.kind == KindFloat || v.kind == KindDecimal
}

// Str returns the content of text or bytes, or the digits of a decimal.
func (v Value) Str() string { return Alias(v.Bytes()) }

// Bytes is like Str. The result must not be changed.
func (v Value) Bytes() []byte {
	if v.kind != KindString && v.kind != KindBytes && v.kind != KindDecimal {
		return nil
	}
	return sliceOf[byte](v)
}

// Instant returns a timestamp, or the start of a date, in UTC. The date infinity is after all others.
func (v Value) Instant() time.Time {
	if v.kind != KindTimestamp && v.kind != KindDate {
		return time.Time{}
	}
	if v.kind == KindDate && v.InfinitySign() > 0 { // its number may be negative
		v = Infinity(1)
	}
	return v.sentInstant()
}

// sentInstant is the instant that the source's number stands for, with no special case for infinity.
func (v Value) sentInstant() time.Time { return time.Unix(int64(v.bits), int64(v.extra)).UTC() }

// SinceMidnight returns a time of day.
func (v Value) SinceMidnight() time.Duration {
	if v.kind != KindTime {
		return 0
	}
	return time.Duration(v.bits)
}

// Fields returns a struct's own fields, not a copy. The slice has no spare capacity, so appending to it copies it.
func (v Value) Fields() []Field {
	if v.kind != KindStruct {
		return nil
	}
	return sliceOf[Field](v)
}

// Get returns the struct's field with that name.
func (v Value) Get(name string) (Value, bool) {
	fields := v.Fields()
	if i := Index(fields, name); i >= 0 {
		return fields[i].Value, true
	}
	return Value{}, false
}

// Index returns the position of the field with that name, or -1.
func Index(fields []Field, name string) int {
	for i := range fields {
		if fields[i].Name == name {
			return i
		}
	}
	return -1
}

// Len returns the number of items, fields or bytes.
func (v Value) Len() int {
	if v.kind == KindList || v.kind == KindStruct {
		return int(v.bits)
	}
	return len(v.Bytes())
}

// Count returns the number of values within v, at any depth.
func (v Value) Count() int {
	if v.kind != KindList && v.kind != KindStruct {
		return 0
	}
	count := v.Len()
	fields := v.Fields()
	for i := range fields {
		if fields[i].Value.kind >= KindList {
			count += fields[i].Value.Count()
		}
	}
	if !v.IsPacked() {
		for _, item := range v.Items() {
			count += item.Count()
		}
	}
	return count
}

// Clone returns a value that shares no fields or items with v.
func (v Value) Clone() Value {
	switch {
	case v.kind == KindStruct:
		fields := slices.Clone(v.Fields())
		for i := range fields {
			fields[i].Value = fields[i].Value.Clone()
		}
		return Struct(fields).WithSchema(v.schema)
	case v.kind == KindList && v.packing == unpacked:
		items := slices.Clone(v.Items())
		for i := range items {
			items[i] = items[i].Clone()
		}
		return List(items).WithSchema(v.schema)
	default:
		return v
	}
}
