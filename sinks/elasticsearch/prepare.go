package elasticsearch

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/internal/schema"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// An action is a document as a bulk request takes it.
type action struct {
	placement
	members []byte // the fields as JSON, without braces
	version int64  // or -1
}

// A placement is the part of an action that depends on the index's mapping.
type placement struct {
	index   *index
	vectors []connector.Vector // named by their fields
	cleared []string           // the vector fields that a merge sets to null
}

// Prepare encodes the document, and creates its index and the mappings of its fields if need be.
func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	if doc.Tenant != "" {
		return connector.Fatal.Mark(s.CheckTenants())
	}
	name, err := s.indexName(doc.Collection)
	if err == nil {
		err = assignName(doc)
	}
	c := &action{}
	if err == nil {
		c.version, err = s.versionOf(doc)
	}
	if err != nil {
		return s.invalid.Mark(err)
	}
	doc.Collection = name
	doc.Prepared = c
	doc.Append = s.merges || c.version >= 0 // a later record need not supersede this one
	if doc.Delete {
		return nil
	}
	s.defaultVector.Observe(doc.Vectors)
	fields, err := renamed(doc.Fields)
	if err != nil {
		return s.invalid.Mark(err)
	}
	c.members, err = encode(fields)
	if err != nil {
		return s.invalid.Mark(err)
	}
	c.placement, err = s.schemas.Prepare(ctx, doc)
	if connector.IsRecordsFault(err) {
		return s.malformed.Mark(err)
	}
	if err != nil {
		return err
	}
	fitted, changed, err := c.index.mapping.fitDates(record.Struct(fields))
	if err != nil {
		return s.malformed.Mark(err)
	}
	if changed {
		c.members, err = encode(fitted.Fields())
	}
	return s.invalid.Mark(err)
}

func encode(fields []record.Field) ([]byte, error) {
	w := jx.GetWriter()
	defer jx.PutWriter(w)
	err := values.WriteMembers(w, fields)
	return slices.Clone(w.Buf), err
}

func (s *sink) versionOf(doc *connector.Document) (int64, error) {
	if s.versionHeader == "" || doc.Record == nil {
		return -1, nil
	}
	header, _ := record.LastHeader(doc.Record.Headers, s.versionHeader)
	version, err := strconv.ParseInt(objectid.KeyText(header), 10, 64)
	if err != nil || version < 0 {
		return 0, fmt.Errorf("the header %q, which %s names, is missing or is not a whole number from 0", s.versionHeader, versionKey)
	}
	return version, nil
}

func renamed(fields []record.Field) ([]record.Field, error) {
	for i := range fields {
		if name := fieldName(fields[i].Name); name != fields[i].Name {
			if record.Index(fields, name) >= 0 {
				return nil, fmt.Errorf("the fields %q and %q would both be %[2]q; rename one with the ReplaceField$Value transform", fields[i].Name, name)
			}
			fields = slices.Clone(fields)
			fields[i].Name = name
		}
	}
	return fields, nil
}

// Encode implements [schema.Store].
func (s *sink) Encode(x *index, doc *connector.Document) (placement, *schema.Change[*index], error) {
	if !doc.Positional { // an ID from a record's position is never written again, so such a log may roll over
		if err := x.checkSingle(); err != nil {
			return placement{}, nil, err
		}
	}
	fields, err := renamed(doc.Fields)
	if err != nil {
		return placement{}, nil, err
	}
	p, err := s.placeVectors(x, doc, fields)
	if err != nil {
		return placement{}, nil, err
	}
	added, missing, err := s.planMappings(x, doc, fields, p.vectors)
	if err != nil || x.exists && added == nil {
		return p, nil, err
	}
	wanted := *x
	if x.exists {
		wanted.setMapping(x.mapping.with(added))
	} else { // the fields follow in a second change
		wanted.exists = true
		wanted.knn = s.isOpenSearch && (s.expectsVectors || len(doc.Vectors) > 0)
	}
	return placement{}, &schema.Change[*index]{Wanted: &wanted, Missing: missing}, nil
}

// placeVectors finds a field for each of the document's vectors.
func (s *sink) placeVectors(x *index, doc *connector.Document, fields []record.Field) (placement, error) {
	p := placement{index: x}
	for _, name := range doc.NullVectors {
		if path := s.vectorPath(x, name); s.merges && slices.Contains(x.vectors, path) && record.Index(fields, path) < 0 {
			p.cleared = append(p.cleared, path)
		}
	}
	for _, v := range doc.Vectors {
		v.Name = s.vectorPath(x, v.Name)
		m := x.mapping.find(v.Name)
		taken := slices.ContainsFunc(p.vectors, func(other connector.Vector) bool { return other.Name == v.Name })
		switch {
		case v.Dense == nil:
			return p, fmt.Errorf("the vector %q is sparse or a multi-vector, and this sink stores dense ones only", v.Name)
		case taken || m != nil && !m.isVector() || record.Index(fields, v.Name) >= 0:
			return p, fmt.Errorf("the vector's field %q is taken by something else; choose another with %s or vector.fields", v.Name, vectorFieldKey)
		case m != nil && m.dimensions() > 0 && m.dimensions() != len(v.Dense):
			return p, fmt.Errorf("%w: it has %d dimensions, and the field %q has %d", connector.ErrDimensions, len(v.Dense), v.Name, m.dimensions())
		}
		p.vectors = append(p.vectors, v)
	}
	return p, nil
}

// planMappings returns the mappings that the index lacks, or nil, and the [schema.Change.Missing] for them.
// An index is created without fields, so its first fields and its first vector finish its creation.
func (s *sink) planMappings(x *index, doc *connector.Document, fields []record.Field, vectors []connector.Vector) (added *mapping, missing, _ error) {
	dynamic := s.schemaless.all || doc.Record != nil && s.schemaless.has(doc.Record.Topic) || x.mapping.Templates != nil
	frozen := !s.policy.AutoEvolve && len(x.mapping.Properties) > 0
	if !dynamic || frozen {
		added = x.mapping.plan(fields)
	}
	if added != nil && frozen {
		var name string
		added.walk("", func(path string, _ *mapping) { name = path })
		return added, fmt.Errorf("the index %s has no field %q", x.name, name), nil
	}
	for _, v := range vectors {
		if x.mapping.find(v.Name) != nil {
			continue
		}
		added = added.with(&mapping{Properties: map[string]*mapping{v.Name: s.vectorMapping(x, len(v.Dense))}})
		if frozen && (len(x.vectors) > 0 || !s.policy.AutoCreate) {
			return added, fmt.Errorf("the index %s has no vector field %q", x.name, v.Name), nil
		}
		if err := s.server.check(storingVectors); err != nil {
			return nil, nil, err
		}
	}
	return added, nil, nil
}
