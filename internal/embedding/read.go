package embedding

import (
	"context"
	"slices"
	"strconv"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
	"vecsink/internal/embedding/chunker"
	"vecsink/internal/embedding/embedder"
)

// ReadChunks returns all the objects that the store holds for the documents. The later chunks are
// read unprepared, so it is only for a sink that keeps objects under [connector.Document.ID].
func (s *Stage) ReadChunks(ctx context.Context, docs []*connector.Document) ([]connector.Object, error) {
	firsts, err := s.sink.Reader.Read(ctx, docs)
	if err != nil {
		return nil, err
	}
	var objects []connector.Object
	var later []*connector.Document
	for i, first := range firsts {
		if first == nil {
			continue
		}
		objects = append(objects, *first)
		d := s.withChunks(docs[i])
		for index := 1; index < s.chunkCount(first); index++ {
			later = append(later, d.address(index))
		}
	}
	chunks, err := connector.ReadExisting(ctx, s.sink.Reader, later)
	return append(objects, chunks...), err
}

// readStored sets each change's storedCount, and gives chunks the vectors that the store has for
// their texts. It reads a document's later chunks only if some vector is still missing.
func (s *Stage) readStored(ctx context.Context, changes []*change, chunks []*embedder.Chunk) error {
	docs := make([]*connector.Document, len(changes))
	for i, c := range changes {
		docs[i] = c.doc
	}
	firsts, err := s.sink.Reader.Read(ctx, docs)
	if err != nil {
		return err
	}
	s.embedder.FillFromStore(chunks, s.vectorsByHash(firsts))
	var later []operation
	var repairs []*change
	for i, c := range changes {
		c.storedCount = s.chunkCount(firsts[i])
		if len(embedder.WithoutVector(c.chunks)) > 0 {
			later = append(later, c.deletions(1, c.storedCount)...)
		}
		if c.doc.Repair {
			repairs = append(repairs, c)
		}
	}
	for page := range slices.Chunk(later, pageSize) {
		stored, err := s.readObjects(ctx, objectsOf(page)...)
		if err != nil {
			return err
		}
		s.embedder.FillFromStore(chunks, s.vectorsByHash(stored))
	}
	return s.findOrphans(ctx, repairs)
}

// findOrphans raises each change's storedCount to cover the chunks that a late write has brought
// back beyond the stored count. It reads ranges of doubling width until one is empty.
func (s *Stage) findOrphans(ctx context.Context, changes []*change) error {
	for width := 4; len(changes) > 0; width *= 2 {
		var candidates []operation
		for _, c := range changes {
			from := max(1, c.storedCount, c.objectCount())
			candidates = append(candidates, c.deletions(from, min(from+width, chunker.MaxChunks))...)
		}
		changes = nil
		for page := range slices.Chunk(candidates, pageSize) {
			stored, err := s.readObjects(ctx, objectsOf(page)...)
			if err != nil {
				return err
			}
			for i, op := range page {
				if stored[i] != nil {
					op.change.storedCount = op.object.Chunk + 1
					changes = append(changes, op.change)
				}
			}
		}
		changes = slices.Compact(changes)
	}
	return nil
}

// readObjects prepares the deletions, and returns what the store holds for each, or nil.
func (s *Stage) readObjects(ctx context.Context, deletions ...*connector.Document) ([]*connector.Object, error) {
	if err := s.prepareEvery(ctx, deletions...); err != nil {
		return nil, err
	}
	return s.sink.Reader.Read(ctx, deletions)
}

// vectorsByHash returns the vectors of stored chunks. It skips nil objects.
func (s *Stage) vectorsByHash(objects []*connector.Object) map[string][]float32 {
	vectors := map[string][]float32{}
	for _, o := range objects {
		if o == nil {
			continue
		}
		if vector, ok := o.Vector(s.vectorName); ok {
			vectors[chunked.Get(s.sink.Reader, o, chunked.HashProperty).Str()] = vector.Dense
		}
	}
	return vectors
}

// chunkCount returns an upper bound on the number of a document's stored chunks, given its first chunk or nil.
func (s *Stage) chunkCount(first *connector.Object) int {
	if first == nil {
		return 0
	}
	// Stores return the count as an integer, a float or text.
	count, _ := strconv.ParseFloat(chunked.Get(s.sink.Reader, first, chunked.CountProperty).Text(), 64)
	return min(max(1, int(count)), chunker.MaxChunks)
}
