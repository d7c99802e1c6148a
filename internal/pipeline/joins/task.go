package joins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/record"
)

// Options are what a task needs to know about its assignment.
type Options struct {
	// Shared says that the connector has other tasks.
	Shared bool
	// PassesLostRecords says to go on where the state lacks records that the topics no longer have.
	PassesLostRecords bool
	// Window is how long a write may still land after it has been given up on.
	// Inherited is how long, from now, a write of the partitions' previous owner may.
	Window, Inherited time.Duration
	// Writing ends when writes in flight are to be cut off.
	Writing context.Context
}

// A Task keeps the joins' state for one assignment. It stands between the assignment and the rest
// of the task, so that it can hold back the main topic's records and the joined topics' offsets.
//
// Next, Poll, Save and Attach are for the poll loop alone. [Task.Run] has a goroutine of its own.
type Task struct {
	source.Assignment
	state
	env     Env
	options Options
	began   time.Time
	// partitions has the main ones first. The list never changes.
	partitions []*partition
	opened     chan struct{} // closed once the checkpoints are this task's; store is set by then
	store      *rowstore.Store
	advanceNow chan struct{} // wakes Run

	// These are for the poll loop alone.
	phase    phase
	rewriter rewriter

	// writing allows one write to the state at a time. It guards these fields and the
	// partitions' checkpoints, and is taken before mu.
	writing   sync.Mutex
	unwritten []rowstore.Entry // what a failed write has left; it goes before anything else
	lateUntil time.Time        // until then an earlier write may still land
	hold      *hold

	mu         sync.Mutex // guards the rest, and the shared fields of partitions
	hasWork    bool       // whether Next may have something to do
	cancelPoll func()
	published  cursor  // as Run last saw it; never changed in place
	passes     []*pass // in the order of their notices
	ticketsEnd int64   // every rewrite with a lower ticket is done
}

// A partition is one of the assignment's.
type partition struct {
	source.Partition
	isMain    bool
	committed int64 // when the assignment began, or -1

	// These are for the poll loop alone. It reads the offsets from next up to end from the log, before it polls.
	next, end int64

	// These are guarded by Task.writing.
	cp      checkpoint
	written string // the checkpoint as it was last given to a write
	// behind says that the store may lack documents from before the committed offset.
	behind bool

	// These are guarded by Task.mu. Each is the offset after some record: the last that was read from the log,
	// the last that was polled, the last that is done, and the last that the assignment may commit.
	fetched, polled, done, forwarded int64
	fetchedAll                       bool
}

// NewTask returns a task for an assignment. The caller must call Run, and in the end Close.
func NewTask(config *Config, env Env, assignment source.Assignment, options Options) *Task {
	t := &Task{
		Assignment: assignment, state: state{Config: config}, env: env, options: options, began: time.Now(),
		opened: make(chan struct{}), advanceNow: make(chan struct{}, 1), hasWork: true,
	}
	for _, offset := range assignment.Partitions() {
		p := &partition{Partition: source.Partition{Topic: offset.Topic, Index: offset.Partition}, isMain: offset.Topic == config.Main, committed: -1}
		if offset.Next != nil {
			p.committed, p.forwarded = *offset.Next, *offset.Next
		}
		if p.isMain {
			t.partitions = slices.Insert(t.partitions, 0, p)
		} else {
			t.partitions = append(t.partitions, p)
		}
	}
	return t
}

// partitionOf returns nil for a message that a truncate has made up.
func (t *Task) partitionOf(m *record.Message) *partition {
	for _, p := range t.partitions {
		if p.Index == m.Partition && p.Topic == m.Topic {
			return p
		}
	}
	return nil
}

// Work is what the poll loop must take through the pipeline before it polls again.
type Work struct {
	// Messages are records that the state lacks. They count as polled.
	Messages []record.Message
	Rewrites []Rewrite
}

// HasStarted reports whether the task may poll. Until then it must take nothing through the pipeline but the work from Next.
func (t *Task) HasStarted() bool { return t.phase == running }

// Next returns a bounded amount of work, or none. The poll loop calls it before each poll,
// when all earlier messages have left the pipeline. After a transient error it may be called again.
func (t *Task) Next(ctx context.Context) (work Work, err error) {
	if !t.HasStarted() {
		work.Messages, err = t.start(ctx)
		return work, explain(err)
	}
	t.mu.Lock()
	hasWork := t.hasWork
	t.hasWork = false
	t.mu.Unlock()
	if !hasWork {
		return work, nil
	}
	rewrites, more, err := t.nextRewrites(ctx)
	if more || err != nil {
		t.noteWork()
	}
	return Work{Rewrites: rewrites}, explain(err)
}

