package wholerow_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATruncateRemovesItsTablesEarlierRowsAlone(t *testing.T) {
	w := newWorld(t, 3, nil)
	for id := range 20 {
		w.insert(id, fields{"body": large("secret")})
	}
	w.send(0, keyOf(100), strings.Replace(w.envelope("c", nil, fields{"body": "another table's"}), `"items"`, `"others"`, 1))
	w.objects["by hand"] = fields{}
	w.drain()
	w.insert(20, fields{"body": "not read before the truncate"})
	w.truncate(1)
	w.insert(7, fields{"body": "new"})
	w.drain([]int{0}, []int{1}, []int{2})
	require.Equal(t, map[string]fields{keyOf(7): {"body": "new"}, keyOf(100): {"body": "another table's"}, "by hand": {}}, w.objects)
	require.NotContains(t, fmt.Sprint(w.state()), "secret")

	w.expire()
	w.insert(8, fields{"body": "new"})
	w.truncate(2)
	require.ErrorContains(t, w.try(), "cannot all be told", "row 7 has expired")
	require.Contains(t, w.objects, keyOf(7))
	w.config["truncate.policy"] = "partial"
	w.drain()
	require.ElementsMatch(t, []string{keyOf(7), keyOf(100), "by hand"}, slices.Collect(maps.Keys(w.objects)))
}

func TestRecordsFromBeforeTheLastTruncateMayExpire(t *testing.T) {
	w := newWorld(t, 1, nil)
	for id := range 3 {
		w.insert(id, fields{"n": id})
		w.truncate(0)
		w.drain()
		w.expire()
	}
	require.Empty(t, w.objects)
}

func TestATruncateWaitsForEveryPartition(t *testing.T) {
	w := newWorld(t, 2, nil)
	w.insert(3, fields{"n": 1})
	w.insert(4, fields{"n": 1})
	w.drain()
	w.truncate(w.home(3))
	w.insert(3, fields{"n": 2})
	tasks := w.start([]int{w.home(3)})
	require.Eventually(t, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.column(3, "n") == 2.0
	}, timeout, tick)
	tasks.stop()
	require.EqualValues(t, 1, w.partitions[w.home(3)].committed)
	w.drain([]int{0}, []int{1})
	require.Equal(t, map[string]fields{keyOf(3): {"n": 2.0}}, w.objects)
}

func TestATruncateWithNoOrderStopsTheTask(t *testing.T) {
	w := newWorld(t, 2, nil)
	w.send(0, keyOf(1), w.envelope("c", nil, fields{"n": 1}))
	w.send(1, "", w.envelope("t", nil, nil))
	require.ErrorContains(t, w.try(), "nothing tells whether the row at offset 0 of partition 0 came before")
}

func TestATruncateIsLeftAloneWithoutDeletes(t *testing.T) {
	for _, config := range []settings{{"delete.enabled": "false"}, {"truncate.policy": "ignore"}} {
		t.Run(fmt.Sprint(config), func(t *testing.T) {
			w := newWorld(t, 1, config)
			w.insert(1, fields{"n": 1})
			w.truncate(0)
			w.drain()
			require.Len(t, w.objects, 1)
			require.Nil(t, w.changelog)
		})
	}
}

func TestAPartitionThatWasBehindATruncateDoesNotFailTheNext(t *testing.T) {
	w := newWorld(t, 2, nil)
	for id := range 200 {
		w.lsn++
		w.send(0, keyOf(id), w.envelope("c", nil, fields{"n": 1}))
	}
	w.truncate(1)
	w.drain()
	w.expire()
	w.truncate(1)
	w.drain()
	require.Empty(t, w.objects)
}

// truncateLate has one task read a key's rows from before and after a truncate, and only then lets the truncate's task start.
func truncateLate(w *world, later func()) {
	w.insert(3, fields{"sku": "old", "price": 1})
	other := 1 - w.home(3)
	w.drain()
	w.truncate(other)
	later()
	w.drain([]int{1 - other})
	w.drain([]int{0}, []int{1})
}

func TestATruncatedRowGoesAlthoughItsKeyCameBackAsABadRecord(t *testing.T) {
	w := newWorld(t, 2, tolerant)
	truncateLate(w, func() { w.insert(3, fields{"sku": "new", "price": "tbd"}) })
	require.Empty(t, w.objects)
}

func TestATruncatedRowGoesAlthoughItsKeyCameBackUnderAnotherID(t *testing.T) {
	w := newWorld(t, 2, settings{"transforms": "unwrap,id", "transforms.id.type": "ValueToKey", "transforms.id.fields": "sku"})
	truncateLate(w, func() { w.insert(3, fields{"sku": "new", "price": 2}) })
	require.Equal(t, map[string]fields{`{"sku":"new"}`: {"sku": "new", "price": 2.0}}, w.objects)
}

func TestARowStaysThatCameBackInAnotherPartition(t *testing.T) {
	w := newWorld(t, 3, nil)
	w.lsn++
	w.send(0, keyOf(1), w.envelope("c", nil, fields{"n": 1}))
	w.drain()
	w.truncate(2)
	w.send(1, keyOf(1), w.envelope("c", nil, fields{"n": 2}))
	want := map[string]fields{keyOf(1): {"n": 2.0}}
	w.drain([]int{1})
	w.drain([]int{0}, []int{1}, []int{2})
	require.Equal(t, want, w.objects)

	w.partitions[0].committed = 0
	w.drain([]int{0}, []int{1}, []int{2})
	require.Equal(t, want, w.objects, "the old row was retracted once more")
}

func TestTheStateKeepsOnlyATablesLastTruncate(t *testing.T) {
	w := newWorld(t, 1, nil)
	for id := range 50 {
		w.insert(id, fields{"n": id})
		w.truncate(0)
	}
	w.insert(50, fields{"n": 50})
	w.drain()
	require.Equal(t, map[string]fields{keyOf(50): {"n": 50.0}}, w.objects)
	require.Len(t, w.state(), 2, "the truncate and its sweep")
}

func TestATruncateDoesNotOutliveItsTopic(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.insert(1, fields{"n": 1})
	w.truncate(0)
	w.drain()
	w.topicID += " again"
	w.partitions[0].messages, w.partitions[0].committed, w.partitions[0].hasCommit = nil, 0, false
	w.insert(2, fields{"n": 2})
	w.drain()
	require.Equal(t, map[string]fields{keyOf(2): {"n": 2.0}}, w.objects)
	require.False(t, w.readAll()[0].Doc.Delete, "a session agrees")
}
