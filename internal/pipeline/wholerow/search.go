package wholerow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline/rowstore"
)

// A search walks back through a row's versions in a history, to the last that had a column's value.
// It follows the row through changes of its key, and from one partition to another.
type search struct {
	*history
	asker *filling
	name  string
	kind  gapKind

	// What the last run met on its way.
	moved bool
	// redelivered says that the key has versions from later in the database's log, earlier in the topic.
	redelivered bool
}

// run returns an inherited column if neither the history nor the kept row from before it can tell.
func (s *search) run(ctx context.Context) (column, error) {
	s.moved, s.redelivered = false, false
	start, err := s.locate(ctx, s.asker.change)
	if start == nil || err != nil {
		return column{state: inherited}, err
	}
	key, at := s.asker.key, start
	for {
		if at.oldKey != "" {
			if err := s.leaveShortcut(start, at); err != nil {
				return column{}, err
			}
			s.moved = true
			return s.acrossMove(ctx, at)
		}
		next, col, err := s.step(ctx, key, at)
		if next == nil || err != nil {
			return col, cmp.Or(err, s.leaveShortcut(start, at))
		}
		at = next
	}
}

// acrossMove goes on from a create that changed a key, through as many more as there are.
func (s *search) acrossMove(ctx context.Context, create *version) (column, error) {
	for {
		if col, found, err := s.asker.fromMovedRow(ctx, create.moveID, s.name, s.kind); found || err != nil {
			return col, err
		}
		at, err := s.deleteBefore(ctx, create)
		col := column{state: inherited}
		for err == nil && at != nil && at.oldKey == "" {
			at, col, err = s.step(ctx, create.oldKey, at)
		}
		if err != nil {
			return col, err
		}
		if at != nil {
			create = at
			continue
		}
		if col.state != inherited {
			return col, nil
		}
		// The old key's task may have passed the delete meanwhile, and moved the kept row.
		if err := s.sync(ctx); err != nil {
			return col, err
		}
		if moved, found, err := s.asker.fromMovedRow(ctx, create.moveID, s.name, s.kind); found || err != nil {
			return moved, err
		}
		return col, nil
	}
}

// step returns the version before at, if that lacks the value too, and otherwise the answer.
func (s *search) step(ctx context.Context, key string, at *version) (next *version, answer column, err error) {
	previous, err := s.before(key, at)
	if err != nil {
		return nil, answer, err
	}
	if previous == nil {
		answer, err = s.fromBeforeHistory(ctx, key, at)
		return nil, answer, err
	}
	col, _ := previous.column(s.name, 0)
	col = s.asker.afterDDL(&previous.row, col, s.name, s.kind)
	switch {
	case col.state == nullOrOmitted && s.kind == placeholderGap: // a type that has a placeholder hides nothing in nulls
		return nil, column{}, nil
	case col.state == omitted || col.state == nullOrOmitted:
		next, err = s.takeShortcut(previous)
		return next, answer, err
	default:
		return nil, col, nil
	}
}

// before returns the row's version that precedes at, or nil. When Debezium restarts it sends events
// again, so it passes over those that came later in the database.
func (s *search) before(key string, at *version) (previous *version, err error) {
	scanErr := s.index.ScanBack(versionsOf(key), at.key, func(e rowstore.Entry) bool {
		var v *version
		v, err = decodeVersion(e)
		isLater := at.lsn > 0 && v.lsn > at.lsn
		s.redelivered = s.redelivered || isLater && !s.moved
		switch {
		case err != nil:
			return false
		case isLater || v.deletes && at.deletes || !v.belongsTo(at.owner):
			previous = nil // a tombstone goes with its event
			return true
		case previous != nil: // a tombstone that stands alone
			return false
		default:
			previous = v
			return v.deletes && v.owner == owner{}
		}
	})
	return previous, cmp.Or(scanErr, err)
}

// fromBeforeHistory asks the row state about the row as it was at its oldest version in the history.
func (s *search) fromBeforeHistory(ctx context.Context, key string, oldest *version) (column, error) {
	none := column{state: inherited}
	stateKey := rowKey(s.topic, key)
	kept, err := getRow(ctx, s.get, stateKey)
	if kept == nil || err != nil || !kept.belongsTo(oldest.owner) || kept.offset < oldest.offset && kept.isLaterInDatabase(oldest.lsn) {
		return none, err
	}
	at, compacted := kept.offset+1, compaction{}
	if !s.hypothetical {
		if int(kept.partition) >= len(s.stretches) {
			return none, nil
		}
		read := s.stretches[kept.partition]
		cp, _, err := s.checkpoint(ctx, place{s.topic, kept.partition})
		isOwn := kept.partition == oldest.partition
		if isOwn {
			at = oldest.offset
		}
		// An older row counts only if no record lies unread between the checkpoint and the history. One from
		// another partition counts only after the whole topic, as that partition's task may have written it late.
		if err != nil || !isOwn && (kept.time > oldest.time || !s.whole && s.kind != possibleNull) || kept.offset < at && cp.Covered < read.from {
			return none, err
		}
		if s.kind != possibleNull {
			compacted = cp.Compacted.with(read.compacted)
		}
	}
	col, found, err := s.asker.fromKept(ctx, stateKey, kept, s.name, 0, at, compacted)
	if !found {
		return none, err
	}
	if kept.offset < at {
		col = s.asker.afterDDL(kept, col, s.name, s.kind)
	}
	return col, err
}

