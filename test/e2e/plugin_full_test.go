//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

const ownPlatform = "--platform=" + runtime.GOOS + "/" + runtime.GOARCH

// runIn returns the output of a command that must succeed.
func runIn(t *testing.T, dir, command string, args ...string) string {
	t.Helper()
	cmd := exec.Command(command, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v: %s", cmd.Args, output)
	return string(output)
}

// pluginPID waits for the worker to have started its plugin that many times.
func pluginPID(w *worker, start int) (pid int) {
	testenv.Eventually(w.t, waitTimeout, func() (err error) {
		starts := regexp.MustCompile(`started the plugin.* pid=(\d+)`).FindAllStringSubmatch(w.log(), -1)
		if len(starts) < start {
			return fmt.Errorf("the plugin was started %d times", len(starts))
		}
		pid, err = strconv.Atoi(starts[len(starts)-1][1])
		return err
	})
	return pid
}

func TestFullAPluginFromItsFirstLineToStoredRecords(t *testing.T) {
	t.Parallel()
	dir, vecsink := t.TempDir(), testenv.Binary(t)
	plugins, objects := filepath.Join(dir, "plugins"), filepath.Join(dir, "objects")
	runIn(t, dir, vecsink, "plugin", "new", "my-store")
	runIn(t, filepath.Join(dir, "my-store"), "go", "vet", ".", "vecsink/connector/sinktest")
	runIn(t, filepath.Join(dir, "my-store"), "go", "test")
	runIn(t, dir, vecsink, "plugin", "package", "my-store", "--version", "1.2.3", ownPlatform)
	runIn(t, dir, vecsink, "plugin", "install", "my-store-1.2.3.zip", "--path", plugins)
	require.NoError(t, os.WriteFile(filepath.Join(plugins, "old.jar"), nil, 0o600))
	require.Regexp(t, `my-store +1.2.3 +MyStoreSinkConnector .* ready\n.*old.jar +skipped: it is a Java plugin`, runIn(t, dir, vecsink, "plugin", "list", "--path", plugins))

	files := folderWith(t, map[string]string{
		"c.json":            configFileText(t, keys{"connector.class": "MyStoreSinkConnector", "topics": "items", "folder": objects}),
		"r.jsonl":           `{"n": 1}`,
		"worker.properties": "plugin.path=" + plugins,
	})
	for _, flag := range []string{"--plugin-path=" + plugins, "--worker-config=worker.properties"} {
		require.Contains(t, runIn(t, files, vecsink, "validate", flag, "c.json"), "0 faults")
		require.Contains(t, runIn(t, files, vecsink, "try", "--local", flag, "c.json", "--records", "r.jsonl"), "items/0@0: stored")
	}

	s := &stream{kafka: testenv.Broker(t), name: testenv.UniqueName(t, "items")}
	s.kafka.CreateTopic(t, s.name, 2)
	cmd := workerCommand(t, merged(workerKeys(s.kafka), keys{"plugin.path": plugins}))
	cmd.Env = append(os.Environ(), "WORKERS_OWN=secret")
	s.worker = joinWorker(t, cmd)
	s.awaitLog(`skipping \S+old.jar in plugin.path: it is a Java plugin`)
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, "/connector-plugins", nil), `{"class":"MyStoreSinkConnector","type":"sink","version":"1.2.3"}`)
	config := merged(byKey, keys{"connector.class": "MyStoreSinkConnector", "topics": s.name, "write.timeout.ms": "5000"})
	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPut, s.path("/config"), config), "folder: a value is required")
	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPut, s.path("/config"), merged(config, keys{"folder": "here"})),
		`folder: "here" is not an absolute path`)
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), merged(config, keys{"folder": objects}))

	const count = 2000
	produce := func(round int) {
		messages := make([]testenv.Message, count)
		for i := range messages {
			messages[i] = kv(fmt.Sprint(round, "-", i), fmt.Sprintf(`{"n": %d}`, i))
		}
		s.produce(messages...)
	}
	produce(0)
	s.drain()
	if runtime.GOOS == "linux" {
		environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pluginPID(s.worker, 1)))
		require.NoError(t, err)
		require.Contains(t, string(environment), "VECSINK_PLUGIN")
		require.NotContains(t, string(environment), "WORKERS_OWN")
	}
	// Frozen first, so that it dies with batches in flight.
	frozen := pluginPID(s.worker, 1)
	require.NoError(t, syscall.Kill(frozen, syscall.SIGSTOP))
	produce(1)
	_ = syscall.Kill(frozen, syscall.SIGKILL) // on a slow machine the worker has been faster
	s.drain()
	hung := pluginPID(s.worker, 2)
	require.NoError(t, syscall.Kill(hung, syscall.SIGSTOP))
	produce(2)
	s.drain(tombstone("0-0"))
	require.ErrorIs(t, syscall.Kill(hung, 0), syscall.ESRCH, "the hung process is gone")

	stored, err := os.ReadDir(filepath.Join(objects, s.name))
	require.NoError(t, err)
	require.Len(t, stored, 3*count-1)
	for round := range 3 {
		for i := 1; i < count; i++ {
			text, err := os.ReadFile(filepath.Join(objects, s.name, idOf(fmt.Sprint(round, "-", i))+".json"))
			require.NoError(t, err)
			require.Contains(t, string(text), fmt.Sprintf(`{"n":%d}`, i))
		}
	}

	last := pluginPID(s.worker, 3)
	s.signal(syscall.SIGKILL)
	testenv.Eventually(t, waitTimeout, func() error {
		// Nothing need have reaped it.
		if state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(last)).Output(); len(state) > 0 && state[0] != 'Z' {
			return fmt.Errorf("the plugin outlives its worker: %s", state)
		}
		return nil
	})
}

func TestFullTheExamplePlugin(t *testing.T) {
	t.Parallel()
	const example = "../../examples/redis-plugin"
	valkey, dir := testenv.Valkey(t), t.TempDir()
	runIn(t, example, "env", "REDIS_ADDRESS="+valkey, "go", "test", "-count=1", "./...")
	runIn(t, example, testenv.Binary(t), "plugin", "package", ownPlatform, "--output", filepath.Join(dir, "redis.zip"))
	ownWorker := filepath.Join(t.TempDir(), "worker")
	runIn(t, example, "go", "build", "-o", ownWorker, "./worker")

	kafka := testenv.Broker(t)
	for name, cmd := range map[string]*exec.Cmd{
		"dropped": workerCommand(t, merged(workerKeys(kafka), keys{"group.id": "dropped", "plugin.path": dir})),
		"built":   exec.Command(ownWorker, "worker", propertiesFile(t, merged(workerKeys(kafka), keys{"group.id": "built"}))),
	} {
		cmd.Env = append(os.Environ(), "VECSINK_CACHE_DIR="+t.TempDir())
		s := &stream{worker: joinWorker(t, cmd), kafka: kafka, name: name}
		s.produce(kv("a", `{"vector": [1, 0]}`), kv("b", `{"vector": [0, 1]}`), kv("short", `{"vector": [1]}`), kv("c", `{}`), tombstone("a"))
		text, err := os.ReadFile(example + "/redis-sink.json")
		require.NoError(t, err)
		s.expect(http.StatusCreated, http.MethodPut, s.path("/config"),
			merged(decode[keys](t, string(text)), s.tolerant(), keys{"topics": name, "redis.url": "redis://" + valkey}))
		s.drain()
		require.Equal(t, 2, testenv.HashLength(t, valkey, "vecsink:objects:"+name))
		requireCauses(t, map[string]string{"short": "it has 1 dimensions"}, s.deadLetters())
		s.terminate()
	}
}
