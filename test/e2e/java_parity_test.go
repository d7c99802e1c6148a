//go:build full

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"vecsink/test/testenv"
)

// A parityScript is every request that Java Connect and vecsink are compared on.
type parityScript struct {
	*pair
	kafka    *testenv.Kafka
	topic    string
	config   keys
	cluster  *javaCluster
	settings keys // of the vecsink workers
}

func TestFullTheRESTAPIAnswersAsJavaConnectDoes(t *testing.T) {
	t.Parallel()
	kafka, store := testenv.RealKafka(t), testenv.Weaviate(t)
	cluster, settings := newJavaCluster(t, kafka), javaWorkerKeys(t, kafka)
	p := &pair{
		t: t, spec: loadAPISpec(t, false),
		java:    side{cluster.start(), testenv.UniqueName(t, "java")},
		vecsink: side{startWorker(t, kafka, settings), testenv.UniqueName(t, "native")},
	}
	s := &parityScript{pair: p, kafka: kafka, topic: testenv.UniqueName(t, "parity"), cluster: cluster, settings: settings}
	s.config = (&stream{store: store, name: s.topic}).config()
	kafka.Produce(t, s.topic, kv("a", `{"n": 1}`), kv("b", `{"n": 2}`))

	s.emptyCluster()
	s.invalidConfigs()
	s.createAndRead()
	s.update()
	s.pauseAndRestart()
	s.offsets()
	s.failAndDelete()
	s.initialStates()
	s.plugins()
	s.loggers()
	s.chosenDifferences()
	assert.Empty(t, p.spec.unanswered(), "the script must cover every route")
}

func (s *parityScript) with(extra keys) keys { return merged(s.config, extra) }

func (s *parityScript) without(key string) keys {
	config := merged(s.config)
	delete(config, key)
	return config
}

func (s *parityScript) offsetsBody(offset string) string {
	return fmt.Sprintf(`{"offsets": [{"partition": {"kafka_topic": %q, "kafka_partition": 0}, "offset": %s}]}`, s.topic, offset)
}

func (s *parityScript) emptyCluster() {
	s.same(200, "GET /", nil)
	s.same(200, "GET /health", nil)
	s.same(200, "GET /connectors", nil)
	s.same(200, "GET /connectors/", nil)
	s.same(200, "GET /connectors?expand=status", nil)
	s.same(404, "GET /nothing", nil)
	s.same(405, "DELETE /connectors", nil)
	for _, route := range []string{
		"GET ", "DELETE ", "GET /config", "GET /status", "GET /tasks", "GET /tasks/0/status", "POST /tasks/0/restart", "POST /restart",
		"POST /restart?includeTasks=true", "PUT /pause", "PUT /resume", "PUT /stop", "GET /offsets", "DELETE /offsets",
	} {
		s.same(404, strings.Replace(route, " ", " /connectors/NAME", 1), nil)
	}
	s.same(404, "PATCH /connectors/NAME/config", keys{"tasks.max": "2"})
	s.same(404, "PATCH /connectors/NAME/offsets", s.offsetsBody("null"))
	s.same(200, "GET /connectors/NAME/topics", nil)
	s.same(202, "PUT /connectors/NAME/topics/reset", nil)
}

func (s *parityScript) invalidConfigs() {
	for _, config := range []keys{
		s.with(keys{"batch.size": "many"}), s.with(keys{"tasks.max": "0"}), s.with(keys{"errors.tolerance": "some"}),
		s.with(keys{"value.converter": "no.such.Converter"}), s.with(keys{"transforms": "a"}),
		s.with(keys{"topics.regex": ".*"}), s.without("topics"), s.with(keys{"errors.deadletterqueue.topic.name": s.topic}),
	} {
		java, vecsink := s.differ(400, 400, "PUT /connectors/NAME/config", config)
		for _, got := range []answer{java, vecsink} {
			assert.Contains(s.t, got.text, `"message":"Connector configuration is invalid and contains the following `)
		}
		s.same(400, "POST /connectors", props{"name": "NAME", "config": config})
	}
	s.same(400, "PUT /connectors/NAME/config", s.without("connector.class"))
	s.same(400, "PUT /connectors/NAME/config", s.with(keys{"name": "other"}))
	s.same(400, "POST /connectors", props{"name": "NAME", "config": s.with(keys{"name": "other"})})
	s.same(400, "POST /connectors", props{"name": " ", "config": s.config})
	s.same(400, "POST /connectors", props{"name": "a\x01b", "config": s.config})
	s.same(400, "POST /connectors", props{"config": s.config})

	unknown := s.with(keys{"connector.class": "no.such.Thing"})
	s.same(400, "PUT /connectors/NAME/config", unknown)
	java, vecsink := s.differ(400, 400, "POST /connectors", props{"name": "NAME", "config": unknown})
	const noClass = "Failed to find any class that implements Connector"
	assert.Contains(s.t, java.text, noClass)
	assert.Contains(s.t, vecsink.text, `"message":"`+noClass, "kcctl looks for this start")
	s.same(200, "GET /connectors", nil)
}

