// Package chunked defines how a document is stored as chunks, and reads such objects back.
//
// Each chunk is an object of its own. The first has the document's ID and all its fields.
// Later chunks have derived IDs and repeat the small fields. Stored data depends on these names
// and IDs, so they may never change.
//
// The package needs no model, so it also serves connectors that only pass chunks on.
package chunked

import (
	"strconv"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/record"
)

// The properties that a chunk has besides its document's fields.
const (
	OfProperty    = "chunk_of"    // the document's StoreID, which is that of its first chunk
	IndexProperty = "chunk_index" // from 0
	TextProperty  = "chunk_text"  // the text that was embedded
	HashProperty  = "chunk_hash"  // of the model and the text; empty without a vector
	CountProperty = "chunk_count" // in the first chunk only: no stored chunk has this index or a higher one
)

// Properties lists them all.
var Properties = []string{OfProperty, IndexProperty, TextProperty, HashProperty, CountProperty}

// ID returns the ID of a document's chunk.
func ID(document uuid.UUID, index int) uuid.UUID {
	if index == 0 {
		return document
	}
	return uuid.NewSHA1(document, []byte("chunk "+strconv.Itoa(index)))
}

// Get returns one of [Properties] from an object that was read from the reader's store. It is null if the object has none.
func Get(reader connector.Reader, o *connector.Object, property string) record.Value {
	value, _ := record.Struct(o.Fields).Get(reader.Property(o.Collection, property))
	return value
}

// DocumentID returns the ID of the document that an object is a chunk of. For any other object it is the object's own.
func DocumentID(reader connector.Reader, o *connector.Object) string {
	if of := Get(reader, o, OfProperty); !of.IsNull() {
		return of.Text()
	}
	return o.ID
}

// IsLater reports whether an object is a chunk other than its document's first.
func IsLater(reader connector.Reader, o *connector.Object) bool {
	return DocumentID(reader, o) != o.ID
}
