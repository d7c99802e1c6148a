package chunked

import (
	"context"
	"slices"

	"vecsink/connector"
	"vecsink/record"
)

// maxSearchLimit is the largest number of hits that stores return with their default settings.
const maxSearchLimit = 10_000

// Search is the sink's Search with one hit for each document, however many chunks it has. A hit
// has the document's ID and properties, and the score, text and index of its best chunk.
// Objects that are not chunks are returned as they are. The sink must have a Searcher.
func Search(ctx context.Context, sink *connector.Capabilities, q connector.Query) ([]connector.Hit, error) {
	wanted := q.Limit
	for {
		hits, err := sink.Searcher.Search(ctx, q)
		if err != nil || sink.Reader == nil {
			return hits, err
		}
		best := bestOfEachDocument(sink.Reader, hits)
		if len(best) >= wanted || len(hits) < q.Limit || q.Limit >= maxSearchLimit {
			return replaceWithDocuments(ctx, sink, best[:min(len(best), wanted)])
		}
		// Too many of the hits were chunks of the same documents.
		q.Limit = min(4*q.Limit, maxSearchLimit)
	}
}

func bestOfEachDocument(reader connector.Reader, hits []connector.Hit) (best []connector.Hit) {
	seen := map[string]bool{}
	for _, hit := range hits {
		if id := DocumentID(reader, &hit.Object); !seen[id] {
			seen[id] = true
			best = append(best, hit)
		}
	}
	return best
}

// replaceWithDocuments gives each chunk among the hits its document's ID and fields. A chunk
// keeps its own fields if its document is gone, or has another ID in this store.
func replaceWithDocuments(ctx context.Context, sink *connector.Capabilities, hits []connector.Hit) ([]connector.Hit, error) {
	documents, err := readFirstChunks(ctx, sink, hits)
	if err != nil {
		return nil, err
	}
	reader := sink.Reader
	for i, document := range documents {
		chunk := &hits[i].Object
		if Get(reader, chunk, OfProperty).IsNull() {
			continue
		}
		if document == nil {
			document = chunk
		}
		fields := slices.Clone(document.Fields)
		for _, name := range Properties {
			_, fields = record.Take(fields, reader.Property(chunk.Collection, name))
		}
		fields = append(fields,
			record.Field{Name: TextProperty, Value: Get(reader, chunk, TextProperty)},
			record.Field{Name: IndexProperty, Value: Get(reader, chunk, IndexProperty)},
		)
		chunk.ID = DocumentID(reader, chunk)
		chunk.Fields = fields
	}
	return hits, nil
}

// readFirstChunks returns, for each hit that is a later chunk, its document's first chunk. The other entries are nil.
func readFirstChunks(ctx context.Context, sink *connector.Capabilities, hits []connector.Hit) ([]*connector.Object, error) {
	var docs []*connector.Document
	var hitOf []int
	for i := range hits {
		hit := &hits[i].Object
		if IsLater(sink.Reader, hit) {
			first := connector.Object{Collection: hit.Collection, Tenant: hit.Tenant, ID: DocumentID(sink.Reader, hit)}
			docs = append(docs, first.Removal())
			hitOf = append(hitOf, i)
		}
	}
	// The sink rejects an ID that its store cannot have, as where the chunks were copied from another store.
	rejected, err := PrepareAll(ctx, sink, docs)
	if err != nil {
		return nil, err
	}
	for i := len(docs) - 1; i >= 0; i-- {
		if rejected[i] != nil {
			docs, hitOf = slices.Delete(docs, i, i+1), slices.Delete(hitOf, i, i+1)
		}
	}
	firsts := make([]*connector.Object, len(hits))
	if len(docs) == 0 {
		return firsts, nil
	}
	found, err := sink.Reader.Read(ctx, docs)
	if err != nil {
		return nil, err
	}
	for i, object := range found {
		firsts[hitOf[i]] = object
	}
	return firsts, nil
}
