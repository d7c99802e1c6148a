package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/worker/overview"
	"vecsink/test/embeddingtest"
	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

// statusCommand runs `vecsink status` against the worker, and returns its output and exit code.
func (w *worker) statusCommand(args ...string) (string, int) {
	w.t.Helper()
	cmd := exec.Command(testenv.Binary(w.t), append([]string{"status", "--url", w.url}, args...)...)
	output, err := cmd.CombinedOutput()
	require.NotNil(w.t, cmd.ProcessState, err)
	return string(output), cmd.ProcessState.ExitCode()
}

// awaitOverview returns the connector's overview once it is as wanted.
func (w *worker) awaitOverview(name string, wanted func(overview.Connector) bool) (c overview.Connector) {
	w.t.Helper()
	testenv.Eventually(w.t, waitTimeout, func() error {
		answer := w.expect(http.StatusOK, http.MethodGet, "/connectors/"+name+"/overview", nil)
		c = decode[overview.Connector](w.t, answer)
		if !wanted(c) {
			return errors.New(answer)
		}
		return nil
	})
	return c
}

func inCondition(wanted overview.Condition) func(overview.Connector) bool {
	return func(c overview.Connector) bool { return c.Condition == wanted }
}

// awaitMetric returns a scrape that has the line.
func (w *worker) awaitMetric(format string, args ...any) (scrape string) {
	w.t.Helper()
	line := fmt.Sprintf(format, args...)
	testenv.Eventually(w.t, waitTimeout, func() error {
		scrape = w.expect(http.StatusOK, http.MethodGet, "/metrics", nil)
		if !slices.Contains(strings.Split(scrape, "\n"), line) {
			return fmt.Errorf("no line %s in:\n%s", line, scrape)
		}
		return nil
	})
	return scrape
}

func numberedRecords(count int) (messages []testenv.Message) {
	for i := range count {
		messages = append(messages, kv(fmt.Sprint("k", i), fmt.Sprintf(`{"n":%d}`, i)))
	}
	return messages
}

func TestStatusFollowsAConnectorThroughItsStates(t *testing.T) {
	s := newStream(t)
	output, code := s.statusCommand()
	require.Equal(t, "There are no connectors.\n", output)
	require.Zero(t, code)

	s.connect(byKey, keys{"tasks.max": "3", "transforms": "tag", "transforms.tag.type": "InsertField$Value", "transforms.tag.topic.field": "topic"})
	s.drain(numberedRecords(20)...)
	s.awaitOverview(s.name, func(c overview.Connector) bool { return c.Condition == overview.OK && *c.Lag == 0 })
	output, code = s.statusCommand(s.name)
	require.Zero(t, code, output)
	require.Regexp(t, s.name+` +ok +3/3 +0 +\S+/s +caught up`, output)
	require.Contains(t, output, "2 tasks sit idle, as there is only 1 partition")
	require.Regexp(t, `(?s)\nconvert .*\ntransform:tag .*\nmap .*\nprepare .*\nwrite `, output)

	s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
	s.awaitTasks(s.name, "PAUSED", "")
	s.produce(append(numberedRecords(6), kv("bad", "{\x1b[31m"))...)
	s.awaitOverview(s.name, func(c overview.Connector) bool { return c.Lag != nil && *c.Lag == 7 })
	output, code = s.statusCommand("--json", "--max-lag=7")
	require.Zero(t, code, output)
	paused := decode[struct{ Connectors []overview.Connector }](t, output).Connectors[0]
	require.Equal(t, overview.Paused, paused.Condition)
	require.Equal(t, []overview.Topic{{Name: s.name, Partitions: 1, Lag: 7}}, paused.Topics)
	require.Nil(t, paused.CatchUpSeconds)
	_, code = s.statusCommand("--max-lag=6")
	require.Equal(t, 1, code)

	s.insist(byKey)
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	s.awaitOverview(s.name, inCondition(overview.Failed))
	output, code = s.statusCommand()
	require.Equal(t, 1, code)
	require.Regexp(t, `Last error, .* ago: .*offset 26`, output)
	require.NotContains(t, output, "\x1b")

	output, code = s.statusCommand("missing")
	require.Contains(t, output, "not found")
	require.Equal(t, 2, code)
	completed, err := exec.Command(testenv.Binary(t), "__complete", "status", "--url", s.url, "").Output()
	require.NoError(t, err)
	require.Contains(t, string(completed), s.name+"\n")
	output, _ = s.statusCommand("--help")
	require.Contains(t, output, "Examples:\n  vecsink status")
}

