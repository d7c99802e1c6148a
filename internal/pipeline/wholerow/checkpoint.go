package wholerow

// A checkpoint says what the row state holds of one partition. It is stored as JSON.
type checkpoint struct {
	TopicID string `json:"topic_id,omitempty"`
	// Covered is the offset below which every record has been applied. It never moves back.
	Covered int64 `json:"covered"`
	// Reached is the offset from which none has been. It is above Covered only while a write is under way, or after one was cut short.
	Reached int64     `json:"reached"`
	Keep    keepScope `json:"keep"`
	// SeenAll says that the state has followed the partition from offset 0, and has every large row. So a row that it lacks is small.
	SeenAll bool `json:"seen_all"`
	// StoreCurrent says that the connector has written every record from before the state began.
	StoreCurrent bool       `json:"store_current"`
	Compacted    compaction `json:"compacted,omitzero"`
}

// A compaction says where compaction last removed records before they were read.
type compaction struct {
	// Before is an offset above all that were removed.
	Before int64 `json:"before"`
	// End is where the partition ended then. Each of their keys has a later record below it.
	End int64 `json:"end"`
}

// mayHide reports whether a version of a key may have been removed between two that were read.
func (c compaction) mayHide(after, before int64) bool {
	return after < min(before, c.Before) && before < c.End
}

func (c compaction) with(other compaction) compaction {
	return compaction{max(c.Before, other.Before), max(c.End, other.End)}
}

// A keepScope says which of a partition's rows are kept. A row that had a gap always is.
// The scope only decides how often the topic must be read again, never what a gap is filled with.
type keepScope string

const (
	keepNone  keepScope = "none" // the database logs whole rows
	keepLarge keepScope = "large"
	keepAll   keepScope = "all" // size has proved to be no guide
)
