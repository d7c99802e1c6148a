package delivery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/record"
)

const (
	// idleFlush is the longest time from a lane's last write to its flush. A store takes
	// longer than that to restart, so a crash before the flush does not go unnoticed.
	idleFlush = time.Second
	// maxUnflushed bounds the objects that a lane remembers. Later writes flush earlier ones too.
	maxUnflushed = 16_384

	checkPage  = 250
	checkPause = time.Second
	// checkAttempts is how often a store that is up may refuse a check before the lane does without it.
	checkAttempts = 10
	// indexingPause is how long a store that is still indexing is left alone.
	indexingPause = 10 * time.Second
)

// flushInterval gives flushes 1% of a busy lane's time, or up to 10% to keep them two seconds apart.
func flushInterval(took time.Duration) time.Duration {
	return max(min(100*took, 2*time.Second), 10*took)
}

// An indexChecker makes sure that searches find a lane's objects, in a store that has a [connector.Indexer].
//
// It remembers what the lane has written until the store has flushed its indexes. If the store goes away
// before that, those objects become suspects. Each suspect is searched for, and indexed again if it is missed.
// Only the lane's goroutine uses the checker, and a suspect waits for its slow write, so no newer change
// can come between the read and the rewrite.
//
// Meanwhile the checker pins the objects' offsets. If the task ends first, the partitions' next owner
// writes them again as repairs, which the sink checks by itself.
type indexChecker struct {
	*lane
	store         connector.Indexer // nil if the sink has none, and then the checker does nothing
	interruptions int64             // the store's count at the last call of maintain

	unflushed      map[shard]*[]uuid.UUID
	unflushedCount int            // about how many those are
	dirty          map[shard]bool // the shards that need a flush
	flushAt        time.Time      // zero while none does
	flushBy        time.Time      // when a lane that keeps writing must flush

	suspects map[object]bool
	checkAt  time.Time
	refusals int  // how often in a row the store has refused the check
	indexing bool // whether the check waits for the store to catch up, which may take long

	pins      []*entry
	lowestPin map[partition]int64
}

// A shard is a collection, or one tenant of it.
type shard struct{ collection, tenant string }

func newIndexChecker(l *lane) *indexChecker {
	c := &indexChecker{
		lane: l, store: l.plan.Capabilities().Indexer, unflushed: map[shard]*[]uuid.UUID{}, dirty: map[shard]bool{},
		suspects: map[object]bool{}, lowestPin: map[partition]int64{},
	}
	if c.store != nil {
		c.interruptions = c.store.Interruptions()
	}
	return c
}

// rewind sets the count of interruptions back to what it was when a slow write began. The checker
// may have handled some since then, but they must count again, as they may have hit that write too.
func (c *indexChecker) rewind(interruptions int64) { c.interruptions = interruptions }

// noteFailure marks a document as a repair if its failed write may have left it half indexed.
func (c *indexChecker) noteFailure(doc *connector.Document, cause error) {
	if c.store == nil || c.store.Interruptions() == c.interruptions {
		return
	}
	doc.Repair = true
	if !connector.IsSettled(cause) {
		c.uncertain.noteUntil(time.Now()) // This makes it a repair for the next owner too.
	}
}

// noteWritten remembers entries that the store has answered for. It must be called before they are finished.
func (c *indexChecker) noteWritten(entries []*entry) {
	if c.store == nil {
		return
	}
	// After an interruption nothing is forgotten, because maintain is about to make suspects of it.
	if c.unflushedCount > maxUnflushed && c.store.Interruptions() == c.interruptions {
		c.forgetUnflushed()
	}
	oldPins := len(c.pins)
	var previous *entry
	var ids *[]uuid.UUID
	for _, e := range entries {
		if e.Doc.Delete {
			continue
		}
		if previous == nil || e.Doc.Collection != previous.Doc.Collection || e.Doc.Tenant != previous.Doc.Tenant {
			ids = c.markDirty(shard{e.Doc.Collection, e.Doc.Tenant})
		}
		*ids = append(*ids, e.Doc.ID)
		if previous == nil || !samePartition(e.Message, previous.Message) || e.Message.Offset < previous.Message.Offset {
			c.pinOffset(e)
		}
		previous = e
	}
	c.unflushedCount += len(entries)
	c.offsets.pin(c.pins[oldPins:])
}

// markDirty schedules a flush of the shard, and returns the list to add its newly written objects to.
func (c *indexChecker) markDirty(s shard) *[]uuid.UUID {
	if c.unflushed[s] == nil || !c.dirty[s] {
		s = shard{strings.Clone(s.collection), strings.Clone(s.tenant)} // The names may point into a message.
		c.unflushed[s] = cmp.Or(c.unflushed[s], new([]uuid.UUID))
		c.dirty[s] = true
	}
	c.flushAt = earliest(time.Now().Add(idleFlush), c.flushBy)
	return c.unflushed[s]
}

func (c *indexChecker) forgetUnflushed() {
	clear(c.unflushed)
	c.unflushedCount = 0
}

// pinOffset adds a pin at the entry's offset, unless its partition has an earlier one.
func (c *indexChecker) pinOffset(e *entry) {
	m := e.Message
	lowest, pinned := c.lowestPin[e.partition()]
	if !pinned || m.Offset < lowest {
		pin := &entry{repair: true}
		pin.Message = &record.Message{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset}
		c.lowestPin[e.partition()] = m.Offset
		c.pins = append(c.pins, pin)
	}
}

