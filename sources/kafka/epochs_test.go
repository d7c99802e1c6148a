package kafka_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
	"vecsink/sources/kafka"
	"vecsink/test/testenv"
)

// A reader consumes the topic "t" in the group "connect-g".
type reader struct {
	t    *testing.T
	stop func()

	mu     sync.Mutex
	values []string
}

func newConsumer(t *testing.T, broker *testenv.Kafka, onGap func(int64)) source.Consumer {
	p := configparser.New(map[string]string{"bootstrap.servers": broker.Addr})
	return kafka.New(source.Connector{
		Name: "g", Subscription: source.Subscription{Topics: []string{"t"}}, CommitInterval: 50 * time.Millisecond, Kafka: kafkaclient.ParseConsumerOptions(p),
	}).Consumer(source.Task{ClientID: "test", Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Stall: func(any, error) {}, OnGap: onGap})
}

// requireLogChange expects a consumer under the default lost.records.policy to fail before it has read anything.
func requireLogChange(t *testing.T, broker *testenv.Kafka, fromOffset int) {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Timeout)
	defer cancel()
	r := &reader{t: t}
	err := newConsumer(t, broker, nil).Consume(ctx, r.handle)
	require.ErrorAs(t, err, new(*source.LogChangedError))
	require.ErrorContains(t, err, fmt.Sprintf("has lost the records from offset %d on", fromOffset))
	require.Empty(t, r.values)
}

// startReader returns a reader that goes on after a loss.
func startReader(t *testing.T, broker *testenv.Kafka) *reader {
	consumer := newConsumer(t, broker, func(int64) {})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	r := &reader{t: t, stop: func() { cancel(); running.Wait() }}
	t.Cleanup(r.stop)
	running.Go(func() { assert.NoError(t, consumer.Consume(ctx, r.handle)) })
	return r
}

func (r *reader) handle(ctx context.Context, a source.Assignment) error {
	for ctx.Err() == nil {
		messages, _ := a.Poll(ctx) // it fails only when ctx ends
		r.mu.Lock()
		for i := range messages {
			r.values = append(r.values, string(messages[i].Value))
			a.Done(&messages[i])
		}
		r.mu.Unlock()
	}
	return nil
}

func (r *reader) await(want ...string) {
	r.t.Helper()
	testenv.Eventually(r.t, testenv.Timeout, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !slices.Equal(r.values, want) {
			return fmt.Errorf("read %q", r.values)
		}
		return nil
	})
}

func produce(t *testing.T, broker *testenv.Kafka, values ...string) {
	for _, value := range values {
		broker.Produce(t, "t", testenv.KV("k", value))
	}
}

func TestRecordsAreReadAgainFromWhereTheLogDiverges(t *testing.T) {
	for name, restarts := range map[string]bool{"while reading": false, "between two runs": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := testenv.Broker(t)
			// The embedded broker cannot lose records, so it only says once, to the fetch and to the check, that it has.
			var verdicts atomic.Int64
			broker.Cluster.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
				broker.Cluster.KeepControl()
				request := r.(*kmsg.FetchRequest)
				asked := request.Topics[0].Partitions[0]
				if asked.LastFetchedEpoch < 0 || asked.FetchOffset != 3 || verdicts.Load() == 0 {
					return nil, nil, false
				}
				if request.MaxBytes == 1 {
					verdicts.Store(0)
				}
				response, p := request.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopicPartition()
				p.HighWatermark, p.LastStableOffset, p.RecordBatches = 3, 3, []byte{}
				p.DivergingEpoch.Epoch, p.DivergingEpoch.EndOffset = asked.LastFetchedEpoch, 1
				response.Topics = []kmsg.FetchResponseTopic{{Topic: "t", Partitions: []kmsg.FetchResponseTopicPartition{p}}}
				return response, nil, true
			})
			produce(t, broker, "a", "b", "c")
			r := startReader(t, broker)
			r.await("a", "b", "c")
			want := []string{"a", "b", "c", "b", "c"}
			if restarts {
				r.stop()
			}
			verdicts.Store(1)
			if restarts {
				requireLogChange(t, broker, 1)
				verdicts.Store(1)
				r, want = startReader(t, broker), want[3:]
			}
			r.await(want...)
		})
	}
}
