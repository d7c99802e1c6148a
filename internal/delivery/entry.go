package delivery

import (
	"github.com/google/uuid"

	"vecsink/internal/pipeline"
	"vecsink/record"
)

// An entry is one message from its poll until it is done: stored, skipped or written to the dead letter topic.
// One goroutine owns it at a time: first the poll loop, then a lane, and for a bad record the dead letter writer.
type entry struct {
	pipeline.Item
	size     int                   // the bytes that it counts for against max.in.flight.bytes
	bad      *pipeline.RecordError // why it is a dead letter
	slow     bool                  // its document is written in the lane's [slowWrite]
	repair   bool                  // it is not a polled message but a pin; see [offsetTracker.pin]
	removal  bool                  // it deletes a moved row's old object, and the next entry has the same message
	outdated bool                  // at its last attempt, the store had a newer version from another partition
	done     bool                  // guarded by the offset tracker's lock
	group    *group                // while it is in flight and not done; guarded likewise
}

// An object is what a document changes.
type object struct {
	id                 uuid.UUID
	collection, tenant string
}

func (e *entry) object() object { return object{e.Doc.ID, e.Doc.Collection, e.Doc.Tenant} }

type partition struct {
	topic string
	index int32
}

func (e *entry) partition() partition { return partition{e.Tracked().Topic, e.Tracked().Partition} }

func samePartition(a, b *record.Message) bool {
	return a.Partition == b.Partition && a.Topic == b.Topic
}

// A position names a message. The zero value names none.
type position struct {
	partition
	offset int64
}

func (e *entry) position() position { return position{e.partition(), e.Tracked().Offset} }
