package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestACollectionIsCreatedAndGrownFromValues(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		s.connect(api, byKey)
		s.drain(kv("first", `{"n": 1, "rev": "11111111-2222-4333-8444-555555555555", "when": "2024-10-04T00:00:00Z", "ok": true,
			"tags": ["a", 1], "scores": [1, 2.5], "none": null, "empty": [], "at": {"latitude": 52.5, "longitude": 13.25},
			"owner": {"name": "x"}, "lines": [{"qty": 1}, {"qty": 2, "note": "n"}]}`))
		objects := s.settle(kv("second", `{"n": 1.5, "rev": "draft-2", "when": "soon", "none": 3, "empty": [true], "tags": [],
			"owner": {"since": "2024-10-04T00:00:00Z", "home": {"zip": 1}}, "lines": [{"ok": [false]}]}`),
			kv("third", `{"owner": {"since": "always"}}`), kv("blank", `{}`))

		require.Equal(t, map[string]string{
			"n": "number", "rev": "text", "when": "text", "ok": "boolean", "tags": "text[]", "scores": "number[]",
			"none": "number", "empty": "boolean[]", "at": "geoCoordinates",
			"owner": "object", "owner.name": "text", "owner.since": "text", "owner.home": "object", "owner.home.zip": "number",
			"lines": "object[]", "lines.qty": "number", "lines.note": "text", "lines.ok": "boolean[]",
		}, s.store.PropertyTypes(t, s.collection))
		requireObjects(t, map[string]props{
			"first": {
				"n": 1.0, "rev": "11111111-2222-4333-8444-555555555555", "when": "2024-10-04T00:00:00Z", "ok": true,
				"tags": []any{"a", "1"}, "scores": []any{1.0, 2.5}, "at": props{"latitude": 52.5, "longitude": 13.25},
				"owner": props{"name": "x"}, "lines": []any{props{"qty": 1.0}, props{"qty": 2.0, "note": "n"}},
			},
			"second": {
				"n": 1.5, "rev": "draft-2", "when": "soon", "none": 3.0, "empty": []any{true}, "tags": []any{},
				"owner": props{"since": "2024-10-04T00:00:00Z", "home": props{"zip": 1.0}}, "lines": []any{props{"ok": []any{false}}},
			},
			"third": {"owner": props{"since": "always"}},
			"blank": {},
		}, objects)
	})
}

func TestACollectionIsCreatedFromTheEnvelopesSchema(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, s.tolerant())
	envelope := func(payload string) string {
		return `{"schema": {"type": "struct", "fields": [
			{"field": "qty", "type": "int32"},
			{"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}, "optional": true},
			{"field": "day", "type": "int32", "name": "org.apache.kafka.connect.data.Date", "optional": true},
			{"field": "at", "type": "array", "optional": true, "items": {"type": "int64", "name": "io.debezium.time.MicroTimestamp"}},
			{"field": "tier", "type": "string", "optional": true, "default": "basic"},
			{"field": "owner", "type": "struct", "optional": true, "fields": [{"field": "age", "type": "int16"}]}
		]}, "payload": ` + payload + `}`
	}
	objects := s.settle(
		kv("nulls", envelope(`{"qty": 1, "price": null, "day": null, "at": [], "tier": null, "owner": null}`)),
		kv("full", envelope(`{"qty": 2, "price": "B88=", "day": 20000, "at": [1700000000123456], "owner": {"age": 7}}`)),
		kv("negative", envelope(`{"qty": 3, "price": "/2o=", "tier": "gold"}`)),
		kv("plain", `{"qty": 4}`), kv("lacking", envelope(`{}`)), kv("deleted", `{"qty": 5}`), kv("deleted", envelope(`null`)))

	require.Equal(t, map[string]string{
		"qty": "int", "price": "number", "day": "date", "at": "date[]", "tier": "text", "owner": "object", "owner.age": "int",
	}, s.store.PropertyTypes(t, s.collection))
	requireObjects(t, map[string]props{
		"nulls": {"qty": 1.0, "at": []any{}},
		"full": {
			"qty": 2.0, "price": 19.99, "day": "2024-10-04T00:00:00Z", "at": []any{"2023-11-14T22:13:20.123456Z"},
			"tier": "basic", "owner": props{"age": 7.0},
		},
		"negative": {"qty": 3.0, "price": -1.5, "tier": "gold"},
		"plain":    {"qty": 4.0},
	}, objects)
	require.Contains(t, s.deadLetters()["lacking"], `field "qty"`)
}

