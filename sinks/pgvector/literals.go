package pgvector

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// This file handles the types that the server parses from text, and that Debezium sends in another form.

// fitBits takes binary digits, a boolean, or Debezium's Bits, which are little-endian bytes.
func fitBits(c *column, v record.Value) (record.Value, error) {
	fixed := c.Base == "bit" && c.Modifier > 0
	if truth, err := values.Boolean(v); err == nil && v.Kind() != record.KindString {
		v = record.String("0")
		if truth.Bool() {
			v = record.String("1")
		}
	}
	isDigits := v.Kind() == record.KindString && v.Len() > 0 && strings.Trim(v.Str(), "01") == ""
	data, isBytes := values.Base64(v)
	switch {
	case isDigits && (!fixed || v.Len() == c.Modifier):
		return v, nil
	case isDigits, !isBytes, v.Schema() != nil && values.TypeName(v) != values.BitsType:
		return v, errors.New("it takes as many binary digits as it has bits, or Debezium's Bits")
	case !fixed:
		return v, errors.New("Debezium does not say how many leading zeros the bits have; make the column bit(n) or bytea")
	}
	data = slices.Clone(data)
	slices.Reverse(data)
	n := new(big.Int).SetBytes(data)
	if n.BitLen() > c.Modifier {
		return v, errors.New("it has too many bits; widen the column")
	}
	digits := n.Text(2)
	return record.String(strings.Repeat("0", c.Modifier-len(digits)) + digits), nil
}

// fitHstore takes an object of scalars, its JSON text, or hstore's own text.
func fitHstore(c *column, v record.Value) (record.Value, error) {
	if parsed, ok := values.EmbeddedJSON(v); ok {
		v = parsed
	}
	if v.Kind() != record.KindStruct {
		return fitText(c, v)
	}
	fields := slices.Clone(v.Fields())
	for i, f := range fields {
		_, err := fitText(c, record.String(f.Name))
		if err == nil && !f.Value.IsNull() {
			fields[i].Value, err = fitText(c, f.Value)
		}
		if err != nil {
			return v, err
		}
	}
	return record.Struct(fields), nil
}

func putHstore(b []byte, v record.Value) []byte {
	b = append(b, v.Str()...)
	for i, f := range v.Fields() {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(appendQuoted(b, f.Name), "=>"...)
		if f.Value.IsNull() {
			b = append(b, "NULL"...)
		} else {
			b = appendQuoted(b, f.Value.Str())
		}
	}
	return b
}

func fitPoint(c *column, v record.Value) (record.Value, error) {
	if p, ok := values.PointOf(v); ok {
		return record.String(fmt.Sprintf("(%s,%s)", values.FloatText(p.X, 64), values.FloatText(p.Y, 64))), nil
	}
	return fitText(c, v)
}

func fitSparseVector(c *column, v record.Value) (record.Value, error) {
	if text, ok := values.SparseVectorText(v); ok {
		return record.String(text), nil
	}
	return fitText(c, v)
}

var quoteEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendQuoted appends text with the quoting of array and hstore literals.
func appendQuoted(b []byte, text string) []byte {
	return append(append(append(b, '"'), quoteEscapes.Replace(text)...), '"')
}
