//go:build full

package chaos

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/internal/wake"
	"vecsink/test/embeddingtest"
	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

// A fault is one way to hurt a rig. Two may overlap unless they need the same part.
type fault struct {
	name  string
	needs parts
	// applies says in which setups it can happen. Nil means all.
	applies func(setup) bool
	// restarts is set if it restarts the server that it needs.
	restarts bool
	// inject returns once the fault has taken hold. heal is nil for one that is over by then.
	inject func(r *rig) (heal func())
}

type parts uint8

const (
	theWorkers parts = 1 << iota
	theBroker
	theStore
	theRegistry
	theEmbedder

	theRestAPI = theWorkers | theBroker
	// alone is for a fault that holds requests back, and must not last beyond the window for late writes.
	alone = ^parts(0)
)

// separateBroker is false for the Kafka sink, where the store's faults are those of the broker.
func separateBroker(s setup) bool { return s.kind != kafkaSink }

// unlessOnRealKafka is for what only the embedded broker can be scripted to do.
func unlessOnRealKafka(s setup) bool { return !s.realKafka }

var (
	killWithLateWrites = fault{name: "worker killed, its writes land late", needs: theWorkers | theStore, inject: func(r *rig) func() {
		defer r.delayWrites(4, r.session+2*time.Second, write.leaveWaiting)()
		for range len(r.workers) - 1 {
			r.killWorker()
		}
		r.addWorker()
		return nil
	}}
	lateAfterError = fault{name: "write lands after a gateway timeout", needs: theStore, inject: func(r *rig) func() {
		return r.delayWrites(4, 2*time.Second, func(w write) { w.answer(http.StatusGatewayTimeout) })
	}}
	// The worker wakes with retries due, long after its successor has stopped repairing.
	freezeWithRetries = fault{name: "worker frozen past the window, with writes to retry", needs: theWorkers | theStore, inject: func(r *rig) func() {
		heal := r.gateway.mishandle(func(w write) { w.answer(http.StatusTooManyRequests) })
		time.Sleep(time.Second)
		wake := r.freezeWorker()
		heal()
		time.Sleep(r.session + r.window + time.Second)
		return wake
	}}
	killStore = fault{
		name: "store killed", needs: theStore, restarts: true,
		applies: func(s setup) bool { return separateBroker(s) || s.realKafka },
		inject:  (*rig).killStoreMidBatch,
	}
	readOnly = fault{
		name: "store refuses writes", needs: theStore,
		applies: func(s setup) bool { return separateBroker(s) || !s.realKafka },
		inject:  func(r *rig) func() { return r.store.refuseWrites() },
	}
)

