package wholerow

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"vecsink/internal/pipeline/rowcodec"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
)

// A topicIndex is a temporary index on disk of every version of every key in one topic. It begins with
// the recent records, and is read only as far as a search needs.
type topicIndex struct {
	*filler
	topic   string
	db      *rowstore.TempDB
	created time.Time
	// fromStart says that it begins with each partition's first record.
	fromStart bool
	ranges    []*indexedRange // by partition
	described time.Time       // when the partitions were last counted
	coder     rowcodec.Coder
}

// An indexedRange is the part of one partition that the index has.
type indexedRange struct {
	from, next int64
	// clock is the latest timestamp so far. Versions are sorted by it and not by their own
	// timestamps, so that they keep their log order whatever the producers' clocks did.
	clock int64
	// firstTime is the timestamp of the first record, or 0 if there is none yet.
	firstTime int64
	// endedAt is the time, in milliseconds, at which the partition was last seen to end at next.
	endedAt   int64
	compacted compaction
}

// The kinds of key in the index. A sort key is a version's clock, partition and offset.
const (
	versionPrefix  = "v" // + row key + sort key: a version
	offsetPrefix   = "o" // + partition and offset: the sort key of that record
	deletePrefix   = "d" // + row key + a hash of the event's source + sort key: empty, as it only marks a delete
	shortcutPrefix = "s" // + a version's key + a gap: the key of an earlier version at which a search can go on
)

// sortable encodes numbers as text that sorts as they do.
func sortable(numbers ...int64) string {
	var data []byte
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, uint64(n)^1<<63)
	}
	return string(data)
}

func offsetKey(partition int32, offset int64) string {
	return offsetPrefix + sortable(int64(partition), offset)
}

// versionsOf returns the prefix of a row key's versions.
func versionsOf(key string) string { return versionPrefix + keyPart(key) }

// deletesOf returns the prefix of a row key's deletes that have the same source as c.
func deletesOf(key string, c *change) string { return deletePrefix + keyPart(key) + sourceHash(c) }

// A version is a row as one record has it, with its gaps.
type version struct {
	row
	key     string // in the index
	deletes bool
	// These are set for the create of a key change. oldDeletes is the prefix under which its delete is.
	oldKey, oldDeletes, keyChangeID string
}

func (v *version) code(c *rowcodec.Coder) {
	c.Bool(&v.deletes)
	c.String(&v.oldKey)
	c.String(&v.oldDeletes)
	c.String(&v.keyChangeID)
	v.row.code(c)
}

func decodeVersion(e rowstore.Entry) (*version, error) {
	v, c := &version{key: e.Key}, rowcodec.NewReader(e.Value)
	v.code(c)
	return v, c.Err()
}

// indexOf returns a topic's index, and starts one if there is none.
func (f *filler) indexOf(ctx context.Context, topic string) (*topicIndex, error) {
	x := f.indexes[topic]
	if x == nil {
		x = &topicIndex{filler: f, topic: topic}
		if err := x.reset(false); err != nil {
			return nil, err
		}
		f.indexes[topic] = x
	}
	return x, x.findPartitions(ctx)
}

// closeIndexes removes the indexes that are at least that old.
func (f *filler) closeIndexes(age time.Duration) {
	for topic, x := range f.indexes {
		if time.Since(x.created) >= age {
			x.db.Close()
			delete(f.indexes, topic)
		}
	}
}

// reset makes the index empty.
func (x *topicIndex) reset(fromStart bool) error {
	db, err := rowstore.NewTempDB()
	if err != nil {
		return err
	}
	if x.db != nil {
		x.db.Close()
	}
	*x = topicIndex{filler: x.filler, topic: x.topic, db: db, created: time.Now(), fromStart: fromStart}
	return nil
}

// extendToStart makes the index begin with each partition's first record.
func (x *topicIndex) extendToStart(ctx context.Context) error {
	for i, r := range x.ranges {
		start, err := x.log.Start(ctx, x.topic, int32(i))
		if err != nil {
			return err
		}
		if r.from > start {
			x.Logger.Info("reading the topic from its start, for a column that the row state lacks", "topic", x.topic)
			if err := x.reset(true); err != nil {
				return err
			}
			return x.findPartitions(ctx)
		}
	}
	x.fromStart = true
	return nil
}

// findPartitions adds a range for each new partition. It asks the broker at most once a second.
func (x *topicIndex) findPartitions(ctx context.Context) error {
	if time.Since(x.described) < time.Second {
		return nil
	}
	_, count, err := x.log.Describe(ctx, x.topic)
	if err != nil {
		return err
	}
	for i := int32(len(x.ranges)); i < count; i++ {
		from, err := x.log.Start(ctx, x.topic, i)
		if err != nil {
			return err
		}
		if !x.fromStart {
			recent, err := x.view.indexStart(ctx, topicPartition{x.topic, i})
			if err != nil {
				return err
			}
			from = max(from, recent)
		}
		x.ranges = append(x.ranges, &indexedRange{from: from, next: from, clock: math.MinInt64})
	}
	x.described = time.Now()
	return nil
}

// readPartition indexes a partition until enough reports true or the partition ends.
func (x *topicIndex) readPartition(ctx context.Context, partition int32, enough func(*indexedRange) bool) error {
	r := x.ranges[partition]
	for !enough(r) {
		asked := time.Now()
		page, err := x.log.Fetch(ctx, x.topic, partition, r.next)
		if err != nil {
			return err
		}
		if err := x.addPage(ctx, r, page); err != nil {
			return err
		}
		if r.next >= page.End {
			r.endedAt = asked.UnixMilli()
			return nil
		}
	}
	return nil
}

