package wholerow

import (
	"context"
	"encoding/binary"
	"slices"

	"vecsink/internal/pipeline/rowcodec"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/record"
)

// A row is one version of a key's row, in the row state or in a history.
type row struct {
	// Where and when its record is.
	partition int32
	offset    int64
	time      int64 // in milliseconds
	lsn       int64
	owner     owner
	// absence is set for a moved row that only says that the old key's row was not kept.
	absence absence
	// columns is empty if the record was unreadable, so that nothing is known of the row.
	columns []column
}

// An absence is stored, so its values may never change.
type absence uint8

const (
	present absence = iota
	absentUnseen
	absentSmall
)

// A column is what is known of one value.
type column struct {
	name  string
	state columnState
	// since is the offset from which the row has had this value, or has had this state.
	since int64
	// mayComeAsNull says that a null in a later update may stand for this value.
	mayComeAsNull bool
	// parts counts the entries that hold a large value apart from its row. So an update that leaves it alone does not write it again.
	parts int
	value record.Value // not yet loaded if parts is above 0

	// inPlace is for a column that was found in its key's own kept row, so that since and parts still hold.
	inPlace bool
}

// A columnState is stored, so its values may never change.
type columnState uint8

const (
	known columnState = iota
	// unknown is a value that may have changed unseen.
	unknown
	// inherited is a value from before all that was looked at.
	inherited
	// omitted is a placeholder, and nullOrOmitted a null that may be one. Only a history has these.
	omitted
	nullOrOmitted
)

// largeValueBytes is the size from which a value is stored apart.
const largeValueBytes = 512

func newRow(c *change) *row {
	m := c.message()
	return &row{partition: m.Partition, offset: m.Offset, time: m.Timestamp.UnixMilli(), lsn: c.event.LSN(), owner: c.owner}
}

func (r *row) belongsTo(o owner) bool { return r.owner.matches(o) }

// isLaterInDatabase reports whether an event with that LSN is one that Debezium has sent again.
func (r *row) isLaterInDatabase(lsn int64) bool { return lsn > 0 && r.lsn > lsn }

// afterDDL returns what the row says of a column of a later version, whose columns have these names.
// Debezium sends no event for a column that is added, dropped or renamed.
func (r *row) afterDDL(col column, name string, names []string, kind gapKind) column {
	isGone := func(c column) bool { return !slices.Contains(names, c.name) }
	_, had := r.column(name, 0)
	switch {
	case !slices.ContainsFunc(r.columns, isGone) && !had && r.columns != nil && kind != placeholderGap:
		return column{} // it was added, and so was null
	case !had:
		return col
	}
	// Columns keep their order. If a large one that is gone stood where this one now does, it may have been renamed to this.
	place := 0
	for _, other := range names[:slices.Index(names, name)] {
		if _, has := r.column(other, 0); has {
			place++
		}
	}
	for _, c := range r.columns {
		switch {
		case isGone(c) && place == 0 && (c.state != known || c.parts > 0 || c.value.Size() >= largeValueBytes) && kind == placeholderGap:
			return column{state: unknown}
		case !isGone(c) && c.name != name:
			place--
		}
	}
	return col
}

// hasColumnsOf reports whether the row has exactly the columns of the fields, as it nearly always does.
func (r *row) hasColumnsOf(fields []record.Field) bool {
	return slices.EqualFunc(r.columns, fields, func(c column, f record.Field) bool { return c.name == f.Name })
}

// column looks at the hint first, as a table's rows have their columns in one order.
func (r *row) column(name string, hint int) (column, bool) {
	if hint >= len(r.columns) || r.columns[hint].name != name {
		hint = slices.IndexFunc(r.columns, func(c column) bool { return c.name == name })
	}
	if hint < 0 {
		return column{state: unknown}, false
	}
	return r.columns[hint], true
}

func (r *row) code(c *rowcodec.Coder) {
	rowcodec.CodeInt(c, &r.partition)
	rowcodec.CodeInt(c, &r.offset)
	rowcodec.CodeInt(c, &r.time)
	rowcodec.CodeInt(c, &r.lsn)
	c.String(&r.owner.table)
	c.String(&r.owner.tenant)
	c.String(&r.owner.id)
	rowcodec.CodeInt(c, &r.absence)
	rowcodec.CodeList(c, &r.columns, func(c *rowcodec.Coder, col *column) {
		c.String(&col.name)
		rowcodec.CodeInt(c, &col.state)
		rowcodec.CodeInt(c, &col.since)
		c.Bool(&col.mayComeAsNull)
		rowcodec.CodeInt(c, &col.parts)
		if col.state == known && col.parts == 0 {
			c.Value(&col.value)
		}
	})
}

func decodeRow(key string, data []byte) (*row, error) {
	r, c := new(row), rowcodec.NewReader(data)
	r.code(c)
	return r, damaged(key, c.Err())
}

// getRow returns nil if there is none.
func getRow(ctx context.Context, get getter, key string) (*row, error) {
	data, err := get(ctx, key)
	if err != nil || data == nil {
		return nil, err
	}
	return decodeRow(key, data)
}

// load fetches a value that is stored apart. It reports false if that is not the one that the row
// refers to, as when a crash fell between writing the two.
func (col *column) load(ctx context.Context, get getter, rowKey string) (bool, error) {
	var encoded []byte
	for part := range col.parts {
		data, err := get(ctx, valueKey(rowKey, col.name, part))
		since, size := binary.Varint(data)
		if err != nil || size <= 0 || since != col.since {
			return false, err
		}
		if part == 0 {
			encoded = data[size:]
		} else {
			encoded = append(slices.Clip(encoded), data[size:]...)
		}
	}
	if encoded == nil {
		return true, nil
	}
	c := rowcodec.NewReader(encoded)
	c.Value(&col.value)
	return true, damaged(rowKey, c.Err())
}

// A rowWriter makes the entries that store rows.
type rowWriter struct{ coder rowcodec.Coder }

// put appends the entries that make next the row under the key. Columns whose parts are above 0
// are stored there already. Either row may be nil. Values come before the row that refers to them.
func (w *rowWriter) put(entries []rowstore.Entry, key string, previous, next *row) []rowstore.Entry {
	var encoded []byte
	if next != nil {
		for i := range next.columns {
			if col := &next.columns[i]; col.state == known && col.parts == 0 && col.value.Size() >= largeValueBytes {
				entries = w.putValue(entries, key, col)
			}
		}
		w.coder.Reset()
		next.code(&w.coder)
		encoded = slices.Clone(w.coder.Written())
	}
	if next != nil || previous != nil {
		entries = append(entries, rowstore.Entry{Key: key, Value: encoded})
	}
	if previous == nil {
		return entries
	}
	for i, old := range previous.columns {
		var current column
		if next != nil && old.parts > 0 {
			current, _ = next.column(old.name, i)
		}
		for part := current.parts; part < old.parts; part++ {
			entries = append(entries, rowstore.Entry{Key: valueKey(key, old.name, part)})
		}
	}
	return entries
}

func (w *rowWriter) putValue(entries []rowstore.Entry, rowKey string, col *column) []rowstore.Entry {
	w.coder.Reset()
	w.coder.Value(&col.value)
	for part := range slices.Chunk(w.coder.Written(), rowstore.MaxValueBytes) {
		data := binary.AppendVarint(make([]byte, 0, binary.MaxVarintLen64+len(part)), col.since)
		entries = append(entries, rowstore.Entry{Key: valueKey(rowKey, col.name, col.parts), Value: append(data, part...)})
		col.parts++
	}
	return entries
}
