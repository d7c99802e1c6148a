package local

import (
	"context"
	"slices"
	"sync"
)

// A batch has up to maxBatchTokens, or one longer text. Work is not divided into batches below
// minBatchTokens, because loading the weights from memory would then dominate the cost.
const (
	minBatchTokens = 32
	maxBatchTokens = 256
)

// A queue batches the texts of all callers, and runs one batch on each core. Callers
// are served round-robin, so a search does not wait for a backlog. Workers exist only while there is work.
type queue struct {
	embed      func(texts [][]int32) [][]float32
	maxWorkers int

	mu sync.Mutex // guards the rest, and the calls' counts
	// waiting holds the calls that still have texts for a worker to take, in the order of their turns.
	waiting       []*call
	waitingTokens int
	workers       int
}

type call struct {
	texts           [][]int32
	vectors         [][]float32
	taken, finished int
	done            chan struct{}
}

// A slot is one text of a call.
type slot struct {
	call  *call
	index int
}

func countTokens(texts [][]int32) (tokens int) {
	for _, ids := range texts {
		tokens += len(ids)
	}
	return tokens
}

func (q *queue) run(ctx context.Context, texts [][]int32) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	c := &call{texts: texts, vectors: make([][]float32, len(texts)), done: make(chan struct{})}
	q.mu.Lock()
	q.waiting, q.waitingTokens = append(q.waiting, c), q.waitingTokens+countTokens(texts)
	for range min(len(texts), q.maxWorkers-q.workers) {
		q.workers++
		go q.work()
	}
	q.mu.Unlock()

	select {
	case <-c.done:
		return c.vectors, nil
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		q.waitingTokens -= countTokens(texts[c.taken:])
		q.waiting = slices.DeleteFunc(q.waiting, func(other *call) bool { return other == c })
		return nil, ctx.Err()
	}
}

func (q *queue) work() {
	for {
		slots, texts := q.take()
		if slots == nil {
			return
		}
		vectors := q.embed(texts)
		q.mu.Lock()
		for i, s := range slots {
			s.call.vectors[s.index] = vectors[i]
			s.call.finished++
			if s.call.finished == len(s.call.texts) {
				close(s.call.done)
			}
		}
		q.mu.Unlock()
	}
}

// take returns the next batch. If there is none, it removes the calling worker from the count.
func (q *queue) take() (slots []slot, texts [][]int32) {
	q.mu.Lock()
	defer q.mu.Unlock()
	room := min(max(q.waitingTokens/q.workers, minBatchTokens), maxBatchTokens)
	for len(q.waiting) > 0 {
		c := q.waiting[0]
		ids := c.texts[c.taken]
		room -= len(ids)
		if room < 0 && slots != nil {
			break
		}
		slots, texts = append(slots, slot{c, c.taken}), append(texts, ids)
		q.waiting[0] = nil
		q.waiting, q.waitingTokens = q.waiting[1:], q.waitingTokens-len(ids)
		c.taken++
		if c.taken < len(c.texts) {
			q.waiting = append(q.waiting, c)
		}
	}
	if slots == nil {
		q.workers--
	}
	return slots, texts
}
