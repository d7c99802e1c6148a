package connector

import (
	"fmt"
	"math"
	"slices"

	"vecsink/record"
)

// VectorOf reads a list of numbers, or a list of such lists as a multi-vector.
func VectorOf(list record.Value) (Vector, error) {
	if list.IsPacked() || list.Kind() != record.KindList || list.Len() == 0 || list.Items()[0].Kind() != record.KindList {
		dense, err := list.Vector()
		return Vector{Dense: dense}, err
	}
	rows := make([][]float32, list.Len())
	for i, item := range list.Items() {
		var err error
		rows[i], err = item.Vector()
		if err != nil {
			return Vector{}, record.InItem(i, err)
		}
		if len(rows[i]) != len(rows[0]) {
			return Vector{}, record.InItem(i,
				fmt.Errorf("the row has %d dimensions, but the multi-vector's first has %d", len(rows[i]), len(rows[0])))
		}
	}
	return Vector{Multi: rows}, nil
}

// A SparseVector has a value for each of its indices, which rise. Only a sink's own
// [Mapper] makes one, so other sinks never see it.
type SparseVector struct {
	Indices []uint32
	Values  []float32
}

// FindVector returns the index, among the names of a collection's vectors, of the one that a
// document's vector goes into, or -1. unnamed is what the store calls its default vector: ""
// if it has an unnamed one, or else a name such as "embedding". The first rule that applies decides:
//
//  1. A vector goes into the one of its own name.
//  2. An unnamed vector, or one that is called "default", goes into the store's default vector.
//  3. An unnamed vector goes into the collection's only vector.
func FindVector(stored []string, name, unnamed string) int {
	i := slices.Index(stored, name)
	if i < 0 && (name == "" || name == DefaultVector) {
		i = slices.Index(stored, unnamed)
	}
	if i < 0 && name == "" && len(stored) == 1 {
		return 0
	}
	return i
}

// DefaultVector is the name by which a config refers to the unnamed vector.
const DefaultVector = "default"

// Cosine returns the cosine of the angle between two vectors of one length, or 0 if one is all zeros.
func Cosine(a, b []float32) float64 {
	var dot, squaresA, squaresB float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		dot, squaresA, squaresB = dot+x*y, squaresA+x*x, squaresB+y*y
	}
	if dot == 0 {
		return 0
	}
	return dot / math.Sqrt(squaresA*squaresB)
}