// noteWork makes the poll loop call Next soon.
func (t *Task) noteWork() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hasWork = true
	if t.cancelPoll != nil {
		t.cancelPoll()
	}
}

// Poll polls the assignment. It returns no messages if Next has work.
func (t *Task) Poll(ctx context.Context) ([]record.Message, error) {
	polling, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	t.cancelPoll = cancel
	if t.hasWork { // the messages at hand are still taken, so that a long rewrite holds nothing up
		defer time.AfterFunc(time.Millisecond, cancel).Stop()
	}
	t.mu.Unlock()
	messages, err := t.Assignment.Poll(polling)
	if ctx.Err() == nil && polling.Err() != nil && errors.Is(err, context.Canceled) {
		return nil, nil
	}
	return t.withoutFetched(messages), err
}

// withoutFetched notes how far each partition is polled, and drops the messages that were already read from the log.
func (t *Task) withoutFetched(messages []record.Message) []record.Message {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(messages, func(m record.Message) bool {
		p := t.partitionOf(&m)
		p.polled = m.Offset + 1
		return m.Offset < p.fetched
	})
}

// Save writes changes to the state, with the notices that they call for. A main row must be saved before it
// is attached. Then a joined row that changes either is in its document, or has a notice that finds it.
func (t *Task) Save(ctx context.Context, changes []Change) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	if err := t.write(ctx, nil); err != nil {
		return explain(err)
	}
	b, err := t.newBatch(ctx, changes)
	if err != nil {
		return explain(err)
	}
	// A notice is written before its rows, so that no crash leaves a change without one. It is
	// published after them, by the checkpoint, so that no task acts on it too early.
	var entries []rowstore.Entry
	const keysPerNotice = 1000
	for keys := range slices.Chunk(notice(b.changedKeys()), keysPerNotice) {
		p := t.partitions[len(t.partitions)-1] // any joined partition's journal will do
		p.cp.Published++
		entries = append(entries, rowstore.Entry{Key: noticeKey(journalOf(p.Partition), p.cp.Published), Value: encode(keys.code)})
	}
	if entries != nil {
		defer wake.Signal(t.advanceNow)
	}
	for _, c := range changes {
		if p := t.partitionOf(c.message); p != nil && !p.behind {
			p.cp.Covered = max(p.cp.Covered, c.message.Offset+1)
		}
	}
	return explain(t.write(ctx, b.appendEntries(entries)))
}

// Attach gives a main row its joined fields, and returns about how many bytes they take. After an error the record is unchanged.
func (t *Task) Attach(ctx context.Context, r *record.Record) (bytes int, err error) {
	bytes, err = (&walk{state: t.state}).attach(ctx, r)
	return bytes, explain(err)
}

// write writes the entries, and after them the checkpoints that have changed. If it fails, the next call
// writes them. It first waits until no earlier write can land any more, as that would undo this one. It needs t.writing.
func (t *Task) write(ctx context.Context, entries []rowstore.Entry) error {
	t.unwritten = append(t.unwritten, entries...)
	for _, p := range t.partitions {
		if e := p.cp.entry(); string(e.Value) != p.written {
			t.unwritten, p.written = append(t.unwritten, e), string(e.Value)
		}
	}
	if len(t.unwritten) == 0 {
		return nil
	}
	if err := sleepUntil(ctx, t.lateUntil); err != nil {
		return err
	}
	err := t.store.Write(t.options.Writing, t.unwritten)
	if err == nil {
		t.unwritten = nil
	} else if !connector.IsFinished(err) {
		t.lateUntil = time.Now().Add(t.options.Window)
	}
	return err
}

func sleepUntil(ctx context.Context, until time.Time) error {
	if wait := time.Until(until); wait > 0 && !wake.Sleep(ctx, wait) {
		return ctx.Err()
	}
	return nil
}

// explain gives an error a class, and says where it comes from unless it is a record's fault. It returns nil for nil.
func explain(err error) error {
	if err == nil || connector.IsRecordsFault(err) {
		return err
	}
	return connector.ClassOf(err, connector.Transient).Mark(fmt.Errorf("the joins' row state: %w", err))
}
