//go:build full

package chaos

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"vecsink/internal/wake"
	"vecsink/test/embeddingtest"
	"vecsink/test/tcpproxy"
)

// A fault is one way to hurt a rig. Two may overlap unless they need the same part.
type fault struct {
	name  string
	needs parts
	// inject returns once the fault has taken hold. heal is nil for one that is over by then.
	inject func(r *rig) (heal func())
}

type parts uint8

const (
	workers parts = 1 << iota
	broker
	store
	registry
	embedder

	restAPI = workers | broker
	// alone is for a fault that holds requests back, and must not last beyond the window for late writes.
	alone = ^parts(0)
)

func healed() {}

var (
	killWithLateWrites = fault{"worker killed, its writes land late", workers | store, func(r *rig) func() {
		defer r.trapWrites(4, r.session+2*time.Second, leaveWaiting)()
		for range len(r.workers) - 1 {
			r.kill()
		}
		r.addWorker()
		return nil
	}}
	lateAfterError = fault{"write lands after a gateway timeout", store, func(r *rig) func() {
		return r.trapWrites(4, 2*time.Second, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) })
	}}
	// The worker wakes with retries due, long after its successor has stopped repairing.
	freezeWithRetries = fault{"worker frozen past the window, with writes to retry", workers | store, func(r *rig) func() {
		heal := r.gateway.mishandle(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
		time.Sleep(time.Second)
		wake := r.freeze()
		heal()
		time.Sleep(r.session + r.window + time.Second)
		return wake
	}}
	// Batches here are too small for a kill at a random time to hit one. So writes are held until
	// there is a backlog, and the kill comes when the store has taken the first batch of that.
	killStore = fault{"store killed", store, func(r *rig) func() {
		written, killed := make(chan struct{}, 1), make(chan struct{})
		release := time.Now().Add(1500 * time.Millisecond)
		heal := r.gateway.mishandle(func(w http.ResponseWriter, request *http.Request) {
			if early := time.Until(release); early > 0 {
				time.Sleep(early)
				r.gateway.forward.ServeHTTP(w, request)
				return
			}
			if request.Method == http.MethodPost && !strings.HasSuffix(request.URL.Path, "Delete") {
				r.gateway.forward.ServeHTTP(httptest.NewRecorder(), request)
				wake.Signal(written)
			}
			<-killed
			panic(http.ErrAbortHandler)
		})
		select {
		case <-written:
		case <-time.After(3 * time.Second): // another fault may keep writes from coming
		}
		r.store.Kill()
		close(killed)
		heal()
		return func() { require.NoError(r.t, r.store.Start(r.t.Context())) }
	}}
	readOnly = fault{"shards read-only", store, func(r *rig) func() {
		r.store.SetReadOnly(r.t, r.collection, true)
		return func() { r.store.SetReadOnly(r.t, r.collection, false) }
	}}
)

var faults = []fault{
	{"worker killed", workers, func(r *rig) func() {
		r.kill()
		r.addWorker()
		return nil
	}},
	killWithLateWrites,
	{"worker frozen past its session", workers, func(r *rig) func() {
		wake := r.freeze()
		time.Sleep(r.session)
		return wake
	}},
	freezeWithRetries,
	{"worker added, and one stopped", restAPI, func(r *rig) func() {
		r.addWorker()
		return func() {
			w := r.anyWorker()
			r.forget(w)
			w.Signal(syscall.SIGTERM)
			require.NoError(r.t, w.Exit())
		}
	}},

	{"broker restarted", broker, func(r *rig) func() {
		r.broker.Close()
		return r.startBroker
	}},
	{"broker's connections cut", broker, func(r *rig) func() { return cut(r.brokerNet) }},
	{"broker's connections delayed", broker, func(r *rig) func() { return delay(r.brokerNet) }},
	{"dead letter topic refuses", broker, func(r *rig) func() {
		return r.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: deadTopic, Err: kerr.NotEnoughReplicas, Count: -1}).Remove
	}},
	{"partition added", broker, func(r *rig) func() {
		admin, err := sarama.NewClusterAdmin([]string{r.kafka.Addr}, r.kafka.Config())
		require.NoError(r.t, err)
		defer admin.Close()
		require.NoError(r.t, admin.CreatePartitions(topic, r.producer.partitions.Load()+1, nil, false))
		r.producer.partitions.Add(1)
		return nil
	}},

	{"store restarted", store, func(r *rig) func() {
		r.store.Stop()
		return func() { require.NoError(r.t, r.store.Start(r.t.Context())) }
	}},
	killStore,
	{"store's connections cut", store, func(r *rig) func() { return cut(r.storeNet) }},
	{"store's connections delayed", alone, func(r *rig) func() { return delay(r.storeNet) }},
	{"replies lost after the write", store, func(r *rig) func() { return r.gateway.mishandle(r.gateway.loseReply) }},
	lateAfterError,
	{"write lands after the task's timeout", store, func(r *rig) func() { return r.trapWrites(2, r.session+2*time.Second, leaveWaiting) }},
	readOnly,
	{"store's key rotated", store, func(r *rig) func() {
		key := r.rotateKey()
		return func() { r.publishKey(key) }
	}},

	{"registry down", registry, func(r *rig) func() { return cut(r.registryNet) }},
	{"embedding service down", embedder, func(r *rig) func() {
		r.embedder.Set(embeddingtest.Options{Intercept: func(embeddingtest.Request) *embeddingtest.Fault {
			return &embeddingtest.Fault{Status: http.StatusServiceUnavailable, Message: "overloaded"}
		}})
		return func() { r.embedder.Set(embeddingtest.Options{Dimensions: dimensions}) }
	}},

	{"connector paused", restAPI, func(r *rig) func() {
		r.anyWorker().MustCall(http.MethodPut, route+"/pause", nil)
		return func() { r.anyWorker().MustCall(http.MethodPut, route+"/resume", nil) }
	}},
	{"connector restarted", restAPI, func(r *rig) func() {
		r.anyWorker().MustCall(http.MethodPost, route+"/restart?includeTasks=true", nil)
		return nil
	}},
	{"connector reconfigured", restAPI, func(r *rig) func() {
		r.configure()
		return nil
	}},
}

