package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestABadRecordFailsTheTaskAndHoldsTheOffset(t *testing.T) {
	s := newStream(t)
	s.produce(kv("a", `{"n": 1}`), kv("b", `{"n": 2}`), kv("bad", `{"n": "many"}`), kv("c", `{"n": 3}`))
	s.connect(byKey)
	s.awaitTasks(s.name, "FAILED", fmt.Sprintf(`topic %s, partition 0, offset 2: field "n": the text "many" does not fit(?s).*errors.tolerance=all`, s.name))
	require.EqualValues(t, 2, s.committed())
	requireObjects(t, map[string]props{"a": {"n": 1.0}, "b": {"n": 2.0}}, s.store.Objects(t, s.collection))

	s.connect(byKey, keys{"errors.tolerance": "all"})
	require.Len(t, s.settle(), 3)
	s.awaitLog(`skipping a bad record.*offset 2`)
}

func TestADeadLetterIsTheOriginalWithConnectsHeaders(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, s.tolerant())
	bad := kv("bad", `{"n": `)
	bad.Headers, bad.Timestamp = map[string]string{"trace": "t-1"}, time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	require.Len(t, s.settle(kv("a", `{"n": 1}`), bad, kv("b", `{"n": 2}`)), 2)

	letters := s.kafka.ReadAll(t, s.name+".dead")
	require.Len(t, letters, 1)
	require.Equal(t, bad.Key, letters[0].Key)
	require.Equal(t, bad.Value, letters[0].Value)
	require.True(t, bad.Timestamp.Equal(letters[0].Timestamp))
	headers := headersOf(letters[0])
	require.Equal(t, "t-1", headers["trace"])
	for name, value := range map[string]string{
		"topic": s.name, "partition": "0", "offset": "1", "connector.name": s.name, "task.id": "0", "stage": "VALUE_CONVERTER",
		"class.name": "org.apache.kafka.connect.json.JsonConverter", "exception.class.name": "org.apache.kafka.connect.errors.DataException",
	} {
		require.Equal(t, value, headers["__connect.errors."+name], name)
	}
	require.Contains(t, headers["__connect.errors.exception.message"], "not valid JSON")
	require.Contains(t, headers["__connect.errors.exception.stacktrace"], "offset 1")
}

func TestAReadOnlyShardLosesNothing(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		s.connect(api, byKey, s.tolerant(), keys{"pool.size": "1"})
		s.drain(kv("x", `{"t": "x"}`), kv("y", `{"t": "y"}`))
		for _, held := range [][]testenv.Message{{kv("a", `{"t": "a"}`), kv("b", `{"t": "b"}`)}, {tombstone("x"), tombstone("y")}} {
			before := s.committed()
			s.store.SetReadOnly(t, s.collection, true)
			s.produce(held...)
			s.awaitTasks(s.name, "RUNNING", "retrying: .*read-only")
			s.awaitLog("retrying.*read-only")
			time.Sleep(500 * time.Millisecond) // several commit intervals
			require.Equal(t, before, s.committed())
			s.store.SetReadOnly(t, s.collection, false)
			s.drain()
			s.awaitTasks(s.name, "RUNNING", "^$")
		}
		requireObjects(t, map[string]props{"a": {"t": "a"}, "b": {"t": "b"}}, s.settle())
		require.Empty(t, s.deadLetters())
	})
}

func TestRetryLimitsFailTheTaskAndMakeNoDeadLetter(t *testing.T) {
	s := newStream(t)
	gate := startProxy(t, s.store.GRPCAddr)
	s.produce(kv("k", `{"n": 1}`))

	gate.SetHeld(true)
	s.connect(s.tolerant(), keys{"weaviate.grpc.url": gate.Addr, "write.timeout.ms": "1000", "max.timeout.retries": "1", "retry.interval": "10"})
	s.awaitTasks(s.name, "FAILED", "gave up after 1 retries, as max.timeout.retries says")

	away := unusedAddr(t)
	s.connect(s.tolerant(), keys{"weaviate.grpc.url": away, "max.connection.retries": "2", "retry.interval": "10"})
	s.awaitTasks(s.name, "FAILED", "gave up after 2 retries, as max.connection.retries says.*"+away)
	require.Zero(t, s.committed())
	require.Empty(t, s.deadLetters())
}

