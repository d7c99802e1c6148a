package delivery

import (
	"context"
	"errors"
	"sync"
	"time"

	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/joins"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/source"
)

// An assignment is a task's work on one set of partitions. It holds what the poll loop,
// the lanes and the dead letter writer share.
type assignment struct {
	*task
	// rows wraps the source's assignment, so that no offset is committed before the row state covers it.
	rows        *wholerow.Tracker
	joins       *joins.Task // nil without joins; it stands between rows and the source's assignment
	lease       source.Lease
	offsets     *offsetTracker
	laneQueues  []*queue
	deadLetters *queue
	sampler     *indexSampler
	skipLog     throttle
	// readsOnePartition says that the whole connector has one partition, so that no key can have moved.
	readsOnePartition bool

	// running ends when the task stops polling and retrying.
	running context.Context
	stop    context.CancelFunc
	// writing ends later, when the calls that are still in flight are cut off.
	writing context.Context
	abort   context.CancelFunc

	mu      sync.Mutex // guards failure
	failure error
}

func (t *task) newAssignment(ctx context.Context, rowState *wholerow.State, assigned source.Assignment) *assignment {
	a := &assignment{task: t, lease: assigned.Lease(), deadLetters: newQueue(), sampler: newIndexSampler()}
	if a.lease == nil {
		a.lease = permanentLease{}
	}
	a.readsOnePartition = t.plan.Tasks == 1 && len(t.plan.Topics) == 1 && len(assigned.Partitions()) == 1
	a.running, a.stop = context.WithCancel(ctx)
	a.writing, a.abort = context.WithCancel(context.WithoutCancel(ctx))
	polled, kept := a.wrapInJoins(assigned)
	a.rows = wholerow.NewTracker(t.plan.RowConfig(t.env.Log), rowState, t.plan.Rows.Log, polled, wholerow.TrackerOptions{
		Partitions: assigned.Partitions(), Shared: t.plan.Tasks > 1,
		Window: a.lease.Window(), Inherited: a.lease.Inherited(), Writing: a.writing, Kept: kept,
	})
	a.offsets = newOffsetTracker(ticketRouter{a.rows, a.joins})
	for range t.settings.Lanes {
		a.laneQueues = append(a.laneQueues, newQueue())
	}
	return a
}

// run works on the partitions until they must be given up or the task fails. It returns when nothing is in flight any more.
func (a *assignment) run() error {
	defer a.abort()
	lowerFence := a.plan.Host.Fence.Raise(a.lease.Held)
	defer lowerFence()
	go a.abortAfterGrace()

	var lanes, deadLetters, rows, sampler sync.WaitGroup
	uncertain := make([]*uncertainWrites, len(a.laneQueues))
	for i, q := range a.laneQueues {
		uncertain[i] = newUncertainWrites(a.lease, a.settings.WriteTimeout)
		uncertain[i].replaysDiffer = a.joins != nil
		lanes.Go(func() { a.supervise(newLane(a, q, uncertain[i]).run) })
	}
	deadLetters.Go(func() { a.supervise(a.writeDeadLetters) })
	rows.Go(func() { a.supervise(a.writeRowState) })
	if a.joins != nil {
		rows.Go(func() { a.supervise(a.writeJoinState) })
	}
	if can := a.plan.Capabilities(); can.Indexer != nil && can.Scanner != nil {
		sampler.Go(func() { a.supervise(a.sampleIndexes) })
	}
	a.supervise(newPollLoop(a).run)

	// Each part is stopped after those that feed it.
	for _, q := range a.laneQueues {
		q.close()
	}
	lanes.Wait()
	a.deadLetters.close()
	deadLetters.Wait()
	rows.Wait()
	sampler.Wait()
	rowsLateUntil := a.rows.Close(a.writing)
	if a.joins != nil {
		rowsLateUntil = latest(rowsLateUntil, a.joins.Close(a.writing))
	}
	a.handOver(uncertain, rowsLateUntil)
	if bad, ok := errors.AsType[*pipeline.RecordError](a.failure); ok {
		a.copyFailedRecord(bad)
	}
	return a.failure
}

func (a *assignment) writeRowState() error {
	retrier := a.newRetrier()
	return a.rows.Run(a.running, func(attempt func() error) error { return retrier.do(a.running, attempt) })
}

// handOver tells the partitions' next owner until when a write of this one may still be applied.
// If a repair may still be pending, it reports at least a short window, so that the next owner makes that repair.
func (a *assignment) handOver(lanes []*uncertainWrites, lateUntil time.Time) {
	for _, u := range lanes {
		lateUntil = latest(lateUntil, u.lastExpiry)
		if u.occurred && !a.offsets.isEmpty() {
			lateUntil = latest(lateUntil, time.Now().Add(time.Second))
		}
	}
	a.lease.HandOver(lateUntil)
}

// abortAfterGrace cuts off the writes in flight some time after the task has stopped,
// or at once if another task may own the partitions already.
func (a *assignment) abortAfterGrace() {
	<-a.running.Done()
	if !errors.Is(context.Cause(a.running), source.ErrAssignmentLost) {
		select {
		case <-time.After(a.settings.Grace):
		case <-a.writing.Done():
		}
	}
	a.abort()
}

// supervise runs one of the assignment's goroutines, and fails the task on its error or panic.
func (a *assignment) supervise(run func() error) {
	var err error
	defer func() { a.fail(unlessStopped(err)) }()
	defer pipeline.RecoverInto(&err)
	err = run()
}

// fail stops the task, unless err is nil. The lanes still write what they hold, so that the committed
// offset comes right up to a bad record. Of several bad records in a partition, the earliest is reported.
func (a *assignment) fail(err error) {
	if err == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failure == nil || isEarlierBadRecord(err, a.failure) {
		a.failure = err
	}
	a.stop()
}

func isEarlierBadRecord(err, than error) bool {
	a, aIsBad := errors.AsType[*pipeline.RecordError](err)
	b, bIsBad := errors.AsType[*pipeline.RecordError](than)
	return aIsBad && bIsBad && samePartition(a.Message, b.Message) && a.Message.Offset < b.Message.Offset
}

// A permanentLease is for a source with one reader, whose store applies no write late.
type permanentLease struct{}

func (permanentLease) Held() bool               { return true }
func (permanentLease) Window() time.Duration    { return 0 }
func (permanentLease) Inherited() time.Duration { return 0 }
func (permanentLease) HandOver(time.Time)       {}
