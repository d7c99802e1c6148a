package task

import (
	"context"
	"errors"
	"sync"
	"time"

	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/source"
)

// A pipeline works on one assignment. The intake converts messages in log order and
// deals them out to lanes by ID; a lane has each object in one batch at a time. So batches
// overlap, yet the changes to one object never do.
type pipeline struct {
	plan    *Plan
	env     Env
	rows    *wholerow.Tracker // which stands for the assignment
	lease   source.Lease
	ledger  *ledger
	lanes   []*queue
	letters *queue
	skipLog throttle

	// running ends when no more records are taken in and no more retries made.
	running context.Context
	stop    context.CancelFunc
	// writing ends later, when calls that are still in flight are cut off.
	writing context.Context
	abort   context.CancelFunc

	mu      sync.Mutex
	failure error
}

func newPipeline(ctx context.Context, plan *Plan, env Env, state *wholerow.State, assignment source.Assignment) *pipeline {
	p := &pipeline{plan: plan, env: env, letters: newQueue()}
	p.lease = assignment.Lease()
	if p.lease == nil {
		p.lease = soleLease{}
	}
	p.running, p.stop = context.WithCancel(ctx)
	p.writing, p.abort = context.WithCancel(context.WithoutCancel(ctx))
	owned := wholerow.Ownership{Shared: plan.Tasks > 1, Window: p.lease.Window(), Inherited: p.lease.Inherited(), Writing: p.writing}
	owned.Partitions = assignment.Partitions()
	p.rows = wholerow.NewTracker(plan.rowConfig(env.Log), state, plan.Rows.Log, assignment, owned)
	p.ledger = newLedger(p.rows)
	for range plan.config.Int(poolSizeKey) {
		p.lanes = append(p.lanes, newQueue())
	}
	return p
}

// run returns when nothing is in flight any more.
func (p *pipeline) run() error {
	defer p.abort()
	defer p.plan.Host.Fence.Raise(p.lease.Held)()
	go p.abortAfterGrace()

	var lanes, letters, rows sync.WaitGroup
	doubted := make([]*doubts, len(p.lanes))
	for i, q := range p.lanes {
		doubted[i] = newDoubts(p.lease)
		lanes.Go(func() { p.runPart(newLane(p, q, doubted[i]).run) })
	}
	letters.Go(func() { p.runPart(p.sendDeadLetters) })
	rows.Go(func() { p.runPart(p.keepRowState) })
	p.runPart(newIntake(p).run)

	for _, q := range p.lanes {
		q.close()
	}
	lanes.Wait()
	p.letters.close()
	letters.Wait()
	rows.Wait()
	p.handOver(doubted, p.rows.Close(p.writing))
	if fault, ok := errors.AsType[*recordError](p.failure); ok {
		p.sendLastLetter(fault)
	}
	return p.failure
}

func (p *pipeline) keepRowState() error {
	retrier := p.plan.newRetrier(p.env)
	return p.rows.Run(p.running, func(attempt func() error) error { return retrier.do(p.running, attempt) })
}

// handOver leaves a little doubt even after the window if a repair may be undone, so that the next owner makes it.
func (p *pipeline) handOver(doubted []*doubts, settled time.Time) {
	for _, d := range doubted {
		if d.last.After(settled) {
			settled = d.last
		}
		if soon := time.Now().Add(time.Second); d.arose && !p.ledger.isEmpty() && soon.After(settled) {
			settled = soon
		}
	}
	p.lease.HandOver(settled)
}

func (p *pipeline) abortAfterGrace() {
	<-p.running.Done()
	if !errors.Is(context.Cause(p.running), source.ErrAssignmentLost) {
		select {
		case <-time.After(p.plan.Grace()):
		case <-p.writing.Done():
		}
	}
	p.abort()
}

func (p *pipeline) runPart(part func() error) {
	var err error
	defer func() { p.fail(unlessStopped(err)) }()
	defer recoverInto(&err)
	err = part()
}

// fail stops the pipeline, unless err is nil. The lanes still write what they hold,
// so that the offsets reach a bad record. Of several, the earliest is reported.
func (p *pipeline) fail(err error) {
	if err == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	next, isRecord := errors.AsType[*recordError](err)
	first, wasRecord := errors.AsType[*recordError](p.failure)
	if p.failure == nil || isRecord && wasRecord && next.precedes(first) {
		p.failure = err
	}
	p.stop()
}
