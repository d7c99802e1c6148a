package testenv_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestEmbeddedBroker(t *testing.T) { testKafka(t, testenv.Broker(t)) }

// testKafka holds what the embedded broker and Apache Kafka must agree on.
func testKafka(t *testing.T, kafka *testenv.Kafka) {
	for name, test := range map[string]func(*testing.T, *testenv.Kafka, string){
		"missing topic":  testMissingTopic,
		"round trip":     testRoundTrip,
		"large backlog":  testLargeBacklog,
		"transactions":   testTransactions,
		"consumer group": testConsumerGroup,
	} {
		t.Run(name, func(t *testing.T) { test(t, kafka, testenv.UniqueName(t, "topic")) })
	}
}

func testMissingTopic(t *testing.T, kafka *testenv.Kafka, topic string) {
	assert.Empty(t, kafka.ReadAll(t, topic))
	assert.Empty(t, kafka.Committed(t, "nobody", topic))
	kafka.CreateTopic(t, topic, 1) // fails if looking created it
	assert.Empty(t, kafka.ReadAll(t, topic))
}

func testRoundTrip(t *testing.T, kafka *testenv.Kafka, topic string) {
	kafka.CreateTopic(t, topic, 3)
	at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	sent := []testenv.Message{testenv.KV("a", "1"), testenv.Tombstone("a"), testenv.KV("", "")}
	for i := range sent {
		sent[i].Partition = new(int32(2))
	}
	sent[0].Headers, sent[0].Timestamp = map[string]string{"trace": "t1"}, at
	kafka.Produce(t, topic, sent...)

	got := kafka.ReadAll(t, topic)
	require.Len(t, got, 3)
	for i, message := range got {
		assert.EqualValues(t, 2, message.Partition)
		assert.EqualValues(t, i, message.Offset)
		assert.Equal(t, sent[i].Key, message.Key)
		assert.Equal(t, sent[i].Value, message.Value)
	}
	assert.Nil(t, got[1].Value)
	assert.NotNil(t, got[2].Value)
	assert.Equal(t, []*sarama.RecordHeader{{Key: []byte("trace"), Value: []byte("t1")}}, got[0].Headers)
	assert.WithinDuration(t, at, got[0].Timestamp, 0)
}

func testLargeBacklog(t *testing.T, kafka *testenv.Kafka, topic string) {
	sent, value := make([]testenv.Message, 200_000), make([]byte, 100) // more than one fetch
	for i := range sent {
		sent[i] = testenv.Message{Key: []byte(strconv.Itoa(i)), Value: value}
	}
	kafka.Produce(t, topic, sent...)
	got := kafka.ReadAll(t, topic)
	require.Equal(t, len(sent), len(got))
	for i, message := range got {
		if string(message.Key) != strconv.Itoa(i) {
			t.Fatalf("message %s is in place %d", message.Key, i)
		}
	}
}

func testTransactions(t *testing.T, kafka *testenv.Kafka, topic string) {
	kafka.CreateTopic(t, topic, 1)
	config := kafka.Config()
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent, config.Producer.RequiredAcks, config.Producer.Return.Successes = true, sarama.WaitForAll, true
	config.Producer.Transaction.ID = topic
	producer, err := sarama.NewSyncProducer([]string{kafka.Addr}, config)
	require.NoError(t, err)
	defer producer.Close()
	begin := func(value string) {
		require.NoError(t, producer.BeginTxn())
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(value)})
		require.NoError(t, err)
	}
	begin("first")
	require.NoError(t, producer.CommitTxn())
	begin("aborted")
	require.NoError(t, producer.AbortTxn())
	begin("second")
	require.NoError(t, producer.CommitTxn())
	begin("open")

	var values []string
	for _, message := range kafka.ReadAll(t, topic) {
		values = append(values, string(message.Value))
	}
	assert.Equal(t, []string{"first", "second"}, values)
	require.NoError(t, producer.AbortTxn())
}

func testConsumerGroup(t *testing.T, kafka *testenv.Kafka, topic string) {
	group := testenv.UniqueName(t, "group")
	kafka.CreateTopic(t, topic, 2)
	first, second := testenv.Message{Partition: new(int32(0))}, testenv.Message{Partition: new(int32(1))}
	kafka.Produce(t, topic, first, first, first, second, second)
	assert.Empty(t, kafka.Committed(t, group, topic))
	assert.EqualValues(t, 5, kafka.Lag(t, group, topic))

	config := kafka.Config()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Group.Session.Timeout, config.Consumer.Group.Heartbeat.Interval = 2*time.Second, 200*time.Millisecond
	consumer, err := sarama.NewConsumerGroup([]string{kafka.Addr}, group, config)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, consumer.Consume(ctx, []string{topic}, commitOne{}))
	require.NoError(t, consumer.Close())

	assert.Equal(t, map[int32]int64{0: 1}, kafka.Committed(t, group, topic))
	assert.EqualValues(t, 4, kafka.Lag(t, group, topic))
}

// commitOne commits the first message of partition 0 and ends the session.
type commitOne struct{}

func (commitOne) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (commitOne) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (commitOne) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	if claim.Partition() != 0 {
		<-session.Context().Done()
	} else if message, ok := <-claim.Messages(); ok {
		session.MarkMessage(message, "")
		session.Commit()
	}
	return nil
}
