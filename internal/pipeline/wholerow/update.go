package wholerow

import (
	"context"

	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowstore"
)

// An update is what one record does to the row state.
type update struct {
	sequence int64 // among all the task's updates
	offset   int64
	entries  []rowstore.Entry
	bytes    int
}

// A writeBuffer indexes the updates that are not in the state yet, so that reads see them.
type writeBuffer struct {
	latest   map[string]*update // by each key that it sets or deletes
	bytes    int
	sequence int64
}

func (b *writeBuffer) add(offset int64, entries []rowstore.Entry) *update {
	const entryOverhead = 150
	b.sequence++
	u := &update{sequence: b.sequence, offset: offset, entries: entries}
	for _, e := range entries {
		u.bytes += len(e.Key) + len(e.Value) + entryOverhead
		b.latest[e.Key] = u
	}
	b.bytes += u.bytes
	return u
}

func (b *writeBuffer) remove(u *update) {
	for _, e := range u.entries {
		if b.latest[e.Key] == u {
			delete(b.latest, e.Key)
		}
	}
	b.bytes -= u.bytes
}

// get returns nil and true for a key that is to be deleted.
func (b *writeBuffer) get(key string) (value []byte, found bool) {
	if u := b.latest[key]; u != nil {
		for _, e := range u.entries {
			if e.Key == key {
				return e.Value, true
			}
		}
	}
	return nil, false
}

func (t *Tracker) newFill(c *change) *fill {
	c.tracked = true
	t.identify(c)
	return &fill{filler: &t.filler, change: c, rowKey: rowKey(c.message().Topic, c.key)}
}

