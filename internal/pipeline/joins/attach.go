package joins

import (
	"context"
	"fmt"
	"slices"

	"vecsink/connector"
	"vecsink/internal/limits"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/record"
)

// A match is a joined row that has a wanted join key.
type match struct {
	id   string
	size int
	*body
}

// A walk finds the joined rows of one main row.
type walk struct {
	state
	bytes int // of the rows that it has kept
	// visit, if set, is told each join key that is looked up, and the fields that it gives.
	visit func(joinKey, record.Value)
}

// attach gives a main row its joined fields, and returns about how many bytes they take.
// After an error the record is unchanged.
func (w *walk) attach(ctx context.Context, r *record.Record) (bytes int, err error) {
	columns := RowIn(r)
	if r.Retracted || columns.Kind() != record.KindStruct {
		return 0, nil
	}
	fields, err := w.addFields(ctx, w.roots, columns, slices.Clone(columns.Fields()))
	if err != nil {
		return 0, err
	}
	joined := record.Struct(fields).WithSchema(columns.Schema())
	if event := debezium.EventIn(r.Value); event.Op != "" {
		event.SetAfter(joined)
	} else {
		r.Value = joined
	}
	return w.bytes, nil
}

// addFields adds a field for each of the joins on a row. It replaces a column of the same name.
func (w *walk) addFields(ctx context.Context, joins []*Join, columns record.Value, fields []record.Field) ([]record.Field, error) {
	for _, j := range joins {
		key := j.keyOf(columns, j.ParentOn)
		v, err := w.valueOf(ctx, j, key)
		if err != nil {
			return nil, err
		}
		if w.visit != nil {
			w.visit(key, v)
		}
		if i := record.Index(fields, j.Name); i >= 0 {
			fields[i].Value = v
		} else {
			fields = append(fields, record.Field{Name: j.Name, Value: v})
		}
	}
	return fields, nil
}

func (w *walk) valueOf(ctx context.Context, j *Join, key joinKey) (record.Value, error) {
	matches, err := w.matches(ctx, j, key)
	if err != nil {
		return record.Value{}, err
	}
	items := make([]record.Value, len(matches))
	for i, m := range matches {
		fields, err := w.addFields(ctx, j.children, m.columns, j.keep(m.columns))
		if err != nil {
			return record.Value{}, err
		}
		items[i] = record.Struct(fields).WithSchema(m.columns.Schema())
	}
	switch {
	case j.Many:
		return record.List(items), nil
	case len(items) == 0:
		return record.Value{}, nil
	default:
		return items[0], nil
	}
}

// matches returns the join's rows for a key, in order and up to its limit. It holds at most twice that many, and a page.
func (w *walk) matches(ctx context.Context, j *Join, key joinKey) (found []match, err error) {
	if key == "" {
		return nil, nil
	}
	limit := j.Limit
	if !j.Many {
		limit = 1
	}
	trim := func() {
		slices.SortFunc(found, j.compare)
		for limit > 0 && len(found) > limit {
			w.bytes -= found[len(found)-1].size
			found = slices.Delete(found, len(found)-1, len(found))
		}
	}
	err = w.scan(ctx, linksOf(childSide, key), "", func(e rowstore.Entry) error {
		id := idIn(e.Key)
		r, err := w.row(ctx, rowsOf(j.Topic)+id)
		if err != nil || r == nil || !r.has(childSide, key) {
			return err
		}
		b, err := w.body(ctx, rowsOf(j.Topic)+id, r)
		if err != nil {
			return err
		}
		found = append(found, match{id, len(r.body), b})
		w.bytes += len(r.body)
		if limit > 0 && (len(found) > 2*limit+pageSize || w.bytes > limits.MaxBytes) {
			trim()
		}
		if w.bytes > limits.MaxBytes {
			return connector.BadRecord.Mark(fmt.Errorf("its joined rows are larger than the limit of %d MiB; set %s", limits.MaxBytes>>20, Prefix(j.Name)+limitKey))
		}
		return nil
	})
	trim()
	return found, err
}