// readUntil indexes every partition's records up to a time in milliseconds.
func (x *topicIndex) readUntil(ctx context.Context, until int64) error {
	isPast := func(r *indexedRange) bool { return max(r.clock, r.endedAt) > until }
	for i := range x.ranges {
		if err := x.readPartition(ctx, int32(i), isPast); err != nil {
			return err
		}
	}
	return nil
}

func (x *topicIndex) addPage(ctx context.Context, r *indexedRange, page source.Page) error {
	var entries []rowstore.Entry
	clock := r.clock
	for i := range page.Messages {
		c, err := x.readChange(ctx, &page.Messages[i])
		if err != nil {
			return err
		}
		c.tracked = true
		clock = max(clock, c.message().Timestamp.UnixMilli())
		entries = x.appendEntries(entries, c, clock)
	}
	if err := x.db.Write(entries...); err != nil {
		return err
	}
	if page.Intact < page.Next {
		r.compacted = compaction{page.Next, page.End}
	}
	if r.firstTime == 0 && len(page.Messages) > 0 {
		r.firstTime = page.Messages[0].Timestamp.UnixMilli()
	}
	r.next, r.clock = page.Next, clock
	return nil
}

func (x *topicIndex) appendEntries(entries []rowstore.Entry, c *change, clock int64) []rowstore.Entry {
	if c.key == "" {
		return entries
	}
	m := c.message()
	sortKey := sortable(clock, int64(m.Partition), m.Offset)
	x.coder.Reset()
	x.versionOf(c).code(&x.coder)
	entries = append(entries,
		rowstore.Entry{Key: versionsOf(c.key) + sortKey, Value: slices.Clone(x.coder.Written())},
		rowstore.Entry{Key: offsetKey(m.Partition, m.Offset), Value: []byte(sortKey)})
	// Where rows are unwrapped at the source, a tombstone is all that is left of a key change's delete.
	if c.deletes && (c.isEvent() || c.otherKey != "") {
		entries = append(entries, rowstore.Entry{Key: deletesOf(c.key, c) + sortKey, Value: []byte{}})
	}
	return entries
}

func (x *topicIndex) versionOf(c *change) *version {
	v := &version{row: *newRow(c), deletes: c.deletes}
	if c.otherKey != "" && !c.deletes {
		v.oldKey, v.oldDeletes, v.keyChangeID = c.otherKey, deletesOf(c.otherKey, c), keyChangeID(c)
	}
	v.columns = make([]column, len(c.fields))
	for i := range c.fields {
		field := &c.fields[i]
		v.columns[i] = column{name: field.Name, value: field.Value}
		switch x.gapIn(c, field) {
		case noGap:
			v.columns[i].mayComeAsNull = mayComeAsNull(c.fields, field.Value)
		case placeholderGap:
			v.columns[i].state = omitted
		default:
			v.columns[i].state = nullOrOmitted
		}
	}
	return v
}

// hasAllSince reports whether the index has all that the topic has, and a partition has lost no record from that time on.
// Only then is a key's version in another partition, from that time, sure to be the last before those in this one.
func (x *topicIndex) hasAllSince(partition int32, since int64) bool {
	r := x.ranges[partition]
	return x.fromStart && (r.from == 0 || r.firstTime < since)
}

// getVersion returns nil if there is none.
func (x *topicIndex) getVersion(key string) (*version, error) {
	data, err := x.db.Get(key)
	if data == nil || err != nil {
		return nil, err
	}
	return decodeVersion(rowstore.Entry{Key: key, Value: data})
}

// locate returns the change's own version, or nil if the index does not reach back to it.
// It first indexes all that came before the change, in any partition.
func (x *topicIndex) locate(ctx context.Context, c *change) (*version, error) {
	m := c.message()
	if int(m.Partition) >= len(x.ranges) {
		x.described = time.Time{}
		if err := x.findPartitions(ctx); err != nil || int(m.Partition) >= len(x.ranges) {
			return nil, err
		}
	}
	if err := x.readPartition(ctx, m.Partition, func(r *indexedRange) bool { return r.next > m.Offset }); err != nil {
		return nil, err
	}
	sortKey, err := x.db.Get(offsetKey(m.Partition, m.Offset))
	if sortKey == nil || err != nil {
		return nil, err
	}
	v, err := x.getVersion(versionsOf(c.key) + string(sortKey))
	if v == nil || err != nil {
		return nil, err
	}
	return v, x.readUntil(ctx, v.time)
}

// hasReplacement reports whether later records delete the change's row, or have values for all the named columns.
// It indexes the change's partition at least up to the offset readTo.
func (x *topicIndex) hasReplacement(ctx context.Context, c *change, names []string, readTo int64) (replaced bool, err error) {
	own, err := x.locate(ctx, c)
	if own == nil || err != nil {
		return false, err
	}
	if err := x.readPartition(ctx, own.partition, func(r *indexedRange) bool { return r.next >= readTo }); err != nil {
		return false, err
	}
	names = slices.Clone(names)
	scanErr := x.db.Scan(versionsOf(c.key), own.key+"\x00", func(e rowstore.Entry) bool {
		var v *version
		v, err = decodeVersion(e)
		if err == nil && v.identity.matches(own.identity) {
			names = slices.DeleteFunc(names, func(name string) bool {
				col, has := v.column(name, 0)
				wasDropped := !has && v.columns != nil
				return col.state == known || wasDropped
			})
			replaced = v.deletes || len(names) == 0
		}
		return err == nil && !replaced
	})
	return replaced, cmp.Or(scanErr, err)
}
