//go:build full

package bench

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
	"vecsink/test/workload"
)

// A scenario is a load and a kind of store.
type scenario struct {
	name string
	// best is the peer's settings that -search last found, as the report writes them.
	best string
	load
	tasks   int           // for vecsink, if not its default
	latency time.Duration // of the fake store
	index   string        // of real Weaviate; empty for the fake store
	oneCore bool          // holds real Weaviate to one core, and measures its ceiling
}

var (
	json384 = workload.Shape{Dimensions: 384}

	scenarios = []scenario{
		{name: "JSON 384", best: "2000/4/1/10000", load: load{Shape: json384, records: 200_000}},
		{name: "JSON 1536 from Python", best: "2000/4/1/2000", load: load{Shape: workload.Shape{Format: workload.PythonJSON, Dimensions: 1536}, records: 20_000}},
		{name: "Avro 384", best: "2000/16/1/10000", load: load{Shape: workload.Shape{Format: workload.Avro, Dimensions: 384}, records: 300_000}},
		{name: "Protobuf 384", best: "2000/16/1/10000", load: load{Shape: workload.Shape{Format: workload.Protobuf, Dimensions: 384}, records: 300_000}},
		{name: "small, no vector", best: "2000/4/1/10000", load: load{records: 800_000}},
		{name: "50 KB documents", best: "100/16/1/500", load: load{Shape: workload.Shape{BodyBytes: 50_000}, records: 20_000}},
		{name: "200 fields", best: "100/16/1/500", load: load{Shape: workload.Shape{Extra: 196}, records: 60_000}},
		{name: "10 hot keys", best: "2000/1/1/2000", load: load{Shape: json384, records: 100_000, hotKeys: 10}},
		{name: "30% deletes", best: "2000/16/1/10000", load: load{Shape: json384, records: 100_000, deletes: 30}},
		{name: "12 partitions", best: "500/4/4/10000", load: load{Shape: json384, records: 200_000, partitions: 12}},
		{name: "12 partitions, 4 tasks", best: "500/4/4/2000", load: load{Shape: json384, records: 200_000, partitions: 12}, tasks: 4},
		{name: "20 ms store", best: "2000/4/1/10000", load: load{Shape: json384, records: 100_000}, latency: 20 * time.Millisecond},
		{name: "20 ms store, small", best: "2000/16/1/10000", load: load{records: 500_000}, latency: 20 * time.Millisecond},
		{name: "Weaviate, 30% deletes", best: "2000/16/1/10000", load: load{Shape: json384, records: 50_000, deletes: 30}, index: "flat"},
		{name: "Weaviate flat, one core", best: "2000/1/1/10000", load: load{Shape: json384, records: 200_000}, index: "flat", oneCore: true},
		{name: "Weaviate HNSW, one core", best: "2000/16/1/2000", load: load{Shape: json384, records: 8000}, index: "hnsw", oneCore: true},
	}
)

func BenchmarkThroughput(b *testing.B) {
	for _, s := range scenarios {
		b.Run(s.name, func(b *testing.B) {
			s.records = int(float64(s.records) * *scale)
			measured := s.measure(b)
			measured.print() // as progress; the whole table follows
			results.rows = append(results.rows, measured)
		})
	}
}

// The benchmark itself is run at a small size, so that it cannot rot unseen.
func TestFullTheBenchmarkRuns(t *testing.T) {
	*rounds = 1
	for _, s := range []scenario{
		{load: load{Shape: workload.Shape{Format: workload.Avro, Dimensions: 4}, records: 2000, deletes: 30}},
		{load: load{Shape: json384, records: 2000}, index: "flat", oneCore: true},
	} {
		r := s.measure(t)
		require.Positive(t, r.ours[0].rate)
		require.Equal(t, s.oneCore, len(r.ceiling) == 1)
	}
}

// A contender is one of the things that take turns.
type contender struct {
	samples *[]sample
	run     func() sample
}

