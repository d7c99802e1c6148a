package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/jobs/reconcile"
)

// A searchCheck searches for the stored objects, in a store that can lose their index entries.
// It needs no records, so it also covers the objects whose records have expired.
type searchCheck struct {
	*reconcile.Job
	options Options
	turns   *reconcile.Turns

	shards []reconcile.Shard
	sample reservoir
	// unattributed holds the documents that no record accounts for.
	unattributed reconcile.BloomFilter
	// complete is set once no object is left to search for.
	complete bool
}

// A lostObject is one that a search misses.
type lostObject struct {
	connector.Object
	finding jobs.Finding
}

// errNotSearched marks the errors of searches. They become a note, unless the user asked for the searches.
var errNotSearched = errors.New("it was not checked that all objects can be found")

// run searches for a sample, and for every object if that shows a loss.
func (s *searchCheck) run(ctx context.Context) (err error) {
	if s.Session.Capabilities().Indexer == nil {
		s.complete = true
		return nil
	}
	everything := s.options.SearchAll || s.Report.Objects <= sampleSize
	if !everything {
		everything, err = s.sampleShowsLoss(ctx)
	}
	if everything && err == nil {
		err = s.searchUntilRepaired(ctx)
		s.complete = err == nil
	}
	switch {
	case errors.Is(err, errNotSearched) && !s.options.SearchAll && ctx.Err() == nil:
		s.Report.Notef("%v", err)
		return nil
	case err == nil && !everything:
		s.Report.Notef("searches find a sample of %d objects; --search-all tries every one", s.Report.Searched)
	}
	return err
}

func (s *searchCheck) sampleShowsLoss(ctx context.Context) (bool, error) {
	const pageSize = 100
	sample := s.sample.objects
	s.Report.Begin("Searching for a sample", int64(len(sample)))
	slices.SortFunc(sample, func(a, b reconcile.Address) int { // so that a page has few shards
		return cmp.Or(cmp.Compare(a.Collection, b.Collection), cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.ID, b.ID))
	})
	for page := range slices.Chunk(sample, pageSize) {
		named := make([]connector.Object, len(page))
		for i, at := range page {
			named[i] = connector.Object{Collection: at.Collection, Tenant: at.Tenant, ID: at.ID}
		}
		objects, err := readAgain(ctx, s.Session, named)
		if err != nil {
			return false, fmt.Errorf("%w: %w", errNotSearched, err)
		}
		lost, err := s.lostAmong(ctx, objects)
		if err != nil || len(lost) > 0 {
			return true, err
		}
	}
	return false, nil
}

// searchUntilRepaired searches again after a pass that has repaired something. Where a crash has
// split a vector graph, repairing some objects can lead searches away from others.
func (s *searchCheck) searchUntilRepaired(ctx context.Context) error {
	const maxPasses = 8
	for range maxPasses {
		repairedBefore := s.Report.Repaired
		if err := s.searchStore(ctx); err != nil || s.Report.Repaired == repairedBefore {
			return err
		}
	}
	return fmt.Errorf("searches still missed objects in the last of %d passes; run the command again", maxPasses)
}

func (s *searchCheck) searchStore(ctx context.Context) error {
	s.Report.Begin("Searching for every object", s.Report.Objects)
	s.Report.Searched = 0
	searchPage := func(page []connector.Object) error {
		lost, err := s.lostAmong(ctx, page)
		if err == nil && s.options.Repair {
			lost, err = s.repair(ctx, lost)
		}
		if err != nil {
			return err
		}
		for _, o := range lost {
			if err := s.Report.Add(o.finding); err != nil {
				return err
			}
		}
		return nil
	}
	for _, shard := range s.shards {
		if err := s.Session.Capabilities().Scanner.Scan(ctx, shard.Collection, shard.Tenant, searchPage); err != nil {
			return err
		}
	}
	return nil
}

// readAgain returns the objects as the store holds them now, without those that are gone.
func readAgain(ctx context.Context, s *jobs.Session, objects []connector.Object) ([]connector.Object, error) {
	docs := make([]*connector.Document, len(objects))
	for i := range objects {
		docs[i] = objects[i].Removal() // which names the object
	}
	return jobs.Retry(ctx, func() ([]connector.Object, error) { return connector.ReadExisting(ctx, s.Capabilities().Indexer, docs) })
}

