package wholerow

import (
	"context"

	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowcodec"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/record"
)

// KeptRows is a copy of every row of a connector's topics, as its joins have. With one, a
// truncate also deletes the rows whose records have expired.
type KeptRows interface {
	// Get returns the row with a key, as [debezium.KeyText] gives it, or nil.
	Get(ctx context.Context, topic, key string) (*KeptRow, error)
	// Scan visits the rows whose last record is in the partition, below the offset.
	// A row that a sweep has retracted is among them until it is forgotten.
	Scan(ctx context.Context, topic string, partition int32, below int64, visit func(KeptRow) error) error
	// Forget says that the objects of the retracted rows for which isRemoved holds are deleted.
	Forget(ctx context.Context, topic string, partition int32, isRemoved func(KeptRow) bool) error
}

// A KeptRow is the last change event of a row.
type KeptRow struct {
	// Message is what a sweep gives the task to retract the row. Its value must not be nil.
	Message  record.Message
	Table    string
	Position debezium.Position
}

// removesKept reports whether a row is the table's, and did not come after the truncate.
func (tr *truncate) removesKept(row KeptRow) bool {
	m := &row.Message
	return row.Table == tr.Table && eventOrder{m.Partition, m.Offset, m.Timestamp.UnixMilli(), row.Position}.compare(tr.eventOrder) <= 0
}

// isKeptAsLater reports whether a removed row's key has come back. A sweep leaves it alone then,
// as the later record may expire before a replay has restored it.
func (t *Tracker) isKeptAsLater(ctx context.Context, s *sweep, c *change) (bool, error) {
	if t.options.Kept == nil {
		return false, nil
	}
	row, err := t.options.Kept.Get(ctx, s.partition.topic, c.key)
	return row != nil && !s.result.Truncate.removesKept(*row), err
}

// findExpiredRows adds the removed rows that only the kept rows still have. It comes after
// the reading of the partition, so that no record can expire between the two unseen.
func (t *Tracker) findExpiredRows(ctx context.Context, s *sweep) error {
	if t.options.Kept == nil {
		return nil
	}
	start, err := t.log.Start(ctx, s.partition.topic, s.partition.index)
	if start == 0 || err != nil {
		return err
	}
	return t.options.Kept.Scan(ctx, s.partition.topic, s.partition.index, start, func(row KeptRow) error {
		if !s.result.Truncate.removesKept(row) {
			if row.Table == s.result.Truncate.Table { // it is a later row, which the row state must go on having
				s.result.Clear = min(s.result.Clear, row.Message.Offset)
			}
			return nil
		}
		var coder rowcodec.Coder
		codeMessage(&coder, &row.Message)
		return s.addRemoved([]rowstore.Entry{{Key: "kept/" + sortable(row.Message.Offset), Value: coder.Written()}})
	})
}

// forgetKeptRows is for a sweep whose messages are all done.
func (t *Tracker) forgetKeptRows(ctx context.Context, s *sweep) error {
	if t.options.Kept == nil || s.replayOnly {
		return nil
	}
	return t.options.Kept.Forget(ctx, s.partition.topic, s.partition.index, s.result.Truncate.removesKept)
}
