package schema_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/internal/schema"
	"vecsink/record"
)

// A table is the schema of a memoryStore, whose names are in lower case.
type table struct {
	name       string
	generation int // 0 if it is missing
	columns    []string
}

func (t *table) Name() string { return t.name }
func (t *table) Exists() bool { return t.generation > 0 }

// A memoryStore encodes a document as its table's name. It refuses a field that is called "bad".
type memoryStore struct {
	mu             sync.Mutex
	tables         map[string]table
	reads, changes int

	// onApply, if set, runs in place of a change.
	onApply func() error
	readErr error
}

func newStore() *memoryStore { return &memoryStore{tables: map[string]table{}} }

func (s *memoryStore) set(generation int, columns ...string) {
	s.tables["books"] = table{"books", generation, columns}
}

func (s *memoryStore) Describe(_ context.Context, collection string) (*table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	t := s.tables[strings.ToLower(collection)]
	t.name = strings.ToLower(collection)
	return &t, s.readErr
}

func (s *memoryStore) Encode(current *table, doc *connector.Document) (string, *schema.Change[*table], error) {
	var missing []string
	for _, f := range doc.Fields {
		switch {
		case f.Name == "bad":
			return "", nil, errors.New("a bad field")
		case f.Name == "fatal":
			return "", nil, connector.Fatal.Mark(errors.New("an unusable table"))
		case !slices.Contains(current.columns, f.Name):
			missing = append(missing, f.Name)
		}
	}
	if doc.Delete || current.Exists() && missing == nil {
		return current.name, nil, nil
	}
	change := &schema.Change[*table]{Wanted: &table{current.name, max(current.generation, 1), slices.Concat(current.columns, missing)}}
	if missing != nil && missing[0] != "vector" {
		change.Missing = fmt.Errorf("there is no column %s", missing[0])
	}
	return "", change, nil
}

func (s *memoryStore) Apply(_ context.Context, current, wanted *table) error {
	if s.onApply != nil {
		s.changes++
		return s.onApply()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes++
	if !slices.Equal(s.tables[current.name].columns, current.columns) {
		return schema.ErrConflict
	}
	s.tables[wanted.name] = *wanted
	return nil
}

type manager = schema.Manager[*table, string]

var allowAll = schema.Policy{AutoCreate: true, AutoEvolve: true}

func manage(store schema.Store[*table, string], policy schema.Policy) *manager {
	return schema.NewManager(store, "table", policy, connector.NewHost())
}

func book(fields ...string) *connector.Document {
	doc := &connector.Document{Collection: "Books"}
	for _, name := range fields {
		doc.Fields = append(doc.Fields, record.Field{Name: name})
	}
	return doc
}

func accept(t *testing.T, m *manager, doc *connector.Document) {
	t.Helper()
	encoded, err := m.Prepare(t.Context(), doc)
	require.NoError(t, err)
	require.Equal(t, "books", encoded)
}

func refuse(t *testing.T, m *manager, doc *connector.Document, class connector.Class, message string) {
	t.Helper()
	_, err := m.Prepare(t.Context(), doc)
	require.ErrorContains(t, err, message)
	require.Equal(t, class, connector.ClassOf(err, connector.Transient))
}

func TestACollectionIsCreatedAndExtended(t *testing.T) {
	store := newStore()
	m := manage(store, allowAll)
	accept(t, m, book("title"))
	accept(t, m, book("title", "year"))
	accept(t, m, book("year"))
	require.Equal(t, []string{"title", "year"}, store.tables["books"].columns)
	require.Equal(t, 2, store.changes)
}

func TestADocumentThatFitsCostsNoCallAndNoAllocation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore()
		store.set(1, "title")
		m, doc, ctx := manage(store, allowAll), book("title"), t.Context()
		accept(t, m, doc)
		time.Sleep(schema.MaxAge - time.Millisecond)
		require.Zero(t, testing.AllocsPerRun(100, func() { _, _ = m.Prepare(ctx, doc) }))
		require.Equal(t, 1, store.reads)
		time.Sleep(time.Millisecond)
		accept(t, m, doc)
		require.Equal(t, 2, store.reads)
	})
}

