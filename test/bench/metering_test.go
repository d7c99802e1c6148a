//go:build full

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// An edit changes a source file for one build. The product has no switch for its meters.
type edit struct{ file, pattern, replacement string }

// withoutMeters leaves the meters empty, with the looks at the clock that feed them, and the
// worker's sampling of rates and lag.
var withoutMeters = []edit{
	{"internal/metrics/meters.go", `(?ms)^(func \([^)]+\) (Observe|ObserveRefusal|Add)\([^\n]*\{)\n.*?^\}`, "$1}"},
	{"internal/pipeline/chain.go", `time\.Now\(\)`, "time.Time{}"},
	{"internal/pipeline/chain.go", `time\.Since\(`, "time.Time{}.Sub("},
	{"internal/delivery/pollloop.go", `time\.Now\(\)`, "time.Time{}"},
	{"internal/delivery/admit.go", `time\.Now\(\)`, "time.Time{}"},
	{"internal/delivery/pollloop.go", `time\.Since\(`, "time.Time{}.Sub("},
	{"internal/delivery/admit.go", `time\.Since\(`, "time.Time{}.Sub("},
	{"internal/delivery/batch.go", `acknowledged := time\.Now\(\)`, "acknowledged := time.Time{}"},
	{"internal/worker/worker.go", `w\.Monitor\.run\(ctx\)`, ""},
}

// plantedCost is spent on each record by a build that shows whether the method can see a cost.
const plantedCost = 150 * time.Nanosecond

var withPlantedCost = append(slices.Clone(withoutMeters), edit{
	"internal/pipeline/chain.go", `func \(c \*Chain\) Advance\(.*\{\n`,
	fmt.Sprintf("${0}for begun := time.Now(); time.Since(begun) < time.Duration(len(window))*%d; {\n}\n", plantedCost),
})

// edited returns the side of a binary that is built with the edits.
func edited(t testing.TB, edits ...edit) side {
	dir, overlay := t.TempDir(), map[string]string{}
	for _, e := range edits {
		original, err := filepath.Abs(filepath.Join("../..", e.file))
		require.NoError(t, err)
		from, copied := original, filepath.Join(dir, filepath.Base(e.file))
		if overlay[original] != "" {
			from = copied
		}
		text, err := os.ReadFile(from)
		require.NoError(t, err)
		pattern := regexp.MustCompile(e.pattern)
		require.True(t, pattern.Match(text), "%s no longer has %s", e.file, e.pattern)
		require.NoError(t, os.WriteFile(copied, pattern.ReplaceAll(text, []byte(e.replacement)), 0o600))
		overlay[original] = copied
	}
	listing, err := json.Marshal(map[string]any{"Replace": overlay})
	require.NoError(t, err)
	listingPath, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "vecsink")
	require.NoError(t, os.WriteFile(listingPath, listing, 0o600))
	output, err := exec.Command("go", "build", "-overlay", listingPath, "-o", binary, "vecsink/cmd/vecsink").CombinedOutput()
	require.NoError(t, err, string(output))
	return func(_ testing.TB, properties string) *exec.Cmd { return exec.Command(binary, "worker", properties) }
}

// watched runs while the worker is scraped and asked for its overview every second, which is
// more often than Prometheus and the console do.
func (w *worker) watched(t testing.TB, run func() sample) sample {
	done := make(chan struct{})
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer close(done)
	watcher.Go(func() {
		for tick := time.Tick(time.Second); ; {
			for _, path := range []string{"/metrics", "/overview"} {
				if _, err := w.call(http.MethodGet, path, nil); err != nil {
					t.Error(err)
				}
			}
			select {
			case <-done:
				return
			case <-tick:
			}
		}
	})
	return run()
}

// BenchmarkMetering compares the binary, watched, with a build that has no meters. The store
// answers at once, and small records make a cost for each weigh most. A second worker of the
// meterless build shows the noise, and a third build a known cost.
func BenchmarkMetering(b *testing.B) {
	bare := edited(b, withoutMeters...)
	planted := edited(b, withPlantedCost...)
	builds := []struct {
		name    string
		worker  *worker
		watched bool
	}{
		{"no meters", startWorker(b, bare), false},
		{"no meters, again", startWorker(b, bare), false},
		{"vecsink, watched", startWorker(b, vecsink), true},
		{fmt.Sprintf("no meters, %s planted", plantedCost), startWorker(b, planted), false},
	}
	for _, s := range []scenario{{name: "small, no vector", load: load{records: 800_000}}, {name: "JSON 384", load: load{Shape: json384, records: 100_000}}} {
		b.Run(s.name, func(b *testing.B) {
			s.records = int(float64(s.records) * *scale)
			tp, samples := newTopic(b, s.load), make([][]sample, len(builds))
			for round := -1; round < *rounds; round++ { // the first warms up
				for turn := range builds {
					i := (round + 1 + turn) % len(builds)
					w := builds[i].worker
					run := func() sample {
						result, ok := w.stream(b, tp, newFakeStore(b, tp, 0), nil, waitTimeout)
						require.True(b, ok, "the store did not end equal to the topic")
						return result
					}
					var result sample
					if builds[i].watched {
						result = w.watched(b, run)
					} else {
						result = run()
					}
					if round >= 0 {
						samples[i] = append(samples[i], result)
					}
				}
			}
			printHead(s.name, "Records/s", "CPU µs/record", "Rate ÷ no meters", "CPU ÷ no meters")
			for i, build := range builds {
				against := func(of func(sample) float64) string {
					return spread(ratios(column(samples[i], of), column(samples[0], of)), 3)
				}
				printRow(build.name, rounded(median(column(samples[i], rate)), 3), rounded(median(column(samples[i], cpu)), 3), against(rate), against(cpu))
			}
		})
	}
}

// The edits must keep up with the source, or the benchmark would compare the binary with itself.
func TestFullTheMeterlessBuildMeasuresNothing(t *testing.T) {
	tp := newTopic(t, load{records: 100})
	w := startWorker(t, edited(t, withoutMeters...))
	w.connect(t, tp, newFakeStore(t, tp, 0), nil)
	var scrape []byte
	testenv.Eventually(t, waitTimeout, func() error {
		scrape = w.mustCall(t, http.MethodGet, "/metrics", nil)
		if !regexp.MustCompile(`outcome="stored"\} [1-9]`).Match(scrape) {
			return fmt.Errorf("nothing is stored:\n%s", scrape)
		}
		return nil
	})
	require.NotRegexp(t, `(?m)^vecsink_(stage|delay|blocked)\S* (0\.|[1-9])`, string(scrape))
}
