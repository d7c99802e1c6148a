// Package unpack holds what the decoders of the registry's formats share.
package unpack

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"vecsink/internal/limits"
	"vecsink/record"
)

// A Budget is how many more values one message may make. A schema can turn a few bytes
// into any number of them: nulls take no room, and absent fields still have a value.
type Budget int

// ErrTooMany is the error of a spent Budget.
var ErrTooMany = fmt.Errorf("the message expands to far more values than it has bytes, or to more than %d; split it at the producer", limits.MaxValues)

// BudgetFor returns the budget of a payload of that many bytes.
func BudgetFor(size int) Budget { return Budget(min(1<<14+64*size, 1<<20+2*size, limits.MaxValues)) }

// Spend takes n values from the budget. Call it before allocating them.
func (b *Budget) Spend(n int) error {
	if n > int(*b) {
		*b = 0
		return ErrTooMany
	}
	*b -= Budget(n)
	return nil
}

// Interpret calls s.Interpret, and charges the budget for a decimal's digits, as a large scale alone can make many.
func (b *Budget) Interpret(s *record.Schema, v record.Value) (record.Value, error) {
	v, err := s.Interpret(v)
	if v.Kind() == record.KindDecimal {
		err = b.Spend(v.Len() / 32)
	}
	return v, err
}

// Float32s appends the little-endian floats that fill data.
func Float32s(floats []float32, data []byte) []float32 {
	floats = slices.Grow(floats, len(data)/4)
	for ; len(data) >= 4; data = data[4:] {
		floats = append(floats, math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return floats
}

// Float64s is Float32s for doubles.
func Float64s(floats []float64, data []byte) []float64 {
	floats = slices.Grow(floats, len(data)/8)
	for ; len(data) >= 8; data = data[8:] {
		floats = append(floats, math.Float64frombits(binary.LittleEndian.Uint64(data)))
	}
	return floats
}

// Optional returns a copy of s that allows null. The copy shares s's Fields, so s may
// be a recursive struct whose fields are allocated but not yet filled in.
func Optional(s *record.Schema) *record.Schema {
	optional := *s
	optional.Optional = true
	return &optional
}

// Union returns a value of one of several types in the form that Confluent's converters
// give it: a struct with a field for each type, all null but the chosen one. Each field
// has one type, so a store can make a property of it.
func (b *Budget) Union(s *record.Schema, chosen int, v record.Value) (record.Value, error) {
	if err := b.Spend(len(s.Fields)); err != nil {
		return record.Value{}, err
	}
	fields := make([]record.Field, len(s.Fields))
	for i, f := range s.Fields {
		fields[i] = record.Field{Name: f.Name, Value: record.Value{}.WithSchema(f.Schema)}
	}
	fields[chosen].Value = v
	return record.Struct(fields).WithSchema(s), nil
}

// Map returns a list of structs with a key and a value as a map. Of equal keys the last wins.
func Map(entries []record.Value) record.Value {
	fields := make([]record.Field, len(entries))
	for i, entry := range entries {
		fields[i] = record.Field{Name: Member(entry, "key").Text(), Value: Member(entry, "value")}
	}
	return record.Struct(record.Distinct(fields))
}

// Member returns a struct's field, or null.
func Member(v record.Value, name string) record.Value {
	found, _ := v.Get(name)
	return found
}

// AsText returns a JSON value of any type as text, the one type that can hold them all.
func AsText(v record.Value) record.Value {
	if v.IsNull() {
		return v
	}
	return record.String(v.Literal())
}
