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
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// sideBySide runs jobs 0 to count-1 as subtests, a few at a time.
func sideBySide(t *testing.T, count int, name func(job int) string, run func(t *testing.T, job int, shared *servers)) {
	shared := &servers{owner: t}
	var taken atomic.Int64
	var runners sync.WaitGroup
	for range min(count, *atOnce) {
		runners.Go(func() {
			for job := int(taken.Add(1)) - 1; job < count; job = int(taken.Add(1)) - 1 {
				t.Run(name(job), func(t *testing.T) { run(t, job, shared) })
			}
		})
	}
	runners.Wait()
}

func chosenFaults(t *testing.T) []fault {
	choice := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.Contains(f.name, *only) })
	require.NotEmpty(t, choice, "faults named like %q", *only)
	return choice
}

// chosenSetups returns those of the seeds that the flags ask for.
func chosenSetups(t *testing.T, choice []fault) (setups []setup) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		s := setupOf(seed)
		if strings.Contains(s.String(), *where) && len(pickFaults(s, choice, 1)) > 0 {
			setups = append(setups, s)
		}
	}
	require.NotEmpty(t, setups, "no seed has a setup like %q and faults named like %q", *where, *only)
	return setups
}

const faultsPerSeed = 6

func TestFullTheStoreEndsEqualToTheTopicWhateverFails(t *testing.T) {
	binary := testenv.Binary(t)
	choice := chosenFaults(t)
	setups := chosenSetups(t, choice)
	var results summary
	sideBySide(t, len(setups), func(job int) string { return fmt.Sprint("seed ", setups[job].seed) }, func(t *testing.T, job int, shared *servers) {
		result, start := outcome{setup: setups[job], faults: pickFaults(setups[job], choice, faultsPerSeed)}, time.Now()
		t.Cleanup(func() {
			result.passed = !t.Failed()
			ended := results.add(result)
			if result.passed {
				t.Logf("passed (%d of %d, %.0f s): %s", ended, len(setups), time.Since(start).Seconds(), result.setup)
			} else {
				t.Logf("FAILED (%d of %d): %s; to run it again: make chaos FIRST=%d SEEDS=1", ended, len(setups), result.setup, result.seed)
			}
		})
		r := newRig(t, shared, binary, result.setup)
		r.injectFaults(result.faults)
		findings, records := r.finish()
		for _, f := range findings {
			t.Errorf("%s: %s", f.kind, f.detail)
		}
		result.records, result.lateWrites = records, int(r.gateway.landed.Load())
	})
	t.Log("\n" + results.String())
}

// An outcome is what one seed did.
type outcome struct {
	setup
	faults              []fault
	records, lateWrites int
	passed              bool
}

// A summary collects the outcomes of seeds that run side by side.
type summary struct {
	mu       sync.Mutex
	outcomes []outcome
}

// add returns how many seeds have ended.
func (s *summary) add(o outcome) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcomes = append(s.outcomes, o)
	return len(s.outcomes)
}

// String returns a table with a column for each store, and one for all.
func (s *summary) String() string {
	const all = "all"
	columns := []string{weaviate.name, pgvector.name, openSearch.name, kafkaSink.name, all}
	counts := map[string]map[string]int{} // by row, then column
	var failedSeeds []uint64
	for _, o := range s.outcomes {
		add := func(row string, n int) {
			if counts[row] == nil {
				counts[row] = map[string]int{}
			}
			counts[row][o.kind.name] += n
			counts[row][all] += n
		}
		add("seeds on "+o.brokerName(), 1)
		add("total of records", o.records)
		add("total of writes that landed late", o.lateWrites)
		add("total of faults", len(o.faults))
		for _, f := range o.faults {
			add("fault: "+f.name, 1)
			if f.restarts && o.realKafka && f.needsIn(o.setup)&theBroker != 0 {
				add("fault: "+f.name+", of those on Apache Kafka", 1)
			}
		}
		if o.passed {
			add("seeds that passed", 1)
		} else {
			failedSeeds = append(failedSeeds, o.seed)
		}
	}

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\t"+strings.Join(columns, "\t"))
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprint(table, row)
		for _, column := range columns {
			fmt.Fprint(table, "\t", counts[row][column])
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // to memory
	fmt.Fprintf(&text, "%d of %d seeds passed", len(s.outcomes)-len(failedSeeds), len(s.outcomes))
	if failedSeeds != nil {
		slices.Sort(failedSeeds)
		fmt.Fprintf(&text, "; these failed: %v", failedSeeds)
	}
	return text.String()
}
