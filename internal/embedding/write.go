package embedding

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/embedding/caller"
	"vecsink/internal/embedding/embedder"
)

// pageSize is the maximum number of objects in one call to the sink. It also bounds the chunks
// that a Write embeds together, and so its memory, though a document is never divided.
const pageSize = 2048

// A change is one document of a batch on its way into the store.
type change struct {
	*splitDocument
	index       int   // in the batch
	storedCount int   // an upper bound on the number of its chunks in the store
	err         error // why this document alone has failed
}

// Write stores each prepared document as its chunks, and removes the chunks that it no longer has.
// Its results are those of [connector.Sink.Write]. It does not change the documents. It
// writes every chunk, also an unchanged one, so that it corrects whatever the store held.
func (s *Stage) Write(ctx context.Context, batch []*connector.Document) (failed map[int]error, err error) {
	outcomes := make(map[int]error, len(batch)) // of the documents that are finished; nil means stored
	for _, round := range rounds(batch) {
		for len(round) > 0 {
			group := s.nextGroup(batch, round)
			round = round[len(group):]
			if err := s.writeGroup(ctx, withoutFailed(group)); err != nil {
				return failRest(batch, outcomes, err)
			}
			for _, c := range group {
				outcomes[c.index] = c.err
			}
		}
	}
	return failuresOf(outcomes), nil
}

// rounds divides the batch's indexes so that no round has two documents for one object.
// There are several rounds only for a target that is a log, which gets every version.
func rounds(batch []*connector.Document) (all [][]int) {
	type object struct {
		id                 uuid.UUID
		collection, tenant string
	}
	versions := make(map[object]int, len(batch))
	for index, doc := range batch {
		key := object{doc.ID, doc.Collection, doc.Tenant}
		round := versions[key]
		versions[key]++
		if round == len(all) {
			all = append(all, nil)
		}
		all[round] = append(all[round], index)
	}
	return all
}

// nextGroup splits the documents at the first of the indexes, until they make about a page of chunks.
func (s *Stage) nextGroup(batch []*connector.Document, indexes []int) (group []*change) {
	size := 0
	for _, index := range indexes {
		d, err := s.split(batch[index])
		group = append(group, &change{splitDocument: d, index: index, err: err})
		size += len(d.chunks) + 1
		if size >= pageSize {
			break
		}
	}
	return group
}

// failRest returns Write's results when err has stopped it. After a transient error it keeps the
// outcomes so far, so that a large batch gets through a rate limit in several attempts. A log
// must keep its order, so there the whole batch fails.
func failRest(batch []*connector.Document, outcomes map[int]error, err error) (map[int]error, error) {
	isLog := slices.ContainsFunc(batch, func(doc *connector.Document) bool { return doc.Append })
	if len(outcomes) == 0 || isLog || connector.ClassOf(err, connector.Transient) != connector.Transient {
		return nil, err
	}
	failed := failuresOf(outcomes)
	for index := range batch {
		if _, finished := outcomes[index]; !finished {
			failed[index] = err
		}
	}
	return failed, nil
}

func failuresOf(outcomes map[int]error) map[int]error {
	failed := map[int]error{}
	for index, err := range outcomes {
		if err != nil {
			failed[index] = err
		}
	}
	return failed
}

func withoutFailed(changes []*change) []*change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.err != nil })
}

// writeGroup gets each chunk's vector from the cheapest place that has it, and then stores the chunks.
// Errors before that leave no write in flight, and are marked so.
func (s *Stage) writeGroup(ctx context.Context, changes []*change) error {
	if len(changes) == 0 {
		return nil
	}
	var chunks []*embedder.Chunk
	for _, c := range changes {
		chunks = append(chunks, c.chunks...)
	}
	s.embedder.FillFromCache(chunks)
	if err := s.readStored(ctx, changes, chunks); err != nil {
		return connector.Finished(err)
	}
	if err := s.embed(ctx, changes, chunks); err != nil {
		return connector.Finished(err)
	}
	return s.store(ctx, withoutFailed(changes))
}

// embed gets the vectors that are still missing. A change fails if the model rejects one of its chunks.
func (s *Stage) embed(ctx context.Context, changes []*change, chunks []*embedder.Chunk) error {
	priority := caller.Normal
	if slices.ContainsFunc(changes, func(c *change) bool { return IsLong(c.doc) }) {
		priority = caller.Low
	}
	start := time.Now()
	err := s.embedder.Embed(ctx, chunks, priority)
	if err != nil {
		s.meter.Observe(0, 0, time.Since(start))
		for _, c := range changes {
			if slices.ContainsFunc(c.chunks, func(chunk *embedder.Chunk) bool { return errors.Is(chunk.Err, caller.ErrMaybePoison) }) {
				return withPosition(err, c.doc)
			}
		}
		return err
	}
	s.meter.Observe(len(changes), 0, time.Since(start))
	for _, c := range changes {
		if i := slices.IndexFunc(c.chunks, func(chunk *embedder.Chunk) bool { return chunk.Err != nil }); i >= 0 {
			c.err = c.chunks[i].Err
		}
	}
	return nil
}

// withPosition adds the record's position to an error about a text that may be poison. That error
// is transient, and the task names the record only for a bad one. Other errors stay as they are.
func withPosition(err error, doc *connector.Document) error {
	if !errors.Is(err, caller.ErrMaybePoison) || doc.Record == nil || doc.Record.Origin == nil {
		return err
	}
	m := doc.Record.Origin
	return fmt.Errorf("the record in topic %s, partition %d, offset %d: %w", m.Topic, m.Partition, m.Offset, err)
}
