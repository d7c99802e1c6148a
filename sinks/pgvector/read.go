package pgvector

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

func (s *sink) Property(collection, field string) string {
	t, known := s.schemas.Cached(collection)
	if !known {
		t = s.newTable(identifier(collection), s.framework.columns(s.idColumn))
	}
	switch c := t.find(field); {
	case c != nil:
		return c.Name
	case t.metadata != nil:
		return field
	default:
		return t.columnName(field)
	}
}

// stored returns the table as it is now, or nil if there is none to read.
func (s *sink) stored(ctx context.Context, collection string) (*table, error) {
	t, err := s.Describe(ctx, collection)
	if err != nil || !t.exists {
		return nil, err
	}
	return t, s.checkUsable(t)
}

func (s *sink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	objects := make([]*connector.Object, len(docs))
	byTable := map[string][]int{}
	for i, doc := range docs {
		byTable[doc.Collection] = append(byTable[doc.Collection], i)
	}
	for name, indexes := range byTable {
		t, err := s.stored(ctx, name)
		if err != nil {
			return nil, err
		}
		if t == nil {
			continue
		}
		var wanted []*row
		places := map[string][]int{}
		for _, i := range indexes {
			if id, err := t.idOf(docs[i]); err == nil { // no row has an ID that does not fit
				r := &row{cells: []cell{{position: t.id.position, value: id}}}
				wanted, places[id.Text()] = append(wanted, r), append(places[id.Text()], i)
			}
		}
		if wanted == nil {
			continue
		}
		var st statement
		st.sql = t.selection(true, "NULL") + " WHERE " + t.among(&st, wanted)
		found, _, err := s.objects(ctx, t, st)
		if err != nil {
			return nil, err
		}
		for j := range found {
			for _, i := range places[found[j].ID] {
				objects[i] = &found[j]
			}
		}
	}
	return objects, nil
}

func (s *sink) Scan(ctx context.Context, collection, _ string, visit func([]connector.Object) error) error {
	t, err := s.stored(ctx, collection)
	if t == nil || err != nil {
		return err
	}
	var page []connector.Object
	for {
		st, id := statement{sql: t.selection(true, "NULL")}, "t."+quote(t.id.Name)
		if page != nil {
			st.sql += " WHERE " + id + " > " + st.text(page[len(page)-1].ID)
		}
		st.sql += " ORDER BY " + id + " LIMIT 500"
		page, _, err = s.objects(ctx, t, st)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(slices.Clone(page)); err != nil {
			return err
		}
	}
}

// selection returns a SELECT of each column as JSON, followed by the expression last.
func (t *table) selection(vectors bool, last string) string {
	cells := make([]string, len(t.columns))
	for i, c := range t.columns {
		switch name := "t." + quote(c.Name); {
		case c.Generated, c.role == vectorRole && !vectors:
			cells[i] = "NULL"
		case c.role == vectorRole:
			cells[i] = name
		default:
			cells[i] = "to_json(" + name + c.exactCast() + ")"
		}
	}
	return "SELECT " + strings.Join(cells, ", ") + ", " + last + " FROM " + t.sql + " t"
}

// objects runs statements of which the last is a selection. It returns the objects, and the value of the
// selection's extra expression for each.
func (s *sink) objects(ctx context.Context, t *table, statements ...statement) (objects []connector.Object, lasts []string, _ error) {
	rows, err := s.query(ctx, statements...)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the table %s: %w", t.name, err)
	}
	for _, texts := range rows {
		cells := make([]record.Value, len(t.columns))
		for i, c := range t.columns {
			cells[i], err = c.parse(texts[i])
			if err != nil {
				return nil, nil, connector.Fatal.Mark(fmt.Errorf("reading the column %q of %s: %w", c.Name, t.name, err))
			}
		}
		object, err := s.object(t, cells)
		if err != nil {
			return nil, nil, connector.Fatal.Mark(fmt.Errorf("reading the row %s of %s: %w", object.ID, t.name, err))
		}
		objects = append(objects, object)
		lasts = append(lasts, string(texts[len(t.columns)]))
	}
	return objects, lasts, nil
}

func (c *column) parse(text []byte) (record.Value, error) {
	if text == nil {
		return record.Value{}, nil
	}
	v, err := (&jsonvalue.Decoder{LongNumbers: true}).Decode(text)
	if err != nil || c.role == vectorRole || c.kind == jsonKind {
		return v, err
	}
	switch c.kind {
	case bytesKind:
		v = c.mapItems(v, unhex)
	case dateKind, instantKind, localTimeKind:
		v = c.mapItems(v, parseInstant)
	}
	if fitted, err := c.fit(v); err == nil { // others may have written what a record cannot hold, such as an array of arrays
		v = fitted
	}
	return v, nil
}

func unhex(v record.Value) record.Value {
	if digits, ok := strings.CutPrefix(v.Str(), `\x`); ok {
		if data, err := hex.DecodeString(digits); err == nil {
			return record.Bytes(data)
		}
	}
	return v
}

// mapItems returns a cell with change applied to its value or, in an array, to each item.
func (c *column) mapItems(v record.Value, change func(record.Value) record.Value) record.Value {
	if !c.List || v.Kind() != record.KindList {
		return change(v)
	}
	items := values.Items(v)
	for i := range items {
		items[i] = change(items[i])
	}
	return record.List(items)
}

// fieldValue returns a cell as the value of an object's field.
func (c *column) fieldValue(v record.Value) record.Value {
	switch c.kind {
	case jsonKind:
		return c.mapItems(v, jsonValue)
	case dateKind, instantKind, localTimeKind:
		return c.mapItems(v, values.SpellInfinity)
	default:
		return v
	}
}

// object returns the object that a row holds. It leaves out the columns that the server fills, since no record
// determines those.
func (s *sink) object(t *table, cells []record.Value) (o connector.Object, err error) {
	o = connector.Object{Collection: t.name, ID: cells[t.id.position].Text()}
	if t.metadata != nil {
		o.Fields, err = unpack(cells[t.text.position], cells[t.metadata.position])
	}
	for i, c := range t.columns {
		switch {
		case cells[i].IsNull():
		case c.role == fieldRole && !c.automatic:
			o.Fields = append(o.Fields, record.Field{Name: c.Name, Value: c.fieldValue(cells[i])})
		case c.role == vectorRole:
			dense, invalid := cells[i].Vector()
			o.Vectors = append(o.Vectors, connector.Vector{Name: s.defaultVector.VectorName(c.Name), Dense: dense})
			err = errors.Join(err, invalid)
		}
	}
	if t.metadata != nil {
		o.Fields = record.Distinct(o.Fields)
	}
	return o, err
}

func (s *sink) Preview(_ context.Context, doc *connector.Document) ([]connector.Object, error) {
	if doc.Delete {
		return nil, nil
	}
	r := doc.Prepared.(*row)
	o, err := s.object(r.table, r.values())
	return []connector.Object{o}, err
}

func (s *sink) Layout(ctx context.Context, collection string) (columns []connector.Column, _ error) {
	t, err := s.schemas.Refresh(ctx, collection)
	if err != nil || !t.exists {
		return nil, err
	}
	for _, c := range t.columns {
		columns = append(columns, connector.Column{Name: c.Name, Type: c.Declared})
	}
	return columns, nil
}
