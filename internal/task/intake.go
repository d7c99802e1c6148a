package task

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// An intake is the one goroutine that runs a task's converters, transforms and strategies.
type intake struct {
	*pipeline
	retrier *retrier
	seed    maphash.Seed
	flow    *flow

	// For the meter of the sink's Prepare: its calls, and the time spent waiting for room between them.
	prepared int
	waited   time.Duration

	// Converted, and not yet handed on.
	all      []*entry
	byLane   [][]*entry
	dead     []*entry
	gathered int // the size of all
}

func newIntake(p *pipeline) *intake {
	return &intake{pipeline: p, retrier: p.plan.newRetrier(p.env), flow: p.plan.newFlow(p.rows), seed: maphash.MakeSeed(), byLane: make([][]*entry, len(p.lanes))}
}

func (in *intake) run() error {
	defer in.handOn()
	limit := in.plan.config.Int(inFlightBytesKey)
	for {
		if err := in.makeRoom(limit); err != nil {
			return err
		}
		if err := in.sweep(limit); err != nil {
			return err
		}
		messages, err := in.poll(limit / 2)
		if in.running.Err() != nil {
			return errStopped
		}
		if err != nil {
			return err
		}
		if err := in.takeAll(messages, limit); err != nil {
			return err
		}
	}
}

func (in *intake) takeAll(messages []record.Message, limit int) error {
	for window := range slices.Chunk(messages, in.flow.window) {
		if err := in.take(newEntries(window), limit); err != nil {
			return err
		}
	}
	return nil
}

// sweep takes the rows that truncates have removed.
func (in *intake) sweep(limit int) error {
	for {
		var messages []record.Message
		err := in.retry(func() (err error) {
			messages, err = in.rows.Sweep(in.running)
			return err
		})
		if err != nil || messages == nil {
			return err
		}
		if err := in.takeAll(messages, limit); err != nil {
			return err
		}
		if err := in.makeRoom(limit); err != nil {
			return err
		}
	}
}

// poll joins several of the source's polls where a step overlaps its records and they are
// large. A poll is bounded by bytes, and would give that step only a few of them.
func (in *intake) poll(mostBytes int) ([]record.Message, error) {
	const (
		backlogBytes  = 512 << 10 // a lighter poll has emptied the source, so no more is waited for
		enoughRecords = 1000
		patience      = 200 * time.Millisecond
	)
	messages, err := in.rows.Poll(in.running)
	if err != nil || !in.flow.overlaps {
		return messages, err
	}
	bytes := sizeOf(messages)
	if bytes < backlogBytes {
		return messages, nil
	}
	ctx, cancel := context.WithTimeout(in.running, patience)
	defer cancel()
	for messages = slices.Clip(messages); bytes < mostBytes && len(messages) < enoughRecords; {
		more, err := in.rows.Poll(ctx)
		if more == nil && (err == nil || errors.Is(err, ctx.Err())) {
			break
		} else if err != nil {
			return nil, err
		}
		messages, bytes = append(messages, more...), bytes+sizeOf(more)
	}
	return messages, nil
}

func sizeOf(messages []record.Message) (bytes int) {
	for i := range messages {
		bytes += messages[i].Size()
	}
	return bytes
}

