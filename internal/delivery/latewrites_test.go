package delivery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

type fakeLease struct {
	permanentLease
	window, inherited time.Duration
	lateUntil         time.Time
}

func (f *fakeLease) Window() time.Duration        { return f.window }
func (f *fakeLease) Inherited() time.Duration     { return f.inherited }
func (f *fakeLease) HandOver(lateUntil time.Time) { f.lateUntil = lateUntil }

const lateWindow = 100 * time.Millisecond

// landLater applies the documents at some time within the window.
func (w *world) landLater(docs ...*connector.Document) {
	time.AfterFunc(time.Duration(w.random.Int64N(int64(lateWindow))), func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, doc := range docs {
			_ = w.apply(doc)
		}
	})
}

// endsEqualDespiteLateWrites runs a seeded log on a store that applies some writes late, as do an earlier owner's.
func endsEqualDespiteLateWrites(t *testing.T, seed uint64, lease *fakeLease) (equal bool) {
	synctest.Test(t, func(t *testing.T) {
		w, want := newWorld(t, seed), map[uuid.UUID]row{}
		for version := range int64(200) {
			key := int(version)/5 + w.random.IntN(5)
			id := record.NameUUID(fmt.Append(nil, key))
			switch n := w.random.IntN(100); {
			case n < 20:
				w.append(key, "")
				delete(want, id)
			default:
				w.append(key, fmt.Sprintf(`{"version":%d,"body":%[1]d}`, version))
				want[id] = row{version, version}
			}
			if version < 10 && seed%2 == 0 {
				w.landLater(&connector.Document{ID: id, Delete: true})
				lease.inherited = lease.window
			}
		}
		w.lease, w.slow = lease, seed%3 > 0
		w.onWrite = func(_ context.Context, batch []*connector.Document) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.random.IntN(5) > 0 {
				return nil
			}
			w.landLater(slices.Clone(batch)...)
			return context.DeadlineExceeded
		}
		w.t = quiet{t}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		require.NoError(t, w.run(ctx, map[string]string{
			"pool.size": fmt.Sprint(1 + seed%3), "batch.size": fmt.Sprint(1 + seed%7), "max.in.flight.bytes": fmt.Sprint(5000 * (1 + seed)),
		}))
		for _, m := range w.log {
			require.Greater(t, w.committed[m.Partition], m.Offset)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		equal = maps.Equal(want, w.stored)
	})
	return equal
}

// quiet ignores the world's check at each commit, which a late write can upset for a moment.
type quiet struct{ testing.TB }

func (quiet) Errorf(string, ...any) {}

func TestLateWritesAreRepaired(t *testing.T) {
	staleWithout := 0
	for seed := range uint64(40) {
		require.True(t, endsEqualDespiteLateWrites(t, seed, &fakeLease{window: lateWindow}), "seed %d", seed)
		if !endsEqualDespiteLateWrites(t, seed, &fakeLease{}) {
			staleWithout++
		}
	}
	require.NotZero(t, staleWithout, "the late writes must do harm where they are not repaired")
}

func TestOnlyAWriteWithoutAnAnswerLeavesAWindowToTheNextOwner(t *testing.T) {
	for cause, uncertain := range map[error]bool{nil: false, connector.Finished(context.DeadlineExceeded): false, context.DeadlineExceeded: true} {
		synctest.Test(t, func(t *testing.T) {
			w, lease, calls := newWorld(t, 1), &fakeLease{window: time.Hour}, 0
			w.append(1, `{"version":0}`)
			w.lease = lease
			w.onWrite = func(context.Context, []*connector.Document) error {
				calls++
				if calls == 1 {
					return cause
				}
				return nil
			}
			require.NoError(t, w.runToEnd(nil))
			require.Len(t, w.committed, 1, "the same change landing twice does no harm")
			require.Equal(t, uncertain, lease.lateUntil.After(time.Now()), "%v", cause)
		})
	}
}

