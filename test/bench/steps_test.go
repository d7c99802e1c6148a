//go:build full

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/record"
	"vecsink/test/testenv"
	"vecsink/test/workload"
	"vecsink/transforms/steps"
)

// A prose writer makes documents of made-up words, as frequent as words are in real text.
type prose struct {
	random *rand.Rand
	ranks  *rand.Zipf
	names  int // in the list that its documents mention
	count  int64
}

func newProse(names int) *prose {
	random := rand.New(rand.NewPCG(1, 1))
	return &prose{random: random, ranks: rand.NewZipf(random, 1.1, 3, 50_000), names: names}
}

func appendWord(b []byte, n int) []byte {
	for n++; n > 0; n /= 100 {
		b = append(b, "bcdfghjklmnprstvwxyz"[n%100/5], "aeiou"[n%5])
	}
	return b
}

// appendName gives a thousand names each first word, and every name a second of its own.
func appendName(b []byte, n int) []byte {
	return appendWord(append(appendWord(append(b, 'Q'), n%1000), " Q"...), n)
}

// poll returns as many documents as a task takes at once. One word in 50 is a name of the list.
func (p *prose) poll(size int) []*record.Record {
	records := make([]*record.Record, min(2000, (1<<20)/size+1))
	for i := range records {
		text := make([]byte, 0, size+32)
		for len(text) < size {
			if p.random.IntN(50) == 0 {
				text = append(appendName(text, p.random.IntN(p.names)), ' ')
			}
			text = append(appendWord(text, int(p.ranks.Uint64())), ' ')
		}
		p.count++
		records[i] = &record.Record{
			Origin: &record.Message{Topic: "documents", Offset: p.count}, Topic: "documents", Key: record.Int(p.count),
			Value: record.Struct([]record.Field{{Name: "text", Value: record.String(record.Alias(text))}, {Name: "price", Value: record.Number("19.99")}}),
		}
	}
	return records
}

func nameList(t testing.TB, count int) string {
	list := []byte("id,type,name\n")
	for n := range count {
		list = append(appendName(fmt.Appendf(list, "e%d,%s,", n, []string{"person", "organization"}[n%2]), n), '\n')
	}
	path := filepath.Join(t.TempDir(), "names.csv")
	require.NoError(t, os.WriteFile(path, list, 0o600))
	return path
}

// An openStep is a step outside a task, with what opening it took.
type openStep struct {
	connector.Transform
	close   func()
	took    time.Duration
	opening uint64 // the live heap before
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (s openStep) megabytes() float64 { return (float64(liveHeap()) - float64(s.opening)) / 1e6 }

func newOpenStep(t testing.TB, class string, config map[string]string) openStep {
	p := configparser.New(config)
	p.Host.Folders = []string{os.TempDir()}
	if class == "Deduplicate" {
		p.Host.Kafka = map[string]string{"bootstrap.servers": testenv.RealKafka(t).Addr}
	}
	transform, _ := configparser.Build(p, steps.All(), "type", class, "")
	require.NoError(t, p.Err())
	s := openStep{Transform: transform, close: func() {}, opening: liveHeap()}
	if opener, ok := transform.(connector.Opener); ok {
		start := time.Now()
		require.NoError(t, opener.Open(context.Background()))
		s.took, s.close = time.Since(start), func() { require.NoError(t, opener.Close()) }
	}
	return s
}

// rate returns documents a second, not counting the time to write them. None may be dropped.
func (s openStep) rate(t testing.TB, p *prose, size, documents int) float64 {
	var took time.Duration
	done := 0
	for done < documents {
		records := p.poll(size)
		var verdicts []connector.Verdict
		start := time.Now()
		if batch, ok := s.Transform.(connector.BatchTransform); ok {
			verdicts = batch.ApplyAll(context.Background(), records)
		} else {
			for _, r := range records {
				keep, err := s.Apply(context.Background(), r)
				verdicts = append(verdicts, connector.Verdict{Keep: keep, Err: err})
			}
		}
		took, done = took+time.Since(start), done+len(records)
		for i, verdict := range verdicts {
			if verdict.Err != nil || !verdict.Keep || records[i].Retracted {
				require.FailNow(t, "a document was not kept", "%v", verdict.Err)
			}
		}
	}
	return float64(done) / took.Seconds()
}

func scaled(count int) int { return max(1, int(float64(count)**scale)) }

// taggingService answers after delay, and tells when it was first called.
func taggingService(t testing.TB, delay time.Duration) (url string, firstCall func() time.Time) {
	firstCall = sync.OnceValue(time.Now)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		firstCall()
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		_ = json.NewEncoder(w).Encode(map[string]string{"title": "tagged"})
	}))
	t.Cleanup(server.Close)
	return server.URL, firstCall
}

