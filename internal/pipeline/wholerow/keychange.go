package wholerow

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"vecsink/internal/pipeline/rowstore"
)

// Debezium sends a change of a primary key as a delete and a create. The two may be in different tasks'
// partitions, and be read in either order. The delete saves the row as a moved row, where the create finds it.
// A create that is read first finds the row in the topic, or under its old key. The create saves an arrival,
// and once the state has both entries, they are removed.

// keyChangeTTL is how long one of the two entries waits for the other, which may never come.
const keyChangeTTL = 30 * 24 * time.Hour

// keyChangeID is the same for the delete and the create of one key change.
func keyChangeID(c *change) string {
	from, to := c.otherKey, c.key
	if c.deletes {
		from, to = to, from
	}
	return fmt.Sprintf("%s/%s\x00%s\x00%s", c.message().Topic, keyPart(from), keyPart(to), sourceHash(c))
}

// sourceHash stands for the event's source, which the two halves of a key change share.
func sourceHash(c *change) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(c.event.Source.Text())))
}

// An arrival says where the create of a key change is. It is stored as JSON.
type arrival struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Written   int64  `json:"written_ms"`
}

func arrivalEntry(c *change) rowstore.Entry {
	m := c.message()
	return jsonEntry(arrivedPrefix+keyChangeID(c), arrival{m.Topic, m.Partition, m.Offset, time.Now().UnixMilli()})
}

// movedRowEntries returns the entries that save the moved row, for the delete of a key change.
func (t *Tracker) movedRowEntries(ctx context.Context, f *fill) ([]rowstore.Entry, error) {
	// A tombstone repeats its event's header. If there is no saved row, that event has moved it already.
	if !f.isEvent() && f.saved == nil {
		return nil, nil
	}
	key := movedPrefix + keyChangeID(f.change)
	existing, err := getRow(ctx, t, key)
	if err != nil {
		return nil, err
	}
	if existing != nil && (f.saved == nil || existing.partition == f.saved.partition && existing.offset >= f.message().Offset) {
		return nil, nil // the delete is being read again
	}
	moved := newRow(f.change)
	moved.time = time.Now().UnixMilli() // for keyChangeTTL
	switch {
	case f.saved == nil && f.cp.HasAllLargeRows:
		moved.absence = absentSmall
	case f.saved == nil || f.saved.partition != moved.partition:
		moved.absence = absentUnknown
	default:
		moved.columns, err = f.copySavedColumns(ctx)
		if err != nil {
			return nil, err
		}
	}
	return t.encoder.appendSave(nil, key, existing, moved), nil
}

// copySavedColumns returns the saved row's columns with their values loaded, to be saved under another key.
func (f *fill) copySavedColumns(ctx context.Context) ([]column, error) {
	columns := make([]column, len(f.saved.columns))
	for i, saved := range f.saved.columns {
		col, found, err := f.savedColumnAt(ctx, f.rowKey, f.saved, gap{saved.name, i, placeholderGap}, f.message().Offset, f.cp.Compacted)
		if err != nil {
			return nil, err
		}
		if !found {
			col.state = unknown
		}
		col.name, col.parts = saved.name, 0
		columns[i] = col
	}
	return columns, nil
}

// removeFinishedKeyChanges only deletes, so several tasks may run it at once.
func (t *Tracker) removeFinishedKeyChanges(ctx context.Context) error {
	hasExpired := func(written int64) bool { return time.Since(time.UnixMilli(written)) > keyChangeTTL }
	err := t.state.scan(ctx, movedPrefix, func(page []rowstore.Entry) error {
		var removals []rowstore.Entry
		for _, e := range page {
			moved, err := decodeRow(e.Key, e.Value)
			if err != nil {
				return err
			}
			arrivalKey := arrivedPrefix + strings.TrimPrefix(e.Key, movedPrefix)
			arrived, err := t.hasArrived(ctx, arrivalKey)
			if err != nil {
				return err
			}
			if arrived || hasExpired(moved.time) {
				removals = appendRemoval(removals, e.Key, moved)
				removals = append(removals, rowstore.Entry{Key: arrivalKey})
			}
		}
		return t.writeNow(ctx, removals...)
	})
	if err != nil {
		return err
	}
	return t.state.scan(ctx, arrivedPrefix, func(page []rowstore.Entry) error {
		var removals []rowstore.Entry
		for _, e := range page {
			var a arrival
			if err := json.Unmarshal(e.Value, &a); err != nil || hasExpired(a.Written) {
				removals = append(removals, rowstore.Entry{Key: e.Key})
			}
		}
		return t.writeNow(ctx, removals...)
	})
}

// hasArrived reports whether the state covers the create that an arrival names.
func (t *Tracker) hasArrived(ctx context.Context, key string) (bool, error) {
	var a arrival
	found, err := getJSON(ctx, t.state, key, &a)
	if !found || err != nil {
		return false, err
	}
	cp, _, err := t.checkpoint(ctx, topicPartition{a.Topic, a.Partition})
	return cp.Covered > a.Offset, err
}
