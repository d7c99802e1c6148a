package wholerow

import (
	"bytes"
	"context"
	"encoding/binary"

	"vecsink/internal/pipeline/rowstore"
)

// removeSavedRows removes those of a partition's saved rows that match.
func (t *Tracker) removeSavedRows(ctx context.Context, at topicPartition, matches func(*row) bool) error {
	t.writing.Lock() // or a flush could save a newer row between its being read and removed
	defer t.writing.Unlock()
	return t.state.scan(ctx, rowPrefix+at.topic+"/", func(page []rowstore.Entry) error {
		var removals []rowstore.Entry
		for _, e := range page {
			saved, err := decodeRow(e.Key, e.Value)
			if err != nil {
				return err
			}
			if saved.partition == at.index && matches(saved) {
				removals = appendRemoval(removals, e.Key, saved)
			}
		}
		return t.write(ctx, removals)
	})
}

// removeOrphanedValues removes a partition's large values that no row refers to. One is left if a write is cut short
// before a row that is then truncated, or if a key has moved and two partitions' tasks save its row at once.
func (t *Tracker) removeOrphanedValues(ctx context.Context, at topicPartition) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.state.scan(ctx, valuePrefix+rowPrefix[len("1/"):]+at.topic+"/", func(page []rowstore.Entry) error {
		var removals []rowstore.Entry
		for _, e := range page {
			if partition, _ := binary.Varint(e.Value); partition != int64(at.index) {
				continue
			}
			key, name, part := splitValueKey(e.Key)
			saved, err := getRow(ctx, t.state, key)
			if err != nil {
				return err
			}
			if saved != nil {
				if col, _ := saved.column(name, 0); part < col.parts && bytes.HasPrefix(e.Value, saved.valueHeader(&col)) {
					continue
				}
			}
			removals = append(removals, rowstore.Entry{Key: e.Key})
		}
		return t.write(ctx, removals)
	})
}
