package pgvector

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/internal/batches"
)

// maxRequestBytes keeps a statement far below the 1 GB of a message, and the server's memory small.
const maxRequestBytes = 16 << 20

// nullBytes estimates the memory that a null takes in a request and its copies.
const nullBytes = 16

// errChanged says that the table has changed since the rows were encoded. Writing them could leave old values
// in columns that another task has added.
var errChanged = errors.New("the table's columns have changed")

func (s *sink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	w := write{sink: s, batch: batch, rows: make([]*row, len(batch)), failed: map[int]error{}}
	var names []string
	byTable := map[string][]int{}
	for i, doc := range batch {
		w.rows[i] = doc.Prepared.(*row)
		if byTable[doc.Collection] == nil {
			names = append(names, doc.Collection)
		}
		byTable[doc.Collection] = append(byTable[doc.Collection], i)
	}
	for _, name := range names {
		if err := w.toTable(ctx, name, byTable[name]); err != nil {
			return nil, fmt.Errorf("writing to the table %s: %w", name, err)
		}
	}
	return w.failed, nil
}

type write struct {
	*sink
	batch  []*connector.Document
	rows   []*row
	failed map[int]error
}

func (w *write) toTable(ctx context.Context, name string, indexes []int) (err error) {
	const attempts = 20 // other tasks may be adding columns
	t := w.rows[indexes[len(indexes)-1]].table
	for range attempts {
		err = w.refit(ctx, t, indexes)
		if err == nil {
			indexes = slices.DeleteFunc(indexes, func(i int) bool { return w.failed[i] != nil })
			err = w.send(ctx, t, indexes)
		}
		if !errors.Is(err, errChanged) && connector.ClassOf(err, connector.Transient) != connector.Fatal {
			return err
		}
		// A column that was dropped gives a fatal error too.
		now, lookupErr := w.schemas.Refresh(ctx, name)
		if lookupErr != nil {
			return lookupErr
		}
		if now.version == t.version && !errors.Is(err, errChanged) {
			return err
		}
		t = now
	}
	return connector.Finished(err)
}

// refit encodes again the rows that were made for another version of the table.
func (w *write) refit(ctx context.Context, t *table, indexes []int) error {
	for _, i := range indexes {
		if w.rows[i].table.version == t.version {
			continue
		}
		r, err := w.schemas.Prepare(ctx, w.batch[i])
		switch {
		case connector.IsRecordsFault(err):
			w.failed[i] = err
		case err != nil:
			return err
		case r.table.version != t.version:
			return errChanged
		default:
			w.rows[i] = r
		}
	}
	return nil
}

