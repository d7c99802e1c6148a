//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestFullFromJavaToVecsinkAndBack(t *testing.T) {
	t.Parallel()
	t.Run("with the same worker.properties", func(t *testing.T) {
		t.Parallel()
		m := newMigration(t, nil)
		m.javaComesEarly = true
		m.run(func(settings keys) *exec.Cmd { return workerCommand(t, settings) })
	})
	t.Run("with CONNECT_ variables and a transactional config topic", func(t *testing.T) {
		t.Parallel()
		m := newMigration(t, keys{"exactly.once.source.support": "enabled"})
		m.run(func(settings keys) *exec.Cmd {
			cmd := exec.Command(testenv.Binary(t), "worker")
			cmd.Env = os.Environ()
			for key, value := range settings {
				cmd.Env = append(cmd.Env, "CONNECT_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))+"="+value)
			}
			return cmd
		})
		records := m.stateRecords("config")
		require.Greater(t, records[len(records)-1].Offset, int64(len(records)), "transaction markers take up offsets")
	})
}

// A migration has several sinks on one topic, each with a collection of its own, and a
// source that only Java can run.
type migration struct {
	t       *testing.T
	kafka   *testenv.Kafka
	store   *testenv.Store
	cluster *javaCluster

	javaComesEarly    bool // whether a Java worker is started before vecsink has left
	topic, sourceFile string
	round             int             // how often produce has run
	configs           map[string]keys // what each connector should have, by name
}

func newMigration(t *testing.T, settings keys) *migration {
	m := &migration{t: t, kafka: testenv.RealKafka(t), store: testenv.Weaviate(t), configs: map[string]keys{}}
	m.cluster = newJavaCluster(t, m.kafka, settings)
	m.topic, m.sourceFile = testenv.UniqueName(t, "Moving"), filepath.Join(t.TempDir(), "lines")
	m.kafka.CreateTopic(t, m.topic, 2)
	return m
}

func (m *migration) run(command func(settings keys) *exec.Cmd) {
	java := m.cluster.start()
	m.firstUnderJava(java)
	m.cluster.settings["rest.auth"] = "none" // and it stays there on the way back
	m.requireRefusal(command(merged(m.cluster.settings, keys{"listeners": "http://127.0.0.1:0"})))
	m.cluster.stop(java)

	sourceRecords := m.sourceRecords()
	vecsink := launchWorker(m.t, command(m.cluster.settings))
	m.underVecsink(vecsink)
	_, version, _ := strings.Cut(decode[keys](m.t, vecsink.expect(http.StatusOK, http.MethodGet, "/", nil))["version"], "-vecsink-")
	if m.javaComesEarly {
		early := m.cluster.launch(keys{"listeners": "http://" + unusedAddr(m.t)})
		early.awaitLog("InconsistentGroupProtocolException")
		early.Kill() // it would take a minute to exit
		vecsink.awaitStates(m.name("running"), "RUNNING", "RUNNING")
	}
	vecsink.terminate()
	require.NotContains(m.t, vecsink.log(), "is unknown", "every key of a Java worker is understood")
	require.Equal(m.t, sourceRecords, m.sourceRecords())

	java = m.cluster.start()
	testenv.Eventually(m.t, waitTimeout, func() error { // both have one worker ID, so only the version tells whose a status is
		if statuses := java.expect(http.StatusOK, http.MethodGet, "/connectors?expand=status", nil); strings.Contains(statuses, `"`+version+`"`) {
			return fmt.Errorf("statuses that vecsink wrote remain: %s", statuses)
		}
		return nil
	})
	m.backUnderJava(java)
}

func (m *migration) firstUnderJava(w *worker) {
	m.appendLine("first")
	m.put(w, "source", keys{"connector.class": "FileStreamSource", "file": m.sourceFile, "topic": m.name("lines")})
	m.putSink(w, "running", keys{"tasks.max": "2"})
	for _, role := range []string{"paused", "stopped", "deleted", "to-pause", "to-stop"} {
		m.putSink(w, role, nil)
	}
	m.produce(w, "running", "paused", "stopped", "deleted", "to-pause", "to-stop")
	m.awaitLines("first")
	m.setTarget(w, "paused", "pause", "PAUSED", "PAUSED")
	m.setTarget(w, "stopped", "stop", "STOPPED")
	w.awaitStates(m.name("source"), "RUNNING", "RUNNING")
	testenv.Eventually(m.t, waitTimeout, func() error {
		if offsets := w.expect(http.StatusOK, http.MethodGet, m.path("source", "/offsets"), nil); !strings.Contains(offsets, "position") {
			return fmt.Errorf("the source has committed nothing: %s", offsets)
		}
		return nil
	})
}