// apply takes a change of a tracked partition. It runs the fill if the change has a row, and buffers
// the change's update unless the state has that already. It returns the bytes that it has buffered.
func (t *Tracker) apply(ctx context.Context, p *partition, f *fill) (bytes int, err error) {
	m := f.message()
	if err := t.checkForCompaction(ctx, p, m.Offset); err != nil {
		return 0, err
	}
	if f.key != "" {
		f.saved, err = getRow(ctx, t, f.rowKey)
		if err != nil {
			return 0, err
		}
	}
	t.mu.Lock()
	f.cp = p.cp
	isNew := m.Offset >= p.applied
	t.mu.Unlock()
	repeatsDelete := f.deletes && !f.isEvent() && f.key == p.justDeleted // it is the tombstone after a delete event
	f.isNext = isNew && !f.savedRowIsAsNew() && !repeatsDelete

	if f.fields != nil && !f.record.Retracted {
		if err := f.run(ctx); err != nil {
			return 0, err
		}
	}
	entries, err := t.entriesFor(ctx, f)
	if err != nil {
		return 0, err
	}
	p.justDeleted = ""
	if f.event.Op == debezium.Delete {
		p.justDeleted = f.key
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	p.applied = max(p.applied, m.Offset+1)
	p.cp.Save, p.cp.HasAllLargeRows = f.cp.Save, f.cp.HasAllLargeRows
	if len(entries) == 0 {
		return 0, nil
	}
	u := t.pending.add(m.Offset, entries)
	p.updates = append(p.updates, u)
	return u.bytes, nil
}

// savedRowIsAsNew reports whether the saved row comes from this record or a later one.
func (f *fill) savedRowIsAsNew() bool {
	m := f.message()
	switch {
	case f.saved == nil:
		return false
	case f.saved.partition == m.Partition:
		return f.saved.offset >= m.Offset || f.saved.isLaterThanLSN(f.event.LSN())
	default:
		return f.saved.time > m.Timestamp.UnixMilli()
	}
}

// entriesFor returns what the change does to the state. It may adjust the fill's checkpoint.
func (t *Tracker) entriesFor(ctx context.Context, f *fill) (entries []rowstore.Entry, err error) {
	if !f.isNext {
		return nil, nil
	}
	isOutdated := f.outcome == Superseded && f.stateHasLaterRecord(placeholderGap)
	switch {
	case isOutdated && f.savedRowIsPredecessor():
		// A flush was cut short, and has replaced some of the saved row's values. This record's own
		// values must be saved all the same, or the next record would be filled from the row before it.
		f.keepSavedColumnsForGaps()
		entries = t.encoder.appendSave(nil, f.rowKey, f.saved, f.row)
	case f.key == "" || isOutdated:
	case f.unreadable:
		entries = t.encoder.appendSave(nil, f.rowKey, f.saved, newRow(f.change))
	case f.row == nil:
		entries, err = t.removalEntries(ctx, f)
	default:
		f.adjustSaveScope()
		if f.shouldSave() {
			entries = t.encoder.appendSave(make([]rowstore.Entry, 0, 2), f.rowKey, f.saved, f.row)
		} else {
			entries = appendRemoval(nil, f.rowKey, f.saved)
		}
	}
	if f.otherKey != "" && f.fields != nil {
		entries = append(entries, arrivalEntry(f.change))
	}
	return entries, err
}

// savedRowIsPredecessor reports whether the saved row is an earlier version of this row, from the same partition.
func (f *fill) savedRowIsPredecessor() bool {
	m := f.message()
	return f.saved != nil && f.otherKey == "" && f.saved.partition == m.Partition && f.saved.offset < m.Offset && f.saved.identity.matches(f.identity)
}

// keepSavedColumnsForGaps makes each column that could not be filled refer to what the saved row refers to.
// Later records then find that value gone too, and are skipped for the same reason as this one.
func (f *fill) keepSavedColumnsForGaps() {
	for i := range f.row.columns {
		col := &f.row.columns[i]
		if saved, has := f.saved.column(col.name, i); has && col.state != known && saved.parts > 0 {
			*col = saved
		}
	}
}

// removalEntries is entriesFor for a change that leaves no row: a delete, or a row that a truncate has removed.
func (t *Tracker) removalEntries(ctx context.Context, f *fill) (entries []rowstore.Entry, err error) {
	if f.saved != nil && !f.saved.identity.matches(f.identity) {
		f.saved = nil // it is another row with the same key
	}
	if f.deletes && f.otherKey != "" {
		entries, err = t.movedRowEntries(ctx, f)
	}
	return appendRemoval(entries, f.rowKey, f.saved), err
}

// adjustSaveScope follows what the change shows about its table.
func (f *fill) adjustSaveScope() {
	switch {
	case f.stateLackedRow:
		f.cp.Save = saveAll
	case f.showsFullIdentity():
		f.cp.Save = saveNone
	case f.cp.Save == saveNone && (f.hadGaps || f.showsDefaultIdentity()):
		f.cp.Save = saveLarge
	}
	if f.cp.Save == saveNone && !f.hadGaps && isLarge(f.fields) {
		f.cp.HasAllLargeRows = false
	}
}

func (f *fill) shouldSave() bool {
	return f.hadGaps || f.cp.Save == saveAll || f.cp.Save == saveLarge && isLarge(f.fields)
}

// checkForCompaction looks into the offsets that were skipped before a record. Transaction markers and aborted records
// are harmless. But a record that compaction has removed may have changed a saved row, so the checkpoint must say that.
func (t *Tracker) checkForCompaction(ctx context.Context, p *partition, offset int64) error {
	from := max(t.appliedIn(p), p.intact)
	if offset <= from {
		return nil
	}
	end := offset + 1
	for next := from; next < offset && offset > p.compacted && t.log != nil; next = p.intact {
		page, err := t.log.Fetch(ctx, p.topic, p.index, next)
		if err != nil {
			return err
		}
		p.intact, end = page.Intact, max(end, page.End)
		if page.Intact < min(page.Next, offset) || page.Next == next {
			p.compacted = max(page.Next, offset) // this saves a fetch at each further gap of the page
		}
	}
	if p.intact >= offset {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p.cp.Compacted = p.cp.Compacted.union(compaction{offset, end})
	p.cp.HasAllLargeRows = false
	p.cp.SinkHasEarlierRows = p.cp.SinkHasEarlierRows && offset < p.start
	return nil
}

func (t *Tracker) appliedIn(p *partition) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return p.applied
}