func (w *write) send(ctx context.Context, t *table, indexes []int) error {
	for part := range batches.Split(indexes, maxRequestBytes, func(i int) int { return w.rows[i].size + nullBytes*len(t.columns) }) {
		err := batches.Send(part, w.failed, func(indexes []int) error {
			return w.transact(ctx, func(run runner) error { return w.change(run, t, indexes) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// change sends the documents' statements in one round trip, and checks what they did.
func (w *write) change(run runner, t *table, indexes []int) error {
	upserts, deletes := w.group(indexes)
	if !t.exists { // so there are only deletes, with nothing to delete
		deletes = nil
	}
	var statements []statement
	if deletes != nil {
		statements = append(statements, t.delete(deletes), t.deleteCheck(deletes))
	}
	firstUpsert := len(statements)
	for _, rows := range upserts {
		statements = append(statements, t.upsert(rows))
	}
	// The version is checked last, when the statements before have locked the table against changes.
	results, err := run(append(statements, t.versionCheck())...)
	if err != nil {
		return err
	}
	if string(lastRows(results)[0][0]) != t.version {
		return errChanged
	}
	if deletes != nil {
		if err := t.checkDeleted(int64(len(deletes)), results[0].CommandTag.RowsAffected(), results[1].Rows[0]); err != nil {
			return err
		}
	}
	for i, rows := range upserts {
		if results[firstUpsert+i].CommandTag.RowsAffected() == int64(len(rows)) {
			continue
		}
		if err := t.checkUpserted(run, rows); err != nil {
			return err
		}
	}
	return nil
}

// group sorts rows by statement. Upserts share one if they leave the same columns to the server.
func (w *write) group(indexes []int) (upserts [][]*row, deletes []*row) {
	groupOf := map[string]int{}
	for _, i := range indexes {
		r := w.rows[i]
		if w.batch[i].Delete {
			deletes = append(deletes, r)
			continue
		}
		group, known := groupOf[string(r.serverFilled)]
		if !known {
			group = len(upserts)
			groupOf[string(r.serverFilled)] = group
			upserts = append(upserts, nil)
		}
		upserts[group] = append(upserts[group], r)
	}
	return upserts, deletes
}

func (t *table) delete(rows []*row) (st statement) {
	st.sql = "DELETE FROM " + t.sql + " WHERE " + t.among(&st, rows)
	return st
}

// among returns a condition that matches the rows' IDs.
func (t *table) among(st *statement, rows []*row) string {
	return quote(t.id.Name) + " = ANY(" + t.array(st, t.id, rows) + ")"
}

// upsert takes rows that leave the same columns to the server.
func (t *table) upsert(rows []*row) (st statement) {
	columns, cells, source := t.sent(&st, rows)
	var names, updates []string
	for _, c := range columns {
		name := quote(c.Name)
		names = append(names, name)
		if c != t.id {
			updates = append(updates, name+" = excluded."+name)
		}
	}
	action := "NOTHING"
	if updates != nil {
		action = "UPDATE SET " + strings.Join(updates, ", ")
	}
	st.sql = fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s ON CONFLICT (%s) DO %s", t.sql,
		strings.Join(names, ", "), strings.Join(cells, ", "), source, quote(t.id.Name), action)
	return st
}

// sent adds the rows to the statement, as one binary array for each column. It returns the columns
// that they write, an expression for each one's cell, and the FROM item that those refer to.
func (t *table) sent(st *statement, rows []*row) (columns []*column, cells []string, source string) {
	used := make([]bool, len(t.columns))
	for _, r := range rows {
		for _, x := range r.cells {
			used[x.position] = true
		}
	}
	var arrays, aliases []string
	for _, c := range t.columns {
		if c.Generated || rows[0].serverFilled != nil && rows[0].serverFilled[c.position] != 0 {
			continue
		}
		columns = append(columns, c)
		if !used[c.position] {
			cells = append(cells, "NULL::"+c.Type)
			continue
		}
		alias := "c" + strconv.Itoa(c.position)
		aliases = append(aliases, alias)
		arrays = append(arrays, t.array(st, c, rows))
		cells = append(cells, "sent."+alias+c.exactCast()+"::"+c.Type)
	}
	return columns, cells, "unnest(" + strings.Join(arrays, ", ") + ") AS sent(" + strings.Join(aliases, ", ") + ")"
}

// array adds the column's cells as a parameter, in the form of PostgreSQL's array_recv.
func (t *table) array(st *statement, c *column, rows []*row) string {
	wire, put, room := c.kind.wire, c.kind.put, 24
	switch {
	case c.role == vectorRole:
		wire = wireType{t.extension + ".vector", t.vectorOID}
		put = putVector
		room = 8 + 4*max(c.Modifier, 0)
	case c.List:
		wire, put = asText, c.putList
	}
	b := make([]byte, 0, 20+len(rows)*room)
	const dimensions, mayHaveNulls, firstIndex = 1, 1, 1
	for _, n := range []uint32{dimensions, mayHaveNulls, wire.oid, uint32(len(rows)), firstIndex} {
		b = binary.BigEndian.AppendUint32(b, n)
	}
	for _, r := range rows {
		b = append(b, 0xff, 0xff, 0xff, 0xff) // a length of -1 is a null
		if v, start := r.get(c), len(b); !v.IsNull() {
			b = put(b, v)
			binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
		}
	}
	return st.binary(b) + "::" + wire.name + "[]"
}

func putVector(b []byte, v record.Value) []byte {
	vector, _ := v.Vector()
	b = binary.BigEndian.AppendUint32(b, uint32(len(vector))<<16) // two bytes are unused
	for _, f := range vector {
		b = binary.BigEndian.AppendUint32(b, math.Float32bits(f))
	}
	return b
}
