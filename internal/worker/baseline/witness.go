package baseline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/internal/task"
)

const (
	// mostWitnesses is for each collection, and mostCollections for each connector.
	mostWitnesses   = 9
	mostCollections = 1000
	// A busy collection gets a new witness this often, so that they outlive a store's own expiry of old objects.
	witnessInterval = 10 * time.Minute
	// A guard picks a collection's witnesses pickBurst times in a row, and then once each pickCost.
	pickBurst = 30
	pickCost  = time.Minute
	// readTimeout bounds what a look at the witnesses can cost a write.
	readTimeout = 5 * time.Second
)

// A watch is what one guard knows of a collection.
type watch struct {
	mu        sync.Mutex
	checked   bool
	retryAt   time.Time // of a check that got no answer
	warned    bool
	paidUntil time.Time // for the picks so far
}

func (g *Guard) watch(collection string) *watch {
	w, known := g.watches.Load(collection)
	if !known {
		w, _ = g.watches.LoadOrStore(strings.Clone(collection), &watch{})
	}
	return w.(*watch)
}

func (w *watch) needsCheck() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.checked && time.Now().After(w.retryAt)
}

// noteCheck reports whether err is the first. A store that cannot be read is asked ever less, so that it can still be written.
func (w *watch) noteCheck(took time.Duration, err error) (first bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checked = err == nil
	w.retryAt = time.Now().Add(10 * took)
	if connector.ClassOf(err, connector.Transient) != connector.Transient {
		w.retryAt = time.Now().Add(witnessInterval)
	}
	first = err != nil && !w.warned
	w.warned = err != nil
	return first
}

func (w *watch) mayPick() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.paidUntil.Before(time.Now().Add(pickBurst * pickCost))
}

func (w *watch) spend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now(); w.paidUntil.Before(now) {
		w.paidUntil = now
	}
	w.paidUntil = w.paidUntil.Add(pickCost)
}

// needsMore reports whether a collection should get a witness from the batch.
func needsMore(witnesses []Witness, docs []*connector.Document) bool {
	if len(witnesses) < mostWitnesses || time.Since(witnesses[0].At) > witnessInterval {
		return true
	}
	// With only one tenant's, deleting that tenant would look like the loss of them all.
	tenant := soleTenant(witnesses)
	return tenant != "" && slices.ContainsFunc(docs, func(doc *connector.Document) bool {
		return doc.Tenant != tenant && !doc.Delete && doc.Collection == witnesses[0].Collection
	})
}

// soleTenant returns the tenant that all the witnesses have, or "".
func soleTenant(witnesses []Witness) string {
	if len(witnesses) == 0 || slices.ContainsFunc(witnesses, func(w Witness) bool { return w.Tenant != witnesses[0].Tenant }) {
		return ""
	}
	return witnesses[0].Tenant
}

// candidatesOf returns objects from all over a batch that it has stored in the collection.
// Those of the tenant that has enough are left out, if there are others.
func candidatesOf(collection string, docs []*connector.Document, failed map[int]error, enough string) []Witness {
	var stored []*connector.Document
	for i, doc := range docs {
		if doc.Collection == collection && !doc.Delete && failed[i] == nil {
			stored = append(stored, doc)
		}
	}
	others := slices.DeleteFunc(slices.Clone(stored), func(doc *connector.Document) bool { return doc.Tenant == enough })
	if len(others) > 0 {
		stored = others
	}
	var candidates []Witness
	now := time.Now().UTC().Truncate(time.Millisecond)
	for _, doc := range spread(stored) {
		w := Witness{Collection: collection, Tenant: doc.Tenant, ID: doc.StoreID(), At: now}
		if doc.Record != nil && doc.Record.Origin != nil {
			w.Topic, w.Routed = doc.Record.Origin.Topic, doc.Record.Topic
		}
		candidates = append(candidates, w)
	}
	return candidates
}

// spread returns up to mostWitnesses items at even distances.
func spread[T any](items []T) []T {
	var some []T
	count := min(len(items), mostWitnesses)
	for i := range count {
		some = append(some, items[i*len(items)/count])
	}
	return some
}

