package pgvector

import (
	"cmp"
	"slices"

	"vecsink/record"
)

// A row is a document as its table takes it.
type row struct {
	table *table
	// cells are in the order of the columns. A column without a cell is null, so a row of a wide table stays
	// small.
	cells []cell
	// serverFilled has a byte for each column, which is 1 if the row leaves that column to the server. It is nil
	// if there are none.
	serverFilled []byte
	size         int
}

type cell struct {
	position int
	value    record.Value // a vector is a packed list
	field    string       // that it came from, if any
}

// find returns where the column's cell is, or would be.
func (r *row) find(c *column) (at int, found bool) {
	switch n := len(r.cells); {
	case c.position < n && r.cells[c.position].position == c.position:
		return c.position, true
	case n == 0 || r.cells[n-1].position < c.position:
		return n, false
	default:
		return slices.BinarySearchFunc(r.cells, c.position, func(x cell, position int) int { return cmp.Compare(x.position, position) })
	}
}

// cell returns the row's cell for the column, and whether it has one. A cell may hold an explicit null.
func (r *row) cell(c *column) (cell, bool) {
	if at, found := r.find(c); found {
		return r.cells[at], true
	}
	return cell{}, false
}

func (r *row) get(c *column) record.Value {
	x, _ := r.cell(c)
	return x.value
}

func (r *row) put(c *column, field string, value record.Value) {
	at, found := r.find(c)
	if !found {
		r.cells = slices.Insert(r.cells, at, cell{})
	}
	r.cells[at] = cell{c.position, value, field}
}

// values returns a value for each of the table's columns.
func (r *row) values() []record.Value {
	values := make([]record.Value, len(r.table.columns))
	for _, x := range r.cells {
		values[x.position] = x.value
	}
	return values
}
