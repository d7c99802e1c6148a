// Package compare tells whether two objects hold the same, allowing for what stores change in them.
package compare

import (
	"slices"

	"vecsink/connector"
	"vecsink/record"
)

// Content returns an object's fields as JSON that is equal for objects which hold the same.
// Stores differ in the order of fields, in how they spell numbers, and in whether they keep
// nulls and empty lists, so those make no difference.
func Content(fields []record.Field) string {
	if content := normalize(record.Struct(fields)); !content.IsNull() {
		return content.Text()
	}
	return "{}"
}

func normalize(v record.Value) record.Value {
	switch v.Kind() {
	case record.KindStruct:
		var fields []record.Field
		for _, f := range v.Fields() {
			if inner := normalize(f.Value); !inner.IsNull() {
				fields = append(fields, record.Field{Name: f.Name, Value: inner})
			}
		}
		if fields == nil {
			return record.Value{}
		}
		return record.Struct(fields)
	case record.KindList:
		if v.Len() == 0 {
			return record.Value{}
		}
		items := slices.Clone(v.Items())
		for i := range items {
			items[i] = normalize(items[i])
		}
		return record.List(items)
	case record.KindFloat, record.KindDecimal:
		if n, whole := v.Whole(); whole {
			return record.Int(n)
		}
		if f := record.Float(v.Float()); v.Kind() == record.KindFloat || sameNumber(v, f) {
			return f
		}
		return v
	default:
		return v
	}
}

func sameNumber(a, b record.Value) bool {
	x, ok := a.Exact()
	y, alsoOK := b.Exact()
	return ok && alsoOK && x.Cmp(y) == 0
}

// SameVectors reports whether both have the same vectors, but for their magnitude and for
// rounding to half precision.
func SameVectors(want, stored []connector.Vector) bool {
	other := connector.Object{Vectors: stored}
	return len(want) == len(stored) && !slices.ContainsFunc(want, func(v connector.Vector) bool {
		w, found := other.Vector(v.Name)
		return !found || !sameDirection(v.Dense, w.Dense) || !slices.EqualFunc(v.Multi, w.Multi, sameDirection) || !sameSparse(v.Sparse, w.Sparse)
	})
}

func sameDirection(a, b []float32) bool {
	const minCosine = 1 - 1e-6
	return len(a) == len(b) && (slices.Equal(a, b) || connector.Cosine(a, b) >= minCosine)
}

func sameSparse(a, b *connector.SparseVector) bool {
	if a == nil || b == nil {
		return a == b
	}
	return slices.Equal(a.Indices, b.Indices) && sameDirection(a.Values, b.Values)
}
