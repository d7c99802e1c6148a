package pgvector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/record"
)

const (
	// How old the knowledge of a table may be to accept a record, and to refuse one.
	// Every write checks it again.
	trustFor  = time.Minute
	refuseFor = time.Second
	maxTables = 10_000
)

// Prepare fits the document to its table, which it creates or extends if need be.
func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	return s.prepareBefore(ctx, doc, nil)
}

// PrepareAll adds the columns that several documents need in one change of the table.
func (s *sink) PrepareAll(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
	failed := map[int]error{}
	for i, doc := range docs {
		err := s.prepareBefore(ctx, doc, docs[i+1:])
		if connector.IsRecordsFault(err) {
			failed[i] = err
		} else if err != nil {
			return nil, err
		}
	}
	return failed, nil
}

// anticipate returns the table as it must be for the documents of the collection, taken in order.
func (s *sink) anticipate(t *table, collection string, docs []*connector.Document) *table {
	for _, doc := range docs {
		if doc.Collection != collection {
			continue
		}
		if _, grown, err := s.fit(t, doc); err == nil && grown != nil {
			t = grown
		}
	}
	return t
}

func (s *sink) prepareBefore(ctx context.Context, doc *connector.Document, following []*connector.Document) error {
	if doc.Tenant != "" {
		return connector.Fatal.Mark(s.CheckTenants())
	}
	if slices.ContainsFunc(doc.Vectors, func(v connector.Vector) bool { return v.Name == unnamedVector }) {
		s.namesEmbedding.Store(true)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.prepare(ctx, doc, following)
	if err != nil {
		return err
	}
	doc.Collection, doc.Prepared = r.table.name, r
	if r.table.id.kind != uuidKind {
		doc.Name = r.get(r.table.id).Text()
	}
	return nil
}

// prepare needs s.mu.
func (s *sink) prepare(ctx context.Context, doc *connector.Document, following []*connector.Document) (*row, error) {
	const mostChanges = 20 // each may lose a race with another task
	for maxAge, changes := trustFor, 0; ; {
		t, err := s.table(ctx, doc.Collection, maxAge)
		if err != nil {
			return nil, err
		}
		r, grown, err := s.fit(t, doc)
		switch {
		case err == nil && grown == nil && (t.exists || maxAge <= refuseFor):
			return r, nil
		case maxAge > refuseFor:
			maxAge = refuseFor
			continue
		case err != nil:
			return nil, err
		case changes == mostChanges:
			return nil, fmt.Errorf("the table %s keeps changing", t.name)
		case s.config.Host.DryRun:
			s.tables[t.name], s.tables[strings.Clone(doc.Collection)] = grown, grown
		default:
			if err := s.apply(ctx, t, s.anticipate(grown, doc.Collection, following)); err != nil {
				return nil, err
			}
			maxAge = 0
		}
		changes++
	}
}

// table needs s.mu. It reads the table again if what it knows is older than maxAge.
func (s *sink) table(ctx context.Context, collection string, maxAge time.Duration) (*table, error) {
	known := s.tables[collection]
	if known != nil && time.Since(known.read) < maxAge {
		return known, nil
	}
	t, err := s.readTable(ctx, collection)
	switch {
	case err != nil:
		return nil, err
	case known != nil && known.exists && !t.exists:
		return nil, connector.Vanished("the table "+known.name, "")
	case len(s.tables) >= maxTables:
		clear(s.tables)
	}
	s.tables[t.name], s.tables[strings.Clone(collection)] = t, t
	return t, nil
}

// current returns the table as it is now.
func (s *sink) current(ctx context.Context, collection string) (*table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table(ctx, collection, 0)
}

// fit returns the document's row, or else the table as it must first become. A document
// that would not fit even then is refused, so a bad record leaves no trace.
func (s *sink) fit(t *table, doc *connector.Document) (_ *row, grown *table, _ error) {
	if err := s.checkUsable(t); err != nil {
		return nil, nil, err
	}
	r, missing, err := s.shape(t, doc)
	switch {
	case doc.Delete || err != nil || t.exists && missing == nil:
		return r, nil, connector.BadRecord.Mark(err)
	case !t.exists && !s.autoCreate:
		return nil, nil, connector.Fatal.Mark(fmt.Errorf("the table %s does not exist; create it, or set %s=true", t.name, connector.AutoCreate.Name))
	case t.exists && !s.autoEvolve && !s.completes(t, missing):
		return nil, nil, connector.BadRecord.Mark(fmt.Errorf("the table %s has no column %q; add it, drop the field, or set %s=true",
			t.name, missing[0].Name, connector.AutoEvolve.Name))
	}
	grown, err = t.with(missing)
	if err == nil {
		_, _, err = s.shape(grown, doc)
	}
	return nil, grown, connector.BadRecord.Mark(err)
}

// completes reports whether the columns only finish a table that was created before a vector showed its length.
func (s *sink) completes(t *table, missing []*column) bool {
	return s.autoCreate && len(t.vectors()) == 0 && len(missing) == 1 && missing[0].Base == "vector"
}

// shape returns the document's row, which is whole unless columns are missing.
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
		case c == nil && f.Value.IsNull() && t.exists && !s.autoEvolve:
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
			if r.left == nil {
				r.left = make([]byte, len(t.columns))
			}
			r.left[c.position] = 1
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
	metadata, err := s.layout.pack(fields, names)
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

// idOf returns the value of the ID column. One of text or integers holds the key itself.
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