// addWitnesses needs g.recording. The candidates' objects must not be written meanwhile.
func (g *Guard) addWitnesses(ctx context.Context, collection string, candidates []Witness) error {
	// New witnesses would hide a loss, so the old ones are looked for first.
	sure, err := g.check(ctx, collection, isMostlyMissing)
	if err != nil || !sure {
		return err
	}
	b := g.store.Get()
	old := b.witnesses[collection]
	candidates = slices.DeleteFunc(candidates, func(c Witness) bool {
		const longestID = 1024
		return len(c.ID) > longestID || slices.ContainsFunc(old, c.isObjectOf)
	})
	candidates = candidates[:min(len(candidates), max(1, mostWitnesses-len(old)))]
	// A store may pass over a write, as for an older version. One that cannot be read is taken at its word.
	absent, _ := g.missing(ctx, candidates)
	candidates = without(candidates, absent)
	if len(candidates) == 0 {
		return nil
	}
	changes := edit{}
	changes.forget(old[min(len(old), mostWitnesses-len(candidates)):]...)
	if old == nil && len(b.witnesses) >= mostCollections {
		changes.forget(slices.MinFunc(slices.Collect(maps.Values(b.witnesses)), func(x, y []Witness) int { return x[0].At.Compare(y[0].At) })...)
	}
	changes.remember(candidates...)
	return g.store.write(ctx, b.epoch, changes)
}

func (w Witness) isObjectOf(other Witness) bool { return w.ID == other.ID && w.Tenant == other.Tenant }

func without(witnesses, others []Witness) []Witness {
	return slices.DeleteFunc(slices.Clone(witnesses), func(w Witness) bool { return slices.ContainsFunc(others, w.isObjectOf) })
}

// A lossTest decides from its missing witnesses whether a collection has lost its objects.
type lossTest func(all, missing []Witness) bool

// isMostlyMissing lets pass what others do to a live collection: deleting some objects, or some tenants.
// It does not ask for all to be missing, as a busy key may have been written again since the loss.
func isMostlyMissing(all, missing []Witness) bool {
	margin := map[string]int{}
	for _, w := range all {
		margin[w.Tenant]++
	}
	for _, w := range missing {
		margin[w.Tenant] -= 2
	}
	return len(all) > 0 && slices.Max(slices.Collect(maps.Values(margin))) < 0
}

// isAnyMissing is for a collection that its sink has seen dropped.
func isAnyMissing(_, missing []Witness) bool { return len(missing) > 0 }

func lostCode(witnesses []Witness) string {
	for _, w := range witnesses {
		if w.Lost != "" {
			return w.Lost
		}
	}
	return ""
}

// check returns a fatal error if the collection has lost its objects, and records that for every other
// task, now and after restarts. sure is false if the store did not say. It needs g.recording.
func (g *Guard) check(ctx context.Context, collection string, isLoss lossTest) (sure bool, err error) {
	b, w := g.store.Get(), g.watch(collection)
	witnesses := b.witnesses[collection]
	if slices.ContainsFunc(witnesses, func(w Witness) bool { return slices.Contains(g.config.Accepted, w.Lost) }) {
		g.log.Warn("going on without the objects that a collection has lost", "collection", collection)
		changes := edit{}
		changes.forget(witnesses...)
		w.noteCheck(0, nil)
		return true, g.store.write(ctx, b.epoch, changes)
	}
	start := time.Now()
	missing, unread := g.missing(ctx, witnesses)
	if w.noteCheck(time.Since(start), unread) && ctx.Err() == nil && !errors.Is(unread, errCannotRead) {
		g.log.Warn("cannot tell whether the collection still has its objects", "collection", collection, "cause", unread)
	}
	code := lostCode(witnesses)
	switch {
	case unread != nil && code != "":
		return false, lostError(collection, code)
	case unread != nil:
		return false, nil
	case len(missing) == 0 && code == "":
		return true, nil
	}
	return true, g.judge(ctx, witnesses, missing, isLoss)
}

