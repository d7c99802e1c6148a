package wholerow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"time"

	"vecsink/internal/pipeline/rowcodec"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
)

// A history is a temporary index of a stretch of one topic, with every version of each key.
// It is read only as far as a question needs.
type history struct {
	*finder
	topic   string
	index   *rowstore.Scratch
	started time.Time
	// whole says that it begins with each partition's first record.
	whole     bool
	stretches []*stretch // by partition
	described time.Time
	coder     rowcodec.Coder
}

// A stretch is the part of one partition that has been read.
type stretch struct {
	from, next int64
	// clock is the latest timestamp so far. As a version's time it keeps log order, whatever producers' clocks did.
	clock int64
	// quietUntil is when the partition was last seen to end at next, in milliseconds.
	quietUntil int64
	compacted  compaction
}

// The kinds of key in the index. A stamp is a version's clock, partition and offset, which sort as time does.
const (
	versionPrefix  = "v" // + key + stamp: a version
	offsetPrefix   = "o" // + partition and offset: its stamp
	deletePrefix   = "d" // + key + a hash of its source + stamp: nothing
	shortcutPrefix = "s" // + a version's key + column: the key of a version that is as good to go on from
)

// A version is a row as one record has it, with its gaps.
type version struct {
	row
	key     string // in the index
	deletes bool
	// For a create that changes a key: the old one, the start of the keys of its deletes, and the ID of the move.
	oldKey, oldDeletes, moveID string
}

func (v *version) code(c *rowcodec.Coder) {
	c.Bool(&v.deletes)
	c.String(&v.oldKey)
	c.String(&v.oldDeletes)
	c.String(&v.moveID)
	v.row.code(c)
}

func versionsOf(key string) string { return versionPrefix + short(key) }

func deletesOf(key string, c *change) string {
	return fmt.Sprintf("%s%s%.8x", deletePrefix, short(key), sha256.Sum256([]byte(c.event.Source.Text())))
}

// dropOldHistories keeps a running task's disk from filling with its topics.
func (f *finder) dropOldHistories() {
	for topic, h := range f.histories {
		if time.Since(h.started) > time.Hour {
			h.close()
			delete(f.histories, topic)
		}
	}
}

func (f *finder) historyOf(ctx context.Context, topic string) (*history, error) {
	h := f.histories[topic]
	if h != nil {
		return h, h.findPartitions(ctx)
	}
	h = &history{finder: f, topic: topic}
	if f.histories == nil {
		f.histories = map[string]*history{}
	}
	if err := h.restart(ctx, false); err != nil {
		h.close()
		return nil, err
	}
	f.histories[topic] = h
	return h, nil
}

func (h *history) restart(ctx context.Context, whole bool) error {
	index, err := rowstore.NewScratch()
	if err != nil {
		return err
	}
	h.close()
	h.index, h.started, h.whole, h.stretches, h.described = index, time.Now(), whole, nil, time.Time{}
	return h.findPartitions(ctx)
}

// widen makes the history whole.
func (h *history) widen(ctx context.Context) error {
	for i, s := range h.stretches {
		start, err := h.log.Start(ctx, h.topic, int32(i))
		if err != nil {
			return err
		}
		if s.from > start {
			h.Logger.Info("reading the topic from its start, for a column that the row state lacks", "topic", h.topic)
			return h.restart(ctx, true)
		}
	}
	h.whole = true
	return nil
}

func (h *history) close() {
	if h.index != nil {
		h.index.Close()
		h.index = nil
	}
}

func (h *history) findPartitions(ctx context.Context) error {
	if time.Since(h.described) < time.Second {
		return nil
	}
	_, count, err := h.log.Describe(ctx, h.topic)
	if err != nil {
		return err
	}
	for i := int32(len(h.stretches)); i < count; i++ {
		from, err := h.log.Start(ctx, h.topic, i)
		if err != nil {
			return err
		}
		if !h.whole {
			recent, err := h.recentFrom(ctx, place{h.topic, i})
			if err != nil {
				return err
			}
			from = max(from, recent)
		}
		h.stretches = append(h.stretches, &stretch{from: from, next: from, clock: math.MinInt64})
	}
	h.described = time.Now()
	return nil
}

// read indexes a partition until enough holds or it ends.
func (h *history) read(ctx context.Context, partition int, enough func(*stretch) bool) error {
	s := h.stretches[partition]
	for !enough(s) {
		asked := time.Now()
		page, err := h.log.Fetch(ctx, h.topic, int32(partition), s.next)
		if err != nil {
			return err
		}
		if err := h.add(ctx, s, page); err != nil {
			return err
		}
		if s.next >= page.End {
			s.quietUntil = asked.UnixMilli()
			return nil
		}
	}
	return nil
}

// readUntil indexes every partition's records up to a time.
func (h *history) readUntil(ctx context.Context, clock int64) error {
	for i := range h.stretches {
		if err := h.read(ctx, i, func(s *stretch) bool { return max(s.clock, s.quietUntil) > clock }); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) readToEnd(ctx context.Context, partition int) error {
	return h.read(ctx, partition, func(*stretch) bool { return false })
}

func (h *history) add(ctx context.Context, s *stretch, page source.Page) error {
	var entries []rowstore.Entry
	clock := s.clock
	for i := range page.Messages {
		m := &page.Messages[i]
		r, err := h.Convert(ctx, m)
		if err != nil && !isBad(err) {
			return err
		}
		clock = max(clock, m.Timestamp.UnixMilli())
		entries = h.appendEntries(entries, h.changeOf(&r, err != nil), ordered(clock, int64(m.Partition), m.Offset))
	}
	if err := h.index.Write(entries...); err != nil {
		return err
	}
	if page.Intact < page.Next {
		s.compacted = compaction{page.Next, page.End}
	}
	s.next, s.clock = page.Next, clock
	return nil
}

func (h *history) appendEntries(entries []rowstore.Entry, c *change, stamp string) []rowstore.Entry {
	if c.key == "" {
		return entries
	}
	h.coder.Reset()
	h.versionOf(c).code(&h.coder)
	entries = append(entries,
		rowstore.Entry{Key: versionsOf(c.key) + stamp, Value: slices.Clone(h.coder.Written())},
		rowstore.Entry{Key: offsetPrefix + stamp[8:], Value: []byte(stamp)})
	// A tombstone counts only in the place of its event, as where rows are unwrapped at the source.
	if c.deletes && (c.isEvent() || c.otherKey != "") {
		entries = append(entries, rowstore.Entry{Key: deletesOf(c.key, c) + stamp, Value: []byte{}})
	}
	return entries
}

func (h *history) versionOf(c *change) *version {
	v := &version{row: *newRow(c), deletes: c.deletes}
	if c.otherKey != "" && !c.deletes {
		v.oldKey, v.oldDeletes, v.moveID = c.otherKey, deletesOf(c.otherKey, c), moveID(c)
	}
	v.columns = make([]column, len(c.fields))
	for i := range c.fields {
		field := &c.fields[i]
		v.columns[i] = column{name: field.Name, value: field.Value}
		switch h.gapAt(c, field) {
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

func decodeVersion(e rowstore.Entry) (*version, error) {
	v, c := &version{key: e.Key}, rowcodec.NewReader(e.Value)
	v.code(c)
	return v, c.Err()
}
