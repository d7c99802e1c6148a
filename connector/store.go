package connector

import (
	"context"

	"github.com/google/uuid"

	"vecsink/record"
)

// These interfaces are optional for a sink; see [Capabilities]. Their methods may be called while Writes run.
// Collections are named as in a config or as the store spells them; either works.

// A Reader reads objects back. Embedding needs it to remove a document's old chunks and to reuse the
// vectors of unchanged text. Verify needs it too, and so does filling in the columns that a change event leaves out.
type Reader interface {
	// Read returns what the store holds for each prepared document, or nil. It sees every
	// Write that has returned, whoever made it. A missing collection or tenant holds nothing.
	// Preparing a document with the fields that it returns gives the same object again.
	Read(ctx context.Context, docs []*Document) ([]*Object, error)
	// Property returns the name under which Read returns a document's field.
	Property(collection, field string) string
}

// A Scanner lists a collection.
type Scanner interface {
	// Scan passes every object to visit, a page at a time and in any order, until visit fails.
	Scan(ctx context.Context, collection, tenant string, visit func([]Object) error) error
}

// A Previewer shows what a write would do. `vecsink try` uses it, with [Host.DryRun] set.
type Previewer interface {
	// Preview returns what Read would return once the prepared document is written.
	// It leaves out the vectors that it would have to compute.
	Preview(ctx context.Context, doc *Document) ([]Object, error)
	// Layout returns the collection's properties and vectors, with those that a dry run would have added.
	Layout(ctx context.Context, collection string) ([]Column, error)
}

// A Column is a property or vector of a collection, with the store's name for its type.
type Column struct {
	Name string `json:"name"` // with dots, if it is nested
	Type string `json:"type"`
}

// A Searcher finds the objects nearest to a query.
type Searcher interface {
	// Search returns at most q.Limit hits, best first. A query that the store cannot
	// answer as it stands gets a [BadRecord] error.
	Search(ctx context.Context, q Query) ([]Hit, error)
}

// A Query is searched by its Vector or, without one, by whatever the store can do with its Text.
type Query struct {
	Collection, Tenant string
	Text               string
	Vector             Vector
	Limit              int
	Filters            []Filter // all must hold
}

// A Filter compares a field with a value, which the sink reads as the property's type.
// Equal text is equal as a whole, in letter case too. A list matches if an item does.
type Filter struct {
	Field    string
	Operator Operator
	Value    record.Value
}

// An Operator is a comparison, as users type it.
type Operator string

// The operators.
const (
	Equal   Operator = "="
	Less    Operator = "<"
	AtMost  Operator = "<="
	Greater Operator = ">"
	AtLeast Operator = ">="
)

// A Hit is an object that a search found. Its vectors may be left out.
type Hit struct {
	Object
	// Score is higher for better hits. Under the cosine metric it is the cosine.
	Score float64
}

// An Object is what a store holds for a document.
type Object struct {
	Collection, Tenant string
	ID                 string         // as in [Document.StoreID]
	Fields             []record.Field // under the store's names, in any order; nulls may be left out
	Vectors            []Vector       // which a store may have scaled to unit length
}

// Vector returns the vector that a document's vector of that name went into, by the rules of [FindVector].
func (o *Object) Vector(name string) (Vector, bool) {
	names := make([]string, 0, 4)
	for _, v := range o.Vectors {
		names = append(names, v.Name)
	}
	i := FindVector(names, name, "")
	if i < 0 {
		return Vector{}, false
	}
	v := o.Vectors[i]
	v.Name = name
	return v, true
}

// Removal returns the document that deletes the object.
func (o *Object) Removal() *Document {
	id, err := uuid.Parse(o.ID)
	if err != nil {
		id = record.NameUUID([]byte(o.ID))
	}
	return &Document{Collection: o.Collection, Tenant: o.Tenant, ID: id, Name: o.ID, Delete: true}
}
