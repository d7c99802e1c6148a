// Package connector is the contract between the worker and its plugins: sinks,
// converters, transforms and strategies, their config keys and their errors.
package connector

import (
	"context"

	"github.com/google/uuid"

	"vecsink/record"
)

// A Sink delivers documents to one store. The task owns batching, order, retries,
// dead letters and offsets. A sink's unmarked errors count as [Transient].
type Sink interface {
	// Open connects and checks that the store is usable. It is called again after a
	// transient error. ctx bounds this call alone.
	Open(ctx context.Context) error

	// Write blocks until the store has answered for every document, or ctx ends.
	// Success lets the task commit offsets, so it must mean stored, not buffered.
	//
	// If err is nil, failed maps batch indexes to their errors and every other
	// document is stored. Otherwise any may or may not be. Either way documents come
	// again, so writing one twice must be harmless.
	//
	// Writes overlap, but no object is in two of them, or twice in one without Append.
	Write(ctx context.Context, batch []*Document) (failed map[int]error, err error)

	// Close releases connections. It is safe when Open failed or never ran.
	Close() error
}

// The keys of a sink that can create its target.
var (
	AutoCreate = Key{Name: "collection.auto.create", Type: Boolean, Default: "true", Doc: "Whether a missing collection or tenant is created. Otherwise it fails the task."}
	AutoEvolve = Key{Name: "collection.auto.evolve", Type: Boolean, Default: "true", Doc: "Whether missing properties and named vectors are added. Otherwise a record that needs one is a bad record."}
)

// A Preparer is a Sink that looks at each document before it is batched.
type Preparer interface {
	// Prepare refuses what the store cannot hold and makes the target ready for the
	// rest. It sees every document in log order, also those that a later one overwrites
	// before they are written. So neither the target's types nor the dead letters depend
	// on how batches fall. Documents that are made just before a Write, such as chunks,
	// are prepared then, so calls may overlap. Preparing a delete changes nothing.
	//
	// ctx has no deadline, as most calls need no I/O; bound those that do. It may set
	// Name, Prepared, Barrier, Slow and Append, and respell Collection as the store does.
	Prepare(ctx context.Context, doc *Document) error
}

// A BatchPreparer is a Preparer whose calls are costly, as they leave the process.
type BatchPreparer interface {
	Preparer
	// PrepareAll prepares documents in order. failed has the bad records; after err all come again.
	PrepareAll(ctx context.Context, docs []*Document) (failed map[int]error, err error)
}

// Prepare calls the sink's Prepare, if it has one.
func Prepare(ctx context.Context, sink Sink, doc *Document) error {
	if preparer, ok := sink.(Preparer); ok {
		return preparer.Prepare(ctx, doc)
	}
	return nil
}

// A Mapper is a Sink that reads records its own way, to take another connector's configs.
type Mapper interface {
	// Map may change a document that has only its Record, Collection, Delete and Fields
	// yet. If it sets ID, the ID strategy is passed over. Its unmarked errors count as [BadRecord].
	Map(doc *Document) error
}

// A Document is one change to one object of the store. A plugin in a process of its own
// neither gets nor sets Positional, Slow and NullVectors.
type Document struct {
	Collection string
	Tenant     string // empty without multi-tenancy
	ID         uuid.UUID
	IDField    string // the field that the ID was made from, if any
	// Key is what the ID was made from. It is null where that was the record's position, for a
	// document's later chunks, and where the record brought the ID itself.
	Key record.Value
	// Positional says that the ID was made from the record's position, so that no later record changes the object.
	Positional bool
	// Name is the object's ID in a store that does not go by ID itself. One that is set stays.
	Name string
	// Record is what the document was made from, less its Value, which became Fields.
	// It is nil for one that no record stands behind, as in a repair.
	Record *record.Record
	// Chunk is above 0 for a document's later chunks, which share its Record but have IDs of their own.
	Chunk int

	// Delete removes the object, if it exists. Otherwise Fields and Vectors replace it whole.
	Delete  bool
	Fields  []record.Field
	Vectors []Vector
	// NullVectors names the vectors that the record gives as null or empty. A sink that merges must remove those.
	NullVectors []string

	// Repair says that an older write of the object may have landed late, whole or in part. A sink
	// that keeps one document as several objects must then look for ones that it does not expect.
	Repair bool

	// Prepared belongs to the sink, from Prepare to Write.
	Prepared any
	// Barrier makes the document go alone: after all earlier ones have their outcome, and before any later one.
	Barrier bool
	// Slow says that writing the document takes long, as embedding a long text does. The task
	// writes it beside other objects' documents, so that those need not wait.
	Slow bool
	// Append is for a target that is a log: the document is written even if a later one for
	// its object is in the same batch. The sink keeps their order, so a transient
	// error must be the whole batch's.
	Append bool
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
