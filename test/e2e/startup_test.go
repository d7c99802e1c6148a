package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

func TestAWorkerFromVariablesStartsItsConnectorFiles(t *testing.T) {
	s := newStream(t)
	s.terminate()
	config, err := json.Marshal(map[string]any{"config": s.config(byKey)})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), s.name+".json")
	require.NoError(t, os.WriteFile(path, append([]byte("\ufeff"), config...), 0o600))

	cmd := exec.Command(testenv.Binary(t), "worker", path)
	cmd.Env = []string{"CONNECT_BOOTSTRAP_SERVERS=PLAINTEXT://" + s.kafka.Addr, "CONNECT_REST_PORT=0", "CONNECT_VALUE_CONVERTER=StringConverter", "CONNECT_GROUP_IDD=x"}
	s.worker = joinWorker(t, cmd)
	s.awaitLog(`(?s)group\.idd.*did you mean.*group\.id.*msg=reading`)
	requireObjects(t, map[string]props{"k": {"text": "plain"}}, s.settle(kv("k", "plain")))
}

func TestAnInvalidWorkerConfigListsEveryFault(t *testing.T) {
	t.Parallel()
	p := run(t, workerCommand(t, keys{"bootstrap.servers": "kafka", "listeners": "http://0.0.0.0:0", "consumer.max.poll.records": "x"}))
	require.Error(t, p.exit())
	for _, key := range []string{"bootstrap.servers", "rest.auth", "consumer.max.poll.records"} {
		require.Contains(t, p.log(), "\n"+key+": ")
	}
}

func TestStateTopicsThatWouldLoseStateAreRefused(t *testing.T) {
	t.Parallel()
	kafka := testenv.Broker(t)
	require.NoError(t, kafka.Cluster.CreateTopic("expiring", 1, map[string]string{"cleanup.policy": "delete"}))
	require.NoError(t, kafka.Cluster.CreateTopic("split", 2, map[string]string{"cleanup.policy": "compact"}))
	for topic, cause := range map[string]string{"expiring": "set it to compact", "split": "needs exactly one"} {
		p := run(t, workerCommand(t, merged(workerKeys(kafka), keys{"config.storage.topic": topic})))
		require.Error(t, p.exit())
		require.Contains(t, p.log(), cause)
	}
}

func TestAWorkerWaitsForKafka(t *testing.T) {
	t.Parallel()
	port := reservePort(t)
	absent := &testenv.Kafka{Addr: "127.0.0.1:" + strconv.Itoa(port)}
	w, impatient := launchWorker(t, workerCommand(t, workerKeys(absent))), launchWorker(t, workerCommand(t, workerKeys(absent)))
	w.awaitLog("check bootstrap.servers.*" + absent.Addr)
	impatient.terminate()

	broker, err := sandbox.StartBroker(port)
	require.NoError(t, err)
	defer broker.Close()
	w.awaitLog("joined the cluster")
	w.expect(http.StatusOK, http.MethodGet, "/health", nil)
}

func TestTheDefaultListenerIsLoopbackAndRefusesBrowsers(t *testing.T) {
	t.Parallel()
	w := startWorker(t, testenv.Broker(t), keys{"listeners": "", "rest.port": "0"})
	require.True(t, strings.HasPrefix(w.url, "http://127.0.0.1:"), w.url)
	for name, value := range map[string]string{"Origin": "https://example.com", "Host": "example.com"} {
		w.header = http.Header{name: {value}}
		w.errorMessage(http.StatusForbidden, http.MethodPost, "/connectors", `{}`)
	}
}
