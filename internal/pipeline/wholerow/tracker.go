package wholerow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/record"
)

// An Ownership is what a tracker needs to know of its assignment.
type Ownership struct {
	// Partitions lists the assigned ones with their committed offsets, if the source can tell.
	Partitions []source.Offset
	// Shared says that other tasks may have partitions of the same topics.
	Shared bool
	// Window is how long a write may still land once it has been given up on, and Inherited how long an earlier owner's may.
	Window, Inherited time.Duration
	// Writing ends when writes in flight are to be cut off. Until then one is finished even if its caller has stopped, so that it leaves no doubt.
	Writing context.Context
}

// A Tracker keeps the row state of one assignment, and stands between the assignment and its
// task: an offset is committed only once the state covers it.
//
// A partition is left alone until one of its records shows that it needs the state. Until
// then there is no topic, no cache and no work beyond a look at each record.
//
// Poll, Complete, Unreadable, Sweep and the Await methods are for the task's one converting goroutine.
type Tracker struct {
	inner source.Assignment
	state *State
	owned Ownership
	finder
	writer rowWriter

	current *partition // of the last record
	change  change
	sweeps  sweeper

	// ready says that the store is synced for this assignment, and looked that it is, or was found missing.
	ready, looked atomic.Bool
	truncates     atomic.Pointer[[]*truncate]

	flushing  sync.Mutex // one flush at a time; taken before mu
	notBefore time.Time  // guarded by flushing: until when an earlier write may land
	due       chan struct{}

	// mu guards the rest, and the shared parts of partitions.
	mu           sync.Mutex
	partitions   map[place]*partition
	pending      map[string]*update // the last update of each key that is not in the store yet
	pendingBytes int
	updates      int64
	progress     chan struct{} // closed and replaced when records are done or flushed; nil if nobody waits
	interrupt    func()        // ends the poll in progress
	interrupted  bool
}

// A partition is one that the tracker has heard of.
type partition struct {
	place
	// For the converting goroutine alone.
	start     int64 // the first offset of this assignment, or -1
	committed bool  // whether the group had an offset
	seen      int64 // the offset after the last record that has passed, or -1
	checked   bool  // whether the state has been asked if it follows the partition
	caughtUp  bool
	// logsWholeRows says that the last update that could tell had the old row.
	logsWholeRows bool
	sampled       bool   // whether its earlier records were found to have no large rows
	deleted       string // the key of the last record, if that was a delete event
	intact        int64  // no offset below it was removed unread, unless the checkpoint says so
	suspicious    int64  // any that is missing below it counts as removed

	tracked bool
	cp      checkpoint // Covered and Reached are as stored; the rest may be newer
	applied int64      // the offset below which all is in the state or the journal
	// markersEnd is the offset after the transaction markers that follow the last record, if those were looked for.
	markersEnd int64
	journal    []*update
	// done is the offset below which every record has its outcome, committable how far the task would commit,
	// and forwarded how far the assignment has been told.
	done, committable, forwarded int64
	holds                        []*truncate // those of this partition that other tasks have yet to apply
}

// NewTracker returns a tracker, whose Run the task must run beside it. log may be nil.
func NewTracker(config *Config, state *State, log Log, inner source.Assignment, owned Ownership) *Tracker {
	t := &Tracker{
		inner: inner, state: state, owned: owned, notBefore: time.Now().Add(owned.Inherited), due: make(chan struct{}, 1),
		partitions: map[place]*partition{}, pending: map[string]*update{},
	}
	t.finder = finder{
		Config: config, log: log, get: t.read, sync: t.refresh, checkpoint: t.checkpointOf, recentFrom: t.recentFrom,
	}
	for _, offset := range owned.Partitions {
		if p := t.partitionAt(place{offset.Topic, offset.Partition}); offset.Next != nil {
			p.start, p.committed = *offset.Next, true
		}
	}
	return t
}

func (t *Tracker) partitionAt(at place) *partition {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.partitions[at]
	if p == nil {
		p = &partition{place: at, start: -1, seen: -1, committed: t.owned.Partitions == nil}
		t.partitions[at] = p
	}
	return p
}

// Poll is the assignment's. It returns no messages if there is a truncate to sweep.
func (t *Tracker) Poll(ctx context.Context) ([]record.Message, error) {
	t.dropOldHistories()
	polling, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	interrupted := t.interrupted
	t.interrupt = cancel
	t.mu.Unlock()
	if interrupted {
		return nil, nil
	}
	messages, err := t.inner.Poll(polling)
	if ctx.Err() == nil && polling.Err() != nil && errors.Is(err, context.Canceled) {
		return nil, nil
	}
	return messages, err
}

// Settled says that the message and all before it in its partition have their outcome, so that the state may take them.
// Their offsets may be held back for longer, as for a repair.
func (t *Tracker) Settled(m *record.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.partitions[placeOf(m)]
	p.done = max(p.done, m.Offset+1)
	t.announce()
	if p.tracked {
		wake.Signal(t.due)
	}
}

