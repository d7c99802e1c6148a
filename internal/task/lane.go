package task

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"vecsink/connector"
)

// A lane writes its share of the objects, one batch at a time, and one more for slow documents.
type lane struct {
	*pipeline
	queue   *queue
	retrier *retrier
	pace    pace
	doubts  *doubts
	indexes *indexWatch
	side    sideWrite
	meter   *connector.Stage
	slots   map[object]int
	round   round // kept for its buffers
}

// An object is what a document changes.
type object struct {
	id                 uuid.UUID
	collection, tenant string
}

func (e *entry) object() object { return object{e.doc.ID, e.doc.Collection, e.doc.Tenant} }

func newLane(p *pipeline, q *queue, d *doubts) *lane {
	l := &lane{
		pipeline: p, queue: q, doubts: d, retrier: p.plan.newRetrier(p.env), pace: newPace(p.plan.config.Int(batchSizeKey)),
		meter: p.plan.Host.Meters.Stage(WriteStage), slots: map[object]int{},
		side: sideWrite{retrier: p.plan.newRetrier(p.env), pace: newPace(p.plan.config.Int(batchSizeKey))},
	}
	l.indexes = newIndexWatch(l)
	return l
}

// run returns at its first error, as whatever it wrote next would be out of order.
func (l *lane) run() error {
	defer l.retrier.reset()
	defer l.indexes.handOver()
	defer l.abandonSide()
	maxBytes := l.plan.config.Int(batchBytesKey)
	var pending []*entry
	for {
		left, err := l.finishSide()
		if err != nil {
			return err
		}
		if l.side.call == nil { // a doubt must outlast the writes that began within it
			left = append(l.doubts.due(time.Now()), left...)
		}
		if len(left) > 0 {
			pending = append(left, pending...)
		}
		quick, slow := l.divide(pending)
		if len(quick) > 0 {
			slow = l.startSide(slow, maxBytes)
			quick, err = l.attempt(quick, maxBytes)
			if err != nil {
				return err
			}
			pending = slices.Concat(quick, slow)
			continue
		}
		l.retrier.reset() // what it was retrying may have gone to the side
		// This comes between two side writes, so that an object that keeps changing is checked too.
		if err := l.indexes.tend(); err != nil {
			return err
		}
		slow = l.startSide(slow, maxBytes)
		taken, more := l.await(maxBytes)
		if !more {
			return l.indexes.finish()
		}
		pending = slices.Concat(slow, taken)
	}
}

// await returns the queue's next entries, or none if the lane has something else to do.
// It reports false once there is nothing left.
func (l *lane) await(maxBytes int) (taken []*entry, more bool) {
	taken, open := l.queue.take(l.pace.limit, maxBytes, l.alarm(), l.side.done)
	if !open && l.side.call != nil {
		<-l.side.done
		return nil, true
	}
	return taken, open
}

// alarm rings when the lane has something to do besides new entries. It is nil if there is nothing.
func (l *lane) alarm() <-chan time.Time {
	next := l.indexes.due()
	if l.side.call == nil {
		next = earliest(next, l.doubts.next)
	}
	if next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}

// attempt writes the first of the entries, and backs off if that fails. It returns those that are left.
func (l *lane) attempt(entries []*entry, maxBytes int) ([]*entry, error) {
	n := fitting(entries, l.pace.limit, maxBytes)
	c := l.begin(entries[:n], &l.round)
	l.send(l.writing, c)
	left, cause := l.settle(c)
	l.pace.observe(n, c.took, cause)
	left = append(left, entries[n:]...)
	if cause == nil {
		l.retrier.reset()
		return left, nil
	}
	if err := l.unlessRetriable(cause); err != nil {
		return nil, err
	}
	return left, l.retrier.wait(l.running, cause)
}

// unlessRetriable returns the error with which a write's failure ends the lane, or nil.
func (l *lane) unlessRetriable(cause error) error {
	switch {
	case cause == nil:
		return nil
	case l.writing.Err() != nil:
		return errStopped
	case connector.ClassOf(cause, connector.Transient) != connector.Transient:
		return cause
	default:
		return nil
	}
}

// A call is one attempt at a batch.
type call struct {
	entries         []*entry
	winners, slotOf []int
	sent            []*entry // the winners
	round           *round   // which no other call in flight has

	// The outcome, which send sets.
	failed map[int]error
	err    error
	took   time.Duration
}