// take admits a window's entries as they come through the stages.
func (in *intake) take(window []entry, limit int) error {
	defer in.retrier.reset()
	for len(window) > 0 {
		ready, stall := in.flow.advance(in.running, window)
		if ready > 0 {
			in.retrier.reset()
		}
		if err := in.admitAll(window[:ready], limit); err != nil {
			return err
		}
		truncated := ready > 0 && window[ready-1].rowOutcome == wholerow.Truncate
		window = window[ready:]
		var err error
		switch {
		case stall != nil:
			err = in.waitOut(stall)
		case truncated:
			err = in.sweep(limit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// waitOut returns when a record that met a transient error is to be tried again. What came before need not wait for that.
func (in *intake) waitOut(stall error) error {
	in.handOn()
	if !errors.Is(stall, wholerow.ErrEarlierFirst) {
		return in.retrier.wait(in.running, stall)
	}
	if in.rows.AwaitEarlier(in.running) != nil {
		return errStopped
	}
	return nil
}

func (in *intake) admitAll(entries []entry, limit int) error {
	start := time.Now()
	in.waited = 0
	defer func() { in.flow.prepare.Observe(in.prepared, 0, time.Since(start)-in.waited); in.prepared = 0 }()
	together := in.plan.sink.PrepareBatch != nil
	if together {
		if err := in.retry(func() error { return in.prepareAll(entries) }); err != nil {
			return err
		}
	}
	for i := range entries {
		if err := in.admit(&entries[i], together); err != nil {
			return err
		}
		// A poll can weigh many times its bytes once it is converted.
		in.gathered += entries[i].size
		if in.gathered > limit/4 {
			if err := in.makeRoom(limit); err != nil {
				return err
			}
		}
	}
	return nil
}

// empty is the limit under which every record so far has its outcome.
const empty = 1

// makeRoom hands on what has been converted, and waits until the ledger holds fewer bytes than limit.
func (in *intake) makeRoom(limit int) error {
	in.handOn()
	defer func(start time.Time) {
		waited := time.Since(start)
		in.waited += waited
		in.plan.Host.Meters.Blocked.Add(int64(waited))
	}(time.Now())
	if limit != empty && in.rows.AwaitRoom(in.running, limit) != nil {
		return errStopped
	}
	return in.ledger.waitBelow(in.running, limit)
}

// What an entry and each of its values cost in memory, beyond the message's bytes.
// A value counts twice, as the sink may prepare a copy.
const (
	entryOverhead = 600
	valueOverhead = 100
)

func (e *entry) weigh() {
	e.size = e.message.Size() + e.rowBytes + entryOverhead + valueOverhead*record.Struct(e.doc.Fields).Count()
	for _, v := range e.doc.Vectors {
		e.size += 4 * v.Dimensions() * max(1, len(v.Multi))
		if v.Sparse != nil {
			e.size += 4 * len(v.Sparse.Indices)
		}
	}
}

// retry repeats an attempt until it gives no transient error. What came before need not wait for that.
func (in *intake) retry(attempt func() error) error {
	return in.retrier.do(in.running, func() error {
		err := attempt()
		if err != nil {
			in.handOn()
		}
		return err
	})
}

// prepareAll settles the entries that the sink refuses.
func (in *intake) prepareAll(entries []entry) error {
	var docs []*connector.Document
	var owners []*entry
	for i := range entries {
		if e := &entries[i]; e.writes() {
			docs, owners = append(docs, &e.doc), append(owners, e)
		}
	}
	if len(docs) == 0 {
		return nil
	}
	in.prepared += len(docs)
	failed, err := in.plan.sink.PrepareBatch(in.running, docs)
	for i, refusal := range failed {
		owners[i].fail(blame(owners[i].message, putStage, in.plan.class, refusal, connector.BadRecord))
		in.flow.prepare.ObserveRefusal()
	}
	return err
}

func (in *intake) admit(e *entry, prepared bool) error {
	err := e.err
	if e.writes() && !prepared {
		in.prepared++
		err = in.retry(func() error { return in.plan.prepare(in.running, e) })
		if IsBadRecord(err) {
			in.flow.prepare.ObserveRefusal()
		}
	}
	if err != nil || !e.writes() {
		e.record, e.doc = record.Record{}, connector.Document{} // a window's entries are freed only together
	}
	e.weigh()
	barrier := err == nil && e.doc.Barrier
	if barrier {
		err = in.makeRoom(empty)
	}
	switch fault, isBad := errors.AsType[*recordError](err); {
	case isBad && in.tolerate(fault):
		e.fault = fault
		if in.keepsLetter(fault) {
			in.dead = append(in.dead, e)
		} else {
			e.done = true
		}
	case err != nil:
		return err
	case !e.writes():
		in.env.Counts[e.outcome].Add(1)
		e.done = true
	default:
		lane := maphash.Bytes(in.seed, e.doc.ID[:]) % uint64(len(in.lanes))
		in.byLane[lane] = append(in.byLane[lane], e)
	}
	in.all = append(in.all, e)
	if barrier {
		return in.makeRoom(empty)
	}
	return nil
}

func (in *intake) handOn() {
	in.ledger.add(in.all)
	in.all, in.gathered = emptied(in.all), 0
	for i, entries := range in.byLane {
		if len(entries) > 0 {
			in.lanes[i].push(entries...)
			in.byLane[i] = emptied(entries)
		}
	}
	if len(in.dead) > 0 {
		in.letters.push(in.dead...)
		in.dead = emptied(in.dead)
	}
}

func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
