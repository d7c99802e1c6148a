//go:build full

package chaos

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
	"vecsink/test/embeddingtest"
	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

const (
	dimensions = 8
	// catchUpTimeout bounds the wait for a connector to recover, on a machine that may be very busy.
	catchUpTimeout = 4 * time.Minute
)

// A stream is the name of a connector and of its topic. Each run has its own, as runs share brokers.
type stream string

func (s stream) topic() string     { return string(s) }
func (s stream) deadTopic() string { return string(s) + ".dead" }
func (s stream) group() string     { return "connect-" + string(s) }
func (s stream) route() string     { return "/connectors/" + string(s) }

// A rig is a cluster with one connector, and everything that it talks to. Only the test's goroutine uses it.
type rig struct {
	setup
	stream
	t          *testing.T
	servers    *servers
	binary     string
	random     *mathrand.Rand
	collection string

	broker      broker
	kafka       *testenv.Kafka
	store       store
	gateway     *gateway // the store's
	registryNet *tcpproxy.Proxy
	embedder    *embeddingtest.Server
	keyFile     string
	cacheDir    string
	producer    *producer

	workers []*testenv.Worker // that are alive
	all     []*testenv.Worker

	timeline []string
}

// newRig returns once the first records are stored, with the producer running.
func newRig(t *testing.T, shared *servers, binary string, s setup) *rig {
	r := &rig{
		setup: s, stream: stream(testenv.UniqueName(t, "items")), t: t, servers: shared, binary: binary, random: mathrand.New(mathrand.NewPCG(s.seed, 0)),
		collection: testenv.UniqueName(t, outputPrefix), keyFile: filepath.Join(t.TempDir(), "secrets.properties"), cacheDir: t.TempDir(),
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("what was done:\n" + strings.Join(r.timeline, "\n"))
		}
	})
	if s.realKafka {
		r.broker = openRealBroker(r)
	} else {
		r.broker = openEmbeddedBroker(r)
	}
	r.kafka = r.broker.client()
	r.kafka.CreateTopic(t, r.topic(), firstPartitions)

	r.store = s.kind.open(r)
	r.gateway = r.store.path().gateway
	r.publishKey(r.rotateKey())
	registry, err := sandbox.StartRegistry(0)
	require.NoError(t, err)
	t.Cleanup(registry.Close)
	registerSchemas(registry, r.topic(), s.kind.misfit)
	r.registryNet = startProxy(t, strings.TrimPrefix(registry.URL, "http://"))
	r.embedder = embeddingtest.Start(t, embeddingtest.Options{Dimensions: dimensions})

	r.addWorker()
	r.addWorker()
	r.configure()
	r.producer = newProducer(r)
	require.NoError(t, r.producer.probe())
	r.awaitCommits(r.ends())
	r.producer.start()
	return r
}

