package wholerow

import (
	"cmp"
	"fmt"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
)

// A truncate is a truncate event. It is stored as JSON.
type truncate struct {
	tableID
	eventOrder
	// Partitions is how many the topic had. Those that are added later have no row from before the event.
	Partitions int32 `json:"partitions"`
}

// A tableID names a table within a topic. A topic that is created again has another TopicID, and none of the old truncates.
type tableID struct {
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id,omitempty"`
	Table   string `json:"table"`
}

// An eventOrder has all that says which of two events of a table came first.
type eventOrder struct {
	Partition int32             `json:"partition"`
	Offset    int64             `json:"offset"`
	Time      int64             `json:"time_ms"` // the record's timestamp
	Position  debezium.Position `json:"position"`
}

func tableOf(c *change, topicID string) tableID {
	return tableID{c.message().Topic, topicID, c.event.Table()}
}

func orderOf(c *change) eventOrder {
	m := c.message()
	return eventOrder{m.Partition, m.Offset, m.Timestamp.UnixMilli(), c.event.Position()}
}

// maxClockSkew is how far apart in time two events must be for that alone to order them.
// The database's log positions cannot, as they may start over when it is restored.
const maxClockSkew = time.Minute

func (a eventOrder) wasSentLongAfter(b eventOrder) bool {
	if a.Position.Sent != 0 && b.Position.Sent != 0 {
		return time.Duration(a.Position.Sent-b.Position.Sent) > maxClockSkew
	}
	return time.Duration(a.Time-b.Time)*time.Millisecond > maxClockSkew
}

func (a eventOrder) wasCommittedLongAfter(b eventOrder) bool {
	return b.Position.Committed != 0 && time.Duration(a.Position.Committed-b.Position.Committed) > maxClockSkew
}

// compare returns a negative number if a came before b, a positive one if it came after, and 0 if nothing tells.
func (a eventOrder) compare(b eventOrder) int {
	switch {
	case a.wasSentLongAfter(b):
		return 1
	case a.Partition == b.Partition:
		return cmp.Compare(a.Offset, b.Offset)
	case b.wasSentLongAfter(a) && b.wasCommittedLongAfter(a): // the first alone also holds for a b that Debezium has sent again
		return -1
	default:
		return cmp.Or(a.Position.Compare(b.Position), cmp.Compare(a.Time, b.Time))
	}
}

// replaces reports whether tr is a later truncate than other, of the same table. A table's last
// truncate removes all that the earlier ones do, so only that one is needed.
func (tr *truncate) replaces(other *truncate) bool {
	order := cmp.Or(tr.compare(other.eventOrder), cmp.Compare(tr.Partition, other.Partition))
	return order > 0 && !other.wasSentLongAfter(tr.eventOrder)
}

// removes reports whether a change of the table came before the truncate.
func (tr *truncate) removes(c *change) (bool, error) {
	row := orderOf(c)
	order := row.compare(tr.eventOrder)
	if order == 0 {
		return false, tr.fatal("nothing tells whether the row at offset %d of partition %d came before or after that. "+
			"Keep the events' source and ts_ns, or set %s=%s and remove the table's objects yourself", row.Offset, row.Partition, TruncateKey, IgnoreTruncates)
	}
	return order < 0, nil
}

// fatal returns the error that stops a task because the truncate cannot be applied.
func (tr *truncate) fatal(format string, args ...any) error {
	return connector.Fatal.Mark(fmt.Errorf("the table of topic %s was truncated (partition %d, offset %d), but %s",
		tr.Topic, tr.Partition, tr.Offset, fmt.Sprintf(format, args...)))
}
