package state

import (
	"log/slog"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/record"
	"vecsink/test/testenv"
)

// The records in this file were captured from Apache Kafka Connect 4.3.1. Long configs
// and traces are cut short, and the session key is blanked. An empty value is a tombstone.
type javaRecord struct{ key, value string }

const (
	sinkConfig = `{"properties":{"connector.class":"io.weaviate.connector.WeaviateSinkConnector","topics":"Moving_0003"}}`
	taskConfig = `{"properties":{"task.class":"io.weaviate.connector.WeaviateSinkTask","topics":"Moving_0003"}}`
)

var (
	sinkKeys = map[string]string{"connector.class": "io.weaviate.connector.WeaviateSinkConnector", "topics": "Moving_0003"}
	taskKeys = map[string]string{"task.class": "io.weaviate.connector.WeaviateSinkTask", "topics": "Moving_0003"}

	running = []javaRecord{
		{"connector-Moving_0003-running", sinkConfig},
		{"task-Moving_0003-running-0", taskConfig},
		{"task-Moving_0003-running-1", taskConfig},
		{"commit-Moving_0003-running", `{"tasks":2}`},
	}
	pause = []javaRecord{{"target-state-Moving_0003-paused", `{"state":"PAUSED","state.v2":"PAUSED"}`}}
	stop  = []javaRecord{
		{"commit-Moving_0003-stopped", `{"tasks":0}`},
		{"target-state-Moving_0003-stopped", `{"state":"PAUSED","state.v2":"STOPPED"}`},
	}
	deletion = []javaRecord{{"connector-java_0005-null", ""}, {"target-state-java_0005-null", ""}}
	orders   = []javaRecord{
		{"restart-connector-java_0005", `{"include-tasks":true,"only-failed":false}`},
		{"logger-cluster-some.logger", `{"level":"ERROR"}`},
	}
)

// oneTask returns the records that create a connector.
func oneTask(name string) []javaRecord {
	return []javaRecord{{"connector-" + name, sinkConfig}, {"task-" + name + "-0", taskConfig}, {"commit-" + name, `{"tasks":1}`}}
}

// A stateTopic is on a broker of its own.
type stateTopic struct {
	Location
	t     *testing.T
	kafka *testenv.Kafka
}

func newStateTopic(t *testing.T, partitions int) stateTopic {
	kafka := testenv.Broker(t)
	s := stateTopic{t: t, kafka: kafka, Location: Location{
		Kafka: kafkaclient.ParseOptions(configparser.New(map[string]string{kafkaclient.BootstrapKey: kafka.Addr})),
		Topic: kafkaclient.Topic{Name: "state", Partitions: partitions, Compacted: true},
		Log:   slog.New(slog.DiscardHandler), Changed: func() {},
	}}
	client, err := kafkaclient.Open(s.Kafka, "test", nil)
	require.NoError(t, err)
	defer client.Close()
	_, err = client.EnsureTopic(t.Context(), s.Topic)
	require.NoError(t, err)
	return s
}

func (s stateTopic) produce(lists ...[]javaRecord) {
	var messages []testenv.Message
	for _, list := range lists {
		for _, r := range list {
			messages = append(messages, testenv.Tombstone(r.key))
			if r.value != "" {
				messages[len(messages)-1].Value = []byte(r.value)
			}
		}
	}
	s.kafka.Produce(s.t, s.Topic.Name, messages...)
}

func requireRecords(t *testing.T, want []javaRecord, got []record.Message) {
	t.Helper()
	require.Len(t, got, len(want))
	for i, r := range want {
		require.Equal(t, r.key, string(got[i].Key))
		if r.value == "" {
			require.Nil(t, got[i].Value, r.key)
		} else {
			require.JSONEq(t, r.value, string(got[i].Value), r.key)
		}
	}
}

func TestJavasConfigRecordsAreRead(t *testing.T) {
	topic := newStateTopic(t, 1)
	topic.produce(
		[]javaRecord{
			{"session-key", `{"key":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=","algorithm":"HmacSHA256","creation-timestamp":1798874688647}`},
			{"connector-java_0005-null", `{"properties":{"batch.size":null,"connector.class":"WeaviateSink"}}`},
			{"tasks-fencing-Moving_0012-source", `{"task-count":1}`},
		},
		running, oneTask("Moving_0003-paused"), oneTask("Moving_0003-stopped"), pause, stop, orders,
	)
	ordered := make(chan any, 2*len(orders))
	configs, err := OpenConfigs(t.Context(), topic.Location, Commands{
		Restart:  func(name string, r Restart) { ordered <- []any{name, r} },
		LogLevel: func(logger, level string) { ordered <- []any{logger, level} },
	})
	require.NoError(t, err)
	defer configs.Close()

	all, _ := configs.All()
	for name, c := range all {
		c.Name, c.Version, c.Revision = "", 0, 0
		all[name] = c
	}
	require.Equal(t, map[string]Connector{
		"Moving_0003-running": {Config: sinkKeys, Target: Started, TaskConfigs: []map[string]string{taskKeys, taskKeys}},
		"Moving_0003-paused":  {Config: sinkKeys, Target: Paused, TaskConfigs: []map[string]string{taskKeys}},
		"Moving_0003-stopped": {Config: sinkKeys, Target: Stopped},
		"java_0005-null":      {Config: map[string]string{"connector.class": "WeaviateSink"}, Target: Started},
	}, all)
	require.Empty(t, ordered, "orders from before the start are passed over")

	topic.produce(orders, deletion)
	require.NoError(t, configs.Sync(t.Context()))
	require.Len(t, ordered, len(orders))
	require.Equal(t, []any{"java_0005", Restart{IncludeTasks: true}}, <-ordered)
	require.Equal(t, []any{"some.logger", "ERROR"}, <-ordered)
	_, exists := configs.Get("java_0005-null")
	require.False(t, exists)
}

