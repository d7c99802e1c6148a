//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/files/cache"
	"vecsink/internal/worker/overview"
	"vecsink/test/testenv"
)

// findPromtool takes the one on the PATH, or else unpacks Debian's into the cache folder.
// Installing that package would start a Prometheus server.
func findPromtool(t *testing.T) string {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path
	}
	path, err := cache.Entry(t.Context(), "promtool", nil, func(scratch string) (string, error) {
		cmd := exec.Command("sh", "-c", "{ apt-get download promtool || apt-get download prometheus; } && dpkg-deb --extract ./*.deb .")
		cmd.Dir = scratch
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("put promtool on the PATH; fetching Debian's failed: %w\n%s", err, output)
		}
		return filepath.Join(scratch, "usr", "bin", "promtool"), nil
	})
	require.NoError(t, err)
	return path
}

func TestFullPromtoolAcceptsTheMetricsAlertsAndDashboard(t *testing.T) {
	program := findPromtool(t)
	promtool := func(input string, args ...string) {
		cmd := exec.Command(program, args...)
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, string(output))
	}
	promtool("", "check", "rules", "../../deploy/prometheus/alerts.yml")
	promtool("", "test", "rules", "../../deploy/prometheus/alerts_test.yml")

	text, err := os.ReadFile("../../deploy/grafana/vecsink.json")
	require.NoError(t, err)
	variables := strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h")
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range decode[struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}](t, string(text)).Panels {
		require.NotEmpty(t, panel.Targets)
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel_%d_%d, expr: %q}\n", i, j, variables.Replace(target.Expr))
		}
	}
	path := filepath.Join(t.TempDir(), "dashboard.yml")
	require.NoError(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool("", "check", "rules", path)

	s := newStream(t)
	s.connect()
	s.drain(numberedRecords(1)...)
	s.awaitMetric(`vecsink_lag_known{connector=%q} 1`, s.name)
	promtool(s.expect(http.StatusOK, http.MethodGet, "/metrics", nil)+"\n", "check", "metrics")
}

func TestFullJavaPassesOverTheFiguresThatWorkersExchanged(t *testing.T) {
	t.Parallel()
	kafka := testenv.RealKafka(t)
	cluster := newJavaCluster(t, kafka)
	anyPort := keys{"listeners": "http://127.0.0.1:0"}
	s := streamOn(t, kafka, testenv.Weaviate(t), 1, cluster.settings, anyPort)
	other := startWorker(t, kafka, cluster.settings, anyPort)
	s.produce(numberedRecords(3)...)
	s.connect(keys{"tasks.max": "2"})
	other.awaitOverview(s.name, func(c overview.Connector) bool {
		return c.Condition == overview.OK && *c.Lag == 0 && c.IdleTasks == 1 && c.Tasks[0].WorkerID != c.Tasks[1].WorkerID && c.Unheard == nil
	})
	s.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	s.terminate()
	other.terminate()

	kafka.Produce(t, cluster.settings["status.storage.topic"], kv("foreign", "{}"))
	java := cluster.start()
	java.awaitLog("invalid key foreign") // so its warnings do show
	require.NotContains(t, java.log(), "(figures)")
	require.Equal(t, 1, strings.Count(java.log(), "Discarding record"))
}