func TestARefusalRestsOnARecentSchemaAndARunOfThemOnOneRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore()
		store.set(1, "title")
		m := manage(store, schema.Policy{})
		for range 10 {
			refuse(t, m, book("year"), connector.BadRecord, "there is no column year; add it, drop the field, or set collection.auto.evolve=true")
		}
		require.Equal(t, 1, store.reads)
		store.set(1, "title", "year")
		time.Sleep(schema.MaxAgeToRefuse)
		accept(t, m, book("year"))
		require.Zero(t, store.changes)
	})
}

func TestThePolicyIsEnforced(t *testing.T) {
	store := newStore()
	m := manage(store, schema.Policy{AutoEvolve: true})
	refuse(t, m, book("title"), connector.Fatal, "the table books does not exist; create it, or set collection.auto.create=true")
	accept(t, m, &connector.Document{Collection: "Books", Delete: true})
	require.Empty(t, store.tables)

	m = manage(store, schema.Policy{AutoCreate: true})
	accept(t, m, book("title"))
	accept(t, m, book("vector"))
	refuse(t, m, book("year"), connector.BadRecord, "collection.auto.evolve")
	require.Equal(t, []string{"title", "vector"}, store.tables["books"].columns)
}

func TestErrorsKeepOrGetTheirClass(t *testing.T) {
	store := newStore()
	m := manage(store, allowAll)
	refuse(t, m, book("title", "bad"), connector.BadRecord, "a bad field")
	refuse(t, m, book("fatal"), connector.Fatal, "an unusable table")
	require.Zero(t, store.changes)

	store.readErr = errors.New("the store is down")
	refuse(t, manage(store, allowAll), book("title"), connector.Transient, "the store is down")
}

func TestADroppedCollectionFailsTheTaskUnderEverySpelling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore()
		m := manage(store, allowAll)
		accept(t, m, book("title"))
		clear(store.tables)
		for _, name := range []string{"Books", "books", "BOOKS"} {
			_, err := m.Refresh(t.Context(), name)
			require.ErrorIs(t, err, connector.ErrVanished, name)
		}
		time.Sleep(schema.MaxAge)
		refuse(t, m, book("title"), connector.Fatal, "the table books was dropped")
		require.Empty(t, store.tables)
	})
}

type recreatingStore struct{ *memoryStore }

func (recreatingStore) DetectDrop(before, now *table) error {
	if now.generation != before.generation {
		return connector.Vanished("the table "+before.name, "drop it once more")
	}
	return nil
}

func TestAStoreCanTellACollectionThatWasCreatedAgain(t *testing.T) {
	store := recreatingStore{newStore()}
	m := manage(store, allowAll)
	accept(t, m, book("title"))
	_, err := m.Refresh(t.Context(), "books")
	require.NoError(t, err)
	store.set(2, "title")
	_, err = m.Refresh(t.Context(), "books")
	require.ErrorContains(t, err, "drop it once more")
}

func TestADryRunRemembersItsChangesAndMakesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, host := newStore(), connector.NewHost()
		m := schema.NewManager(store, "table", allowAll, host)
		host.DryRun = true // a worker sets it after the sink is made
		accept(t, m, book("title"))
		time.Sleep(time.Hour)
		accept(t, m, book("year"))
		for _, name := range []string{"Books", "books", "BOOKS"} {
			got, err := m.Refresh(t.Context(), name)
			require.NoError(t, err)
			require.Equal(t, []string{"title", "year"}, got.columns, name)
		}
		require.Zero(t, store.changes)
	})
}

