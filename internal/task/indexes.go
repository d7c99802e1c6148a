package task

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
	// idleFlush is how long after its last write a lane flushes at the latest. A store takes
	// longer than that to restart, so a crash before the flush does not go unseen.
	idleFlush = time.Second
	// mostUnflushed bounds the objects that a lane remembers. Later writes flush earlier ones too.
	mostUnflushed = 16_384

	checkPage  = 250
	checkPause = time.Second
	// checkAttempts is how often a store that is up may refuse a check before the lane does without.
	checkAttempts = 10
	// indexingPause is how long a store that is still indexing is left alone.
	indexingPause = 10 * time.Second
)

// flushInterval gives flushes 1% of a busy lane's time, or up to 10% to keep them two seconds apart.
func flushInterval(took time.Duration) time.Duration {
	return max(min(100*took, 2*time.Second), 10*took)
}

// An indexWatch sees to it that a lane's objects can be found, in a store that is a
// [connector.Indexer]. It remembers what the lane has written until the store has flushed it.
// If the store goes away before that, those objects are searched for, and the lost ones are
// indexed again. Only the lane's goroutine uses it, and the check of an object waits for its
// side write, so no newer change comes in between.
//
// Meanwhile it holds their offsets back. If the task ends first, the partitions' next owner
// writes them again as repairs, which the sink checks by itself.
type indexWatch struct {
	*lane
	store         connector.Indexer // nil if the sink is none, and then the watch does nothing
	interruptions int64             // the store's count at the last tend

	unflushed  map[shard]*[]uuid.UUID
	remembered int            // about how many those are
	shards     map[shard]bool // that need a flush
	flushAt    time.Time      // zero while none does
	flushBy    time.Time      // when a lane that keeps writing must flush

	suspects map[object]bool
	checkAt  time.Time
	refusals int  // of the check, in a row
	indexing bool // whether the check waits for the store to catch up, which may take long

	holds  []*entry // which keep offsets back as repairs do
	lowest map[partition]int64
}

// A shard is a collection, or one tenant of it.
type shard struct{ collection, tenant string }

func newIndexWatch(l *lane) *indexWatch {
	w := &indexWatch{
		lane: l, store: l.plan.sink.Indexer, unflushed: map[shard]*[]uuid.UUID{}, shards: map[shard]bool{},
		suspects: map[object]bool{}, lowest: map[partition]int64{},
	}
	if w.store != nil {
		w.interruptions = w.store.Interruptions()
	}
	return w
}

// rewind takes the watch's count from when a side write began, before that write's outcome. The
// interruptions that the watch has dealt with since then count again, as they may have hit that write.
func (w *indexWatch) rewind(interruptions int64) { w.interruptions = interruptions }

// failed takes a document that is to be written again, after an error that may have left it half indexed.
func (w *indexWatch) failed(doc *connector.Document, cause error) {
	if w.store == nil || w.store.Interruptions() == w.interruptions {
		return
	}
	doc.Repair = true
	if !connector.IsSettled(cause) {
		w.doubts.note(time.Now()) // so that it is a repair for the next owner too
	}
}

// written takes the entries that the store has answered for, before the ledger finishes them.
func (w *indexWatch) written(entries []*entry, winners []int) {
	if w.store == nil {
		return
	}
	if w.remembered > mostUnflushed && w.store.Interruptions() == w.interruptions { // or else tend needs them
		w.forget()
	}
	held := len(w.holds)
	var previous *entry
	var ids *[]uuid.UUID
	for _, winner := range winners {
		e := entries[winner]
		if e.doc.Delete {
			continue
		}
		if previous == nil || e.doc.Collection != previous.doc.Collection || e.doc.Tenant != previous.doc.Tenant {
			ids = w.needFlush(shard{e.doc.Collection, e.doc.Tenant})
		}
		*ids = append(*ids, e.doc.ID)
		if previous == nil || !samePartition(e.message, previous.message) || e.message.Offset < previous.message.Offset {
			w.hold(e)
		}
		previous = e
	}
	w.remembered += len(winners)
	w.ledger.owe(w.holds[held:])
}

// needFlush returns the list to which the shard's newly written objects are to be added.
func (w *indexWatch) needFlush(at shard) *[]uuid.UUID {
	if w.unflushed[at] == nil || !w.shards[at] {
		at = shard{strings.Clone(at.collection), strings.Clone(at.tenant)} // not to hold on to the message
		w.unflushed[at] = cmp.Or(w.unflushed[at], new([]uuid.UUID))
		w.shards[at] = true
	}
	w.flushAt = earliest(time.Now().Add(idleFlush), w.flushBy)
	return w.unflushed[at]
}

func (w *indexWatch) forget() {
	clear(w.unflushed)
	w.remembered = 0
}

func (w *indexWatch) hold(e *entry) {
	m := e.message
	lowest, held := w.lowest[e.partition()]
	if !held || m.Offset < lowest {
		w.lowest[e.partition()] = m.Offset
		w.holds = append(w.holds, &entry{repair: true, message: &record.Message{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset}})
	}
}

// due returns when tend has something to do, or the zero time.
func (w *indexWatch) due() time.Time {
	if !w.canCheck() {
		return w.flushAt
	}
	return earliest(w.flushAt, w.checkAt)
}

// canCheck reports whether there is a suspect outside the side write.
func (w *indexWatch) canCheck() bool {
	for o := range w.suspects {
		if !w.side.objects[o] {
			return true
		}
	}
	return false
}

