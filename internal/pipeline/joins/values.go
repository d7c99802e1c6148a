package joins

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"vecsink/internal/fieldnames"
	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// RowIn returns the row that a record has: a change event's new row, or else the record's value. It shares the record's fields.
func RowIn(r *record.Record) record.Value {
	if event := debezium.EventIn(r.Value); event.Op != "" {
		return event.After
	}
	return r.Value
}

// keyOf returns the join key that the fields have in a row. It is empty if one is null or missing,
// as such a row matches nothing. Numbers match by value, whatever their type, and so does a number's text.
func (j *Join) keyOf(columns record.Value, fields []string) joinKey {
	var text []byte
	for _, name := range fields {
		v, _ := columns.Lookup(name)
		if v.IsNull() {
			return ""
		}
		part := canonical(v)
		text = append(strconv.AppendInt(text, int64(len(part)), 10), ':')
		text = append(text, part...)
	}
	return joinKey(j.Name + "/" + hashOf(text))
}

func canonical(v record.Value) string {
	if v.IsNumber() && v.Kind() != record.KindInt {
		if exact, ok := v.Exact(); ok {
			return exact.RatString()
		}
	}
	return v.Text()
}

// linksFor returns the links of one of a topic's rows.
func (c *Config) linksFor(topic string, columns record.Value) (links []link) {
	for _, j := range c.Joins {
		if j.parentTopic == topic {
			if key := j.keyOf(columns, j.ParentOn); key != "" {
				links = append(links, link{side: parentSide, key: key})
			}
		}
		if j.Topic == topic {
			if key := j.keyOf(columns, j.On); key != "" {
				links = append(links, link{childSide, key, j.shown(columns)})
			}
		}
	}
	return links
}

// shown returns a hash of all in a joined row that can change a document.
func (j *Join) shown(columns record.Value) string {
	parts := []record.Value{record.Struct(j.keep(columns))}
	for _, by := range j.Order {
		v, _ := columns.Lookup(by.Field)
		parts = append(parts, v)
	}
	text := record.List(parts).Text()
	for _, child := range j.children {
		text += " " + string(child.keyOf(columns, child.ParentOn))
	}
	return hashOf([]byte(text))
}

// keep returns a copy of the fields that the join keeps.
func (j *Join) keep(columns record.Value) []record.Field {
	return slices.DeleteFunc(slices.Clone(columns.Fields()), func(f record.Field) bool {
		return len(j.Fields) > 0 && !slices.Contains(j.Fields, f.Name)
	})
}

// checkFields fails if a row shows that a join names a field wrongly. A row that has all its table's columns
// must have the fields to match on. The other fields may be columns that were added after the row was written.
func (c *Config) checkFields(topic string, columns record.Value, hasAllFields bool) error {
	check := func(j *Join, key string, names []string, required bool) error {
		for _, name := range fieldnames.Missing(columns, names) {
			if err := fieldnames.Misspelt(Prefix(j.Name)+key, name, names, columns); err != nil {
				return err
			}
			if required {
				return fmt.Errorf("%s names the field %q, which this row lacks; it has: %s", Prefix(j.Name)+key, name, fieldnames.List(columns))
			}
		}
		return nil
	}
	var err error
	for _, j := range c.Joins {
		if j.parentTopic == topic {
			err = cmp.Or(err, check(j, onKey, j.ParentOn, hasAllFields))
		}
		if j.Topic != topic {
			continue
		}
		err = cmp.Or(err, check(j, onKey, j.On, hasAllFields), check(j, fieldsKey, j.Fields, false))
		for _, by := range j.Order {
			err = cmp.Or(err, check(j, orderKey, []string{by.Field}, false))
		}
	}
	return err
}

// compare orders two of the join's rows.
func (j *Join) compare(a, b match) int {
	for _, by := range j.Order {
		x, _ := a.columns.Lookup(by.Field)
		y, _ := b.columns.Lookup(by.Field)
		order := compareValues(x, y)
		if by.Descending && !x.IsNull() && !y.IsNull() {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Or(compareValues(a.key, b.key), strings.Compare(a.id, b.id))
}

// compareValues is a total order: numbers by value, times by time, text by bytes, objects field by field, and null last.
func compareValues(a, b record.Value) int {
	if order := cmp.Compare(rank(a), rank(b)); order != 0 {
		return order
	}
	switch {
	case a.Kind() == record.KindInt && b.Kind() == record.KindInt:
		return cmp.Compare(a.Int(), b.Int())
	case a.IsNumber():
		x, xIsExact := a.Exact()
		y, yIsExact := b.Exact()
		if xIsExact && yIsExact {
			return x.Cmp(y)
		}
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind() == record.KindDate, a.Kind() == record.KindTimestamp:
		return a.Instant().Compare(b.Instant())
	case a.Kind() == record.KindTime:
		return cmp.Compare(a.SinceMidnight(), b.SinceMidnight())
	case a.Kind() == record.KindStruct:
		return slices.CompareFunc(a.Fields(), b.Fields(), func(x, y record.Field) int { return compareValues(x.Value, y.Value) })
	default:
		return strings.Compare(a.Text(), b.Text())
	}
}

// rank orders values of different kinds.
func rank(v record.Value) record.Kind {
	switch {
	case v.IsNull():
		return record.KindStruct + 1
	case v.IsNumber():
		return record.KindInt
	default:
		return v.Kind()
	}
}
