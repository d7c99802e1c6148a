// Package schema keeps a sink's collections ready for its documents. It holds, once for all
// sinks, the cache of schemas, the loop that creates and extends a collection, the dry run, and
// the check for a collection that was dropped.
//
// A sink implements [Store], makes a [Manager] with [NewManager], and calls [Manager.Prepare]
// from its own Prepare. Names, types, filters and the classes of the store's errors stay in the sink.
package schema

import (
	"context"
	"errors"

	"vecsink/connector"
)

// A Schema is a sink's own description of one collection at one moment.
type Schema interface {
	// Name returns the collection's name as the store spells it.
	Name() string
	// Exists is false for a collection that the store does not have.
	Exists() bool
}

// A Store is the part of a sink that knows its store's schemas. S is its [Schema], and E is
// its encoded document. A [Manager] makes one call at a time, so the methods need no lock.
// Describe and Apply must bound their own I/O, as ctx may have no deadline.
type Store[S Schema, E any] interface {
	// Describe reads a collection's schema. A missing collection is no error: its schema is
	// that of an empty one, and does not exist.
	Describe(ctx context.Context, collection string) (S, error)

	// Encode returns the document in the form that the collection takes. If the collection is
	// missing, or lacks a field or a vector, it returns the change that must come first instead.
	// A delete never needs a change.
	//
	// It refuses a document that would not fit even after a change, so that a bad record leaves
	// no trace in the store. Its unmarked errors count as [connector.BadRecord].
	//
	// It runs for every document, and more than once for some. It does no I/O, and changes
	// neither the document nor what current says of the collection.
	Encode(current S, doc *connector.Document) (E, *Change[S], error)

	// Apply creates or extends the collection, from current to wanted. Other tasks do the same at
	// the same time, so "already exists" is a success. Afterwards the manager reads the schema
	// again and encodes the document again, so Apply need not check its own result.
	// See also [ErrConflict] and [Unconfirmed].
	Apply(ctx context.Context, current, wanted S) error
}

// A DropDetector is a [Store] whose server creates a collection when it is written to. After a
// drop, such a collection can be back, and empty, before it is next read.
type DropDetector[S Schema] interface {
	// DetectDrop returns an error of [connector.Vanished] if now, which may not exist, is no
	// longer the collection that existed before.
	DetectDrop(before, now S) error
}

// A Change is what a collection needs before it can hold a document.
type Change[S Schema] struct {
	// Wanted is the schema after the change. It exists, and a dry run goes on with it.
	Wanted S
	// Missing names the first field or vector that an existing collection lacks. It is the
	// document's error where [Policy.AutoEvolve] is off. It is nil for a change that creates the
	// collection, or that finishes its creation.
	Missing error
}

// A Policy says which changes the user allows. A [Manager] enforces it.
type Policy struct {
	AutoCreate, AutoEvolve bool
}

// ReadPolicy reads [connector.AutoCreate] and [connector.AutoEvolve], which the sink must declare.
func ReadPolicy(config connector.Config) Policy {
	return Policy{AutoCreate: config.Bool(connector.AutoCreate.Name), AutoEvolve: config.Bool(connector.AutoEvolve.Name)}
}

// ErrConflict is what Apply returns if it changed nothing because the collection is no longer
// what current describes. The manager starts over from the new schema.
var ErrConflict = errors.New("another task changed the collection first")

// Unconfirmed is what Apply returns if only the next read can tell whether the change was
// made. If the document still needs it after the last attempt, cause is the document's error.
func Unconfirmed(cause error) error { return unconfirmed{cause} }

type unconfirmed struct{ cause error }

func (u unconfirmed) Error() string { return u.cause.Error() }
