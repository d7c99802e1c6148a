package e2e

import (
	"crypto/md5"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// A stream is one connector with a broker, a worker, a topic and a collection of its own.
type stream struct {
	*worker
	kafka *testenv.Kafka
	store *testenv.Store
	// The connector and its topic have this name.
	name, collection string
}

// newStream makes the test parallel and gives it a topic of one partition, but no connector yet.
func newStream(t *testing.T, workerSettings ...keys) *stream {
	t.Helper()
	t.Parallel()
	return streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 1, workerSettings...)
}

func streamOn(t *testing.T, kafka *testenv.Kafka, store *testenv.Store, partitions int, workerSettings ...keys) *stream {
	t.Helper()
	s := &stream{kafka: kafka, store: store, name: testenv.UniqueName(t, "items")}
	s.collection = strings.ToUpper(s.name[:1]) + s.name[1:]
	kafka.CreateTopic(t, s.name, partitions)
	s.worker = startWorker(t, kafka, workerSettings...)
	return s
}

var (
	byKey         = keys{"document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true"}
	vectorInField = keys{"vector.strategy": "FieldVectorStrategy"}
	overREST      = keys{"weaviate.grpc.url": ""}
)

// tolerant sends bad records to the topic that deadLetters reads.
func (s *stream) tolerant() keys {
	return keys{
		"errors.tolerance": "all", "errors.deadletterqueue.topic.name": s.name + ".dead",
		"errors.deadletterqueue.context.headers.enable": "true",
	}
}

func (s *stream) config(extra ...keys) keys {
	return merged(keys{
		"connector.class": "io.weaviate.connector.WeaviateSinkConnector", "topics": s.name,
		"weaviate.connection.url": s.store.URL, "weaviate.grpc.url": s.store.GRPCAddr,
	}, merged(extra...))
}

// path returns the connector's own route, followed by rest.
func (s *stream) path(rest string) string { return "/connectors/" + s.name + rest }

// connect creates the connector, or replaces its config.
func (s *stream) connect(extra ...keys) {
	s.t.Helper()
	response, answer := s.request(http.MethodPut, s.path("/config"), s.config(extra...)) //nolint:bodyclose // closed already
	require.Contains(s.t, []int{http.StatusOK, http.StatusCreated}, response.StatusCode, answer)
}

func (s *stream) produce(messages ...testenv.Message) {
	s.t.Helper()
	s.kafka.Produce(s.t, s.name, messages...)
}

// settle produces the messages, and returns the collection once the whole topic is committed.
func (s *stream) settle(messages ...testenv.Message) map[string]testenv.Object {
	s.t.Helper()
	s.drain(messages...)
	return s.store.Objects(s.t, s.collection)
}

// drain is settle without a look at the collection.
func (s *stream) drain(messages ...testenv.Message) {
	s.t.Helper()
	if len(messages) > 0 {
		s.produce(messages...)
	}
	const stretch = 1000 // each gets the whole waitTimeout, so a long backlog is no test of speed
	for left := int64(math.MaxInt64); left > 0; {
		testenv.Eventually(s.t, waitTimeout, func() error {
			lag := s.kafka.Lag(s.t, "connect-"+s.name, s.name)
			if lag >= 0 && lag <= max(0, left-stretch) {
				left = lag
				return nil
			}
			status := s.status(s.name)
			for _, task := range status.Tasks {
				require.NotEqual(s.t, "FAILED", task.State, task.Trace)
			}
			return fmt.Errorf("the lag is %d; status: %+v", lag, status)
		})
	}
}

// committed returns the offset of partition 0, or 0 if it has none.
func (s *stream) committed() int64 { return s.kafka.Committed(s.t, "connect-"+s.name, s.name)[0] }

// deadLetters returns the cause of each dead letter, by its key.
func (s *stream) deadLetters() map[string]string {
	s.t.Helper()
	causes := map[string]string{}
	for _, letter := range s.kafka.ReadAll(s.t, s.name+".dead") {
		causes[string(letter.Key)] = headersOf(letter)["__connect.errors.exception.message"]
	}
	return causes
}

func headersOf(m *sarama.ConsumerMessage) map[string]string {
	headers := map[string]string{}
	for _, h := range m.Headers {
		headers[string(h.Key)] = string(h.Value)
	}
	return headers
}

// idOf is Java's UUID.nameUUIDFromBytes, written without the product's code.
func idOf(text string) string {
	sum := md5.Sum([]byte(text))
	return fmt.Sprintf("%x-%x-3%x%02x-%02x%02x-%x", sum[:4], sum[4:6], sum[6]&0x0f, sum[7], sum[8]&0x3f|0x80, sum[9], sum[10:])
}

// props are an object's properties, as encoding/json reads them.
type props = map[string]any

// requireObjects checks that the objects are exactly those of the keys, with exactly those properties.
func requireObjects(t *testing.T, want map[string]props, got map[string]testenv.Object) {
	t.Helper()
	keyOf, byKey := map[string]string{}, map[string]props{}
	for key := range want {
		keyOf[idOf(key)] = key
	}
	for id, object := range got {
		if key, expected := keyOf[id]; expected {
			id = key
		}
		byKey[id] = object.Properties
	}
	require.Equal(t, want, byKey)
}

var (
	kv        = testenv.KV
	tombstone = testenv.Tombstone
)
