package delivery

import (
	"context"
	"errors"
	"time"
)

// A batchSizer adapts the number of records in a batch to the store's speed. Large batches are cheaper.
// But one that the store cannot finish in time, as when it embeds each record, would fail the same way forever.
type batchSizer struct {
	limit    int // for the next batch
	maxLimit int
}

const (
	initialLimit   = 256
	slowStartLimit = 16
	// Batches grow while writes are quick, and shrink once they are slow.
	quickCall = time.Second
	slowCall  = 5 * time.Second
	// slowFloor keeps a store that is slow at any batch size from being sent single records.
	slowFloor = 64
)

func newBatchSizer(maxLimit int) batchSizer {
	return batchSizer{limit: min(initialLimit, maxLimit), maxLimit: maxLimit}
}

// slowStart makes the next batch a small one, from which the limit grows again.
func (s *batchSizer) slowStart() { s.limit = min(s.limit, slowStartLimit) }

// observe adjusts the limit after a write of size records.
func (s *batchSizer) observe(size int, took time.Duration, err error) {
	switch {
	case errors.Is(err, context.DeadlineExceeded), err != nil && took > slowCall:
		s.limit = max(1, size/2)
	case took > slowCall:
		s.limit = min(s.limit, max(slowFloor, size/2))
	case err == nil && size == s.limit && (took < quickCall || size < slowFloor):
		s.limit = min(s.maxLimit, size+size/2+1)
	}
}