// lostAmong returns the objects that a search misses.
func (s *searchCheck) lostAmong(ctx context.Context, objects []connector.Object) (lost []lostObject, err error) {
	missedBy, err := jobs.Retry(ctx, func() (map[int]string, error) { return s.Session.Capabilities().Indexer.Unfindable(ctx, objects) })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotSearched, err)
	}
	s.Report.Searched += int64(len(objects))
	s.Report.Advance(int64(len(objects)))
	for _, i := range slices.Sorted(maps.Keys(missedBy)) {
		o := objects[i]
		finding := jobs.Finding{Kind: jobs.Unfindable, Collection: o.Collection, Tenant: o.Tenant, ID: o.ID, Detail: missedBy[i] + " misses it"}
		lost = append(lost, lostObject{o, finding})
	}
	return s.withoutChanged(ctx, lost)
}

// withoutChanged leaves out the objects that have a record in flight, as a write stores an object before it indexes it.
func (s *searchCheck) withoutChanged(ctx context.Context, lost []lostObject) ([]lostObject, error) {
	if len(lost) == 0 {
		return nil, nil
	}
	if err := s.Snapshot.CatchUp(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lost, func(o lostObject) bool { return s.Snapshot.Changed(s.DocumentOf(&o.Object)) }), nil
}

// repair has the objects indexed again while the tasks are suspended, and returns their findings as they then stand.
func (s *searchCheck) repair(ctx context.Context, lost []lostObject) ([]lostObject, error) {
	if len(lost) == 0 {
		return nil, s.turns.EndIfDue(ctx)
	}
	if err := s.turns.Take(ctx); err != nil {
		return nil, err
	}
	lost, err := s.withoutChanged(ctx, lost)
	if err != nil {
		return nil, err
	}
	var repairable []connector.Object
	findings := map[string]*jobs.Finding{} // by ID, as a page is of one shard
	for i := range lost {
		o := &lost[i]
		// Such an object must be deleted first, and no record could bring it back if the second step failed.
		if len(o.Vectors) == 0 && s.unattributed.Has(s.DocumentOf(&o.Object).Hash()) {
			o.finding.Detail += "; it is left as it is, since it has no vector and no record accounts for it"
			continue
		}
		repairable = append(repairable, o.Object)
		findings[o.ID] = &o.finding
	}
	if err := s.reindex(ctx, repairable, findings); err != nil {
		return nil, err
	}
	return lost, s.turns.EndIfDue(ctx)
}

// reindex has the objects indexed again, and notes in each one's finding how that went.
func (s *searchCheck) reindex(ctx context.Context, objects []connector.Object, findings map[string]*jobs.Finding) error {
	indexer := s.turns.Session.Capabilities().Indexer
	objects, err := readAgain(ctx, s.turns.Session, objects) // a scan may have asked a replica that is behind
	if err != nil {
		return err
	}
	var refused map[int]error
	err = s.turns.Write(ctx, func(ctx context.Context) (err error) {
		refused, err = indexer.Reindex(ctx, objects)
		if err == nil && len(objects) > 0 {
			_ = indexer.Flush(ctx, objects[0].Collection, objects[0].Tenant) // a precaution, which the login may not be allowed
		}
		return err
	})
	if err != nil {
		return err
	}
	missedBy, err := indexer.Unfindable(ctx, objects)
	if err != nil && !errors.Is(err, connector.ErrIndexing) {
		return err
	}
	for i, o := range objects {
		finding := findings[o.ID]
		switch {
		case refused[i] != nil:
			finding.Detail = repairFailed + jobs.Reason(s.Session, refused[i])
		case missedBy[i] == connector.DeadEnd: // It has landed beside another dead end, and the next pass finds both.
			finding.Repaired = true
		case missedBy[i] != "":
			finding.Detail = repairFailed + missedBy[i] + " still misses it"
		default:
			finding.Repaired = true
		}
	}
	return nil
}
