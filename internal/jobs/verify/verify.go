// Package verify is the job behind vecsink verify. It compares a connector's store with its
// topics while the connector runs, and can repair what differs.
package verify

import (
	"context"
	"errors"

	"vecsink/internal/jobs"
	"vecsink/internal/jobs/reconcile"
)

// Options are what the user chooses.
type Options struct {
	Repair bool `json:"repair"`
	// Unattributed makes the objects that no record accounts for count as left over.
	Unattributed bool `json:"include_unattributed"`
	// SearchAll checks that every object can be found, and not just a sample.
	SearchAll bool `json:"search_all"`
}

// Run verifies a connector, and gives the observer a finding for each object that is not as it should be.
// If ctx ends, it finishes the write in progress and lets the tasks go on.
func Run(ctx context.Context, c jobs.Connector, options Options, observer jobs.Observer) (*jobs.Result, error) {
	session, err := c.OpenDryRun(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if session.Capabilities().Scanner == nil {
		return nil, &jobs.RefusedError{Reason: "this connector's sink cannot list what it has written, so there is nothing to compare"}
	}
	job, err := reconcile.Start(ctx, c, session, observer)
	if err != nil {
		return nil, session.Redact(err)
	}
	v := &verifier{Job: job, options: options, turns: reconcile.NewTurns(job)}
	err = v.run(ctx)
	err = errors.Join(err, v.turns.Close(ctx))
	if err != nil {
		return nil, session.Redact(err)
	}
	if !driftRemains(&job.Report.Result) {
		err := c.NoteVerified(ctx, job.Snapshot.Spans())
		if err == nil && v.searchedAll {
			err = c.NoteAllFound(ctx)
		}
		if err != nil {
			job.Report.Notef("the result could not be recorded, so the connector's status may still ask for a verify: %v", err)
		}
	}
	return &job.Report.Result, nil
}

func driftRemains(r *jobs.Result) bool {
	return r.Counts[jobs.Missing]+r.Counts[jobs.Stale]+r.Counts[jobs.Leftover]+r.Counts[jobs.Unfindable] > r.Repaired
}

type verifier struct {
	*reconcile.Job
	options Options
	turns   *reconcile.Turns

	// notRepeatable counts the objects whose record gives another content each time.
	notRepeatable int64
	searchedAll   bool
}

func (v *verifier) run(ctx context.Context) error {
	candidates := reconcile.NewCandidates(v.Job)
	defer candidates.Close()
	index := reconcile.NewIndex(v.Job, candidates)
	defer index.Close()
	search := &searchCheck{Job: v.Job, options: v.options, turns: v.turns}

	_, err := index.ReadDeadLetters(ctx, reconcile.IgnoreExpired)
	if err != nil {
		return err
	}
	if err := index.ReadCommitted(ctx); err != nil {
		return err
	}
	search.shards, err = index.ReadStore(ctx, search.sample.offer)
	if err != nil {
		return err
	}
	if err := index.ReadInFlight(ctx); err != nil {
		return err
	}
	err = index.Histories(ctx, func(h *reconcile.History) error {
		switch {
		case h.UpToDate:
			return nil
		case !h.HasRecord() && !v.options.Unattributed:
			search.unattributed.Add(h.Hash())
			return v.Report.Add(h.Finding(jobs.Unattributed, ""))
		default:
			return candidates.Add(h)
		}
	})
	if err != nil {
		return err
	}
	err = candidates.Compare(ctx, func(batch []*reconcile.Comparison) error { return v.verifyBatch(ctx, batch) })
	if err != nil {
		return err
	}
	if err := search.run(ctx); err != nil {
		return err
	}
	v.searchedAll = search.complete
	v.noteWhatWasNotCompared(index.BadRecords)
	return nil
}

// verifyBatch reports the candidates that do differ, and repairs them if that was asked for.
func (v *verifier) verifyBatch(ctx context.Context, batch []*reconcile.Comparison) error {
	var toRepair []*reconcile.Comparison
	for _, c := range batch {
		if c.Unread {
			return errors.New("this sink cannot read its objects back, so it cannot be verified")
		}
		kind, detail, repairable := v.decide(c)
		if kind == "" {
			continue
		}
		c.SetFinding(kind, detail)
		if repairable && v.options.Repair {
			toRepair = append(toRepair, c)
		} else if err := v.Report.Add(c.Finding); err != nil {
			return err
		}
	}
	tried, err := v.turns.Apply(ctx, toRepair)
	if err != nil {
		return err
	}
	for _, c := range tried {
		c.Finding.Repaired = c.Fault == nil
		if c.Fault != nil {
			c.Finding.Detail = repairFailed + jobs.Reason(v.Session, c.Fault)
		}
		if err := v.Report.Add(c.Finding); err != nil {
			return err
		}
	}
	return nil
}

const repairFailed = "the repair failed: "

// decide returns the kind of finding for a comparison, or "" for none, and whether it is safe to write the record.
func (v *verifier) decide(c *reconcile.Comparison) (kind, detail string, repairable bool) {
	kind, detail = c.Difference()
	switch {
	case c.Fault != nil || kind == jobs.Stale && !c.Repeatable:
		v.notRepeatable++
		return "", "", false
	case kind == "":
		return "", "", false
	case c.ExplainedByDeadLetter:
		return jobs.DeadLetter, "its newest version is a dead letter", false
	case v.Snapshot.NewerMayHaveExpired(c) && !v.options.Unattributed:
		return jobs.Unattributed, "it does not match its record, but " + reconcile.NewerExpiredDetail, false
	case c.MayHoldDroppedRecord():
		return kind, detail + "; it is left as it is, since " + reconcile.DroppedRecordDetail, false
	default:
		return kind, detail, true
	}
}

func (v *verifier) noteWhatWasNotCompared(badRecords int64) {
	if expired := v.Snapshot.ExpiredOffsets(); expired > 0 {
		v.Report.Notef("the topics no longer hold their first %d offsets, so objects that only those wrote cannot be attributed", expired)
	}
	if badRecords > 0 {
		v.Report.Notef("records that are bad under the present config were not compared: %d; see vecsink try and vecsink dlq", badRecords)
	}
	if v.notRepeatable > 0 {
		v.Report.Notef("the content of some objects was not compared, as a transform gives them another result each time: %d", v.notRepeatable)
	}
}