// Done is the assignment's, which hears of it once the state covers the message.
func (t *Tracker) Done(m *record.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.partitions[placeOf(m)]
	p.committable = max(p.committable, m.Offset+1)
	if p.tracked || len(p.holds) > 0 || p.index == sweptPartition {
		t.forward(p)
	} else {
		p.forwarded = p.committable
		t.inner.Done(m)
	}
	if len(t.sweeps.unfinished) > 0 {
		wake.Signal(t.due)
	}
}

// forward tells the assignment how far it may commit. The caller holds mu.
func (t *Tracker) forward(p *partition) {
	limit := p.committable
	if p.tracked {
		limit = min(limit, p.cp.Covered)
	}
	for _, held := range p.holds {
		limit = min(limit, held.Offset)
	}
	if limit > p.forwarded && p.index != sweptPartition {
		p.forwarded = limit
		t.inner.Done(&record.Message{Topic: p.topic, Partition: p.index, Offset: limit - 1})
	}
}

// announce wakes whoever is in await. The caller holds mu.
func (t *Tracker) announce() {
	if t.progress != nil {
		close(t.progress)
		t.progress = nil
	}
}

// await returns once holds does, which it calls with mu held.
func (t *Tracker) await(ctx context.Context, holds func() bool) error {
	for {
		t.mu.Lock()
		if holds() {
			t.mu.Unlock()
			return nil
		}
		if t.progress == nil {
			t.progress = make(chan struct{})
		}
		progress := t.progress
		t.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ErrEarlierFirst is the transient error of a record that must wait for the ones before it.
// The task hands those on, calls [Tracker.AwaitEarlier], and gives the record again.
var ErrEarlierFirst = connector.Transient.Mark(errors.New("earlier records are still being written"))

// AwaitEarlier returns once the records of the last one's partition are all done.
func (t *Tracker) AwaitEarlier(ctx context.Context) error {
	p := t.current
	return t.await(ctx, func() bool { return p.done >= p.seen })
}

// AwaitRoom returns once fewer bytes than limit wait to be written to the state, or none of them can be yet.
func (t *Tracker) AwaitRoom(ctx context.Context, limit int) error {
	return t.await(ctx, func() bool {
		if t.pendingBytes < limit {
			return true
		}
		for _, p := range t.partitions {
			if len(p.journal) > 0 && p.journal[0].offset < p.done {
				return false
			}
		}
		return true
	})
}

// Complete fills the gaps of a converted record, in place, and returns about how many bytes
// that has put in memory. After a transient error the record is unchanged, and must come again.
func (t *Tracker) Complete(ctx context.Context, r *record.Record) (outcome Outcome, bytes int, err error) {
	t.Config.read(r, &t.change)
	return t.take(ctx, &t.change)
}

// Unreadable takes a record that the converter refused, with its key if that was readable. It may
// have changed any column, so none is filled in from before it. The error is never the record's own.
func (t *Tracker) Unreadable(ctx context.Context, r *record.Record) error {
	t.change = change{record: r, unreadable: true}
	_, _, err := t.take(ctx, &t.change)
	return err
}

func (t *Tracker) take(ctx context.Context, c *change) (outcome Outcome, bytes int, err error) {
	m := c.message()
	if t.current == nil || t.current.place != placeOf(m) {
		t.current = t.partitionAt(placeOf(m))
	}
	p := t.current
	if p.index == sweptPartition {
		c.record.Retracted = true
		return Whole, 0, nil
	}
	if p.seen < 0 {
		p.start, p.seen = m.Offset, m.Offset
		t.mu.Lock()
		p.done, p.committable, p.forwarded = m.Offset, m.Offset, m.Offset
		t.mu.Unlock()
	}
	outcome, bytes, err = t.process(ctx, p, c)
	if err == nil || isBad(err) {
		p.seen = m.Offset + 1
	}
	*c = change{} // it points into a fetch
	return outcome, bytes, transient(err)
}

func (t *Tracker) process(ctx context.Context, p *partition, c *change) (Outcome, int, error) {
	if !p.caughtUp {
		if err := t.begin(ctx, p, c); err != nil {
			return Whole, 0, err
		}
	}
	outcome, err := t.applyTruncates(ctx, p, c)
	if !p.caughtUp || err != nil {
		return outcome, 0, err
	}
	f, bytes, err := t.advance(ctx, p, c, true)
	if f == nil || err != nil {
		return outcome, bytes, err
	}
	return f.outcome, bytes + f.filledBytes, f.refusal
}

// advance applies a change of a tracked partition to the state, unless the state has it already.
// It returns the filling if the change has a row. isLive is false for a record that is only being read again.
func (t *Tracker) advance(ctx context.Context, p *partition, c *change, isLive bool) (_ *filling, bytes int, err error) {
	m := c.message()
	if err := t.noteCompaction(ctx, p, m.Offset); err != nil {
		return nil, 0, err
	}
	t.identify(c)
	f := &filling{finder: &t.finder, change: c, rowKey: rowKey(m.Topic, c.key)}
	if c.key != "" {
		f.kept, err = getRow(ctx, t.read, f.rowKey)
		if err != nil {
			return nil, 0, err
		}
	}
	t.mu.Lock()
	f.cp, f.latest = p.cp, m.Offset >= p.applied
	t.mu.Unlock()
	followsItsEvent := c.deletes && !c.isEvent() && c.key == p.deleted // so the tombstone adds nothing
	f.latest = f.latest && !f.isBehindKept() && !followsItsEvent

	hasRow := c.fields != nil && !c.record.Retracted
	if hasRow {
		if err := f.complete(ctx, isLive); err != nil {
			return nil, 0, err
		}
	}
	var entries []rowstore.Entry
	if f.latest && c.key != "" && (f.outcome == Whole || !f.isOvertaken(placeholderGap)) {
		entries, err = t.entriesFor(ctx, f)
		if err != nil {
			return nil, 0, err
		}
	}
	bytes = t.enter(p, f, entries)
	p.deleted = ""
	if c.event.Op == debezium.Delete {
		p.deleted = c.key
	}
	if !hasRow {
		return nil, bytes, nil
	}
	f.apply()
	return f, bytes, nil
}

// isBehindKept reports whether the state holds this record of the key, or a later one.
func (f *filling) isBehindKept() bool {
	m := f.message()
	if f.kept != nil && f.kept.partition == m.Partition {
		return f.kept.offset >= m.Offset || f.kept.isLaterInDatabase(f.event.LSN())
	}
	return f.kept != nil && f.kept.time > m.Timestamp.UnixMilli()
}

// entriesFor returns what the change does to the state, and may change the filling's checkpoint.
func (t *Tracker) entriesFor(ctx context.Context, f *filling) (entries []rowstore.Entry, err error) {
	switch {
	case f.unreadable:
		return t.writer.put(nil, f.rowKey, f.kept, newRow(f.change)), nil
	case f.row == nil && f.kept != nil && !f.kept.belongsTo(f.owner):
		f.kept = nil
	}
	if f.deletes && f.otherKey != "" {
		entries, err = t.depart(ctx, f)
		if err != nil {
			return nil, err
		}
	}
	if f.row != nil && !f.isWorthKeeping() {
		return t.writer.put(entries, f.rowKey, f.kept, nil), nil
	}
	entries = t.writer.put(entries, f.rowKey, f.kept, f.row)
	return entries, nil
}

// isWorthKeeping also adjusts the checkpoint's scope to what the change shows.
func (f *filling) isWorthKeeping() bool {
	cp := &f.cp
	switch {
	case f.searched:
		cp.Keep = keepAll
	case f.showsFullIdentity():
		cp.Keep = keepNone
	case cp.Keep == keepNone && (f.hadGaps || f.isPlainUpdate()):
		cp.Keep = keepLarge
	}
	if f.hadGaps || cp.Keep == keepAll {
		return true
	}
	large := isLarge(f.fields)
	if large && cp.Keep == keepNone {
		cp.SeenAll = false
	}
	return large && cp.Keep == keepLarge
}

// An update is what one record does to the state.
type update struct {
	number  int64 // in the order of all the task's updates
	offset  int64
	entries []rowstore.Entry
	bytes   int
}

// enter puts a change's entries in the journal, where reads find them until they are in the store.
func (t *Tracker) enter(p *partition, f *filling, entries []rowstore.Entry) (bytes int) {
	m := f.message()
	if f.latest && f.otherKey != "" && f.fields != nil {
		entries = append(entries, arrivalOf(f.change))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p.applied = max(p.applied, m.Offset+1)
	p.cp.Keep, p.cp.SeenAll = f.cp.Keep, f.cp.SeenAll
	if len(entries) == 0 {
		return 0
	}
	const entryOverhead = 150
	t.updates++
	u := &update{number: t.updates, offset: m.Offset, entries: entries}
	for _, e := range entries {
		u.bytes += len(e.Key) + len(e.Value) + entryOverhead
		t.pending[e.Key] = u
	}
	p.journal = append(p.journal, u)
	t.pendingBytes += u.bytes
	return u.bytes
}

// read is the getter of the state with this task's pending updates.
func (t *Tracker) read(ctx context.Context, key string) ([]byte, error) {
	t.mu.Lock()
	u := t.pending[key]
	t.mu.Unlock()
	if u == nil {
		return t.state.get(ctx, key)
	}
	for _, e := range u.entries {
		if e.Key == key {
			return e.Value, nil
		}
	}
	return nil, fmt.Errorf("the pending update lacks its key %q", key)
}
