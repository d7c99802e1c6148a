// Package wholerow makes change events whole before any transform sees them.
//
// Debezium leaves out a large column that an update did not touch, and a truncate names none of
// the rows that it removes. A task's [Tracker] keeps the last row of each key in the row state,
// and fills each such gap from it. A [Reader] gives the same rows outside a task, and writes nothing.
//
// A gap is filled from the first of these that knows the value; lookup.go has the rules.
//
//  1. The row state (row.go), which holds only what records that are done have brought (flush.go).
//  2. The connector's topic, read again (history.go).
//  3. The stored object, where the caller can vouch for it.
//
// Otherwise the record is a bad record.
package wholerow

import (
	"context"
	"log/slog"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/source"
	"vecsink/record"
)

// The connector's keys that messages name.
const (
	NullKey     = "unavailable.value.null"
	TruncateKey = "truncate.policy"
)

// A NullPolicy says what a null means where it may stand for an unchanged value.
type NullPolicy string

// The values of NullKey.
const (
	RefuseNull      NullPolicy = "refuse"
	NullIsUnchanged NullPolicy = "unchanged"
	NullIsNull      NullPolicy = "null"
)

// A TruncatePolicy says what a truncate event does.
type TruncatePolicy string

// The values of TruncateKey.
const (
	TruncateExactly TruncatePolicy = "exact"
	TruncatePartly  TruncatePolicy = "partial"
	IgnoreTruncates TruncatePolicy = "ignore"
)

// Config is what a connector's config decides.
type Config struct {
	// Placeholder is nil if no column is to be filled in.
	Placeholder *debezium.Placeholder
	Nulls       NullPolicy
	Truncates   TruncatePolicy
	// VectorColumns are known to hold vectors, even in records without a schema.
	VectorColumns []string
	// LookAhead passes over a record that cannot be made whole if a later one replaces its row,
	// as after a new snapshot. It is for tasks that a bad record would stop.
	LookAhead bool

	// Convert reads a message of the connector's topics. A bad record gets the key if that was readable.
	Convert func(context.Context, *record.Message) (record.Record, error)
	// Identity returns the tenant and the ID field's value that a row has, if the config reads them from it.
	// Rows that share a key are told apart by these.
	Identity func(headers []record.Header, row record.Value, isEvent bool) (tenant, id string)
	// Stored returns a column as the record's stored object has it, or null. found says that there is
	// such an object. It is nil unless the object is sure to hold the row's values as they were.
	Stored func(ctx context.Context, r *record.Record, column string) (v record.Value, found bool, err error)

	Logger *slog.Logger
}

// A Log reads a connector's topics at any offset. Its unmarked errors count as transient.
type Log interface {
	// Describe returns a topic's ID, which may be empty, and its number of partitions.
	Describe(ctx context.Context, topic string) (id string, partitions int32, err error)
	// Start returns a partition's first offset.
	Start(ctx context.Context, topic string, partition int32) (int64, error)
	// Fetch moves on from an offset, unless that is the partition's end. It passes offsets that have expired.
	Fetch(ctx context.Context, topic string, partition int32, from int64) (source.Page, error)
}

// An Outcome says what becomes of a record that is no bad record.
type Outcome uint8

// The outcomes.
const (
	// Whole means that the record goes on. If a truncate has removed its row, it is marked as retracted.
	Whole Outcome = iota
	// Superseded means that it cannot be made whole, and need not be: a later record replaces its row.
	Superseded
	// Truncate means that it is a truncate event, which has been dealt with.
	Truncate
)

// A place names a partition.
type place struct {
	topic string
	index int32
}

func placeOf(m *record.Message) place { return place{m.Topic, m.Partition} }

// isBad reports whether an error of Config.Convert is the record's own.
func isBad(err error) bool { return connector.IsRecordsFault(err) }
