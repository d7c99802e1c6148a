package embedding

import (
	"context"

	"vecsink/connector"
	"vecsink/internal/embedding/embedder"
)

// Prepare takes the place of the sink's Prepare. It gets documents in log order, and declares
// to the sink what each will be stored with: its own fields, the chunk properties, and a vector
// of the model's length. So the target's schema and the bad records follow from the log, and not
// from how batches fall, and a record that the store cannot hold costs no embedding.
//
// failed holds the bad records by index. After err, all documents must be prepared again.
func (s *Stage) Prepare(ctx context.Context, docs []*connector.Document) (failed map[int]error, err error) {
	failed = map[int]error{}
	declarations := make([]*connector.Document, 0, len(docs))
	docOf := make([]int, 0, len(docs))
	for i, doc := range docs {
		err := s.learnDimensions(ctx, doc)
		switch {
		case err == nil:
			declarations = append(declarations, s.declaration(doc))
			docOf = append(docOf, i)
		case connector.IsRecordsFault(err):
			failed[i] = err
		default:
			return nil, err
		}
	}
	rejected, err := s.prepareObjects(ctx, declarations)
	if err != nil {
		return nil, err
	}
	for at, declared := range declarations {
		if rejected[at] != nil {
			failed[docOf[at]] = rejected[at]
			continue
		}
		// These are all that a sink's Prepare may set.
		doc := docs[docOf[at]]
		doc.Collection, doc.Name, doc.Prepared, doc.Scheduling = declared.Collection, declared.Name, declared.Prepared, declared.Scheduling
	}
	return failed, nil
}

// declaration returns what the sink prepares for a document: the document with the properties
// and the vector that Write will add. Sinks learn types from values, so those have dummy values.
// A declaration is never written. A delete needs none, and stands for itself.
func (s *Stage) declaration(doc *connector.Document) *connector.Document {
	if doc.Delete {
		return doc
	}
	return s.withChunks(doc, &embedder.Chunk{Text: "text", Hash: "hash", Vector: s.dummyVector()}).firstChunk(1)
}

// dummyVector returns a unit vector of the model's length, or nil while that length is unknown.
// It is not all zeros, as stores that use the cosine reject such a vector.
func (s *Stage) dummyVector() []float32 {
	if s.embedder.Dimensions() == 0 {
		return nil
	}
	vector := make([]float32, s.embedder.Dimensions())
	vector[0] = 1
	return vector
}

// learnDimensions finds the length of the model's vectors, unless it is known. Services tell it only
// by returning a vector, so it gets the one of the document's first chunk, which is needed
// anyway: from the cache, or else from the store, or else from the model.
func (s *Stage) learnDimensions(ctx context.Context, doc *connector.Document) error {
	if s.embedder.Dimensions() > 0 {
		return nil
	}
	split, err := s.split(doc)
	if err != nil || len(split.chunks) == 0 {
		return err
	}
	first := split.chunks[:1]
	s.embedder.FillFromCache(first)
	if s.embedder.Dimensions() > 0 {
		return nil
	}
	stored, err := s.readObjects(ctx, split.deletion(0))
	if err != nil {
		return err
	}
	s.embedder.FillFromStore(first, s.vectorsByHash(stored))
	if s.embedder.Dimensions() > 0 {
		return nil
	}
	return withPosition(s.embedder.LearnDimensions(ctx, first[0]), doc)
}
