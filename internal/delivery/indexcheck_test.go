package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

// A crashingStore loses the index entries that it has not flushed. Only a repair or Reindex brings them back.
type crashingStore struct {
	*world
	crashes, reindexed int64
	unflushed, lost    map[uuid.UUID]bool
}

func (s *crashingStore) crash() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crashes++
	maps.Copy(s.lost, s.unflushed)
}

func (s *crashingStore) Write(_ context.Context, batch []*connector.Document) (map[int]error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, doc := range batch {
		if s.inFlight[doc.ID] {
			s.t.Errorf("%s is being written twice at once", doc.ID)
		}
		s.inFlight[doc.ID], s.unflushed[doc.ID] = true, true
		if doc.Repair {
			delete(s.lost, doc.ID)
		}
		if err := s.apply(doc); err != nil {
			return nil, err
		}
	}
	crashes, pause := s.crashes, 300*time.Millisecond
	if slices.ContainsFunc(batch, isSlow) {
		pause = 5 * time.Second
	}
	s.mu.Unlock()
	time.Sleep(pause)
	s.mu.Lock()
	for _, doc := range batch {
		delete(s.inFlight, doc.ID)
	}
	if s.crashes != crashes && s.random.IntN(2) == 0 {
		return nil, errors.New("the store went away")
	}
	return nil, nil
}

func (s *crashingStore) Declare(c *connector.Capabilities) { c.Indexer = s }

func (s *crashingStore) Interruptions() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.crashes
}

func (s *crashingStore) Flush(context.Context, string, string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unflushed = maps.Clone(s.inFlight)
	return nil
}

func (s *crashingStore) Property(_, field string) string { return field }

func (s *crashingStore) Read(_ context.Context, docs []*connector.Document) (objects []*connector.Object, _ error) {
	for _, doc := range docs {
		objects = append(objects, &connector.Object{ID: doc.ID.String()})
	}
	return objects, nil
}

func (s *crashingStore) Unfindable(_ context.Context, objects []connector.Object) (map[int]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	missedBy := map[int]string{}
	for i, o := range objects {
		if s.lost[uuid.MustParse(o.ID)] {
			missedBy[i] = "its vector"
		}
	}
	return missedBy, nil
}

func (s *crashingStore) Reindex(_ context.Context, objects []connector.Object) (map[int]error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range objects {
		id := uuid.MustParse(o.ID)
		if s.inFlight[id] {
			s.t.Errorf("%s is indexed again while it is being written", id)
		}
		delete(s.lost, id)
		s.unflushed[id] = true
		s.reindexed++
	}
	return nil, nil
}

func TestEveryObjectCanBeFoundDespiteCrashesDuringSlowWrites(t *testing.T) {
	var reindexed int64
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			w, want := newWorld(t, seed), map[uuid.UUID]row{}
			store := &crashingStore{world: w, unflushed: map[uuid.UUID]bool{}, lost: map[uuid.UUID]bool{}}
			w.sink, w.slow = store, true
			for version := range int64(100) {
				key := int(version)/3 + w.random.IntN(10)
				w.append(key, fmt.Sprintf(`{"version":%d,"body":%[1]d}`, version))
				want[record.NameUUID(fmt.Append(nil, key))] = row{version, version}
			}
			for range 6 {
				time.AfterFunc(time.Duration(w.random.Int64N(int64(30*time.Second))), store.crash)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			require.NoError(t, w.run(ctx, map[string]string{
				"pool.size": fmt.Sprint(1 + seed%2), "batch.size": fmt.Sprint(1 + seed%7), "max.in.flight.bytes": fmt.Sprint((5 + seed) * pipeline.ItemOverhead),
			}))
			require.Equal(t, want, w.stored, "seed %d", seed)
			require.Empty(t, store.lost, "seed %d", seed)
			for _, m := range w.log {
				require.Greater(t, w.committed[m.Partition], m.Offset, "seed %d", seed)
			}
			reindexed += store.reindexed
		})
	}
	require.NotZero(t, reindexed)
}

