//go:build full

package chaos

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"net"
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
	"github.com/twmb/franz-go/pkg/kfake"

	"vecsink/internal/sandbox"
	"vecsink/test/embeddingtest"
	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

const (
	topic         = "items"
	deadTopic     = "items.dead"
	route         = "/connectors/items"
	group         = "connect-items"
	dimensions    = 8
	settlesWithin = 4 * time.Minute
)

// A timing is how fast a cluster notices trouble.
type timing struct {
	session, window   time.Duration
	worker, connector map[string]string
}

var (
	// hurried makes a run short.
	hurried = timing{
		session: 3 * time.Second, window: 8 * time.Second,
		worker: map[string]string{
			"session.timeout.ms": "3000", "consumer.session.timeout.ms": "3000", "rebalance.timeout.ms": "5000", "consumer.max.poll.interval.ms": "5000",
			"offset.flush.interval.ms": "200", "consumer.metadata.max.age.ms": "1000",
		},
		connector: map[string]string{"late.write.window.ms": "8000", "write.timeout.ms": "3000", "await.termination.ms": "1000", "errors.retry.delay.max.ms": "500"},
	}
	defaults = timing{session: 10 * time.Second, window: 20 * time.Second}
)

// A setup is what a run is made with.
type setup struct {
	timing
	seed   uint64
	binary string
	store  *testenv.Store
}

// Seeds take turns at the ways to write.
func (s setup) chunked() bool  { return s.seed%2 == 0 }
func (s setup) overREST() bool { return s.seed%5 == 0 }

// A rig is a cluster with one connector, and everything that it talks to. Only the test's goroutine uses it.
type rig struct {
	setup
	t          *testing.T
	random     *mathrand.Rand
	collection string

	broker     *sandbox.Broker
	brokerPort int
	brokerDir  string
	kafka      *testenv.Kafka
	gateway    *gateway
	embedder   *embeddingtest.Server
	keyFile    string
	producer   *producer

	brokerNet, storeNet, registryNet *tcpproxy.Proxy

	workers []*testenv.Worker // that are alive
	all     []*testenv.Worker
}

// newRig returns once the first records are stored, with the producer running.
func newRig(t *testing.T, s setup) *rig {
	require.NoError(t, s.store.Start(t.Context())) // a run that failed may have left it stopped
	r := &rig{
		setup: s, t: t, random: mathrand.New(mathrand.NewPCG(s.seed, 0)), collection: testenv.UniqueName(t, "Items"),
		brokerDir: t.TempDir(), keyFile: filepath.Join(t.TempDir(), "secrets.properties"),
	}
	t.Cleanup(func() { s.store.Do(t, http.MethodDelete, "/v1/schema/"+r.collection, nil) })
	ports, err := sandbox.ReservePorts()
	require.NoError(t, err)
	t.Cleanup(ports.Close)
	r.brokerPort = ports.Port(0)
	r.brokerNet = startProxy(t, fmt.Sprint("127.0.0.1:", r.brokerPort))
	r.kafka = &testenv.Kafka{Addr: r.brokerNet.Addr}
	r.startBroker()
	t.Cleanup(func() { r.broker.Close() })
	r.kafka.CreateTopic(t, topic, firstPartitions)

	r.gateway = startGateway(t, s.store)
	r.storeNet = startProxy(t, r.gateway.Listener.Addr().String())
	r.publishKey(r.rotateKey())
	registry, err := sandbox.StartRegistry(0)
	require.NoError(t, err)
	t.Cleanup(registry.Close)
	registerSchemas(registry)
	r.registryNet = startProxy(t, strings.TrimPrefix(registry.URL, "http://"))
	r.embedder = embeddingtest.Start(t, embeddingtest.Options{Dimensions: dimensions})

	r.addWorker()
	r.addWorker()
	r.configure()
	r.producer = newProducer(t, r.kafka, s.seed)
	require.NoError(t, r.producer.probe())
	r.awaitCommits(r.ends())
	r.producer.start()
	return r
}

