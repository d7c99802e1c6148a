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
	"sync/atomic"
	"time"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
	"vecsink/internal/pipeline"
)

const (
	// maxSentinels is for each collection, and maxCollections for each connector.
	maxSentinels   = 9
	maxCollections = 1000
	// A busy collection gets a new sentinel this often, so that they outlive a store's own expiry of old objects.
	sentinelInterval = 10 * time.Minute
	// Picking a collection's sentinels is rate-limited: pickBurst times in a row, then once every pickCost.
	pickBurst = 30
	pickCost  = time.Minute
	// readTimeout bounds how long reading the sentinels can delay a write.
	readTimeout = 5 * time.Second
)

// A watch is what one guard knows of a collection.
type watch struct {
	sharingChecked atomic.Bool

	mu        sync.Mutex
	checked   bool
	retryAt   time.Time // of a check that got no answer
	warned    bool
	paidUntil time.Time // the rate limit: each pick moves it on by pickCost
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

// noteCheck records a check's result, and reports whether err is the first of a run of failures. After a
// failure the next check is put off, so that a store that cannot be read can still be written.
func (w *watch) noteCheck(took time.Duration, err error) (first bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checked = err == nil
	w.retryAt = time.Now().Add(10 * took)
	if connector.ClassOf(err, connector.Transient) != connector.Transient {
		w.retryAt = time.Now().Add(sentinelInterval)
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

// needsMore reports whether a collection should get a sentinel from the batch.
func needsMore(sentinels []Sentinel, docs []*connector.Document) bool {
	if len(sentinels) < maxSentinels || time.Since(sentinels[0].At) > sentinelInterval {
		return true
	}
	// With only one tenant's, deleting that tenant would look like the loss of them all.
	tenant := soleTenant(sentinels)
	return tenant != "" && slices.ContainsFunc(docs, func(doc *connector.Document) bool {
		return doc.Tenant != tenant && !doc.Delete && doc.Collection == sentinels[0].Collection
	})
}

// soleTenant returns the tenant that all the sentinels have, or "".
func soleTenant(sentinels []Sentinel) string {
	if len(sentinels) == 0 || slices.ContainsFunc(sentinels, func(w Sentinel) bool { return w.Tenant != sentinels[0].Tenant }) {
		return ""
	}
	return sentinels[0].Tenant
}

// candidatesOf picks possible sentinels from the objects that a batch has stored in the collection.
// It leaves out those of coveredTenant, which has enough sentinels, unless there are no others.
func (g *Guard) candidatesOf(collection string, docs []*connector.Document, failed map[int]error, coveredTenant string) []Sentinel {
	var stored []*connector.Document
	for i, doc := range docs {
		if doc.Collection == collection && !doc.Delete && failed[i] == nil {
			stored = append(stored, doc)
		}
	}
	others := slices.DeleteFunc(slices.Clone(stored), func(doc *connector.Document) bool { return doc.Tenant == coveredTenant })
	if len(others) > 0 {
		stored = others
	}
	var candidates []Sentinel
	now := time.Now().UTC().Truncate(time.Millisecond)
	for _, doc := range spread(stored) {
		w := Sentinel{Collection: collection, Tenant: doc.Tenant, ID: doc.StoreID(), At: now, Store: g.config.Store, Positional: doc.Positional}
		if doc.Record != nil && doc.Record.Origin != nil {
			w.Topic, w.Routed = doc.Record.Origin.Topic, doc.Record.Topic
		}
		candidates = append(candidates, w)
	}
	return candidates
}

// spread returns up to maxSentinels items at even distances.
func spread[T any](items []T) []T {
	var some []T
	count := min(len(items), maxSentinels)
	for i := range count {
		some = append(some, items[i*len(items)/count])
	}
	return some
}

// addSentinels records some of the candidates in place of the oldest sentinels. The caller must hold
// g.recording, and must not write the candidates' objects meanwhile.
func (g *Guard) addSentinels(ctx context.Context, collection string, candidates []Sentinel) error {
	// New sentinels would hide a loss, so the old ones are looked for first.
	sure, err := g.check(ctx, collection, isMostlyMissing)
	if err != nil || !sure {
		return err
	}
	b := g.store.Get()
	old := b.sentinels[collection]
	candidates = slices.DeleteFunc(candidates, func(c Sentinel) bool {
		const maxIDBytes = 1024
		return len(c.ID) > maxIDBytes || slices.ContainsFunc(old, c.isObjectOf)
	})
	candidates = candidates[:min(len(candidates), max(1, maxSentinels-len(old)))]
	// A store may acknowledge a write and skip it, as for an older version. If it cannot be read, the write is trusted.
	absent, _ := g.missing(ctx, candidates)
	candidates = without(candidates, absent)
	if len(candidates) == 0 {
		return nil
	}
	changes := edit{}
	changes.forget(old[min(len(old), maxSentinels-len(candidates)):]...)
	if old == nil && len(b.sentinels) >= maxCollections {
		changes.forget(slices.MinFunc(slices.Collect(maps.Values(b.sentinels)), func(x, y []Sentinel) int { return x[0].At.Compare(y[0].At) })...)
	}
	changes.remember(candidates...)
	return g.store.write(ctx, b.epoch, changes)
}

func (w Sentinel) isObjectOf(other Sentinel) bool {
	return w.ID == other.ID && w.Tenant == other.Tenant
}

func without(sentinels, others []Sentinel) []Sentinel {
	return slices.DeleteFunc(slices.Clone(sentinels), func(w Sentinel) bool { return slices.ContainsFunc(others, w.isObjectOf) })
}

// A lossTest decides from its missing sentinels whether a collection has lost its objects.
type lossTest func(all, missing []Sentinel) bool

// isMostlyMissing reports whether every tenant lacks more than half of its sentinels. So deleting some objects
// or some tenants is no loss. It does not require all to be missing, as a busy key may have been written again since the loss.
func isMostlyMissing(all, missing []Sentinel) bool {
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
func isAnyMissing(_, missing []Sentinel) bool { return len(missing) > 0 }

func lostCode(sentinels []Sentinel) string {
	for _, w := range sentinels {
		if w.Lost != "" {
			return w.Lost
		}
	}
	return ""
}

// check returns a fatal error if the collection has lost its objects, and records that for every other
// task, now and after restarts. sure is false if the store did not say. The caller must hold g.recording.
func (g *Guard) check(ctx context.Context, collection string, isLoss lossTest) (sure bool, err error) {
	b, w := g.store.Get(), g.watch(collection)
	sentinels := b.sentinels[collection]
	if slices.ContainsFunc(sentinels, func(w Sentinel) bool { return slices.Contains(g.config.Accepted, w.Lost) }) {
		g.log.Warn("going on without the objects that a collection has lost", "collection", collection)
		changes := edit{}
		changes.forget(sentinels...)
		w.noteCheck(0, nil)
		return true, g.store.write(ctx, b.epoch, changes)
	}
	start := time.Now()
	missing, unread := g.missing(ctx, sentinels)
	firstFailure := w.noteCheck(time.Since(start), unread)
	if firstFailure && ctx.Err() == nil && !errors.Is(unread, errCannotRead) {
		g.log.Warn("cannot tell whether the collection still has its objects", "collection", collection, "cause", unread)
	}
	code := lostCode(sentinels)
	switch {
	case unread != nil && code != "":
		return false, lostError(collection, code)
	case unread != nil:
		return false, nil
	case len(missing) == 0 && code == "":
		return true, nil
	}
	return true, g.recordMissing(ctx, sentinels, missing, isLoss)
}

// recordMissing decides whether the missing sentinels show a loss, and records the result.
func (g *Guard) recordMissing(ctx context.Context, sentinels, missing []Sentinel, isLoss lossTest) error {
	collection := sentinels[0].Collection
	// Those that another task has forgotten since, in order to delete them, do not count.
	b, err := g.store.Latest(ctx)
	if err != nil {
		return err
	}
	sentinels = slices.DeleteFunc(slices.Clone(b.sentinels[collection]), func(now Sentinel) bool {
		return !slices.ContainsFunc(sentinels, func(then Sentinel) bool { return then.isObjectOf(now) && then.At.Equal(now.At) })
	})
	present := without(sentinels, missing)
	missing = without(sentinels, present)
	code := lostCode(sentinels)

	changes := edit{}
	if !isLoss(sentinels, missing) {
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

func marked(sentinels []Sentinel, lost string) []Sentinel {
	for i := range sentinels {
		sentinels[i].Lost = lost
	}
	return sentinels
}

func lostError(collection, code string) error {
	return connector.Fatal.Mark(fmt.Errorf("the collection %s no longer has the objects that the connector stored: it was dropped or emptied, "+
		"or the config leads to another store. To fill it again, stop the connector, reset its offsets and resume it. "+
		"If you bring the objects back or correct the address, restart the task. To go on without them, set %s=%s", collection, pipeline.AcceptKey, code))
}

var errCannotRead = connector.Fatal.Mark(errors.New("the sink cannot read its objects back"))

// missing returns those of one collection's sentinels that the store does not have.
func (g *Guard) missing(ctx context.Context, sentinels []Sentinel) (missing []Sentinel, err error) {
	if len(sentinels) == 0 {
		return nil, nil
	}
	defer recoverInto(&err)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	sink := &g.config.Sink
	switch {
	case sink.Probe != nil:
		var written bool
		written, err = sink.Probe(ctx, sentinels[0].Collection)
		if err == nil && !written {
			missing = sentinels
		}
	case sink.Reader != nil:
		missing, err = g.read(ctx, sink.Reader, sentinels)
	default:
		err = errCannotRead
	}
	if errors.Is(err, connector.ErrVanished) {
		return sentinels, nil
	}
	return missing, err
}

func (g *Guard) read(ctx context.Context, reader connector.Reader, sentinels []Sentinel) (missing []Sentinel, err error) {
	docs := make([]*connector.Document, len(sentinels))
	for i, w := range sentinels {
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
			missing = append(missing, sentinels[i])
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

// sample returns sentinels for a collection that was filled before there was a baseline.
func (g *Guard) sample(ctx context.Context, collection, topic string) (sentinels []Sentinel, err error) {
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
		page = slices.DeleteFunc(slices.Clone(page), func(o connector.Object) bool { return chunked.IsLater(reader, &o) })
		for _, o := range spread(page) {
			sentinels = append(sentinels, Sentinel{Collection: cmp.Or(o.Collection, collection), ID: strings.Clone(o.ID), Topic: topic, Routed: topic, At: now, Store: g.config.Store})
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return sentinels, err
}
