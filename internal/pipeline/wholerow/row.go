package wholerow

import (
	"slices"

	"vecsink/record"
)

// A row is one version of a key's row, in the row state or in a topic index.
type row struct {
	// These four describe its record.
	partition int32
	offset    int64
	time      int64 // in milliseconds
	lsn       int64

	identity rowIdentity
	// absence is set only for a moved row, if the state had no row under the old key.
	absence absence
	// columns is empty if the record was unreadable, so that nothing is known of the row.
	columns []column
}

// An absence says why the state had no row. It is stored, so its values may never change.
type absence uint8

const (
	present absence = iota
	absentUnknown
	absentSmall
)

// A column is what is known of one of a row's values.
type column struct {
	name  string
	state columnState
	// since is the offset from which the row has had this value, or this state.
	since int64
	// mayComeAsNull says that a null in a later update may stand for this value.
	mayComeAsNull bool
	// parts counts the entries that hold a large value apart from its row, so that
	// an update which leaves the value alone does not write it again.
	parts int
	value record.Value // if parts is above 0, it is null until it is loaded

	// underOwnKey says that the column was found in the saved row of the change's own key,
	// so since and parts also hold for the new row. It is not stored.
	underOwnKey bool
}

// A columnState is stored, so its values may never change.
type columnState uint8

const (
	known columnState = iota
	// unknown is a value that may have changed in a record that was not read.
	unknown
	// predates is a value that is older than every record that was searched, and that none of them has changed.
	predates
	// omitted is a placeholder, and nullOrOmitted a null that may stand for one. Only a topic index has these two.
	omitted
	nullOrOmitted
)

func newRow(c *change) *row {
	m := c.message()
	return &row{partition: m.Partition, offset: m.Offset, time: m.Timestamp.UnixMilli(), lsn: c.event.LSN(), identity: c.identity}
}

// isLaterThanLSN reports whether the row comes later in the database's log. If it also comes
// earlier in the topic than the event with that LSN, Debezium has sent that event again.
func (r *row) isLaterThanLSN(lsn int64) bool { return lsn > 0 && r.lsn > lsn }

// column returns an unknown column if the row has none of that name. It looks at
// the index hint first, as a table's rows have their columns in one order.
func (r *row) column(name string, hint int) (column, bool) {
	if hint >= len(r.columns) || r.columns[hint].name != name {
		hint = slices.IndexFunc(r.columns, func(c column) bool { return c.name == name })
	}
	if hint < 0 {
		return column{state: unknown}, false
	}
	return r.columns[hint], true
}
