package embedding

import (
	"context"
	"maps"
	"slices"

	"vecsink/connector"
)

// An operation is one object to read, write or delete on behalf of a change.
type operation struct {
	change *change
	object *connector.Document
}

// deletions returns the operations that delete the chunks with indexes in [from, to).
func (c *change) deletions(from, to int) (ops []operation) {
	for index := from; index < to; index++ {
		ops = append(ops, operation{c, c.deletion(index)})
	}
	return ops
}

func objectsOf(ops []operation) []*connector.Document {
	objects := make([]*connector.Document, len(ops))
	for i, op := range ops {
		objects[i] = op.object
	}
	return objects
}

// store writes the changes in three phases, and ends each before it starts the next:
//
//  1. The first chunk, with a count that covers both the old chunks and the new.
//  2. The later chunks, and the deletes of those that the document no longer has.
//  3. The first chunk again if its count is now too high, or its delete.
//
// Wherever a crash interrupts this, the stored count covers every stored chunk, so the next
// write finds them all. The first chunk has every field, so it is the one that a store is
// most likely to reject. It goes first so that the previous version then stays whole.
func (s *Stage) store(ctx context.Context, changes []*change) error {
	var first, second, third []operation
	for _, c := range changes {
		count := c.objectCount()
		switch {
		case count == 0 && c.storedCount <= 1:
			first = append(first, operation{c, c.deletion(0)})
		case count == 0:
			third = append(third, operation{c, c.deletion(0)})
		case count < c.storedCount:
			first = append(first, operation{c, c.firstChunk(c.storedCount)})
			third = append(third, operation{c, c.firstChunk(count)})
		default:
			first = append(first, operation{c, c.firstChunk(count)})
		}
		for index := 1; index < count; index++ {
			second = append(second, operation{c, c.laterChunk(index)})
		}
		second = append(second, c.deletions(max(1, count), c.storedCount)...)
	}
	if err := s.prepareOperations(ctx, slices.Concat(first, second, third)); err != nil {
		return connector.Finished(err)
	}
	for _, phase := range [][]operation{first, second, third} {
		phase = slices.DeleteFunc(phase, func(op operation) bool { return op.change.err != nil })
		if err := s.send(ctx, phase); err != nil {
			return err
		}
	}
	return nil
}

// prepareOperations fails each change of which the sink rejects an object, before any of it is written.
func (s *Stage) prepareOperations(ctx context.Context, ops []operation) error {
	for page := range slices.Chunk(ops, pageSize) {
		failed, err := s.prepareObjects(ctx, objectsOf(page))
		if err != nil {
			return err
		}
		for i, op := range page {
			if op.change.err == nil {
				op.change.err = failed[i]
			}
		}
	}
	return nil
}

// send writes prepared objects, and makes an object's failure its change's. If a change has
// several, a transient one takes precedence, so that the change is retried.
func (s *Stage) send(ctx context.Context, ops []operation) error {
	var stale []operation
	for page := range slices.Chunk(ops, pageSize) {
		failed, err := s.sink.Sink.Write(ctx, objectsOf(page))
		if err != nil {
			return s.escalateDimensions(err)
		}
		for _, i := range slices.Sorted(maps.Keys(failed)) {
			c, object, cause := page[i].change, page[i].object, s.escalateDimensions(failed[i])
			if connector.ClassOf(cause, connector.Transient) == connector.Fatal {
				return cause
			}
			if c.err == nil || !connector.IsRecordsFault(cause) {
				c.err = cause
			}
			// The first chunk is already the new version's, so the old text must not stay in a rejected chunk's place.
			if connector.IsRecordsFault(cause) && object.Chunk > 0 && !object.Delete {
				stale = append(stale, operation{c, c.deletion(object.Chunk)})
			}
		}
	}
	if stale == nil {
		return nil
	}
	if err := s.prepareEvery(ctx, objectsOf(stale)...); err != nil {
		return err
	}
	return s.send(ctx, stale)
}