func (m *migration) requireRefusal(cmd *exec.Cmd) {
	configs, statuses := m.stateRecords("config"), m.stateRecords("status")
	refused := run(m.t, cmd)
	require.ErrorContains(m.t, refused.exit(), "exit status 1")
	require.Contains(m.t, refused.log(), "has members that are not vecsink workers, probably Java Connect's; stop them all")
	require.Equal(m.t, configs, m.stateRecords("config"))
	require.Equal(m.t, statuses, m.stateRecords("status"))
}

func (m *migration) underVecsink(w *worker) {
	w.awaitLog("joined the cluster")
	m.requireConfigs(w)
	w.awaitStates(m.name("running"), "RUNNING", "RUNNING", "RUNNING")
	w.awaitStates(m.name("paused"), "PAUSED", "PAUSED")
	w.awaitStates(m.name("stopped"), "STOPPED")
	require.Contains(m.t, w.awaitStates(m.name("source"), "FAILED").Connector.Trace, `vecsink has no connector class "FileStreamSource"`)
	require.Contains(m.t, w.expect(http.StatusOK, http.MethodGet, m.path("paused", "/topics"), nil), `["`+m.topic+`"]`)

	m.appendLine("second")
	w.expect(http.StatusNoContent, http.MethodDelete, m.path("deleted", ""), nil)
	delete(m.configs, m.name("deleted"))
	m.putSink(w, "created", nil)
	m.produce(w, "running", "created", "to-pause", "to-stop")
	m.requireOffsets(w, 1, "paused", "stopped")

	m.putSink(w, "running", keys{"tasks.max": "1", "batch.size": "7"})
	w.awaitStates(m.name("running"), "RUNNING", "RUNNING")
	w.expect(http.StatusNoContent, http.MethodPost, m.path("running", "/tasks/0/restart"), nil)
	m.setTarget(w, "to-pause", "pause", "PAUSED", "PAUSED")
	m.setTarget(w, "to-stop", "stop", "STOPPED")
	m.setTarget(w, "stopped", "resume", "RUNNING", "RUNNING")
	m.requireOffsets(w, 2, "stopped")
}

func (m *migration) backUnderJava(w *worker) {
	m.requireConfigs(w)
	for _, role := range []string{"running", "created", "stopped", "source"} {
		w.awaitStates(m.name(role), "RUNNING", "RUNNING")
	}
	w.awaitStates(m.name("paused"), "PAUSED", "PAUSED")
	w.awaitStates(m.name("to-pause"), "PAUSED", "PAUSED")
	w.awaitStates(m.name("to-stop"), "STOPPED")
	w.expect(http.StatusNotFound, http.MethodGet, m.path("deleted", "/status"), nil)
	require.Contains(m.t, w.expect(http.StatusOK, http.MethodGet, m.path("created", "/topics"), nil), `["`+m.topic+`"]`)
	m.awaitLines("first", "second")

	m.produce(w, "running", "created", "stopped")
	m.requireOffsets(w, 1, "paused")
	m.requireOffsets(w, 2, "to-pause", "to-stop")
	for _, role := range []string{"paused", "to-pause", "to-stop"} {
		m.setTarget(w, role, "resume", "RUNNING", "RUNNING")
		m.requireOffsets(w, 3, role)
	}

	for role, want := range map[string]struct{ java, vecsink []int }{
		"running": {[]int{1, 3}, []int{2}}, "stopped": {[]int{1, 3}, []int{2}},
		"to-pause": {[]int{1, 3}, []int{2}}, "to-stop": {[]int{1, 3}, []int{2}},
		"created": {[]int{3}, []int{1, 2}}, "paused": {[]int{1, 2, 3}, nil}, "deleted": {[]int{1}, nil},
	} {
		require.ElementsMatch(m.t, keysOfRounds(want.java...), m.cluster.delivered(m.name(role)), "what Java got for %s", role)
		stored := map[string]props{}
		for _, key := range keysOfRounds(want.vecsink...) {
			stored[key] = props{"key": key}
		}
		requireObjects(m.t, stored, m.store.Objects(m.t, m.collection(role)))
	}
}

