package wholerow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowstore"
)

// A truncate event has no key, so it goes to any one partition, and the table's rows are in all.
// The task that reads it puts it in the row state. From then on each task retracts the table's
// earlier records as it reads them, and sweeps its own partitions for those that it has read
// before. So each object keeps its one writer. The event's offset is committed when all have swept.

// A truncate is such an event. It is stored as JSON.
type truncate struct {
	Topic     string            `json:"topic"`
	TopicID   string            `json:"topic_id,omitempty"`
	Partition int32             `json:"partition"`
	Offset    int64             `json:"offset"`
	Time      int64             `json:"time_ms"` // the record's
	Table     string            `json:"table"`
	Position  debezium.Position `json:"position"`
}

func truncateOf(c *change) *truncate {
	m := c.message()
	return &truncate{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Time: m.Timestamp.UnixMilli(), Table: c.event.Table(), Position: c.event.Position()}
}

func (tr *truncate) id() string {
	return fmt.Sprintf("%s/%d/%d/%d", tr.Topic, tr.Partition, tr.Offset, tr.Time)
}

func (tr *truncate) sweptKey(partition int32) string {
	return fmt.Sprintf("%s%s/%d", sweptPrefix, tr.id(), partition)
}

// A swept entry is stored as JSON.
type swept struct {
	// Clear is the offset below which the partition has no row of the table any more.
	Clear int64 `json:"clear"`
}

// isLongBefore reports whether the change was sent well after the truncate. It is then later even if its database's log has started over.
func (tr *truncate) isLongBefore(c *change, position debezium.Position) bool {
	const clockSkew = time.Minute
	if position.Sent != 0 && tr.Position.Sent != 0 {
		return time.Duration(position.Sent-tr.Position.Sent) > clockSkew
	}
	return c.message().Timestamp.Sub(time.UnixMilli(tr.Time)) > clockSkew
}

// removes reports whether the change, which is at that position, is an earlier one of the table.
func (tr *truncate) removes(c *change, position debezium.Position) (bool, error) {
	m := c.message()
	if m.Topic != tr.Topic || !c.isEvent() || tr.isLongBefore(c, position) || c.event.Table() != tr.Table {
		return false, nil
	}
	if m.Partition == tr.Partition {
		return m.Offset < tr.Offset, nil
	}
	order := cmp.Or(position.Compare(tr.Position), cmp.Compare(m.Timestamp.UnixMilli(), tr.Time))
	if order == 0 {
		return false, connector.Fatal.Mark(fmt.Errorf("%s, but nothing tells whether the row at offset %d of partition %d came before or after that. "+
			"Keep the events' source and ts_ns, or set %s=%s and remove the table's objects yourself", tr.describe(), m.Offset, m.Partition, TruncateKey, IgnoreTruncates))
	}
	return order < 0, nil
}

func (tr *truncate) describe() string {
	return fmt.Sprintf("the table of topic %s was truncated (partition %d, offset %d)", tr.Topic, tr.Partition, tr.Offset)
}

// isTruncated reports whether one of the truncates has removed the change's row.
func isTruncated(truncates []*truncate, c *change) (bool, error) {
	if c.fields == nil || len(truncates) == 0 {
		return false, nil
	}
	position := c.event.Position()
	for _, tr := range truncates {
		if removed, err := tr.removes(c, position); removed || err != nil {
			return removed, err
		}
	}
	return false, nil
}

// storedTruncates returns those in the state, oldest first.
func storedTruncates(ctx context.Context, store *rowstore.Store) (truncates []*truncate, err error) {
	err = scanAll(ctx, store, truncatePrefix, func(page []rowstore.Entry) error {
		for _, e := range page {
			tr := new(truncate)
			if err := json.Unmarshal(e.Value, tr); err != nil {
				return damaged(e.Key, err)
			}
			truncates = append(truncates, tr)
		}
		return nil
	})
	slices.SortFunc(truncates, func(a, b *truncate) int { return cmp.Or(a.Position.Compare(b.Position), cmp.Compare(a.Time, b.Time)) })
	return truncates, err
}

func (t *Tracker) knownTruncates() []*truncate {
	if known := t.truncates.Load(); known != nil {
		return *known
	}
	return nil
}

