package kafka_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"vecsink/connector"
	"vecsink/internal/compare"
	"vecsink/record"
	"vecsink/sinks/internal/sessiontest"
	"vecsink/test/testenv"
)

type keys = sessiontest.Keys

var (
	kv        = sessiontest.KV
	kafkaSink = keys{"connector.class": "KafkaSinkConnector"}
)

// A pipe is a connector with the topic that it writes.
type pipe struct {
	*sessiontest.Connector
	t      *testing.T
	broker *testenv.Kafka
	topic  string
}

func newPipe(t *testing.T, broker *testenv.Kafka, extra keys) *pipe {
	t.Helper()
	p := &pipe{t: t, broker: broker, topic: testenv.UniqueName(t, "output")}
	p.Connector = sessiontest.Open(t, keys{"bootstrap.servers": broker.Addr}, kafkaSink, keys{"collection.mapping": p.topic}, extra)
	return p
}

// lines shows each message of the topic as its key, its value and its headers.
func (p *pipe) lines() (lines []string) {
	show := func(b []byte) string { return map[bool]string{true: "<nil>", false: string(b)}[b == nil] }
	for _, m := range p.broker.ReadAll(p.t, p.topic) {
		line := show(m.Key) + " " + show(m.Value)
		for _, h := range m.Headers {
			line += fmt.Sprintf(" %s=%s", h.Key, show(h.Value))
		}
		lines = append(lines, line)
	}
	return lines
}

func (p *pipe) admin() sarama.ClusterAdmin {
	admin, err := sarama.NewClusterAdmin([]string{p.broker.Addr}, p.broker.Config())
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = admin.Close() })
	return admin
}

func (p *pipe) contents() map[string]string {
	contents := map[string]string{}
	testenv.Eventually(p.t, sessiontest.Timeout, func() error {
		clear(contents)
		return p.Sink().(connector.Scanner).Scan(p.t.Context(), p.topic, "", func(page []connector.Object) error {
			for _, o := range page {
				contents[o.ID] = compare.Content(o.Fields)
			}
			return nil
		})
	})
	return contents
}

func idOf(key string) string { return record.NameUUID([]byte(key)).String() }

// Readers of stored topics depend on these bytes.
func TestWhatAMessageHolds(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), keys{"vector.strategy": "FieldVectorStrategy", "vector.field.name": "v"})
	full := kv("k1", `{"z": 1.50, "a": 9007199254740993, "big": 123456789012345678901234567890, "e": 1e3, "n": [1,2.0], "o": {"t": "é\n"}, "v": [0.1, -2e-9], "no": null}`)
	full.Timestamp = time.UnixMilli(1700000000123)
	full.Headers = []record.Header{{Key: "h", Value: record.Bytes([]byte{0xff})}, {Key: "h", Value: record.Bytes([]byte{})}, {Key: "null"}}
	keyless := kv("", `{}`)
	keyless.Timestamp = time.UnixMilli(5)
	p.Store(full, kv("k1", `{"z": 2}`), kv("k1", ""), record.Message{Key: []byte{}, Value: []byte(`{}`)}, kv("\xff\x00", `{}`), keyless)
	require.Equal(t, []string{
		`k1 {"z":1.50,"a":9007199254740993,"big":123456789012345678901234567890,"e":1e3,"n":[1,2.0],"o":{"t":"é\n"},"no":null,"vector":[0.1,-2e-09]}` +
			" h=\xff h= null=<nil>" + ` vecsink.vectors={"vector":""}`,
		`k1 {"z":2}`, `k1 <nil>`, ` {}`, "\xff\x00 {}", `<nil> {} vecsink.id=8733115b-f621-3621-94fa-5ba36440cfb9`,
	}, p.lines())
	require.Equal(t, full.Timestamp.UnixMilli(), p.broker.ReadAll(t, p.topic)[0].Timestamp.UnixMilli())
	require.Len(t, p.contents(), 3)
}

func TestTransformsAndTypesShowInTheMessage(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), keys{
		"optional.fields": "a,b",
		"transforms":      "key,mark", "transforms.key.type": "ValueToKey", "transforms.key.fields": "n",
		"transforms.mark.type": "HeaderFrom$Value", "transforms.mark.fields": "n", "transforms.mark.headers": "n", "transforms.mark.operation": "copy",
		"vector.strategy": "FieldVectorStrategy", "vector.fields": "title:a,parts:b",
	})
	p.Store(kv("", `{"n": 5, "a": [1], "b": [[1, 2], [3, 4]]}`), kv("", `{"schema": {"type": "struct", "fields": [{"field": "n", "type": "int32"}, {"field": "f", "type": "double"},
		{"field": "day", "type": "int32", "name": "org.apache.kafka.connect.data.Date"},
		{"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}]},
		"payload": {"n": 6, "f": 2, "day": 20000, "price": "/2o="}}`))
	require.Equal(t, []string{
		`{"n":5} {"n":5,"title":[1],"parts":[[1,2],[3,4]]} n=5 vecsink.vectors={"title":"title","parts":"parts"}`,
		`{"n":6} {"n":6,"f":2.0,"day":"2024-10-04","price":-1.50} n=6`,
	}, p.lines())
	require.Equal(t, `{"n":5}`, p.contents()[idOf(`{"n":5}`)])
}

