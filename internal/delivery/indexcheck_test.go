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
