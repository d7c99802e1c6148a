package wholerow

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"vecsink/connector"
	"vecsink/internal/source"
	"vecsink/record"
)

// TrackerOptions are what a tracker needs to know about its assignment.
type TrackerOptions struct {
	// Partitions lists the assigned partitions with their committed offsets. It is nil if the source cannot tell.
	Partitions []source.Offset
	// Shared says that other tasks may have partitions of the same topics.
	Shared bool
	// Window is how long a write may still land after it has been given up on.
	// Inherited is how long, from now, a write of the partitions' previous owner may.
	Window, Inherited time.Duration
	// Writing ends when writes in flight are to be cut off. Until then a write runs to
	// its end even if the task is stopping, so that its outcome is certain.
	Writing context.Context
	// Kept is nil unless the connector keeps all its rows.
	Kept KeptRows
}

// A Tracker keeps the row state for one assignment. It stands between the assignment and
// the task, so that an offset is committed only once the state covers it.
//
// A partition is not tracked until one of its records shows that it needs the state. Until
// then there is no topic, no cache and no work beyond a glance at each record.
//
// Poll, Complete, Unreadable, Sweep and the Await methods are for the task's poll loop alone.
// [Tracker.Run] does the writing, in a goroutine of its own.
type Tracker struct {
	filler
	assignment source.Assignment
	state      *State
	options    TrackerOptions

	// These are for the poll loop alone.
	current    *partition // that of the last record
	change     change     // reused for each record
	encoder    rowEncoder
	sweep      *sweep // the one that is giving its messages, or nil
	sweptCount int64  // the next offset in sweepPartition
	lastChores time.Time

	// stateChecked says that the tracker has found out whether the state exists, and stateReady that it does and has been read.
	stateChecked, stateReady atomic.Bool
	loadingTruncates         sync.Mutex // taken before mu
	truncates                atomic.Pointer[truncateStatuses]

	writing    sync.Mutex    // allows one write to the state at a time; taken before mu
	lateUntil  time.Time     // guarded by writing: until then an earlier write may still land
	flushIsDue chan struct{} // wakes Run

	mu         sync.Mutex // guards the rest, and the shared fields of partitions
	partitions map[topicPartition]*partition
	pending    writeBuffer
	progress   chan struct{} // closed when records finish or are flushed; nil if nobody waits
	// sweepMayBeDue says that the truncates have changed since Sweep last found nothing to do.
	sweepMayBeDue    bool
	truncatesChanged time.Time
	cancelPoll       func()
	unconfirmed      []*sweep // those that have given their messages, and whose result is not in the state yet
}

// A partition is one of the assignment's.
type partition struct {
	topicPartition

	// These are for the poll loop alone.
	start     int64 // the assignment's first offset, or -1 if that is not known yet
	next      int64 // the offset after the last polled record, or -1 before the first
	hadCommit bool  // whether the group had an offset when the assignment began
	// checkpointChecked says that the state was found to have no checkpoint for the partition.
	checkpointChecked bool
	// caughtUp says that the partition is tracked, and that the state has the records from before that.
	caughtUp bool
	// hasFullIdentity says that the table had REPLICA IDENTITY FULL in the last update that showed either way.
	hasFullIdentity bool
	largeRows       largeRowScan
	justDeleted     string // the key of the last record, if that was a delete event
	// No offset below intact was compacted away unread, unless the checkpoint says so.
	// An offset that is missing below compacted counts as compacted away without a check.
	intact, compacted int64
	topicID           string                 // set together with sweeps
	sweeps            map[string]sweepResult // by table: the last one given; nil until the topic has a truncate
	resweep           map[string]bool        // the tables for which the partition must be swept again

	// The rest is guarded by Tracker.mu.
	tracked bool
	cp      checkpoint // Covered and Reached are as stored, and the other fields may be newer
	// applied is the offset below which every record's update is in the state or in updates.
	applied int64
	updates []*update // those not flushed yet, in order
	// markersEnd is the offset after the transaction markers that follow the last record, once those were looked for.
	markersEnd int64
	// Every record below finished has its outcome. The task would commit up to
	// committable, and the assignment has been allowed to commit up to forwarded.
	finished, committable, forwarded int64
	holds                            []hold
}

// NewTracker returns a tracker for an assignment. log may be nil. The task must call Run, and in the end Close.
func NewTracker(config *Config, state *State, log Log, assignment source.Assignment, options TrackerOptions) *Tracker {
	t := &Tracker{
		assignment: assignment, state: state, options: options, lastChores: time.Now(),
		lateUntil: time.Now().Add(options.Inherited), flushIsDue: make(chan struct{}, 1),
		partitions: map[topicPartition]*partition{}, pending: writeBuffer{latest: map[string]*update{}},
	}
	t.filler = filler{Config: config, view: t, log: log, indexes: map[string]*topicIndex{}}
	t.truncates.Store(&truncateStatuses{})
	for _, offset := range options.Partitions {
		p := t.partitionAt(topicPartition{offset.Topic, offset.Partition})
		if offset.Next != nil {
			p.hadCommit = true
			p.startAt(*offset.Next)
		}
	}
	return t
}

func (t *Tracker) partitionAt(at topicPartition) *partition {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.partitions[at]
	if p == nil {
		p = &partition{topicPartition: at, start: -1, next: -1, hadCommit: t.options.Partitions == nil}
		t.partitions[at] = p
	}
	return p
}