func cut(network *tcpproxy.Proxy) (heal func()) {
	network.SetDown(true)
	return func() { network.SetDown(false) }
}

func delay(network *tcpproxy.Proxy) (heal func()) {
	network.SetHeld(true)
	return func() { network.SetHeld(false) }
}

func (r *rig) kill() {
	w := r.anyWorker()
	r.forget(w)
	w.Kill()
}

func (r *rig) freeze() (wake func()) {
	w := r.anyWorker()
	w.Signal(syscall.SIGSTOP)
	return func() { w.Signal(syscall.SIGCONT) }
}

// leaveWaiting answers nothing for longer than a hurried task waits.
func leaveWaiting(_ http.ResponseWriter, r *http.Request) {
	select {
	case <-r.Context().Done():
	case <-time.After(2 * hurried.session):
	}
	panic(http.ErrAbortHandler)
}

// trapWrites makes the next few writes land late, and gives their clients the answer instead.
// It waits for them a little, as another fault may keep them from coming.
func (r *rig) trapWrites(count int64, delay time.Duration, answer http.HandlerFunc) (heal func()) {
	var trapped atomic.Int64
	heal = r.gateway.mishandle(func(w http.ResponseWriter, request *http.Request) {
		if trapped.Add(1) > count {
			r.gateway.forward.ServeHTTP(w, request)
			return
		}
		r.gateway.landLate(request, delay)
		answer(w, request)
	})
	for start := time.Now(); trapped.Load() < count && time.Since(start) < 1500*time.Millisecond; {
		time.Sleep(20 * time.Millisecond)
	}
	return heal
}

// torment injects faults one after another, a third of them while the one before still lasts.
func (r *rig) torment(choice []fault, count int) (injected []string) {
	var busy parts
	healEarlier := healed
	for len(injected) < count {
		f := choice[r.random.IntN(len(choice))]
		if f.needs == embedder && !r.chunked() && len(choice) > 1 {
			continue
		}
		if f.needs&busy != 0 {
			healEarlier()
			healEarlier = healed
		}
		r.t.Logf("%s %s", time.Now().UTC().Format("15:04:05.000"), f.name)
		heal := f.inject(r)
		if heal == nil {
			heal = healed
		}
		injected = append(injected, f.name)
		time.Sleep(r.upTo(500*time.Millisecond, hurried.session+time.Second))
		healEarlier()
		healEarlier, busy = heal, f.needs
		if r.random.IntN(3) > 0 || f.needs == alone {
			heal()
			healEarlier, busy = healed, 0
			time.Sleep(r.upTo(0, 2*time.Second))
		}
	}
	healEarlier()
	time.Sleep(time.Second)
	return injected
}

func (r *rig) upTo(least, most time.Duration) time.Duration {
	return least + time.Duration(r.random.Int64N(int64(most-least)))
}

// slowToStart is Weaviate's default. It then serves gRPC for a while before it knows its collections.
const slowToStart = "RAFT_TIMEOUTS_MULTIPLIER=5"
