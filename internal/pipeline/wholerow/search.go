package wholerow

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/wake"
)

// A search walks back through a row's versions in a topic index, to the last one that has a value for a gap.
// It follows the row through changes of its key, and from one partition to another.
type search struct {
	*topicIndex
	fill *fill
	gap  gap

	// These say what the last run has met on its way.
	crossedKeyChange bool
	// sawLaterEvent says that the key has a version which is earlier in the topic but later in the database's log.
	sawLaterEvent bool
}

// run returns a column in the state predates if neither the index nor a saved row from before it has the value.
func (s *search) run(ctx context.Context) (column, error) {
	s.crossedKeyChange, s.sawLaterEvent = false, false
	start, err := s.locate(ctx, s.fill.change)
	if start == nil || err != nil {
		return column{state: predates}, err
	}
	last, col, err := s.walk(ctx, s.fill.key, start)
	if err == nil {
		err = s.saveShortcut(start, last)
	}
	for err == nil && last.oldKey != "" {
		s.crossedKeyChange = true
		last, col, err = s.walkOldKey(ctx, last)
	}
	return col, err
}

// walk goes back from a version of one key, and returns the last version that it has visited.
// If that is the create of a key change, the search must go on under the old key. Otherwise the column is the answer.
func (s *search) walk(ctx context.Context, key string, at *version) (last *version, answer column, err error) {
	for at.oldKey == "" {
		previous, err := s.versionBefore(key, at)
		if err != nil {
			return nil, column{}, err
		}
		if previous == nil || previous.partition != at.partition && !s.hasAllSince(at.partition, previous.time) {
			answer, err = s.fromStateBeforeIndex(ctx, key, at)
			return at, answer, err
		}
		col, _ := previous.column(s.gap.name, s.gap.index)
		col = s.fill.acrossDDL(&previous.row, col, s.gap)
		if col.state == nullOrOmitted && s.gap.kind == placeholderGap {
			return at, column{}, nil // the type has a placeholder, so its nulls are real
		}
		if col.state != omitted && col.state != nullOrOmitted {
			return at, col, nil
		}
		at, err = s.followShortcut(previous)
		if err != nil {
			return nil, column{}, err
		}
	}
	return at, column{}, nil
}

// walkOldKey is walk for the row under the key that it had before a create.
func (s *search) walkOldKey(ctx context.Context, create *version) (last *version, answer column, err error) {
	last = new(version)
	if col, found, err := s.fill.fromMovedRow(ctx, create.keyChangeID, s.gap); found || err != nil {
		return last, col, err
	}
	deleted, err := s.awaitDelete(ctx, create)
	if err != nil {
		return nil, column{}, err
	}
	if deleted != nil {
		last, answer, err = s.walk(ctx, create.oldKey, deleted)
		if err != nil || last.oldKey != "" || answer.state != predates {
			return last, answer, err
		}
	}
	// The old key's task may have reached the delete meanwhile, and moved the saved row.
	if err := s.view.sync(ctx); err != nil {
		return nil, column{}, err
	}
	if col, found, err := s.fill.fromMovedRow(ctx, create.keyChangeID, s.gap); found || err != nil {
		return last, col, err
	}
	return last, column{state: predates}, nil
}

// versionBefore returns the row's version that precedes at, or nil.
func (s *search) versionBefore(key string, at *version) (previous *version, err error) {
	scanErr := s.db.ScanBack(versionsOf(key), at.key, func(e rowstore.Entry) (goOn bool) {
		var v *version
		v, err = decodeVersion(e)
		// When Debezium restarts it sends events again, so the topic may have later ones before at.
		isLater := v.isLaterThanLSN(at.lsn)
		s.sawLaterEvent = s.sawLaterEvent || isLater && !s.crossedKeyChange
		switch {
		case err != nil:
			return false
		case isLater || v.deletes && at.deletes || !v.identity.matches(at.identity):
			previous = nil // skip v, and its tombstone if that has just been visited
			return true
		case previous != nil: // previous is a tombstone, and v shows that it is not to be skipped
			return false
		default:
			previous = v
			isTombstone := v.deletes && v.identity == rowIdentity{}
			return isTombstone // it does not say which row it deletes, but the event before it does
		}
	})
	return previous, cmp.Or(scanErr, err)
}

