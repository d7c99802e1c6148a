package task

import (
	"context"
	"errors"
	"time"
)

// A pace finds how many records one call to the store should take. Large calls are
// cheaper, but one that a store cannot finish in time, as when it embeds each record,
// would fail the same way for ever.
type pace struct {
	limit, most int
}

const (
	firstLimit = 256
	// Calls grow while they are quick and shrink once they are slow.
	quickCall = time.Second
	slowCall  = 5 * time.Second
	// slowFloor keeps a store that is slow whatever it gets from being sent single records.
	slowFloor = 64
)

func newPace(most int) pace { return pace{limit: min(firstLimit, most), most: most} }

// observe takes the size, duration and error of a call.
func (p *pace) observe(size int, took time.Duration, err error) {
	switch {
	case errors.Is(err, context.DeadlineExceeded), err != nil && took > slowCall:
		p.limit = max(1, size/2)
	case took > slowCall:
		p.limit = min(p.limit, max(slowFloor, size/2))
	case err == nil && size == p.limit && (took < quickCall || size < slowFloor):
		p.limit = min(p.most, size+size/2+1)
	}
}
