// Package debezium knows the form of Debezium's change events: their envelope, their
// order in the source, and the placeholder for a column that an update left alone.
package debezium

import (
	"slices"
	"strings"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// The members of the envelope.
const (
	OpField          = "op"
	BeforeField      = "before"
	AfterField       = "after"
	SourceField      = "source"
	TransactionField = "transaction"
)

// The values of an event's op.
const (
	Create   = "c"
	Snapshot = "r"
	Update   = "u"
	Delete   = "d"
	Truncate = "t"
)

// A change of a primary key is a delete with NewKeyHeader, then a create with OldKeyHeader.
const (
	NewKeyHeader = "__debezium.newkey"
	OldKeyHeader = "__debezium.oldkey"
)

// The names that Debezium's connectors give their kinds of database.
const (
	PostgreSQL = "postgresql"
	MySQL      = "mysql"
	MariaDB    = "mariadb"
	MongoDB    = "mongodb"
)

var envelopeFields = []string{OpField, BeforeField, AfterField, SourceField, TransactionField, "ts_ms", "ts_us", "ts_ns"}

// IsEvent reports whether v is a change event's envelope. It goes by the schema's name, as Debezium does,
// and by the value's shape where there is no name.
func IsEvent(v record.Value) bool {
	s := v.Schema()
	switch {
	case v.Kind() != record.KindStruct:
		return false
	case s == nil, s.Name == "", s.Name == "Envelope": // the last is a Protobuf message without a package
		return shapedLikeEvent(v)
	default:
		return strings.HasSuffix(s.Name, ".Envelope")
	}
}

// shapedLikeEvent requires an op, and the rows which that op implies. A value with fields
// that no envelope has must also have a source.
func shapedLikeEvent(v record.Value) bool {
	op, hasOp := v.Get(OpField)
	if !hasOp {
		return false
	}
	before, hasBefore := v.Get(BeforeField)
	after, _ := v.Get(AfterField)
	source, _ := v.Get(SourceField)
	hasSource := source.Kind() == record.KindStruct
	hasOtherFields := slices.ContainsFunc(v.Fields(), func(f record.Field) bool { return !slices.Contains(envelopeFields, f.Name) })
	if hasOtherFields && !hasSource || !before.IsNull() && before.Kind() != record.KindStruct {
		return false
	}
	switch op.Str() {
	case Create, Snapshot, Update:
		return after.Kind() == record.KindStruct
	case Delete:
		return after.IsNull() && (!before.IsNull() || hasBefore && hasSource)
	case Truncate:
		return after.IsNull() && before.IsNull() && hasSource && !hasOtherFields
	default:
		return false
	}
}

// An Event is a view of an envelope. Its rows share their fields with it. The zero Event stands for a value that is no event.
type Event struct {
	Op                    string
	Before, After, Source record.Value

	envelope record.Value
}

// wrappers are the members in which an envelope may come: that of Connect's JSON
// when it is read with schemas off, and that of CloudEvents.
var wrappers = []string{"payload", "data"}

// EventIn returns the event that a record's value is or wraps.
func EventIn(v record.Value) Event {
	if IsEvent(v) {
		return eventOf(v)
	}
	const maxWrapperFields = 32
	if v.Len() <= maxWrapperFields {
		for _, name := range wrappers {
			if inner := member(v, name); IsEvent(inner) {
				return eventOf(inner)
			}
		}
	}
	return Event{}
}

func eventOf(v record.Value) Event {
	return Event{
		Op: member(v, OpField).Str(), Before: member(v, BeforeField), After: member(v, AfterField), Source: member(v, SourceField),
		envelope: v,
	}
}

func member(v record.Value, name string) record.Value {
	found, _ := v.Get(name)
	return found
}

// SetAfter replaces the new row in the envelope, which must have one.
func (e *Event) SetAfter(row record.Value) {
	fields := e.envelope.Fields()
	fields[record.Index(fields, AfterField)].Value, e.After = row, row
}

// Connector returns the kind of database, such as [PostgreSQL], or "" if the event does not say.
func (e *Event) Connector() string { return member(e.Source, "connector").Str() }

// Table returns a name that tells the tables within one topic apart.
func (e *Event) Table() string {
	return member(e.Source, "db").Str() + "." + member(e.Source, "schema").Str() + "." + member(e.Source, "table").Str()
}

// Payload returns the key or value that JSON text stands for, without Connect's envelope of schema and payload if it has one.
func Payload(text []byte) (_ record.Value, wrapped bool, _ error) {
	v, err := new(jsonvalue.Decoder).Decode(text)
	payload, hasPayload := v.Get("payload")
	_, hasSchema := record.TypeNamed(member(member(v, "schema"), "type").Str())
	if v.Len() == 2 && hasSchema && hasPayload {
		return payload, true, err
	}
	return v, false, err
}
