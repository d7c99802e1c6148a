package delivery

import (
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/metrics"
	"vecsink/internal/pipeline"
)

// A lane is a goroutine that writes the objects whose IDs hash to it. It has one batch
// in flight at a time, and at most one more of slow documents.
type lane struct {
	*assignment
	queue     *queue
	retrier   *retrier
	sizer     batchSizer
	uncertain *uncertainWrites
	indexes   *indexChecker
	slow      slowWrite
	meter     *metrics.Stage

	// These are kept for their buffers.
	slots map[object]int
	round round
}

func newLane(a *assignment, q *queue, uncertain *uncertainWrites) *lane {
	l := &lane{
		assignment: a, queue: q, uncertain: uncertain, retrier: a.newRetrier(), sizer: newBatchSizer(a.settings.BatchSize),
		slow:  slowWrite{retrier: a.newRetrier(), sizer: newBatchSizer(a.settings.BatchSize)},
		meter: metrics.Of(a.plan.Host).Stage(pipeline.WriteStage), slots: map[object]int{},
	}
	l.indexes = newIndexChecker(l)
	return l
}

// run writes until the queue is closed and empty. It returns at its first error,
// because whatever it wrote next would be out of order.
func (l *lane) run() error {
	defer l.retrier.reset()
	defer l.indexes.handOver()
	defer l.abandonSlowWrite()
	var pending []*entry // taken from the queue and not yet written, in order
	for {
		first, err := l.finishSlowWrite()
		if err != nil {
			return err
		}
		// An object must stay uncertain until the writes that began while it was have ended.
		if !l.slow.inFlight() {
			first = append(l.uncertain.expire(time.Now()), first...)
		}
		if len(first) > 0 {
			pending = append(first, pending...)
		}

		quick, slow := l.splitSlow(pending)
		if len(quick) > 0 {
			if err := l.indexes.beforeWrite(); err != nil {
				return err
			}
			slow = l.startSlowWrite(slow)
			quick, err = l.writeBatch(quick)
			if err != nil {
				return err
			}
			pending = slices.Concat(quick, slow)
			continue
		}

		l.retrier.reset() // What the lane was retrying may have joined the slow entries.
		// Indexes are checked between two slow writes, so that an object that keeps changing is checked too.
		if err := l.indexes.maintain(); err != nil {
			return err
		}
		slow = l.startSlowWrite(slow)
		taken, more := l.awaitWork()
		if !more {
			return l.indexes.finish()
		}
		pending = slices.Concat(slow, taken)
	}
}

// awaitWork returns the queue's next entries, or none if a timer is due or the slow write has ended.
// It reports false once there is nothing left to do.
func (l *lane) awaitWork() (taken []*entry, more bool) {
	taken, open := l.queue.take(l.sizer.limit, l.settings.BatchBytes, l.timer(), l.slow.done)
	if !open && l.slow.inFlight() {
		<-l.slow.done
		return nil, true
	}
	return taken, open
}

// timer fires when a repair, an index flush or an index check is due. It is nil if none is pending.
func (l *lane) timer() <-chan time.Time {
	next := l.indexes.due()
	if !l.slow.inFlight() {
		next = earliest(next, l.uncertain.nextExpiry)
	}
	if next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}

// writeBatch makes one attempt to write a batch from the start of entries, and backs off if that fails.
// It returns the entries that are still to be written.
func (l *lane) writeBatch(entries []*entry) (left []*entry, _ error) {
	n := batchLength(entries, l.sizer.limit, l.settings.BatchBytes)
	b := l.newBatch(entries[:n], &l.round)
	l.send(l.writing, b)
	left, cause := l.complete(b)
	l.sizer.observe(n, b.took, cause)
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

// unlessRetriable returns the error with which a failed write ends the lane, or nil if the lane goes on.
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
