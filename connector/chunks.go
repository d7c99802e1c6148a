package connector

import (
	"context"
	"slices"

	"vecsink/record"
)

// What a chunk holds besides [ChunkOf], [ChunkIndex] and [ChunkText]. Stored data depends on them.
const (
	ChunkHash  = "chunk_hash"  // of the model and the text; empty without a vector
	ChunkCount = "chunk_count" // in the first chunk only: no chunk has this index or a higher one
)

// ChunkProperties lists all that chunks have besides their document's fields.
var ChunkProperties = []string{ChunkOf, ChunkIndex, ChunkText, ChunkHash, ChunkCount}

// A QueryEmbedder is a Sink that makes its documents' vectors. Its Search gives one hit a document.
type QueryEmbedder interface {
	Searcher
	// EmbedQuery returns the vector by which to search for the text.
	EmbedQuery(ctx context.Context, text string) (Vector, error)
}

// A ChunkReader is a Sink that keeps a document as several objects.
type ChunkReader interface {
	// ReadChunks returns all the objects that the store holds for the documents.
	ReadChunks(ctx context.Context, docs []*Document) ([]Object, error)
}

// SearchDocuments is the sink's Search with one hit for each document, however many chunks
// it has. A hit has the document's ID and properties, and its best chunk's score, text and index.
// The sink must have a Searcher.
func SearchDocuments(ctx context.Context, sink *Capabilities, q Query) ([]Hit, error) {
	searcher, reader := sink.Searcher, sink.Reader
	const mostChunks = 10_000 // as many as stores give by default
	limit := q.Limit
	for ; ; q.Limit = min(4*q.Limit, mostChunks) {
		hits, err := searcher.Search(ctx, q)
		if err != nil || reader == nil {
			return hits, err
		}
		search := chunkSearch{sink, reader, q.Collection}
		if best := search.bestOfEach(hits); len(best) >= limit || len(hits) < q.Limit || q.Limit >= mostChunks {
			return search.documents(ctx, best[:min(len(best), limit)])
		}
	}
}

type chunkSearch struct {
	sink       *Capabilities
	reader     Reader
	collection string
}

func (s chunkSearch) get(o *Object, name string) record.Value {
	value, _ := record.Struct(o.Fields).Get(s.reader.Property(s.collection, name))
	return value
}

func (s chunkSearch) documentOf(o *Object) string {
	if of := s.get(o, ChunkOf); !of.IsNull() {
		return of.Text()
	}
	return o.ID
}

func (s chunkSearch) bestOfEach(hits []Hit) (best []Hit) {
	seen := map[string]bool{}
	for _, hit := range hits {
		if id := s.documentOf(&hit.Object); !seen[id] {
			seen[id], best = true, append(best, hit)
		}
	}
	return best
}

// documents puts each chunk's document in its place. A chunk whose document is gone, or has
// another ID in this store, keeps its own properties.
func (s chunkSearch) documents(ctx context.Context, hits []Hit) ([]Hit, error) {
	var firsts []*Document
	var indexes []int
	for i := range hits {
		if id := s.documentOf(&hits[i].Object); id != hits[i].ID {
			first := (&Object{Collection: hits[i].Collection, Tenant: hits[i].Tenant, ID: id}).Removal()
			if err := s.sink.Prepare(ctx, first); err == nil {
				firsts, indexes = append(firsts, first), append(indexes, i)
			} else if ClassOf(err, Transient) != BadRecord {
				return nil, err
			}
		}
	}
	documents := make([]*Object, len(hits))
	if len(firsts) > 0 {
		found, err := s.reader.Read(ctx, firsts)
		if err != nil {
			return nil, err
		}
		for i, object := range found {
			documents[indexes[i]] = object
		}
	}
	for i, document := range documents {
		chunk := &hits[i].Object
		if s.get(chunk, ChunkOf).IsNull() {
			continue
		}
		if document == nil {
			document = chunk
		}
		fields := slices.Clone(document.Fields)
		for _, name := range ChunkProperties {
			_, fields = record.Take(fields, s.reader.Property(s.collection, name))
		}
		fields = append(fields, record.Field{Name: ChunkText, Value: s.get(chunk, ChunkText)}, record.Field{Name: ChunkIndex, Value: s.get(chunk, ChunkIndex)})
		chunk.ID, chunk.Fields = s.documentOf(chunk), fields
	}
	return hits, nil
}