// loadTruncates ends the poll in progress if there is a new one.
func (t *Tracker) loadTruncates(ctx context.Context) error {
	if t.Truncates == IgnoreTruncates {
		return nil
	}
	truncates, err := storedTruncates(ctx, t.state.store.Load())
	if err != nil {
		return t.state.blame(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(truncates) > len(t.knownTruncates()) {
		t.truncates.Store(&truncates)
		t.interrupted = true
		if t.interrupt != nil {
			t.interrupt()
		}
	}
	return nil
}

// applyTruncates takes a truncate event, and retracts a record that one has removed.
func (t *Tracker) applyTruncates(ctx context.Context, p *partition, c *change) (outcome Outcome, err error) {
	if !c.isEvent() || t.Truncates == IgnoreTruncates {
		return Whole, nil
	}
	if c.event.Op == debezium.Truncate {
		return Truncate, t.publish(ctx, p, truncateOf(c))
	}
	c.record.Retracted, err = isTruncated(t.knownTruncates(), c)
	return Whole, err
}

// publish tells every task of a truncate, and holds its offset back.
func (t *Tracker) publish(ctx context.Context, p *partition, tr *truncate) error {
	if t.log == nil || t.state.Changelog == nil {
		return connector.Fatal.Mark(fmt.Errorf("%s, and this source cannot be read again for the table's rows; set %s=%s and remove their objects yourself",
			tr.describe(), TruncateKey, IgnoreTruncates))
	}
	var err error
	tr.TopicID, _, err = t.log.Describe(ctx, tr.Topic)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(t.knownTruncates(), func(known *truncate) bool { return *known == *tr }) {
		if err := t.checkRowsAreKnown(ctx, tr); err != nil {
			return err
		}
		if err := t.connect(ctx, true); err != nil {
			return err
		}
		if err := t.writeNow(ctx, jsonEntry(truncatePrefix+tr.id(), tr)); err != nil {
			return err
		}
		if err := t.loadTruncates(ctx); err != nil {
			return err
		}
		t.Logger.Info("a table was truncated; deleting its rows", "topic", tr.Topic, "partition", tr.Partition, "offset", tr.Offset)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p.holds = append(p.holds, tr)
	return nil
}

// checkRowsAreKnown fails unless the topic has every record of the table since its last truncate.
func (t *Tracker) checkRowsAreKnown(ctx context.Context, tr *truncate) error {
	if t.Truncates == TruncatePartly {
		return nil
	}
	_, count, err := t.log.Describe(ctx, tr.Topic)
	for i := int32(0); i < count && err == nil; i++ {
		var start, cleared int64
		start, err = t.log.Start(ctx, tr.Topic, i)
		if err == nil {
			cleared, err = t.clearedBelow(ctx, tr, i)
		}
		if err == nil && start > cleared {
			err = connector.Fatal.Mark(fmt.Errorf("%s, but its rows cannot all be told, as partition %d no longer has its records before offset %d. "+
				"Set %s=%s to delete the rows that the topic still has; if the collection holds this table alone, "+
				"vecsink verify --repair --include-unattributed then deletes the rest", tr.describe(), i, start, TruncateKey, TruncatePartly))
		}
	}
	return err
}

// clearedBelow returns the offset below which other truncates have swept the table from a partition.
func (t *Tracker) clearedBelow(ctx context.Context, tr *truncate, partition int32) (offset int64, err error) {
	for _, other := range t.knownTruncates() {
		var done swept
		if other.Topic == tr.Topic && other.Table == tr.Table && other.TopicID == tr.TopicID {
			if _, err := getJSON(ctx, t.state.get, other.sweptKey(partition), &done); err != nil {
				return 0, err
			}
		}
		offset = max(offset, done.Clear)
	}
	return offset, nil
}

// releaseHolds lets the offsets pass each truncate that every partition has been swept for.
func (t *Tracker) releaseHolds(ctx context.Context) error {
	var held []*truncate
	t.mu.Lock()
	for _, p := range t.partitions {
		held = append(held, p.holds...)
	}
	t.mu.Unlock()
	for _, tr := range held {
		_, count, err := t.log.Describe(ctx, tr.Topic)
		allSwept := true
		for i := int32(0); i < count && allSwept && err == nil; i++ {
			allSwept, err = getJSON(ctx, t.state.get, tr.sweptKey(i), new(swept))
		}
		if err != nil {
			return err
		}
		if allSwept {
			t.mu.Lock()
			p := t.partitions[place{tr.Topic, tr.Partition}]
			p.holds = slices.DeleteFunc(p.holds, func(other *truncate) bool { return other == tr })
			t.forward(p)
			t.mu.Unlock()
		}
	}
	return nil
}
