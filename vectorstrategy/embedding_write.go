package vectorstrategy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/embedding"
)

// groupChunks bounds the vectors that a Write holds at once, beyond one document's.
const groupChunks = 2048

type objectKey struct {
	id                 uuid.UUID
	collection, tenant string
}

func keyOf(doc *connector.Document) objectKey { return objectKey{doc.ID, doc.Collection, doc.Tenant} }

// A change is one document on its way into the store.
type change struct {
	*layout
	at     int // in the batch
	stored int // how many chunks the store may have
	err    error
}

// Write changes no document of the batch, and trusts no stored chunk to be right.
func (s *embeddingSink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	failed, done := map[int]error{}, map[int]bool{}
	var group []*change
	chunks := 0
	flush := func() error {
		if err := s.writeGroup(ctx, group); err != nil {
			return err
		}
		for _, c := range group {
			done[c.at] = true
			if c.err != nil {
				failed[c.at] = c.err
			}
		}
		group, chunks = nil, 0
		return nil
	}
	for _, round := range rounds(batch) {
		for i, at := range round {
			l, err := s.layOut(batch[at])
			group, chunks = append(group, &change{layout: l, at: at, err: err}), chunks+len(l.chunks)+1
			if chunks < groupChunks && i < len(round)-1 {
				continue
			}
			if err := flush(); err != nil {
				return failRest(batch, failed, done, err)
			}
		}
	}
	return failed, nil
}

// failRest keeps the outcomes so far, so that a batch gets through a rate limit bit by bit.
func failRest(batch []*connector.Document, failed map[int]error, done map[int]bool, err error) (map[int]error, error) {
	if len(done) == 0 || connector.ClassOf(err, connector.Transient) != connector.Transient || slices.ContainsFunc(batch, func(d *connector.Document) bool { return d.Append }) {
		return nil, err
	}
	for at := range batch {
		if !done[at] {
			failed[at] = err
		}
	}
	return failed, nil
}

// rounds returns the batch's indexes so that no round has an object twice.
func rounds(batch []*connector.Document) (all [][]int) {
	seen := make(map[objectKey]int, len(batch))
	for at, doc := range batch {
		round := seen[keyOf(doc)]
		seen[keyOf(doc)]++
		if round == len(all) {
			all = append(all, nil)
		}
		all[round] = append(all[round], at)
	}
	return all
}

func going(changes []*change) []*change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.err != nil })
}

func (s *embeddingSink) writeGroup(ctx context.Context, changes []*change) error {
	changes = going(changes)
	if len(changes) == 0 {
		return nil
	}
	var chunks []*embedding.Chunk
	for _, c := range changes {
		chunks = append(chunks, c.chunks...)
	}
	s.embedder.Recall(chunks)
	if err := s.survey(ctx, changes, chunks); err != nil {
		return connector.Settled(err)
	}
	if err := s.embed(ctx, changes, chunks); err != nil {
		return connector.Settled(err)
	}
	return s.store(ctx, going(changes))
}

func (s *embeddingSink) embed(ctx context.Context, changes []*change, chunks []*embedding.Chunk) error {
	defer func(start time.Time) { s.meter.Observe(0, 0, time.Since(start)) }(time.Now())
	embed := s.embedder.Embed
	if slices.ContainsFunc(changes, func(c *change) bool { return c.doc.Slow }) {
		embed = s.embedder.EmbedLong
	}
	if err := embed(ctx, chunks); err != nil {
		for _, c := range changes {
			if slices.ContainsFunc(c.chunks, func(chunk *embedding.Chunk) bool { return errors.Is(chunk.Err, embedding.ErrSuspect) }) {
				return c.nameRecord(err)
			}
		}
		return err
	}
	s.meter.Observe(len(changes), 0, 0)
	for _, c := range changes {
		if i := slices.IndexFunc(c.chunks, func(chunk *embedding.Chunk) bool { return chunk.Err != nil }); i >= 0 {
			c.err = c.chunks[i].Err
		}
	}
	return nil
}

// nameRecord adds the document's place in the log to an error about a text that is not yet known to be bad.
func (l *layout) nameRecord(err error) error {
	if !errors.Is(err, embedding.ErrSuspect) || l.doc.Record == nil || l.doc.Record.Origin == nil {
		return err
	}
	m := l.doc.Record.Origin
	return fmt.Errorf("the record in topic %s, partition %d, offset %d: %w", m.Topic, m.Partition, m.Offset, err)
}

// A step is an object to read or write for a change.
type step struct {
	*change
	object *connector.Document
}

func (c *change) removals(from, to int) (steps []step) {
	for index := from; index < to; index++ {
		steps = append(steps, step{c, c.removal(index)})
	}
	return steps
}

func objectsOf(steps []step) []*connector.Document {
	objects := make([]*connector.Document, len(steps))
	for i, st := range steps {
		objects[i] = st.object
	}
	return objects
}

// store writes in three stages, so that whenever it is cut off, each first chunk's count
// covers all the chunks that exist. The first chunk leads, as it has every field: if the store
// refuses it, the last good version stays whole.
func (s *embeddingSink) store(ctx context.Context, changes []*change) error {
	var opening, middle, closing []step
	for _, c := range changes {
		count := c.count()
		switch {
		case count == 0 && c.stored <= 1:
			opening = append(opening, step{c, c.removal(0)})
		case count == 0:
			closing = append(closing, step{c, c.removal(0)})
		case count < c.stored:
			opening, closing = append(opening, step{c, c.first(c.stored)}), append(closing, step{c, c.first(count)})
		default:
			opening = append(opening, step{c, c.first(count)})
		}
		for index := 1; index < count; index++ {
			middle = append(middle, step{c, c.later(index)})
		}
		middle = append(middle, c.removals(max(1, count), c.stored)...)
	}
	for _, st := range slices.Concat(opening, middle, closing) {
		if st.err != nil {
			continue
		}
		st.err = s.prepare(ctx, st.object)
		if st.err != nil && !connector.IsRecordsFault(st.err) {
			return connector.Settled(st.err)
		}
	}
	for _, stage := range [][]step{opening, middle, closing} {
		if err := s.send(ctx, slices.DeleteFunc(stage, func(st step) bool { return st.err != nil })); err != nil {
			return err
		}
	}
	return nil
}

// send makes an object's refusal its change's outcome. One that is worth a retry prevails.
func (s *embeddingSink) send(ctx context.Context, steps []step) error {
	var outdated []step
	for page := range slices.Chunk(steps, groupChunks) {
		refused, err := s.inner.Write(ctx, objectsOf(page))
		if err != nil {
			return s.blameModel(err)
		}
		for _, i := range slices.Sorted(maps.Keys(refused)) {
			st := page[i]
			switch refusal := s.blameModel(refused[i]); {
			case connector.ClassOf(refusal, connector.Transient) == connector.Fatal:
				return refusal
			case st.err == nil || !connector.IsRecordsFault(refusal):
				st.err = refusal
			}
			// The document is replaced by now, so the old text must not stay in this chunk's place.
			if connector.IsRecordsFault(refused[i]) && st.object.Chunk > 0 && !st.object.Delete {
				st.object = st.removal(st.object.Chunk)
				if err := s.prepare(ctx, st.object); err != nil {
					return err
				}
				outdated = append(outdated, st)
			}
		}
	}
	if outdated == nil {
		return nil
	}
	return s.send(ctx, outdated)
}
