package source

import (
	"context"
	"errors"
)

// Offsets manages what a connector has committed.
type Offsets interface {
	// Committed returns the committed offsets, ordered by topic and partition.
	Committed(ctx context.Context) ([]Offset, error)

	// Alter sets the offsets that have a Next, and deletes the others.
	// It fails with [ErrActive] while a task is consuming.
	Alter(ctx context.Context, offsets []Offset) error

	// Reset deletes every offset. It fails with [ErrActive] while a task is consuming.
	Reset(ctx context.Context) error

	// Idle reports whether no task is consuming, on any worker.
	Idle(ctx context.Context) (bool, error)

	// Backlog returns what the connector has yet to read.
	Backlog(ctx context.Context) (Backlog, error)

	// ReplaysAll reports whether the connector, after a reset, is certain to read every
	// record again that it had read up to the checkpoints.
	ReplaysAll(ctx context.Context, checkpoints []Checkpoint) (bool, error)
}

// ErrActive says that offsets cannot change while a task is consuming.
var ErrActive = errors.New("the consumer group still has members")

// An Offset is a connector's place in one partition.
type Offset struct {
	Topic     string
	Partition int32
	Next      *int64 // nil for none
}

// A Backlog is what a connector has yet to read.
type Backlog struct {
	Partitions []Span // ordered by topic and partition
	// Idle is the number of tasks that were given no partition.
	Idle int
}

// A Span is the offsets of one partition that are not committed yet.
type Span struct {
	Topic     string
	Partition int32
	Next, End int64
}

// Lag counts offsets as Kafka's own tools do, so gaps and transaction markers are among them.
func (s Span) Lag() int64 { return s.End - s.Next }

// A Checkpoint is a copy of a partition's offset, for a source that can lose the original: Kafka
// removes a group's offsets once it has had no members for offsets.retention.minutes.
// Its JSON form is stored in the status topic.
type Checkpoint struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Next      int64  `json:"next"`

	// These tell the topic from an earlier one of its name. They are empty where that is unknown.
	Cluster    string `json:"cluster"`
	TopicID    string `json:"topic_id"`
	Partitions int    `json:"partitions"`
}

// Checkpoints stores a connector's checkpoints. One may be older than the committed offset.
type Checkpoints interface {
	Load(ctx context.Context) ([]Checkpoint, error)
	Save(ctx context.Context, checkpoints []Checkpoint) error
}
