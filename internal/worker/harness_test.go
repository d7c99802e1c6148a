package worker_test

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/logging"
	"vecsink/internal/worker"
	"vecsink/internal/worker/overview"
	"vecsink/test/testenv"
)

type keys = map[string]string

// name is that of the tests' connector, and of its topic.
const name = "items"

// A memoryStore is a sink that keeps each object's field "v". All tasks of a test share one.
type memoryStore struct {
	mu      sync.Mutex
	objects map[uuid.UUID]memoryObject
}

type memoryObject struct{ key, value string }

func (*memoryStore) Open(context.Context) error      { return nil }
func (*memoryStore) Close() error                    { return nil }
func (*memoryStore) Property(_, field string) string { return field }

func (s *memoryStore) Write(_ context.Context, docs []*connector.Document) (map[int]error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, doc := range docs {
		delete(s.objects, doc.ID)
		if !doc.Delete {
			s.objects[doc.ID] = memoryObject{key: string(doc.Record.Origin.Key), value: doc.Fields[0].Value.Text()}
		}
	}
	return nil, nil
}

func (s *memoryStore) Read(_ context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects := make([]*connector.Object, len(docs))
	for i, doc := range docs {
		if _, stored := s.objects[doc.ID]; stored {
			objects[i] = &connector.Object{Collection: doc.Collection, ID: doc.StoreID()}
		}
	}
	return objects, nil
}

func (s *memoryStore) values() keys {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := keys{}
	for _, object := range s.objects {
		values[object.key] = object.value
	}
	return values
}

func (s *memoryStore) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.objects)
}

// A cluster is an in-process broker with one topic, a memory store, and the workers that a test starts.
type cluster struct {
	t       *testing.T
	kafka   *testenv.Kafka
	store   *memoryStore
	started int
}

func newCluster(t *testing.T, partitions int) *cluster {
	t.Parallel()
	c := &cluster{t: t, kafka: testenv.Broker(t), store: &memoryStore{objects: map[uuid.UUID]memoryObject{}}}
	c.kafka.CreateTopic(t, name, partitions)
	return c
}

// A node is a running worker.
type node struct {
	*worker.Worker
	*cluster
	id   string
	stop func()
}

func (c *cluster) start() *node {
	plugins := builtin.Plugins()
	plugins.Sinks = []connector.Plugin[connector.Sink]{{
		Class: "MemorySinkConnector",
		Keys:  []connector.Key{{Name: "memory.password", Type: connector.Password}},
		New:   func(connector.Config) (connector.Sink, error) { return c.store, nil },
	}}
	config, err := worker.ParseConfig(keys{
		"bootstrap.servers": c.kafka.Addr, "offset.flush.interval.ms": "20", "heartbeat.interval.ms": "50",
		"consumer.heartbeat.interval.ms": "50", "consumer.fetch.max.wait.ms": "20", "consumer.metadata.max.age.ms": "100",
	}, plugins, nil)
	require.NoError(c.t, err)
	c.started++
	n := &node{cluster: c, id: fmt.Sprintf("worker-%d:8083", c.started)}
	n.Worker = worker.New(n.id, worker.Compiler{Config: config, Plugins: plugins, Sources: builtin.Sources()}, logging.New(c.t.Output(), "WARN"))

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(c.t, n.Run(ctx)) })
	n.stop = func() {
		cancel()
		running.Wait()
	}
	c.t.Cleanup(n.stop)
	starting, giveUp := context.WithTimeout(ctx, testenv.Timeout)
	defer giveUp()
	require.NoError(c.t, n.Health.Check(starting))
	return n
}

func config(extra keys) keys {
	all := keys{"connector.class": "MemorySinkConnector", "topics": name, "document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true"}
	maps.Copy(all, extra)
	return all
}

func (n *node) put(extra keys) worker.View {
	n.t.Helper()
	v, _, err := n.Admin.Put(n.t.Context(), name, config(extra), nil)
	require.NoError(n.t, err)
	return v
}

func (n *node) view() worker.View {
	n.t.Helper()
	v, err := n.Connectors.Get(n.t.Context(), name)
	require.NoError(n.t, err)
	return v
}

// awaitTasks waits until every task is in the state, and returns the first one's trace.
func (n *node) awaitTasks(state string) (trace string) {
	n.t.Helper()
	testenv.Eventually(n.t, testenv.Timeout, func() error {
		tasks := n.view().Statuses()[1:]
		for _, status := range tasks {
			if status.State != state {
				return fmt.Errorf("the tasks are %+v", tasks)
			}
		}
		trace = tasks[0].Trace
		return nil
	})
	return trace
}

func (n *node) awaitCondition(want overview.Condition) (c overview.Connector) {
	n.t.Helper()
	testenv.Eventually(n.t, testenv.Timeout, func() error {
		c = n.Monitor.Overviews(n.t.Context(), n.view())[0]
		if c.Condition != want {
			return fmt.Errorf("the connector is %s: %v", c.Condition, c.Advice)
		}
		return nil
	})
	return c
}

func message(key string, v int) testenv.Message { return testenv.KV(key, fmt.Sprintf(`{"v": %d}`, v)) }

// placed puts a message in a partition of the test's choice, with a timestamp that many seconds after a fixed time.
func placed(m testenv.Message, partition int32, second int) testenv.Message {
	m.Partition, m.Timestamp = &partition, anHourAgo.Add(time.Duration(second)*time.Second)
	return m
}

var anHourAgo = time.Now().Add(-time.Hour)

// drain produces the messages, and returns once the connector has committed the whole topic.
func (c *cluster) drain(messages ...testenv.Message) {
	c.t.Helper()
	if len(messages) > 0 {
		c.kafka.Produce(c.t, name, messages...)
	}
	testenv.Eventually(c.t, testenv.Timeout, func() error {
		if lag := c.kafka.Lag(c.t, "connect-"+name, name); lag != 0 {
			return fmt.Errorf("the lag is %d", lag)
		}
		return nil
	})
}