func TestConfigRecordsAreWrittenAsJavaWritesThem(t *testing.T) {
	requireRecords(t, running, Change{}.Config("Moving_0003-running", sinkKeys).Tasks("Moving_0003-running", []map[string]string{taskKeys, taskKeys}))
	requireRecords(t, pause, Change{}.Target("Moving_0003-paused", Paused))
	requireRecords(t, stop, Change{}.Tasks("Moving_0003-stopped", nil).Target("Moving_0003-stopped", Stopped))
	requireRecords(t, deletion, Change{}.Delete("java_0005-null"))
	requireRecords(t, orders, Change{}.Restart("java_0005", Restart{IncludeTasks: true}).LogLevel("some.logger", "ERROR"))
}

const topicRecord = `{"topic":{"name":"Moving_0003","connector":"Moving_0003-running","task":1,"discoverTimestamp":1798874689429}}`

func TestJavasStatusRecordsAreRead(t *testing.T) {
	topic := newStateTopic(t, 5)
	topic.produce([]javaRecord{
		{"status-connector-Moving_0003-running", `{"state":"RUNNING","trace":null,"worker_id":"127.0.0.1:29888","generation":3,"version":"0.0.1"}`},
		{"status-task-Moving_0003-source-0", `{"state":"UNASSIGNED","trace":null,"worker_id":"127.0.0.1:29888","generation":14,"version":null}`},
		{"status-task-java_0005-0", `{"state":"FAILED","trace":"org.apache.kafka.connect.errors.ConnectException\n\tat org","worker_id":"127.0.0.1:20384","generation":9,"version":"0.0.1"}`},
		{"status-topic-Moving_0003:connector-Moving_0003-running", topicRecord},
		{"status-connector-java_0005-stopped", `{"state":"STOPPED","trace":null,"worker_id":"127.0.0.1:20384","generation":12,"version":"0.0.1"}`},
		{"status-connector-java_0005-stopped", ""},
	})
	statuses, err := OpenStatuses(t.Context(), topic.Location)
	require.NoError(t, err)
	defer statuses.Close()

	got := map[WorkItem]Status{}
	for _, item := range statuses.WorkItems() {
		got[item], _ = statuses.Get(item)
	}
	require.Equal(t, map[WorkItem]Status{
		{"Moving_0003-running", NoTask}: {State: Running, WorkerID: "127.0.0.1:29888", Version: "0.0.1"},
		{"Moving_0003-source", 0}:       {State: Unassigned, WorkerID: "127.0.0.1:29888"},
		{"java_0005", 0}:                {State: Failed, WorkerID: "127.0.0.1:20384", Version: "0.0.1", Trace: "org.apache.kafka.connect.errors.ConnectException\n\tat org"},
	}, got)
	require.Equal(t, []string{"Moving_0003"}, statuses.Topics("Moving_0003-running"))
}

func TestStatusRecordsAreWrittenAsJavaWritesThem(t *testing.T) {
	report := Report{}.
		Status(WorkItem{"Moving_0003-running", NoTask}, Status{State: Running, WorkerID: "127.0.0.1:29888", Version: "0.0.1"}).
		Topic(WorkItem{"Moving_0003-running", 1}, "Moving_0003").
		Forget(WorkItem{"Moving_0003-paused", 0}).
		Forget(WorkItem{"Moving_0003-stopped", NoTask}).
		Forget(WorkItem{"Moving_0003-source", NoTask})
	report[1].Value = regexp.MustCompile(`\d{13}`).ReplaceAll(report[1].Value, []byte("1798874689429"))
	requireRecords(t, []javaRecord{
		{"status-connector-Moving_0003-running", `{"state":"RUNNING","trace":null,"worker_id":"127.0.0.1:29888","generation":0,"version":"0.0.1"}`},
		{"status-topic-Moving_0003:connector-Moving_0003-running", topicRecord},
		{"status-task-Moving_0003-paused-0", ""},
		{"status-connector-Moving_0003-stopped", ""},
		{"status-connector-Moving_0003-source", ""},
	}, report)

	// In another partition than Java's, a record would never replace the one that Java wrote.
	topic := newStateTopic(t, 5)
	statuses, err := OpenStatuses(t.Context(), topic.Location)
	require.NoError(t, err)
	defer statuses.Close()
	require.NoError(t, statuses.Write(t.Context(), report))
	partitions := map[string]int32{}
	for _, m := range topic.kafka.ReadAll(t, topic.Topic.Name) {
		partitions[string(m.Key)] = m.Partition
	}
	require.Equal(t, map[string]int32{
		"status-topic-Moving_0003:connector-Moving_0003-running": 0, "status-connector-Moving_0003-running": 1,
		"status-task-Moving_0003-paused-0": 2, "status-connector-Moving_0003-stopped": 3, "status-connector-Moving_0003-source": 4,
	}, partitions)
}
