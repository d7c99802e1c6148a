package baseline

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/internal/pipeline"
)

// A Guard stands between one writer, such as a task, and its sink. It keeps the baseline current,
// and refuses a write that would leave the store wrong. It may be used from several goroutines.
type Guard struct {
	// Repairs is set for a writer that puts missing objects back, which a loss must not stop.
	Repairs bool

	store  *Store
	config Config
	digest string // of the config's settings
	log    *slog.Logger

	admitted atomic.Pointer[Baseline] // the last that the config was checked against
	watches  sync.Map                 // *watch, by collection
	// recording is held while sentinels are checked or added. Most writes never take it.
	recording sync.Mutex
}

// NewGuard returns a guard for a config. The connector must have a baseline.
func NewGuard(store *Store, config Config, log *slog.Logger) *Guard {
	return &Guard{store: store, config: config, digest: config.Settings.digest(), log: log}
}

// Admit returns a fatal error if the config may not run. Otherwise its settings become the baseline's.
func (g *Guard) Admit(ctx context.Context) error {
	b, err := g.store.Latest(ctx)
	if err != nil {
		return err
	}
	verdict := b.Review(g.config)
	if verdict.Faults != nil || !b.Stored || b.digest == g.digest {
		return verdict.Err()
	}
	head := b.Head
	head.Settings = g.config.Settings
	if verdict.code != "" {
		head.Used = head.using(verdict.code)
	} else if verdict.changes != nil {
		// This goes first: once the head has the new settings, nothing else shows that they differ.
		fix := b.fixEntry(verdict.changes, g.config.Accepted)
		if err := g.store.write(ctx, b.epoch, edit{configFixEntry: fix}); err != nil {
			return err
		}
	}
	changes := edit{headEntry: {Head: &head}}
	for _, change := range verdict.changes {
		g.log.Warn("going on with a change that stored objects do not have", "key", change.Key, "from", change.From, "to", change.To)
		if change.Effect == connector.OnCollections || change.Effect == connector.OnTenants { // the old ones may now be dropped
			for _, sentinels := range b.sentinels {
				changes.forget(sentinels...)
			}
		}
	}
	return g.store.write(ctx, b.epoch, changes)
}

// Write calls write, which is the sink's, if the baseline allows it.
func (g *Guard) Write(ctx context.Context, docs []*connector.Document, write func(context.Context, []*connector.Document) (map[int]error, error)) (map[int]error, error) {
	collections := collectionsOf(docs)
	for _, collection := range collections {
		if err := g.beforeWrite(ctx, collection, docs); err != nil {
			return nil, connector.Finished(err)
		}
	}
	failed, err := write(ctx, docs)
	if err != nil {
		return nil, err
	}
	for _, collection := range collections {
		if err := g.afterWrite(ctx, collection, docs, failed); err != nil {
			return nil, connector.Finished(err)
		}
	}
	return failed, nil
}

func collectionsOf(docs []*connector.Document) []string {
	var collections []string
	for i, doc := range docs {
		if i > 0 && doc.Collection == docs[i-1].Collection {
			continue
		}
		if !slices.Contains(collections, doc.Collection) {
			collections = append(collections, doc.Collection)
		}
	}
	return collections
}

// current returns the baseline, unless a writer with other settings has stored objects meanwhile.
func (g *Guard) current() (*Baseline, error) {
	b := g.store.Get()
	if b.err != nil {
		return nil, b.err
	}
	if b.digest != g.digest && b != g.admitted.Load() {
		if err := b.Review(g.config).Err(); err != nil {
			return nil, err
		}
		g.admitted.Store(b)
	}
	return b, nil
}

func (g *Guard) beforeWrite(ctx context.Context, collection string, docs []*connector.Document) error {
	b, err := g.current()
	if err != nil {
		return err
	}
	if err := g.checkSharingOnce(ctx, collection); err != nil {
		return err
	}
	sentinels := b.sentinels[collection]
	deleted := deletedOf(sentinels, docs)
	due := func() bool {
		return !g.Repairs && (deleted != nil || lostCode(sentinels) != "" || g.watch(collection).needsCheck())
	}
	if b.former[collection] == nil && deleted == nil && !due() {
		return nil
	}
	g.recording.Lock()
	defer g.recording.Unlock()
	if err := g.checkFormer(ctx, collection); err != nil {
		return err
	}
	if due() { // again, as another write may have made the check
		if _, err := g.check(ctx, collection, isMostlyMissing); err != nil {
			return err
		}
	}
	// A sentinel is forgotten before it is deleted, or a crash would make the delete look like a loss.
	changes := edit{}
	changes.forget(deleted...)
	b.notePurge(changes, deleted)
	return g.store.write(ctx, b.epoch, changes)
}

