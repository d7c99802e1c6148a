//go:build full

package bench

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

// waitTimeout bounds every wait that is no measurement.
const waitTimeout = 5 * time.Minute

// A side is one of the two programs: a way to start a worker from a properties file.
type side func(t testing.TB, properties string) *exec.Cmd

func vecsink(t testing.TB, properties string) *exec.Cmd {
	return exec.Command(testenv.PlainBinary(t), "worker", properties)
}

// peer runs with the JVM options of Kafka's own connect-distributed.sh.
func peer(t testing.TB, properties string) *exec.Cmd {
	return exec.Command("java", "-Xms256M", "-Xmx2G", "-server", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35",
		"-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxInlineLevel=15", "-Dlog4j2.level=WARN",
		"-cp", testenv.KafkaClasspath(t), "org.apache.kafka.connect.cli.ConnectDistributed", properties)
}

// A worker is a cluster of one, of either side, from the same properties.
type worker struct {
	*testenv.Worker
	side            side
	url, properties string
	logPath         string
	started         time.Time
}

func startWorker(t testing.TB, of side) *worker {
	ports, err := sandbox.ReservePorts()
	require.NoError(t, err)
	t.Cleanup(ports.Close)
	dir := t.TempDir()
	w := &worker{side: of, url: fmt.Sprint("http://127.0.0.1:", ports.Port(0)), properties: filepath.Join(dir, "worker.properties")}
	require.NoError(t, os.WriteFile(w.properties, fmt.Appendf(nil, `bootstrap.servers=%s
listeners=%s
plugin.path=%s
group.id=%[4]s
config.storage.topic=%[4]s-configs
offset.storage.topic=%[4]s-offsets
status.storage.topic=%[4]s-status
config.storage.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
offset.storage.partitions=1
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
`, testenv.RealKafka(t).Addr, w.url, *peerPath, testenv.UniqueName(t, "workers")), 0o600))
	w.launch(t)
	testenv.Eventually(t, waitTimeout, func() error {
		_, err := w.call(http.MethodGet, "/health", nil)
		return err
	})
	return w
}

// launch starts the process, the first time or after stop.
func (w *worker) launch(t testing.TB) {
	cmd := w.side(t, w.properties)
	w.started = time.Now()
	w.Worker = &testenv.Worker{Process: testenv.Run(t, cmd), URL: w.url}
	w.logPath = w.LogPath
}

func (w *worker) stop() { w.Stop(time.Minute) }

func (w *worker) call(method, path string, body any) ([]byte, error) {
	return w.Call(method, path, body)
}

// mustCall tries again, as Java workers answer 409 during a rebalance.
func (w *worker) mustCall(t testing.TB, method, path string, body any) (answer []byte) {
	testenv.Eventually(t, 30*time.Second, func() (err error) {
		answer, err = w.call(method, path, body)
		return err
	})
	return answer
}

// connect starts a new connector, which reads the topic from its beginning, and returns its route.
func (w *worker) connect(t testing.TB, tp *topic, to store, settings map[string]string) string {
	config := tp.Config(tp.registry)
	config["topics"] = tp.name
	maps.Copy(config, to.config())
	maps.Copy(config, settings)
	route := "/connectors/" + testenv.UniqueName(t, "sink")
	w.mustCall(t, http.MethodPut, route+"/config", config)
	return route
}

// A sample is one run's measures.
type sample struct {
	rate   float64 // records a second
	cpu    float64 // the worker's microseconds a record
	memory float64 // the worker's peak megabytes
}

// stream moves a whole topic into a store. ok is false if the store did not end equal to it in time.
func (w *worker) stream(t testing.TB, tp *topic, to store, settings map[string]string, limit time.Duration) (s sample, ok bool) {
	defer to.close(t)
	w.resetPeakMemory(t)
	before := w.cpu(t)
	route := w.connect(t, tp, to, settings)
	first, complete, ok := to.await(t, limit)
	records := float64(tp.records)
	s = sample{records / complete.Sub(first).Seconds(), (w.cpu(t) - before).Seconds() * 1e6 / records, w.peakMemory(t)}
	if ok {
		w.mustCall(t, http.MethodDelete, route, nil)
		w.awaitIdle(t)
	}
	return s, ok
}

// awaitIdle keeps one run's aftermath out of the next.
func (w *worker) awaitIdle(t testing.TB) {
	for range 50 {
		before := w.cpu(t)
		time.Sleep(200 * time.Millisecond)
		if w.cpu(t)-before <= 20*time.Millisecond {
			return
		}
	}
}

func proc(t testing.TB, pid int, file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	require.NoError(t, err, "the process has ended")
	return string(text)
}

func (w *worker) cpu(t testing.TB) time.Duration { return cpuOf(t, w.PID()) }

// cpuOf returns a process's user and system time so far.
func cpuOf(t testing.TB, pid int) time.Duration {
	_, stat, _ := strings.Cut(proc(t, pid, "stat"), ") ")
	fields := strings.Fields(stat)
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory returns the most resident megabytes since resetPeakMemory.
func (w *worker) peakMemory(t testing.TB) float64 {
	kibibytes, _ := strconv.ParseFloat(highWaterMark.FindStringSubmatch(proc(t, w.PID(), "status"))[1], 64)
	return kibibytes * 1024 / 1e6
}

func (w *worker) resetPeakMemory(t testing.TB) {
	require.NoError(t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", w.PID()), []byte("5"), 0))
}
