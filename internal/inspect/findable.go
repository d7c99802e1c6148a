package inspect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"vecsink/connector"
	"vecsink/internal/worker"
)

// sampleSize is how many objects Verify searches for, unless it is asked for all.
const sampleSize = 1000

// An indexCheck is the part of a run that searches for the stored objects, in a store that
// can lose their index entries. It needs no records, so it covers expired ones' objects too.
type indexCheck struct {
	searchAll bool
	sample    []address // of objects, not of their documents; a reservoir
	foreign   sieve     // of the documents that no record accounts for
}

// offer gives the nth object of the scan, from 0, an equal chance to be in the sample.
func (c *indexCheck) offer(n int64, at address) {
	if n < sampleSize {
		c.sample = append(c.sample, at)
		return
	}
	if slot := rand.Int64N(n + 1); slot < sampleSize { //nolint:gosec // it guards nothing
		c.sample[slot] = at
	}
}

// errNotSearched marks the errors of searches, which do not end a run that was not asked for them.
var errNotSearched = errors.New("it was not checked that all objects can be found")

// checkIndexes searches for a sample, and for every object if that shows a loss.
func (r *run) checkIndexes(ctx context.Context) error {
	if r.replay || r.dry.Capabilities().Indexer == nil {
		return nil
	}
	everything := r.searchAll || r.Objects <= sampleSize
	var err error
	if !everything {
		everything, err = r.sampleShowsLoss(ctx)
	}
	if everything && err == nil {
		err = r.searchUntilMended(ctx)
	}
	switch {
	case errors.Is(err, errNotSearched) && !r.searchAll && ctx.Err() == nil:
		r.Notes = append(r.Notes, r.dry.Mask(err.Error()))
		return nil
	case err == nil && !everything:
		r.Notes = append(r.Notes, fmt.Sprintf("searches find a sample of %d objects; --search-all tries every one", r.Searched))
	}
	return err
}

func (r *run) sampleShowsLoss(ctx context.Context) (bool, error) {
	const pageSize = 100
	r.begin("Searching for a sample", int64(len(r.sample)))
	slices.Sort(r.sample) // which brings each shard's together
	for page := range slices.Chunk(r.sample, pageSize) {
		named := make([]connector.Object, len(page))
		for i, at := range page {
			in, id := r.locate(at)
			named[i] = connector.Object{Collection: in.collection, Tenant: in.tenant, ID: id}
		}
		objects, err := readAgain(ctx, r.dry, named)
		if err != nil {
			return false, fmt.Errorf("%w: %w", errNotSearched, err)
		}
		lost, err := r.lostAmong(ctx, objects)
		if err != nil || len(lost) > 0 {
			return true, err
		}
	}
	return false, nil
}

// searchUntilMended searches again after a pass that has mended something. Where a crash has
// split a vector graph, mending some objects can lead searches away from others.
func (r *run) searchUntilMended(ctx context.Context) error {
	const mostPasses = 8
	for range mostPasses {
		repaired := r.Repaired
		if err := r.searchStore(ctx); err != nil || r.Repaired == repaired {
			return err
		}
	}
	return fmt.Errorf("searches still missed objects in the last of %d passes; run the command again", mostPasses)
}

