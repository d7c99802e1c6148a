//go:build full

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// sideBySide runs jobs 0 to count-1 as subtests, a few at a time. No two share a store at once.
func sideBySide(t *testing.T, count int, name func(job int) string, run func(t *testing.T, job int, store *testenv.Store)) {
	var taken atomic.Int64
	var stores sync.WaitGroup
	for range min(count, *atOnce) {
		stores.Go(func() {
			t.Run("store", func(t *testing.T) {
				store := testenv.NewWeaviate(t, slowToStart)
				for job := int(taken.Add(1)) - 1; job < count; job = int(taken.Add(1)) - 1 {
					t.Run(name(job), func(t *testing.T) { run(t, job, store) })
				}
			})
		})
	}
	stores.Wait()
}

func chosenFaults(t *testing.T) []fault {
	choice := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.Contains(f.name, *only) })
	require.NotEmpty(t, choice, "faults named like %q", *only)
	return choice
}

const faultsPerSeed = 6

func TestFullTheStoreEndsEqualToTheTopicWhateverFails(t *testing.T) {
	var mu sync.Mutex
	var passed, records, lateWrites, faultCount int
	byName := map[string]int{}
	binary := testenv.Binary(t)
	choice := chosenFaults(t)
	seedOf := func(job int) uint64 { return *firstSeed + uint64(job) }
	sideBySide(t, int(*seedCount), func(job int) string { return fmt.Sprint("seed ", seedOf(job)) }, func(t *testing.T, job int, store *testenv.Store) {
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("to run this seed again: make chaos FIRST=%d SEEDS=1", seedOf(job))
			}
		})
		r := newRig(t, setup{hurried, seedOf(job), binary, store})
		injected := r.torment(choice, faultsPerSeed)
		findings, count := r.verdict()
		for _, f := range findings {
			t.Errorf("%s: %s", f.kind, f.detail)
		}
		mu.Lock()
		defer mu.Unlock()
		records, lateWrites, faultCount = records+count, lateWrites+int(r.gateway.landed.Load()), faultCount+len(injected)
		for _, name := range injected {
			byName[name]++
		}
		if findings == nil {
			passed++
		}
	})
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		t.Logf("%4d %s", byName[name], name)
	}
	t.Logf("%d of %d seeds passed, with %d faults, %d records and %d writes that landed late", passed, *seedCount, faultCount, records, lateWrites)
}
