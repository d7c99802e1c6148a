package connector

import "context"

// A Sink delivers documents to one store. The task takes care of batching, order, retries,
// dead letters and offsets. A sink's unmarked errors count as [Transient].
type Sink interface {
	// Open connects and checks that the store is usable. It is called again after a
	// transient error. ctx bounds this call alone.
	Open(ctx context.Context) error

	// Write blocks until the store has answered for every document, or ctx ends.
	// Success lets the task commit offsets, so it must mean stored, not buffered.
	//
	// If err is nil, failed maps batch indexes to their errors and every other
	// document is stored. Otherwise any document may or may not be stored. Retries and
	// replays bring documents again, so writing one twice must be harmless.
	//
	// Calls run concurrently, but no object is in two of them at a time. An object is in a
	// batch only once, unless Prepare has set Append in its [Scheduling].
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
	// on where batches begin and end. Documents that are made just before a Write, such as chunks,
	// are prepared then, so calls may overlap. Preparing a delete must not change the store.
	//
	// Prepare may set Name, Prepared and [Scheduling], and respell Collection as the store does.
	// ctx has no deadline, since most calls need no I/O. Add a timeout to those that do.
	Prepare(ctx context.Context, doc *Document) error
}

// A Mapper is a Sink that decides for itself which object a record is, for example to match another connector's IDs.
type Mapper interface {
	// Map may change a document that so far has only its Record, Collection, Delete and Fields.
	// If it sets ID, the ID strategy is skipped. Its unmarked errors count as [BadRecord].
	Map(doc *Document) error
}