func TestOnlyARecordTooLargeAloneIsABadRecord(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t, "GRPC_MAX_MESSAGE_SIZE=100000"), 1)
	body := func(size int) string { return `{"body": "` + strings.Repeat("x", size) + `"}` }
	for i := range 20 {
		s.produce(kv(fmt.Sprint(i), body(30_000)))
	}
	s.produce(kv("giant", body(200_000)))
	s.connect(byKey, s.tolerant(), keys{"pool.size": "1"})
	require.Len(t, s.settle(), 20)
	requireCauses(t, map[string]string{"giant": "larger than Weaviate takes"}, s.deadLetters())
}

func TestAbortedTransactionsNeverReachTheStore(t *testing.T) {
	testTransactions(t, newStream(t))
}

type transactions struct {
	sarama.SyncProducer
	s *stream
}

func transactionalProducer(t *testing.T, s *stream) transactions {
	config := s.kafka.Config()
	config.Producer.Idempotent, config.Producer.Transaction.ID, config.Net.MaxOpenRequests = true, s.name, 1
	config.Producer.RequiredAcks, config.Producer.Return.Successes = sarama.WaitForAll, true
	producer, err := sarama.NewSyncProducer([]string{s.kafka.Addr}, config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, producer.Close()) })
	return transactions{producer, s}
}

// transact sends one record in a transaction of its own.
func (p transactions) transact(key string, end func() error) {
	require.NoError(p.s.t, p.BeginTxn())
	_, _, err := p.SendMessage(&sarama.ProducerMessage{Topic: p.s.name, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(`{"n": 1}`)})
	require.NoError(p.s.t, err)
	require.NoError(p.s.t, end())
}

// testTransactions also shows that the lag reaches zero after a marker and after an abort.
func testTransactions(t *testing.T, s *stream) {
	producer := transactionalProducer(t, s)
	s.connect(byKey)
	producer.transact("aborted-first", producer.AbortTxn)
	s.drain()
	producer.transact("kept", producer.CommitTxn)
	producer.transact("aborted", producer.AbortTxn)
	producer.transact("kept-too", producer.CommitTxn)
	s.drain()
	producer.transact("aborted-last", producer.AbortTxn)
	requireObjects(t, map[string]props{"kept": {"n": 1.0}, "kept-too": {"n": 1.0}}, s.settle())
}

func TestEveryCompressionCodec(t *testing.T) { testCodecs(t, newStream(t)) }

func testCodecs(t *testing.T, s *stream) {
	s.connect(byKey)
	producer := *s.kafka
	for _, codec := range []sarama.CompressionCodec{sarama.CompressionGZIP, sarama.CompressionSnappy, sarama.CompressionLZ4, sarama.CompressionZSTD} {
		producer.Configure = func(c *sarama.Config) { c.Producer.Compression = codec }
		producer.Produce(t, s.name, kv(codec.String(), `{"n": 1}`))
	}
	requireObjects(t, map[string]props{"gzip": {"n": 1.0}, "snappy": {"n": 1.0}, "lz4": {"n": 1.0}, "zstd": {"n": 1.0}}, s.settle())
}

func TestStartingFromTheLatestOffsetIsDecidedOnce(t *testing.T) {
	s := newStream(t)
	s.produce(kv("before", `{"n": 1}`))
	s.connect(byKey, keys{"consumer.override.auto.offset.reset": "latest"})
	s.drain()
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
	s.awaitTasks(s.name, "PAUSED", "")
	s.produce(kv("meanwhile", `{"n": 2}`))
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	requireObjects(t, map[string]props{"meanwhile": {"n": 2.0}}, s.settle())
}
