package schema

import (
	"slices"
	"sync/atomic"

	"vecsink/connector"
)

// A DefaultVectorField is the field that takes the unnamed vector, in a store where every vector
// needs a name. A document may also name that field, so it remembers which of the two the
// connector's documents do, and a stored vector is read back as it was written.
type DefaultVectorField struct {
	Name  string
	named atomic.Bool
}

// Observe is called with the vectors of each document that is prepared.
func (f *DefaultVectorField) Observe(vectors []connector.Vector) {
	if slices.ContainsFunc(vectors, func(v connector.Vector) bool { return v.Name == f.Name }) {
		f.named.Store(true)
	}
}

// VectorName returns the name under which the vector in a stored field is read back.
func (f *DefaultVectorField) VectorName(field string) string {
	if field == f.Name && !f.named.Load() {
		return ""
	}
	return field
}