// Shortcuts keep a run of updates to one row from being walked again for each of them.

func (s *search) shortcutKey(from *version) string {
	return fmt.Sprintf("%s%s%t%s", shortcutPrefix, from.key, s.kind == placeholderGap, s.name)
}

func (s *search) leaveShortcut(from, to *version) error {
	if from == to {
		return nil
	}
	return s.index.Write(rowstore.Entry{Key: s.shortcutKey(from), Value: []byte(to.key)})
}

func (s *search) takeShortcut(from *version) (*version, error) {
	to, err := s.index.Get(s.shortcutKey(from))
	if to == nil || err != nil {
		return from, err
	}
	return s.version(string(to))
}

// version returns nil if there is none.
func (h *history) version(key string) (*version, error) {
	data, err := h.index.Get(key)
	if data == nil || err != nil {
		return nil, err
	}
	return decodeVersion(rowstore.Entry{Key: key, Value: data})
}

// locate returns the change's own version, once all before it have been read. It is nil if the history lacks it.
func (h *history) locate(ctx context.Context, c *change) (*version, error) {
	m := c.message()
	if int(m.Partition) >= len(h.stretches) {
		h.described = time.Time{}
		if err := h.findPartitions(ctx); err != nil || int(m.Partition) >= len(h.stretches) {
			return nil, err
		}
	}
	if err := h.read(ctx, int(m.Partition), func(s *stretch) bool { return s.next > m.Offset }); err != nil {
		return nil, err
	}
	stamp, err := h.index.Get(offsetPrefix + ordered(int64(m.Partition), m.Offset))
	if stamp == nil || err != nil {
		return nil, err
	}
	v, err := h.version(versionsOf(c.key) + string(stamp))
	if v == nil || err != nil {
		return nil, err
	}
	return v, h.readUntil(ctx, v.time)
}

// The two records of a key change go to their partitions side by side, so the create may be
// readable first. Its delete is waited for that long, if the create is that recent.
const (
	deleteDelay  = 10 * time.Second
	recentCreate = 2 * time.Minute
)

// deleteBefore returns the delete that gave up the create's old key, or nil.
func (s *search) deleteBefore(ctx context.Context, create *version) (*version, error) {
	isRecent := time.Since(time.UnixMilli(create.time)) < recentCreate && !s.hypothetical
	deadline := time.Now().Add(deleteDelay)
	// The delete is usually stamped a moment before the create, but may be a moment after.
	for horizon := create.time; ; horizon = max(time.Now().UnixMilli(), create.time) {
		if err := s.readUntil(ctx, horizon); err != nil {
			return nil, err
		}
		found, err := s.findDelete(create)
		if found != nil || err != nil {
			return found, err
		}
		if err := s.sync(ctx); err != nil {
			return nil, err
		}
		moved, err := s.get(ctx, movedPrefix+create.moveID)
		searchedAll := horizon > create.time && (!isRecent || !s.whole && time.Until(deadline) < deleteDelay/2 || time.Now().After(deadline))
		if moved != nil || err != nil || searchedAll || s.hypothetical {
			return nil, err
		}
		if horizon > create.time && !kafkaclient.Sleep(ctx, 50*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// findDelete takes the last delete of the old key from the create's source that is not after it, or else the first that is.
func (s *search) findDelete(create *version) (*version, error) {
	var key string
	take := func(e rowstore.Entry) bool {
		key = e.Key
		return false
	}
	bound := create.oldDeletes + ordered(create.time+1)
	err := s.index.ScanBack(create.oldDeletes, bound, take)
	if key == "" && err == nil {
		err = s.index.Scan(create.oldDeletes, bound, take)
	}
	if key == "" || err != nil {
		return nil, err
	}
	return s.version(versionsOf(create.oldKey) + strings.TrimPrefix(key, create.oldDeletes))
}

// replacesLater reports whether a later record of the change's partition deletes its row, or has all the columns' values.
func (h *history) replacesLater(ctx context.Context, c *change, names []string) (replaced bool, err error) {
	own, err := h.locate(ctx, c)
	if own == nil || err != nil {
		return false, err
	}
	if err := h.readToEnd(ctx, int(own.partition)); err != nil {
		return false, err
	}
	names = slices.Clone(names)
	scanErr := h.index.Scan(versionsOf(c.key), own.key+"\x00", func(e rowstore.Entry) bool {
		var v *version
		v, err = decodeVersion(e)
		if err == nil && v.belongsTo(own.owner) {
			names = slices.DeleteFunc(names, func(name string) bool {
				col, has := v.column(name, 0)
				return col.state == known || !has && v.columns != nil // or the column is gone
			})
			replaced = v.deletes || len(names) == 0
		}
		return err == nil && !replaced
	})
	return replaced, cmp.Or(scanErr, err)
}
