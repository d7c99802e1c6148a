package connector

import (
	"github.com/google/uuid"

	"vecsink/record"
)

// A Document is one change to one object of the store. A simple sink needs only the first six fields.
type Document struct {
	Collection string
	Tenant     string // empty without multi-tenancy
	ID         uuid.UUID
	Fields     []record.Field
	Vectors    []Vector
	// Delete removes the object, if it exists. Otherwise Fields and Vectors replace it whole.
	Delete bool

	// Repair says that an older write of the object may have been applied late, whole or in part. A sink
	// that keeps one document as several objects must then look for ones that it does not expect.
	Repair bool

	// Record is the transformed record, less its Value, which became Fields.
	// It is nil if no record stands behind the document, as when verify deletes an object.
	Record *record.Record
	// Key is the value that the ID was made from. It is null if the ID was made from the record's
	// position, if the record brought the ID itself, and for a document's later chunks.
	Key record.Value
	Provenance

	// A sink's Prepare may set the rest.

	// Name is the object's ID in a store whose IDs are not UUIDs. Prepare keeps one that is already set.
	Name string
	// Prepared belongs to the sink, from Prepare to Write.
	Prepared any
	Scheduling
}

// Scheduling tells the task how to batch a document. The zero value suits most stores.
type Scheduling struct {
	// Barrier makes the document go alone: after all earlier ones have their outcome, and before any later one.
	Barrier bool
	// Append is for a target that is a log: the document is written even if a later one for
	// its object is in the same batch. The sink keeps their order, so a transient
	// error must be the whole batch's.
	Append bool
	// Lingers says that the store may work on a write of this object for as long as the call's deadline allows,
	// as when it calls a model for it. After a takeover, the task then repairs late writes for that long too.
	Lingers bool
}

// Provenance holds the details of how a document was made that few sinks need. The ID and vector strategies fill it in.
type Provenance struct {
	// IDField is the field that the ID was made from, if any.
	IDField string
	// NullVectors names the vectors that the record gives as null or empty. A sink that merges must remove those.
	NullVectors []string
	// Chunk is above 0 for a document's later chunks, which share its Record but have IDs of their own.
	Chunk int
	// Positional says that the ID was made from the record's position, so no later record changes the object.
	Positional bool
}

// StoreID returns the ID under which the store keeps a prepared document.
func (d *Document) StoreID() string {
	if d.Name != "" {
		return d.Name
	}
	return d.ID.String()
}

// A Vector is one embedding of a document. Exactly one of Dense, Multi and Sparse is set.
type Vector struct {
	Name   string // empty for the collection's only or default vector
	Dense  []float32
	Multi  [][]float32 // rows of one length
	Sparse *SparseVector
}

// Dimensions returns the length of the vector, of each of its rows, or of a sparse one's values.
func (v Vector) Dimensions() int {
	if v.Sparse != nil {
		return len(v.Sparse.Values)
	}
	if len(v.Multi) > 0 {
		return len(v.Multi[0])
	}
	return len(v.Dense)
}