func TestValuesAreCoercedToThePropertiesTypes(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		var properties []string
		for name, dataType := range map[string]string{
			"t": "text", "i": "int", "n": "number", "b": "boolean", "d": "date", "u": "uuid", "is": "int[]", "ds": "date[]",
			"g": "geoCoordinates", "p": "phoneNumber",
		} {
			properties = append(properties, fmt.Sprintf(`{"name": %q, "dataType": [%q]}`, name, dataType))
		}
		s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [`+strings.Join(properties, ",")+`]}`)
		s.connect(api, byKey, s.tolerant())
		objects := s.settle(
			kv("a", `{"t": 1.50, "i": "42", "n": "-1e3", "b": "TRUE", "d": "2024-10-04 12:30:00", "is": [1, "2", 3.0], "g": {"lat": 1.5, "lon": "2"}}`),
			kv("b", `{"t": true, "i": 9007199254740992, "d": 1700000000123, "u": "11111111222243338444555555555555", "ds": "2024-10-04"}`),
			kv("fraction", `{"i": 1.5}`), kv("word", `{"is": [1, "x"]}`), kv("ambiguous", `{"d": "01/02/2024"}`), kv("days", `{"d": 20000}`),
			kv("object", `{"t": {"x": 1}}`), kv("nested", `{"is": [[1], [2]]}`), kv("hole", `{"is": [1, null]}`), kv("phone", `{"p": "call me"}`))

		requireObjects(t, map[string]props{
			"a": {
				"t": "1.50", "i": 42.0, "n": -1000.0, "b": true, "d": "2024-10-04T12:30:00Z", "is": []any{1.0, 2.0, 3.0},
				"g": props{"latitude": 1.5, "longitude": 2.0},
			},
			"b": {
				"t": "true", "i": 9007199254740992.0, "d": "2023-11-14T22:13:20.123Z", "u": "11111111-2222-4333-8444-555555555555",
				"ds": []any{"2024-10-04T00:00:00Z"},
			},
		}, objects)
		requireCauses(t, map[string]string{
			"fraction":  `field "i": the number 1.5 does not fit the int property "i"`,
			"word":      `field "is[1]": the text "x" does not fit the int[] property "is"`,
			"ambiguous": `the text "01/02/2024" does not fit the date property "d"`,
			"days":      "its unit is unclear",
			"object":    `field "t": an object does not fit the text property`,
			"nested":    "a list in a list",
			"hole":      "a null in a list",
			"phone":     "invalid phoneNumber property",
		}, s.deadLetters())
	})
}

// requireCauses checks that exactly these keys are dead letters, each with a cause that holds its text.
func requireCauses(t *testing.T, want, got map[string]string) {
	t.Helper()
	require.Len(t, got, len(want), got)
	for key, cause := range want {
		require.Contains(t, got[key], cause, key)
	}
}

func TestIntegersThatWeaviateWouldRound(t *testing.T) {
	s := newStream(t)
	s.connect(s.tolerant(), keys{"document.id.strategy": "FieldIdStrategy", "document.id.field.name": "n"})
	objects := s.settle(
		kv("", `{"n": 9007199254740992, "small": 1}`), kv("", `{"n": 9007199254740993}`), kv("", `{"n": 123456789012345678901234567890}`),
		kv("rounded", `{"n": 1, "small": -9007199254740993}`))

	requireObjects(t, map[string]props{
		"9007199254740992":               {"n": "9007199254740992", "small": 1.0},
		"9007199254740993":               {"n": "9007199254740993"},
		"123456789012345678901234567890": {"n": "123456789012345678901234567890"},
	}, objects)
	requireCauses(t, map[string]string{"rounded": `-9007199254740993 does not fit the number property "small": it has more digits`}, s.deadLetters())
}

func TestTheSchemaCanBeFrozen(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, s.tolerant(), keys{"collection.auto.create": "false", "collection.auto.evolve": "false"})
	s.produce(kv("fits", `{"n": 1, "unknown": null}`), kv("extra", `{"n": 1, "extra": 2}`))
	s.awaitTasks(s.name, "FAILED", "does not exist; create it")

	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "n", "dataType": ["int"]}]}`)
	s.expect(http.StatusNoContent, http.MethodPost, s.path("/tasks/0/restart"), nil)
	requireObjects(t, map[string]props{"fits": {"n": 1.0}}, s.settle())
	requireCauses(t, map[string]string{"extra": `field "extra": the collection has no property for it`}, s.deadLetters())
	require.Equal(t, map[string]string{"n": "int"}, s.store.PropertyTypes(t, s.collection))
}

