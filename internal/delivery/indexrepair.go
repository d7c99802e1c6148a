package delivery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/wake"
)

const (
	checkPage  = 250
	checkPause = time.Second
	// checkAttempts is how often a store that is up may refuse a check before the lane does without it.
	checkAttempts = 10
	// indexingPause is how long a store that is still indexing is left alone.
	indexingPause = 10 * time.Second

	// quickRounds are the rounds of a check that follow each other without a pause: one that repairs
	// dead ends, one that repairs the rest, and one that confirms it.
	quickRounds = 3
	// maxRounds gives the other lanes and tasks some seconds to repair their dead ends, which hide this lane's objects too.
	maxRounds = 15
)

// checkSuspects searches for the suspects, and has those that are missed indexed again, until searches find
// them all. The lane writes nothing meanwhile, as an object that is added beside a [connector.DeadEnd] becomes
// one too. If the store cannot answer now, the suspects are left for later.
func (c *indexChecker) checkSuspects() error {
	for round := 0; c.canCheck(); round++ {
		if round == maxRounds {
			c.giveUp()
			break
		}
		if round >= quickRounds && !wake.Sleep(c.running, checkPause) {
			c.checkAt = time.Now().Add(checkPause)
			return nil
		}
		for page := range slices.Chunk(c.checkable(), c.pageSizer.limit) {
			answered, err := c.checkPage(page, round == 0)
			if err != nil || !answered {
				return err
			}
		}
	}
	c.noteRecovery()
	return nil
}

// checkable returns the suspects outside the slow write.
func (c *indexChecker) checkable() []object {
	return slices.DeleteFunc(slices.Collect(maps.Keys(c.suspects)), func(o object) bool { return c.slow.objects[o] })
}

func (c *indexChecker) giveUp() {
	collections := map[string]bool{}
	for _, o := range c.checkable() {
		collections[o.collection] = true
		delete(c.suspects, o)
	}
	for collection := range collections {
		c.reportUnfindable(collection)
	}
}

// checkPage clears the suspects if searches find all of their objects, and otherwise repairs those that are missed.
func (c *indexChecker) checkPage(suspects []object, deadEndsOnly bool) (answered bool, _ error) {
	interruptions, start := c.store.Interruptions(), time.Now()
	stored, missedBy, err := c.search(suspects)
	c.pageSizer.observe(len(suspects), time.Since(start), err)
	c.indexing = errors.Is(err, connector.ErrIndexing)
	var lost []connector.Object
	switch {
	case err == nil:
		c.refusals, c.cannotSearch = 0, false
		for i, search := range missedBy {
			if search == connector.DeadEnd || !deadEndsOnly {
				lost = append(lost, stored[i])
			}
		}
	case c.indexing:
		c.checkAt = time.Now().Add(indexingPause)
		return false, nil
	case c.store.Interruptions() != interruptions || c.writing.Err() != nil:
		c.checkAt = time.Now().Add(checkPause)
		return false, nil
	case c.refusals < checkAttempts && connector.ClassOf(err, connector.Transient) == connector.Transient:
		c.refusals++
		c.checkAt = time.Now().Add(checkPause)
		return false, nil
	default: // Searches are forbidden or switched off.
		c.cannotSearch = true
		lost = slices.DeleteFunc(stored, func(o connector.Object) bool { return len(o.Vectors) == 0 })
		c.env.Log.Warn("the store's indexes cannot be checked, so the objects that were written before it went away are taken for lost",
			"readable", len(lost), "error", err)
	}
	if err := c.reindex(lost); err != nil {
		return false, err
	}
	for _, o := range suspects {
		if len(missedBy) == 0 {
			delete(c.suspects, o)
		}
		if len(lost) > 0 { // The new index entries need a flush like any others.
			ids := c.markDirty(shard{o.collection, o.tenant})
			*ids = append(*ids, o.id)
		}
	}
	return true, nil
}

// search returns what the store holds for the suspects, and which search misses each of those objects.
func (c *indexChecker) search(suspects []object) (stored []connector.Object, missedBy map[int]string, err error) {
	docs := make([]*connector.Document, len(suspects))
	for i, o := range suspects {
		docs[i] = &connector.Document{Collection: o.collection, Tenant: o.tenant, ID: o.id}
	}
	err = c.call(c.writing, func(ctx context.Context) (err error) {
		stored, err = c.plan.ReadObjects(ctx, docs)
		if err != nil {
			return err
		}
		missedBy, err = c.store.Unfindable(ctx, stored)
		return err
	})
	return stored, missedBy, err
}

// reindex holds the lane up until it succeeds, as the objects may be half written meanwhile.
func (c *indexChecker) reindex(lost []connector.Object) error {
	if len(lost) == 0 {
		return nil
	}
	var refused map[int]error
	err := c.retrier.do(c.running, func() error {
		err := c.call(c.writing, func(ctx context.Context) (err error) {
			refused, err = c.store.Reindex(ctx, lost)
			return err
		})
		if err == nil || connector.IsFinished(err) {
			return err
		}
		// The write may still be applied, so neither its retry nor a newer change may come before the window is over.
		c.uncertain.noteUntil(time.Now().Add(c.lease.Window()))
		return connector.After(c.lease.Window(), err)
	})
	if err != nil {
		return err
	}
	for i, cause := range refused {
		c.env.Log.Error("an object cannot be found, and the store refuses to index it again", "collection", lost[i].Collection, "id", lost[i].ID, "error", cause)
	}
	c.env.Log.Warn("the store had lost the index entries of objects that were written before it went away, and they were indexed again",
		"objects", len(lost)-len(refused))
	return nil
}
