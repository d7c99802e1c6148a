package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

const unavailable = "__debezium_unavailable_value"

// longText is large enough for PostgreSQL to leave it out of an update.
func longText(start string) string { return start + strings.Repeat(" and so on", 300) }

// event is a change event from PostgreSQL with schemas off, under the default replica identity.
func event(key, op string, after props) testenv.Message {
	text, err := json.Marshal(props{"op": op, "before": nil, "after": after, "source": props{"connector": "postgresql", "table": "items"}})
	if err != nil {
		panic(err)
	}
	return kv(key, string(text))
}

// unwrappedThen puts one step with an expression after the unwrapping.
func unwrappedThen(class, expression string) keys {
	return merged(unwrapped, keys{"transforms": "unwrap,step", "transforms.step.type": class, "transforms.step.expression": expression})
}

// expireAll removes the records that the connector has committed, so that only its row state has their values.
func (s *stream) expireAll() { s.expireBefore(s.committed()) }

// tried returns what `vecsink try` prints for the connector's newest records.
func (s *stream) tried(code int, config keys) string {
	file, _ := tryFiles(s.t, s.config(byKey, config, keys{"name": s.name}), "")
	return s.command(code, "try", file).out
}

func TestARowThatPassesAFilterAgainHasItsText(t *testing.T) {
	s := newStream(t)
	active := unwrappedThen("Where", `value.status == "active"`)
	s.connect(byKey, active)
	require.Empty(t, s.settle(event("k", "c", props{"status": "active", "body": longText("x")}), event("k", "u", props{"status": "draft", "body": unavailable})))
	s.expireAll()
	want := map[string]props{"k": {"status": "active", "body": longText("x")}}
	requireObjects(t, want, s.settle(event("k", "u", props{"status": "active", "body": unavailable})))

	s.dropObject(idOf("k"))
	require.Contains(t, s.tried(0, active), `body: "x and so on`)
	require.Equal(t, 1, s.findings(0, "verify", "--repair").Result.Repaired)
	requireObjects(t, want, s.store.Objects(t, s.collection))
}

func TestAComputedFieldIsMadeFromTheWholeRow(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, unwrappedThen("Compute", `{text: value.name + value.body}`),
		keys{"transforms": "unwrap,step,drop", "transforms.drop.type": "ReplaceField$Value", "transforms.drop.exclude": "body"})
	objects := s.settle(event("k", "c", props{"name": "Old", "body": " long text"}), event("k", "u", props{"name": "New", "body": unavailable}))
	requireObjects(t, map[string]props{"k": {"name": "New", "text": "New long text"}}, objects)
}

func TestADeadLettersColumnsStillCount(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, unwrapped, s.tolerant())
	objects := s.settle(event("k", "c", props{"price": 1, "body": longText("OLD")}), event("k", "u", props{"price": "tbd", "body": longText("NEW")}),
		event("k", "u", props{"price": 5, "body": unavailable}))
	requireObjects(t, map[string]props{"k": {"price": 5.0, "body": longText("NEW")}}, objects)
	require.Len(t, s.deadLetters(), 1)
	require.Empty(t, s.findings(0, "verify").Findings)
}

func TestAReplayedDeadLetterIsMadeWhole(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, unwrappedThen("Compute", `{price: float(value.price)}`), s.tolerant())
	s.drain(event("k", "c", props{"price": 1, "body": longText("x")}))
	s.expireAll()
	s.drain(event("k", "u", props{"price": "tbd", "body": unavailable}))
	s.connect(byKey, unwrappedThen("Compute", `{price: value.price == "tbd" ? 0 : float(value.price)}`), s.tolerant())
	require.Equal(t, map[string]string{"k": "replayed"}, s.findings(0, "dlq", "replay").kinds("k"))
	requireObjects(t, map[string]props{"k": {"price": 0.0, "body": longText("x")}}, s.store.Objects(t, s.collection))
}

func TestAChangedKeyTakesItsTextAlong(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 2)
	s.connect(byKey, unwrapped, keys{"tasks.max": "2", "key.converter": "JsonConverter"})
	in := func(partition int32, m testenv.Message, headers map[string]string) testenv.Message {
		m.Partition, m.Headers = &partition, headers
		return m
	}
	deleted := kv(`{"id":3}`, `{"op": "d", "before": {"id": 3}, "after": null, "source": {"connector": "postgresql", "table": "items"}}`)
	s.drain(in(0, event(`{"id":3}`, "c", props{"id": 3, "body": longText("x")}), nil))
	s.expireAll()
	objects := s.settle(in(0, deleted, map[string]string{"__debezium.newkey": `{"id":203}`}),
		in(1, event(`{"id":203}`, "c", props{"id": 203, "body": unavailable}), map[string]string{"__debezium.oldkey": `{"id":3}`}))
	requireObjects(t, map[string]props{`{"id":203}`: {"id_": 203.0, "body": longText("x")}}, objects)
	require.Empty(t, s.findings(0, "verify").Findings)
}

