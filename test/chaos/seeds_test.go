//go:build full

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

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
	results := &summary{seeds: len(setups)}
	var jobs []job
	for _, s := range setups {
		jobs = append(jobs, job{name: fmt.Sprint("seed ", s.seed), jvm: s.jvm(), run: func(t *testing.T, shared *servers) {
			result, start := outcome{setup: s, faults: pickFaults(s, choice, faultsPerSeed)}, time.Now()
			t.Cleanup(func() { results.report(t, result, time.Since(start)) })
			r := newRig(t, shared, binary, s)
			r.injectFaults(result.faults)
			findings, records := r.finish()
			for _, f := range findings {
				t.Errorf("%s: %s", f.kind, f.detail)
			}
			result.records, result.lateWrites = records, int(r.gateway.landed.Load())
		}})
	}
	sideBySide(t, jobs)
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
	seeds    int // how many there will be
	mu       sync.Mutex
	outcomes []outcome
}

// report adds the outcome of a seed's test that has ended, and logs it.
func (s *summary) report(t *testing.T, o outcome, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o.passed = !t.Failed()
	s.outcomes = append(s.outcomes, o)
	if o.passed {
		t.Logf("passed (%d of %d, %.0f s): %s", len(s.outcomes), s.seeds, took.Seconds(), o.setup)
	} else {
		t.Logf("FAILED (%d of %d): %s; to run it again: make chaos FIRST=%d SEEDS=1", len(s.outcomes), s.seeds, o.setup, o.seed)
	}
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
