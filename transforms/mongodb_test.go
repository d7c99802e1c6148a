package transforms

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/record"
)

const (
	unwrapDocument = "ExtractNewDocumentState"
	mongoDebezium  = "debezium-connector-mongodb:3.6.1.Final"

	lampID = `{"$oid": "65a1b2c3d4e5f60718293a4b"}`
	lamp   = `{"_id": ` + lampID + `,"name": "Lamp","size": {"h": 30},"tags": ["a","b"]}`
	// lampKey and lampFields are what becomes of them.
	lampKey    = ` key={id:"65a1b2c3d4e5f60718293a4b"}`
	lampFields = `_id:"65a1b2c3d4e5f60718293a4b",name:"Lamp",size:{h:30},tags:["a","b"]`
)

func mongoKey(id string) string {
	return typed(named("db.shop.items.Key", row("id string")), `{"id":`+strconv.Quote(id)+`}`)
}

// mongoPayload takes the documents' text, or "" for none.
func mongoPayload(op, before, after, update string) string {
	text := func(document string) string {
		if document == "" {
			return "null"
		}
		return strconv.Quote(document)
	}
	if update == "" {
		update = "null"
	}
	return `{"before":` + text(before) + `,"after":` + text(after) + `,"updateDescription":` + update + `,"source":{"collection":"items"},"op":"` + op + `","ts_ms":20}`
}

func mongoEvent(op, before, after, update string) string {
	const json = `{"type":"string","optional":true,"name":"io.debezium.data.Json"}`
	description := nullable(row(`removedFields {"type":"array","optional":true,"items":{"type":"string"}}`, "updatedFields "+json))
	schema := row("before "+json, "after "+json, "updateDescription "+description, "source "+row("collection string"), "op string?", "ts_ms int64?")
	return typed(named("db.shop.items.Envelope", schema), mongoPayload(op, before, after, update))
}

