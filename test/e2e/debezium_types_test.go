package e2e

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListsOfListsAndMissingNumbers(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		s.connect(api, byKey, s.tolerant())
		requireObjects(t, map[string]props{
			"polygon": {"points": "[[0,0],[1.5,0]]", "shape": props{"rings": `[[["a"]],null]`}, "price": 1.0, "name": "x"},
			"flat":    {"points": "[1, 2]"},
			"empty":   {"points": "[]", "shape": props{"rings": "[]"}},
			"missing": {"name": "y"},
		}, s.settle(
			kv("polygon", `{"points": [[0,0], [1.5,0]], "shape": {"rings": [[["a"]], null]}, "price": 1, "name": "x"}`),
			kv("flat", `{"points": [1, 2]}`), kv("empty", `{"points": [], "shape": {"rings": []}}`), kv("missing", `{"price": NaN, "points": NaN, "name": "y"}`),
			kv("infinite", `{"price": Infinity}`), kv("list", `{"name": ["x"]}`)))
		require.Equal(t, "text", s.store.PropertyTypes(t, s.collection)["points"])
		requireCauses(t, map[string]string{"infinite": `field "price"`, "list": `field "name"`}, s.deadLetters())
	})
}

func TestDebeziumsTypesInExistingProperties(t *testing.T) {
	s := newStream(t)
	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "tags", "dataType": ["text[]"]}, {"name": "place", "dataType": ["geoCoordinates"]},
		{"name": "doc", "dataType": ["object"], "nestedProperties": [{"name": "a", "dataType": ["int"]}]}, {"name": "day", "dataType": ["date"]}, {"name": "until", "dataType": ["text"]}]}`)
	s.connect(byKey, s.tolerant())
	typed := func(payload string) string {
		return `{"schema": {"type": "struct", "fields": [{"field": "tags", "type": "string", "name": "io.debezium.data.EnumSet", "optional": true},
			{"field": "doc", "type": "string", "name": "io.debezium.data.Json", "optional": true}, {"field": "day", "type": "string", "name": "io.debezium.time.IsoDate", "optional": true},
			{"field": "until", "type": "int64", "name": "io.debezium.time.MicroTimestamp", "optional": true}]}, "payload": ` + payload + `}`
	}
	const point = `{"x": 1.0, "y": 2.0, "wkb": "AQEAAAAAAAAAAADwPwAAAAAAAABA", "srid": `
	requireObjects(t, map[string]props{
		"typed": {"tags": []any{"a", "b"}, "doc": props{"a": 1.0}, "day": "2024-10-04T00:00:00Z", "until": "infinity"},
		"bare":  {"place": props{"longitude": 1.0, "latitude": 2.0}, "doc": props{"a": 2.0}},
	}, s.settle(
		kv("typed", typed(`{"tags": "a,b", "doc": "{\"a\": 1}", "day": "2024-10-04Z", "until": 9223372036854775807}`)),
		kv("bare", `{"place": `+point+`4326}, "doc": "{\"a\": 2}"}`), kv("plane", `{"place": `+point+`null}}`), kv("never", `{"day": "infinity"}`)))
	requireCauses(t, map[string]string{"plane": `field "place"`, "never": "no infinite dates"}, s.deadLetters())
}

func TestValuesWithTwoReadingsNeedASchemaOrAnAssumption(t *testing.T) {
	s := newStream(t)
	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "at", "dataType": ["date"]}, {"name": "price", "dataType": ["number"]}]}`)
	s.connect(byKey, unwrapped, s.tolerant())
	want := map[string]props{"micros": {"at": "2023-11-14T22:13:20.123456Z"}, "plain": {"at": "2023-11-14T22:13:20.123Z", "price": 1234.0}}
	requireObjects(t, want, s.settle(
		event("micros", "c", props{"at": 1700000000123456}), kv("plain", `{"at": 1700000000123, "price": "1234"}`),
		event("millis", "c", props{"at": 1700000000123}), event("digits", "c", props{"price": "1234"}),
		kv("nanos", `{"op": "c", "after": {"at": 1700000000123456}, "source": {"connector": "sqlserver"}}`)))
	const early = "schemaless.assume=recent-timestamps"
	requireCauses(t, map[string]string{"millis": early, "nanos": early, "digits": "schemaless.assume=string-decimals"}, s.deadLetters())

	s.connect(byKey, unwrapped, s.tolerant(), keys{"schemaless.assume": "recent-timestamps, string-decimals"})
	s.findings(0, "dlq", "replay")
	want["millis"], want["digits"], want["nanos"] = props{"at": "2023-11-14T22:13:20.123Z"}, props{"price": 1234.0}, want["micros"]
	requireObjects(t, want, s.store.Objects(t, s.collection))
}

