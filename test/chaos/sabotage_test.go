//go:build full

package chaos

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A sabotage is a bug that is put into vecsink, and the fault and store that should bring it out.
type sabotage struct {
	name             string
	file, sound, bug string
	under            fault
	on               *storeKind
}

var sabotages = []sabotage{
	{
		name: "commit before write", file: "internal/delivery/offsets.go", under: killWithLateWrites, on: pgvector,
		sound: "t.inFlight = append(t.inFlight, g)", bug: "for _, e := range entries { t.progress.Done(e.Message) }; t.inFlight = append(t.inFlight, g)",
	},
	{
		name: "unordered batches", file: "internal/delivery/admit.go", under: readOnly, on: weaviate,
		sound: "maphash.Bytes(p.seed, e.Doc.ID[:])", bug: "maphash.Comparable(p.seed, e.Message.Offset)",
	},
	{
		name: "no repair after a failure", file: "internal/delivery/batch.go", under: lateAfterError, on: weaviate,
		sound: "l.uncertain.add(e, time.Now())",
	},
	{
		name: "no repair after a failed produce request", file: "internal/delivery/batch.go", under: lateAfterError, on: kafkaSink,
		sound: "l.uncertain.add(e, time.Now())",
	},
	{
		name: "no repair after a takeover", file: "internal/delivery/latewrites.go", under: killWithLateWrites, on: weaviate,
		sound: "inherited > 0", bug: "inherited < 0",
	},
	{
		name: "no search after a crash", file: "internal/delivery/indexcheck.go", under: killStore, on: weaviate,
		sound: "store: l.plan.Capabilities().Indexer,",
	},
	{
		name: "no fence", file: "internal/delivery/assignment.go", under: freezeWithRetries, on: weaviate,
		sound: "Fence.Raise(a.lease.Held)", bug: "Fence.Raise(permanentLease{}.Held)",
	},
}

func (s sabotage) source(t *testing.T) (path, text string) {
	path, err := filepath.Abs(filepath.Join("../..", s.file))
	require.NoError(t, err)
	sound, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(sound), s.sound), "%s must have %q once", s.file, s.sound)
	return path, strings.Replace(string(sound), s.sound, s.bug, 1)
}

// build leaves the source tree as it is.
func (s sabotage) build(t *testing.T) (binary string) {
	dir := t.TempDir()
	path, text := s.source(t)
	changed, overlay, binary := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "vecsink")
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{path: changed}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(changed, []byte(text), 0o600))
	require.NoError(t, os.WriteFile(overlay, replace, 0o600))
	output, err := exec.Command("go", "build", "-overlay", overlay, "-o", binary, "vecsink/cmd/vecsink").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

// This keeps the sabotages in step with the code, as CI does not build them.
func TestFullEachSabotageFitsTheSource(t *testing.T) {
	for _, s := range sabotages {
		s.source(t)
	}
}

func TestTheHarnessCatchesASabotagedWorker(t *testing.T) {
	var jobs []job
	for _, s := range sabotages {
		jobs = append(jobs, job{name: s.name, run: s.runUntilCaught})
	}
	sideBySide(t, jobs)
}

func (s sabotage) runUntilCaught(t *testing.T, shared *servers) {
	const attempts = 25 // without the fence, a worker that wakes seldom outruns its own timers
	faultCount := 3
	if s.under.name == killStore.name {
		faultCount = faultsPerSeed // a kill loses few objects, and most of those are written again
	}
	binary, caught := s.build(t), false
	for seed := uint64(1); !caught && seed <= attempts; seed++ {
		t.Run("attempt", func(t *testing.T) {
			r := newRig(t, shared, binary, setup{timing: hurried, seed: seed, kind: s.on})
			r.injectFaults(slices.Repeat([]fault{s.under}, faultCount))
			findings, _ := r.finish()
			caught = findings != nil
			t.Logf("%s, seed %d: %d findings %q", s.name, seed, len(findings), kindsOf(findings))
		})
	}
	require.True(t, caught, "the bug went unnoticed in %d runs", attempts)
}