func TestTasksThatCreateOneCollectionTogetherAgree(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 4)
	s.connect(byKey, keys{"tasks.max": "4"})
	s.awaitLog(`(?s)(partitions=map\[\S+:\[\d\]\].*){4}`)
	var messages []testenv.Message
	for i := range 40 {
		messages = append(messages, kv(fmt.Sprint(i), fmt.Sprintf(`{"shared": 1, "own%d": 1}`, i%6)))
	}
	require.Len(t, s.settle(messages...), 40)
	require.Len(t, s.store.PropertyTypes(t, s.collection), 7)
}

func TestACollectionReplacedMidStreamIsReadAgainOnceTheLossIsAccepted(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	s.drain(kv("old", `{"n": 1}`))
	s.store.Do(t, http.MethodDelete, "/v1/schema/"+s.collection, nil)
	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "n", "dataType": ["text"]}]}`)
	s.produce(kv("new", `{"n": 2}`))
	s.connect(byKey, accepting(t, s.failure(lostObjects)))
	s.awaitTasks(s.name, "RUNNING", "")
	requireObjects(t, map[string]props{"new": {"n": "2"}}, s.settle())
}

func TestAPropertyAddedMidStreamKeepsItsType(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{"collection.auto.evolve": "false"})
	s.drain(kv("old", `{"n": 1}`))
	status, reply := s.store.Do(t, http.MethodPost, "/v1/schema/"+s.collection+"/properties", `{"name": "zip", "dataType": ["text"]}`)
	require.Equal(t, http.StatusOK, status, "%s", reply)
	time.Sleep(time.Second) // a record is refused by knowledge up to that old
	requireObjects(t, map[string]props{"old": {"n": 1.0}, "new": {"zip": "12345"}}, s.settle(kv("new", `{"zip": 12345}`)))
}

func TestWithoutAutoSchemaOnlyNewNestedFieldsNeedHelp(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t, "AUTOSCHEMA_ENABLED=false"), 1)
	s.connect(byKey)
	s.drain(kv("a", `{"o": {"x": 1}}`), kv("b", `{"later": true}`))
	s.store.Do(t, http.MethodDelete, "/v1/schema/"+s.collection, nil)
	s.produce(kv("c", `{"o": {"x": 2}}`))
	s.connect(byKey, accepting(t, s.failure(lostObjects)))
	s.awaitTasks(s.name, "RUNNING", "")
	requireObjects(t, map[string]props{"c": {"o": props{"x": 2.0}}}, s.settle())

	s.produce(kv("d", `{"o": {"y": 1}}`))
	s.awaitTasks(s.name, "FAILED", "only with auto-schema on")
	require.EqualValues(t, 3, s.committed())
}

func TestObjectsThatWeaviateWouldTakeForSomethingElse(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		s.connect(api, byKey, s.tolerant())
		objects := s.settle(
			kv("first", `{"addr": {"city": "x"}, "call": {"model": "m"}, "loc": {"latitude": "52.5", "longitude": "4.25"}}`),
			kv("grown", `{"addr": {"city": "y", "latitude": 1, "longitude": 2}, "call": {"input": "hello"}}`),
			kv("pair", `{"addr": {"city": null, "latitude": 52.123456789, "longitude": 2}}`),
			kv("words", `{"place": {"latitude": "north", "longitude": "east"}}`), kv("beacons", `{"seen": [{"beacon": "b-17", "rssi": -60}]}`))

		requireObjects(t, map[string]props{
			"first": {"addr": props{"city": "x"}, "call": props{"model": "m"}, "loc": props{"latitude": 52.5, "longitude": 4.25}},
			"grown": {"addr": props{"city": "y", "latitude": 1.0, "longitude": 2.0}, "call": props{"input": "hello"}},
			"pair":  {"addr": props{"city": nil, "latitude": 52.123456789, "longitude": 2.0}},
		}, objects)
		requireCauses(t, map[string]string{"words": "read back as a location", "beacons": "read back as cross-references"}, s.deadLetters())
	})
}
