package debezium

import (
	"cmp"
	"strconv"

	"vecsink/record"
)

// A Position is an event's place among the changes of its table, whichever partition it went to.
// A zero field is unknown. The row state stores positions as JSON.
type Position struct {
	// File and Offset are the place in the database's log: PostgreSQL's LSN, Oracle's SCN, or a binlog's.
	File   string `json:"file,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	// Sent is when Debezium made the event, and Committed when the database made the change, in nanoseconds.
	Sent      int64 `json:"sent_ns,omitempty"`
	Committed int64 `json:"committed_ns,omitempty"`
}

// Position returns the event's position.
func (e *Event) Position() Position {
	p := Position{Offset: e.LSN(), Sent: nanoseconds(e.envelope), Committed: nanoseconds(e.Source)}
	if p.Offset == 0 && e.Op != Snapshot {
		p.File = member(e.Source, "file").Str()
		p.Offset = cmp.Or(integer(member(e.Source, "scn")), integer(member(e.Source, "pos")))
	}
	return p
}

// LSN returns PostgreSQL's log position, which grows with each change of a row, or 0. A snapshot's
// row has none: a transaction that was open during the snapshot comes later with a lower one.
func (e *Event) LSN() int64 {
	if e.Op == Snapshot {
		return 0
	}
	return integer(member(e.Source, "lsn"))
}

// Compare orders two positions by the first field that both have and that differs:
// the place in the log, Sent, or Committed. It returns 0 if there is no such field.
func (p Position) Compare(other Position) int {
	byLog := 0
	if p.File == other.File {
		byLog = compareKnown(p.Offset, other.Offset)
	}
	return cmp.Or(byLog, compareKnown(p.Sent, other.Sent), compareKnown(p.Committed, other.Committed))
}

func compareKnown(a, b int64) int {
	if a == 0 || b == 0 {
		return 0
	}
	return cmp.Compare(a, b)
}

func nanoseconds(v record.Value) int64 {
	return cmp.Or(member(v, "ts_ns").Int(), member(v, "ts_us").Int()*1e3, member(v, "ts_ms").Int()*1e6)
}

func integer(v record.Value) int64 {
	if v.Kind() == record.KindString {
		n, _ := strconv.ParseInt(v.Str(), 10, 64) // any other form is unknown
		return n
	}
	return v.Int()
}
