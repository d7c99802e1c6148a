package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func configFileText(t *testing.T, config any) string {
	text, err := json.Marshal(config)
	require.NoError(t, err)
	return string(text)
}

func (s *stream) strimziResource(name, spec string) string {
	return fmt.Sprintf(`apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaTopic
metadata: {name: passed-over}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata:
  name: %s
spec:
  class: io.weaviate.connector.WeaviateSinkConnector
  tasksMax: 2
  %s
  config:
    topics: %s
    weaviate.connection.url: %s
    weaviate.grpc.url: %s
    collection.auto.evolve: false
`, name, spec, s.name, s.store.URL, s.store.GRPCAddr)
}

func TestApplyAndDiffMakeTheWorkerEqualToTheFiles(t *testing.T) {
	s := newStream(t)
	names := func() []string {
		return decode[[]string](t, s.expect(http.StatusOK, http.MethodGet, "/connectors", nil))
	}
	secret := func(value string) keys { return keys{"weaviate.headers": "X-Test=" + value} }
	files := map[string]string{
		"flat.json":        configFileText(t, s.config(secret("first-secret"))),
		"team/nested.json": configFileText(t, map[string]any{"name": "named", "config": s.config()}),
		"team/third.yaml":  s.strimziResource("strimzi", "state: paused"),
		"README.md":        "not a connector",
		"zz-broken.json":   configFileText(t, s.config(keys{"batch.size": "many"})),
	}
	require.Contains(t, s.command(2, "apply", "-f", folderWith(t, files)).err, "zz-broken.json: zz-broken: batch.size")
	require.Empty(t, names(), "nothing is applied while any file has a fault")

	delete(files, "zz-broken.json")
	folder := folderWith(t, files)
	first := s.command(1, "diff", "-f", folder)
	require.Contains(t, first.out, "create flat\n")
	require.Contains(t, first.out, "+ weaviate.headers: [hidden]")
	require.Empty(t, names())
	require.Equal(t, "created flat\ncreated named\ncreated strimzi\nAll are ready.\n", s.command(0, "apply", "--wait", "-f", folder).out)
	require.Equal(t, "RUNNING", s.status("flat").Tasks[0].State)
	require.Len(t, s.awaitTasks("strimzi", "PAUSED", "").Tasks, 2)

	stored := len(s.kafka.ReadAll(t, "vecsink-configs"))
	require.Equal(t, "No differences.\n", s.command(0, "diff", "-f", folder).out)
	require.Equal(t, "unchanged flat\nunchanged named\nunchanged strimzi\n", s.command(0, "apply", "-f", folder).out)
	require.Len(t, s.kafka.ReadAll(t, "vecsink-configs"), stored, "no record, so no restart")

	files["flat.json"] = configFileText(t, s.config(secret("second-secret")))
	files["team/third.yaml"] = s.strimziResource("strimzi", "")
	delete(files, "team/nested.json")
	folder = folderWith(t, files)
	require.Equal(t, "update flat\n  ~ weaviate.headers: the secret differs\nupdate strimzi\n  state: PAUSED -> RUNNING\n"+
		"kept named: no file declares it; --prune deletes it\n", s.command(1, "diff", "-f", folder).out)
	applied := s.command(0, "apply", "--json", "-f", folder)
	require.Contains(t, applied.out, `"applied": true`)
	require.NotRegexp(t, "first-secret|second-secret", first.out+applied.out+applied.err+s.log())
	require.Equal(t, []string{"flat", "named", "strimzi"}, names())
	s.awaitTasks("strimzi", "RUNNING", "")
	s.command(0, "diff", "-f", folder)

	require.Contains(t, s.command(2, "apply", "--prune", "-f", t.TempDir()).err, "declares a connector")
	require.Equal(t, "delete named\n", s.command(1, "diff", "--prune", "-f", folder).out)
	require.Contains(t, s.command(0, "apply", "--prune", "-f", folder).out, "deleted named\n")
	require.Equal(t, []string{"flat", "strimzi"}, names())
}

