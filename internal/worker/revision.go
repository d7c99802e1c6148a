package worker

import (
	"fmt"
	"strconv"

	"vecsink/internal/worker/state"
)

// Revision identifies the connector's config. It is the same on every worker, and tells nothing of the config's values.
func (v View) Revision() string { return revisionOf(v.c) }

func revisionOf(c state.Connector) string { return strconv.FormatInt(c.Revision, 10) }

// A Precondition says which revisions of a config a write may replace. A write with one needs
// the connector to exist. Nil sets no condition.
type Precondition func(revision string) bool

// A PreconditionError says that the config is not the one that the writer had read.
type PreconditionError struct{ Name, Happened string }

func (e *PreconditionError) Error() string {
	return fmt.Sprintf("Connector %s was %s after its config was read, so nothing was changed; read it again, and repeat the change", e.Name, e.Happened)
}

// check returns a [PreconditionError] unless the condition holds. current has no Config if the connector does not exist.
func (p Precondition) check(current state.Connector) error {
	switch {
	case p == nil:
		return nil
	case current.Config == nil:
		return &PreconditionError{current.Name, "deleted"}
	case !p(revisionOf(current)):
		return &PreconditionError{current.Name, "changed"}
	}
	return nil
}
