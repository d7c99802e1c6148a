package delivery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"vecsink/connector"
	"vecsink/internal/wake"
)

const (
	// sampleSize is how many objects a task searches for after an outage, and minShardSample how many of one shard at least.
	sampleSize     = 1000
	minShardSample = 50
	// sampleDelay lets all lanes, also those of other tasks, finish their own repairs first.
	sampleDelay = 2 * maxWatch
	// sampleAttempts is how often searches must miss an object, as they also miss one that is being written.
	sampleAttempts = 3
)

// An indexSampler searches for a sample of the stored objects, of any age, after an outage of the store.
// That shows damage which the lanes could not trace to their own writes. The sampler cannot repair it,
// because another task may be writing any of those objects, so it only reports it.
type indexSampler struct {
	mu      sync.Mutex
	shards  map[shard]bool // that were being written when the store went away
	changed chan struct{}
}

func newIndexSampler() *indexSampler {
	return &indexSampler{shards: map[shard]bool{}, changed: make(chan struct{}, 1)}
}

func (s *indexSampler) add(shards map[shard]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.shards, shards)
	wake.Signal(s.changed)
}

func (s *indexSampler) take() []shard {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer clear(s.shards)
	return slices.Collect(maps.Keys(s.shards))
}

// sampleIndexes runs until the task stops.
func (a *assignment) sampleIndexes() error {
	for {
		select {
		case <-a.sampler.changed:
		case <-a.running.Done():
			return nil
		}
		if !wake.Sleep(a.running, sampleDelay) {
			return nil
		}
		shards := a.sampler.take()
		shards = shards[:min(len(shards), sampleSize/minShardSample)]
		for _, s := range shards {
			missed, err := a.sampleIsMissed(s, sampleSize/len(shards))
			switch {
			case err != nil:
				a.env.Log.Debug("a sample of the store's objects could not be searched for", "collection", s.collection, "error", err)
			case missed:
				a.reportUnfindable(s.collection)
			}
		}
	}
}

// sampleIsMissed reports whether searches keep missing an object of a sample of the shard.
func (a *assignment) sampleIsMissed(s shard, size int) (bool, error) {
	docs, err := a.sample(s, size)
	for attempt := 1; err == nil; attempt++ {
		docs, err = a.unfindableAmong(docs)
		if err != nil || len(docs) == 0 {
			break
		}
		if attempt == sampleAttempts {
			return true, nil
		}
		if !wake.Sleep(a.running, maxWatch) {
			break
		}
	}
	return false, err
}

// sample names the first objects of a scan. An Indexer keeps objects under UUIDs, whose order has nothing to do with their vectors.
func (a *assignment) sample(s shard, size int) (docs []*connector.Document, _ error) {
	errEnough := errors.New("the sample is complete")
	err := a.call(a.running, func(ctx context.Context) error {
		return a.plan.Capabilities().Scanner.Scan(ctx, s.collection, s.tenant, func(page []connector.Object) error {
			for i := range page[:min(len(page), size-len(docs))] {
				docs = append(docs, page[i].Removal()) // It only serves to name the object.
			}
			if len(docs) == size {
				return errEnough
			}
			return nil
		})
	})
	if errors.Is(err, errEnough) {
		return docs, nil
	}
	return docs, err
}

func (a *assignment) unfindableAmong(docs []*connector.Document) (missed []*connector.Document, _ error) {
	store := a.plan.Capabilities().Indexer
	for page := range slices.Chunk(docs, checkPage) {
		err := a.call(a.running, func(ctx context.Context) error {
			stored, err := connector.ReadExisting(ctx, store, page)
			if err != nil {
				return err
			}
			missedBy, err := store.Unfindable(ctx, stored)
			for i := range missedBy {
				missed = append(missed, stored[i].Removal())
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return missed, nil
}

// reportUnfindable says that searches miss objects of the collection which the task cannot repair.
func (a *assignment) reportUnfindable(collection string) {
	a.env.Log.Error("searches miss some objects, probably since the store crashed; run vecsink verify --search-all --repair", "collection", collection)
	if a.env.OnUnfindable == nil {
		return
	}
	// The error can only say that the task has stopped, or has used up its retries.
	_ = a.newRetrier().do(a.running, func() error { return a.env.OnUnfindable(a.running, collection) })
}
