// Package replay is the job behind vecsink dlq replay. It writes each dead letter that the
// config now takes, unless its object has a newer version. Running it twice does no harm.
package replay

import (
	"context"
	"errors"

	"vecsink/internal/jobs"
	"vecsink/internal/jobs/reconcile"
)

// Options are what the user chooses.
type Options struct {
	// DryRun reports what would become of each dead letter, and writes nothing.
	DryRun bool `json:"dry_run"`
}

// Run replays a connector's dead letters, and gives the observer a finding for each.
// If ctx ends, it finishes the write in progress and lets the tasks go on.
func Run(ctx context.Context, c jobs.Connector, options Options, observer jobs.Observer) (*jobs.Result, error) {
	session, err := c.OpenDryRun(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if err := session.RequireDeadLetters(); err != nil {
		return nil, err
	}
	job, err := reconcile.Start(ctx, c, session, observer)
	if err != nil {
		return nil, session.Redact(err)
	}
	job.OnDeadLetter = job.Report.Add
	r := &replayer{Job: job, options: options, turns: reconcile.NewTurns(job)}
	err = r.run(ctx)
	err = errors.Join(err, r.turns.Close(ctx))
	if err != nil {
		return nil, session.Redact(err)
	}
	return &job.Report.Result, nil
}

type replayer struct {
	*reconcile.Job
	options Options
	turns   *reconcile.Turns
}

func (r *replayer) run(ctx context.Context) error {
	candidates := reconcile.NewCandidates(r.Job)
	defer candidates.Close()
	index := reconcile.NewIndex(r.Job, candidates)
	defer index.Close()

	count, err := index.ReadDeadLetters(ctx, reconcile.IncludeExpired)
	if err != nil || count == 0 {
		return err
	}
	// Only the topics can tell whether a dead letter is still its object's newest version.
	if err := index.ReadCommitted(ctx); err != nil {
		return err
	}
	if err := index.ReadInFlight(ctx); err != nil {
		return err
	}
	err = index.Histories(ctx, func(h *reconcile.History) error {
		if !h.HasDeadLetter() {
			return nil
		}
		return candidates.Add(h)
	})
	if err != nil {
		return err
	}
	return candidates.Compare(ctx, func(batch []*reconcile.Comparison) error { return r.replayBatch(ctx, batch) })
}

func (r *replayer) replayBatch(ctx context.Context, batch []*reconcile.Comparison) error {
	var toWrite []*reconcile.Comparison
	for _, c := range batch {
		c.SetFinding(r.decide(c))
		if c.Finding.Kind == jobs.Replayed && !r.options.DryRun {
			toWrite = append(toWrite, c)
		} else if err := r.Report.Add(c.Finding); err != nil {
			return err
		}
	}
	tried, err := r.turns.Apply(ctx, toWrite)
	if err != nil {
		return err
	}
	for _, c := range tried {
		if c.Fault != nil {
			c.SetFinding(jobs.Bad, jobs.Reason(r.Session, c.Fault))
		}
		if err := r.Report.Add(c.Finding); err != nil {
			return err
		}
	}
	return nil
}

// decide says what becomes of a dead letter that is the newest version which the topics have of its object.
func (r *replayer) decide(c *reconcile.Comparison) (kind, detail string) {
	drift, _ := c.Difference()
	switch {
	case c.Fault != nil:
		return jobs.Bad, jobs.Reason(r.Session, c.Fault)
	case drift == "" && !c.Unread:
		return jobs.Present, ""
	case c.MayHoldDroppedRecord():
		return jobs.Unplaced, reconcile.DroppedRecordDetail
	case r.Snapshot.NewerMayHaveExpired(c):
		return jobs.Unplaced, reconcile.NewerExpiredDetail
	case c.RecordExpired() && (c.MayBeStored() || r.Session.Deletes()):
		return jobs.Unplaced, "its record has expired from the topic, and so may a newer version or a tombstone"
	default:
		return jobs.Replayed, ""
	}
}
