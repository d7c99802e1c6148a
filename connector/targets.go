package connector

import "context"

// A TargetChecker is a Sink that cannot write everywhere. Validation asks it about the
// targets that a config shows. Routers choose others, so Prepare must check too.
type TargetChecker interface {
	// CheckCollection says why the sink would not write there. It does no I/O.
	CheckCollection(name string) error
	// CheckTenants says why the sink takes no tenants, if it does not.
	CheckTenants() error
}

// A Router is a Transform that may change a record's topic.
type Router interface {
	Routes() bool
}

// A TombstoneMapper is a [Mapper] that gives tombstones their IDs, so that deletes work
// with any ID strategy.
type TombstoneMapper interface {
	IdentifiesTombstones() bool
}

// A Prober is a Sink whose objects expire by themselves, or are costly to read back. The worker
// asks it whether a collection is still there, and does not look for objects.
type Prober interface {
	// Probe reports whether the collection exists and has ever been written to.
	Probe(ctx context.Context, collection string) (written bool, err error)
}