func TestEveryFloatOfAVectorReadsBackExactly(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), keys{"vector.strategy": "FieldVectorStrategy", "output.compression": "zstd"})
	random, want := rand.New(rand.NewPCG(3, 3)), []float32{math.MaxFloat32, math.SmallestNonzeroFloat32}
	for len(want) < 4000 {
		if f := math.Float32frombits(random.Uint32()); !math.IsNaN(float64(f - f)) {
			want = append(want, f)
		}
	}
	value, err := json.Marshal(map[string]any{"vector": want})
	require.NoError(t, err)
	p.Store(kv("k", string(value)))
	var got struct{ Vector []float32 }
	require.NoError(t, json.Unmarshal(p.broker.ReadAll(t, p.topic)[0].Value, &got))
	require.Equal(t, want, got.Vector)
}

func TestWhatJSONWouldChangeIsABadRecord(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), keys{"vector.strategy": "FieldVectorStrategy", "vector.field.name": "v"})
	require.ErrorContains(t, p.Refuse(kv("k", `{"vector": "mine", "v": [1]}`)), "output.vector.field")
	require.ErrorContains(t, p.Refuse(kv("k", "{\"a\": {\"t\": \"\xff\"}}")), `field "a.t"`)
	require.ErrorContains(t, p.Refuse(kv("k", `{"n": 1e999}`)), `field "n"`)
	require.Empty(t, p.lines())
}

func TestAFilteredRecordIsRetractedOnlyIfItHasAKey(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), keys{"transforms": "f", "transforms.f.type": "Where", "transforms.f.expression": "value.keep"})
	p.Store(kv("a", `{"keep": false}`), kv("", `{"keep": false}`), kv("b", `{"keep": true}`))
	require.Equal(t, []string{"a <nil>", `b {"keep":true}`}, p.lines())
}

func TestOwnInputAndStateAreRefusedAtValidation(t *testing.T) {
	const feeds, state = "would read its own output", "own state"
	for want, configs := range map[string][]keys{
		feeds: {
			{},
			{"transforms": "t", "transforms.t.type": "HoistField$Value", "transforms.t.field": "f"},
			{"topics": "a,a.out", "collection.mapping": "${topic}.out"},
			{"collection.mapping": "out", "collection.topic.map": "other:input"},
			{"topics": "", "topics.regex": `logs\.[a-z]+\d{2}.*`, "collection.mapping": "${topic}.out"},
			{"topics": "", "topics.regex": "(?i)o.*", "collection.mapping": "out"},
			{"collection.mapping": "input", "transforms": "r", "transforms.r.type": "TimestampRouter"},
		},
		state:              {{"collection.mapping": "state"}, {"collection.mapping": "__consumer_offsets"}},
		"dead letters":     {{"collection.mapping": "${topic}.out", "errors.deadletterqueue.topic.name": "input.out"}},
		"not a topic name": {{"collection.mapping": "a b"}},
		"has no tenants":   {{"collection.mapping": "out", "tenant.field": "org"}},
		"": {
			{"collection.mapping": "${topic}.out", "document.id.strategy": "FieldIdStrategy"},
			{"collection.topic.map": "input:out"},
			{"topics": "", "topics.regex": `logs\..*`, "collection.mapping": "out.${topic}"},
			{"transforms": "r", "transforms.r.type": "TimestampRouter"},
		},
	} {
		for _, config := range configs {
			if _, err := sessiontest.Compile(kafkaSink, config); want == "" {
				require.NoError(t, err, config)
			} else {
				require.ErrorContains(t, err, want, config)
			}
		}
	}
}

func TestARouterCannotLeadToOwnInputOrState(t *testing.T) {
	broker := testenv.Broker(t)
	routed := func(to string) *pipe {
		return newPipe(t, broker, keys{"collection.mapping": "${topic}", "transforms": "r", "transforms.r.type": "RegexRouter", "transforms.r.regex": ".*", "transforms.r.replacement": to})
	}
	for to, want := range map[string]string{sessiontest.Topic: "its own output", "state": "own state"} {
		p := routed(to)
		require.ErrorContains(t, p.Fail(connector.Fatal, kv("k", `{}`)), want)
		require.ErrorContains(t, p.Fail(connector.Fatal, kv("k", "")), want)
		_, err := p.Sink().(connector.Searcher).Search(t.Context(), connector.Query{Collection: to, Vector: connector.Vector{Dense: []float32{1}}, Limit: 1})
		require.ErrorContains(t, err, want)
		require.Empty(t, broker.ReadAll(t, to))
	}
	require.ErrorContains(t, routed("no name").Refuse(kv("k", `{}`)), "not a topic name")
}

func TestARecordThatIsTooLargeFailsAlone(t *testing.T) { testTooLarge(t, testenv.Broker(t)) }

