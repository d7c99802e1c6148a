package kafka_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/sources/kafka"
	"vecsink/test/testenv"
)

const (
	topic = "items"
	group = "connect-test"
)

type keys = map[string]string

// A fixture is a broker with one topic, and a connector that reads it.
type fixture struct {
	t         *testing.T
	broker    *testenv.Kafka
	connector source.Connector
	task      source.Task
}

func newFixture(t *testing.T, partitions int, consumerKeys keys) *fixture {
	t.Parallel()
	broker := testenv.Broker(t, kfake.GroupMinSessionTimeout(time.Second))
	broker.CreateTopic(t, topic, partitions)
	settings := keys{"bootstrap.servers": broker.Addr, "heartbeat.interval.ms": "50", "fetch.max.wait.ms": "50", "metadata.max.age.ms": "100"}
	maps.Copy(settings, consumerKeys)
	p := configparser.New(settings)
	options := kafkaclient.ParseConsumerOptions(p)
	require.NoError(t, p.Err())
	return &fixture{
		t: t, broker: broker,
		connector: source.Connector{
			Name: "test", Subscription: source.Subscription{Topics: []string{topic}},
			CommitInterval: 20 * time.Millisecond, Kafka: options, KafkaAdmin: options.Options,
		},
		task: source.Task{ClientID: "test", Log: slog.New(slog.DiscardHandler), Stall: func(any, error) {}},
	}
}

func (f *fixture) client() source.Client {
	client := kafka.New(f.connector).Client("test")
	f.t.Cleanup(client.Close)
	return client
}

func (f *fixture) produce(partition int32, values ...string) {
	messages := make([]testenv.Message, len(values))
	for i, value := range values {
		messages[i] = testenv.Message{Value: []byte(value), Partition: &partition}
	}
	f.broker.Produce(f.t, topic, messages...)
}

func (f *fixture) admin(call func(sarama.ClusterAdmin) error) {
	admin, err := sarama.NewClusterAdmin([]string{f.broker.Addr}, f.broker.Config())
	require.NoError(f.t, err)
	defer admin.Close()
	require.NoError(f.t, call(admin))
}

// expireBefore removes partition 0's first records, as retention does.
func (f *fixture) expireBefore(offset int64) {
	f.admin(func(admin sarama.ClusterAdmin) error { return admin.DeleteRecords(topic, map[int32]int64{0: offset}) })
}

// transact appends one transaction to partition 0.
func (f *fixture) transact(commit bool, value string) {
	config := f.broker.Config()
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent, config.Producer.RequiredAcks, config.Producer.Return.Successes = true, sarama.WaitForAll, true
	config.Producer.Transaction.ID = value
	producer, err := sarama.NewSyncProducer([]string{f.broker.Addr}, config)
	require.NoError(f.t, err)
	defer producer.Close()
	require.NoError(f.t, producer.BeginTxn())
	_, _, err = producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(value)})
	require.NoError(f.t, err)
	if commit {
		require.NoError(f.t, producer.CommitTxn())
	} else {
		require.NoError(f.t, producer.AbortTxn())
	}
}

// awaitCommitted waits for the offset of partition 0. It asks the broker with a client that is not the source's.
func (f *fixture) awaitCommitted(want int64) {
	f.t.Helper()
	testenv.Eventually(f.t, testenv.Timeout, func() error {
		if got, found := f.broker.Committed(f.t, group, topic)[0]; !found || got != want {
			return fmt.Errorf("the offset is %d, not %d", got, want)
		}
		return nil
	})
}

// A task is a running consumer.
type task struct {
	t        *testing.T
	sessions chan *session
	messages chan delivered
	ended    chan error
	stop     func()
}

// A session is one call of the task's handler.
type session struct {
	source.Assignment
	ctx context.Context
}

type delivered struct {
	record.Message
	from source.Assignment
}

// start runs a task. If onEnd is not nil, the task's handler calls it before it returns.
func (f *fixture) start(onEnd func(*session)) *task {
	ctx, cancel := context.WithCancel(context.Background())
	k := &task{t: f.t, sessions: make(chan *session, 100), messages: make(chan delivered, 100), ended: make(chan error, 1)}
	consumer := kafka.New(f.connector).Consumer(f.task)
	var running sync.WaitGroup
	running.Go(func() {
		k.ended <- consumer.Consume(ctx, func(ctx context.Context, a source.Assignment) error {
			s := &session{a, ctx}
			k.sessions <- s
			for ctx.Err() == nil {
				messages, _ := a.Poll(ctx) // it fails only when ctx ends
				for _, m := range messages {
					k.messages <- delivered{m, a}
				}
			}
			if onEnd != nil {
				onEnd(s)
			}
			return nil
		})
	})
	k.stop = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(k.stop)
	return k
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(testenv.Timeout):
		t.Fatal("nothing came")
	}
	return value
}

// take receives the next message, which must have the value, and does not mark it done.
func (k *task) take(value string) delivered {
	k.t.Helper()
	m := receive(k.t, k.messages)
	require.Equal(k.t, value, string(m.Value))
	return m
}

// finish takes the next messages and marks them done.
func (k *task) finish(values ...string) {
	k.t.Helper()
	for _, value := range values {
		m := k.take(value)
		m.from.Done(&m.Message)
	}
}

// checkpoints implements [source.Checkpoints] for one task.
type checkpoints struct {
	mu    sync.Mutex
	saved []source.Checkpoint
}

func (c *checkpoints) Load(context.Context) ([]source.Checkpoint, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.saved), nil
}

func (c *checkpoints) Save(_ context.Context, all []source.Checkpoint) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(all) > 0 {
		c.saved = all
	}
	return nil
}