func (s scenario) measure(t testing.TB) row {
	tp := newTopic(t, s.load)
	newStore := func(tp *topic) store { return newFakeStore(t, tp, s.latency) }
	var server *testenv.Store
	if s.index != "" {
		var env []string
		if s.oneCore {
			env = []string{"GOMAXPROCS=1"}
		}
		server = testenv.NewWeaviate(t, env...)
		newStore = func(tp *topic) store { return newRealStore(t, server, tp, s.index) }
	}
	running := func(w *worker, tp *topic, settings map[string]string) func() sample {
		return func() sample {
			result, ok := w.stream(t, tp, newStore(tp), settings, waitTimeout)
			require.True(t, ok, "the store did not end equal to the topic with %v:\n%s", settings, sandbox.LogTail(w.logPath))
			return result
		}
	}

	r := row{name: s.name}
	ours := map[string]string{}
	if s.tasks > 0 {
		ours["tasks.max"] = fmt.Sprint(s.tasks)
	}
	contenders := []contender{{&r.ours, running(startWorker(t, vecsink), tp, ours)}}
	if s.oneCore {
		contenders = append(contenders, contender{&r.ceiling, s.bestCeiling(t, server, tp)})
	}
	if *peerPath != "" {
		trial := s.load
		trial.records = max(1, trial.records/5)
		trialTopic := newTopic(t, trial)
		if best, found := s.tunePeer(t, trialTopic, newStore); found {
			// A new JVM, so that the search's worst settings leave no grown heap behind.
			w := startWorker(t, peer)
			warmUp(t, w, trialTopic, newStore, best)
			r.settings = best
			untuned := trialTopic // with its defaults, some whole topics would take minutes
			if s.index != "" {    // real Weaviate's rate depends on what it holds, and on the heap that the last run left it
				untuned = tp
			}
			contenders = append(contenders, contender{&r.tuned, running(w, tp, best)}, contender{&r.untuned, running(w, untuned, nil)})
		}
	}
	if server != nil {
		contenders[0].run() // Weaviate is slower while its heap first grows, whoever writes
	}
	for round := range *rounds {
		for i := range contenders {
			c := contenders[(round+i)%len(contenders)] // none is always first
			*c.samples = append(*c.samples, c.run())
		}
	}
	return r
}

// bestCeiling tries batch sizes on a part of the records, and returns a run with the fastest.
func (s scenario) bestCeiling(t testing.TB, server *testenv.Store, tp *topic) func() sample {
	part := *tp
	part.records = max(1, tp.records/5)
	part.lastID, part.want = idOf(part.records-1), map[string]int{}
	for seq := range part.records {
		part.want[idOf(seq)] = seq
	}
	var best [2]int
	var fastest float64
	for _, c := range [][2]int{{100, 4}, {500, 2}, {1000, 4}} {
		if rate := newRealStore(t, server, &part, s.index).ceiling(t, readyMade(t, &part, c[0]), c[1]).rate; rate > fastest {
			best, fastest = c, rate
		}
	}
	requests := readyMade(t, tp, best[0])
	return func() sample { return newRealStore(t, server, tp, s.index).ceiling(t, requests, best[1]) }
}

// warmUp gives the JIT compiler at least two runs and ten seconds.
func warmUp(t testing.TB, w *worker, tp *topic, newStore func(*topic) store, settings map[string]string) {
	for runs, start := 0, time.Now(); runs < 2 || time.Since(start) < 10*time.Second; runs++ {
		_, ok := w.stream(t, tp, newStore(tp), settings, waitTimeout)
		require.True(t, ok, "the peer did not finish with %v:\n%s", settings, sandbox.LogTail(w.logPath))
	}
}

// tunePeer changes one setting at a time, and keeps what is faster and leaves the right
// objects. It finds nothing if the peer lacks the topic's converter.
func (s scenario) tunePeer(t testing.TB, tp *topic, newStore func(*topic) store) (best map[string]string, found bool) {
	w := startWorker(t, peer)
	defer func() { w.Kill() }()
	if plugins := w.mustCall(t, http.MethodGet, "/connector-plugins?connectorsOnly=false", nil); !strings.Contains(string(plugins), tp.Config("")["value.converter"]) {
		return nil, false
	}
	const pollRecords = "consumer.override.max.poll.records"
	settingsOf := func(text string) map[string]string {
		values := strings.Split(text, "/")
		return map[string]string{"batch.size": values[0], "pool.size": values[1], "tasks.max": values[2], pollRecords: values[3]}
	}
	if !*search {
		return settingsOf(s.best), true
	}
	best = settingsOf("500/1/1/2000")
	warmUp(t, w, tp, newStore, best)
	start := time.Now()
	fastest, _ := w.stream(t, tp, newStore(tp), best, waitTimeout)
	limit := 5*time.Second + 3*time.Since(start)

	choices := [][]string{{"pool.size", "4", "16"}, {"batch.size", "100", "2000"}, {pollRecords, "500", "10000"}}
	if tp.hotKeys > 0 {
		choices = choices[1:] // its pool keeps no order, so it would be right only by luck
	}
	if tp.partitions > 1 {
		choices = append(choices, []string{"tasks.max", "2", "4"})
	}
	for _, choice := range choices {
		for _, value := range choice[1:] {
			settings := maps.Clone(best)
			settings[choice[0]] = value
			if result, ok := w.stream(t, tp, newStore(tp), settings, limit); !ok {
				w.Kill() // it may be out of memory
				w = startWorker(t, peer)
				warmUp(t, w, tp, newStore, best)
			} else if result.rate > fastest.rate {
				best, fastest = settings, result
			}
		}
	}
	return best, true
}