func testTooLarge(t *testing.T, broker *testenv.Kafka) {
	p := newPipe(t, broker, nil)
	require.NoError(t, p.admin().CreateTopic(p.topic, &sarama.TopicDetail{
		NumPartitions: 1, ReplicationFactor: 1, ConfigEntries: map[string]*string{"max.message.bytes": new("2000")},
	}, false))
	var bad map[int]error
	testenv.Eventually(t, sessiontest.Timeout, func() (err error) {
		bad, err = p.Try(kv("k", `{"n":1}`), kv("k", fmt.Sprintf(`{"n":"%3000d"}`, 2)), kv("k", `{"n":3}`))
		return err
	})
	require.Len(t, bad, 1)
	require.ErrorContains(t, bad[1], "max.message.bytes")
	require.Equal(t, []string{`k {"n":1}`, `k {"n":3}`}, p.lines())
}

func TestAPartitionThatRefusesFailsTheWholeBatch(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), nil)
	p.broker.Cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.ProduceResponse)
		reply.Topics = []kmsg.ProduceResponseTopic{{Topic: p.topic, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.NotEnoughReplicas.Code}}}}
		return reply, nil, true
	})
	err := p.Fail(connector.Transient, kv("k", `{"n":1}`), kv("k", `{"n":2}`))
	require.ErrorIs(t, err, sarama.ErrNotEnoughReplicas)
	require.True(t, connector.IsFinished(err))
	p.Store(kv("k", `{"n":1}`), kv("k", `{"n":2}`))
	require.Equal(t, []string{`k {"n":1}`, `k {"n":2}`}, p.lines())
}

func TestACreatedTopicKeepsEverythingAndIsNotCreatedTwice(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), keys{"output.topic.partitions": "2"})
	p.Store(kv("k", `{}`))
	topics, err := p.admin().ListTopics()
	require.NoError(t, err)
	require.EqualValues(t, 2, topics[p.topic].NumPartitions)
	require.Equal(t, "-1", *topics[p.topic].ConfigEntries["retention.ms"])

	require.NoError(t, p.admin().DeleteTopic(p.topic))
	require.ErrorContains(t, p.Fail(connector.Fatal, kv("k", `{}`)), "was dropped while the task ran")
	require.ErrorContains(t, p.Fail(connector.Fatal, kv("k", `{"a": "__debezium_unavailable_value"}`)), "was dropped while the task ran")
}

func TestTheTopicIsReadOnlyForAnUnchangedColumn(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), keys{"vector.strategy": "FieldVectorStrategy"})
	fetched := make(chan struct{}, 1)
	p.broker.Cluster.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		select {
		case fetched <- struct{}{}:
		default:
		}
		return nil, nil, false
	})
	p.Store(kv("k", `{"body":"long text","views":0,"vector":[1,2]}`), kv("gone", ""))
	require.Empty(t, fetched)
	p.Store(kv("k", `{"body":"__debezium_unavailable_value","views":1,"vector":"__debezium_unavailable_value"}`))
	require.NotEmpty(t, fetched)
	require.Equal(t, `k {"body":"long text","views":1,"vector":[1,2]} vecsink.vectors={"vector":""}`, p.lines()[2])
}

func TestTheIndexFollowsTheTopic(t *testing.T) { testIndex(t, testenv.Broker(t)) }

func testIndex(t *testing.T, broker *testenv.Kafka) {
	p := newPipe(t, broker, nil)
	broker.Produce(t, p.topic, testenv.KV("expired", `{}`), testenv.KV("foreign", "no JSON"))
	want := map[string]string{idOf("expired"): "{}", idOf("foreign"): "{}"}
	writeAll := func(value string) {
		writer := newPipeOn(p)
		for i := range 8 {
			writer.Store(kv(fmt.Sprint(i), value))
			want[idOf(fmt.Sprint(i))] = value
			if value == "" {
				delete(want, idOf(fmt.Sprint(i)))
			}
		}
	}
	writeAll(`{"n":1}`)
	require.Equal(t, want, p.contents())

	require.NoError(t, p.admin().DeleteRecords(p.topic, map[int32]int64{0: 1}))
	delete(want, idOf("expired"))
	broker.GrowTopic(t, p.topic, 3)
	for _, value := range []string{`{"n":2}`, ""} {
		writeAll(value)
		require.Equal(t, want, p.contents())
		require.Equal(t, want, newPipeOn(p).contents(), "an index that starts now")
	}
}

func newPipeOn(p *pipe) *pipe {
	other := newPipe(p.t, p.broker, keys{"collection.mapping": p.topic})
	other.topic = p.topic
	return other
}

func TestAReplacedTopicIsReadAgain(t *testing.T) {
	p := newPipe(t, testenv.Broker(t), nil)
	for _, keys := range [][]string{{"a", "b"}, {"c"}, {"d", "e", "f"}} {
		want := map[string]string{}
		for _, key := range keys {
			p.broker.Produce(t, p.topic, testenv.KV(key, `{}`))
			want[idOf(key)] = "{}"
		}
		require.Equal(t, want, p.contents())
		require.NoError(t, p.admin().DeleteTopic(p.topic))
	}
}
