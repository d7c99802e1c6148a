package delivery

import (
	"vecsink/internal/pipeline/joins"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/source"
	"vecsink/record"
)

// RewritesCounter counts the documents that were made again because a joined row changed.
const RewritesCounter = "join_rewrites"

// wrapInJoins sets the assignment's joins, if the connector has any. It returns what the row state's tracker must poll,
// and the rows that the joins keep.
func (a *assignment) wrapInJoins(assigned source.Assignment) (source.Assignment, wholerow.KeptRows) {
	if a.plan.Joins == nil {
		return assigned, nil
	}
	a.joins = joins.NewTask(a.plan.Joins, a.plan.JoinEnv(a.env.Log), assigned, joins.Options{
		Shared: a.plan.Tasks > 1, PassesLostRecords: a.plan.PassesLostRecords(),
		Window: a.lease.Window(), Inherited: a.lease.Inherited(), Writing: a.writing,
	})
	return a.joins, a.joins
}

func (a *assignment) writeJoinState() error {
	retrier := a.newRetrier()
	return a.joins.Run(a.running, func(attempt func() error) error { return retrier.do(a.running, attempt) })
}

// ticketRouter passes rewrites' tickets to the joins, and all other progress on.
type ticketRouter struct {
	progress
	joins *joins.Task
}

func (r ticketRouter) Finished(m *record.Message) {
	if !joins.IsTicket(m) {
		r.progress.Finished(m)
	}
}

func (r ticketRouter) Done(m *record.Message) {
	if joins.IsTicket(m) {
		r.joins.Done(m)
	} else {
		r.progress.Done(m)
	}
}

func (p *pollLoop) joinsHaveStarted() bool { return p.joins == nil || p.joins.HasStarted() }

// awaitJoins processes the records that the joins' state lacks, and returns once the task may poll.
func (p *pollLoop) awaitJoins() error {
	for !p.joinsHaveStarted() {
		if err := p.processJoins(); err != nil {
			return err
		}
	}
	return nil
}

// processJoins processes the joins' next piece of work. The poll loop takes turns between that and polling.
func (p *pollLoop) processJoins() error {
	if p.joins == nil {
		return nil
	}
	var work joins.Work
	err := p.retry(func() (err error) {
		work, err = p.joins.Next(p.running)
		return err
	})
	if err != nil {
		return err
	}
	if err := p.process(work.Messages); err != nil {
		return err
	}
	entries := make([]entry, len(work.Rewrites))
	for i := range entries {
		entries[i].Rewrite, entries[i].Message = &work.Rewrites[i], &work.Rewrites[i].Message
	}
	p.plan.Host.Meters.Counter(RewritesCounter).Add(int64(len(entries)))
	if err := p.processEntries(entries); err != nil {
		return err
	}
	return p.waitForRoom()
}
