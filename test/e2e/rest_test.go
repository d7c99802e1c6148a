package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const validatePath = "/connector-plugins/WeaviateSinkConnector/config/validate"

type validation struct {
	ErrorCount int `json:"error_count"`
	Warnings   []string
	Configs    []struct {
		Definition *struct{ Name, Type string }
		Value      struct {
			Name   string
			Value  *string
			Errors []string
		}
	}
}

func (v validation) errors() map[string]string {
	byKey := map[string]string{}
	for _, c := range v.Configs {
		if len(c.Value.Errors) > 0 {
			byKey[c.Value.Name] = strings.Join(c.Value.Errors, "\n")
		}
	}
	return byKey
}

func (w *worker) errorMessage(status int, method, path string, body any) string {
	w.t.Helper()
	answer := decode[struct {
		Code    int `json:"error_code"`
		Message string
	}](w.t, w.expect(status, method, path, body))
	require.Equal(w.t, status, answer.Code)
	return answer.Message
}

func TestAConnectorsLife(t *testing.T) {
	s := newStream(t)
	require.Regexp(t, `"version":"\d+\.\d+`, s.expect(http.StatusOK, http.MethodGet, "/", nil))
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, "/health", nil), `"healthy"`)
	require.Equal(t, "[]", s.expect(http.StatusOK, http.MethodGet, "/connectors/", nil))

	config := map[string]any{"tasks.max": 2, "delete.enabled": true}
	for key, value := range s.config(keys{"document.id.strategy": "KafkaIdStrategy"}) {
		config[key] = value
	}
	response, answer := s.request(http.MethodPost, "/connectors", map[string]any{"name": " " + s.name, "config": config}) //nolint:bodyclose // closed already
	require.Equal(t, http.StatusCreated, response.StatusCode, answer)
	require.Equal(t, s.url+s.path(""), response.Header.Get("Location"))
	stored := s.config(byKey, keys{"name": s.name, "tasks.max": "2"})
	require.Equal(t, stored, decode[keys](t, s.expect(http.StatusOK, http.MethodGet, s.path("/config"), nil)), "no defaults are added")
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, s.path(""), nil), fmt.Sprintf(`{"connector":%q,"task":1}],"type":"sink"`, s.name))
	require.Len(t, decode[[]any](t, s.expect(http.StatusOK, http.MethodGet, s.path("/tasks"), nil)), 2)
	s.errorMessage(http.StatusConflict, http.MethodPost, "/connectors", map[string]any{"name": s.name, "config": config})
	expanded := decode[map[string]map[string]any](t, s.expect(http.StatusOK, http.MethodGet, "/connectors?expand=status&expand=info&expand=x", nil))
	require.Len(t, expanded[s.name], 2)
	require.Len(t, s.settle(kv("a", `{"n": 1}`)), 1)

	require.Empty(t, s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil))
	s.awaitStates(s.name, "PAUSED", "PAUSED", "PAUSED")
	s.produce(kv("b", `{"n": 2}`))
	s.expect(http.StatusNoContent, http.MethodPost, s.path("/restart"), nil)
	s.expect(http.StatusNoContent, http.MethodPost, s.path("/tasks/1/restart"), nil)
	require.Contains(t, s.expect(http.StatusAccepted, http.MethodPost, s.path("/restart?includeTasks=True"), nil), "RESTARTING")
	s.awaitTasks(s.name, "PAUSED", "")
	require.Len(t, s.store.Objects(t, s.collection), 1, "a paused connector writes nothing")
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	require.Len(t, s.settle(), 2)

	s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), `{"tasks.max": null, "batch.size": 5}`)
	require.Len(t, s.awaitTasks(s.name, "RUNNING", "").Tasks, 1)
	s.errorMessage(http.StatusNotFound, http.MethodGet, s.path("/tasks/1/status"), nil)

	s.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	for _, route := range []string{"", "/status", "/config", "/tasks", "/offsets"} {
		require.Contains(t, s.errorMessage(http.StatusNotFound, http.MethodGet, s.path(route), nil), s.name)
	}
	s.errorMessage(http.StatusNotFound, http.MethodPut, s.path("/pause"), nil)
}

func TestOffsetsChangeOnlyWhileStopped(t *testing.T) {
	s := newStream(t)
	s.produce(kv("a", `{"n": 1}`), kv("b", `{"n": 2}`), kv("c", `{"n": 3}`))
	offsets := func(next string) string {
		return fmt.Sprintf(`{"offsets":[{"offset":%s,"partition":{"kafka_partition":0,"kafka_topic":%q}}]}`, next, s.name)
	}
	s.expect(http.StatusCreated, http.MethodPost, "/connectors", map[string]any{"name": s.name, "config": s.config(byKey), "initial_state": "stopped"})
	s.expect(http.StatusOK, http.MethodPatch, s.path("/offsets"), offsets(`{"kafka_offset":"2"}`))
	s.errorMessage(http.StatusBadRequest, http.MethodPatch, s.path("/offsets"), offsets(`{"kafka_offset":-1}`))
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	requireObjects(t, map[string]props{"c": {"n": 3.0}}, s.settle())
	require.JSONEq(t, offsets(`{"kafka_offset":3}`), s.expect(http.StatusOK, http.MethodGet, s.path("/offsets"), nil))
	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodDelete, s.path("/offsets"), nil), "STOPPED")

	s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
	require.Empty(t, s.status(s.name).Tasks)
	s.expect(http.StatusOK, http.MethodPatch, s.path("/offsets"), offsets("null"))
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	require.Len(t, s.settle(), 3)
}