var mongoExamples = func() []example {
	inserted := func(fields string) string { return mongoEvent("c", "", `{`+fields+`}`, "") }
	const renamed = `{"removedFields":null,"updatedFields":"{\"name\": \"Lamp\"}"}`
	examples := []example{
		{name: "an insert", value: mongoEvent("c", "", lamp, ""), want: `{` + lampFields + `}` + lampKey},
		{name: "an update", value: mongoEvent("u", "", lamp, renamed), want: `{` + lampFields + `}` + lampKey},
		{name: "an update whose old document is broken", value: mongoEvent("u", "{", lamp, renamed), want: `{` + lampFields + `}` + lampKey},
		{
			name: "an update without the document", value: mongoEvent("u", "", "", renamed),
			want: "error: capture.mode=change_streams_update_full", java: `{_id:"65a1b2c3d4e5f60718293a4b",name:"Lamp"}` + lampKey,
		},
		{
			name: "an update of a document that is gone", config: "skip.updates.without.document=true", value: mongoEvent("u", "", "", renamed),
			want: "dropped", java: `{_id:"65a1b2c3d4e5f60718293a4b",name:"Lamp"}` + lampKey,
		},
		{name: "a delete", value: mongoEvent("d", "", "", ""), want: "null" + lampKey},
		{name: "a delete whose old document is broken", value: mongoEvent("d", "{", "", ""), want: "null" + lampKey},
		{name: "a dropped delete", config: "delete.tombstone.handling.mode=drop", value: mongoEvent("d", "", "", ""), want: "dropped"},
		{name: "a tombstone without its event", value: "null", want: "null" + lampKey, java: "dropped"},
		{name: "a kept tombstone", config: "delete.tombstone.handling.mode=rewrite-with-tombstone", value: "null", want: "null" + lampKey},
		{name: "a rewritten insert", config: "delete.tombstone.handling.mode=rewrite", value: mongoEvent("c", "", lamp, ""), want: `{__deleted:false,` + lampFields + `}` + lampKey},
		{name: "a rewritten delete", config: "delete.tombstone.handling.mode=rewrite", value: mongoEvent("d", lamp, "", ""), want: `{__deleted:true,` + lampFields + `}` + lampKey},
		{
			name: "a rewritten delete with its ID", config: "delete.tombstone.handling.mode=rewrite | delete.tombstone.handling.mode.rewrite-with-id=true",
			value: mongoEvent("d", "", "", ""), want: `{__deleted:true,_id:"65a1b2c3d4e5f60718293a4b"}` + lampKey,
		},
		{
			name: "facts of the event", config: "add.fields=op,collection | add.headers=op", value: mongoEvent("c", "", lamp, ""),
			want: `{__collection:"items",__op:"c",` + lampFields + `}` + lampKey + ` headers=__op:"c"`,
		},
		{name: "flattened", config: "flatten.struct=true", value: inserted(`"size": {"h": 30, "w": {"cm": 2}}`), want: `{size_h:30,size_w_cm:2}` + lampKey},
		{name: "arrays as documents", config: "array.encoding=document", value: inserted(`"a": [1, "x"]`), want: `{a:{_0:1,_1:"x"}}` + lampKey},
		{name: "an array of several types", value: inserted(`"a": [1, "x"]`), want: `{a:[1,"x"]}` + lampKey, java: "error"},
		{
			name:  "the strict form",
			value: inserted(`"l": {"$numberLong": "9007199254740993"},"d": {"$date": -1000},"b": {"$binary": "AAH/","$type": "00"},"r": {"$regex": "a+","$options": "i"},"t": {"$timestamp": {"t": 1700000000,"i": 2}},"n": null`),
			want:  `{b:AAH/,d:@1969-12-31T23:59:59Z,l:9007199254740993,n:null,r:{options:"i",regex:"a+"},t:@2023-11-14T22:13:20Z}` + lampKey,
		},
		{
			name: "the canonical and relaxed forms",
			value: inserted(`"i": {"$numberInt": "7"},"f": {"$numberDouble": "-Infinity"},"d": {"$date": {"$numberLong": "1700000000123"}},"e": {"$date": "2023-11-14T22:13:20.123Z"},` +
				`"b": {"$binary": {"base64": "AAH/","subType": "00"}},"r": {"$regularExpression": {"pattern": "a+","options": ""}},"c": {"$code": "f()"}`),
			want: `{b:AAH/,c:"f()",d:@2023-11-14T22:13:20.123Z,e:@2023-11-14T22:13:20.123Z,f:-Infinity,i:7,r:{options:"",regex:"a+"}}` + lampKey,
		},
		{name: "within arrays", value: inserted(`"a": [{"n": {"$numberLong": "1"}}],"o": [` + lampID + `]`), want: `{a:[{n:1}],o:["65a1b2c3d4e5f60718293a4b"]}` + lampKey},
		{
			name: "decimals", value: inserted(`"a": {"$numberDecimal": "19.90"},"b": {"$numberDecimal": "1.5E+3"},"c": {"$numberDecimal": "NaN"}`),
			want: `{a:19.90,b:1500,c:NaN}` + lampKey, java: `{a:"19.90",b:"1.5E+3",c:"NaN"}` + lampKey,
		},
		{
			name: "a UUID and vectors",
			value: inserted(`"u": {"$binary": "EREREUIiQzOERFVVVVVVVQ==","$type": "04"},"f": {"$binary": "JwAAAP5CAADgQA==","$type": "09"},` +
				`"i": {"$binary": "AwB/gA==","$type": "09"},"p": {"$binary": "EAWg","$type": "09"}`),
			want: `{f:[127.0,7.0],i:[127.0,-128.0],p:[1.0,0.0,1.0],u:"11111111-4222-4333-8444-555555555555"}` + lampKey,
			java: `{f:JwAAAP5CAADgQA==,i:AwB/gA==,p:EAWg,u:EREREUIiQzOERFVVVVVVVQ==}` + lampKey,
		},
		{name: "a broken number", value: inserted(`"a": {"n": {"$numberLong": "x"}}`), want: `error: field "after.a.n": its $numberLong is not valid`},
		{name: "a number as the ID", key: mongoKey("1004"), value: mongoEvent("d", "", "", ""), want: `null key={id:1004}`},
		{name: "text as the ID", key: mongoKey(`"1004"`), value: mongoEvent("d", "", "", ""), want: `null key={id:"1004"}`},
		{name: "a document as the ID", key: mongoKey(`{"a": 1,"b": ` + lampID + `}`), value: mongoEvent("d", "", "", ""), want: `null key={id:{a:1,b:"65a1b2c3d4e5f60718293a4b"}}`},
		{name: "a heartbeat", key: defaultKey, value: typed(named("io.debezium.connector.common.Heartbeat", row("ts_ms int64")), `{"ts_ms":1}`), want: "{ts_ms:1}"},
	}
	for i := range examples {
		e := &examples[i]
		e.class, e.jar, e.untyped = unwrapDocument, mongoDebezium, true
		if e.key == "" {
			e.key = mongoKey(lampID)
		}
	}
	return examples
}()

func TestMongoEventsWithoutSchemasGiveTheSameRecords(t *testing.T) {
	for _, e := range [][3]string{{"c", "", lamp}, {"r", "", lamp}, {"u", lamp, lamp}, {"d", "", ""}, {"d", lamp, ""}} {
		plain := recordOf(t, `{"id":`+strconv.Quote(lampID)+`}`, mongoPayload(e[0], e[1], e[2], ""))
		declared := recordOf(t, mongoKey(lampID), mongoEvent(e[0], e[1], e[2], ""))
		for _, r := range []*record.Record{plain, declared} {
			keep, err := chain(t, unwrapDocument, "")(r)
			require.NoError(t, err)
			require.True(t, keep)
			require.Equal(t, `{"id":"65a1b2c3d4e5f60718293a4b"}`, r.Key.Text())
			require.Equal(t, e[0] == "d", r.Deletes())
		}
		require.Equal(t, declared.Value.Text(), plain.Value.Text())
		require.Equal(t, declared.Before.Text(), plain.Before.Text())
	}
}
