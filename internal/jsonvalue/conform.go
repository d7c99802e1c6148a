package jsonvalue

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"

	"vecsink/internal/limits"
	"vecsink/record"
)

// Conform gives a schemaless JSON value the types of a Connect schema, reading it as
// Connect's JsonConverter writes it. A missing field gets its default; an explicit
// null does so only if it may not be null, or if nullMeansDefault.
func Conform(v record.Value, s *record.Schema, nullMeansDefault bool) (record.Value, error) {
	c := conformer{nullMeansDefault: nullMeansDefault}
	return c.value(v, s)
}

type conformer struct {
	nullMeansDefault bool
	// filled counts the values that the schema has added, which a few bytes can make any number of.
	filled int
}

func (c *conformer) value(v record.Value, s *record.Schema) (record.Value, error) {
	if s == nil {
		return v, nil
	}
	if v.IsNull() {
		if s.Optional && !c.nullMeansDefault {
			return v.WithSchema(s), nil
		}
		return c.absent(s)
	}
	var err error
	switch {
	case s.Logical == record.LogicalDecimal && v.IsNumber():
		v, err = decimal(v, s.Scale)
	case s.Type == record.TypeStruct && v.Kind() == record.KindStruct:
		v, err = c.object(v, s)
	case s.Type == record.TypeMap && (v.Kind() == record.KindStruct || v.Kind() == record.KindList):
		v, err = c.entries(v, s)
	case s.Type == record.TypeArray && v.Kind() == record.KindList:
		v, err = c.list(v, s)
	default:
		v, err = conformScalar(v, s)
	}
	if err != nil {
		return record.Value{}, err
	}
	return s.Interpret(v)
}

func (c *conformer) absent(s *record.Schema) (record.Value, error) {
	c.filled++
	if s != nil {
		c.filled += s.Default.Count()
	}
	if c.filled > limits.MaxValues {
		return record.Value{}, limits.ErrTooMany
	}
	if s == nil {
		return record.Value{}, nil
	}
	if s.Default.IsNull() && !s.Optional {
		return record.Value{}, errors.New("it has no value, but its schema requires one and gives no default")
	}
	return s.Default.Clone().WithSchema(s), nil
}

func decimal(v record.Value, scale int) (record.Value, error) {
	exact, ok := v.Exact()
	if !ok {
		return record.Value{}, fmt.Errorf("%s is too large for a decimal", v.Describe())
	}
	digits, _ := exact.FloatPrec()
	return record.Decimal(exact.FloatString(max(digits, min(scale, record.MaxDecimalDigits)))), nil
}

func (c *conformer) object(v record.Value, s *record.Schema) (record.Value, error) {
	given := v.Fields()
	fields := make([]record.Field, len(s.Fields))
	var positions map[string]int
	for i, declared := range s.Fields {
		at := i // producers write fields in their schema's order
		if at >= len(given) || given[at].Name != declared.Name {
			at = find(given, declared.Name, &positions)
		}
		var value record.Value
		var err error
		if at < 0 {
			value, err = c.absent(declared.Schema)
		} else {
			value, err = c.value(given[at].Value, declared.Schema)
		}
		if err != nil {
			return record.Value{}, record.InField(declared.Name, err)
		}
		fields[i] = record.Field{Name: declared.Name, Value: value}
	}
	return record.Struct(fields), nil
}

// find is record.Index, in a time that does not grow with a wide object's width.
func find(fields []record.Field, name string, positions *map[string]int) int {
	const narrow = 64
	if len(fields) <= narrow {
		return record.Index(fields, name)
	}
	if *positions == nil {
		*positions = make(map[string]int, len(fields))
		for i, f := range fields {
			(*positions)[f.Name] = i + 1
		}
	}
	return (*positions)[name] - 1
}

// entries also reads the [[key, value]] form, which maps with other keys than text take.
func (c *conformer) entries(v record.Value, s *record.Schema) (record.Value, error) {
	fields := v.Fields()
	for i, entry := range v.Items() {
		pair := entry.Items()
		if len(pair) != 2 {
			return record.Value{}, record.InItem(i, errors.New("a map's entry must be a [key, value] pair"))
		}
		fields = append(fields, record.Field{Name: pair[0].Text(), Value: pair[1]})
	}
	for i, f := range fields {
		var err error
		fields[i].Value, err = c.value(f.Value, s.Elem)
		if err != nil {
			return record.Value{}, record.InField(f.Name, err)
		}
	}
	return record.Struct(record.Distinct(fields)), nil
}

func (c *conformer) list(v record.Value, s *record.Schema) (record.Value, error) {
	if v.IsPacked() && (s.Elem == nil || s.Elem.Kind() == record.KindFloat) {
		return v, nil
	}
	items := v.Items()
	for i, item := range items {
		var err error
		items[i], err = c.value(item, s.Elem)
		if err != nil {
			return record.Value{}, record.InItem(i, err)
		}
	}
	return record.List(items), nil
}

var intLimits = map[record.Type]int64{
	record.TypeInt8: math.MaxInt8, record.TypeInt16: math.MaxInt16,
	record.TypeInt32: math.MaxInt32, record.TypeInt64: math.MaxInt64,
}

// notFinite has the strings that Connect writes for the floats that JSON has no number for.
var notFinite = map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}

func conformScalar(v record.Value, s *record.Schema) (record.Value, error) {
	switch s.Type {
	case record.TypeBool:
		if v.Kind() == record.KindBool {
			return v, nil
		}
	case record.TypeString:
		if v.Kind() == record.KindString {
			return v, nil
		}
	case record.TypeBytes:
		if b, err := base64.StdEncoding.DecodeString(v.Str()); err == nil && v.Kind() == record.KindString {
			return record.Bytes(b), nil
		}
	case record.TypeFloat32, record.TypeFloat64:
		if v.IsNumber() {
			return record.Float(v.Float()), nil
		}
		if f, ok := notFinite[v.Str()]; ok {
			return record.Float(f), nil
		}
	case record.TypeInt8, record.TypeInt16, record.TypeInt32, record.TypeInt64:
		if n, whole := v.Whole(); whole && n <= intLimits[s.Type] && n >= -intLimits[s.Type]-1 {
			return record.Int(n), nil
		}
	}
	return record.Value{}, fmt.Errorf("%s is not the %s that its schema declares", v.Describe(), s.Type)
}
