package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// waitTimeout bounds every wait. It is no measure of speed.
const waitTimeout = testenv.Timeout

// keys are worker or connector settings.
type keys map[string]string

func merged(layers ...keys) keys {
	all := keys{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// A process is a running vecsink command.
type process struct {
	*testenv.Process
	t *testing.T
}

func run(t *testing.T, cmd *exec.Cmd) *process { return &process{testenv.Run(t, cmd), t} }

func (p *process) log() string                      { return p.Log() }
func (p *process) awaitLog(pattern string) []string { return p.AwaitLog(pattern) }
func (p *process) exit() error                      { return p.Exit() }
func (p *process) signal(s syscall.Signal)          { p.Signal(s) }

// terminate sends SIGTERM, and expects a clean exit.
func (p *process) terminate() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	require.NoError(p.t, p.exit())
}

// A worker is a `vecsink worker` process and a client of its REST API.
type worker struct {
	*process
	url    string
	client *http.Client
	header http.Header // sent with every request
}

// workerKeys suit tests: a free port, and sessions that end soon after a kill.
func workerKeys(kafka *testenv.Kafka) keys {
	return keys{
		"bootstrap.servers": kafka.Addr, "listeners": "http://127.0.0.1:0", "offset.flush.interval.ms": "100",
		"session.timeout.ms": "6000", "consumer.session.timeout.ms": "6000", "consumer.metadata.max.age.ms": "500",
	}
}

func propertiesFile(t *testing.T, settings keys) string { return testenv.PropertiesFile(t, settings) }

func workerCommand(t *testing.T, settings keys) *exec.Cmd {
	return exec.Command(testenv.Binary(t), "worker", propertiesFile(t, settings))
}

// launchWorker returns once the command serves REST, which may be before it has reached Kafka.
func launchWorker(t *testing.T, cmd *exec.Cmd) *worker {
	t.Helper()
	w := testenv.LaunchWorker(t, cmd)
	return &worker{process: &process{w.Process, t}, url: w.URL, client: http.DefaultClient, header: http.Header{}}
}

// startWorker returns a worker that has joined its cluster.
func startWorker(t *testing.T, kafka *testenv.Kafka, extra ...keys) *worker {
	t.Helper()
	return joinWorker(t, workerCommand(t, merged(workerKeys(kafka), merged(extra...))))
}

// joinWorker is startWorker for any command. Until then, a request waits only a few seconds for the worker.
func joinWorker(t *testing.T, cmd *exec.Cmd) *worker {
	t.Helper()
	w := launchWorker(t, cmd)
	w.awaitLog("joined the cluster")
	return w
}

// request sends body, which is nil, raw text or a value to marshal.
func (w *worker) request(method, path string, body any) (*http.Response, string) {
	w.t.Helper()
	payload, raw := body.(string)
	if !raw && body != nil {
		encoded, err := json.Marshal(body)
		require.NoError(w.t, err)
		payload = string(encoded)
	}
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.url+path, strings.NewReader(payload))
	require.NoError(w.t, err)
	request.Header = w.header.Clone()
	request.Host = w.header.Get("Host")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := w.client.Do(request)
	require.NoError(w.t, err)
	answer, err := io.ReadAll(response.Body)
	require.NoError(w.t, errors.Join(err, response.Body.Close()))
	return response, string(bytes.TrimSpace(answer))
}

// expect sends a request that must get that status, and returns the answer.
func (w *worker) expect(status int, method, path string, body any) string {
	w.t.Helper()
	response, answer := w.request(method, path, body) //nolint:bodyclose // closed already
	require.Equal(w.t, status, response.StatusCode, "%s %s: %s", method, path, answer)
	return answer
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

type unitStatus struct {
	State, Trace string
	WorkerID     string `json:"worker_id"`
}

type connectorStatus struct {
	Connector unitStatus
	Tasks     []unitStatus
	Type      string
}

func (w *worker) status(name string) connectorStatus {
	w.t.Helper()
	return decode[connectorStatus](w.t, w.expect(http.StatusOK, http.MethodGet, "/connectors/"+name+"/status", nil))
}

// awaitTasks returns the status once every task is in that state, with a trace that matches the pattern.
func (w *worker) awaitTasks(name, state, tracePattern string) (status connectorStatus) {
	w.t.Helper()
	testenv.Eventually(w.t, waitTimeout, func() error {
		status = w.status(name)
		for _, task := range status.Tasks {
			if task.State != state || !regexp.MustCompile(tracePattern).MatchString(task.Trace) {
				return fmt.Errorf("want %s with a trace like %q, got %+v", state, tracePattern, task)
			}
		}
		if len(status.Tasks) == 0 {
			return errors.New("there are no tasks")
		}
		return nil
	})
	return status
}

// awaitStates waits for exactly these states, the connector's first, all reported by this worker.
func (w *worker) awaitStates(name string, want ...string) connectorStatus {
	w.t.Helper()
	var answer string
	testenv.Eventually(w.t, waitTimeout, func() error {
		_, answer = w.request(http.MethodGet, "/connectors/"+name+"/status", nil) //nolint:bodyclose // closed already
		return checkStates(w.t, answer, w.id(), want)
	})
	return decode[connectorStatus](w.t, answer)
}

func checkStates(t *testing.T, answer, workerID string, want []string) error {
	status := decode[connectorStatus](t, answer)
	isWanted := func(unit unitStatus, state string) bool { return unit.State == state && unit.WorkerID == workerID }
	if !slices.EqualFunc(append([]unitStatus{status.Connector}, status.Tasks...), want, isWanted) {
		return fmt.Errorf("want %v on %s, got %s", want, workerID, answer)
	}
	return nil
}
