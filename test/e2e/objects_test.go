package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// overBothAPIs runs the test with gRPC batches and with REST batches.
func overBothAPIs(t *testing.T, test func(t *testing.T, s *stream, api keys)) {
	t.Parallel()
	for name, api := range map[string]keys{"gRPC": nil, "REST": overREST} {
		t.Run(name, func(t *testing.T) { test(t, newStream(t), api) })
	}
}

func TestJavaQuickstartGivesTheJavaConnectorsObject(t *testing.T) {
	s := newStream(t)
	s.store.CreateCollection(t, `{"class": "Weaviate_test", "properties": [
		{"name": "string", "dataType": ["text"]}, {"name": "number", "dataType": ["number"]}]}`)
	example, err := os.ReadFile("../../examples/weaviate-upsert-sink.json")
	require.NoError(t, err)
	config := strings.NewReplacer("http://localhost:8080", s.store.URL, "localhost:50051", s.store.GRPCAddr).Replace(string(example))
	s.name, s.collection = "test", "Weaviate_test"

	s.expect(http.StatusCreated, http.MethodPut, "/connectors/test/config", config)
	objects := s.settle(kv("", `{"string": "Hello World", "number": 1.23, "id": "test"}`))

	require.Len(t, objects, 1)
	require.Equal(t, props{"string": "Hello World", "number": 1.23}, objects["098f6bcd-4621-3373-8ade-4e832627b4f6"].Properties)
}

func TestEveryExampleIsValidAndRaisesNoWarning(t *testing.T) {
	s := newStream(t)
	for _, name := range []string{"simple", "upsert", "upsert-delete", "wcd", "confluent-cloud"} {
		example, err := os.ReadFile("../../examples/weaviate-" + name + "-sink.json")
		require.NoError(t, err)
		config := decode[map[string]any](t, string(example))
		config["name"] = name
		verdict := decode[validation](t, s.expect(http.StatusOK, http.MethodPut, validatePath, config))
		require.Empty(t, verdict.errors(), name)
		require.Empty(t, verdict.Warnings, name)
	}
}

func TestWithoutAnIDStrategyAReplayAddsNoDuplicates(t *testing.T) {
	s := newStream(t)
	s.connect()
	first := s.settle(kv("a", `{"n": 1}`), kv("a", `{"n": 1}`), kv("", `{"n": 2}`))
	require.Len(t, first, 3)

	s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
	s.expect(http.StatusOK, http.MethodDelete, s.path("/offsets"), nil)
	require.Zero(t, s.committed())
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	require.Equal(t, first, s.settle())
}

func TestIDsFromKeysOfEveryKind(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, s.tolerant(), keys{"key.converter": "JsonConverter"})
	objects := s.settle(
		kv(`"hello"`, `{"n": 1}`), kv(`42`, `{"n": 2}`), kv(`{"b": 2, "a": "x"}`, `{"n": 3}`), kv(`{"a":"x","b":2}`, `{"n": 4}`),
		kv(`{"schema": {"type": "int64"}, "payload": 7}`, `{"n": 5}`), kv(`null`, `{"n": 6}`), kv(`not json`, `{"n": 7}`))

	requireObjects(t, map[string]props{"hello": {"n": 1.0}, "42": {"n": 2.0}, `{"a":"x","b":2}`: {"n": 4.0}, "7": {"n": 5.0}}, objects)
	dead := s.deadLetters()
	require.Len(t, dead, 2)
	require.Contains(t, dead["null"], "no key")
	require.Contains(t, dead["not json"], "key.converter: not valid JSON")
}

func TestTheIDFieldIsStoredInACollectionThatWeCreate(t *testing.T) {
	s := newStream(t)
	s.connect(s.tolerant(), keys{"document.id.strategy": "FieldIdStrategy"})
	objects := s.settle(kv("a1", `{"id": 41, "title": "Lamp"}`), kv("missing", `{"title": "x"}`), kv("null", `{"id": null}`))

	requireObjects(t, map[string]props{"41": {"id_": 41.0, "title": "Lamp"}}, objects)
	for _, key := range []string{"missing", "null"} {
		require.Contains(t, s.deadLetters()[key], `field "id": the ID is missing or null`)
	}
}

func TestTheLastOperationOnAKeyWins(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		// These are in the topic before the connector starts, so they share a batch.
		s.produce(kv("k1", `{"v": 1}`), kv("k1", `{"v": 2}`), kv("k2", `{"v": 1}`), tombstone("k2"), tombstone("k3"), kv("k3", `{"v": 9}`))
		s.connect(api, byKey, s.tolerant())
		requireObjects(t, map[string]props{"k1": {"v": 2.0}, "k3": {"v": 9.0}}, s.settle())

		requireObjects(t, map[string]props{"k3": {"v": 9.0}}, s.settle(tombstone("k1"), tombstone("never-there")))
		requireObjects(t, map[string]props{"k1": {"w": "back"}, "k3": {"v": 9.0}}, s.settle(kv("k1", `{"w": "back"}`)))
		requireObjects(t, map[string]props{"k1": {"v": 3.0}, "k3": {"v": 9.0}}, s.settle(kv("k1", `{"v": 3, "w": null}`)))
		require.Empty(t, s.deadLetters())
	})
}

func TestADeleteCreatesNoCollection(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		s.connect(api, byKey)
		s.drain(tombstone("k"))
		require.Nil(t, s.store.PropertyTypes(t, s.collection))
	})
}