// earliest passes over a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// tend flushes and checks what is due, when the lane has nothing to retry. A flush or search
// that fails is put off, and holds up no write.
func (w *indexWatch) tend() error {
	if w.store == nil {
		return nil
	}
	flushed := false
	if len(w.shards) > 0 && !time.Now().Before(w.flushAt) {
		flushed = w.flush()
	}
	// The count is read after the flush, which may have reached a store that has restarted.
	interruptions := w.store.Interruptions()
	if interruptions != w.interruptions {
		w.interruptions = interruptions
		for at, ids := range w.unflushed {
			for _, id := range *ids {
				w.suspects[object{id, at.collection, at.tenant}] = true
			}
		}
		w.checkAt = earliest(w.checkAt, time.Now())
	}
	if flushed {
		w.forget()
	}
	if w.canCheck() && !time.Now().Before(w.checkAt) {
		if err := w.checkSuspects(); err != nil {
			return err
		}
	}
	if len(w.holds) > 0 && len(w.shards) == 0 && (len(w.suspects) == 0 || w.indexing) {
		w.ledger.finish(w.holds...)
		w.holds = nil
		clear(w.lowest)
	}
	return nil
}

// finish is the last tend of a lane that stops in good order.
func (w *indexWatch) finish() error {
	w.flushAt, w.checkAt = time.Now(), time.Now()
	return w.tend()
}

// handOver makes the partitions' next owner treat the records that are still held as repairs.
func (w *indexWatch) handOver() {
	if len(w.holds) > 0 {
		w.doubts.note(time.Now())
	}
}

func (w *indexWatch) flush() (flushed bool) {
	start := time.Now()
	err := w.plan.call(w.writing, w.env, func(ctx context.Context) error {
		for at := range w.shards {
			if err := w.store.Flush(ctx, at.collection, at.tenant); err != nil {
				return err
			}
		}
		return nil
	})
	if w.writing.Err() != nil {
		return false // and the offsets stay held
	}
	clear(w.shards)
	w.flushAt = time.Time{}
	if err != nil {
		w.env.Log.Debug("the store's indexes could not be flushed", "error", err)
		w.flushBy = time.Now().Add(idleFlush)
		return false
	}
	w.flushBy = time.Now().Add(flushInterval(time.Since(start)))
	return true
}

func (w *indexWatch) checkSuspects() error {
	suspects := slices.DeleteFunc(slices.Collect(maps.Keys(w.suspects)), func(o object) bool { return w.side.objects[o] })
	for page := range slices.Chunk(suspects, checkPage) {
		interruptions := w.store.Interruptions()
		stored, lost, err := w.search(page)
		w.indexing = errors.Is(err, connector.ErrIndexing)
		switch {
		case err == nil:
			w.refusals = 0
		case w.indexing:
			w.checkAt = time.Now().Add(indexingPause)
			return nil
		case w.store.Interruptions() != interruptions || w.writing.Err() != nil:
			w.checkAt = time.Now().Add(checkPause)
			return nil
		case w.refusals < checkAttempts && connector.ClassOf(err, connector.Transient) == connector.Transient:
			w.refusals++
			w.checkAt = time.Now().Add(checkPause)
			return nil
		default: // searches are forbidden or switched off
			lost = slices.DeleteFunc(stored, func(o connector.Object) bool { return len(o.Vectors) == 0 })
			w.env.Log.Warn("the store's indexes cannot be checked, so the objects that were written before it went away are taken for lost",
				"readable", len(lost), "error", err)
		}
		if err := w.reindex(lost); err != nil {
			return err
		}
		for _, o := range page {
			delete(w.suspects, o)
			if len(lost) > 0 {
				ids := w.needFlush(shard{o.collection, o.tenant}) // for what was just mended
				*ids = append(*ids, o.id)
			}
		}
	}
	return nil
}

// search returns what the store holds for the documents, and those of its objects that cannot be found.
func (w *indexWatch) search(page []object) (stored, lost []connector.Object, err error) {
	docs := make([]*connector.Document, len(page))
	for i, o := range page {
		docs[i] = &connector.Document{Collection: o.collection, Tenant: o.tenant, ID: o.id}
	}
	err = w.plan.call(w.writing, w.env, func(ctx context.Context) (err error) {
		stored, err = w.read(ctx, docs)
		if err != nil {
			return err
		}
		missedBy, err := w.store.Unfindable(ctx, stored)
		for i := range missedBy {
			lost = append(lost, stored[i])
		}
		return err
	})
	return stored, lost, err
}

func (w *indexWatch) read(ctx context.Context, docs []*connector.Document) ([]connector.Object, error) {
	if chunked, ok := w.plan.sink.Sink.(connector.ChunkReader); ok {
		return chunked.ReadChunks(ctx, docs)
	}
	return connector.ReadExisting(ctx, w.store, docs)
}

// reindex holds the lane up until it succeeds, as the objects may be half written meanwhile.
func (w *indexWatch) reindex(lost []connector.Object) error {
	if len(lost) == 0 {
		return nil
	}
	var refused map[int]error
	err := w.retrier.do(w.running, func() error {
		err := w.plan.call(w.writing, w.env, func(ctx context.Context) (err error) {
			refused, err = w.store.Reindex(ctx, lost)
			return err
		})
		if err == nil || connector.IsSettled(err) {
			return err
		}
		// The write may still land, so neither its repetition nor a newer change may come before the window is over.
		w.doubts.note(time.Now().Add(w.lease.Window()))
		return connector.After(w.lease.Window(), err)
	})
	if err != nil {
		return err
	}
	for i, cause := range refused {
		w.env.Log.Error("an object cannot be found, and the store refuses to index it again", "collection", lost[i].Collection, "id", lost[i].ID, "error", cause)
	}
	w.env.Log.Warn("the store had lost the index entries of objects that were written before it went away, and they were indexed again",
		"objects", len(lost)-len(refused))
	return nil
}
