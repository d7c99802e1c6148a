package task

import (
	"context"
	"maps"
	"sync"

	"vecsink/connector"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/wake"
	"vecsink/record"
)

// An entry is one message between its poll and its outcome.
type entry struct {
	message    *record.Message
	record     record.Record
	doc        connector.Document
	stage      int              // the next that it must pass; past all once its outcome or err is known
	outcome    Outcome          // what it counts as once it is done, unless it has an err
	err        error            // what ended its way through the stages
	fault      *recordError     // why it is a dead letter
	retracted  bool             // whether its record was so before the current stage
	size       int              // bytes that it holds in memory, roughly
	rowOutcome wholerow.Outcome // why a change event was skipped, if it was
	rowBytes   int              // bytes that making its row whole has added
	repair     bool             // a copy of one that is stored, to be written again
	outdated   bool             // at its last attempt the store had a newer version from another partition
	collection string           // its document's, before the sink named it
	done       bool             // guarded by the ledger's lock
}

// A ledger keeps entries in the order they were polled, and lets go of one only when
// it and all before it are done. That one rule bounds memory and moves the offsets.
//
// Repairs are outside that order. Each counts against the bound, and keeps its partition's offset before it.
type ledger struct {
	assignment progress

	mu      sync.Mutex
	open    []*entry
	bytes   int
	repairs map[*entry]bool
	passed  map[partition]int64 // the last offset that was let go, where a repair has held it back
	shrinks chan struct{}       // wakes the one goroutine in waitBelow
}

// progress hears how far each partition has come.
type progress interface {
	// Settled says that the message and all before it have their outcome.
	Settled(*record.Message)
	// Done says that they need not be read again either.
	Done(*record.Message)
}

func newLedger(assignment progress) *ledger {
	return &ledger{assignment: assignment, shrinks: make(chan struct{}, 1), repairs: map[*entry]bool{}, passed: map[partition]int64{}}
}

type partition struct {
	topic string
	index int32
}

func (e *entry) partition() partition { return partition{e.message.Topic, e.message.Partition} }

// add must see an entry before any other goroutine does. It may be done already.
func (l *ledger) add(entries []*entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range entries {
		l.bytes += e.size
	}
	l.open = append(l.open, entries...)
	l.advance()
}

func (l *ledger) finish(entries ...*entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range entries {
		e.done = true
		if e.repair {
			delete(l.repairs, e)
			l.bytes -= e.size
			wake.Signal(l.shrinks)
		}
	}
	l.advance()
}

// owe takes repairs, before the entries that they are copies of are finished.
func (l *ledger) owe(repairs []*entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range repairs {
		l.repairs[e] = true
		l.bytes += e.size
	}
}

func (l *ledger) advance() {
	n := 0
	for n < len(l.open) && l.open[n].done {
		n++
	}
	for i, e := range l.open[:n] {
		l.bytes -= e.size
		if i < n-1 && samePartition(e.message, l.open[i+1].message) {
			continue
		}
		l.assignment.Settled(e.message)
		if len(l.repairs)+len(l.passed) > 0 {
			l.passed[e.partition()] = e.message.Offset
		} else {
			l.assignment.Done(e.message)
		}
	}
	clear(l.open[:n])
	l.open = l.open[n:]
	if n > 0 {
		wake.Signal(l.shrinks)
	}
	if len(l.passed) > 0 {
		l.advanceToRepairs()
	}
}

// advanceToRepairs moves each offset as far as it has passed, but not beyond a repair.
func (l *ledger) advanceToRepairs() {
	reach := maps.Clone(l.passed)
	for e := range l.repairs {
		if offset, passed := reach[e.partition()]; passed {
			reach[e.partition()] = min(offset, e.message.Offset-1)
		}
	}
	for p, offset := range reach {
		l.assignment.Done(&record.Message{Topic: p.topic, Partition: p.index, Offset: offset})
		if offset == l.passed[p] {
			delete(l.passed, p)
		}
	}
}

func (l *ledger) isEmpty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open)+len(l.repairs) == 0
}

func samePartition(a, b *record.Message) bool {
	return a.Partition == b.Partition && a.Topic == b.Topic
}

// waitBelow returns once the open entries hold fewer bytes than limit, or errStopped.
// For the limit empty repairs do not count.
func (l *ledger) waitBelow(ctx context.Context, limit int) error {
	for ctx.Err() == nil {
		l.mu.Lock()
		below := l.bytes < limit || limit == empty && len(l.open) == 0
		l.mu.Unlock()
		if below {
			return nil
		}
		select {
		case <-l.shrinks:
		case <-ctx.Done():
		}
	}
	return errStopped
}