func TestDeletesPastTheServersLimitForOneCall(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t, "QUERY_MAXIMUM_RESULTS=20", "QUERY_DEFAULTS_LIMIT=10"), 1)
	var upserts, deletes []testenv.Message
	for i := range 300 {
		upserts, deletes = append(upserts, kv(fmt.Sprint(i), `{"n": 1}`)), append(deletes, tombstone(fmt.Sprint(i)))
	}
	s.connect(byKey, keys{"pool.size": "1"})
	s.drain(upserts...)
	require.Equal(t, 300, s.store.Count(t, s.collection))
	s.drain(deletes...)
	require.Zero(t, s.store.Count(t, s.collection))
}

func TestATombstoneIsSkippedAndCountedUnlessDeletesAreOn(t *testing.T) {
	s := newStream(t)
	s.connect(s.tolerant(), keys{"document.id.strategy": "KafkaIdStrategy"})
	requireObjects(t, map[string]props{"k": {"n": 1.0}}, s.settle(kv("k", `{"n": 1}`), tombstone("k"), tombstone("")))
	require.Empty(t, s.deadLetters())
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, "/metrics", nil),
		fmt.Sprintf(`vecsink_records_total{connector=%q,outcome="tombstone_skipped"} 2`, s.name))
}

func TestTextAndByteMessagesAreStoredWhole(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, s.tolerant(), keys{"key.converter": "ByteArrayConverter", "value.converter": "StringConverter"})
	s.drain(kv("text", "größer 🙂"), kv("broken", "a\xffb"))
	s.insist(byKey, keys{"value.converter": "org.apache.kafka.connect.converters.ByteArrayConverter"})
	objects := s.settle(kv("bytes", "\x00\x01\xff"))

	requireObjects(t, map[string]props{
		"text": {"text": "größer 🙂"}, "bytes": {"data": base64.StdEncoding.EncodeToString([]byte("\x00\x01\xff"))},
	}, objects)
	require.Contains(t, s.deadLetters()["broken"], "not valid UTF-8")
}

func TestNamesThatWeaviateRefuses(t *testing.T) {
	s := newStream(t)
	s.name, s.collection = "shop."+s.name, "Shop_"+s.name
	s.connect(byKey, s.tolerant())
	objects := s.settle(
		kv("renamed", `{"Unit Price": 3, "2nd-line": "x", "user-name": "u", "_id": "m", "__deleted": "false", "名前": "a", "住所": "b", "o": {"id": 1, "A-b": 2}}`),
		kv("spaces", `{"a b": 1, "a_b": 2}`), kv("cases", `{"skuCode": "p", "skucode": "q"}`), kv("recased", `{"USER_NAME": "v"}`))

	requireObjects(t, map[string]props{
		"renamed": {
			"unit_Price": 3.0, "_2nd_line": "x", "user_name": "u", "_id_": "m", "__deleted": "false",
			"_u540d_u524d": "a", "_u4f4f_u6240": "b", "o": props{"id": 1.0, "A_b": 2.0},
		},
		"recased": {"user_name": "v"},
	}, objects)
	require.Contains(t, s.deadLetters()["spaces"], `the fields "a b" and "a_b"`)
	require.Contains(t, s.deadLetters()["cases"], `the fields "skuCode" and "skucode"`)
	require.NotContains(t, s.store.PropertyTypes(t, s.collection), "a_b", "a bad record must leave no property behind")
	require.Equal(t, 2, s.store.Count(t, s.collection), "GraphQL must still take the schema")
}

func TestTopicsGoToTheirOwnCollections(t *testing.T) {
	s := newStream(t)
	other := s.name + "-other"
	s.kafka.Produce(t, other, kv("o", `{"n": 2}`))
	s.connect(byKey, keys{"topics": s.name + ", " + other, "collection.topic.map": other + ":" + s.collection + "_Mapped"})
	requireObjects(t, map[string]props{"k": {"n": 1.0}}, s.settle(kv("k", `{"n": 1}`)))
	s.awaitOneObject(s.collection + "_Mapped")
}

func (s *stream) awaitOneObject(collection string) {
	s.t.Helper()
	testenv.Eventually(s.t, waitTimeout, func() error {
		if got := s.store.Count(s.t, collection); got != 1 {
			return fmt.Errorf("%s has %d objects", collection, got)
		}
		return nil
	})
}

func TestAPatternPicksUpNewTopicsButNeverTheWorkersOwn(t *testing.T) {
	s := newStream(t)
	s.connect(keys{"topics": "", "topics.regex": ".*", "collection.mapping": s.collection + "_${topic}"})
	s.drain(kv("k", `{"n": 1}`))
	s.kafka.Produce(t, "later", kv("k", `{"n": 1}`))
	s.awaitOneObject(s.collection + "_later")

	testenv.Eventually(t, waitTimeout, func() error {
		topics := s.expect(http.StatusOK, http.MethodGet, s.path("/topics"), nil)
		if want := fmt.Sprintf(`{%q:{"topics":[%q,"later"]}}`, s.name, s.name); topics != want {
			return fmt.Errorf("got %s, want %s", topics, want)
		}
		return nil
	})
}

func TestWritingThroughAnAlias(t *testing.T) {
	s := newStream(t)
	target := s.collection + "_v1"
	s.store.CreateCollection(t, `{"class": "`+target+`", "properties": [{"name": "n", "dataType": ["int"]}]}`)
	status, answer := s.store.Do(t, http.MethodPost, "/v1/aliases", map[string]string{"alias": s.collection, "class": target})
	require.Equal(t, http.StatusOK, status, string(answer))
	s.connect(byKey)
	s.drain(kv("a", `{"n": "1", "added": true}`), kv("b", `{"n": 2}`))
	s.drain(tombstone("b"))
	requireObjects(t, map[string]props{"a": {"n": 1.0, "added": true}}, s.store.Objects(t, target))
}