func TestAValueIsJudgedOnlyWhenItIsStored(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{
		"transforms": "unwrap,drop", "transforms.unwrap.type": "ExtractNewRecordState", "transforms.drop.type": "ReplaceField$Value", "transforms.drop.exclude": "dropped",
	})
	event := func(op, before, after string) string {
		const zoned = `"type": "string", "name": "io.debezium.time.ZonedTimestamp", "optional": true`
		const row = `"type": "struct", "optional": true, "fields": [{"field": "at", ` + zoned + `}, {"field": "dropped", ` + zoned + `}, {"field": "n", "type": "double", "optional": true}]`
		return `{"schema": {"type": "struct", "name": "db.t.Envelope", "fields": [{"field": "before", ` + row + `}, {"field": "after", ` + row + `}, {"field": "op", "type": "string"}]},
			"payload": {"before": ` + before + `, "after": ` + after + `, "op": "` + op + `"}}`
	}
	const odd, fine = `{"at": "infinity", "dropped": "0000-00-00 00:00:00", "n": "NaN"}`, `{"at": "2024-10-04T00:00:00Z", "dropped": "-infinity"}`
	requireObjects(t, map[string]props{"mended": {"at": "2024-10-04T00:00:00Z"}},
		s.settle(kv("mended", event("u", odd, fine)), kv("deleted", event("c", "null", fine)), kv("deleted", event("d", odd, "null"))))
}

func TestMongoDBsDocumentsAreStoredAndDeleted(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{"key.converter": "JsonConverter", "transforms": "unwrap", "transforms.unwrap.type": "ExtractNewDocumentState"})
	const lamp, desk = `{"$oid": "65a1b2c3d4e5f60718293a4b"}`, `{"$oid": "65a1b2c3d4e5f60718293a4c"}`
	key := func(id string) string { return `{"id": ` + strconv.Quote(id) + `}` }
	event := func(op, id, stock string) string {
		after := "null"
		if op != "d" {
			after = strconv.Quote(`{"_id": ` + id + `, "stock": ` + stock + `, "price": {"$numberDecimal": "19.99"}, "at": {"$date": 1700000000123}}`)
		}
		return `{"before": null, "after": ` + after + `, "updateDescription": null, "source": {"connector": "mongodb"}, "op": "` + op + `"}`
	}
	requireObjects(t, map[string]props{
		`{"id":"65a1b2c3d4e5f60718293a4b"}`: {"_id_": "65a1b2c3d4e5f60718293a4b", "stock": 2.5, "price": 19.99, "at": "2023-11-14T22:13:20.123Z"},
	}, s.settle(
		kv(key(lamp), event("r", lamp, `{"$numberLong": "7"}`)), kv(key(desk), event("c", desk, "1")), kv(key(lamp), event("u", lamp, "2.5")),
		kv(key(desk), event("d", desk, "")), tombstone(key(desk))))
	require.Equal(t, "date", s.store.PropertyTypes(t, s.collection)["at"])
}

func TestAnOutboxKeepsEachAggregatesLastEvent(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{
		"transforms": "outbox", "transforms.outbox.type": "EventRouter", "transforms.outbox.table.expand.json.payload": "true",
		"transforms.outbox.route.tombstone.on.empty.payload": "true", "collection.mapping": s.collection,
	})
	row := func(aggregate, payload string) string {
		return `{"id": "e", "aggregatetype": "order", "aggregateid": "` + aggregate + `", "payload": ` + strconv.Quote(payload) + `}`
	}
	insert := func(aggregate, payload string) string {
		return `{"before": null, "after": ` + row(aggregate, payload) + `, "source": {}, "op": "c"}`
	}
	requireObjects(t, map[string]props{"o1": {"total": 2.0}}, s.settle(
		kv("e1", insert("o1", `{"total": 1}`)), kv("e2", insert("o2", `{"total": 5}`)), kv("e3", insert("o1", `{"total": 2}`)), kv("e4", insert("o2", "")),
		kv("e3", `{"before": `+row("o1", "")+`, "after": null, "source": {}, "op": "d"}`), tombstone("e3")))
}
