package wholerow

import (
	"context"
	"slices"
	"time"

	"vecsink/internal/pipeline/debezium"
)

// A truncate event has no key, so it goes to any one partition, while the table's rows are in all of them. Tasks
// apply it together, through the row state. Each touches only its own partitions, so an object keeps its one writer.
//
//  1. The task that reads the event publishes it in the state, and holds its offset back.
//  2. From then on every task retracts the table's earlier rows as it reads them.
//  3. Every task sweeps each of its partitions (sweep.go): it deletes the earlier rows that it had read before.
//     If it had read later records too, it replays those, as their objects may have the same IDs.
//  4. Once all partitions are swept, every task replays its later records again. A key may have come
//     back in another partition, and then the old partition's task has deleted the new row's object.
//  5. The offset is released.

// A hold keeps a partition's committed offset from passing a record until a table's truncate is finished.
type hold struct {
	table  tableID
	offset int64
	// outdated, if set, is a result of the partition that does not count, as it is to be swept again.
	outdated sweepResult
}

// applyTruncates publishes a truncate event, and retracts a record whose row a truncate has removed.
func (t *Tracker) applyTruncates(ctx context.Context, p *partition, c *change) (Outcome, error) {
	if err := t.retractIfTruncated(ctx, p, c); err != nil {
		return Whole, err
	}
	switch {
	case c.event.Op != debezium.Truncate || t.Truncates == IgnoreTruncates:
		return Whole, nil
	case t.sweep != nil: // it is being replayed, so it has been published
		return Superseded, nil
	default:
		return Truncate, t.publish(ctx, p, c)
	}
}

func (t *Tracker) retractIfTruncated(ctx context.Context, p *partition, c *change) (err error) {
	truncates := *t.truncates.Load()
	if len(truncates) == 0 {
		return nil
	}
	if err := t.restoreSweeps(ctx, p, truncates); err != nil {
		return err
	}
	c.record.Retracted, err = truncates.removes(c, p.topicID)
	return err
}

// publish tells every task of a truncate event, and holds its offset back.
func (t *Tracker) publish(ctx context.Context, p *partition, c *change) (err error) {
	tr := &truncate{tableID: tableOf(c, ""), eventOrder: orderOf(c)}
	if t.log == nil || t.state.Changelog == nil || t.options.Partitions == nil {
		return tr.fatal("the table's rows cannot be found again in this kind of source; set %s=%s and remove their objects yourself", TruncateKey, IgnoreTruncates)
	}
	tr.TopicID, tr.Partitions, err = t.log.Describe(ctx, tr.Topic)
	if err != nil {
		return err
	}
	if known := (*t.truncates.Load())[tr.tableID]; known == nil || tr.replaces(&known.truncate) {
		if err := t.checkRowsAreKnown(ctx, tr, known); err != nil {
			return err
		}
		if err := t.syncOrCreate(ctx, true); err != nil {
			return err
		}
		if err := t.writeNow(ctx, jsonEntry(tableKey(truncatePrefix, p.topicPartition, tr.Table), tr)); err != nil {
			return err
		}
		if err := t.loadTruncates(ctx); err != nil {
			return err
		}
		t.Logger.Info("a table was truncated; deleting its rows", "topic", tr.Topic, "partition", tr.Partition, "offset", tr.Offset)
	}
	t.addHold(p, hold{table: tr.tableID, offset: tr.Offset})
	return nil
}

// checkRowsAreKnown fails unless the topic has every record of the table since its previous truncate, which may be nil.
func (t *Tracker) checkRowsAreKnown(ctx context.Context, tr *truncate, previous *truncateStatus) error {
	if t.Truncates == TruncatePartly || t.options.Kept != nil {
		return nil
	}
	for partition := range tr.Partitions {
		start, err := t.log.Start(ctx, tr.Topic, partition)
		if err != nil {
			return err
		}
		if start > 0 && (previous == nil || start > previous.results[partition].Clear) {
			return tr.fatal("its rows cannot all be told, as partition %d no longer has its records before offset %d. "+
				"Set %s=%s to delete the rows that the topic still has; if the collection holds this table alone, "+
				"vecsink verify --repair --include-unattributed then deletes the rest", partition, start, TruncateKey, TruncatePartly)
		}
	}
	return nil
}

// loadTruncates reads the truncates from the state. If anything has changed, it ends the poll in progress so that the task calls Sweep.
func (t *Tracker) loadTruncates(ctx context.Context) error {
	if t.Truncates == IgnoreTruncates {
		return nil
	}
	t.loadingTruncates.Lock()
	defer t.loadingTruncates.Unlock()
	truncates, err := readTruncates(ctx, t.state)
	if err != nil || truncates.equal(*t.truncates.Load()) {
		return err
	}
	t.truncates.Store(&truncates)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.partitions {
		t.releaseHolds(p)
	}
	t.sweepMayBeDue, t.truncatesChanged = true, time.Now()
	if t.cancelPoll != nil {
		t.cancelPoll()
	}
	return nil
}

func (t *Tracker) addHold(p *partition, h hold) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.holds = append(p.holds, h)
	t.releaseHolds(p) // the event may be one that is read again
}

// releaseHolds drops the holds whose truncate is finished. It needs t.mu.
func (t *Tracker) releaseHolds(p *partition) {
	truncates := *t.truncates.Load()
	p.holds = slices.DeleteFunc(p.holds, func(h hold) bool {
		status := truncates[h.table]
		if status == nil { // the topic was created again, and the state has the new one's truncate instead
			return true
		}
		own, isSwept := status.results[p.index]
		if status.Partitions == 1 { // there is nobody to wait for, so a run of truncates need not end first
			return isSwept && own.Truncate.Offset >= h.offset
		}
		return status.isFinished() && own != h.outdated
	})
	t.forward(p)
}
