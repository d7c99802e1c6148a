//go:build full

package bench

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
	"vecsink/test/workload"
)

// eachSide returns vecsink and, if it is there, the peer.
func eachSide() []side {
	if *peerPath == "" {
		return []side{vecsink}
	}
	return []side{vecsink, peer}
}

// A trickle sends single records through a connector.
type trickle struct {
	*worker
	topic    *topic
	producer sarama.SyncProducer
	arrived  chan int
	seq      int
}

func newTrickle(t testing.TB, of side) *trickle {
	tr := &trickle{worker: startWorker(t, of), topic: newTopic(t, load{Shape: json384}), arrived: make(chan int, 1<<16)}
	to := newFakeStore(t, tr.topic, 0)
	to.onObject = func(seq int) { tr.arrived <- seq }
	t.Cleanup(func() { to.close(t) })
	config := tr.topic.kafka.Config()
	config.Producer.Return.Successes = true
	var err error
	tr.producer, err = sarama.NewSyncProducer([]string{tr.topic.kafka.Addr}, config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, tr.producer.Close()) })
	tr.connect(t, tr.topic, to, nil)
	return tr
}

// send returns the time just before a new record was produced.
func (tr *trickle) send(t testing.TB) time.Time {
	tr.seq++
	message := &sarama.ProducerMessage{Topic: tr.topic.name, Key: sarama.ByteEncoder(keyOf(tr.seq)), Value: sarama.ByteEncoder(tr.topic.Value(tr.seq, 0))}
	start := time.Now()
	_, _, err := tr.producer.SendMessage(message)
	require.NoError(t, err)
	return start
}

// awaitSince returns the milliseconds from start until the last record sent is stored.
func (tr *trickle) awaitSince(t testing.TB, start time.Time) float64 {
	for timeout := time.After(waitTimeout); ; {
		select {
		case seq := <-tr.arrived:
			if seq == tr.seq {
				return time.Since(start).Seconds() * 1000
			}
		case <-timeout:
			t.Fatal("the record does not arrive")
		}
	}
}

func (tr *trickle) latencies(t testing.TB, count int, pause time.Duration) []float64 {
	times := make([]float64, count)
	for i := range times {
		time.Sleep(pause)
		times[i] = tr.awaitSince(t, tr.send(t))
	}
	slices.Sort(times)
	return times
}

// BenchmarkResponse measures a worker that has little to do.
func BenchmarkResponse(b *testing.B) {
	var trickles []*trickle
	for _, of := range eachSide() {
		tr := newTrickle(b, of)
		tr.latencies(b, 10_000, 0) // warms the JVMs, the broker's too
		trickles = append(trickles, tr)
	}
	for range *rounds {
		for i, tr := range trickles {
			times := tr.latencies(b, 1000, 5*time.Millisecond)
			results.add("One record into an idle pipeline, median, ms", i, times[len(times)/2])
			results.add("The same, 99th percentile, ms", i, times[len(times)*99/100])
		}
	}
	for range *rounds {
		const rest = 20 * time.Second
		var before []time.Duration
		for _, tr := range trickles {
			before = append(before, tr.cpu(b))
		}
		time.Sleep(rest)
		for i, tr := range trickles {
			results.add("Idle CPU, ms a second", i, (tr.cpu(b)-before[i]).Seconds()*1000/rest.Seconds())
		}
	}
	for range *rounds {
		for i, tr := range trickles {
			tr.stop()
			tr.send(b)
			tr.launch(b)
			results.add("Start to first stored record, ms", i, tr.awaitSince(b, tr.started))
			tr.awaitIdle(b)
		}
	}
}

// BenchmarkStalledStore measures vecsink's memory under a backlog that it cannot write.
func BenchmarkStalledStore(b *testing.B) {
	for _, c := range []scenario{
		{name: "200,000 records with 384 floats", load: load{Shape: json384, records: 200_000}},
		{name: "the same in 100 partitions", load: load{Shape: json384, records: 200_000, partitions: 100}},
		{name: "2,000,000 small records", load: load{records: 2_000_000}},
		{name: "1,000 records of 800 KB in 12 partitions", load: load{Shape: workload.Shape{BodyBytes: 800_000}, records: 1000, partitions: 12}},
	} {
		tp := newTopic(b, c.load)
		for range *rounds {
			w, to, release := startWorker(b, vecsink), newFakeStore(b, tp, 0), make(chan struct{})
			to.onObject = func(seq int) {
				if seq > tp.records/10 {
					<-release
				}
			}
			w.connect(b, tp, to, nil)
			time.Sleep(5 * time.Second)
			results.add("Peak MB, store stalled, "+c.name, 0, w.peakMemory(b))
			close(release)
			_, _, ok := to.await(b, waitTimeout)
			require.True(b, ok)
			w.Kill()
			to.close(b)
		}
	}
}

// BenchmarkManyConnectors restarts a worker, and waits until each connector has stored a new record.
func BenchmarkManyConnectors(b *testing.B) {
	for _, count := range []int{50, 500} {
		tr := newTrickle(b, vecsink)
		to := newFakeStore(b, tr.topic, 0)
		to.onObject = func(seq int) { tr.arrived <- seq }
		for range count - 1 {
			tr.connect(b, tr.topic, to, nil)
		}
		awaitAll := func(start time.Time) (elapsed float64) {
			for range count {
				elapsed = tr.awaitSince(b, start)
			}
			return elapsed
		}
		awaitAll(tr.send(b))
		for range *rounds {
			tr.stop()
			tr.send(b)
			tr.launch(b)
			results.add(fmt.Sprintf("%d connectors, start until all have written, ms", count), 0, awaitAll(tr.started))
			time.Sleep(3 * time.Second)
			results.add(fmt.Sprintf("%d connectors, peak MB", count), 0, tr.peakMemory(b))
			testenv.Eventually(b, waitTimeout, func() error {
				if running := strings.Count(string(tr.mustCall(b, http.MethodGet, "/connectors?expand=status", nil)), "RUNNING"); running != 2*count {
					return fmt.Errorf("%d connectors and tasks run", running)
				}
				return nil
			})
		}
		tr.Kill()
		to.close(b)
	}
}