const (
	smallDocument = 2_000
	largeDocument = 200_000
)

// BenchmarkStepRates measures each step alone, as one task calls it.
func BenchmarkStepRates(b *testing.B) {
	const names = 1000
	list := nameList(b, names)
	service, _ := taggingService(b, 0)
	printHead("Step", "2 KB documents/s", "200 KB documents/s")
	for _, step := range []struct {
		name   string
		config map[string]string
	}{
		{"Where", map[string]string{"expression": `value.price > 10 and len(trim(value.text)) > 0`}},
		{"Compute", map[string]string{"expression": `{total: value.price * 3, teaser: upper(value.text[:100]), words: len(split(value.text, " "))}`}},
		{"Language", nil},
		{"Deduplicate exact", map[string]string{"state.topic": testenv.UniqueName(b, "state")}},
		{"Deduplicate at 0.8", map[string]string{"state.topic": testenv.UniqueName(b, "state"), "similarity": "0.8"}},
		{"LinkEntities", map[string]string{"list.file": list}},
		{"Keywords", map[string]string{"list.file": list}},
		{"Remote with no delay", map[string]string{"url": service}},
	} {
		s, p := newOpenStep(b, strings.Fields(step.name)[0], step.config), newProse(names)
		s.rate(b, p, smallDocument, scaled(2000))
		printRow(step.name, rounded(s.rate(b, p, smallDocument, scaled(20_000)), 3), rounded(s.rate(b, p, largeDocument, scaled(300)), 3))
		s.close()
	}
}

func BenchmarkStepMatcher(b *testing.B) {
	printHead("Names", "Seconds to load", "MB", "2 KB documents/s", "200 KB documents/s")
	for _, names := range []int{1000, scaled(1_000_000)} {
		s, p := newOpenStep(b, "LinkEntities", map[string]string{"list.file": nameList(b, names)}), newProse(names)
		printRow(fmt.Sprint(names), rounded(s.took.Seconds(), 2), rounded(s.megabytes(), 2),
			rounded(s.rate(b, p, smallDocument, scaled(50_000)), 3), rounded(s.rate(b, p, largeDocument, scaled(500)), 3))
		s.close()
	}
}

// BenchmarkStepDeduplicate fills the state with short documents, and then measures 2 KB ones.
func BenchmarkStepDeduplicate(b *testing.B) {
	printHead("Similarity", "Documents", "2 KB documents/s", "Bytes for each", "Seconds to restart")
	for _, similarity := range []string{"1", "0.8"} {
		for _, documents := range []int{scaled(100_000), scaled(1_000_000)} {
			config := map[string]string{"similarity": similarity, "state.topic": testenv.UniqueName(b, "state"), "max.documents": fmt.Sprint(max(documents, 2000))}
			s, p := newOpenStep(b, "Deduplicate", config), newProse(1000)
			s.rate(b, p, 300, documents)
			rate, bytes := s.rate(b, p, smallDocument, scaled(20_000)), s.megabytes()*1e6/float64(documents)
			s.close()
			s = newOpenStep(b, "Deduplicate", config)
			printRow(similarity, fmt.Sprint(documents), rounded(rate, 3), rounded(bytes, 3), rounded(s.took.Seconds(), 2))
			s.close()
		}
	}
}

// BenchmarkStepRemote streams one partition through a worker, from the first call until all is stored.
func BenchmarkStepRemote(b *testing.B) {
	w := startWorker(b, vecsink)
	rate := func(records int, concurrency string) float64 {
		tp := newTopic(b, load{Shape: workload.Shape{BodyBytes: smallDocument}, records: records})
		service, firstCall := taggingService(b, 50*time.Millisecond)
		to := newFakeStore(b, tp, 0)
		defer to.close(b)
		route := w.connect(b, tp, to, map[string]string{"transforms": "r", "transforms.r.type": "Remote", "transforms.r.url": service, "transforms.r.concurrency": concurrency})
		_, complete, ok := to.await(b, 2*time.Minute)
		require.True(b, ok)
		w.mustCall(b, http.MethodDelete, route, nil)
		return float64(records) / complete.Sub(firstCall()).Seconds()
	}
	serial, overlapped := rate(scaled(200), "1"), rate(scaled(20_000), "")
	printHead("One call at a time, records/s", "By default, records/s", "Ratio")
	printRow(rounded(serial, 3), rounded(overlapped, 3), rounded(overlapped/serial, 2))
}