// checkSharingOnce runs [Guard.checkSharing] until it has passed for the collection.
func (g *Guard) checkSharingOnce(ctx context.Context, collection string) error {
	passed := &g.watch(collection).sharingChecked
	if passed.Load() {
		return nil
	}
	g.recording.Lock()
	defer g.recording.Unlock()
	err := g.checkSharing(ctx, collection)
	passed.Store(err == nil)
	return err
}

// deletedOf returns those of one collection's sentinels that the batch deletes.
func deletedOf(sentinels []Sentinel, docs []*connector.Document) (deleted []Sentinel) {
	if !slices.ContainsFunc(docs, func(doc *connector.Document) bool { return doc.Delete }) {
		return nil
	}
	for _, w := range sentinels {
		id, isUUID := objectid.ParseUUID(w.ID)
		if slices.ContainsFunc(docs, func(doc *connector.Document) bool {
			named := doc.Name == w.ID || doc.Name == "" && isUUID && doc.ID == id
			return doc.Delete && named && doc.Tenant == w.Tenant && doc.Collection == w.Collection
		}) {
			deleted = append(deleted, w)
		}
	}
	return deleted
}

// checkFormer refuses to write beside objects from before a reset that the new settings would not replace.
// The caller must hold g.recording.
func (g *Guard) checkFormer(ctx context.Context, collection string) error {
	b := g.store.Get()
	sentinels := b.former[collection]
	if sentinels == nil {
		return nil
	}
	changes := edit{}
	changes.forget(sentinels...)
	conflicts := b.formerChanges(g.config)
	if conflicts == nil {
		return g.store.write(ctx, b.epoch, changes)
	}
	code := b.codeFor(conflicts)
	if slices.Contains(g.config.Accepted, code) {
		head := b.Head
		head.Former, head.Used = nil, head.using(code)
		changes[headEntry] = &entry{Head: &head}
		return g.store.write(ctx, b.epoch, changes)
	}
	missing, err := g.missing(ctx, sentinels)
	if err != nil && connector.ClassOf(err, connector.Transient) == connector.Transient {
		return err
	}
	if len(missing) == len(sentinels) {
		return g.store.write(ctx, b.epoch, changes)
	}
	// Another task may have found them gone, and written some of them again.
	latest, err := g.store.Latest(ctx)
	if err != nil || len(latest.former[collection]) < len(sentinels) {
		return err
	}
	why := "a replay would not replace them"
	if !slices.ContainsFunc(conflicts, Change.orphans) {
		why = "not all of their records will be read again"
	}
	return connector.Fatal.Mark(fmt.Errorf("the collection %s still has objects from before the offsets were reset, and %s: %s. "+
		"Empty or drop the collection and restart the task, write to another collection, or set %s=%s to keep them",
		collection, why, describe(conflicts), pipeline.AcceptKey, code))
}

func (g *Guard) afterWrite(ctx context.Context, collection string, docs []*connector.Document, failed map[int]error) error {
	w := g.watch(collection)
	wanted := func() bool {
		sentinels := g.store.Get().sentinels[collection]
		if g.Repairs && sentinels != nil {
			return false
		}
		return needsMore(sentinels, docs) && w.mayPick()
	}
	if g.store.Get().Stored && !wanted() {
		return nil
	}
	candidates := g.candidatesOf(collection, docs, failed, soleTenant(g.store.Get().sentinels[collection]))
	if candidates == nil {
		return nil
	}
	g.recording.Lock()
	defer g.recording.Unlock()
	if err := g.markStored(ctx); err != nil {
		return err
	}
	if !wanted() {
		return nil
	}
	w.spend()
	return g.addSentinels(ctx, collection, candidates)
}

// markStored records this config's settings, against which later configs are checked. It runs before the first offset is committed.
func (g *Guard) markStored(ctx context.Context) error {
	if g.store.Get().Stored {
		return nil
	}
	b, err := g.store.Latest(ctx)
	if err != nil {
		return err
	}
	if b.Stored {
		return b.Review(g.config).Err()
	}
	head := b.Head
	head.Stored, head.Settings = true, g.config.Settings
	return g.store.write(ctx, b.epoch, edit{headEntry: {Head: &head}})
}

// NoteFailure records that the task has failed at a bad record, so that its config may be changed to fix that.
func (g *Guard) NoteFailure(ctx context.Context) error {
	return g.store.write(ctx, g.store.Get().epoch, edit{failureEntry: {BadRecord: &badRecord{At: time.Now(), Under: g.digest}}})
}

// noteDeadLetters is NoteFailure for dead letters. It writes at most once an hour.
func (g *Guard) noteDeadLetters(ctx context.Context) error {
	b := g.store.Get()
	if last := b.entry(deadLettersEntry).BadRecord; last != nil && time.Since(last.At) < time.Hour {
		return nil
	}
	return g.store.write(ctx, b.epoch, edit{deadLettersEntry: {BadRecord: &badRecord{At: time.Now()}}})
}