// judge records what it means that some of a collection's witnesses are missing.
func (g *Guard) judge(ctx context.Context, witnesses, missing []Witness, isLoss lossTest) error {
	collection := witnesses[0].Collection
	// Those that another task has forgotten since, in order to delete them, say nothing.
	b, err := g.store.Latest(ctx)
	if err != nil {
		return err
	}
	witnesses = slices.DeleteFunc(slices.Clone(b.witnesses[collection]), func(now Witness) bool {
		return !slices.ContainsFunc(witnesses, func(then Witness) bool { return then.isObjectOf(now) && then.At.Equal(now.At) })
	})
	present := without(witnesses, missing)
	missing = without(witnesses, present)
	code := lostCode(witnesses)

	changes := edit{}
	if !isLoss(witnesses, missing) {
		changes.forget(missing...)
		if code != "" { // the objects are back, as from a backup
			changes.remember(marked(present, "")...)
		}
		return g.store.write(ctx, b.epoch, changes)
	}
	if code == "" {
		code = digest(missing[0].entryName(), missing[0].At.String())[:codeLength]
		changes.forget(present...)
		changes.remember(marked(missing, code)...)
	}
	if err := g.store.write(ctx, b.epoch, changes); err != nil {
		return err
	}
	return lostError(collection, code)
}

func marked(witnesses []Witness, lost string) []Witness {
	for i := range witnesses {
		witnesses[i].Lost = lost
	}
	return witnesses
}

func lostError(collection, code string) error {
	return connector.Fatal.Mark(fmt.Errorf("the collection %s no longer has the objects that the connector stored: it was dropped or emptied, "+
		"or the config leads to another store. To fill it again, stop the connector, reset its offsets and resume it. "+
		"If you bring the objects back or correct the address, restart the task. To go on without them, set %s=%s", collection, task.AcceptKey, code))
}

var errCannotRead = connector.Fatal.Mark(errors.New("the sink cannot read its objects back"))

// missing returns those of one collection's witnesses that the store does not have.
func (g *Guard) missing(ctx context.Context, witnesses []Witness) (missing []Witness, err error) {
	if len(witnesses) == 0 {
		return nil, nil
	}
	defer recoverInto(&err)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	switch sink := &g.config.Sink; {
	case sink.Probe != nil:
		var written bool
		written, err = sink.Probe(ctx, witnesses[0].Collection)
		if err == nil && !written {
			missing = witnesses
		}
	case sink.Reader != nil:
		missing, err = g.read(ctx, sink.Reader, witnesses)
	default:
		err = errCannotRead
	}
	if errors.Is(err, connector.ErrVanished) {
		return witnesses, nil
	}
	return missing, err
}

func (g *Guard) read(ctx context.Context, reader connector.Reader, witnesses []Witness) (missing []Witness, err error) {
	docs := make([]*connector.Document, len(witnesses))
	for i, w := range witnesses {
		docs[i] = (&connector.Object{Collection: w.Collection, Tenant: w.Tenant, ID: w.ID}).Removal()
		if err := g.config.Sink.Prepare(ctx, docs[i]); err != nil {
			return nil, err
		}
	}
	objects, err := reader.Read(ctx, docs)
	if err != nil {
		return nil, err
	}
	for i, object := range objects {
		if object == nil {
			missing = append(missing, witnesses[i])
		}
	}
	return missing, nil
}

// recoverInto keeps a plugin's panic from ending the worker.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = connector.Fatal.Mark(fmt.Errorf("panic: %v", cause))
	}
}

var errEnough = errors.New("one page is enough")

// sample returns witnesses for a collection that was filled before there was a baseline.
func (g *Guard) sample(ctx context.Context, collection, topic string) (witnesses []Witness, err error) {
	defer recoverInto(&err)
	scanner, reader := g.config.Sink.Scanner, g.config.Sink.Reader
	if g.config.Sink.Probe != nil || scanner == nil || reader == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	now := time.Now().UTC().Truncate(time.Millisecond)
	err = scanner.Scan(ctx, collection, "", func(page []connector.Object) error {
		// Later chunks come and go without passing the guard.
		page = slices.DeleteFunc(slices.Clone(page), func(o connector.Object) bool { return isLaterChunk(reader, o) })
		for _, o := range spread(page) {
			witnesses = append(witnesses, Witness{Collection: cmp.Or(o.Collection, collection), ID: strings.Clone(o.ID), Topic: topic, Routed: topic, At: now})
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return witnesses, err
}

func isLaterChunk(reader connector.Reader, o connector.Object) bool {
	for _, f := range o.Fields {
		if f.Name == reader.Property(o.Collection, connector.ChunkOf) {
			return !f.Value.IsNull() && f.Value.Str() != o.ID
		}
	}
	return false
}
