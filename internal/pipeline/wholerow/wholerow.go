// Package wholerow makes change events whole before any transform sees them.
//
// Debezium leaves out a large column that an update did not touch. Such a column is a gap. A task's
// [Tracker] saves the last row of each key in the row state, and fills gaps from it. A [Reader] gives
// the same rows outside a task, and writes nothing.
//
// A gap (gaps.go) is filled from the first of these that knows the value (fill.go, lookup.go):
//
//  1. The row state. It takes a record's row (update.go) once that record is finished (flush.go).
//  2. The connector's topic, which is read again into a temporary index (topicindex.go, search.go).
//  3. The object in the sink's store, where that must have the same value.
//
// Otherwise the record is a bad record.
//
// A truncate event has the opposite problem: it names none of the rows that it removes. The tracker
// finds them in the topic, and has the task delete their objects (truncate.go, sweep.go).
package wholerow

import (
	"context"
	"log/slog"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/source"
	"vecsink/record"
)

// The connector's keys that error messages name.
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
	// AllFromDebezium says that every record is a table's row from Debezium, even one that shows no sign of that.
	AllFromDebezium bool
	Assumptions     debezium.Assumptions
	// VectorColumns are known to hold vectors, even in records without a schema.
	VectorColumns []string
	// LookAhead skips a record that cannot be made whole if a later one replaces its row,
	// as after a new snapshot. It is for tasks that a bad record would stop.
	LookAhead bool

	// Convert reads a message of the connector's topics. If only the value is bad, the record still has its key.
	Convert func(context.Context, *record.Message) (record.Record, error)
	// Identity returns a row's tenant and the value of its ID field, if the config reads those from the row.
	// They tell apart rows that share a key.
	Identity func(headers []record.Header, row record.Value, isEvent bool) (tenant, id string)
	// Stored returns a column as the record's object in the sink has it, or null. found says that the object exists.
	// Stored is nil unless such an object is sure to hold the row's values unchanged.
	Stored func(ctx context.Context, r *record.Record, column string) (v record.Value, found bool, err error)

	Logger *slog.Logger
}

// A Log reads a connector's topics at any offset. Its errors count as transient unless they have a class.
type Log interface {
	// Describe returns a topic's ID, which may be empty, and its number of partitions.
	Describe(ctx context.Context, topic string) (id string, partitions int32, err error)
	// Start returns a partition's first offset.
	Start(ctx context.Context, topic string, partition int32) (int64, error)
	// Fetch returns a page whose Next is past from, unless from is the partition's end. It skips expired offsets.
	Fetch(ctx context.Context, topic string, partition int32, from int64) (source.Page, error)
}

// An Outcome says what becomes of a record that is not a bad record.
type Outcome uint8

// The outcomes.
const (
	// Whole means that the record goes on. If a truncate has removed its row, it is marked as retracted.
	Whole Outcome = iota
	// Superseded means that the record is skipped: it cannot be made whole, but a later one replaces its row.
	Superseded
	// Truncate means that the record is a truncate event. It is skipped, and the task must call [Tracker.Sweep] before its next record.
	Truncate
)

type topicPartition struct {
	topic string
	index int32
}

func partitionOf(m *record.Message) topicPartition { return topicPartition{m.Topic, m.Partition} }

// transient marks an error that has no class yet.
func transient(err error) error { return connector.ClassOf(err, connector.Transient).Mark(err) }