// A splitStore has a graph that its crash leaves with a dead end: the object that was being written.
// While there is one, a third of the objects that are written become dead ends too, and the oldest object is hidden.
type splitStore struct {
	*crashingStore
	crashAt  int // counts down the objects that are written
	deadEnds map[uuid.UUID]bool
	oldest   uuid.UUID
	// hiddenForGood keeps the oldest object hidden after the crash, whatever is repaired.
	hiddenForGood bool
	backAt        time.Time
}

func (s *splitStore) Declare(c *connector.Capabilities) { c.Indexer, c.Scanner = s, s }

// away needs s.mu.
func (s *splitStore) away() error {
	if time.Now().Before(s.backAt) {
		s.crashes++
		return errors.New("the store is away")
	}
	return nil
}

// link needs s.mu.
func (s *splitStore) link(id uuid.UUID) {
	if len(s.deadEnds) > 0 && s.random.IntN(3) == 0 {
		s.deadEnds[id] = true
	}
}

func (s *splitStore) Write(_ context.Context, batch []*connector.Document) (map[int]error, error) {
	time.Sleep(100 * time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.away(); err != nil {
		return nil, err
	}
	for _, doc := range batch {
		if _, unchanged := s.stored[doc.ID]; !unchanged {
			s.link(doc.ID)
		}
		if err := s.apply(doc); err != nil {
			return nil, err
		}
		s.crashAt--
		if s.crashAt == 0 {
			s.deadEnds[doc.ID], s.backAt = true, time.Now().Add(4*time.Second)
			return nil, s.away()
		}
	}
	return nil, nil
}

func (s *splitStore) Unfindable(_ context.Context, objects []connector.Object) (map[int]string, error) {
	time.Sleep(100 * time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	missedBy := map[int]string{}
	for i, o := range objects {
		switch id := uuid.MustParse(o.ID); {
		case s.deadEnds[id]:
			missedBy[i] = connector.DeadEnd
		case id == s.oldest && (len(s.deadEnds) > 0 || s.hiddenForGood && !s.backAt.IsZero()):
			missedBy[i] = "its vector"
		}
	}
	return missedBy, s.away()
}

func (s *splitStore) Reindex(_ context.Context, objects []connector.Object) (map[int]error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range objects {
		delete(s.deadEnds, uuid.MustParse(o.ID))
	}
	for _, o := range objects {
		s.link(uuid.MustParse(o.ID))
	}
	return nil, nil
}

func (s *splitStore) Scan(_ context.Context, _, _ string, visit func([]connector.Object) error) error {
	return visit([]connector.Object{{ID: s.oldest.String()}})
}

// runOnSplitStore writes objects for some minutes, with a crash early on, and returns how often the task reported unfindable objects.
func runOnSplitStore(t *testing.T, seed uint64, hiddenForGood bool) (store *splitStore, reports int) {
	w := newWorld(t, seed)
	store = &splitStore{
		crashingStore: &crashingStore{world: w, unflushed: map[uuid.UUID]bool{}}, hiddenForGood: hiddenForGood,
		crashAt: 150 + int(seed), deadEnds: map[uuid.UUID]bool{}, oldest: record.NameUUID([]byte("0")),
	}
	w.sink = store
	w.onUnfindable = func(context.Context, string) error {
		reports++
		return nil
	}
	for key := range 2000 {
		w.append(key, fmt.Sprintf(`{"version":%d,"body":%[1]d}`, key))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	require.NoError(t, w.run(ctx, map[string]string{"pool.size": "3", "batch.size": "1", "max.in.flight.bytes": fmt.Sprint(30 * pipeline.ItemOverhead)}))
	require.Len(t, w.stored, 2000)
	require.NotZero(t, store.crashes)
	return store, reports
}

func TestADeadEndAndWhatOtherLanesAddToItAreRepaired(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			store, reports := runOnSplitStore(t, seed, false)
			require.Empty(t, store.deadEnds, "seed %d", seed)
			require.Zero(t, reports, "seed %d", seed)
		})
	}
}

func TestAnOlderObjectThatStaysHiddenIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, reports := runOnSplitStore(t, 1, true)
		require.NotZero(t, reports)
	})
}