func TestAnUnchangedColumnReachesAPropertyInAnotherCase(t *testing.T) {
	s := newStream(t)
	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "bodyText", "dataType": ["text"]}]}`)
	s.connect(byKey, unwrapped)
	s.drain(event("k", "c", props{"bodytext": "long text", "n": 1}))
	requireObjects(t, map[string]props{"k": {"bodyText": "long text", "n": 2.0}}, s.settle(event("k", "u", props{"bodytext": unavailable, "n": 2})))
}

func TestALargeVectorIsNeverErasedByANullThatMayBeUnchanged(t *testing.T) {
	s := newStream(t)
	vector := slices.Repeat([]float32{0.5}, 768)
	s.connect(byKey, unwrapped, vectorInField, s.tolerant())
	objects := s.settle(event("k", "c", props{"n": 1, "vector": vector}), event("k", "u", props{"n": 2, "vector": nil}))
	require.Equal(t, vector, objects[idOf("k")].Vector)
	require.Regexp(t, `field "vector": .*REPLICA IDENTITY FULL.*unavailable.value.null=unchanged`, s.deadLetters()["k"])

	s.connect(byKey, unwrapped, vectorInField, s.tolerant(), keys{"unavailable.value.null": "unchanged"})
	require.Equal(t, map[string]string{"k": "replayed"}, s.findings(0, "dlq", "replay").kinds("k"))
	objects = s.settle(event("k", "u", props{"n": 3, "vector": nil}))
	require.Equal(t, vector, objects[idOf("k")].Vector)
	requireObjects(t, map[string]props{"k": {"n": 3.0}}, objects)
}

func TestAColumnThatTheConfigReadsMayNotVanish(t *testing.T) {
	s := newStream(t)
	embedding := merged(embeddingtest.Start(t, embeddingtest.Options{}).Config("openai"), keys{"embedding.fields": "name,description"})
	s.connect(byKey, unwrapped, embedding, s.tolerant())
	before := s.settle(event("k", "c", props{"name": "Lamp", "description": "It shines."}))
	require.Equal(t, before, s.settle(event("k", "u", props{"name": "Lamp", "details": "It shines."})))
	require.Contains(t, s.deadLetters()["k"], `embedding.fields names the field "description", which the record's schema lacks`)

	s.connect(byKey, unwrapped, embedding, s.tolerant(), keys{"optional.fields": "description"})
	require.Equal(t, "Desk", s.settle(event("other", "c", props{"name": "Desk"}))[idOf("other")].Properties["chunk_text"])
}

func TestAMisspeltFilterDeletesNothing(t *testing.T) {
	s := newStream(t)
	s.store.CreateCollection(t, `{"class": "`+s.collection+`"}`)
	s.plantObject(idOf("k"), props{"status": "active"}, 1)
	s.produce(event("k", "u", props{"status": "active"}))
	misspelt := unwrappedThen("Where", `value.staus == "active"`)
	s.connect(byKey, misspelt)
	const cause = `there is no field "staus"; did you mean "status"?`
	s.awaitTasks(s.name, "FAILED", `no field "staus"`)
	require.Len(t, s.store.Objects(t, s.collection), 1)
	require.Contains(t, s.tried(1, misspelt), cause)
}

func TestKeysInAnEnvelopeNeedAKeyConverter(t *testing.T) {
	s := newStream(t)
	key := func(kind string) string {
		return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"type":%q,"optional":false,"field":"id"}],"optional":false},"payload":{"id":1}}`, kind)
	}
	s.produce(event(key("int32"), "c", props{"n": 1}), event(key("int64"), "u", props{"n": 2}))
	s.connect(byKey, unwrapped, s.tolerant())
	s.awaitTasks(s.name, "FAILED", `key.converter=JsonConverter.*key.converter=StringConverter`)
	require.Empty(t, s.store.Objects(t, s.collection))

	s.connect(byKey, unwrapped, s.tolerant(), keys{"key.converter": "JsonConverter"})
	requireObjects(t, map[string]props{`{"id":1}`: {"n": 2.0}}, s.settle())
	require.Empty(t, s.deadLetters())
}

func TestATruncateRemovesItsRowsForGood(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 3)
	s.connect(byKey, unwrapped, keys{"tasks.max": "3"})
	lsn := 0
	change := func(key, op, after string) testenv.Message {
		lsn++
		return kv(key, fmt.Sprintf(`{"op": %q, "before": null, "after": %s, "source": {"connector": "postgresql", "table": "items", "lsn": %d}}`, op, after, lsn))
	}
	var rows []testenv.Message
	for i := range 12 {
		rows = append(rows, change(fmt.Sprint(i), "c", `{"n": 1}`))
	}
	s.drain(rows...)
	s.plantObject(idOf("foreign"), props{"n": 7}, 1)
	want := map[string]props{"5": {"n": 2.0}, "foreign": {"n": 7.0}}
	requireObjects(t, want, s.settle(change("", "t", "null"), change("5", "c", `{"n": 2}`)))

	s.plantObject(idOf("3"), props{"n": 1}, 1)
	require.Equal(t, map[string]string{"3": "leftover", "foreign": "unattributed"}, s.findings(0, "verify", "--repair").kinds("3", "foreign"))
	requireObjects(t, want, s.store.Objects(t, s.collection))
}

func TestOnlyAConnectorThatNeedsItHasARowStateAndNoPatternReadsIt(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, unwrapped, keys{"topics": "", "topics.regex": ".*", "collection.mapping": s.collection})
	s.drain(event("k", "c", props{"body": "short"}))
	require.Empty(t, s.kafka.ReadAll(t, "vecsink-rows-"+s.name))
	s.drain(event("k", "u", props{"body": longText("x")}))
	require.NotEmpty(t, s.kafka.ReadAll(t, "vecsink-rows-"+s.name))

	s.expect(http.StatusNoContent, http.MethodPost, s.path("/tasks/0/restart"), nil)
	requireObjects(t, map[string]props{"k": {"body": longText("x"), "n": 1.0}}, s.settle(event("k", "u", props{"body": unavailable, "n": 1})))
	require.NotContains(t, s.log(), "vecsink-rows-"+s.name+":[")
}