// startAt needs Tracker.mu once the tracker runs.
func (p *partition) startAt(offset int64) {
	p.start, p.finished, p.committable, p.forwarded = offset, offset, offset, offset
}

// position returns the offset below which this task, or an earlier one, has taken the partition's records.
func (p *partition) position() int64 { return max(p.start, p.next, 0) }

// Poll polls the assignment. It returns no messages if the task must call Sweep first.
func (t *Tracker) Poll(ctx context.Context) ([]record.Message, error) {
	if time.Since(t.lastChores) > time.Minute {
		t.lastChores = time.Now()
		t.closeIndexes(time.Hour) // or a running task's disk would fill with its topics
		t.rememberLargeRowScans()
	}
	polling, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	mustSweep := t.sweepMayBeDue
	t.cancelPoll = cancel
	t.mu.Unlock()
	if mustSweep {
		return nil, nil
	}
	messages, err := t.assignment.Poll(polling)
	if ctx.Err() == nil && polling.Err() != nil && errors.Is(err, context.Canceled) {
		return nil, nil
	}
	return messages, err
}

// Complete fills the gaps of a converted record in place, and returns about how many bytes of memory
// that has taken. After a transient error the record is unchanged, and must be given again.
func (t *Tracker) Complete(ctx context.Context, r *record.Record) (outcome Outcome, bytes int, err error) {
	t.parse(r, &t.change)
	return t.take(ctx, &t.change)
}

// Unreadable takes a record that the converter refused, with its key if that was readable. The record may
// have changed any column, so no gap is filled from before it. The error is never the record's fault.
func (t *Tracker) Unreadable(ctx context.Context, r *record.Record) error {
	t.change = change{record: r, unreadable: true}
	_, _, err := t.take(ctx, &t.change)
	return err
}

// take moves the partition past the change, unless that must be given again.
func (t *Tracker) take(ctx context.Context, c *change) (outcome Outcome, bytes int, err error) {
	m := c.message()
	if t.current == nil || t.current.topicPartition != partitionOf(m) {
		t.current = t.partitionAt(partitionOf(m))
	}
	p := t.current
	if p.index == sweepPartition {
		return takeSwept(c.record), 0, nil
	}
	isPolled := t.sweep == nil
	// Offsets start over within an assignment if a Fluvio topic is created again. The earlier records are all done by then.
	if isPolled && (p.next < 0 || m.Offset < p.next) {
		p.next = m.Offset
		t.mu.Lock()
		p.startAt(m.Offset)
		t.mu.Unlock()
	}
	outcome, bytes, err = t.process(ctx, p, c)
	if isPolled && (err == nil || connector.IsRecordsFault(err)) {
		p.next = m.Offset + 1
	}
	t.markAmbiguous(c)
	*c = change{} // or it would keep a fetch's buffer alive
	return outcome, bytes, transient(err)
}

func (t *Tracker) process(ctx context.Context, p *partition, c *change) (Outcome, int, error) {
	if !p.caughtUp {
		if err := t.trackIfNeeded(ctx, p, c); err != nil {
			return Whole, 0, err
		}
	}
	outcome, err := t.applyTruncates(ctx, p, c)
	if !p.caughtUp || err != nil {
		return outcome, 0, err
	}
	f := t.newFill(c)
	bytes, err := t.apply(ctx, p, f)
	if f.row == nil || err != nil {
		return outcome, bytes, err
	}
	f.updateRecord()
	return f.outcome, bytes + f.addedBytes, f.badRecord
}

// get implements [stateView]. It sees this task's pending updates.
func (t *Tracker) get(ctx context.Context, key string) ([]byte, error) {
	t.mu.Lock()
	value, isPending := t.pending.get(key)
	t.mu.Unlock()
	if isPending {
		return value, nil
	}
	return t.state.get(ctx, key)
}

// sync implements [stateView].
func (t *Tracker) sync(ctx context.Context) error { return t.syncOrCreate(ctx, false) }

// syncOrCreate brings the state up to date, and loads the truncates in it.
func (t *Tracker) syncOrCreate(ctx context.Context, create bool) error {
	started := time.Now()
	exists, err := t.state.sync(ctx, create)
	if err != nil {
		return err
	}
	if exists {
		if err := t.loadTruncates(ctx); err != nil {
			return err
		}
		if wasReady := t.stateReady.Swap(true); !wasReady {
			t.Logger.Info("the row state is up to date", "topic", t.state.Name, "took", time.Since(started).Round(time.Millisecond))
		}
	}
	t.stateChecked.Store(true)
	return nil
}

// checkpoint implements [stateView]. For a tracked partition it may be newer than the stored one.
func (t *Tracker) checkpoint(ctx context.Context, at topicPartition) (cp checkpoint, found bool, err error) {
	t.mu.Lock()
	if p := t.partitions[at]; p != nil && p.tracked {
		cp, found = p.cp, true
	}
	t.mu.Unlock()
	if !found {
		found, err = getJSON(ctx, t.state, checkpointKey(at), &cp)
	}
	return cp, found, err
}

// indexStart implements [stateView]. It reaches back to the records that the state lacks, and to those that this task has yet to finish or replay.
func (t *Tracker) indexStart(ctx context.Context, at topicPartition) (int64, error) {
	cp, _, err := t.checkpoint(ctx, at)
	start := cp.Covered
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.partitions[at]; p != nil && p.start >= 0 {
		start = min(start, p.finished)
	}
	if t.sweep != nil && t.sweep.partition.topicPartition == at {
		start = min(start, t.sweep.result.Clear)
	}
	return start, err
}
