//go:build full

package e2e

import (
	"github.com/stretchr/testify/assert"

	"vecsink/test/testenv"
)

// chosenDifferences asserts both sides of what docs/reference/compatibility.md lists.
func (s *parityScript) chosenDifferences() {
	s.faultsOfTheRequest()
	s.nullValue()
	s.tasksOfAPausedConnector()
	s.warnings()

	topic := testenv.UniqueName(s.t, "differences")
	s.kafka.Produce(s.t, topic, kv("a", `{"n": 1}`))
	away := unusedAddr(s.t)
	config := s.with(keys{"topics": topic, "weaviate.connection.url": "http://" + away, "weaviate.grpc.url": away, "weaviate.api.key": "s3cret-value"})
	s.differ(201, 201, "PUT /connectors/NAME/config", config)
	s.java.awaitStates(s.java.name, "RUNNING", "RUNNING")
	s.maskedSecrets()
	s.traceWhileRetrying()
	s.extraRoutes()
	s.statusWithoutARecord()
	s.writeThroughAFollower()
}

func (s *parityScript) faultsOfTheRequest() {
	for _, body := range []string{``, `{"topics": `, `[]`, `{"errors": {"tolerance": "all"}}`} {
		s.differ(500, 400, "PUT /connectors/NAME/config", body)
	}
	s.differ(500, 400, "POST /connectors", props{"name": "NAME"})
	s.differ(500, 400, "POST /connectors", s.with(keys{"name": "NAME"}))
	s.differ(500, 400, "POST /connectors", props{"name": "NAME", "config": s.config, "initial_state": "asleep"})
	s.differ(500, 400, "PUT "+validatePath, s.without("connector.class"))
	s.differ(500, 400, "PUT /connector-plugins/Thing/config/validate", s.with(keys{"connector.class": "no.such.Thing"}))
}

func (s *parityScript) nullValue() {
	s.differ(201, 400, "PUT /connectors/NAME-null/config", props{"connector.class": "WeaviateSink", "topics": s.topic, "batch.size": nil})
	s.java.awaitStates(s.java.name+"-null", "FAILED")
	s.differ(204, 404, "DELETE /connectors/NAME-null", nil)
}

func (s *parityScript) tasksOfAPausedConnector() {
	java, vecsink := s.differ(201, 201, "POST /connectors", props{"name": "NAME-paused", "config": s.config, "initial_state": "PAUSED"})
	assert.Empty(s.t, decode[props](s.t, java.text)[tasksField])
	assert.Len(s.t, decode[props](s.t, vecsink.text)[tasksField], 1)
	s.java.awaitStates(s.java.name+"-paused", "PAUSED")
	s.vecsink.awaitStates(s.vecsink.name+"-paused", "PAUSED", "PAUSED")
	s.same(204, "DELETE /connectors/NAME-paused", nil)
}

func (s *parityScript) warnings() {
	java, vecsink := s.differ(200, 200, "PUT "+validatePath, s.with(keys{"name": "NAME", "batch.sise": "5"}))
	assert.NotContains(s.t, decode[props](s.t, java.text), "warnings")
	assert.Len(s.t, decode[validation](s.t, vecsink.text).Warnings, 1)
}

func (s *parityScript) maskedSecrets() {
	for _, path := range []string{"?expand=info", "/NAME", "/NAME/config", "/NAME/tasks"} {
		java, vecsink := s.differ(200, 200, "GET /connectors"+path, nil)
		assert.Contains(s.t, java.text, `"weaviate.api.key":"s3cret-value"`)
		assert.Contains(s.t, vecsink.text, `"weaviate.api.key":"[hidden]"`)
	}
}

func (s *parityScript) traceWhileRetrying() {
	s.java.awaitLog("the store is away")
	s.vecsink.awaitTasks(s.vecsink.name, "RUNNING", "^retrying: ")
	java, vecsink := s.differ(200, 200, "GET /connectors/NAME/tasks/0/status", nil)
	assert.Equal(s.t, unitStatus{State: "RUNNING", WorkerID: "HOST"}, decode[unitStatus](s.t, java.text))
	assert.Contains(s.t, decode[unitStatus](s.t, vecsink.text).Trace, "connection refused")
}

func (s *parityScript) extraRoutes() {
	s.differ(404, 200, "GET /metrics", nil)
	_, vecsink := s.differ(404, 200, "GET /connectors/NAME/tasks-config", nil)
	assert.Contains(s.t, decode[props](s.t, vecsink.text), "NAME-0")
}

// statusWithoutARecord holds still the moment between a connector's creation and its first status.
func (s *parityScript) statusWithoutARecord() {
	for side, settings := range map[side]keys{s.java: s.cluster.settings, s.vecsink: s.settings} {
		topic := settings["status.storage.topic"]
		for _, m := range s.kafka.ReadAll(s.t, topic) {
			if string(m.Key) == "status-connector-"+side.name {
				s.kafka.Produce(s.t, topic, testenv.Message{Key: m.Key, Partition: &m.Partition})
				break
			}
		}
	}
	s.java.awaitAnswer(404, "/connectors/NAME/status", containing("No status found"))
	s.differ(404, 200, "GET /connectors/NAME/status", nil)
}

// writeThroughAFollower turns forwarding off, as Java does for the last hop. Its follower
// then gives the 409 that clients see while a rebalance moves the leader.
func (s *parityScript) writeThroughAFollower() {
	first := s.vecsink
	s.cluster.settings["listeners"] = "http://" + unusedAddr(s.t)
	s.java.worker = s.cluster.start()
	s.vecsink.worker = startWorker(s.t, s.kafka, s.settings, keys{"listeners": "http://127.0.0.1:0"})
	java, _ := s.differ(409, 200, "PATCH /connectors/NAME/config?forward=false", keys{"batch.size": "11"})
	assert.Contains(s.t, java.text, "rebalance")
	assert.Contains(s.t, first.ask("GET /connectors/NAME/config", nil).text, `"batch.size":"11"`)
}