func TestStatusShowsAnOutageAndRemembersIt(t *testing.T) {
	s := newStream(t)
	proxy, err := tcpproxy.Start(strings.TrimPrefix(s.store.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	proxy.SetDown(true)
	s.connect(overREST, keys{"weaviate.connection.url": "http://" + proxy.Addr, "errors.retry.delay.max.ms": "200"})
	s.produce(numberedRecords(5)...)
	s.awaitOverview(s.name, func(c overview.Connector) bool {
		return c.Condition == overview.Retrying && c.Lag != nil && *c.Lag == 5 && c.Counters["retries"] > 0
	})
	s.awaitMetric(`vecsink_tasks{connector=%q,state="retrying"} 1`, s.name)
	s.awaitMetric(`vecsink_lag_records{connector=%q,topic=%[1]q} 5`, s.name)
	testenv.Eventually(t, waitTimeout, func() error {
		for _, m := range s.kafka.ReadAll(t, "vecsink-status") {
			if strings.Contains(string(m.Value), "retrying") {
				return nil
			}
		}
		return errors.New("the trace is not published yet")
	})

	proxy.SetDown(false)
	over := s.awaitOverview(s.name, func(c overview.Connector) bool { return c.Condition == overview.OK && c.LastError != nil })
	require.Contains(t, over.LastError.Message, "retrying")
}

func TestStatusBlamesASlowModelForABacklog(t *testing.T) {
	s := newStream(t)
	model := embeddingtest.Start(t, embeddingtest.Options{Intercept: func(embeddingtest.Request) *embeddingtest.Fault {
		time.Sleep(time.Second)
		return nil
	}})
	s.produce(numberedRecords(2000)...) // more than it can embed while the test waits
	s.connect(byKey, model.Config("openai"), keys{"vector.strategy": "EmbeddingVectorStrategy", "embedding.template": "record ${n}", "batch.size": "10", "pool.size": "1"})
	testenv.Eventually(t, waitTimeout, func() error {
		output, code := s.statusCommand()
		if !regexp.MustCompile(`(?s) behind .* [\d.]+ (s|min|h) .* embed\n.*Embedding limits the rate`).MatchString(output) || code != 0 {
			return errors.New(output)
		}
		return nil
	})
	require.Regexp(t, `vecsink_embedding_calls_total\S+ [1-9]`, s.expect(http.StatusOK, http.MethodGet, "/metrics", nil))
}

func TestEveryWorkerHasTheWholeClustersFigures(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 2)
	other := startWorker(t, s.kafka)
	s.connect(byKey, s.tolerant(), keys{"tasks.max": "2"})
	s.awaitOverview(s.name, func(c overview.Connector) bool {
		return c.Condition == overview.OK && c.Tasks[0].WorkerID != c.Tasks[1].WorkerID
	})
	s.awaitLog(`msg=reading .*partitions=map\[\w+:\[\d\]\]`)
	other.awaitLog(`msg=reading .*partitions=map\[\w+:\[\d\]\]`)
	s.drain(append(numberedRecords(40), kv("bad", "{"))...)

	for _, w := range []*worker{s.worker, other} {
		c := w.awaitOverview(s.name, func(c overview.Connector) bool {
			return c.Records["stored"] >= 40 && c.Records["dead_letter"] >= 1 && c.Incoming != nil && c.Lag != nil && *c.Lag == 0
		})
		require.Empty(t, c.Unheard)
		require.Positive(t, c.Stages[0].Errors)
		require.Contains(t, c.LastError.Message, "value.converter")
		require.NotContains(t, w.expect(http.StatusOK, http.MethodGet, "/metrics", nil), fmt.Sprintf(`{connector=%q,outcome="stored"} 0`, s.name), "each stored a part")
	}
	exchanged := 0
	for _, m := range s.kafka.ReadAll(t, "vecsink-status") {
		if len(m.Headers) > 0 {
			exchanged++
			require.Regexp(t, `^status-topic-\(figures\):connector-.`, string(m.Key), "Java passes over these in silence")
			require.Nil(t, m.Value)
		}
	}
	require.Positive(t, exchanged)
}

func TestTheDashboardAndAlertsNameOnlyMetricsThatAreServed(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	s.drain(numberedRecords(3)...)
	s.awaitMetric(`vecsink_delay_seconds_count{connector=%q} 3`, s.name)
	scrape := s.awaitMetric(`vecsink_lag_records{connector=%q,topic=%[1]q} 0`, s.name)
	require.Contains(t, scrape, fmt.Sprintf(`vecsink_stage_records_total{connector=%q,stage="convert"} 3`, s.name))

	manual, err := os.ReadFile("../../docs/guides/monitoring.md")
	require.NoError(t, err)
	for _, served := range regexp.MustCompile(`# TYPE (vecsink_\w+)`).FindAllStringSubmatch(scrape, -1) {
		require.Contains(t, string(manual), "`"+served[1]+"`")
	}
	for _, path := range []string{"../../deploy/grafana/vecsink.json", "../../deploy/prometheus/alerts.yml"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		names := regexp.MustCompile(`\b(vecsink|process|go)_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, names)
		for _, name := range names {
			require.Regexp(t, `(?m)^`+name+`[{ ]`, scrape, path)
		}
		for _, matcher := range regexp.MustCompile(`(state|outcome)=~?\\?"([\w|]+)`).FindAllStringSubmatch(string(text), -1) {
			for value := range strings.SplitSeq(matcher[2], "|") {
				require.Contains(t, scrape, fmt.Sprintf("%s=%q", matcher[1], value), path)
			}
		}
	}

	s.expect(http.StatusOK, http.MethodGet, "/overview", nil)
	for _, m := range s.kafka.ReadAll(t, "vecsink-status") {
		require.Empty(t, m.Headers, "a lone worker has nobody to ask")
	}
	s.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	require.NotContains(t, s.expect(http.StatusOK, http.MethodGet, "/metrics", nil), s.name)
}

func TestProbesAndScrapesAnswerWhileKafkaIsAway(t *testing.T) {
	t.Parallel()
	kafka := testenv.Broker(t)
	w := startWorker(t, kafka, keys{"rest.auth.tokens": "t0ken"})
	require.JSONEq(t, `{"status":"ready"}`, w.expect(http.StatusOK, http.MethodGet, "/health/ready", nil))
	w.expect(http.StatusUnauthorized, http.MethodGet, "/overview", nil)
	output, code := w.statusCommand()
	require.Contains(t, output, "VECSINK_TOKEN")
	require.Equal(t, 2, code)

	w.header.Set("Authorization", "Bearer t0ken")
	w.expect(http.StatusCreated, http.MethodPut, "/connectors/c/config", keys{
		"connector.class": "WeaviateSinkConnector", "topics": "t", "weaviate.connection.url": testenv.Weaviate(t).URL, "weaviate.grpc.url": "",
	})
	w.awaitOverview("c", inCondition(overview.Waiting))
	kafka.Cluster.Close()
	w.awaitMetric("vecsink_worker_ready 0")
	require.False(t, w.awaitOverview("c", func(c overview.Connector) bool { return c.Lag == nil }).Condition.Healthy())

	w.header.Del("Authorization")
	require.JSONEq(t, `{"status":"not ready"}`, w.expect(http.StatusServiceUnavailable, http.MethodGet, "/health/ready", nil))
	require.JSONEq(t, `{"status":"live"}`, w.expect(http.StatusOK, http.MethodGet, "/health/live", nil))
}

func TestTheLogIsJSONOnRequest(t *testing.T) {
	t.Parallel()
	settings := merged(workerKeys(testenv.Broker(t)), keys{"log.format": "JSON"})
	served := run(t, workerCommand(t, settings))
	served.awaitLog(`"level":"INFO","msg":"joined the cluster","group":"vecsink"`)
	served.terminate()

	cmd := workerCommand(t, settings)
	cmd.Args = append(cmd.Args, "missing.json")
	refused := run(t, cmd)
	require.Error(t, refused.exit())
	require.Contains(t, refused.log(), "missing.json")
	log := served.log() + refused.log()
	for _, key := range []string{"session.timeout.ms", "embedded.broker.dir"} {
		invalid := run(t, workerCommand(t, merged(settings, keys{key: "wrong"})))
		require.Error(t, invalid.exit())
		require.Contains(t, invalid.log(), key)
		log += invalid.log()
	}
	for line := range strings.Lines(log) {
		require.True(t, json.Valid([]byte(line)), line)
	}
}
