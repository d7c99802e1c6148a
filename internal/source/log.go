package source

import (
	"context"
	"errors"
	"fmt"

	"vecsink/record"
)

// A Log reads topics at any offset, and commits nothing. It gives the same messages as the
// connector's consumer. It makes one attempt at each call, and its unmarked errors count as transient.
type Log interface {
	// Partitions returns those of the subscribed topics that exist, ordered by topic and index.
	Partitions(ctx context.Context) ([]Partition, error)

	// Describe returns a topic's ID, which is empty if the source has none, and its number of partitions.
	Describe(ctx context.Context, topic string) (id string, partitions int32, err error)

	// Range returns the offsets that a partition holds now.
	Range(ctx context.Context, p Partition) (Range, error)

	// Fetch returns the next messages from an offset on, and does not wait for new ones. So the
	// page's Next is past the offset unless its End is not. The page's size in memory is bounded.
	// An offset that the partition does not have gives [ErrOutOfRange].
	Fetch(ctx context.Context, p Partition, from int64) (Page, error)
}

// ErrOutOfRange says that an offset is before a partition's start or past its end.
var ErrOutOfRange = errors.New("the partition has no such offset")

// A Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("partition %d of %s", p.Index, p.Topic) }

// A Range is the offsets of one partition from From up to, but not including, To.
type Range struct {
	Partition
	From, To int64
}

// A Page is what one fetch brought from a partition.
type Page struct {
	// Messages may be empty although Next has moved, as some offsets hold no message.
	Messages []record.Message
	// Next is where the following page starts, and End where the readable records ended at the time.
	Next, End int64
	// Intact is the first offset that the log has lost, as to compaction, or else Next.
	// Transaction markers and aborted records do not count as lost.
	Intact int64
}
