package wholerow

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"vecsink/internal/pipeline/rowcodec"
	"vecsink/internal/pipeline/rowstore"
)

// In the row state a row is one entry, and each of its large values is one or more further entries.
// Each of those starts with the partition and offset at which the value was set, which ties it to the row that refers to it.
// A row's own entry is written last. So if a write is cut short, the old row still leads to the values that are to be removed.

// largeValueBytes is the size from which a value is stored apart from its row.
const largeValueBytes = 512

// code writes or reads the row's own entry.
func (r *row) code(c *rowcodec.Coder) {
	rowcodec.CodeInt(c, &r.partition)
	rowcodec.CodeInt(c, &r.offset)
	rowcodec.CodeInt(c, &r.time)
	rowcodec.CodeInt(c, &r.lsn)
	c.String(&r.identity.table)
	c.String(&r.identity.tenant)
	c.String(&r.identity.id)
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
	return r, rowstore.Damaged(key, c.Err())
}

// getRow returns nil if there is none.
func getRow(ctx context.Context, state getter, key string) (*row, error) {
	data, err := state.get(ctx, key)
	if err != nil || data == nil {
		return nil, err
	}
	return decodeRow(key, data)
}

// load fetches the value of one of the row's columns if that is stored apart. It reports false if the stored value
// belongs to another version of the row, as when a crash fell between writing the two.
func (r *row) load(ctx context.Context, state getter, rowKey string, col *column) (bool, error) {
	if col.parts == 0 {
		return true, nil
	}
	var encoded []byte
	header := r.valueHeader(col)
	for part := range col.parts {
		data, err := state.get(ctx, valueKey(rowKey, col.name, part))
		data, matches := bytes.CutPrefix(data, header)
		if err != nil || !matches {
			return false, err
		}
		if part == 0 {
			encoded = slices.Clip(data)
		} else {
			encoded = append(encoded, data...)
		}
	}
	c := rowcodec.NewReader(encoded)
	c.Value(&col.value)
	return true, rowstore.Damaged(rowKey, c.Err())
}

func (r *row) valueHeader(col *column) []byte {
	header := binary.AppendVarint(make([]byte, 0, 2*binary.MaxVarintLen64), int64(r.partition))
	return binary.AppendVarint(header, col.since)
}

// A rowEncoder makes the entries that save rows. It reuses its buffer, so it is for one goroutine.
type rowEncoder struct{ coder rowcodec.Coder }

// appendSave appends the entries that replace previous, which may be nil, by next. A column of next
// whose parts are above 0 is stored already.
func (e *rowEncoder) appendSave(entries []rowstore.Entry, key string, previous, next *row) []rowstore.Entry {
	for i := range next.columns {
		if col := &next.columns[i]; col.state == known && col.parts == 0 && col.value.Size() >= largeValueBytes {
			entries = e.appendValue(entries, key, next.valueHeader(col), col)
		}
	}
	e.coder.Reset()
	next.code(&e.coder)
	entries = appendUnusedParts(entries, key, previous, next)
	return append(entries, rowstore.Entry{Key: key, Value: slices.Clone(e.coder.Written())})
}

// appendValue also sets the column's parts.
func (e *rowEncoder) appendValue(entries []rowstore.Entry, rowKey string, header []byte, col *column) []rowstore.Entry {
	e.coder.Reset()
	e.coder.Value(&col.value)
	for part := range slices.Chunk(e.coder.Written(), rowstore.MaxValueBytes) {
		entries = append(entries, rowstore.Entry{Key: valueKey(rowKey, col.name, col.parts), Value: bytes.Join([][]byte{header, part}, nil)})
		col.parts++
	}
	return entries
}

// appendRemoval appends the entries that remove a row, if it is not nil, with its values.
func appendRemoval(entries []rowstore.Entry, key string, r *row) []rowstore.Entry {
	if r == nil {
		return entries
	}
	entries = appendUnusedParts(entries, key, r, new(row))
	return append(entries, rowstore.Entry{Key: key})
}

// appendUnusedParts appends deletes for the parts that previous refers to and next does not.
func appendUnusedParts(entries []rowstore.Entry, key string, previous, next *row) []rowstore.Entry {
	if previous == nil {
		return entries
	}
	for i, old := range previous.columns {
		if old.parts == 0 {
			continue
		}
		current, _ := next.column(old.name, i)
		for part := current.parts; part < old.parts; part++ {
			entries = append(entries, rowstore.Entry{Key: valueKey(key, old.name, part)})
		}
	}
	return entries
}