// Java's answer to a write may list the tasks from before it.
const tasksField = "tasks"

func (s *parityScript) createAndRead() {
	config := props{"tasks.max": 2, "errors.log.enable": true}
	for key, value := range s.config {
		config[key] = value
	}
	s.same(201, "POST /connectors", props{"name": " NAME ", "config": config}, tasksField)
	s.same(409, "POST /connectors", props{"name": "NAME", "config": config})
	s.awaitStates("NAME", "RUNNING", "RUNNING", "RUNNING")
	s.await(200, "/connectors/NAME/offsets", `"kafka_offset":2`)
	s.await(200, "/connectors/NAME/topics", s.topic)
	for _, path := range []string{
		"", "?expand=status", "?expand=info&expand=status", "?expand=other",
		"/NAME", "/NAME/", "/NAME/config", "/NAME/tasks", "/NAME/tasks/1/status",
	} {
		s.same(200, "GET /connectors"+path, nil)
	}
	for _, task := range []string{"2", "-1", "first"} {
		s.same(404, "GET /connectors/NAME/tasks/"+task+"/status", nil)
		s.same(404, "POST /connectors/NAME/tasks/"+task+"/restart", nil)
	}
	s.same(202, "PUT /connectors/NAME/topics/reset", nil)
	s.await(200, "/connectors/NAME/topics", "[]")
}

func (s *parityScript) update() {
	s.same(200, "PUT /connectors/NAME/config", s.with(keys{"tasks.max": "3", "batch.size": "7"}), tasksField)
	s.awaitStates("NAME", "RUNNING", "RUNNING", "RUNNING", "RUNNING")
	s.same(400, "PATCH /connectors/NAME/config", keys{"batch.size": "many"})
	s.same(200, "PATCH /connectors/NAME/config", `{"tasks.max": null, "batch.size": 5}`, tasksField)
	s.awaitStates("NAME", "RUNNING", "RUNNING")
	s.same(200, "GET /connectors/NAME", nil)
	s.same(200, "GET /connectors/NAME/tasks", nil)
}

func (s *parityScript) pauseAndRestart() {
	s.same(202, "PUT /connectors/NAME/pause", nil)
	s.awaitStates("NAME", "PAUSED", "PAUSED")
	s.same(202, "PUT /connectors/NAME/pause", nil)
	s.same(202, "PUT /connectors/NAME/resume", nil)
	s.awaitStates("NAME", "RUNNING", "RUNNING")
	s.same(202, "POST /connectors/NAME/restart?includeTasks=True&onlyFailed=True", nil)
	s.same(202, "POST /connectors/NAME/restart?includeTasks=true", nil)
	s.same(204, "POST /connectors/NAME/restart?includeTasks=False&onlyFailed=False", nil)
	s.same(204, "POST /connectors/NAME/tasks/0/restart", nil)
	s.awaitStates("NAME", "RUNNING", "RUNNING")
}

func (s *parityScript) offsets() {
	const alter, reset = "PATCH /connectors/NAME/offsets", "DELETE /connectors/NAME/offsets"
	s.same(400, alter, s.offsetsBody(`{"kafka_offset": 1}`))
	s.same(400, reset, nil)
	s.same(204, "PUT /connectors/NAME/stop", nil)
	s.awaitStates("NAME", "STOPPED")
	s.same(200, "GET /connectors/NAME", nil)
	s.same(200, "GET /connectors/NAME/tasks", nil)
	for _, body := range []string{
		`{}`, `{"offsets": []}`, `{"offsets": [{"partition": {"file": "f"}, "offset": {"kafka_offset": 1}}]}`,
		s.offsetsBody(`{}`), s.offsetsBody(`{"kafka_offset": "one"}`), s.offsetsBody(`{"kafka_offset": null}`),
	} {
		s.same(400, alter, body)
	}
	for _, offset := range []string{`{"kafka_offset": "1"}`, "null", `{"kafka_offset": 0}`} {
		s.same(200, alter, s.offsetsBody(offset))
		s.same(200, "GET /connectors/NAME/offsets", nil)
	}
	s.same(200, reset, nil)
	s.same(200, reset, nil)
	s.same(200, "GET /connectors/NAME/offsets", nil)
	s.same(202, "PUT /connectors/NAME/resume", nil)
	s.await(200, "/connectors/NAME/offsets", `"kafka_offset":2`)
}

