package joins

import (
	"context"
	"math"

	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// Package wholerow applies a truncate by giving the task a message for each removed row, in no partition.
// It finds the rows in the topic, and here if their records have expired.
//
// Such a message deletes a joined row at once, as its notice is durable. A main row is only marked as truncated,
// and keeps its message until its document is deleted. After a crash nothing else could name that document.

// IsTruncatedRow reports whether the message is one with which a truncate removes a joined row. Only its key can be converted.
func (c *Config) IsTruncatedRow(m *record.Message) bool {
	return m.Partition < 0 && c.IsJoined(m.Topic)
}

// Get implements [wholerow.KeptRows].
func (t *Task) Get(ctx context.Context, topic, keyText string) (*wholerow.KeptRow, error) {
	key := rowKey(topic, keyText)
	r, err := t.row(ctx, key)
	if err != nil || r == nil || !r.hasBody() {
		return nil, explain(err)
	}
	kept, err := t.keptRow(ctx, topic, key, r)
	return &kept, explain(err)
}

// Scan implements [wholerow.KeptRows].
func (t *Task) Scan(ctx context.Context, topic string, partition int32, below int64, visit func(wholerow.KeptRow) error) error {
	return explain(t.scanPartition(ctx, topic, partition, below, func(key string, r *row) error {
		kept, err := t.keptRow(ctx, topic, key, r)
		if err != nil {
			return err
		}
		return visit(kept)
	}))
}

// Forget implements [wholerow.KeptRows].
func (t *Task) Forget(ctx context.Context, topic string, partition int32, isRemoved func(wholerow.KeptRow) bool) error {
	if topic != t.Main {
		return nil
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	if err := t.write(ctx, nil); err != nil {
		return explain(err)
	}
	w := batchWriter{task: t}
	err := t.scanPartition(ctx, topic, partition, math.MaxInt64, func(key string, r *row) error {
		if !r.truncated {
			return nil
		}
		kept, err := t.keptRow(ctx, topic, key, r)
		if err != nil || !isRemoved(kept) {
			return err
		}
		return w.add(ctx, &update{key, r, &row{partition: -1}})
	})
	if err == nil {
		err = w.flush(ctx)
	}
	return explain(err)
}

// scanPartition visits the rows that have a body, and whose last record is in the partition and below the offset.
func (s state) scanPartition(ctx context.Context, topic string, partition int32, below int64, visit func(key string, r *row) error) error {
	return s.scan(ctx, rowsOf(topic), "", func(e rowstore.Entry) error {
		r := new(row)
		if err := decode(e.Key, e.Value, r.code); err != nil || !r.hasBody() || r.partition != partition || r.offset >= below {
			return err
		}
		return visit(e.Key, r)
	})
}

func (s state) keptRow(ctx context.Context, topic, key string, r *row) (wholerow.KeptRow, error) {
	b, err := s.body(ctx, key, r)
	if err != nil {
		return wholerow.KeptRow{}, err
	}
	m := r.message(topic, b)
	if m.Value == nil {
		m.Value = []byte{}
	}
	return wholerow.KeptRow{Message: m, Table: b.table, Position: b.position}, nil
}
