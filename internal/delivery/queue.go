package delivery

import (
	"slices"
	"sync"
	"time"

	"vecsink/internal/wake"
)

// A queue hands entries to one goroutine in batches. It needs no bound, as the offset tracker
// has one. It has no linger time either: a batch is whatever came while the last was being written.
type queue struct {
	mu      sync.Mutex
	entries []*entry
	closed  bool
	changed chan struct{}
}

func newQueue() *queue { return &queue{changed: make(chan struct{}, 1)} }

func (q *queue) push(entries ...*entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.entries = append(q.entries, entries...)
	wake.Signal(q.changed)
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	wake.Signal(q.changed)
}

// take waits for at least one entry and returns a batch. It returns none if timer or done fires
// first; either may be nil. It reports false once the queue is closed and empty.
func (q *queue) take(maxCount, maxBytes int, timer <-chan time.Time, done <-chan struct{}) (batch []*entry, open bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.entries) == 0 {
		if q.closed {
			return nil, false
		}
		q.mu.Unlock()
		select {
		case <-q.changed:
			q.mu.Lock()
		case <-timer:
			q.mu.Lock()
			return nil, true
		case <-done:
			q.mu.Lock()
			return nil, true
		}
	}
	n := batchLength(q.entries, maxCount, maxBytes)
	batch = slices.Clone(q.entries[:n])
	clear(q.entries[:n])
	q.entries = q.entries[n:]
	return batch, true
}

// batchLength returns how many entries from the start fit in a batch, which is at least one.
func batchLength(entries []*entry, maxCount, maxBytes int) int {
	n, bytes := 1, entries[0].size
	for n < min(maxCount, len(entries)) && bytes+entries[n].size <= maxBytes {
		bytes += entries[n].size
		n++
	}
	return n
}