func TestAChangeThatDoesNotShowIsGivenUp(t *testing.T) {
	refusal := connector.BadRecord.Mark(errors.New("the mapping is refused"))
	for _, c := range []struct {
		outcome  error
		class    connector.Class
		message  string
		attempts int
	}{
		{nil, connector.Transient, "the table books does not show the changes", 3},
		{schema.Unconfirmed(refusal), connector.BadRecord, "the mapping is refused", 3},
		{fmt.Errorf("altering: %w", schema.ErrConflict), connector.Transient, "the table books keeps changing", 20},
		{connector.Fatal.Mark(errors.New("forbidden")), connector.Fatal, "forbidden", 1},
	} {
		store := newStore()
		store.onApply = func() error { return c.outcome }
		refuse(t, manage(store, allowAll), book("title"), c.class, c.message)
		require.Equal(t, c.attempts, store.changes, c.message)
	}
}

func TestTheSchemaIsReadAgainAfterAChangeThatMayHaveFailed(t *testing.T) {
	store := newStore()
	m := manage(store, allowAll)
	store.onApply = func() error {
		store.set(1, "title")
		return schema.Unconfirmed(errors.New("refused"))
	}
	accept(t, m, book("title"))

	store.onApply = func() error {
		store.set(1, "title", "year")
		return context.DeadlineExceeded
	}
	refuse(t, m, book("year"), connector.Transient, "deadline")
	accept(t, m, book("year"))
	require.Equal(t, 2, store.changes)
}

func TestTasksThatRaceAllGetTheirColumns(t *testing.T) {
	store := newStore()
	var tasks errgroup.Group
	var want []string
	for task := range 16 {
		column := fmt.Sprint("c", task)
		want = append(want, column)
		m := manage(store, allowAll)
		_, err := m.Get(t.Context(), "Books") // so that all but one start from a stale schema
		require.NoError(t, err)
		tasks.Go(func() error {
			_, err := m.Prepare(t.Context(), book(column))
			return err
		})
	}
	require.NoError(t, tasks.Wait())
	require.ElementsMatch(t, want, store.tables["books"].columns)
}

func TestLookingAheadTakesOneChangeAndSkipsBadRecords(t *testing.T) {
	store := newStore()
	elsewhere := book("isbn")
	elsewhere.Collection = "Magazines"
	_, err := manage(store, allowAll).PrepareAhead(t.Context(), book("title"), []*connector.Document{book("year"), book("price", "bad"), elsewhere, book("pages")})
	require.NoError(t, err)
	require.Equal(t, map[string]table{"books": {"books", 1, []string{"title", "year", "pages"}}}, store.tables)
	require.Equal(t, 1, store.changes)
}

func TestGetNeverTrustsThatACollectionIsMissing(t *testing.T) {
	store := newStore()
	m := manage(store, allowAll)
	got, err := m.Get(t.Context(), "books")
	require.NoError(t, err)
	require.False(t, got.Exists())
	store.set(1)
	got, err = m.Get(t.Context(), "books")
	require.NoError(t, err)
	require.True(t, got.Exists())
}

func TestAWriteDoesNotWaitForAnotherCollectionsChange(t *testing.T) {
	store := newStore()
	m := manage(store, allowAll)
	accept(t, m, book("title"))
	store.onApply = func() error { // which runs under the manager's lock
		got, err := m.Get(t.Context(), "books")
		require.NoError(t, err)
		cached, _ := m.Cached("Books")
		require.Same(t, got, cached)
		return errors.New("slow")
	}
	refuse(t, m, &connector.Document{Collection: "Magazines"}, connector.Transient, "slow")
}

func TestTheCacheIsBounded(t *testing.T) {
	m := manage(newStore(), allowAll)
	for i := range 10_001 {
		_, err := m.Get(t.Context(), fmt.Sprint(i))
		require.NoError(t, err)
	}
	_, hasFirst := m.Cached("0")
	_, hasLast := m.Cached("10000")
	require.False(t, hasFirst)
	require.True(t, hasLast)
}

func TestTheDefaultVectorFieldIsReadBackAsItWasWritten(t *testing.T) {
	field := schema.DefaultVectorField{Name: "embedding"}
	field.Observe([]connector.Vector{{}, {Name: "title"}})
	require.Empty(t, field.VectorName("embedding"))
	require.Equal(t, "title", field.VectorName("title"))
	field.Observe([]connector.Vector{{Name: "embedding"}})
	require.Equal(t, "embedding", field.VectorName("embedding"))
}
