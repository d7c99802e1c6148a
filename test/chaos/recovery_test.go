//go:build full

package chaos

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

var rounds = flag.Int("rounds", 3, "how often the recovery from each fault is timed")

// TestRecoveryTimes prints a table. The workers have default settings and write to Weaviate, and each fault lasts 5 s once it has taken hold.
func TestRecoveryTimes(t *testing.T) {
	choice := chosenFaults(t)
	table, binary := make([]string, len(choice)), testenv.PlainBinary(t)
	var jobs []job
	for i, f := range choice {
		// The name goes into the test's folder, and that into a list of paths.
		jobs = append(jobs, job{name: strings.ReplaceAll(f.name, ",", ""), run: func(t *testing.T, shared *servers) {
			s := setup{timing: defaults, seed: 1, kind: weaviate}
			if f.needs == theEmbedder {
				s.seed = 2
			}
			s.realKafka = !f.appliesTo(s)
			table[i] = newRig(t, shared, binary, s).timeRecovery(f)
		}})
	}
	sideBySide(t, jobs)
	t.Log("\n| Fault | New records stored, s | Offsets committed, s |\n|---|---|---|\n" + strings.Join(table, "\n"))
}

// timeRecovery returns the fault's row of the table.
func (r *rig) timeRecovery(f fault) string {
	const faultLasts = 5 * time.Second
	var current, committed []time.Duration
	for range *rounds {
		r.awaitHealth()
		time.Sleep(2 * time.Second)
		if heal := f.inject(r); heal != nil {
			time.Sleep(faultLasts)
			heal()
		}
		start := time.Now()
		r.awaitProbes()
		current = append(current, time.Since(start))
		r.awaitCommits(r.ends())
		committed = append(committed, time.Since(start))
		r.gateway.late.Wait()
	}
	findings, _ := r.finish()
	require.Empty(r.t, findings)
	return fmt.Sprintf("| %s | %s | %s |", f.name, spread(current), spread(committed))
}

// awaitProbes returns once a new record in each partition has reached the store.
func (r *rig) awaitProbes() {
	testenv.Eventually(r.t, catchUpTimeout, r.producer.probe)
	server := r.store.(*weaviateStore).server
	for _, key := range r.producer.probeKeys() {
		testenv.Eventually(r.t, catchUpTimeout, func() error {
			if status, _ := server.Do(r.t, http.MethodHead, fmt.Sprint("/v1/objects/", r.collection, "/", idOf(key)), nil); status != http.StatusNoContent {
				return fmt.Errorf("%s is not stored", key)
			}
			return nil
		})
	}
}

// spread gives the median, and the longest in brackets.
func spread(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("%.1f (%.1f)", times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
}