func TestAnInvalidConfigListsEveryFaultAndChangesNothing(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	faulty := keys{
		"batch.size": "many", "consistency.level": "MOST", "delete.enabled": "true", "weaviate.connection.url": "weaviate",
		"value.converter": "JsnConverter", "consumer.override.auto.offset.reset": "oldest", "topics.regex": "(",
		"transforms.a.type": "", "weaviate.headers": "no-equals-sign",
	}
	config := s.config(faulty, keys{"name": s.name, "transforms": "a"})

	message := s.errorMessage(http.StatusBadRequest, http.MethodPut, s.path("/config"), config)
	require.True(t, strings.HasPrefix(message, fmt.Sprintf("Connector configuration is invalid and contains the following %d error(s):", len(faulty))), message)
	verdict := decode[validation](t, s.expect(http.StatusOK, http.MethodPut, validatePath, config))
	require.Equal(t, len(faulty), verdict.ErrorCount)
	for key := range faulty {
		require.Contains(t, message, "\n"+key+": ")
		require.Contains(t, verdict.errors(), key)
	}
	require.Contains(t, message, "did you mean JsonConverter?")
	require.Len(t, s.settle(kv("k", `{"n": 1}`)), 1, "the running connector is left alone")
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	s := newStream(t)
	for body, cause := range map[string]string{
		``: "empty", `{"a": `: "not valid JSON", `[]`: "an object is needed", `{"topics": null}`: "topics: null is not a value",
		`{"errors": {"tolerance": "all"}}`:                                 "write nested keys with dots",
		`{"name": "x", "config": {}}`:                                      "POST /connectors",
		`{"name": "other", "connector.class": "WeaviateSink"}`:             "name: it differs",
		`{"connector.class": "Jdbc", "topics": "t"}`:                       "connector.class: there is no class",
		`{"connector.class": "WeaviateSink", "topics": "vecsink-configs"}`: "the worker's own state",
		strings.Repeat(`{"a":`, 5000):                                      "nested more than 100",
	} {
		require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPut, s.path("/config"), body), cause)
	}
	s.errorMessage(http.StatusRequestEntityTooLarge, http.MethodPut, s.path("/config"), `{"a": "`+strings.Repeat("x", 1<<20)+`"}`)
	s.errorMessage(http.StatusNotFound, http.MethodGet, "/nothing", nil)
	s.errorMessage(http.StatusMethodNotAllowed, http.MethodDelete, "/connectors", nil)
	require.Equal(t, "[]", s.expect(http.StatusOK, http.MethodGet, "/connectors", nil))
}

func TestANameMayHoldAnyPrintableCharacter(t *testing.T) {
	s := newStream(t)
	s.expect(http.StatusCreated, http.MethodPut, "/connectors/a%2Fb%20%25c-1/config", s.config())
	require.Equal(t, `["a/b %c-1"]`, s.expect(http.StatusOK, http.MethodGet, "/connectors", nil))
	s.produce(kv("k", `{"n": 1}`))
	s.awaitOneObject(s.collection)
}

func TestAMisspeltKeyGetsAWarningThatNamesTheRealOne(t *testing.T) {
	s := newStream(t)
	misspelt := keys{"name": s.name, "delete.enbled": "true", "errors.tolerence": "all", "consumer.override.receive.buffer.bytes": "1"}
	verdict := decode[validation](t, s.expect(http.StatusOK, http.MethodPut, validatePath, s.config(misspelt)))
	require.Zero(t, verdict.ErrorCount)
	require.Equal(t, []string{
		`the key "delete.enbled" is unknown and has no effect; did you mean "delete.enabled"?`,
		`the key "errors.tolerence" is unknown and has no effect; did you mean "errors.tolerance"?`,
	}, verdict.Warnings)
	s.connect(misspelt)
	s.awaitLog(`delete\.enbled.*delete\.enabled`)
}

func TestPluginsAndLoggers(t *testing.T) {
	s := newStream(t)
	sinks := s.expect(http.StatusOK, http.MethodGet, "/connector-plugins", nil)
	require.Contains(t, sinks, `{"class":"io.weaviate.connector.WeaviateSinkConnector","type":"sink"`)
	require.NotContains(t, sinks, "JsonConverter")
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, "/connector-plugins?connectorsOnly=false", nil), "JsonConverter")
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, "/connector-plugins/WeaviateSink/config", nil), `{"name":"weaviate.api.key","type":"PASSWORD"`)
	s.errorMessage(http.StatusNotFound, http.MethodGet, "/connector-plugins/Nothing/config", nil)
	s.errorMessage(http.StatusBadRequest, http.MethodPut, "/connector-plugins/Other/config/validate", s.config())

	s.expect(http.StatusNoContent, http.MethodPut, "/admin/loggers/vecsink?scope=cluster", keys{"level": "error"})
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, "/admin/loggers/vecsink.worker", nil), `"level":"ERROR"`)
	s.connect()
	s.drain(kv("k", `{"n": 1}`))
	require.NotContains(t, s.log(), "msg=reading")
}