// fromStateBeforeIndex asks the row state what the row was at its oldest version in the index.
func (s *search) fromStateBeforeIndex(ctx context.Context, key string, oldest *version) (column, error) {
	notFound := column{state: predates}
	stateKey := rowKey(s.topic, key)
	saved, err := getRow(ctx, s.view, stateKey)
	if saved == nil || err != nil || !saved.identity.matches(oldest.identity) || saved.offset < oldest.offset && saved.isLaterThanLSN(oldest.lsn) {
		return notFound, err
	}
	offset, compacted := saved.offset+1, compaction{}
	if !s.readsSamples {
		if int(saved.partition) >= len(s.ranges) {
			return notFound, nil
		}
		cp, _, err := s.view.checkpoint(ctx, topicPartition{s.topic, saved.partition})
		if err != nil {
			return notFound, err
		}
		if saved.partition == oldest.partition {
			offset = oldest.offset
		} else if saved.time > oldest.time || !s.fromStart && s.gap.kind != likelyNull {
			// Another partition's task may have saved its row late, over a newer one. Only the whole topic rules that out.
			return notFound, nil
		}
		indexed := s.ranges[saved.partition]
		if saved.offset < offset && cp.Covered < indexed.from { // a record between the state and the index may have changed the row
			return notFound, nil
		}
		compacted = cp.Compacted.union(indexed.compacted)
	}
	col, found, err := s.fill.savedColumnAt(ctx, stateKey, saved, s.gap, offset, compacted)
	if !found {
		return notFound, err
	}
	if saved.offset < offset {
		col = s.fill.acrossDDL(saved, col, s.gap)
	}
	return col, err
}

// shortcutKey is where the index remembers the end of a walk. Without that, a long run
// of updates to one row would be walked again for each of them.
func (s *search) shortcutKey(from *version) string {
	return fmt.Sprintf("%s%s%t%s", shortcutPrefix, from.key, s.gap.kind == placeholderGap, s.gap.name)
}

func (s *search) saveShortcut(from, to *version) error {
	if from == to {
		return nil
	}
	return s.db.Write(rowstore.Entry{Key: s.shortcutKey(from), Value: []byte(to.key)})
}

// followShortcut returns from itself if it has none.
func (s *search) followShortcut(from *version) (*version, error) {
	to, err := s.db.Get(s.shortcutKey(from))
	if to == nil || err != nil {
		return from, err
	}
	return s.getVersion(string(to))
}

// The two records of a key change are sent to their partitions at the same time, so the create may be readable first.
const (
	// recentCreate is the age up to which a create's delete may still be on its way.
	recentCreate = 2 * time.Minute
	// deleteTimeout is how long each of a gap's two searches, of the recent records and of all, waits for that delete.
	deleteTimeout = 5 * time.Second
)

// awaitDelete returns the delete that belongs to the create of a key change. It returns nil
// if the index has none, or if the state has got the moved row meanwhile.
func (s *search) awaitDelete(ctx context.Context, create *version) (*version, error) {
	deadline := time.Now()
	if time.Since(time.UnixMilli(create.time)) < recentCreate {
		deadline = deadline.Add(deleteTimeout)
	}
	// The delete's timestamp is usually just before the create's, so the first round reads no further.
	until := create.time
	for round := 0; ; round++ {
		if err := s.readUntil(ctx, until); err != nil {
			return nil, err
		}
		if deleted, err := s.findDelete(create); deleted != nil || err != nil {
			return deleted, err
		}
		if err := s.view.sync(ctx); err != nil {
			return nil, err
		}
		moved, err := s.view.get(ctx, movedPrefix+create.keyChangeID)
		if moved != nil || err != nil || s.readsSamples || round > 0 && time.Now().After(deadline) {
			return nil, err
		}
		if round > 0 && !wake.Sleep(ctx, 50*time.Millisecond) {
			return nil, ctx.Err()
		}
		until = max(time.Now().UnixMilli(), create.time)
	}
}

// findDelete chooses among the old key's deletes that have the create's source: the last one
// that is not after the create, or else the first one that is.
func (s *search) findDelete(create *version) (*version, error) {
	var key string
	takeFirst := func(e rowstore.Entry) bool {
		key = e.Key
		return false
	}
	afterCreate := create.oldDeletes + sortable(create.time+1)
	err := s.db.ScanBack(create.oldDeletes, afterCreate, takeFirst)
	if key == "" && err == nil {
		err = s.db.Scan(create.oldDeletes, afterCreate, takeFirst)
	}
	if key == "" || err != nil {
		return nil, err
	}
	return s.getVersion(versionsOf(create.oldKey) + strings.TrimPrefix(key, create.oldDeletes))
}
