//go:build full

package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vecsink/internal/sandbox"
)

// requireRuns keeps a benchmark from rotting unseen.
func requireRuns(t *testing.T, measure func() row) {
	*rounds = 1
	r := measure()
	require.Positive(t, r.ours[0].rate)
	require.Positive(t, r.ceiling[0].rate)
}

func reportRow(r row) {
	r.print()
	results.rows = append(results.rows, r)
}

// A countedStore is complete once it holds as many records as the topic, whose keys all differ.
type countedStore struct {
	keys    map[string]string
	name    string
	records int
	count   func() int
	drop    func() error
}

func (s countedStore) config() map[string]string { return s.keys }

func (s countedStore) close(t testing.TB) { require.NoError(t, s.drop()) }

func (s countedStore) await(_ testing.TB, waitTimeout time.Duration) (first, complete time.Time, ok bool) {
	deadline := time.Now().Add(waitTimeout)
	until := func(least int, every time.Duration) time.Time {
		for s.count() < least && time.Now().Before(deadline) {
			time.Sleep(every)
		}
		return time.Now()
	}
	first, complete = until(1, 2*time.Millisecond), until(s.records, 10*time.Millisecond)
	return first, complete, s.count() == s.records
}

// A bulkLoad makes the requests that fill a store, each as the call that sends it.
type bulkLoad func(s countedStore, batchSize int) []func() error

// againstBulk lets the worker and the fastest of a few bulk loads take turns.
func againstBulk(t testing.TB, name string, tp *topic, newStore func() countedStore, bulk bulkLoad, batchSizes ...int) row {
	ceiling := func(batchSize int) sample {
		s := newStore()
		defer s.close(t)
		requests := bulk(s, batchSize)
		// Timed from here, as several large batches may be stored before a count shows the first.
		sent, start := make(chan error, 1), time.Now()
		go func() {
			var senders errgroup.Group
			senders.SetLimit(bulkSenders)
			for _, request := range requests {
				senders.Go(request)
			}
			sent <- senders.Wait()
		}()
		_, complete, ok := s.await(t, waitTimeout)
		require.NoError(t, <-sent)
		require.True(t, ok, "the ready-made batches were not all stored")
		return sample{rate: float64(tp.records) / complete.Sub(start).Seconds()}
	}
	best, fastest := 0, 0.0
	for _, batchSize := range batchSizes {
		if rate := ceiling(batchSize).rate; rate > fastest {
			best, fastest = batchSize, rate
		}
	}
	r, w := row{name: name}, startWorker(t, vecsink)
	defer w.stop()
	contenders := []contender{{&r.ceiling, func() sample { return ceiling(best) }}, {&r.ours, func() sample {
		result, ok := w.stream(t, tp, newStore(), nil, waitTimeout)
		require.True(t, ok, "the store did not end equal to the topic:\n%s", sandbox.LogTail(w.logPath))
		return result
	}}}
	for round := range *rounds {
		for i := range contenders {
			c := contenders[(round+i)%len(contenders)]
			*c.samples = append(*c.samples, c.run())
		}
	}
	return r
}

const bulkSenders = 4
