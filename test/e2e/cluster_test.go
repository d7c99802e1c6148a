package e2e

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

func (w *worker) id() string { return strings.TrimPrefix(w.url, "http://") }

// awaitSpread returns each task's worker, once the tasks run evenly on exactly these workers.
func (s *stream) awaitSpread(workers ...*worker) (owners []string) {
	s.t.Helper()
	testenv.Eventually(s.t, waitTimeout, func() error {
		load := map[string]int{}
		for _, w := range workers {
			load[w.id()] = 0
		}
		owners = nil
		status := workers[0].status(s.name)
		for _, task := range status.Tasks {
			if _, known := load[task.WorkerID]; !known || task.State != "RUNNING" {
				return fmt.Errorf("a task is elsewhere: %+v", status)
			}
			load[task.WorkerID]++
			owners = append(owners, task.WorkerID)
		}
		if loads := slices.Collect(maps.Values(load)); slices.Max(loads)-slices.Min(loads) > 1 {
			return fmt.Errorf("the load is uneven: %v", load)
		}
		return nil
	})
	return owners
}

func TestWorkersComeAndGoUnderLoad(t *testing.T) {
	t.Parallel()
	testWorkersComeAndGo(t, testenv.Broker(t))
}

// testWorkersComeAndGo kills one of three workers, adds one, and restarts each in turn.
func testWorkersComeAndGo(t *testing.T, kafka *testenv.Kafka) {
	cluster := keys{"group.id": testenv.UniqueName(t, "cluster")}
	s, h := streamOn(t, kafka, testenv.Weaviate(t), 12, cluster), newHistory()
	workers := []*worker{s.worker, startWorker(t, kafka, cluster), startWorker(t, kafka, cluster)}
	s.connect(byKey, smallBatches, keys{"tasks.max": "6"})
	owners := s.awaitSpread(workers...)
	// The embedded broker is slow to notice a member that dies in the middle of a join.
	for _, w := range workers {
		w.awaitLog(`(?s)(:\[\d+ \d+\]\].*){2}`)
	}

	// step changes the cluster while there is a backlog, and returns how many tasks moved.
	step := func(change func()) (moved int) {
		s.produce(h.next(4000)...)
		change()
		s.produce(h.next(1000)...)
		now := s.awaitSpread(workers...)
		for task := range now {
			if now[task] != owners[task] {
				moved++
			}
		}
		owners = now
		return moved
	}
	require.Equal(t, 2, step(func() {
		workers[0].signal(syscall.SIGKILL)
		workers = workers[1:]
	}))
	require.Equal(t, 2, step(func() { workers = append(workers, startWorker(t, kafka, cluster)) }))
	for range 3 {
		step(func() {
			workers[0].terminate()
			workers = append(workers[1:], startWorker(t, kafka, cluster))
		})
	}
	s.worker = workers[0]
	requireObjects(t, h.left, s.settle())
}

func TestAnyWorkerAnswersWithTheLatestWrite(t *testing.T) {
	s := newStream(t)
	workers := []*worker{s.worker, startWorker(t, s.kafka), startWorker(t, s.kafka)}
	configOn := func(w *worker) keys {
		return decode[keys](t, w.expect(http.StatusOK, http.MethodGet, s.path("/config"), nil))
	}
	s.connect(keys{"tasks.max": "3"})
	for i := range 12 {
		size := strconv.Itoa(i + 1)
		workers[i%3].expect(http.StatusOK, http.MethodPatch, s.path("/config"), keys{"batch.size": size})
		require.Equal(t, size, configOn(workers[(i+1)%3])["batch.size"])
	}

	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			n := strconv.Itoa(i + 1)
			response, answer := workers[i%3].request(http.MethodPut, s.path("/config"), s.config(keys{"batch.size": n, "tasks.max": n})) //nolint:bodyclose // closed already
			assert.Equal(t, http.StatusOK, response.StatusCode, answer)
		})
	}
	writers.Wait()
	agreed := configOn(workers[0])
	require.Equal(t, agreed["batch.size"], agreed["tasks.max"])
	for _, w := range workers {
		require.Equal(t, agreed, configOn(w))
		require.Equal(t, agreed["tasks.max"], strconv.Itoa(len(w.awaitTasks(s.name, "RUNNING", "").Tasks)))
	}
}

func TestAFailedTaskIsRestartedThroughAnotherWorker(t *testing.T) {
	s := newStream(t)
	other := startWorker(t, s.kafka)
	s.connect(keys{"collection.auto.create": "false"})
	s.produce(kv("k", `{"n": 1}`))
	if other.awaitTasks(s.name, "FAILED", "does not exist").Tasks[0].WorkerID == other.id() {
		other = s.worker
	}
	s.store.CreateCollection(t, `{"class": "`+s.collection+`"}`)
	answer := other.expect(http.StatusAccepted, http.MethodPost, s.path("/restart?includeTasks=true&onlyFailed=true"), nil)
	status := decode[connectorStatus](t, answer)
	require.Equal(t, []string{"RUNNING", "RESTARTING"}, []string{status.Connector.State, status.Tasks[0].State})
	require.NotEqual(t, "FAILED", other.status(s.name).Tasks[0].State)
	other.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(), 1)
}

// A behindProxy listener gives a proxy's address as its own, so that a broker advertises that.
type behindProxy struct {
	net.Listener
	proxy *tcpproxy.Proxy
}

func (l behindProxy) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(l.proxy.Addr))
}

func TestAWorkerCutOffFromKafkaStopsWriting(t *testing.T) {
	t.Parallel()
	var toKafka *tcpproxy.Proxy
	kafka := testenv.Broker(t, kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		listener, err := net.Listen(network, "127.0.0.1:0")
		if err == nil {
			toKafka = startProxy(t, listener.Addr().String())
		}
		return behindProxy{listener, toKafka}, err
	}))
	kafka.Addr = toKafka.Addr
	s := streamOn(t, kafka, testenv.Weaviate(t), 1, keys{"session.timeout.ms": "3000"})
	s.connect(byKey)
	s.drain(kv("a", `{"n": 1}`))

	// The task holds a record that it retries. Once the worker has given up, it must not write it.
	s.store.SetReadOnly(t, s.collection, true)
	s.produce(kv("b", `{"n": 2}`))
	s.awaitTasks(s.name, "RUNNING", "read-only")
	toKafka.SetHeld(true)
	s.awaitLog("stopping all tasks")
	s.store.SetReadOnly(t, s.collection, false)
	require.Contains(t, s.expect(http.StatusInternalServerError, http.MethodGet, "/health", nil), "unhealthy")
	require.Equal(t, "UNASSIGNED", s.status(s.name).Tasks[0].State)
	time.Sleep(4 * time.Second) // with that request's wait, more than a retry's
	require.Equal(t, 1, s.store.Count(t, s.collection))

	toKafka.SetHeld(false)
	require.Len(t, s.settle(), 2)
}
