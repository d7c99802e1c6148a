package transforms

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
)

const (
	outbox         = "EventRouter"
	outboxDebezium = "debezium-connect-plugins:3.7.1.Final"
)

// outboxPayload takes the payload column's JSON.
func outboxPayload(op, payload string) string {
	before, after := "null", `{"id":"e1","aggregatetype":"order","aggregateid":"o7","type":"Placed","at":1700000000123456,"payload":`+payload+`}`
	if op == "d" {
		before, after = after, before
	}
	return `{"before":` + before + `,"after":` + after + `,"source":{"connector":"postgresql"},"op":"` + op + `","ts_ms":20}`
}

func outboxEvent(op, payload string) string {
	table := nullable(named("db.shop.outbox.Value", row("id string", "aggregatetype string", "aggregateid string", "type string", "at MicroTimestamp", "payload string?")))
	schema := row("before "+table, "after "+table, "source "+row("connector string"), "op string", "ts_ms int64?")
	return typed(named("db.shop.outbox.Envelope", schema), outboxPayload(op, payload))
}

var placed = strconv.Quote(`{"total":19.5,"lines":[{"sku":"a"}]}`)

var outboxExamples = func() []example {
	const (
		expand   = "table.expand.json.payload=true"
		routed   = ` key="o7" topic=outbox.event.order headers=id:"e1"`
		expanded = `{lines:[{sku:"a"}],total:19.5}`
	)
	insert := outboxEvent("c", placed)
	examples := []example{
		{name: "an insert", value: insert, want: `"{"total":19.5,"lines":[{"sku":"a"}]}"` + routed},
		{name: "expanded", config: expand, value: insert, want: expanded + routed},
		{name: "a snapshot's row", config: expand, value: outboxEvent("r", placed), want: expanded + routed},
		{name: "nulls and empty arrays", config: expand, value: outboxEvent("c", `"{\"a\":null,\"b\":[],\"c\":1}"`), want: `{a:null,b:[],c:1}` + routed, java: `{c:1}` + routed},
		{name: "a payload that is not JSON", config: expand, value: outboxEvent("c", `"x"`), want: `error: field "payload": not valid JSON`, java: `"x"` + routed},
		{name: "a payload of JSON's null", config: expand, value: outboxEvent("c", `"null"`), want: `error: neither an object nor an array`, java: `"null"` + routed},
		{name: "a delete", value: outboxEvent("d", placed), want: "dropped"},
		{name: "a tombstone", value: "null", want: "dropped"},
		{name: "an update", value: outboxEvent("u", placed), want: "dropped"},
		{name: "a fatal update", config: "table.op.invalid.behavior=fatal", value: outboxEvent("u", placed), want: "error: was updated"},
		{name: "a heartbeat", value: typed(named("io.debezium.connector.common.Heartbeat", row("ts_ms int64")), `{"ts_ms":1}`), want: "{ts_ms:1}"},
		{name: "a null payload", value: outboxEvent("c", "null"), want: "dropped", java: "null" + routed},
		{name: "a null payload as a tombstone", config: "route.tombstone.on.empty.payload=true", value: outboxEvent("c", "null"), want: "null" + routed},
		{name: "a blank payload as a tombstone", config: expand + " | route.tombstone.on.empty.payload=true", value: outboxEvent("c", `" "`), want: "null" + routed},
		{
			name: "more columns", config: expand + " | table.fields.additional.placement=type:envelope:kind,type:header,aggregateid:header:of", value: insert,
			want: `{kind:"Placed",payload:` + expanded + `}` + routed + `,type:"Placed",of:"o7"`,
		},
		{name: "an envelope without a payload", config: "table.fields.additional.placement=type:envelope", value: outboxEvent("c", "null"), want: `{payload:null,type:"Placed"}` + routed},
		{name: "a missing column", config: "table.fields.additional.placement=x:envelope", value: insert, want: `error: field "x": the outbox row has no such column`},
		{name: "an ignored column", config: expand + " | table.fields.additional.placement=x:header | table.field.additional.missing=ignore", value: insert, want: expanded + routed},
		{name: "a placement without a place", config: "table.fields.additional.placement=type", value: insert, want: "invalid: column:placement"},
		{name: "a missing payload column", config: "table.field.event.payload=body", value: insert, want: "error: check table.field.event.payload"},
		{
			name: "other columns and another topic", value: insert,
			config: "table.field.event.payload=type | table.field.event.key=id | table.field.event.id=aggregateid | route.by.field=type | route.topic.regex=(.*)ed | route.topic.replacement=shop.$1",
			want:   `"Placed" key="e1" topic=shop.Plac headers=id:"o7"`,
		},
		{name: "a route that does not match", config: expand + " | route.topic.regex=x | route.topic.replacement=y", value: insert, want: expanded + ` key="o7" topic=order headers=id:"e1"`},
	}
	for i := range examples {
		examples[i].class, examples[i].jar, examples[i].untyped = outbox, outboxDebezium, true
	}
	return examples
}()

func TestAnOutboxEventTakesItsTimestampFromTheRowOrTheEvent(t *testing.T) {
	for config, millis := range map[string]int64{"": 20, "table.field.event.timestamp=at": 1700000000123} {
		r := recordOf(t, defaultKey, outboxEvent("c", placed))
		_, err := chain(t, outbox, config)(r)
		require.NoError(t, err)
		require.Equal(t, time.UnixMilli(millis).UTC(), r.Timestamp)
	}
}

func TestOutboxEventsWithoutSchemas(t *testing.T) {
	r := recordOf(t, defaultKey, outboxPayload("c", placed))
	_, err := chain(t, outbox, "table.expand.json.payload=true")(r)
	require.NoError(t, err)
	require.Equal(t, []string{"outbox.event.order", "o7", `{"lines":[{"sku":"a"}],"total":19.5}`}, []string{r.Topic, r.Key.Text(), r.Value.Text()})

	_, err = chain(t, outbox, "table.field.event.timestamp=at")(recordOf(t, defaultKey, outboxPayload("c", placed)))
	require.ErrorContains(t, err, `field "at"`, "a bare number has no unit")
	_, err = chain(t, outbox, "table.op.invalid.behavior=fatal")(recordOf(t, defaultKey, outboxPayload("u", placed)))
	require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.BadRecord))
}
