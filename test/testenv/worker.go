package testenv

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// PropertiesFile writes a worker's settings to a file, and returns its path.
func PropertiesFile(t testing.TB, settings map[string]string) string {
	t.Helper()
	var text strings.Builder
	for key, value := range settings {
		fmt.Fprintf(&text, "%s=%s\n", key, strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(value))
	}
	path := filepath.Join(t.TempDir(), "worker.properties")
	require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

// A Worker is a process that serves Connect's REST API.
type Worker struct {
	*Process
	URL string
}

// LaunchWorker returns once a vecsink command serves REST, which may be before it has reached Kafka.
func LaunchWorker(t testing.TB, cmd *exec.Cmd) *Worker {
	t.Helper()
	p := Run(t, cmd)
	return &Worker{Process: p, URL: p.AwaitLog(`serving the REST API" url=(\S+)`)[1]}
}

// Call sends body, unless it is nil, as JSON. Any answer but a success is an error, and does not fail the test.
func (w *Worker) Call(method, path string, body any) (answer []byte, err error) {
	var payload []byte
	if body != nil {
		payload, err = json.Marshal(body)
		if err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return answer, err
}

// MustCall is Call until it succeeds, as a worker may refuse during a rebalance.
func (w *Worker) MustCall(method, path string, body any) (answer []byte) {
	w.t.Helper()
	Eventually(w.t, Timeout, func() (err error) {
		answer, err = w.Call(method, path, body)
		return err
	})
	return answer
}
