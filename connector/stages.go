package connector

import (
	"context"

	"vecsink/record"
)

// The stages before the sink. Each task has its own instances and calls them from one
// goroutine, in log order. Their unmarked errors count as [BadRecord]. After a
// [Transient] error the stage gets the record again, so it must have left it unchanged.

// Part is the half of a message that a converter reads.
type Part uint8

// The two parts.
const (
	KeyPart Part = iota
	ValuePart
)

func (p Part) String() string { return [...]string{"key", "value"}[p] }

// Of returns the part's bytes.
func (p Part) Of(m *record.Message) []byte {
	if p == KeyPart {
		return m.Key
	}
	return m.Value
}

// A Converter turns bytes into a value.
type Converter interface {
	// Convert reads one part of m. It is not called for a part that is nil. The value may point into
	// m's bytes, but must share no fields or items with another record.
	Convert(ctx context.Context, m *record.Message, part Part) (record.Value, error)
}

// A Transform changes or drops records.
type Transform interface {
	// Apply changes r in place. If keep is false the record goes no further and counts as done.
	Apply(ctx context.Context, r *record.Record) (keep bool, err error)
}

// An Opener is a Transform that holds state or connections.
type Opener interface {
	// Open is called before the first record, and again after a [Transient] error. Its unmarked
	// errors count as transient. ctx ends when the task stops; it has no deadline.
	Open(ctx context.Context) error
	// Close is safe when Open failed or never ran.
	Close() error
}

// A BatchTransform is a Transform that waits for a service. The task gives it all the records
// that it has fetched in one call, and does not call Apply.
type BatchTransform interface {
	Transform
	// ApplyAll returns Apply's result for each record. Only those with a [Transient]
	// error are passed again. The ones after them wait, so later stages still see log order.
	ApplyAll(ctx context.Context, records []*record.Record) []Verdict
}

// A Verdict is the result of a transform for one record, as Apply would return it.
type Verdict struct {
	Keep bool
	Err  error
}

// A Rekeyer is a Transform that may change a record's key. When such a transform fails, the record's
// final key is unknown. The task then deletes no object for it, even if a filter has retracted it.
type Rekeyer interface {
	// Rekeys reports whether this instance changes keys.
	Rekeys() bool
}

// A Predicate decides whether a transform applies to a record.
type Predicate interface {
	Test(r *record.Record) bool
}

// An IDStrategy decides which object a record is.
type IDStrategy interface {
	// AssignID sets doc.ID and doc.Key, to the same value each time the record is replayed.
	AssignID(r *record.Record, doc *Document) error
	// IdentifiesTombstones reports whether records without a value get their object's ID.
	IdentifiesTombstones() bool
}

// A VectorStrategy decides a document's vectors.
type VectorStrategy interface {
	// AssignVectors sets doc.Vectors and takes the fields they came from out of
	// doc.Fields. It is not called for deletes.
	AssignVectors(ctx context.Context, doc *Document) error
}
