package wholerow

import (
	"slices"

	"vecsink/record"
)

// Debezium sends no event when a column is added, dropped, renamed or given another type.
// Such a change shows only as a difference between two versions of a row.

// acrossDDL takes the column that an earlier version of the change's row has for the gap,
// and returns what it still says now that the table's columns may have changed.
func (c *change) acrossDDL(earlier *row, col column, g gap) column {
	sameName := func(old column, f record.Field) bool { return old.name == f.Name }
	if !c.fromDebezium || slices.EqualFunc(earlier.columns, c.fields, sameName) {
		return col
	}
	_, had := earlier.column(g.name, 0)
	wasAdded := !had && earlier.columns != nil && !slices.ContainsFunc(earlier.columns, c.lacks)
	switch {
	case wasAdded && g.kind != placeholderGap:
		return column{} // it has been null so far
	case had && g.kind == placeholderGap && c.mayBeRenamedTo(earlier, g.name):
		return column{state: unknown}
	default:
		return col
	}
}

func (c *change) lacks(col column) bool { return record.Index(c.fields, col.name) < 0 }

// mayBeRenamedTo reports whether a large column of the earlier row may have taken the name of one that was dropped.
// Columns keep their order, so that is possible only for one which is gone and stood where the name stands now.
func (c *change) mayBeRenamedTo(earlier *row, name string) bool {
	position := 0 // among the columns that both versions have
	for _, f := range c.fields[:record.Index(c.fields, name)] {
		if _, has := earlier.column(f.Name, 0); has {
			position++
		}
	}
	for _, col := range earlier.columns {
		mayBeLarge := col.state != known || col.parts > 0 || col.value.Size() >= largeValueBytes
		switch {
		case c.lacks(col) && position == 0 && mayBeLarge:
			return true
		case !c.lacks(col) && col.name != name:
			position--
		}
	}
	return false
}

// sameType reports false if the schemas show that a column's type was altered between the two values.
func sameType(a, b record.Value) bool {
	x, y := a.Schema(), b.Schema()
	return x == nil || y == nil || x.Type == y.Type && x.Name == y.Name
}
