package sinktest

import (
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
)

// content returns the fields in a form that is equal for objects which hold the same. A store is free
// to reorder fields, to respell numbers and to leave out nulls and empty lists.
func content(fields []record.Field) map[string]any {
	byName := map[string]any{}
	for _, field := range fields {
		if value := plain(field.Value); value != nil {
			byName[field.Name] = value
		}
	}
	return byName
}

// An exactNumber is a number as a fraction, which no text is equal to.
type exactNumber string

// plain returns nil for what a store may leave out.
func plain(v record.Value) any {
	switch v.Kind() {
	case record.KindNull:
		return nil
	case record.KindBool:
		return v.Bool()
	case record.KindStruct:
		if fields := content(v.Fields()); len(fields) > 0 {
			return fields
		}
		return nil
	case record.KindList:
		if v.Len() == 0 {
			return nil
		}
		items := make([]any, v.Len())
		for i, item := range v.Items() {
			items[i] = plain(item)
		}
		return items
	}
	if number, ok := v.Exact(); ok {
		return exactNumber(number.RatString())
	}
	return v.Text()
}

// requireVectors checks that the object has these dense vectors and no others. A store may scale
// them to unit length, and round them to half precision.
func (f *fixture) requireVectors(want []connector.Vector, stored *connector.Object) {
	f.Helper()
	require.Len(f, stored.Vectors, len(want))
	for _, v := range want {
		got, _ := stored.Vector(v.Name)
		require.Len(f, got.Dense, len(v.Dense), "the vector %q", v.Name)
		require.InDelta(f, 1, connector.Cosine(v.Dense, got.Dense), 1e-6, "want %v, stored %v", v.Dense, got.Dense)
	}
}