func TestARepairHoldsItsOffsetBackButNotTheStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const others = 300
		w, calls := newWorld(t, 1), 0
		w.append(0, `{"version":0}`)
		w.append(0, `{"version":1}`)
		for key := 1; key <= others; key++ {
			w.append(key*partitions, fmt.Sprintf(`{"version":%d}`, 1+key))
		}
		w.lease = &fakeLease{window: 30 * time.Second}
		w.onWrite = func(context.Context, []*connector.Document) error {
			calls++
			if calls == 1 {
				return context.DeadlineExceeded
			}
			return nil
		}
		time.AfterFunc(29*time.Second, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			assert.Len(t, w.stored, 1+others)
			assert.EqualValues(t, 1, w.committed[0])
		})
		require.NoError(t, w.runToEnd(map[string]string{"pool.size": "1", "batch.size": "1", "max.in.flight.bytes": fmt.Sprint(10 * pipeline.ItemOverhead)}))
		require.EqualValues(t, 2+others, w.committed[0])
		require.Equal(t, 1+2+others+1, calls, "the failure, each record, and one repair")
	})
}

func TestARepairKeepsEveryChangeThatALaterOneDoesNotReplace(t *testing.T) {
	d := newUncertainWrites(&fakeLease{inherited: time.Minute}, time.Minute)
	whole, merged := &entry{}, &entry{}
	merged.Doc.Append = true
	replaced := &entry{size: 1}
	require.Empty(t, d.addRepair(replaced))
	require.Equal(t, []*entry{replaced}, d.addRepair(whole))
	require.Empty(t, d.addRepair(merged))
	require.Equal(t, []*entry{whole, merged}, d.expire(time.Now().Add(time.Hour)))
}

func TestARepairThatAnOutageHoldsUpPastTheWindowIsStillMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := func(inherited, outage time.Duration) (marked bool, handedOver time.Duration) {
			w, lease, start := newWorld(t, 1), &fakeLease{window: time.Second, inherited: inherited}, time.Now()
			w.append(1, `{"version":0}`)
			w.lease = lease
			w.onWrite = func(_ context.Context, batch []*connector.Document) error {
				if time.Since(start) < outage {
					return connector.Finished(context.DeadlineExceeded)
				}
				marked = batch[0].Repair
				return nil
			}
			require.NoError(t, w.runToEnd(map[string]string{"retry.interval": "1000"}))
			return marked, time.Until(lease.lateUntil)
		}
		_, left := own(time.Second, time.Hour)
		require.Positive(t, left, "the owner gave up with the repair undone")
		marked, left := own(left, 10*time.Second)
		require.True(t, marked)
		require.LessOrEqual(t, left, time.Duration(0))
		marked, _ = own(0, 10*time.Second)
		require.False(t, marked)
	})
}

func TestALingeringWriteKeepsAChangingObjectUncertainForTheWriteTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const window, writeTimeout = 20 * time.Second, 2 * time.Minute
		start := time.Now()
		u := newUncertainWrites(&fakeLease{window: window, inherited: window}, writeTimeout)
		needsRepair := func(key string, offset int64, lingers bool) bool {
			e := &entry{}
			e.Message = &record.Message{Topic: "items", Offset: offset}
			e.Doc.ID, e.Doc.Lingers = record.NameUUID([]byte(key)), lingers
			u.expire(time.Now())
			u.observe(e)
			return u.covers(e)
		}
		require.True(t, needsRepair("a", 0, true))
		time.Sleep(window)
		require.False(t, needsRepair("a", 0, true), "the same change again")
		require.False(t, needsRepair("b", 1, true), "an object's first change")
		require.False(t, needsRepair("quick", 2, false))
		require.False(t, needsRepair("quick", 3, false))
		require.True(t, needsRepair("a", 4, true))
		require.Equal(t, start.Add(window+writeTimeout), u.lastExpiry, "what the next owner is told")

		time.Sleep(writeTimeout - time.Second)
		require.True(t, needsRepair("b", 5, true))
		time.Sleep(time.Second)
		require.False(t, needsRepair("b", 6, true))

		u = newUncertainWrites(&fakeLease{window: window}, writeTimeout)
		require.False(t, needsRepair("a", 0, true) || needsRepair("a", 1, true), "after an orderly handover")
	})
}