func startProxy(t testing.TB, target string) *tcpproxy.Proxy {
	proxy, err := tcpproxy.Start(target)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// rotateKey makes the store take a new key, and no other.
func (r *rig) rotateKey() string {
	key := rand.Text()
	r.store.acceptOnly(key)
	return key
}

func (r *rig) publishKey(key string) {
	require.NoError(r.t, os.WriteFile(r.keyFile+".new", []byte("key="+key), 0o600))
	require.NoError(r.t, os.Rename(r.keyFile+".new", r.keyFile))
}

// keyReference is how a config names the key that was published last.
func (r *rig) keyReference() string { return "${file:" + r.keyFile + ":key}" }

func launch(t *testing.T, binary, cacheDir, broker string, layers ...map[string]string) *testenv.Worker {
	settings := map[string]string{"bootstrap.servers": broker, "listeners": "http://127.0.0.1:0"}
	for _, layer := range layers {
		maps.Copy(settings, layer)
	}
	cmd := exec.Command(binary, "worker", testenv.PropertiesFile(t, settings))
	cmd.Env = append(os.Environ(), "VECSINK_CACHE_DIR="+cacheDir)
	return testenv.LaunchWorker(t, cmd)
}

func (r *rig) addWorker() {
	w := launch(r.t, r.binary, r.cacheDir, r.kafka.Addr, r.worker, map[string]string{
		"group.id":         "workers-" + r.topic(),
		"config.providers": "file", "config.providers.file.class": "FileConfigProvider", "config.providers.file.param.allowed.paths": filepath.Dir(r.keyFile),
	})
	r.workers, r.all = append(r.workers, w), append(r.all, w)
}

func (r *rig) anyWorker() *testenv.Worker { return r.workers[r.random.IntN(len(r.workers))] }

func (r *rig) forget(w *testenv.Worker) {
	r.workers = slices.DeleteFunc(r.workers, func(other *testenv.Worker) bool { return other == w })
}

// configure creates the connector, or gives it other tasks and batches.
func (r *rig) configure() {
	config := map[string]string{
		"topics": r.topic(), "collection.mapping": r.collection, "document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true",
		"value.converter": "AvroConverter", "value.converter.schema.registry.url": "http://" + r.registryNet.Addr,
		"errors.tolerance": "all", "errors.deadletterqueue.topic.name": r.deadTopic(), "errors.deadletterqueue.context.headers.enable": "true",
		"tasks.max": strconv.Itoa(2 + r.random.IntN(2)), "pool.size": strconv.Itoa(1 + r.random.IntN(3)), "batch.size": strconv.Itoa(3 + r.random.IntN(40)),
	}
	maps.Copy(config, r.store.config())
	maps.Copy(config, r.connector)
	if r.chunked() {
		maps.Copy(config, r.embedder.Config("openai"))
		maps.Copy(config, map[string]string{"embedding.fields": "body", "chunk.size": "16", "chunk.overlap": "0", "embedding.cache.bytes": "0"})
	} else {
		maps.Copy(config, map[string]string{"vector.strategy": "FieldVectorStrategy", "vector.field.name": "point"})
	}
	r.anyWorker().MustCall(http.MethodPut, r.route()+"/config", config)
}

func (r *rig) ends() map[int32]int64 { return r.kafka.Ends(r.t, r.topic()) }

// awaitCommits returns once the stream's group has committed the offsets.
func (s stream) awaitCommits(t *testing.T, kafka *testenv.Kafka, offsets map[int32]int64) {
	testenv.Eventually(t, catchUpTimeout, func() error {
		committed := kafka.Committed(t, s.group(), s.topic())
		for partition, offset := range offsets {
			if committed[partition] < offset {
				return fmt.Errorf("the committed offsets are %v, short of %v", committed, offsets)
			}
		}
		return nil
	})
}

func (r *rig) awaitCommits(offsets map[int32]int64) { r.stream.awaitCommits(r.t, r.kafka, offsets) }

// awaitHealth returns once every task runs and has nothing to report.
func (r *rig) awaitHealth() {
	testenv.Eventually(r.t, catchUpTimeout, func() error {
		answer := r.workers[0].MustCall(http.MethodGet, r.route()+"/status", nil)
		var status struct {
			Tasks []struct{ State, Trace string }
		}
		require.NoError(r.t, json.Unmarshal(answer, &status))
		for _, task := range status.Tasks {
			if task.State != "RUNNING" || task.Trace != "" {
				return fmt.Errorf("the status is %s", answer)
			}
		}
		return nil
	})
}

// finish ends the stream, and returns what is wrong once everything is committed and has landed.
func (r *rig) finish() (findings []finding, records int) {
	r.producer.stop()
	r.gateway.late.Wait()
	var ends map[int32]int64
	for !maps.Equal(ends, r.ends()) { // the producer's requests can be late too
		ends = r.ends()
		r.awaitCommits(ends)
	}
	r.awaitHealth()
	log := r.kafka.ReadAll(r.t, r.topic())
	findings = check(log, r.store.objects(), r.kafka.ReadAll(r.t, r.deadTopic()), r.setup)
	for _, id := range r.store.unfindable() {
		findings = append(findings, finding{unfindable, id})
	}
	return append(findings, r.failedTasks()...), len(log)
}

// failedTasks returns the failures in the workers' logs, but for those that a revoked key must cause.
func (r *rig) failedTasks() (findings []finding) {
	for _, w := range r.all {
		for line := range strings.Lines(w.Log()) {
			revoked := r.kind.wrongKey != "" && strings.Contains(line, r.kind.wrongKey)
			if strings.Contains(line, "msg=failed") && !revoked {
				findings = append(findings, finding{failed, line})
			}
		}
	}
	return findings
}
