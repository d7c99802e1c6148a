package connector

import "context"

// Capabilities is a sink together with all that it can do. A field is nil for what the sink lacks.
// The worker calls [CapabilitiesOf] once for each sink, and passes the result to whatever uses that sink.
type Capabilities struct {
	Sink Sink

	// A sink gets each of these by implementing the interface.

	Mapper    Mapper
	Preparer  Preparer
	Reader    Reader
	Scanner   Scanner
	Previewer Previewer
	Searcher  Searcher

	// A sink gets the rest by being a [Declarer]. Few sinks need them.

	// PrepareBatch is [Preparer.Prepare] for several documents in log order, for a sink that can save
	// round trips that way. failed holds the bad records by index. After err, all are prepared again.
	PrepareBatch func(ctx context.Context, docs []*Document) (failed map[int]error, err error)
	// CheckCollection says why the sink would not write to a collection. It does no I/O. Validation calls
	// it for the collections that a config shows. Transforms may choose others, so Prepare must check too.
	CheckCollection func(name string) error
	// CheckTenants says why the sink takes no tenants, if it does not.
	CheckTenants func() error
	// MapsTombstones says that the Mapper gives tombstones their IDs, so deletes work with any ID strategy.
	MapsTombstones bool
	// Probe reports whether a collection exists and has ever been written to. It is for a store whose objects
	// expire or are costly to read. The worker then detects a lost collection by it, and not by reading objects.
	Probe func(ctx context.Context, collection string) (written bool, err error)
	// Indexer finds and repairs objects that are missing from the store's search indexes.
	Indexer Indexer
}

// A Declarer is a Sink whose methods alone do not tell what it can do.
type Declarer interface {
	// Declare gets the capabilities that the sink's methods imply. It may add others, and set to nil
	// those that this instance lacks. It is called before Open, and does no I/O.
	Declare(c *Capabilities)
}

// CapabilitiesOf finds out what a sink can do.
func CapabilitiesOf(sink Sink) Capabilities {
	c := Capabilities{Sink: sink}
	c.Mapper, _ = sink.(Mapper)
	c.Preparer, _ = sink.(Preparer)
	c.Reader, _ = sink.(Reader)
	c.Scanner, _ = sink.(Scanner)
	c.Previewer, _ = sink.(Previewer)
	c.Searcher, _ = sink.(Searcher)
	if declarer, ok := sink.(Declarer); ok {
		declarer.Declare(&c)
	}
	return c
}

// Prepare calls the sink's Prepare, if it has one.
func (c *Capabilities) Prepare(ctx context.Context, doc *Document) error {
	if c.Preparer == nil {
		return nil
	}
	return c.Preparer.Prepare(ctx, doc)
}
