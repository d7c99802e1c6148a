package joins

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"vecsink/connector"
	"vecsink/internal/fieldnames"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/record"
)

// A Change is what one record does to its row.
type Change struct {
	message *record.Message
	key     string // in the state; "" if the record changes no row
	row     *row
}

var errNoKey = errors.New("the record has no key, and a join needs one to tell which row it changes")

// objectSchema stands for a joined row's own schema, which would repeat those of its fields.
var objectSchema = &record.Schema{Type: record.TypeStruct, Optional: true}

// ChangeOf returns the change of a record whose row is whole, or why that is a bad record.
// gaps names the columns that its message may have left out.
func (c *Config) ChangeOf(r *record.Record, gaps []string) (Change, error) {
	m, event, columns := r.Origin, debezium.EventIn(r.Value), RowIn(r)
	if event.Op == debezium.Truncate { // only one that the connector ignores comes this far
		return Change{message: m}, nil
	}
	key := debezium.KeyText(r.Key)
	if key == "" {
		return Change{}, connector.BadRecord.Mark(errNoKey)
	}
	change := Change{m, rowKey(m.Topic, key), &row{partition: m.Partition, offset: m.Offset, timestamp: m.Timestamp}}
	if r.Retracted || columns.IsNull() || m.Topic != c.Main && isMarkedDeleted(columns) {
		return change, nil
	}
	if columns.Kind() != record.KindStruct {
		return Change{}, connector.BadRecord.Mark(fmt.Errorf("a join needs rows with fields, but this is %s", columns.Describe()))
	}
	if err := c.checkFields(m.Topic, columns, event.Op != "" || r.HasAllFields || fieldnames.IsDeclared(columns)); err != nil {
		return Change{}, connector.BadRecord.Mark(err)
	}
	change.row.links = c.linksFor(m.Topic, columns)
	b := &body{key: r.Key, columns: columns, message: record.Message{Key: m.Key}}
	if m.Topic == c.Main {
		filled := slices.DeleteFunc(slices.Clone(columns.Fields()), func(f record.Field) bool { return !slices.Contains(gaps, f.Name) })
		b = &body{columns: record.Struct(filled), message: *m, hasAllFields: r.HasAllFields}
	} else if fieldnames.IsDeclared(columns) {
		b.columns = columns.WithSchema(objectSchema)
	}
	if event.Op != "" {
		b.table, b.position = event.Table(), event.Position()
	}
	change.row.setBody(b)
	return change, nil
}

// isMarkedDeleted reports whether a row is what ExtractNewRecordState makes of a delete in its rewrite mode.
func isMarkedDeleted(columns record.Value) bool {
	mark, _ := columns.Get("__deleted")
	return mark.Str() == "true" || mark.Bool()
}

// outdates reports whether a saved row is newer than one that is read later. Between partitions the timestamps
// decide, as they do for documents. Within one they must agree with the offsets, which may have started over.
func (r *row) outdates(later *row) bool {
	if later.partition < 0 || r.partition < 0 || r.truncated { // a truncate's delete has no place in the log
		return false
	}
	if r.partition != later.partition {
		return r.timestamp.After(later.timestamp) && !later.timestamp.IsZero()
	}
	return r.offset > later.offset && !r.timestamp.Before(later.timestamp)
}

// A batch is the net effect of some changes. It has one value for each key, so writing it twice does no harm.
type batch []*update

// An update replaces a row. The row before is empty if the state had none.
type update struct {
	key           string
	before, after *row
}

func (s state) newBatch(ctx context.Context, changes []Change) (b batch, _ error) {
	byKey := make(map[string]*update, len(changes))
	for _, c := range changes {
		if c.key == "" {
			continue
		}
		u := byKey[c.key]
		if u == nil {
			saved, err := s.row(ctx, c.key)
			if err != nil {
				return nil, err
			}
			if saved == nil {
				saved = &row{}
			}
			u = &update{c.key, saved, saved}
			byKey[c.key], b = u, append(b, u)
		}
		switch {
		case c.row.partition < 0 && c.message.Topic == s.Main && u.after.hasBody():
			marked := *u.after
			marked.links, marked.truncated = nil, true
			u.after = &marked
		case !u.after.outdates(c.row):
			u.after = c.row
		}
	}
	return slices.DeleteFunc(b, func(u *update) bool { return u.after == u.before }), nil
}

// changedKeys returns the join keys under which documents must show something else after the batch.
func (b batch) changedKeys() (keys []joinKey) {
	addMissing := func(links, from []link) {
		for _, l := range links {
			if l.side == childSide && !slices.Contains(from, l) {
				keys = append(keys, l.key)
			}
		}
	}
	for _, u := range b {
		addMissing(u.before.links, u.after.links)
		addMissing(u.after.links, u.before.links)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// appendEntries puts each row after the parts and links that it needs, and before the deletes of those
// that it no longer does. So a write that is cut off anywhere leaves every row whole, and findable.
func (b batch) appendEntries(entries []rowstore.Entry) []rowstore.Entry {
	for _, u := range b {
		id, before, after := idIn(u.key), u.before, u.after
		newParts := after.bodyHash != before.bodyHash
		for part := 0; newParts && part < after.parts; part++ {
			entries = append(entries, rowstore.Entry{Key: after.partKey(u.key, part), Value: after.body[part*partSize : min(len(after.body), (part+1)*partSize)]})
		}
		for _, l := range after.links {
			if !before.has(l.side, l.key) || before.partition != after.partition {
				entries = append(entries, rowstore.Entry{Key: l.entryKey(id), Value: partitionValue(after.partition)})
			}
		}
		entries = append(entries, rowstore.Entry{Key: u.key, Value: encode(after.code)})
		for _, l := range before.links {
			if !after.has(l.side, l.key) {
				entries = append(entries, rowstore.Entry{Key: l.entryKey(id)})
			}
		}
		for part := 0; newParts && part < before.parts; part++ {
			entries = append(entries, rowstore.Entry{Key: before.partKey(u.key, part)})
		}
	}
	return entries
}

// A batchWriter writes any number of updates that need no notices, a bounded batch at a time. It needs Task.writing.
type batchWriter struct {
	task  *Task
	batch batch
	bytes int
}

func (w *batchWriter) add(ctx context.Context, u *update) error {
	w.batch = append(w.batch, u)
	w.bytes += len(u.before.body)
	if w.bytes < workBytes {
		return nil
	}
	return w.flush(ctx)
}

func (w *batchWriter) flush(ctx context.Context) error {
	entries := w.batch.appendEntries(nil)
	w.batch, w.bytes = nil, 0
	return w.task.write(ctx, entries)
}
