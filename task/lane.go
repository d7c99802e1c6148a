package task

import (
	"context"
	"time"

	"github.com/google/uuid"

	"vecsink/connector"
)

// A lane writes its share of the objects, one batch at a time.
type lane struct {
	*pipeline
	queue   *queue
	retrier *retrier
	pace    pace
	doubts  *doubts
	indexes *indexWatch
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
	}
	l.indexes = newIndexWatch(l)
	return l
}

// run returns at its first error, as whatever it wrote next would be out of order.
func (l *lane) run() error {
	defer l.retrier.reset()
	defer l.indexes.handOver()
	maxBytes := l.plan.config.Int(batchBytesKey)
	for {
		pending, open := l.queue.take(l.pace.limit, maxBytes, l.alarm())
		if !open {
			return l.indexes.finish()
		}
		for {
			if again := l.doubts.due(time.Now()); again != nil {
				pending = append(again, pending...)
			}
			if len(pending) == 0 {
				break
			}
			n, start := fitting(pending, l.pace.limit, maxBytes), time.Now()
			left, err := l.attempt(pending[:n])
			l.pace.observe(n, time.Since(start), err)
			pending = append(left, pending[n:]...)
			switch {
			case err == nil:
				l.retrier.reset()
				continue
			case l.writing.Err() != nil:
				return errStopped
			case connector.ClassOf(err, connector.Transient) != connector.Transient:
				return err
			}
			if err := l.retrier.wait(l.running, err); err != nil {
				return err
			}
		}
		if err := l.indexes.tend(); err != nil {
			return err
		}
	}
}

// alarm rings when the lane has something to do besides new entries. It is nil if there is nothing.
func (l *lane) alarm() <-chan time.Time {
	next := earliest(l.doubts.next, l.indexes.due())
	if next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}

// attempt makes one call to the sink. It returns, in place and in order, the entries
// that are left: those to retry, and those that a refused one would have overwritten.
func (l *lane) attempt(entries []*entry) (left []*entry, err error) {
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
	var failed map[int]error
	if err := l.plan.call(l.writing, l.env, func(ctx context.Context) (err error) {
		defer func(start time.Time) { l.meter.Observe(len(sent), 0, time.Since(start)) }(time.Now())
		failed, err = l.write(ctx, sent)
		return err
	}); err != nil {
		for _, winner := range winners {
			l.doubt(entries[winner], err)
		}
		return entries, err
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