func startProxy(t *testing.T, target string) *tcpproxy.Proxy {
	proxy, err := tcpproxy.Start(target)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// An advertised listener sends its clients through a proxy.
type advertised struct {
	net.Listener
	as net.Addr
}

func (a advertised) Addr() net.Addr { return a.as }

func (r *rig) startBroker() {
	listener, err := sandbox.Listen("the broker", r.brokerPort)
	require.NoError(r.t, err)
	proxy, err := net.ResolveTCPAddr("tcp", r.brokerNet.Addr)
	require.NoError(r.t, err)
	r.broker, err = sandbox.StartBrokerOn(advertised{listener, proxy}, kfake.DataDir(r.brokerDir))
	require.NoError(r.t, err)
}

// rotateKey makes the store take a new key, and no other.
func (r *rig) rotateKey() string {
	key := rand.Text()
	r.gateway.apiKey.Store(&key)
	return key
}

func (r *rig) publishKey(key string) {
	require.NoError(r.t, os.WriteFile(r.keyFile+".new", []byte("key="+key), 0o600))
	require.NoError(r.t, os.Rename(r.keyFile+".new", r.keyFile))
}

func launch(t *testing.T, binary, broker string, layers ...map[string]string) *testenv.Worker {
	settings := map[string]string{"bootstrap.servers": broker, "listeners": "http://127.0.0.1:0"}
	for _, layer := range layers {
		maps.Copy(settings, layer)
	}
	return testenv.LaunchWorker(t, exec.Command(binary, "worker", testenv.PropertiesFile(t, settings)))
}

func (r *rig) addWorker() {
	w := launch(r.t, r.binary, r.kafka.Addr, r.worker, map[string]string{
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
		"connector.class": "WeaviateSinkConnector", "topics": topic, "collection.mapping": r.collection,
		"weaviate.connection.url": "http://" + r.storeNet.Addr, "weaviate.grpc.url": r.storeNet.Addr,
		"weaviate.auth.scheme": "API_KEY", "weaviate.api.key": "${file:" + r.keyFile + ":key}",
		"document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true",
		"value.converter": "AvroConverter", "value.converter.schema.registry.url": "http://" + r.registryNet.Addr,
		"errors.tolerance": "all", "errors.deadletterqueue.topic.name": deadTopic, "errors.deadletterqueue.context.headers.enable": "true",
		"tasks.max": strconv.Itoa(2 + r.random.IntN(2)), "pool.size": strconv.Itoa(1 + r.random.IntN(3)), "batch.size": strconv.Itoa(3 + r.random.IntN(40)),
	}
	maps.Copy(config, r.connector)
	if r.overREST() {
		config["weaviate.grpc.url"] = ""
	}
	if r.chunked() {
		maps.Copy(config, r.embedder.Config("openai"))
		maps.Copy(config, map[string]string{"embedding.fields": "body", "chunk.size": "16", "chunk.overlap": "0", "embedding.cache.bytes": "0"})
	}
	r.anyWorker().MustCall(http.MethodPut, route+"/config", config)
}

func (r *rig) ends() map[int32]int64 { return endsOf(r.broker.Cluster) }

func endsOf(cluster *kfake.Cluster) map[int32]int64 {
	ends := map[int32]int64{}
	for _, p := range cluster.PartitionInfos(topic) {
		ends[p.Partition] = p.HighWatermark
	}
	return ends
}

// reached returns an error unless the group has committed the offsets.
func reached(cluster *kfake.Cluster, offsets map[int32]int64) error {
	info := cluster.GroupInfo(group)
	if info == nil {
		return fmt.Errorf("there is no group %s", group)
	}
	for partition, offset := range offsets {
		if commit := info.Commits[topic][partition]; commit.Offset < offset {
			return fmt.Errorf("partition %d is at %+v, short of %d, in a group that is %s with %d members", partition, commit, offset, info.State, len(info.Members))
		}
	}
	return nil
}

func (r *rig) awaitCommits(offsets map[int32]int64) {
	testenv.Eventually(r.t, settlesWithin, func() error { return reached(r.broker.Cluster, offsets) })
}

// awaitHealth returns once every task runs and has nothing to report.
func (r *rig) awaitHealth() {
	testenv.Eventually(r.t, settlesWithin, func() error {
		answer := r.workers[0].MustCall(http.MethodGet, route+"/status", nil)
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

// verdict ends the stream, and returns what is wrong once everything is committed and has landed.
func (r *rig) verdict() (findings []finding, records int) {
	r.producer.stop()
	r.gateway.late.Wait()
	var ends map[int32]int64
	for !maps.Equal(ends, r.ends()) { // the producer's requests can be late too
		ends = r.ends()
		r.awaitCommits(ends)
	}
	r.awaitHealth()
	log := r.kafka.ReadAll(r.t, topic)
	findings = check(log, r.store.Objects(r.t, r.collection), r.kafka.ReadAll(r.t, deadTopic), r.chunked())
	for _, id := range r.store.Unfindable(r.t, r.collection) {
		findings = append(findings, finding{unfindable, id})
	}
	for _, w := range r.all {
		for line := range strings.Lines(w.Log()) {
			if strings.Contains(line, "msg=failed") && !strings.Contains(line, "Unauthorized") {
				findings = append(findings, finding{failed, line})
			}
		}
	}
	return findings, len(log)
}
