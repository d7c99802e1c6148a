package wholerow

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"vecsink/internal/pipeline/rowstore"
)

// A change of a primary key is a delete and a create, which may be in different tasks' partitions, and be read
// in either order. The delete leaves a moved row behind, and the create says when it has arrived. A create that
// comes first finds the row in the topic and under its old key. Once both are done, the two entries are removed.

// moveLifetime is how long one of the two waits for the other, which may never come.
const moveLifetime = 30 * 24 * time.Hour

// An arrival is stored as JSON.
type arrival struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Written   int64  `json:"written_ms"`
}

func arrivalOf(c *change) rowstore.Entry {
	m := c.message()
	return jsonEntry(arrivedPrefix+moveID(c), arrival{m.Topic, m.Partition, m.Offset, time.Now().UnixMilli()})
}

// depart returns the entries of the moved row, for a delete that changes a key.
func (t *Tracker) depart(ctx context.Context, f *filling) ([]rowstore.Entry, error) {
	// A tombstone repeats its event's header. It stands for the event only where that has left the row in place.
	if !f.isEvent() && f.kept == nil {
		return nil, nil
	}
	key := movedPrefix + moveID(f.change)
	earlier, err := getRow(ctx, t.read, key)
	if err != nil || earlier != nil && (f.kept == nil || earlier.partition == f.kept.partition && earlier.offset >= f.message().Offset) {
		return nil, err
	}
	moved := newRow(f.change)
	moved.time = time.Now().UnixMilli()
	switch {
	case f.kept == nil && f.cp.SeenAll:
		moved.absence = absentSmall
	case f.kept == nil || f.kept.partition != moved.partition:
		moved.absence = absentUnseen
	default:
		for i, col := range f.kept.columns {
			col, loaded, err := f.fromKept(ctx, f.rowKey, f.kept, col.name, i, moved.offset, f.cp.Compacted)
			if err != nil {
				return nil, err
			}
			if !loaded {
				col.state = unknown
			}
			col.name, col.parts = f.kept.columns[i].name, 0
			moved.columns = append(moved.columns, col)
		}
	}
	return t.writer.put(nil, key, earlier, moved), nil
}

// removeFinishedMoves may run in several tasks at once, as it only deletes.
func (t *Tracker) removeFinishedMoves(ctx context.Context) error {
	store := t.state.store.Load()
	isOld := func(written int64) bool { return time.Since(time.UnixMilli(written)) > moveLifetime }
	err := scanAll(ctx, store, movedPrefix, func(page []rowstore.Entry) error {
		var entries []rowstore.Entry
		for _, e := range page {
			moved, err := decodeRow(e.Key, e.Value)
			if err != nil {
				return err
			}
			arrivedKey := arrivedPrefix + strings.TrimPrefix(e.Key, movedPrefix)
			arrived, err := t.hasArrived(ctx, arrivedKey)
			if err != nil {
				return err
			}
			if arrived || isOld(moved.time) {
				entries = append(new(rowWriter).put(entries, e.Key, moved, nil), rowstore.Entry{Key: arrivedKey})
			}
		}
		return t.writeNow(ctx, entries...)
	})
	if err != nil {
		return err
	}
	return scanAll(ctx, store, arrivedPrefix, func(page []rowstore.Entry) error {
		var entries []rowstore.Entry
		for _, e := range page {
			var a arrival
			if json.Unmarshal(e.Value, &a) != nil || isOld(a.Written) {
				entries = append(entries, rowstore.Entry{Key: e.Key})
			}
		}
		return t.writeNow(ctx, entries...)
	})
}

// hasArrived reports whether the state covers the create.
func (t *Tracker) hasArrived(ctx context.Context, key string) (bool, error) {
	var a arrival
	found, err := getJSON(ctx, t.state.get, key, &a)
	if !found || err != nil {
		return false, err
	}
	cp, _, err := t.checkpointOf(ctx, place{a.Topic, a.Partition})
	return cp.Covered > a.Offset, err
}