func (r *run) searchStore(ctx context.Context) error {
	r.begin("Searching for every object", r.Objects)
	r.Searched = 0
	for _, in := range r.shards {
		err := r.dry.Capabilities().Scanner.Scan(ctx, in.collection, in.tenant, func(page []connector.Object) error {
			lost, err := r.lostAmong(ctx, page)
			if err == nil && r.writes {
				lost, err = r.reindex(ctx, lost)
			}
			for i := 0; i < len(lost) && err == nil; i++ {
				err = r.report(lost[i].finding)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A lostObject is one that a search misses.
type lostObject struct {
	connector.Object
	finding Finding
}

func readAgain(ctx context.Context, s *worker.Session, objects []connector.Object) ([]connector.Object, error) {
	docs := make([]*connector.Document, len(objects))
	for i := range objects {
		docs[i] = objects[i].Removal() // which names the object
	}
	return patiently(ctx, func() ([]connector.Object, error) { return connector.ReadExisting(ctx, s.Capabilities().Indexer, docs) })
}

func unfindable(ctx context.Context, s *worker.Session, objects []connector.Object) (map[int]string, error) {
	return patiently(ctx, func() (map[int]string, error) { return s.Capabilities().Indexer.Unfindable(ctx, objects) })
}

// lostAmong passes over objects with a record in flight, as a write stores an object before it indexes it.
func (r *run) lostAmong(ctx context.Context, objects []connector.Object) (lost []lostObject, err error) {
	missedBy, err := unfindable(ctx, r.dry, objects)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotSearched, err)
	}
	r.Searched += int64(len(objects))
	r.advance(int64(len(objects)))
	for _, i := range slices.Sorted(maps.Keys(missedBy)) {
		o := objects[i]
		at := r.addressOf(shard{o.Collection, o.Tenant}, o.ID)
		lost = append(lost, lostObject{o, r.finding(Unfindable, at, nil, missedBy[i]+" misses it")})
	}
	return r.withoutTouched(ctx, lost)
}

func (r *run) withoutTouched(ctx context.Context, lost []lostObject) ([]lostObject, error) {
	if len(lost) == 0 {
		return nil, nil
	}
	if err := r.noteTouched(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lost, func(o lostObject) bool { return r.touched.has(r.documentHash(&o.Object)) }), nil
}

func (r *run) documentHash(o *connector.Object) int64 {
	return hash(string(r.addressOf(shard{o.Collection, o.Tenant}, r.ownerOf(o))))
}

// reindex mends the objects while the tasks are paused, and returns their findings as they then stand.
func (r *run) reindex(ctx context.Context, lost []lostObject) ([]lostObject, error) {
	if len(lost) == 0 {
		return nil, r.endTurnIfDue(ctx)
	}
	if err := r.takeTurn(ctx); err != nil {
		return nil, err
	}
	lost, err := r.withoutTouched(ctx, lost)
	if err != nil {
		return nil, err
	}
	var mendable []connector.Object
	findings := map[string]*Finding{} // by ID, as a page is of one shard
	for i := range lost {
		o := &lost[i]
		// Mending it means deleting it first, and no record could bring it back if the second step failed.
		if len(o.Vectors) == 0 && r.foreign.has(r.documentHash(&o.Object)) {
			o.finding.Detail += "; it is left as it is, since it has no vector and no record accounts for it"
			continue
		}
		mendable = append(mendable, o.Object)
		findings[o.ID] = &o.finding
	}
	mendable, err = readAgain(ctx, r.real, mendable) // a scan may have asked a replica that is behind
	if err != nil {
		return nil, err
	}
	var refused map[int]error
	err = r.underHold(ctx, func(ctx context.Context) (err error) {
		refused, err = r.real.Capabilities().Indexer.Reindex(ctx, mendable)
		if err == nil && len(mendable) > 0 {
			_ = r.real.Capabilities().Indexer.Flush(ctx, mendable[0].Collection, mendable[0].Tenant) // a precaution, which may be forbidden
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	missedBy, err := r.real.Capabilities().Indexer.Unfindable(ctx, mendable)
	if err != nil && !errors.Is(err, connector.ErrIndexing) {
		return nil, err
	}
	for i, o := range mendable {
		switch f := findings[o.ID]; {
		case refused[i] != nil:
			f.Detail = "the repair failed: " + why(r.dry, refused[i])
		case missedBy[i] != "":
			f.Detail = "the repair failed: " + missedBy[i] + " still misses it"
		default:
			f.Repaired = true
		}
	}
	return lost, r.endTurnIfDue(ctx)
}