func (m *migration) name(role string) string       { return m.topic + "-" + role }
func (m *migration) path(role, rest string) string { return "/connectors/" + m.name(role) + rest }
func (m *migration) collection(role string) string { return strings.ReplaceAll(m.name(role), "-", "_") }

func (m *migration) put(w *worker, role string, config keys) {
	m.t.Helper()
	response, answer := w.request(http.MethodPut, m.path(role, "/config"), config) //nolint:bodyclose // closed already
	require.Contains(m.t, []int{http.StatusOK, http.StatusCreated}, response.StatusCode, answer)
	m.configs[m.name(role)] = merged(config, keys{"name": m.name(role)})
}

func (m *migration) putSink(w *worker, role string, extra keys) {
	m.t.Helper()
	m.put(w, role, (&stream{store: m.store, name: m.topic}).config(extra, keys{
		"collection.mapping": m.collection(role), "document.id.strategy": "io.weaviate.connector.idstrategy.KafkaIdStrategy",
	}))
}

func (m *migration) requireConfigs(w *worker) {
	m.t.Helper()
	got := map[string]keys{}
	for name, details := range decode[map[string]struct{ Info struct{ Config keys } }](m.t, w.expect(http.StatusOK, http.MethodGet, "/connectors?expand=info", nil)) {
		got[name] = details.Info.Config
	}
	require.Equal(m.t, m.configs, got)
}

func (m *migration) setTarget(w *worker, role, verb string, states ...string) {
	m.t.Helper()
	response, answer := w.request(http.MethodPut, m.path(role, "/"+verb), nil) //nolint:bodyclose // closed already
	require.Contains(m.t, []int{http.StatusAccepted, http.StatusNoContent}, response.StatusCode, answer)
	w.awaitStates(m.name(role), states...)
}

// keysOfRounds returns those that produce sends in these rounds, one to each partition.
func keysOfRounds(rounds ...int) (all []string) {
	for _, round := range rounds {
		all = append(all, fmt.Sprintf("round%d-a", round), fmt.Sprintf("round%d-b", round))
	}
	return all
}

// produce sends the next round, and waits until the connectors have committed it.
func (m *migration) produce(w *worker, roles ...string) {
	m.t.Helper()
	m.round++
	var messages []testenv.Message
	for partition, key := range keysOfRounds(m.round) {
		message := kv(key, fmt.Sprintf(`{"key": %q}`, key))
		message.Partition = new(int32(partition))
		messages = append(messages, message)
	}
	m.kafka.Produce(m.t, m.topic, messages...)
	m.requireOffsets(w, m.round, roles...)
}

// requireOffsets waits until the API shows the connectors at the end of that round.
func (m *migration) requireOffsets(w *worker, round int, roles ...string) {
	m.t.Helper()
	for _, role := range roles {
		testenv.Eventually(m.t, waitTimeout, func() error {
			offsets := w.expect(http.StatusOK, http.MethodGet, m.path(role, "/offsets"), nil)
			if strings.Count(offsets, fmt.Sprintf(`"kafka_offset":%d}`, round)) != 2 {
				return fmt.Errorf("%s is not at offset %d in both partitions: %s", role, round, offsets)
			}
			return nil
		})
	}
}

func (m *migration) appendLine(line string) {
	before, _ := os.ReadFile(m.sourceFile) // missing at first
	require.NoError(m.t, os.WriteFile(m.sourceFile, append(before, line+"\n"...), 0o600))
}

// awaitLines waits until the source has produced exactly these.
func (m *migration) awaitLines(want ...string) {
	m.t.Helper()
	testenv.Eventually(m.t, waitTimeout, func() error {
		var got []string
		for _, message := range m.kafka.ReadAll(m.t, m.name("lines")) {
			got = append(got, decode[string](m.t, string(message.Value)))
		}
		if !slices.Equal(want, got) {
			return fmt.Errorf("the source has produced %q, not %q", got, want)
		}
		return nil
	})
}

func (m *migration) stateRecords(store string) []*sarama.ConsumerMessage {
	return m.kafka.ReadAll(m.t, m.cluster.settings[store+".storage.topic"])
}

// sourceRecords returns the source connector's records in the config and offset topics.
func (m *migration) sourceRecords() []*sarama.ConsumerMessage {
	records := slices.DeleteFunc(append(m.stateRecords("config"), m.stateRecords("offset")...), func(r *sarama.ConsumerMessage) bool {
		return !strings.Contains(string(r.Key), m.name("source"))
	})
	require.NotEmpty(m.t, records)
	return records
}