func (s *parityScript) failAndDelete() {
	s.kafka.Produce(s.t, s.topic, kv("c", "{not JSON"))
	s.awaitStates("NAME", "RUNNING", "FAILED")
	s.same(200, "GET /connectors/NAME/tasks/0/status", nil)
	s.same(202, "POST /connectors/NAME/restart?includeTasks=true&onlyFailed=true", nil)
	s.same(204, "DELETE /connectors/NAME", nil)
	s.same(404, "GET /connectors/NAME", nil)
	s.await(404, "/connectors/NAME/status", "")
	s.await(200, "/connectors/NAME/topics", "[]")
}

func (s *parityScript) initialStates() {
	s.same(201, "POST /connectors", props{"name": "NAME-stopped", "config": s.config, "initial_state": "stopped"})
	s.awaitStates("NAME-stopped", "STOPPED")
	s.same(200, "PATCH /connectors/NAME-stopped/config", keys{"batch.size": "9"})
	s.awaitStates("NAME-stopped", "STOPPED")
	s.same(204, "DELETE /connectors/NAME-stopped", nil)

	const odd = "/connectors/NAME%20a%2Bb%3F"
	s.same(201, "PUT "+odd+"/config", s.with(keys{"connector.class": "WeaviateSink"}), tasksField)
	s.same(200, "GET "+odd+"/config", nil)
	s.same(204, "DELETE "+odd, nil)
}

func (s *parityScript) plugins() {
	s.alike("GET /connector-plugins", nil)
	s.alike("GET /connector-plugins/?connectorsOnly=false", nil)
	for _, plugin := range []string{"WeaviateSinkConnector", "io.weaviate.connector.WeaviateSinkConnector", "WeaviateSink"} {
		s.alike("GET /connector-plugins/"+plugin+"/config", nil, "[].order")
		s.alike("PUT /connector-plugins/"+plugin+"/config/validate", s.with(keys{"name": "NAME"}), ".configs[].definition.order")
	}
	for _, plugin := range []string{"JsonConverter", "org.apache.kafka.connect.transforms.Cast$Value", "org.apache.kafka.connect.transforms.predicates.HasHeaderKey"} {
		s.alike("GET /connector-plugins/"+plugin+"/config", nil, "[].order")
	}
	s.same(404, "GET /connector-plugins/Nothing/config", nil)
	s.same(400, "PUT /connector-plugins/Other/config/validate", s.config)

	java, vecsink := s.differ(200, 200, "PUT "+validatePath, s.with(keys{"batch.size": "many", "weaviate.api.key": "s3cret-value"}))
	for _, got := range []answer{java, vecsink} {
		verdict := decode[validation](s.t, got.text)
		assert.Equal(s.t, 2, verdict.ErrorCount, verdict.errors())
		assert.Contains(s.t, verdict.errors(), "name")
		assert.Contains(s.t, verdict.errors(), "batch.size")
		assert.Contains(s.t, got.text, `"name":"weaviate.api.key","value":"[hidden]"`)
	}
}

func (s *parityScript) loggers() {
	s.same(404, "GET /admin/loggers/some.logger", nil)
	s.same(200, "PUT /admin/loggers/some.logger", keys{"level": "DEBUG"})
	s.same(200, "GET /admin/loggers/some.logger", nil)
	s.same(204, "PUT /admin/loggers/some.logger?scope=cluster", keys{"level": "ERROR"})
	s.await(200, "/admin/loggers/some.logger", "ERROR")
	s.same(200, "PUT /admin/loggers/some.logger?scope=worker", keys{"level": "warn"})
	s.same(200, "PUT /admin/loggers/some.logger", keys{"level": "WARN"})
	s.same(200, "PUT /admin/loggers/some", keys{"level": "TRACE"})
	java, vecsink := s.both(200, "GET /admin/loggers/", nil)
	assert.Equal(s.t, blur(java, ownWords).(props)["some.logger"], blur(vecsink, ownWords).(props)["some.logger"])
	s.same(400, "PUT /admin/loggers/some.logger", keys{})
	s.same(404, "PUT /admin/loggers/some.logger", keys{"level": "LOUD"})
}
