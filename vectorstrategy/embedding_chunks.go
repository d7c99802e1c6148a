package vectorstrategy

import (
	"slices"
	"strconv"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/embedding"
	"vecsink/record"
)

// What later chunks repeat of their document, so that filters find them. Without a
// bound, a document would take room by the square of its size.
const (
	smallFieldBytes = 1 << 10
	allSmallBytes   = 32 << 10
)

var countSchema = &record.Schema{Type: record.TypeInt32}

// A layout makes the objects of one document.
type layout struct {
	doc        *connector.Document // prepared
	chunks     []*embedding.Chunk  // none for a delete, or without text
	small      []record.Field
	vectorName string
}

func (s *fromText) layOut(doc *connector.Document) (*layout, error) {
	l := &layout{doc: doc, vectorName: s.vectorName}
	if doc.Delete {
		return l, nil
	}
	var err error
	l.chunks, err = s.embedder.Split(s.source.text(doc.Fields))
	if len(l.chunks) > 1 {
		_, rest := record.Take(record.Struct(doc.Fields).Clone().Fields(), s.source.longest(doc.Fields))
		room := allSmallBytes
		l.small = keepSmall(rest, &room)
	}
	return l, err
}

// count is the number of objects that the store is to hold.
func (l *layout) count() int {
	if l.doc.Delete {
		return 0
	}
	return max(1, len(l.chunks))
}

// address returns a document that only names a chunk. Stored objects depend on these IDs.
func (l *layout) address(index int) *connector.Document {
	doc := &connector.Document{Collection: l.doc.Collection, Tenant: l.doc.Tenant, ID: l.doc.ID, Record: l.doc.Record, Repair: l.doc.Repair}
	doc.IDField, doc.Chunk = l.doc.IDField, index
	if index == 0 {
		doc.Key, doc.Name = l.doc.Key, l.doc.Name
	} else {
		doc.ID = uuid.NewSHA1(l.doc.ID, []byte("chunk "+strconv.Itoa(index)))
	}
	return doc
}

func (l *layout) removal(index int) *connector.Document {
	doc := l.address(index)
	doc.Delete = true
	return doc
}

// first returns the chunk that is the document itself, and covers count chunks.
func (l *layout) first(count int) *connector.Document {
	doc := l.object(0, l.doc.Fields)
	doc.Vectors = append(doc.Vectors, l.doc.Vectors...) // which a sink's own mapper has read
	doc.Fields = append(doc.Fields, record.Field{Name: connector.ChunkCount, Value: record.Int(int64(count)).WithSchema(countSchema)})
	return doc
}

func (l *layout) later(index int) *connector.Document { return l.object(index, l.small) }

func (l *layout) object(index int, fields []record.Field) *connector.Document {
	doc, chunk := l.address(index), &embedding.Chunk{}
	if index < len(l.chunks) {
		chunk = l.chunks[index]
	}
	doc.Fields = append(slices.Clip(fields),
		record.Field{Name: connector.ChunkOf, Value: record.String(l.doc.StoreID())},
		record.Field{Name: connector.ChunkIndex, Value: record.Int(int64(index)).WithSchema(countSchema)},
		record.Field{Name: connector.ChunkText, Value: record.String(chunk.Text)},
		record.Field{Name: connector.ChunkHash, Value: record.String(chunk.Hash)},
	)
	if chunk.Vector != nil {
		doc.Vectors = []connector.Vector{{Name: l.vectorName, Dense: chunk.Vector}}
	}
	return doc
}

// keepSmall drops the large fields, in place. Of a large object it keeps what is small.
func keepSmall(fields []record.Field, room *int) []record.Field {
	kept := fields[:0]
	for _, f := range fields {
		switch size := f.Value.Size(); {
		case size <= min(smallFieldBytes, *room):
			*room -= size
			kept = append(kept, f)
		case f.Value.Kind() == record.KindStruct:
			if inner := keepSmall(f.Value.Fields(), room); len(inner) > 0 {
				kept = append(kept, record.Field{Name: f.Name, Value: record.Struct(inner).WithSchema(f.Value.Schema())})
			}
		}
	}
	return kept
}