func TestApplyWaitReportsATaskThatOnlyRetries(t *testing.T) {
	s := newStream(t)
	config := s.config(keys{"name": s.name, "weaviate.connection.url": hangingUp(t)})
	folder := folderWith(t, map[string]string{"a.json": configFileText(t, config)})
	s.command(0, "apply", "-f", folder)
	s.awaitTasks(s.name, "RUNNING", "retrying")
	require.Contains(t, s.command(1, "apply", "--wait", "--timeout", "1ms", "-f", folder).out, "is not ready: task 0 is RUNNING: retrying")

	config["max.connection.retries"] = "0"
	folder = folderWith(t, map[string]string{"a.json": configFileText(t, config)})
	s.command(0, "apply", "-f", folder)
	s.awaitTasks(s.name, "FAILED", "")
	require.Contains(t, s.command(1, "apply", "--wait", "-f", folder).out, "task 0 is FAILED: gave up")
}

func TestDiffStopsAnsweringGuessesAtASecret(t *testing.T) {
	s := newStream(t)
	with := func(value string) keys { return s.config(keys{"weaviate.headers": value}) }
	verdict := func(value string) string {
		d := decode[struct{ Changes []struct{ Change string } }](t, s.expect(http.StatusOK, http.MethodPost, s.path("/diff"), with(value)))
		return strings.Trim(fmt.Sprint(d.Changes), "[{}]")
	}
	s.connect(with("X-Test=right"))
	for range 30 {
		require.Empty(t, verdict("X-Test=right"), "a right one costs nothing")
	}
	answered := 0
	for ; verdict(fmt.Sprint("X-Test=guess", answered)) == "changed"; answered++ {
		require.Less(t, answered, 40)
	}
	require.GreaterOrEqual(t, answered, 20)
	require.Empty(t, verdict("[hidden]"))
}

func TestValidationConfirmsNoGuessAtASecret(t *testing.T) {
	t.Parallel()
	folder := folderWith(t, map[string]string{
		"a.json": configFileText(t, keys{"connector.class": "WeaviateSink", "topics": "a", "weaviate.api.key": "right-guess", "batch.size": "right-guess"}),
	})
	require.Contains(t, runAgainst(t, hangingUp(t), 1, "validate", folder).out, `batch.size: "right-guess"`)
}

func TestValidateNeedsNoWorkerAndNoSecret(t *testing.T) {
	t.Parallel()
	nobody := hangingUp(t)
	good := keys{"connector.class": "WeaviateSink", "topics": "a", "batch.size": "${env:BATCH}", "weaviate.api.key": "${file:/absent:key}"}
	folder := folderWith(t, map[string]string{
		"good/a.json":       configFileText(t, good),
		"typo/b.yaml":       "connector.class: WeaviateSink\ntopics: [a, b]\nbatch.sise: 5\n",
		"bad/c.json":        `{"connector.class": "WeaviateSink", "topics": "a", "tasks.max": 0}`,
		"bad/d.json":        `{"weaviate.api.key": "hush-hush" "topics"}`,
		"worker.properties": "config.storage.topic=a\nconfig.providers=env,file\n",
	})
	validate := func(code int, args ...string) string {
		for i, arg := range args {
			if !strings.HasPrefix(arg, "-") {
				args[i] = filepath.Join(folder, arg)
			}
		}
		return runAgainst(t, nobody, code, append([]string{"validate"}, args...)...).out
	}
	require.Contains(t, validate(0, "-f", "good"), "Checked 1 connector: 0 faults")
	validate(0, "--strict", "-f", "good")
	require.Contains(t, validate(1, "--worker-config", "worker.properties", "-f", "good"), "holds the worker's own state")
	require.Contains(t, validate(0, "typo"), `did you mean "batch.size"`)
	validate(1, "--strict", "typo")
	report := validate(1, "--json", "-f", "bad", "-f", "good")
	require.Len(t, decode[struct{ Problems []any }](t, report).Problems, 2)
	require.NotContains(t, report, "hush")
	validate(2, "-f", "absent")
	runAgainst(t, nobody, 0, "validate", "-f", "../../examples/weaviate-upsert-sink.json")
}
