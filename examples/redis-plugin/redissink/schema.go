package redissink

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"vecsink/connector"
)

// A schema has the kind of each field's first value and, under vectorEntry, the vector's length.
type schema map[string]string

const vectorEntry = "(vector)"

func schemaKey(collection string) string { return "vecsink:layout:" + collection }

// schemaOf needs s.mu.
func (s *sink) schemaOf(ctx context.Context, collection string) (schema, error) {
	if known := s.schemas[collection]; len(known) > 0 {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // Prepare's context has no deadline
	defer cancel()
	read, err := s.client.HGetAll(ctx, schemaKey(collection)).Result()
	if err != nil {
		return nil, classify(err)
	}
	s.schemas[strings.Clone(collection)] = read
	return read, nil
}

// fit adds the document's new fields to its collection's schema, and refuses a vector of another length.
func (s *sink) fit(ctx context.Context, doc *connector.Document) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, err := s.schemaOf(ctx, doc.Collection)
	if err != nil {
		return err
	}
	if len(known) == 0 && !s.autoCreate {
		return connector.Fatal.Mark(fmt.Errorf("the collection %s does not exist; set %s=true", doc.Collection, connector.AutoCreate.Name))
	}
	for _, v := range doc.Vectors {
		length := strconv.Itoa(len(v.Dense))
		if err := s.declare(ctx, doc.Collection, known, vectorEntry, length); err != nil {
			return err
		}
		if known[vectorEntry] != length {
			return connector.BadRecord.Mark(fmt.Errorf("%w: it has %s dimensions, and those in %s have %s", connector.ErrDimensions, length, doc.Collection, known[vectorEntry]))
		}
	}
	for _, f := range doc.Fields {
		if err := s.declare(ctx, doc.Collection, known, f.Name, f.Value.Kind().String()); err != nil {
			return err
		}
	}
	return nil
}

// declare adds an entry unless there is one. Another task may have been faster.
func (s *sink) declare(ctx context.Context, collection string, known schema, name, kind string) error {
	if known[name] != "" {
		return nil
	}
	if !s.host.DryRun {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		pipe := s.client.Pipeline()
		pipe.HSetNX(ctx, schemaKey(collection), name, kind)
		winner := pipe.HGet(ctx, schemaKey(collection), name)
		if _, err := pipe.Exec(ctx); err != nil {
			return classify(err)
		}
		kind = winner.Val()
	}
	known[strings.Clone(name)] = kind // the name points into a batch, which must not be kept alive
	return nil
}

func (s *sink) Layout(ctx context.Context, collection string) (columns []connector.Column, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, err := s.schemaOf(ctx, collection)
	for _, name := range slices.Sorted(maps.Keys(known)) {
		columns = append(columns, connector.Column{Name: name, Type: known[name]})
	}
	return columns, err
}
