package task

import (
	"context"
	"maps"
	"slices"

	"vecsink/connector"
)

// A sideWrite is a lane's second write in flight, for slow documents. The lane's other objects go
// on meanwhile, and changes to these objects wait. Only its call runs outside the lane's goroutine.
type sideWrite struct {
	retrier *retrier
	pace    pace
	round   round
	cause   error           // why the last call left entries to retry
	objects map[object]bool // of the call, while it is in flight or is to be retried

	call          *call // nil while none is in flight
	done          chan struct{}
	cancel        context.CancelFunc
	interruptions int64 // the index watch's count when the call began
}

// isSlow is false where a single lane keeps a log's order across objects.
func (l *lane) isSlow(e *entry) bool { return e.doc.Slow && (!e.doc.Append || len(l.lanes) > 1) }

// divide returns, each in order, the entries that the lane writes itself, and those of objects with a slow change.
func (l *lane) divide(pending []*entry) (quick, slow []*entry) {
	if len(l.side.objects) == 0 && !slices.ContainsFunc(pending, l.isSlow) {
		return pending, nil
	}
	held := map[object]bool{}
	maps.Copy(held, l.side.objects)
	for _, e := range pending {
		if l.isSlow(e) {
			held[e.object()] = true
		}
	}
	for _, e := range pending {
		if held[e.object()] {
			slow = append(slow, e)
		} else {
			quick = append(quick, e)
		}
	}
	return quick, slow
}

// startSide writes the first of the entries, unless a side write is in flight. It returns the rest.
func (l *lane) startSide(slow []*entry, maxBytes int) (waiting []*entry) {
	s := &l.side
	if s.call != nil || len(slow) == 0 {
		return slow
	}
	n := fitting(slow, s.pace.limit, maxBytes)
	ctx, cancel := context.WithCancel(l.writing)
	s.call, s.done, s.cancel = l.begin(slow[:n:n], &s.round), make(chan struct{}), cancel
	s.interruptions = l.indexes.interruptions
	s.objects = make(map[object]bool, n)
	for _, e := range slow[:n] {
		s.objects[e.object()] = true
	}
	go func() {
		defer close(s.done)
		var panicked error
		defer func() {
			if panicked != nil {
				s.call.err = connector.Fatal.Mark(panicked)
			}
		}()
		defer recoverInto(&panicked)
		if err := l.backOffSide(ctx); err != nil {
			s.call.err = connector.Settled(connector.Fatal.Mark(err))
			return
		}
		l.send(ctx, s.call)
	}()
	return slow[n:]
}

// backOffSide waits before a retry, until the task stops or ctx ends.
func (l *lane) backOffSide(ctx context.Context) error {
	if l.side.cause == nil {
		return nil
	}
	waiting, stop := context.WithCancel(l.running)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	return l.side.retrier.wait(waiting, l.side.cause)
}

// finishSide settles the side write if it has ended, and returns the entries that are left of it.
func (l *lane) finishSide() (left []*entry, _ error) {
	s := &l.side
	select {
	case <-s.done:
	default:
		return nil, nil
	}
	c := s.call
	s.cancel()
	s.call, s.done = nil, nil
	size := len(c.entries)
	l.indexes.rewind(s.interruptions)
	left, s.cause = l.settle(c)
	s.pace.observe(size, c.took, s.cause)
	if s.cause == nil {
		s.retrier.reset()
		s.objects = nil
	}
	return left, l.unlessRetriable(s.cause)
}

// abandonSide cuts off the side write, if there is one, when the lane ends.
func (l *lane) abandonSide() {
	if l.side.call != nil {
		l.side.cancel()
		<-l.side.done
		_, _ = l.finishSide() // the lane has its error already
	}
	l.side.retrier.reset()
}
