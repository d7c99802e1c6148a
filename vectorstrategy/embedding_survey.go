package vectorstrategy

import (
	"context"
	"slices"

	"vecsink/connector"
	"vecsink/internal/embedding"
)

// survey finds how many chunks the store has of each document, and takes the vectors that they can spare.
func (s *embeddingSink) survey(ctx context.Context, changes []*change, chunks []*embedding.Chunk) error {
	docs := make([]*connector.Document, len(changes))
	for i, c := range changes {
		docs[i] = c.doc
	}
	firsts, err := s.reader.Read(ctx, docs)
	if err != nil {
		return err
	}
	s.embedder.Reuse(chunks, s.vectorsOf(firsts))
	var later []step
	for i, c := range changes {
		c.stored = s.countOf(firsts[i])
		if len(embedding.Lacking(c.chunks)) > 0 {
			later = append(later, c.removals(1, c.stored)...)
		}
	}
	for page := range slices.Chunk(later, groupChunks) {
		stored, err := s.look(ctx, page)
		if err != nil {
			return err
		}
		s.embedder.Reuse(chunks, s.vectorsOf(stored))
	}
	return s.findStrays(ctx, slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return !c.doc.Repair }))
}

// findStrays looks past each document's count for chunks that a late write has brought back.
// It goes on in ever wider stretches until one is empty.
func (s *embeddingSink) findStrays(ctx context.Context, changes []*change) error {
	for width := 4; len(changes) > 0; width *= 2 {
		var beyond []step
		for _, c := range changes {
			from := max(1, c.stored, c.count())
			beyond = append(beyond, c.removals(from, min(from+width, embedding.MaxChunks))...)
		}
		changes = nil
		for page := range slices.Chunk(beyond, groupChunks) {
			stored, err := s.look(ctx, page)
			if err != nil {
				return err
			}
			for i, st := range page {
				if stored[i] != nil {
					st.stored, changes = st.object.Chunk+1, append(changes, st.change)
				}
			}
		}
		changes = slices.Compact(changes)
	}
	return nil
}

// look returns what the store holds for each step's object.
func (s *embeddingSink) look(ctx context.Context, steps []step) ([]*connector.Object, error) {
	for _, st := range steps {
		if err := s.prepare(ctx, st.object); err != nil {
			return nil, err
		}
	}
	return s.reader.Read(ctx, objectsOf(steps))
}