var faults = []fault{
	{name: "worker killed", needs: theWorkers, inject: func(r *rig) func() {
		r.killWorker()
		r.addWorker()
		return nil
	}},
	killWithLateWrites,
	{name: "worker frozen past its session", needs: theWorkers, inject: func(r *rig) func() {
		wake := r.freezeWorker()
		time.Sleep(r.session)
		return wake
	}},
	freezeWithRetries,
	{name: "worker added, and one stopped", needs: theRestAPI, inject: func(r *rig) func() {
		r.addWorker()
		return func() {
			w := r.anyWorker()
			r.forget(w)
			w.Signal(syscall.SIGTERM)
			require.NoError(r.t, w.Exit())
		}
	}},

	{name: "broker restarted", needs: theBroker, restarts: true, applies: separateBroker, inject: func(r *rig) func() {
		r.broker.stop()
		return r.broker.start
	}},
	{
		name: "broker killed", needs: theBroker, restarts: true,
		applies: func(s setup) bool { return separateBroker(s) && s.realKafka },
		inject: func(r *rig) func() {
			r.broker.kill()
			return r.broker.start
		},
	},
	{name: "broker's connections cut", needs: theBroker, applies: separateBroker, inject: func(r *rig) func() { return cut(r.broker.path().network) }},
	{name: "broker's connections delayed", needs: theBroker, applies: separateBroker, inject: func(r *rig) func() { return delay(r.broker.path().network) }},
	{name: "dead letter topic refuses", needs: theBroker, applies: unlessOnRealKafka, inject: func(r *rig) func() { return r.broker.refuseProduce(r.deadTopic()) }},
	{name: "partition added", needs: theBroker, inject: func(r *rig) func() {
		r.addPartition()
		return nil
	}},

	{name: "store restarted", needs: theStore, restarts: true, inject: func(r *rig) func() {
		r.store.stop()
		return r.store.start
	}},
	killStore,
	{name: "store's connections cut", needs: theStore, inject: func(r *rig) func() { return cut(r.store.path().network) }},
	{name: "store's connections delayed", needs: alone, inject: func(r *rig) func() { return delay(r.store.path().network) }},
	{name: "replies lost after the write", needs: theStore, inject: func(r *rig) func() { return r.gateway.mishandle(write.apply) }},
	lateAfterError,
	{name: "write lands after the task's timeout", needs: theStore, inject: func(r *rig) func() {
		return r.delayWrites(2, r.session+2*time.Second, write.leaveWaiting)
	}},
	readOnly,
	{name: "store's key rotated", needs: theStore, applies: func(s setup) bool { return s.kind.wrongKey != "" }, inject: func(r *rig) func() {
		key := r.rotateKey()
		return func() { r.publishKey(key) }
	}},

	{name: "registry down", needs: theRegistry, inject: func(r *rig) func() { return cut(r.registryNet) }},
	{name: "embedding service down", needs: theEmbedder, applies: setup.chunked, inject: func(r *rig) func() {
		r.embedder.Set(embeddingtest.Options{Intercept: func(embeddingtest.Request) *embeddingtest.Fault {
			return &embeddingtest.Fault{Status: http.StatusServiceUnavailable, Message: "overloaded"}
		}})
		return func() { r.embedder.Set(embeddingtest.Options{Dimensions: dimensions}) }
	}},

	{name: "connector paused", needs: theRestAPI, inject: func(r *rig) func() {
		r.anyWorker().MustCall(http.MethodPut, r.route()+"/pause", nil)
		return func() { r.anyWorker().MustCall(http.MethodPut, r.route()+"/resume", nil) }
	}},
	{name: "connector restarted", needs: theRestAPI, inject: func(r *rig) func() {
		r.anyWorker().MustCall(http.MethodPost, r.route()+"/restart?includeTasks=true", nil)
		return nil
	}},
	{name: "connector reconfigured", needs: theRestAPI, inject: func(r *rig) func() {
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

func (r *rig) killWorker() {
	w := r.anyWorker()
	r.forget(w)
	w.Kill()
}

func (r *rig) freezeWorker() (wake func()) {
	w := r.anyWorker()
	w.Signal(syscall.SIGSTOP)
	return func() { w.Signal(syscall.SIGCONT) }
}

func (r *rig) addPartition() {
	admin, err := sarama.NewClusterAdmin([]string{r.kafka.Addr}, r.kafka.Config())
	require.NoError(r.t, err)
	defer admin.Close()
	require.NoError(r.t, admin.CreatePartitions(r.topic(), r.producer.partitions.Load()+1, nil, false))
	count := r.producer.partitions.Add(1)
	testenv.Eventually(r.t, testenv.Timeout, func() error { // a real broker learns of it from its controller
		if listed := len(r.ends()); listed < int(count) {
			return fmt.Errorf("the broker lists %d of %d partitions", listed, count)
		}
		return nil
	})
}

// killStoreMidBatch holds writes until there is a backlog, and kills the store when it has taken the first
// batch of that. Batches here are too small for a kill at a random time to hit one.
func (r *rig) killStoreMidBatch() (heal func()) {
	written, killed := make(chan struct{}, 1), make(chan struct{})
	release := time.Now().Add(1500 * time.Millisecond)
	stopHolding := r.gateway.mishandle(func(w write) {
		if early := time.Until(release); early > 0 {
			time.Sleep(early)
			w.pass()
			return
		}
		if !w.deletesOnly() {
			w.apply()
			wake.Signal(written)
		}
		<-killed
	})
	select {
	case <-written:
	case <-time.After(3 * time.Second): // another fault may keep writes from coming
	}
	r.store.kill()
	close(killed)
	stopHolding()
	return r.store.start
}

// delayWrites makes the next few writes land late, and lets meanwhile deal with their clients.
// It waits for them a little, as another fault may keep them from coming.
func (r *rig) delayWrites(count int64, delay time.Duration, meanwhile func(write)) (heal func()) {
	var seen atomic.Int64
	heal = r.gateway.mishandle(func(w write) {
		if seen.Add(1) > count {
			w.pass()
			return
		}
		w.applyLater(delay)
		meanwhile(w)
	})
	for start := time.Now(); seen.Load() < count && time.Since(start) < 1500*time.Millisecond; {
		time.Sleep(20 * time.Millisecond)
	}
	return heal
}
