package pgvector

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/internal/schema"
	"vecsink/record"
)

// Prepare encodes the document for its table, which it creates or extends if need be.
func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	return s.prepareAhead(ctx, doc, nil)
}

// PrepareAll adds the columns that several documents need in one change of the table.
func (s *sink) PrepareAll(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
	failed := map[int]error{}
	for i, doc := range docs {
		err := s.prepareAhead(ctx, doc, docs[i+1:])
		if connector.IsRecordsFault(err) {
			failed[i] = err
		} else if err != nil {
			return nil, err
		}
	}
	return failed, nil
}

func (s *sink) prepareAhead(ctx context.Context, doc *connector.Document, following []*connector.Document) error {
	if doc.Tenant != "" {
		return connector.Fatal.Mark(s.CheckTenants())
	}
	s.defaultVector.Observe(doc.Vectors)
	r, err := s.schemas.PrepareAhead(ctx, doc, following)
	if err != nil {
		return err
	}
	doc.Collection, doc.Prepared = r.table.name, r
	if r.table.id.kind != uuidKind {
		doc.Name = r.get(r.table.id).Text()
	}
	return nil
}

// Encode implements [schema.Store].
func (s *sink) Encode(t *table, doc *connector.Document) (*row, *schema.Change[*table], error) {
	if err := s.checkUsable(t); err != nil {
		return nil, nil, err
	}
	r, missing, err := s.shape(t, doc)
	if doc.Delete || err != nil || t.exists && missing == nil {
		return r, nil, err
	}
	wanted, err := t.with(missing)
	if err != nil {
		return nil, nil, err
	}
	if _, _, err := s.shape(wanted, doc); err != nil {
		return nil, nil, err
	}
	change := &schema.Change[*table]{Wanted: wanted}
	if t.exists && !s.completes(t, missing) {
		change.Missing = fmt.Errorf("the table %s has no column %q", t.name, missing[0].Name)
	}
	return nil, change, nil
}

// completes reports whether the only missing column is the first vector's. A table that was created before any
// record had a vector could not get that column, so adding it counts as creation.
func (s *sink) completes(t *table, missing []*column) bool {
	return s.policy.AutoCreate && len(t.vectors) == 0 && len(missing) == 1 && missing[0].Base == "vector"
}

// shape returns the document's row, and the columns that the table lacks for it. The row is complete only if
// it lacks none.
func (s *sink) shape(t *table, doc *connector.Document) (r *row, missing []*column, err error) {
	id, err := t.idOf(doc)
	r = &row{table: t, cells: make([]cell, 0, 1+len(doc.Fields)+len(doc.Vectors))}
	r.put(t.id, "", id)
	if err != nil || doc.Delete {
		return r, nil, err
	}
	var rest []record.Field
	for i := range doc.Fields {
		f := &doc.Fields[i]
		switch c := t.find(f.Name); {
		case c == nil && t.metadata != nil:
			rest = append(rest, *f)
		case c == nil && t.exists && (doc.IDField != "" && f.Name == doc.IDField || f.Name == t.id.Name && f.Value.Text() == id.Text()):
		case c == nil && f.Value.IsNull() && t.exists && !s.policy.AutoEvolve:
		case c == nil:
			c = columnFor(strings.Clone(t.columnName(f.Name)), f.Value)
			if c != nil {
				missing = append(missing, c)
			}
		case !c.Generated:
			if err := r.set(c, *f); err != nil {
				return nil, nil, err
			}
		}
	}
	if t.metadata != nil {
		if err := s.setTextAndMetadata(r, rest); err != nil {
			return nil, nil, err
		}
	}
	for _, c := range t.columns {
		if c.role != fieldRole || !c.automatic && c.fallback.IsNull() {
			continue
		}
		if _, filled := r.cell(c); filled {
			continue
		}
		r.put(c, "", c.fallback)
		if c.automatic {
			if r.serverFilled == nil {
				r.serverFilled = make([]byte, len(t.columns))
			}
			r.serverFilled[c.position] = 1
		}
	}
	newVectors, err := r.setVectors(doc.Vectors)
	return r, append(missing, newVectors...), err
}

func (r *row) set(c *column, f record.Field) error {
	switch earlier, filled := r.cell(c); {
	case filled && f.Value.IsNull():
		return nil
	case !earlier.value.IsNull():
		return fmt.Errorf("the fields %q and %q would both be the column %q; rename one with the ReplaceField$Value transform", earlier.field, f.Name, c.Name)
	}
	value, err := c.fit(f.Value)
	if err != nil {
		return record.InField(f.Name, err)
	}
	r.put(c, f.Name, value)
	const overhead = 12
	r.size += overhead*(1+f.Value.Count()) + f.Value.Len()
	return nil
}

func (s *sink) setTextAndMetadata(r *row, fields []record.Field) error {
	text, names, fields := s.takeText(fields)
	metadata, err := s.framework.pack(fields, names)
	if err != nil {
		return err
	}
	for _, f := range fields {
		if _, err := fitJSON(nil, record.Struct([]record.Field{f})); errors.Is(err, errNUL) {
			return record.InField(f.Name, err)
		} else if err != nil {
			return err
		}
		r.size += len(f.Name) + f.Value.Len()
	}
	r.put(r.table.metadata, "", metadata)
	return r.set(r.table.text, text)
}

func (r *row) setVectors(vectors []connector.Vector) (missing []*column, _ error) {
	for _, v := range vectors {
		switch c := r.table.findVector(v.Name); {
		case v.Dense == nil:
			return nil, fmt.Errorf("the vector %q is sparse or a multi-vector, and this sink stores dense ones only", v.Name)
		case c == nil:
			c, err := vectorColumn(v)
			if err != nil {
				return nil, err
			}
			missing = append(missing, c)
		case c.Modifier > 0 && c.Modifier != len(v.Dense) || len(v.Dense) > maxDimensions:
			return nil, fmt.Errorf("%w: it has %d dimensions, and the column %q is %s", connector.ErrDimensions, len(v.Dense), c.Name, c.Declared)
		case !r.get(c).IsNull():
			return nil, fmt.Errorf("two vectors would both be the column %q; name them apart in vector.fields", c.Name)
		case !c.Generated:
			r.put(c, "", record.Float32s(v.Dense))
			r.size += 4 * len(v.Dense)
		}
	}
	return missing, nil
}

// idOf returns the value for the ID column. A text or integer column holds the record's key itself, and a uuid
// column its UUID.
func (t *table) idOf(doc *connector.Document) (record.Value, error) {
	key := record.String(doc.StoreID())
	if t.id.kind != uuidKind && doc.Name == "" && !doc.Key.IsNull() {
		key = doc.Key
		if key.Kind() == record.KindStruct && key.Len() == 1 { // as Debezium's keys are
			key = key.Fields()[0].Value
		}
		key = record.String(objectid.KeyText(key))
	}
	id, err := t.id.fit(key)
	switch {
	case t.id.kind == integerKind && (err != nil || id.Text() != key.Str()):
		return id, fmt.Errorf("the ID is %s, and the column %q takes integers; IDs from positions and chunks need a uuid or text column", key.Describe(), t.id.Name)
	case err != nil:
		return id, fmt.Errorf("the ID: %w", err)
	case key.Len() == 0:
		return id, errors.New("the ID is empty; give the record a key")
	}
	return id, nil
}