// due returns when maintain has something to do, or the zero time.
func (c *indexChecker) due() time.Time {
	if !c.canCheck() {
		return c.flushAt
	}
	return earliest(c.flushAt, c.checkAt)
}

// canCheck reports whether there is a suspect outside the slow write.
func (c *indexChecker) canCheck() bool {
	for o := range c.suspects {
		if !c.slow.objects[o] {
			return true
		}
	}
	return false
}

// maintain makes the flush and the check that are due. The lane calls it when it has nothing to retry.
// A flush or search that fails is put off, and holds up no write.
func (c *indexChecker) maintain() error {
	if c.store == nil {
		return nil
	}
	flushed := false
	if len(c.dirty) > 0 && !time.Now().Before(c.flushAt) {
		flushed = c.flush()
	}
	// The count is read after the flush, which may have reached a store that has restarted.
	interruptions := c.store.Interruptions()
	if interruptions != c.interruptions {
		c.interruptions = interruptions
		c.suspectUnflushed()
	}
	if flushed {
		c.forgetUnflushed()
	}
	if c.canCheck() && !time.Now().Before(c.checkAt) {
		if err := c.checkSuspects(); err != nil {
			return err
		}
	}
	if len(c.pins) > 0 && len(c.dirty) == 0 && (len(c.suspects) == 0 || c.indexing) {
		c.offsets.finish(c.pins...)
		c.pins = nil
		clear(c.lowestPin)
	}
	return nil
}

func (c *indexChecker) suspectUnflushed() {
	for s, ids := range c.unflushed {
		for _, id := range *ids {
			c.suspects[object{id, s.collection, s.tenant}] = true
		}
	}
	c.checkAt = earliest(c.checkAt, time.Now())
}

// finish flushes and checks at once, for a lane that stops without an error.
func (c *indexChecker) finish() error {
	c.flushAt, c.checkAt = time.Now(), time.Now()
	return c.maintain()
}

// handOver makes the partitions' next owner treat the records that are still pinned as repairs.
func (c *indexChecker) handOver() {
	if len(c.pins) > 0 {
		c.uncertain.noteUntil(time.Now())
	}
}

func (c *indexChecker) flush() (flushed bool) {
	start := time.Now()
	err := c.call(c.writing, func(ctx context.Context) error {
		for s := range c.dirty {
			if err := c.store.Flush(ctx, s.collection, s.tenant); err != nil {
				return err
			}
		}
		return nil
	})
	if c.writing.Err() != nil {
		return false // The shards stay dirty, so the offsets stay pinned.
	}
	clear(c.dirty)
	c.flushAt = time.Time{}
	if err != nil {
		c.env.Log.Debug("the store's indexes could not be flushed", "error", err)
		c.flushBy = time.Now().Add(idleFlush)
		return false
	}
	c.flushBy = time.Now().Add(flushInterval(time.Since(start)))
	return true
}

// checkSuspects searches for the suspects, and has those that are missed indexed again.
// If the store cannot answer now, the rest are left for later.
func (c *indexChecker) checkSuspects() error {
	suspects := slices.DeleteFunc(slices.Collect(maps.Keys(c.suspects)), func(o object) bool { return c.slow.objects[o] })
	for page := range slices.Chunk(suspects, checkPage) {
		interruptions := c.store.Interruptions()
		stored, lost, err := c.search(page)
		c.indexing = errors.Is(err, connector.ErrIndexing)
		switch {
		case err == nil:
			c.refusals = 0
		case c.indexing:
			c.checkAt = time.Now().Add(indexingPause)
			return nil
		case c.store.Interruptions() != interruptions || c.writing.Err() != nil:
			c.checkAt = time.Now().Add(checkPause)
			return nil
		case c.refusals < checkAttempts && connector.ClassOf(err, connector.Transient) == connector.Transient:
			c.refusals++
			c.checkAt = time.Now().Add(checkPause)
			return nil
		default: // Searches are forbidden or switched off.
			lost = slices.DeleteFunc(stored, func(o connector.Object) bool { return len(o.Vectors) == 0 })
			c.env.Log.Warn("the store's indexes cannot be checked, so the objects that were written before it went away are taken for lost",
				"readable", len(lost), "error", err)
		}
		if err := c.reindex(lost); err != nil {
			return err
		}
		for _, o := range page {
			delete(c.suspects, o)
			if len(lost) > 0 { // The new index entries need a flush like any others.
				ids := c.markDirty(shard{o.collection, o.tenant})
				*ids = append(*ids, o.id)
			}
		}
	}
	return nil
}

// search returns what the store holds for the suspects, and which of those objects a search misses.
func (c *indexChecker) search(suspects []object) (stored, lost []connector.Object, err error) {
	docs := make([]*connector.Document, len(suspects))
	for i, o := range suspects {
		docs[i] = &connector.Document{Collection: o.collection, Tenant: o.tenant, ID: o.id}
	}
	err = c.call(c.writing, func(ctx context.Context) (err error) {
		stored, err = c.plan.ReadObjects(ctx, docs)
		if err != nil {
			return err
		}
		missedBy, err := c.store.Unfindable(ctx, stored)
		for i := range missedBy {
			lost = append(lost, stored[i])
		}
		return err
	})
	return stored, lost, err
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
		if err == nil || connector.IsSettled(err) {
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
