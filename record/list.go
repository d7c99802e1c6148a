package record

import (
	"bytes"
	"fmt"
	"math"
	"unsafe"
)

// packing is how a list is stored. Lists of numbers stay packed, so that a vector
// never costs a Value for each of its elements.
type packing uint8

const (
	unpacked packing = iota
	packedFloat32s
	packedFloat64s
	packedLiterals
)

func packed[T any](p packing, s []T) Value {
	v := sliceValue(KindList, s)
	v.packing = p
	return v
}

// List returns a list of any values.
func List(items []Value) Value { return sliceValue(KindList, items) }

// Float32s returns a packed list. f must never change afterwards.
func Float32s(f []float32) Value { return packed(packedFloat32s, f) }

// Float64s returns a packed list. f must never change afterwards.
func Float64s(f []float64) Value { return packed(packedFloat64s, f) }

// literals are JSON numbers. Most such lists are vectors, so converters read them as float32s
// at once; the text is kept for those that must be exact.
type literals struct {
	text    []byte
	rounded []float32
}

var comma = []byte{','}

// NumberList returns a packed list of JSON numbers, each of which stays exact. text is what stood between the
// array's brackets, and must be valid and not empty. rounded has the same numbers as float32s, or is nil if the
// caller has not read them. Neither may change afterwards.
func NumberList(text []byte, rounded []float32) Value {
	count := len(rounded)
	if rounded == nil {
		count = bytes.Count(text, comma) + 1
	}
	return Value{tag: tag{kind: KindList, packing: packedLiterals}, bits: uint64(count), data: unsafe.Pointer(&literals{text, rounded})}
}

// NumberText returns the text that was given to [NumberList], or nil for any other value. It must not be changed.
func (v Value) NumberText() []byte {
	if v.packing != packedLiterals {
		return nil
	}
	return (*literals)(v.data).text
}

// Float32s returns the slice that was given to [Float32s], and whether v was made that way.
// [Value.Vector] converts any list of numbers.
func (v Value) Float32s() ([]float32, bool) {
	if v.packing != packedFloat32s {
		return nil, false
	}
	return sliceOf[float32](v), true
}

// Float64s returns the slice that was given to [Float64s], and whether v was made that way.
func (v Value) Float64s() ([]float64, bool) {
	if v.packing != packedFloat64s {
		return nil, false
	}
	return sliceOf[float64](v), true
}

// Items returns a list's items. For a packed list they are a copy, so wrap
// changed items in a new List.
func (v Value) Items() []Value {
	if v.kind != KindList {
		return nil
	}
	if v.packing == unpacked {
		return sliceOf[Value](v)
	}
	var schema *Schema
	if v.schema != nil {
		schema = v.schema.Elem
	}
	items := make([]Value, 0, v.Len())
	switch v.packing {
	case packedFloat32s:
		for _, f := range sliceOf[float32](v) {
			items = append(items, Float32(f).WithSchema(schema))
		}
	case packedFloat64s:
		for _, f := range sliceOf[float64](v) {
			items = append(items, Float(f).WithSchema(schema))
		}
	default:
		for literal := range bytes.SplitSeq((*literals)(v.data).text, comma) {
			items = append(items, Number(Alias(bytes.TrimSpace(literal))).WithSchema(schema))
		}
	}
	return items
}

// IsPacked reports whether v is a list known to hold only numbers, without checking each.
func (v Value) IsPacked() bool { return v.packing != unpacked }

// Vector returns a list of numbers as float32s, which must not be changed. It
// fails for any other value, and for an element that is not finite as a float32.
func (v Value) Vector() ([]float32, error) {
	if v.kind != KindList {
		return nil, fmt.Errorf("%s is not a list of numbers", v.Describe())
	}
	var vector []float32
	switch {
	case v.packing == packedFloat32s:
		vector = sliceOf[float32](v)
	case v.packing == packedLiterals && (*literals)(v.data).rounded != nil:
		vector = (*literals)(v.data).rounded
	case v.packing == packedFloat64s:
		vector = make([]float32, v.Len())
		for i, f := range sliceOf[float64](v) {
			vector[i] = float32(f)
		}
	default:
		vector = make([]float32, v.Len())
		for i, item := range v.Items() {
			if !item.IsNumber() {
				return nil, fmt.Errorf("element %d is %s, not a number", i, item.Describe())
			}
			vector[i] = float32(item.Float())
		}
	}
	const exponentBits = 0x7f800000
	for i, f := range vector {
		if math.Float32bits(f)&exponentBits == exponentBits {
			return nil, fmt.Errorf("element %d is %v as a 32-bit float, and a vector takes finite numbers only", i, f)
		}
	}
	return vector, nil
}
