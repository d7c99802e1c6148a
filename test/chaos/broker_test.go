//go:build full

package chaos

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

// A broker is a Kafka of one node. It sends every client through its path, whose gateway sees the Kafka sink's writes.
type broker interface {
	process
	path() path
	client() *testenv.Kafka
	// refuseProduce answers a topic's produce requests with a retriable error.
	refuseProduce(topic string) (heal func())
}

func pathToBroker(t testing.TB, address string) path {
	gateway := serveTCP(t, address, func(request []byte) bool {
		const keyAt = 4 // after the request's length
		return len(request) > keyAt+2 && kmsg.Key(binary.BigEndian.Uint16(request[keyAt:])) == kmsg.Produce && bytes.Contains(request, []byte(outputPrefix))
	})
	return path{startProxy(t, gateway.addr), gateway}
}

// An embeddedBroker runs within the test, for one run. It can script faults, but has no process to kill.
type embeddedBroker struct {
	t       *testing.T
	port    int
	dir     string
	route   path
	cluster *sandbox.Broker
}

func openEmbeddedBroker(r *rig) broker {
	ports, err := sandbox.ReservePorts()
	require.NoError(r.t, err)
	r.t.Cleanup(ports.Close)
	b := &embeddedBroker{t: r.t, port: ports.Port(0), dir: r.t.TempDir()}
	b.route = pathToBroker(r.t, fmt.Sprint("127.0.0.1:", b.port))
	b.start()
	r.t.Cleanup(b.stop)
	return b
}

// An advertised listener sends its clients through a proxy.
type advertised struct {
	net.Listener
	as net.Addr
}

func (a advertised) Addr() net.Addr { return a.as }

func (b *embeddedBroker) start() {
	listener, err := sandbox.Listen("the broker", b.port)
	require.NoError(b.t, err)
	proxy, err := net.ResolveTCPAddr("tcp", b.route.network.Addr)
	require.NoError(b.t, err)
	b.cluster, err = sandbox.StartBrokerOn(advertised{listener, proxy}, kfake.DataDir(b.dir))
	require.NoError(b.t, err)
}

func (b *embeddedBroker) stop()                  { b.cluster.Close() }
func (b *embeddedBroker) kill()                  { b.t.Fatal("the embedded broker cannot be killed") }
func (b *embeddedBroker) path() path             { return b.route }
func (b *embeddedBroker) client() *testenv.Kafka { return &testenv.Kafka{Addr: b.route.network.Addr} }

func (b *embeddedBroker) refuseProduce(topic string) (heal func()) {
	return b.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.NotEnoughReplicas, Count: -1}).Remove
}

// A realProcess is the process of one of testenv's servers, whose failure to start fails a run.
type realProcess struct {
	t      *testing.T
	server *testenv.Server
}

func (p realProcess) start() { require.NoError(p.t, p.server.Start()) }
func (p realProcess) stop()  { p.server.Stop() }
func (p realProcess) kill()  { p.server.Kill() }

// A realBroker is Apache Kafka. Its path lasts as long as it does, since it advertises that address.
type realBroker struct {
	realProcess
	kafka *testenv.Kafka
	route path
}

// quickBroker lets a killed broker register again within seconds, and keeps an idle one from using the CPU.
const quickBroker = `broker.session.timeout.ms=4000
broker.heartbeat.interval.ms=500
log.cleaner.dedupe.buffer.size=2097152
num.io.threads=2
num.network.threads=1
`

func openRealBroker(r *rig) broker {
	b := r.servers.kafka.borrow(r, func(t testing.TB) *realBroker {
		b := &realBroker{}
		b.kafka, _ = testenv.NewRealKafka(t, testenv.KafkaOptions{QuickStart: true, Properties: quickBroker, Advertise: func(listening string) string {
			b.route = pathToBroker(t, listening)
			return b.route.network.Addr
		}})
		return b
	})
	b.realProcess = realProcess{r.t, b.kafka.Server}
	b.route.gateway.landed.Store(0)
	r.t.Cleanup(func() {
		if !r.t.Failed() {
			b.deleteTopics()
		}
	})
	return b
}

func (b *realBroker) path() path             { return b.route }
func (b *realBroker) client() *testenv.Kafka { return b.kafka }

func (b *realBroker) refuseProduce(string) func() {
	b.t.Fatal("a real broker of one node cannot be made to refuse a topic")
	return nil
}

// deleteTopics keeps the restarts of later runs short.
func (b *realBroker) deleteTopics() {
	admin, err := sarama.NewClusterAdmin([]string{b.kafka.Addr}, b.kafka.Config())
	require.NoError(b.t, err)
	defer admin.Close()
	topics, err := admin.ListTopics()
	require.NoError(b.t, err)
	for name := range topics {
		if !strings.HasPrefix(name, "__") {
			_ = admin.DeleteTopic(name) // one that stays does no harm, as each run has names of its own
		}
	}
}
