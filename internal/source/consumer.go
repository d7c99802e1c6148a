package source

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"vecsink/connector"
	"vecsink/record"
)

// A Task is what a consumer is told of the task that it serves.
type Task struct {
	// ClientID is the name under which servers' logs show the task.
	ClientID string
	Log      *slog.Logger
	// Stall is told the error that a part of the consumer is retrying, and nil once that is over.
	// who is any comparable value that tells the parts from each other.
	Stall func(who any, cause error)
	// OnGap is told how many offsets a partition has lost, whether to retention or to a change of its log.
	// If it is nil, the consumer fails with [LostRecords] or [LogChanged] instead.
	OnGap func(offsets int64)
	// Checkpoints keeps copies of the offsets for a source that needs them. It may be nil.
	Checkpoints Checkpoints
	// OnMisplacedKey is called before a record is handed on whose key no common partitioner would put
	// in its partition, given the topic's number of partitions. It may be nil.
	OnMisplacedKey func(ctx context.Context, topic string, partitions int) error
}

// A Consumer gives one task its share of a connector's partitions.
type Consumer interface {
	// Consume calls handle for each assignment of partitions, one after another, until
	// ctx ends or until handle or the consumer fails for good. It retries transient errors.
	//
	// handle's context ends when the partitions must be given up. They stay this task's
	// until handle returns, unless the context's cause is [ErrAssignmentLost].
	// Offsets are committed periodically and once handle has returned.
	Consume(ctx context.Context, handle func(context.Context, Assignment) error) error
}

// ErrAssignmentLost says that another task may own the partitions already.
var ErrAssignmentLost = errors.New("the task lost its partitions")

// An Assignment is a set of partitions that one task owns for a while.
type Assignment interface {
	// Poll waits for a message, then returns it with the others at hand, in log order
	// for each partition. The consumer fetches only a bounded number of bytes ahead.
	Poll(ctx context.Context) ([]record.Message, error)

	// Done says that m and all before it in its partition need not be read again.
	// It does not block, and may be called while Poll runs.
	Done(m *record.Message)

	// Partitions returns the assigned partitions, each with its committed offset if it has one.
	// It returns nil if the source may add partitions while the assignment lasts.
	Partitions() []Offset

	// Lease returns the task's lease on the partitions, or nil if no other task can ever own them.
	Lease() Lease
}

// A Lease is a task's right to write the objects of its partitions. It also carries from one
// owner to the next what is known of late writes: those that the store applies after the task
// has given up on them, and so perhaps after a newer one.
type Lease interface {
	// Held reports whether the partitions are certainly still this task's. Once false, it stays
	// false. It does not block, and is right even just after the process was frozen.
	Held() bool

	// Window is how long a write may still reach the store after the task has given up on it.
	Window() time.Duration

	// Inherited is how long, from the start of the assignment, writes of the partitions'
	// earlier owners may still reach the store.
	Inherited() time.Duration

	// HandOver tells the next owner that no write of this one can reach the store after the given
	// time. The task calls it after its last write. Without it, the next owner inherits a whole window.
	HandOver(lateUntil time.Time)
}

// LostRecords is the error for offsets, from next up to first, that retention removed before they were read.
func LostRecords(topic string, partition int32, next, first int64) error {
	return connector.Fatal.Mark(fmt.Errorf("offsets %d to %d of topic %s, partition %d, were removed before they were read, so the store may lack their changes. "+
		"To go on without them, set lost.records.policy=continue, or stop the connector and alter its offsets", next, first-1, topic, partition))
}

// DeadLetters keeps bad records. Its unmarked errors count as [connector.Transient].
type DeadLetters interface {
	// Open makes sure that dead letters can be stored, so that a mistake shows before the first one.
	Open(ctx context.Context) error

	// Send blocks until every dead letter is safely stored. The messages' topic, partition
	// and offset are those of the bad records.
	Send(ctx context.Context, deadLetters []record.Message) error
}
