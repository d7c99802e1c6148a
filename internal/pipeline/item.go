package pipeline

import (
	"math"

	"vecsink/connector"
	"vecsink/internal/pipeline/joins"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// An Outcome is what finally became of a record.
type Outcome uint8

// The outcomes. OutcomeCount is their number.
const (
	Stored Outcome = iota
	Deleted
	Filtered
	TombstoneSkipped
	BadSkipped
	DeadLettered
	Joined // a joined topic's row, which was saved for the documents that show it
	OutcomeCount
)

func (o Outcome) String() string {
	return [OutcomeCount]string{"stored", "deleted", "filtered", "tombstone_skipped", "bad_skipped", "dead_letter", "joined"}[o]
}

// An Item is one message on its way through a [Chain]. The caller sets Message, and the stages set
// the rest. Doc points to Record, so whoever copies an item must set Doc.Record again.
type Item struct {
	Message *record.Message
	Record  record.Record
	Doc     connector.Document
	// Err is the error of the last stage that ran.
	Err error
	// Outcome is what the message counts as once it is done, unless Err is set.
	Outcome Outcome
	// Row says why a change event was skipped, if it was.
	Row wholerow.Outcome
	// Removal deletes the object that the row was before this update moved it. It is nil for most items.
	// It has the same Message, and must be prepared and written like any other item.
	Removal *Item
	// Rewrite is set by the caller if Message was not polled, but is a saved row whose joined rows have changed.
	Rewrite *joins.Rewrite

	retracted  bool         // whether Record was retracted before the current stage
	stage      int32        // the index of the next stage to pass, or dropped
	rowBytes   int          // the bytes that completing and joining the row have added
	previous   *previousRow // set for an update that may move its row, until the item is mapped
	joining    *joining     // set for a polled record of a connector with joins
	collection string       // Doc's collection before the sink respelled it
}

// dropped is the stage of an item that left the chain without a document.
const dropped = math.MaxInt32

// Tracked returns the message whose position stands for the item until it is done: its own, or a rewrite's ticket.
func (it *Item) Tracked() *record.Message {
	if it.Rewrite != nil {
		return &it.Rewrite.Ticket
	}
	return it.Message
}

// HasDocument reports whether an item that is through the chain has a document to write.
// If not, Err or Outcome says why.
func (it *Item) HasDocument() bool { return it.stage != dropped }

// fail drops the item, unless the error is transient. Then it stays at its stage, to be tried again.
func (it *Item) fail(err error) {
	it.Err = err
	if connector.ClassOf(err, connector.Transient) != connector.Transient {
		it.stage = dropped
	}
}

func (it *Item) skip(outcome Outcome) { it.stage, it.Outcome = dropped, outcome }

// What an item and each of its values cost in memory, beyond the message's bytes.
// A value counts twice, as the sink may prepare a copy.
const (
	ItemOverhead  = 600
	ValueOverhead = 100
)

// RowBytes returns the part of Size that completing a change event's row has added.
func (it *Item) RowBytes() int { return it.rowBytes }

// Size estimates the bytes of memory that the item holds.
func (it *Item) Size() int {
	size := it.Message.Size() + it.rowBytes + ItemOverhead + ValueOverhead*record.Struct(it.Doc.Fields).Count()
	for _, v := range it.Doc.Vectors {
		size += 4 * v.Dimensions() * max(1, len(v.Multi))
		if v.Sparse != nil {
			size += 4 * len(v.Sparse.Indices)
		}
	}
	return size
}
