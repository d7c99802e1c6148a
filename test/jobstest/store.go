package jobstest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/record"
)

// A Store is one collection in memory. An object's ID is its record's key, and it has the one field "v".
type Store struct {
	// Values holds each object's field by its ID.
	Values map[string]string
	// Unindexed holds the IDs of the objects that searches miss.
	Unindexed map[string]bool

	// Refuse is the error for each write of an ID. It may be nil.
	Refuse map[string]error
	// BeforeWrite may fail a whole write. It may be nil.
	BeforeWrite func(ctx context.Context) error
	// DropsWrites makes the store accept writes and keep none.
	DropsWrites bool
	// WriteOnly takes away every capability but Write.
	WriteOnly bool
}

// A sink is one session's view of the store.
type sink struct {
	*Store
	// mayWrite fails unless a job may write now.
	mayWrite func() error
}

func (sink) Open(context.Context) error { return nil }
func (sink) Close() error               { return nil }

func (s sink) Declare(c *connector.Capabilities) {
	c.Indexer = s
	if s.WriteOnly {
		c.Reader, c.Scanner, c.Previewer, c.Indexer = nil, nil, nil, nil
	}
}

func (sink) Prepare(_ context.Context, doc *connector.Document) error {
	if !doc.Key.IsNull() {
		doc.Name = strings.Clone(doc.Key.Str())
	}
	return nil
}

func (s sink) Write(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
	if err := s.mayWrite(); err != nil {
		return nil, err
	}
	if s.BeforeWrite != nil {
		if err := s.BeforeWrite(ctx); err != nil {
			return nil, err
		}
	}
	failed := map[int]error{}
	for i, doc := range docs {
		id := doc.StoreID()
		switch {
		case s.Refuse[id] != nil:
			failed[i] = s.Refuse[id]
		case s.DropsWrites:
		case doc.Delete:
			delete(s.Values, id)
		default:
			s.Values[id] = valueOf(doc)
		}
	}
	return failed, nil
}

func valueOf(doc *connector.Document) string {
	value, _ := record.Struct(doc.Fields).Get("v")
	return strings.Clone(value.Str())
}

func object(collection, id, value string) connector.Object {
	return connector.Object{Collection: collection, ID: id, Fields: []record.Field{{Name: "v", Value: record.String(value)}}}
}

func (s sink) Read(_ context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	objects := make([]*connector.Object, len(docs))
	for i, doc := range docs {
		if value, stored := s.Values[doc.StoreID()]; stored {
			objects[i] = new(object(doc.Collection, doc.StoreID(), value))
		}
	}
	return objects, nil
}

func (sink) Property(_, field string) string { return field }

func (s sink) Scan(_ context.Context, collection, _ string, visit func([]connector.Object) error) error {
	const pageSize = 100
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(s.Values)), pageSize) {
		var page []connector.Object
		for _, id := range ids {
			page = append(page, object(collection, id, s.Values[id]))
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	return nil
}

func (sink) Preview(_ context.Context, doc *connector.Document) ([]connector.Object, error) {
	if valueOf(doc) == "" {
		return nil, connector.BadRecord.Mark(errors.New(`the field "v" is empty`))
	}
	return []connector.Object{object(doc.Collection, doc.StoreID(), valueOf(doc))}, nil
}

func (sink) Layout(context.Context, string) ([]connector.Column, error) {
	return []connector.Column{{Name: "v", Type: "text"}}, nil
}

func (sink) Interruptions() int64                        { return 0 }
func (sink) Flush(context.Context, string, string) error { return nil }

func (s sink) Unfindable(_ context.Context, objects []connector.Object) (map[int]string, error) {
	missedBy := map[int]string{}
	for i, o := range objects {
		if s.Unindexed[o.ID] {
			missedBy[i] = "the search"
		}
	}
	return missedBy, nil
}

func (s sink) Reindex(_ context.Context, objects []connector.Object) (map[int]error, error) {
	if err := s.mayWrite(); err != nil {
		return nil, err
	}
	for _, o := range objects {
		delete(s.Unindexed, o.ID)
	}
	return nil, nil
}
