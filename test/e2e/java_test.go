//go:build full

package e2e

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// A javaCluster is what outlasts the Java workers of one group: their settings, and what their sinks got.
type javaCluster struct {
	t                     *testing.T
	settings              keys
	classpath, deliveries string
}

// javaWorkerKeys are those of a Java cluster of its own, with nothing in them for vecsink's sake.
func javaWorkerKeys(t *testing.T, kafka *testenv.Kafka) keys {
	group := testenv.UniqueName(t, "cluster")
	settings := keys{
		"bootstrap.servers": kafka.Addr, "group.id": group, "listeners": "http://" + unusedAddr(t),
		"key.converter":   "org.apache.kafka.connect.storage.StringConverter",
		"value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": "false",
		"offset.flush.interval.ms": "200", "offset.storage.partitions": "1", "plugin.discovery": "service_load",
		"heartbeat.interval.ms": "500", "consumer.heartbeat.interval.ms": "500",
	}
	for _, store := range []string{"config", "offset", "status"} {
		settings[store+".storage.topic"], settings[store+".storage.replication.factor"] = group+"."+store, "1"
	}
	return settings
}

func newJavaCluster(t *testing.T, kafka *testenv.Kafka, extra ...keys) *javaCluster {
	return &javaCluster{
		t: t, settings: merged(javaWorkerKeys(t, kafka), merged(extra...)),
		classpath: testenv.CompileConnectPlugin(t, filepath.Join("testdata", "javasink")), deliveries: t.TempDir(),
	}
}

func (c *javaCluster) launch(extra keys) *process {
	return run(c.t, testenv.ConnectCommand(c.classpath, propertiesFile(c.t, merged(c.settings, extra)), "-Ddeliveries="+c.deliveries))
}

// start returns a Java worker that has joined the group.
func (c *javaCluster) start() *worker {
	c.t.Helper()
	w := &worker{process: c.launch(nil), url: c.settings["listeners"], client: &http.Client{Transport: pastRebalances{}}, header: http.Header{}}
	testenv.Eventually(c.t, 2*waitTimeout, func() error {
		select {
		case <-w.Done():
			c.t.Fatal("Java Connect has exited")
		default:
		}
		response, err := w.client.Get(w.url + "/health")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	})
	return w
}

// stop lets a Java worker commit and leave its groups.
func (c *javaCluster) stop(w *worker) {
	c.t.Helper()
	w.signal(syscall.SIGTERM)
	require.ErrorContains(c.t, w.exit(), "exit status 143")
}

// delivered returns the keys that a connector's Java tasks have been given.
func (c *javaCluster) delivered(name string) []string {
	text, err := os.ReadFile(filepath.Join(c.deliveries, name))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(c.t, err)
	}
	return strings.Fields(string(text))
}

// pastRebalances repeats a request that gets a 409, as Connect's clients do, unless that is
// for good: the connector exists already, or a follower may not forward.
type pastRebalances struct{}

func (pastRebalances) RoundTrip(request *http.Request) (*http.Response, error) {
	for deadline := time.Now().Add(waitTimeout); ; {
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusConflict {
			return response, err
		}
		cause, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return nil, err
		}
		if bytes.Contains(cause, []byte("already exists")) || request.URL.Query().Get("forward") == "false" || time.Now().After(deadline) {
			response.Body = io.NopCloser(bytes.NewReader(cause))
			return response, nil
		}
		time.Sleep(200 * time.Millisecond)
		request = request.Clone(request.Context())
		request.Body, err = request.GetBody()
		if err != nil {
			return nil, err
		}
	}
}
