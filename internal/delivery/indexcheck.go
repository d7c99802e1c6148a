package delivery

import (
	"cmp"
	"context"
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

	// minOutage is the shortest time in which a store can restart.
	minOutage = time.Second
	// maxWatch bounds the time for which a lane checks its writes after an outage. It is twice the default for the longest wait between retries.
	maxWatch = 10 * time.Second
)

// flushInterval gives flushes 1% of a busy lane's time, or up to 10% to keep them two seconds apart.
func flushInterval(took time.Duration) time.Duration {
	return max(min(100*took, 2*time.Second), 10*took)
}

// An indexChecker makes sure that searches find a lane's objects, in a store that has a [connector.Indexer].
//
// It remembers what the lane has written until the store has flushed its indexes. If the store goes away
// before that, those objects become suspects, as do those of the write that failed. Before the lane writes again,
// each suspect is searched for, and indexed again if it is missed.
// Only the lane's goroutine uses the checker, and a suspect waits for its slow write, so no newer change
// can come between the read and the rewrite.
//
// Another lane's suspect may be a [connector.DeadEnd] that spoils what this lane writes, until that lane is back too.
// So after an outage, and after a takeover, the checker watches for a while: every object that is written is a suspect.
//
// Meanwhile the checker pins the objects' offsets. If the task ends first, the partitions' next owner
// writes them again as repairs, which the sink checks by itself.
type indexChecker struct {
	*lane
	store         connector.Indexer // nil if the sink has none, and then the checker does nothing
	interruptions int64             // the store's count when it was last read

	unflushed      map[shard]*[]uuid.UUID
	unflushedCount int            // about how many those are
	dirty          map[shard]bool // the shards that need a flush
	flushAt        time.Time      // zero while none does
	flushBy        time.Time      // when a lane that keeps writing must flush

	suspects     map[object]bool
	checkAt      time.Time
	pageSizer    batchSizer // makes a check that times out smaller
	refusals     int        // how often in a row the store has refused the check
	indexing     bool       // whether the check waits for the store to catch up, which may take long
	cannotSearch bool       // whether the lane has had to do without the check

	awaySince  time.Time      // when the store went away; zero once the suspects of that time are checked
	damaged    map[shard]bool // the shards of those suspects
	watchUntil time.Time

	pins      []*entry
	lowestPin map[partition]int64
}

// A shard is a collection, or one tenant of it.
type shard struct{ collection, tenant string }

func newIndexChecker(l *lane) *indexChecker {
	c := &indexChecker{
		lane: l, store: l.plan.Capabilities().Indexer, unflushed: map[shard]*[]uuid.UUID{}, dirty: map[shard]bool{},
		suspects: map[object]bool{}, damaged: map[shard]bool{}, lowestPin: map[partition]int64{},
		pageSizer: newBatchSizer(checkPage),
		// The last owner may have died in a crash of the store, with suspects that it did not check.
		watchUntil: time.Now().Add(l.lease.Inherited()),
	}
	if c.store != nil {
		c.interruptions = c.store.Interruptions()
	}
	return c
}

// rewind sets the count of interruptions back to what it was when a slow write began. The checker
// may have handled some since then, but they must count again, as they may have hit that write too.
func (c *indexChecker) rewind(interruptions int64) { c.interruptions = interruptions }

// noteFailure makes a document a repair and a suspect if its failed write may have left it half indexed.
func (c *indexChecker) noteFailure(doc *connector.Document, cause error) {
	if c.store == nil || c.store.Interruptions() == c.interruptions {
		return
	}
	doc.Repair = true
	if !connector.IsFinished(cause) {
		c.uncertain.noteUntil(time.Now()) // This makes it a repair for the next owner too.
		if !doc.Delete {
			c.suspect(object{doc.ID, doc.Collection, doc.Tenant})
		}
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
	watching := !c.cannotSearch && !c.indexing && (!c.awaySince.IsZero() || time.Now().Before(c.watchUntil))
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
		if watching {
			c.suspect(e.object())
		}
		if previous == nil || e.partition() != previous.partition() || e.Tracked().Offset < previous.Tracked().Offset {
			c.pinOffset(e)
		}
		previous = e
	}
	c.unflushedCount += len(entries)
	c.offsets.pin(c.pins[oldPins:])
}

func (c *indexChecker) suspect(o object) {
	if len(c.suspects) == 0 {
		c.checkAt = time.Now()
	}
	c.suspects[object{o.id, strings.Clone(o.collection), strings.Clone(o.tenant)}] = true // The names may point into a message.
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
	m := e.Tracked()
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
	c.noticeInterruptions()
	if flushed {
		c.forgetUnflushed()
	}
	if err := c.checkIfDue(); err != nil {
		return err
	}
	if len(c.pins) > 0 && len(c.dirty) == 0 && (len(c.suspects) == 0 || c.indexing) {
		c.offsets.finish(c.pins...)
		c.pins = nil
		clear(c.lowestPin)
	}
	return nil
}

// beforeWrite checks the suspects first, if the store answers.
func (c *indexChecker) beforeWrite() error {
	if c.store == nil {
		return nil
	}
	c.noticeInterruptions()
	return c.checkIfDue()
}

func (c *indexChecker) checkIfDue() error {
	if time.Now().Before(c.checkAt) || !c.canCheck() {
		return nil
	}
	return c.checkSuspects()
}

// noticeInterruptions makes suspects of the unflushed objects if the store has gone away since the last call.
func (c *indexChecker) noticeInterruptions() {
	interruptions := c.store.Interruptions()
	if interruptions == c.interruptions {
		return
	}
	c.interruptions = interruptions
	for s, ids := range c.unflushed {
		for _, id := range *ids {
			c.suspects[object{id, s.collection, s.tenant}] = true
		}
	}
	c.checkAt = earliest(c.checkAt, time.Now())
	if c.awaySince.IsZero() {
		c.awaySince = time.Now()
	}
	for o := range c.suspects {
		c.damaged[shard{o.collection, o.tenant}] = true
	}
	c.sizer.slowStart() // A small batch adds little to a dead end before the watch notices it.
}

// noteRecovery is called when the store has answered for all suspects. As the wait between retries
// doubles, the other lanes are back within as long again as the outage has lasted.
func (c *indexChecker) noteRecovery() {
	if c.awaySince.IsZero() {
		return
	}
	outage := time.Since(c.awaySince)
	c.watchUntil = latest(c.watchUntil, time.Now().Add(min(outage, maxWatch)))
	if outage >= minOutage && !c.cannotSearch {
		c.sampler.add(c.damaged)
	}
	c.awaySince = time.Time{}
	clear(c.damaged)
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
