package delivery

import (
	"context"
	"time"

	"vecsink/connector"
	"vecsink/internal/metrics"
	"vecsink/internal/pipeline"
)

// A batch is one attempt to write some entries. Of several changes to one object only one is sent,
// the winner. The others are superseded, and are done when the winner is stored.
type batch struct {
	entries []*entry
	winners []*entry // what is sent, one for each slot
	slotOf  []int    // the index in winners of each entry's object
	round   *round   // buffers that no other batch in flight uses

	// send sets these.
	failed map[int]error // by slot
	err    error
	took   time.Duration
}

func (l *lane) newBatch(entries []*entry, r *round) *batch {
	b := &batch{entries: entries, round: r}
	b.winners, b.slotOf = l.coalesce(entries)
	for i, e := range entries {
		l.uncertain.observe(e)
		// The Repair mark stays on a document whose write fails, and passes to the entry that supersedes it.
		if e.repair || e.Doc.Repair || l.uncertain.covers(e) || l.uncertain.mayBeInheritedRepair(e) {
			b.winners[b.slotOf[i]].Doc.Repair = true
		}
	}
	return b
}

// coalesce gives each object one slot. Its last entry wins the slot, unless that is older than
// an entry from another partition. An entry that appends gets a slot of its own.
func (l *lane) coalesce(entries []*entry) (winners []*entry, slotOf []int) {
	defer clear(l.slots)
	winners, slotOf = make([]*entry, 0, len(entries)), make([]int, len(entries))
	for i, e := range entries {
		key := e.object()
		slot, seen := l.slots[key]
		switch {
		case !seen || e.Doc.Append:
			slot = len(winners)
			l.slots[key] = slot
			winners = append(winners, e)
		case !winners[slot].outdates(e):
			winners[slot] = e
		}
		slotOf[i] = slot
	}
	return winners, slotOf
}

// send writes the batch to the sink. It changes only the batch and its entries, so it may run outside the lane's goroutine.
func (l *lane) send(ctx context.Context, b *batch) {
	start := time.Now()
	b.err = l.call(ctx, func(ctx context.Context) (err error) {
		b.failed, err = l.writeNewest(ctx, b.round, b.winners)
		return err
	})
	b.took = time.Since(start)
	l.meter.Observe(len(b.winners), 0, b.took)
}

// complete acts on the result of a batch. It returns, in order, the entries that are still to be written: those
// that failed with cause, and those whose winner was not stored. They reuse the array of b.entries.
func (l *lane) complete(b *batch) (left []*entry, cause error) {
	if b.err != nil {
		for _, e := range b.winners {
			l.noteFailure(e, b.err)
		}
		return b.entries, b.err
	}

	l.indexes.noteWritten(b.winners)
	done := make([]*entry, 0, len(b.entries))
	var needRepair []*entry
	var counts [pipeline.OutcomeCount]int64
	var delays metrics.Histogram
	acknowledged := time.Now()
	left = b.entries[:0]
	for i, e := range b.entries {
		won, failure := e == b.winners[b.slotOf[i]], b.failed[b.slotOf[i]]
		switch {
		case failure == nil:
			if !e.repair {
				counts[e.Outcome]++
			}
			if !e.repair && e.Rewrite == nil { // a rewrite has the timestamp of an old record
				delays.Observe(e.Message.Timestamp, acknowledged)
			}
			if won && !e.outdated && l.uncertain.covers(e) && !e.Doc.Positional {
				needRepair = append(needRepair, e)
			} else {
				done = append(done, e)
			}
		case !won:
			left = append(left, e)
		case connector.IsRecordsFault(failure):
			l.reject(e, l.plan.Refused(e.Message, failure))
		default:
			left = append(left, e)
			l.noteFailure(e, failure)
			if cause == nil || connector.ClassOf(failure, connector.Transient) == connector.Fatal {
				cause = failure
			}
		}
	}
	for outcome, n := range counts {
		l.env.Counts[outcome].Add(n)
	}
	metrics.Of(l.plan.Host).Delay.Add(&delays)
	if needRepair != nil {
		done = append(done, l.scheduleRepairs(needRepair)...)
	}
	l.offsets.finish(done...)
	return left, cause
}

// noteFailure records what a failed write may have left behind: a half-indexed object, or a request that is still applied later.
func (l *lane) noteFailure(e *entry, cause error) {
	l.indexes.noteFailure(&e.Doc, cause)
	if !e.Doc.Positional && !connector.IsFinished(cause) {
		l.uncertain.add(e, time.Now())
	}
}

// reject handles a record that the store has refused. If that fails the task,
// the entry is never done, which keeps the committed offset before it.
func (l *lane) reject(e *entry, bad *pipeline.RecordError) {
	l.meter.ObserveRefusal()
	if !l.plan.Tolerates(bad) {
		l.fail(bad)
		return
	}
	l.reportSkipped(bad)
	if l.becomesDeadLetter(bad) {
		e.bad = bad
		l.deadLetters.push(e)
	} else {
		l.offsets.finish(e)
	}
}