func (l *lane) begin(entries []*entry, r *round) *call {
	winners, slotOf := l.coalesce(entries)
	sent := make([]*entry, len(winners))
	for i, winner := range winners {
		sent[i] = entries[winner]
	}
	for i, e := range entries {
		// The mark stays on a document whose write fails, and goes to whichever entry wins.
		if e.repair || e.doc.Repair || l.doubts.covers(e) || l.doubts.replays(e) {
			sent[slotOf[i]].doc.Repair = true
		}
	}
	return &call{entries: entries, winners: winners, slotOf: slotOf, sent: sent, round: r}
}

// send changes only the call and its entries, so another goroutine may run it.
func (l *lane) send(ctx context.Context, c *call) {
	start := time.Now()
	c.err = l.plan.call(ctx, l.env, func(ctx context.Context) (err error) {
		c.failed, err = l.write(ctx, c.round, c.sent)
		return err
	})
	c.took = time.Since(start)
	l.meter.Observe(len(c.sent), 0, c.took)
}

// settle acts on a call's outcome. It returns, in place and in order, the entries that
// are left: those to retry, and those that a refused one would have overwritten.
func (l *lane) settle(c *call) (left []*entry, err error) {
	entries, winners, slotOf, failed := c.entries, c.winners, c.slotOf, c.failed
	if c.err != nil {
		for _, e := range c.sent {
			l.doubt(e, c.err)
		}
		return entries, c.err
	}

	l.indexes.written(entries, winners)
	done := make([]*entry, 0, len(entries))
	var kept []*entry
	var counts [outcomes]int64
	var delays connector.Histogram
	acknowledged := time.Now()
	left = entries[:0]
	for i, e := range entries {
		winner, refusal := winners[slotOf[i]], failed[slotOf[i]]
		switch {
		case refusal == nil:
			if !e.repair {
				counts[e.outcome]++
				delays.Observe(e.message.Timestamp, acknowledged)
			}
			if i == winner && !e.outdated && l.doubts.covers(e) && !e.doc.Positional {
				kept = append(kept, e)
			} else {
				done = append(done, e)
			}
		case i != winner:
			left = append(left, e)
		case connector.IsRecordsFault(refusal):
			l.reject(e, &recordError{e.message, putStage, l.plan.class, refusal})
		default:
			left = append(left, e)
			l.doubt(e, refusal)
			if err == nil || connector.ClassOf(refusal, connector.Transient) == connector.Fatal {
				err = refusal
			}
		}
	}
	for outcome, n := range counts {
		l.env.Counts[outcome].Add(n)
	}
	l.plan.Host.Meters.Delay.Add(&delays)
	if kept != nil {
		done = append(done, l.keep(kept)...)
	}
	l.ledger.finish(done...)
	return left, err
}

// doubt takes an entry whose write failed.
func (l *lane) doubt(e *entry, cause error) {
	l.indexes.failed(&e.doc, cause)
	if !e.doc.Positional && !connector.IsSettled(cause) {
		l.doubts.add(e, time.Now())
	}
}

// coalesce gives each object one slot, won by its last entry unless that is outdated by the one before. An entry
// that appends has a slot of its own.
func (l *lane) coalesce(entries []*entry) (winners, slotOf []int) {
	defer clear(l.slots)
	winners, slotOf = make([]int, 0, len(entries)), make([]int, len(entries))
	for i, e := range entries {
		key := e.object()
		at, seen := l.slots[key]
		if !seen || e.doc.Append {
			at = len(winners)
			l.slots[key] = at
			winners = append(winners, i)
		}
		if !entries[winners[at]].outdates(e) {
			winners[at] = i
		}
		slotOf[i] = at
	}
	return winners, slotOf
}

// reject deals with a record that the store refused. If that fails the task, the entry
// stays open, which keeps the offsets before it.
func (l *lane) reject(e *entry, fault *recordError) {
	l.meter.ObserveRefusal()
	switch {
	case !l.tolerate(fault):
		l.fail(fault)
	case l.keepsLetter(fault):
		e.fault = fault
		l.letters.push(e)
	default:
		l.ledger.finish(e)
	}
}
