//go:build full

package testenv

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
)

// Arguments: the broker's listeners, the controller's address, the data folder, and the listeners' protocols.
const serverProperties = `process.roles=broker,controller
node.id=1
listeners=%[1]s,CONTROLLER://%[2]s
advertised.listeners=%[1]s
listener.security.protocol.map=%[4]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=100
log.retention.ms=-1
`

var realKafkaAddr = shared(func() (string, error) {
	_, addrs, err := startKafka(KafkaOptions{}, onExit)
	return addrs[plaintext], err
})

const plaintext, controllerListener = "PLAINTEXT", "CONTROLLER"

// KafkaOptions add to the setup of a real broker.
type KafkaOptions struct {
	// Listeners holds the security protocols of up to five more listeners, by name.
	Listeners map[string]string
	// Properties are more lines for server.properties.
	Properties string
	// FormatArgs are more arguments for formatting the storage, such as --add-scram.
	FormatArgs []string
	// CPUs, if set, holds the broker to a list of cores, on Linux.
	CPUs string
	// Advertise, if set, takes the plaintext listener's address and returns the one that clients are to use, such as a proxy's.
	Advertise func(listening string) string
	// QuickStart makes the broker start with less work, and slower afterwards.
	QuickStart bool

	// For a broker that joins another: its ID, and that one's controller.
	node       int
	controller string
}

// NewRealKafkaCluster starts an Apache Kafka of several brokers for this test alone.
func NewRealKafkaCluster(t testing.TB, brokers int, options KafkaOptions) *Kafka {
	t.Helper()
	kafka, addrs := NewRealKafka(t, options)
	for options.node, options.controller = 2, addrs[controllerListener]; options.node <= brokers; options.node++ {
		NewRealKafka(t, options)
	}
	return kafka
}

// NewRealKafka starts an Apache Kafka for this test alone, and also returns each
// listener's address. The helpers use a plaintext one.
func NewRealKafka(t testing.TB, options KafkaOptions) (kafka *Kafka, addrs map[string]string) {
	t.Helper()
	kafka, addrs, err := startKafka(options, t.Cleanup)
	require.NoError(t, err)
	return kafka, addrs
}

// RealKafka returns the one-node Apache Kafka that all tests of the binary
// share. Name topics and groups with [UniqueName].
func RealKafka(t testing.TB) *Kafka {
	t.Helper()
	return &Kafka{Addr: realKafkaAddr(t)}
}

func startKafka(options KafkaOptions, cleanUp func(func())) (kafka *Kafka, addrs map[string]string, err error) {
	classpath, err := loadClasspath()
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp("", "vecsink-kafka-")
	if err != nil {
		return nil, nil, err
	}
	cleanUp(func() { _ = os.RemoveAll(dir) })
	ports, err := sandbox.ReservePorts()
	if err != nil {
		return nil, nil, err
	}
	cleanUp(ports.Close)

	addr := fmt.Sprintf("127.0.0.1:%d", ports.Port(0))
	controller := cmp.Or(options.controller, fmt.Sprintf("127.0.0.1:%d", ports.Port(1)))
	addrs = map[string]string{plaintext: addr, controllerListener: controller}
	listeners, protocols := plaintext+"://"+addr, "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT"
	for name, protocol := range options.Listeners {
		addrs[name] = fmt.Sprintf("127.0.0.1:%d", ports.Port(len(addrs)))
		listeners, protocols = listeners+","+name+"://"+addrs[name], protocols+","+name+":"+protocol
	}
	properties := fmt.Sprintf(serverProperties, listeners, controller, filepath.Join(dir, "data"), protocols) + options.Properties
	if options.node > 1 { // later lines win
		properties += fmt.Sprintf("\nprocess.roles=broker\nnode.id=%d\nlisteners=%s\n", options.node, listeners)
	}
	if options.Advertise != nil {
		addrs[plaintext] = options.Advertise(addr)
		properties += fmt.Sprintf("\nadvertised.listeners=%s\n", strings.Replace(listeners, addr, addrs[plaintext], 1))
	}
	config := filepath.Join(dir, "server.properties")
	if err := os.WriteFile(config, []byte(properties), 0o644); err != nil {
		return nil, nil, err
	}
	jvmFlags := []string{"-Xmx1g", "-Dlog4j2.level=WARN", "-cp", classpath}
	if options.QuickStart {
		jvmFlags = append(jvmFlags, strings.Fields(quickStart)...)
	}
	java := func(args ...string) *exec.Cmd {
		return commandOn(options.CPUs, "java", slices.Concat(jvmFlags, args)...)
	}
	format := append([]string{"kafka.tools.StorageTool", "format", "--cluster-id", "dmVjc2luay10ZXN0LWVudg", "--config", config}, options.FormatArgs...)
	if output, err := java(format...).CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("format Kafka's storage (it needs Java 17 or later): %w\n%s", err, output)
	}

	server := &Server{
		name: "Kafka", logPath: filepath.Join(dir, "kafka.log"), shutdown: syscall.SIGTERM,
		command: func() *exec.Cmd { return java("kafka.Kafka", config) },
		ready:   func() error { return pingKafka(addr) },
	}
	cleanUp(server.Kill)
	return &Kafka{Addr: addrs[plaintext], Server: server, dataDir: filepath.Join(dir, "data")}, addrs, server.Start()
}

// Crash kills a broker of [NewRealKafka], calls whileDown with its data folder, and returns once it serves again.
func (k *Kafka) Crash(whileDown func(dataDir string)) error {
	k.Server.Kill()
	whileDown(k.dataDir)
	return k.Server.Start()
}

func pingKafka(addr string) error {
	config := (&Kafka{}).Config()
	config.Metadata.Retry.Max = 0
	client, err := sarama.NewClient([]string{addr}, config)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Controller()
	return err
}
