package sinktest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
)

func testCloseWithoutOpen(f *fixture) {
	require.NoError(f, f.build(false, nil).Close())
}

// testRepeatedWrites needs no look at the store, so it runs in full for every sink.
func testRepeatedWrites(f *fixture) {
	for range 2 {
		f.write(f.doc("a", `{"title": "Lamp"}`), f.doc("b", `{"title": "Desk"}`))
	}
	for range 2 {
		f.write(f.doc("a", ""), f.doc("never there", ""))
	}
}

func testUpsert(f *fixture) {
	require.Nil(f, f.read("a"), "a missing collection holds nothing")
	require.Empty(f, f.objects())
	f.write(f.doc("a", `{"title": "Lamp", "color": "red"}`), f.doc("b", `{"title": "Desk"}`))
	update := f.doc("a", `{"title": "Tall lamp"}`, 0, 3, 4)
	f.write(update)

	stored := f.read("a")
	require.True(f, f.field(stored, "color").IsNull(), "a field that the update lacks is gone")
	f.requireVectors(update.Vectors, stored)
	require.Equal(f, []string{"Desk", "Tall lamp"}, f.texts("title"))
	f.requireAsPreviewed(update)

	bare := f.doc("a", `{"title": "No vector"}`)
	bare.Vectors = nil
	f.write(bare)
	require.Empty(f, f.read("a").Vectors, "an update without a vector leaves no stale one")

	failed, err := f.sink.Sink.Write(f.bounded(), []*connector.Document{bare})
	require.NoError(f, err, "a prepared document can be written again, as in a retry")
	require.Empty(f, failed)

	f.sink = f.open(false, nil)
	require.Equal(f, "No vector", f.field(f.read("a"), "title").Str(), "another task sees it")
}

func testDelete(f *fixture) {
	f.write(f.doc("before the collection exists", ""))
	keys := []string{"1-doc", "DOC-1", "doc-1", "doc-1-b"}
	for _, key := range keys {
		f.write(f.doc(key, fmt.Sprintf(`{"name": %q}`, key)))
	}
	f.write(f.doc("doc-1", ""), f.doc("never there", ""), f.doc("new", `{"name": "new"}`))
	require.Nil(f, f.read("doc-1"))
	require.Equal(f, []string{"1-doc", "DOC-1", "doc-1-b", "new"}, f.texts("name"))

	if !f.canCheck("a scanned object can be deleted", f.sink.Scanner != nil, "the sink is no connector.Scanner") {
		return
	}
	for _, o := range f.objects() {
		f.write(o.Removal())
	}
	require.Empty(f, f.objects(), "an object that was scanned can be deleted by its ID")
}

func testOrderAndReplay(f *fixture) {
	const keys, batches = 12, 15
	for range 2 {
		random, want := rand.New(rand.NewPCG(7, 7)), map[int]string{}
		for batch := range batches {
			var docs []*connector.Document
			for _, key := range random.Perm(keys)[:1+random.IntN(keys)] {
				value := ""
				delete(want, key)
				if random.IntN(3) > 0 {
					want[key] = fmt.Sprintf("key %d, batch %d", key, batch)
					value = fmt.Sprintf(`{"state": %q}`, want[key])
				}
				docs = append(docs, f.doc(strconv.Itoa(key), value))
			}
			f.write(docs...)
		}
		require.Equal(f, slices.Sorted(maps.Values(want)), f.texts("state"))
		f.sink, f.offset = f.open(false, nil), 0
	}
}

func testBadRecord(f *fixture) {
	f.needs(f.Refuse != nil || f.sink.Preparer != nil, "the target has no Refuse, so the suite knows no record that the sink refuses")
	f.write(f.doc("first", `{"name": "first"}`), f.doc("bad", `{"name": "its last good version"}`))
	bad := f.doc("bad", `{"name": "bad"}`, 1, 0)
	if f.Refuse != nil {
		bad.Vectors[0].Dense = []float32{1, 0, 0}
		f.Refuse(bad)
	}
	failed, err := f.try(f.bounded(), f.doc("a", `{"name": "a"}`), bad, f.doc("b", `{"name": "b"}`))
	require.NoError(f, err)
	require.Len(f, failed, 1)
	require.Equal(f, connector.BadRecord, connector.ClassOf(failed[1], connector.Transient), "%v", failed[1])
	if f.Refuse == nil {
		require.ErrorIs(f, failed[1], connector.ErrDimensions)
	}
	require.Equal(f, []string{"a", "b", "first", "its last good version"}, f.texts("name"))
}

func testOutage(f *fixture) {
	f.needs(len(f.proxies) > 0, "Config passes no address through via, so the store cannot be cut off")
	f.write(f.doc("a", `{"name": "a"}`), f.doc("b", `{"name": "b"}`))
	// attempt reports whether all is stored, and fails the test for an error that would end a task.
	attempt := func(limit time.Duration) bool {
		ctx, cancel := context.WithTimeout(f.Context(), limit)
		defer cancel()
		failed, err := f.try(ctx, f.doc("a", ""), f.doc("c", `{"name": "c"}`))
		for _, err := range append(slices.Collect(maps.Values(failed)), err) {
			require.Equal(f, connector.Transient, connector.ClassOf(err, connector.Transient), "%v", err)
		}
		return err == nil && len(failed) == 0
	}
	for _, p := range f.proxies {
		p.cut()
	}
	require.False(f, attempt(time.Second), "a write that reached no store must not count as stored")
	for _, p := range f.proxies {
		p.restore()
	}
	for deadline := time.Now().Add(callTimeout); !attempt(callTimeout); time.Sleep(100 * time.Millisecond) {
		require.True(f, time.Now().Before(deadline), "the sink does not recover")
	}
	require.Equal(f, []string{"b", "c"}, f.texts("name"))
}

func testOversizedBatch(f *fixture) {
	const count = 400 // of 100 kB each, which is more than most stores take in one request
	body := strings.Repeat(".", 100_000)
	docs := make([]*connector.Document, count)
	for i := range docs {
		docs[i] = f.doc(strconv.Itoa(i), `{"body": "`+body+`"}`, 1, float32(i), 0)
	}
	f.write(f.doc("0", `{"body": ""}`))
	f.write(docs...)
	objects := f.objects()
	require.Len(f, objects, count)
	for _, o := range objects {
		require.Equal(f, len(body), f.field(&o, "body").Len())
	}
}
