package delivery

import (
	"context"
	"maps"
	"slices"

	"vecsink/connector"
	"vecsink/internal/pipeline"
)

// A slowWrite is a lane's second batch in flight. It holds slow documents, such as long texts to embed.
// The lane's other objects go on meanwhile, and later changes to these objects wait.
// Only the backoff and the call to the sink run outside the lane's goroutine.
type slowWrite struct {
	retrier *retrier
	sizer   batchSizer
	round   round
	cause   error           // why the last batch left entries to retry
	objects map[object]bool // of the batch, while it is in flight or is to be retried

	batch         *batch // nil while none is in flight
	done          chan struct{}
	cancel        context.CancelFunc
	interruptions int64 // the index checker's count when the batch began
}

func (s *slowWrite) inFlight() bool { return s.batch != nil }

// isSlow reports whether the entry belongs in the slow write. A single lane that appends to a
// log has none, because it promises to keep the order across objects too.
func (l *lane) isSlow(e *entry) bool {
	return e.slow && (!e.Doc.Append || len(l.laneQueues) > 1)
}

// splitSlow separates all entries of the objects that have a slow change from the others. Both keep their order.
func (l *lane) splitSlow(pending []*entry) (quick, slow []*entry) {
	if len(l.slow.objects) == 0 && !slices.ContainsFunc(pending, l.isSlow) {
		return pending, nil
	}
	slowObjects := map[object]bool{}
	maps.Copy(slowObjects, l.slow.objects)
	for _, e := range pending {
		if l.isSlow(e) {
			slowObjects[e.object()] = true
		}
	}
	for _, e := range pending {
		if slowObjects[e.object()] {
			slow = append(slow, e)
		} else {
			quick = append(quick, e)
		}
	}
	return quick, slow
}

// startSlowWrite starts a batch from the start of entries, unless one is in flight. It returns the rest.
func (l *lane) startSlowWrite(entries []*entry) (waiting []*entry) {
	s := &l.slow
	if s.inFlight() || len(entries) == 0 {
		return entries
	}
	n := batchLength(entries, s.sizer.limit, l.settings.BatchBytes)
	ctx, cancel := context.WithCancel(l.writing)
	s.batch, s.done, s.cancel = l.newBatch(entries[:n:n], &s.round), make(chan struct{}), cancel
	s.interruptions = l.indexes.interruptions
	s.objects = make(map[object]bool, n)
	for _, e := range entries[:n] {
		s.objects[e.object()] = true
	}
	go func() {
		defer close(s.done)
		if panicked := l.sendSlow(ctx); panicked != nil {
			s.batch.err = connector.Fatal.Mark(panicked)
		}
	}()
	return entries[n:]
}

// sendSlow backs off if the last slow batch failed, and sends the current one. The result is in the batch.
func (l *lane) sendSlow(ctx context.Context) (panicked error) {
	defer pipeline.RecoverInto(&panicked)
	if err := l.backOffSlow(ctx); err != nil {
		l.slow.batch.err = connector.Finished(connector.Fatal.Mark(err))
		return nil
	}
	l.send(ctx, l.slow.batch)
	return nil
}

// backOffSlow waits before a retry. It ends early if the task stops or ctx ends.
func (l *lane) backOffSlow(ctx context.Context) error {
	if l.slow.cause == nil {
		return nil
	}
	waiting, stop := context.WithCancel(l.running)
	defer stop()
	unregister := context.AfterFunc(ctx, stop)
	defer unregister()
	return l.slow.retrier.wait(waiting, l.slow.cause)
}

// finishSlowWrite completes the slow batch if it has ended, and returns its entries that are still to be written.
func (l *lane) finishSlowWrite() (left []*entry, _ error) {
	s := &l.slow
	select {
	case <-s.done:
	default:
		return nil, nil
	}
	b := s.batch
	s.cancel()
	s.batch, s.done = nil, nil
	l.indexes.rewind(s.interruptions)
	left, s.cause = l.complete(b)
	s.sizer.observe(len(b.entries), b.took, s.cause)
	if s.cause == nil {
		s.retrier.reset()
		s.objects = nil
	}
	return left, l.unlessRetriable(s.cause)
}

// abandonSlowWrite cuts off the slow batch, if there is one, when the lane ends.
func (l *lane) abandonSlowWrite() {
	if l.slow.inFlight() {
		l.slow.cancel()
		<-l.slow.done
		_, _ = l.finishSlowWrite() // The lane has its error already.
	}
	l.slow.retrier.reset()
}
