package wholerow

// A checkpoint says what the row state holds of one partition. It is stored as JSON.
type checkpoint struct {
	TopicID string `json:"topic_id,omitempty"`
	// Covered is the offset below which the state has every record. It never moves back.
	Covered int64 `json:"covered"`
	// Reached is the offset from which it has none. It is above Covered only during a write, or after one was cut short.
	Reached int64     `json:"reached"`
	Save    saveScope `json:"keep"`
	// HasAllLargeRows says that the state has followed the partition from offset 0 and saved every
	// large row. So a row that it lacks is small.
	HasAllLargeRows bool `json:"seen_all"`
	// SinkHasEarlierRows says that the connector has written every record from before the state began.
	SinkHasEarlierRows bool       `json:"store_current"`
	Compacted          compaction `json:"compacted,omitzero"`
}

// A compaction says where Kafka's log compaction has removed records before they were read.
type compaction struct {
	// Before is an offset above all that were removed.
	Before int64 `json:"before"`
	// End is where the partition ended at the time. Each removed record's key has a later record below it.
	End int64 `json:"end"`
}

// mayHide reports whether a record of a key may have been removed between two of its offsets that were read.
func (c compaction) mayHide(earlier, later int64) bool {
	return earlier < min(later, c.Before) && later < c.End
}

func (c compaction) union(other compaction) compaction {
	return compaction{max(c.Before, other.Before), max(c.End, other.End)}
}

// A saveScope says which of a partition's rows the state saves, besides those that had a gap.
// It only decides how often the topic must be read again, never what a gap is filled with.
type saveScope string

const (
	saveNone  saveScope = "none" // the table has REPLICA IDENTITY FULL
	saveLarge saveScope = "large"
	saveAll   saveScope = "all" // a small row has had a gap, or may have
)
