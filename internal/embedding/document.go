package embedding

import (
	"slices"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
	"vecsink/internal/embedding/embedder"
	"vecsink/record"
)

// Later chunks repeat their document's small fields, so that filters match them too. Without
// these limits, the space that a document takes would grow with the square of its size.
const (
	maxRepeatedFieldBytes = 1 << 10
	maxRepeatedBytes      = 32 << 10
)

// longDocumentBytes is the size of a document of about a hundred chunks.
const longDocumentBytes = 128 << 10

// IsLong reports whether a document takes so long to embed that the task should write it in
// a separate batch, for which other objects' documents do not wait.
func IsLong(doc *connector.Document) bool {
	return record.Struct(doc.Fields).Size() > longDocumentBytes
}

var int32Schema = &record.Schema{Type: record.TypeInt32}

// A splitDocument is a document with its chunks. Its methods make the objects that the sink gets.
type splitDocument struct {
	doc        *connector.Document
	chunks     []*embedder.Chunk // none for a delete, or for a document without text
	repeated   []record.Field    // the fields that later chunks have
	vectorName string
}

func (s *Stage) withChunks(doc *connector.Document, chunks ...*embedder.Chunk) *splitDocument {
	return &splitDocument{doc: doc, chunks: chunks, vectorName: s.vectorName}
}

// split cuts a document's text into chunks. After an error, which is a bad record's, the result has no chunks.
func (s *Stage) split(doc *connector.Document) (*splitDocument, error) {
	if doc.Delete {
		return s.withChunks(doc), nil
	}
	chunks, err := s.embedder.Split(s.text.of(doc.Fields))
	d := s.withChunks(doc, chunks...)
	if len(chunks) > 1 {
		_, others := record.Take(record.Struct(doc.Fields).Clone().Fields(), s.text.longestField(doc.Fields))
		budget := maxRepeatedBytes
		d.repeated = keepSmall(others, &budget)
	}
	return d, err
}

// objectCount is the number of objects that the store should hold. A document without text is one object.
func (d *splitDocument) objectCount() int {
	if d.doc.Delete {
		return 0
	}
	return max(1, len(d.chunks))
}

// address returns a document that identifies a chunk, and has no content.
func (d *splitDocument) address(index int) *connector.Document {
	doc := &connector.Document{
		Collection: d.doc.Collection, Tenant: d.doc.Tenant, ID: chunked.ID(d.doc.ID, index), Record: d.doc.Record, Repair: d.doc.Repair,
		Provenance: connector.Provenance{IDField: d.doc.IDField, Chunk: index},
	}
	if index == 0 {
		doc.Key, doc.Name = d.doc.Key, d.doc.Name
	}
	return doc
}

// deletion returns the document that deletes a chunk. It also serves to read that chunk,
// because preparing a delete changes nothing in the store.
func (d *splitDocument) deletion(index int) *connector.Document {
	doc := d.address(index)
	doc.Delete = true
	return doc
}

// firstChunk returns the object that has the document's ID and all its fields, with count as its chunk count.
func (d *splitDocument) firstChunk(count int) *connector.Document {
	doc := d.object(0, d.doc.Fields)
	doc.Vectors = append(doc.Vectors, d.doc.Vectors...) // A sink's Mapper may have read other vectors from the record.
	doc.Fields = append(doc.Fields, record.Field{Name: chunked.CountProperty, Value: record.Int(int64(count)).WithSchema(int32Schema)})
	return doc
}

func (d *splitDocument) laterChunk(index int) *connector.Document { return d.object(index, d.repeated) }

func (d *splitDocument) object(index int, fields []record.Field) *connector.Document {
	doc, chunk := d.address(index), &embedder.Chunk{}
	if index < len(d.chunks) {
		chunk = d.chunks[index]
	}
	doc.Fields = append(slices.Clip(fields),
		record.Field{Name: chunked.OfProperty, Value: record.String(d.doc.StoreID())},
		record.Field{Name: chunked.IndexProperty, Value: record.Int(int64(index)).WithSchema(int32Schema)},
		record.Field{Name: chunked.TextProperty, Value: record.String(chunk.Text)},
		record.Field{Name: chunked.HashProperty, Value: record.String(chunk.Hash)},
	)
	if chunk.Vector != nil {
		doc.Vectors = []connector.Vector{{Name: d.vectorName, Dense: chunk.Vector}}
	}
	return doc
}

// keepSmall drops the large fields, in place, and takes the size of the rest from budget.
// Of a large object it keeps the small fields.
func keepSmall(fields []record.Field, budget *int) []record.Field {
	kept := fields[:0]
	for _, f := range fields {
		switch size := f.Value.Size(); {
		case size <= min(maxRepeatedFieldBytes, *budget):
			*budget -= size
			kept = append(kept, f)
		case f.Value.Kind() == record.KindStruct:
			if inner := keepSmall(f.Value.Fields(), budget); len(inner) > 0 {
				kept = append(kept, record.Field{Name: f.Name, Value: record.Struct(inner).WithSchema(f.Value.Schema())})
			}
		}
	}
	return kept
}
