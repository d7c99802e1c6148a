//go:build full

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// A columnCase is one column of the source table, and the one row in which it is not null.
type columnCase struct {
	sqlType, value string
	// back is SQL that turns a store's JSON, j, or its text, s, into the source's type. The default is a cast.
	back string
	// refusedBy lists the targets for which the row is a bad record.
	refusedBy string
}

// The targets. The first two are tables like the source's.
const (
	likeSource, withoutSchemas = "like", "bare"
	newTable                   = "table"
	inWeaviate, inOpenSearch   = "weaviate", "opensearch"
	inQdrant, inKafka          = "qdrant", "kafka"

	noNaN     = "weaviate opensearch qdrant kafka"
	onlyDates = "weaviate opensearch"
)

const (
	fromBase64   = `CASE WHEN s LIKE '\\x%' THEN s::bytea ELSE decode(s, 'base64') END`
	fromMicros   = `CASE jsonb_typeof(j) WHEN 'number' THEN (s || ' microseconds')::interval ELSE s::interval END`
	fromJSONText = `CASE jsonb_typeof(j) WHEN 'string' THEN s::jsonb ELSE j END`
	fromBits     = `(SELECT (get_byte(b, 0) + 256 * get_byte(b, 1))::bit(10) FROM (SELECT ` + fromBase64 + ` || '\x0000' AS b) padded)`
	fromISOYear  = `regexp_replace(s, '^-0043(.*)', '0044\1 BC')`
)

var columnCases = []columnCase{
	{sqlType: "boolean", value: "true"},
	{sqlType: "smallint", value: "-32768"},
	{sqlType: "bigint", value: "9223372036854775807", refusedBy: "weaviate"},
	{sqlType: "real", value: "19.99"},
	{sqlType: "real", value: "NaN", refusedBy: noNaN},
	{sqlType: "float8", value: "1.7976931348623157e308"},
	{sqlType: "float8", value: "-Infinity", refusedBy: noNaN},
	{sqlType: "numeric(10,2)", value: "-1.50", refusedBy: "bare"},
	{sqlType: "numeric", value: "0.1234567890123"},
	{sqlType: "money", value: "19.99", refusedBy: "bare"},
	{sqlType: "text", value: `naïve "東京" \ {}`},
	{sqlType: "char(4)", value: "ab"},
	{sqlType: "citext", value: "Mixed"},
	{sqlType: "mood", value: "calm"},
	{sqlType: "uuid", value: "11111111-2222-4333-8444-555555555555"},
	{sqlType: "xml", value: `<a b="1">x</a>`},
	{sqlType: "ltree", value: "top.science"},
	{sqlType: "inet", value: "192.0.2.1/24"},
	{sqlType: "macaddr", value: "08:00:2b:01:02:03"},
	{sqlType: "int4range", value: "[1,5)"},
	{sqlType: "tstzrange", value: "[2024-10-04 12:00+02,infinity)"},
	{sqlType: "tsvector", value: "fat:2 rat:3"},
	{sqlType: "bytea", value: `\x0001ff`, back: fromBase64},
	{sqlType: "bit(1)", value: "1", back: "s::boolean::int::bit(1)"},
	{sqlType: "bit(10)", value: "0100000011", back: fromBits},
	{sqlType: "bit(10)", value: "0000000000", back: fromBits},
	{sqlType: "varbit(10)", value: "0000000101", back: fromBits, refusedBy: "like bare"},

	{sqlType: "date", value: "1961-04-12", refusedBy: "bare"},
	{sqlType: "date", value: "0044-03-15 BC", back: fromISOYear, refusedBy: "bare weaviate"},
	{sqlType: "date", value: "infinity", refusedBy: "bare " + onlyDates},
	{sqlType: "date", value: "-infinity", refusedBy: "bare " + onlyDates},
	{sqlType: "timestamp", value: "2023-11-14 22:13:20.123456"},
	{sqlType: "timestamp(3)", value: "2023-11-14 22:13:20.123"},
	{sqlType: "timestamp", value: "1970-01-20 16:13:20", refusedBy: "bare"},
	{sqlType: "timestamp", value: "1961-04-12 06:07:00", refusedBy: "bare"},
	{sqlType: "timestamp", value: "infinity", refusedBy: onlyDates},
	{sqlType: "timestamp", value: "-infinity", refusedBy: onlyDates},
	{sqlType: "timestamp(3)", value: "infinity", refusedBy: onlyDates},
	{sqlType: "timestamp(3)", value: "-infinity", refusedBy: onlyDates},
	{sqlType: "timestamptz", value: "2023-11-14 22:13:20.123456+02"},
	{sqlType: "timestamptz", value: "12345-01-01 00:00+00", refusedBy: onlyDates},
	{sqlType: "timestamptz", value: "infinity", refusedBy: onlyDates},
	{sqlType: "timestamptz", value: "-infinity", refusedBy: onlyDates},
	{sqlType: "time", value: "00:00:00.123456", refusedBy: "bare"},
	{sqlType: "time(3)", value: "24:00:00", refusedBy: "bare"},
	{sqlType: "timetz", value: "13:51:30.123789+00"},
	{sqlType: "interval", value: "01:30:00", back: fromMicros, refusedBy: "bare"},
	{sqlType: "interval", value: "-00:00:01.5", back: fromMicros, refusedBy: "bare"},

	{sqlType: "jsonb", value: `{"a": [1, {"b": null}], "n": 0.10}`, back: fromJSONText},
	{sqlType: "jsonb", value: `[[1, 2], [3]]`, back: fromJSONText},
	{sqlType: "jsonb", value: `42`, back: fromJSONText, refusedBy: "bare"},
	{sqlType: "jsonb", value: `null`, back: fromJSONText, refusedBy: "bare"},
	{sqlType: "json", value: `{"a": 1}`, back: fromJSONText},
	{sqlType: "hstore", value: `a=>"x \"y\"", b=>NULL`, back: `(SELECT hstore(array_agg(key), array_agg(value)) FROM jsonb_each_text(` + fromJSONText + `))`},
	{sqlType: "point", value: "(1.5,-2e-07)", back: `point((j->>'x')::float8, (j->>'y')::float8)`},
	{sqlType: "circle", value: "<(1,2),3>", back: `circle(point((j#>>'{center,x}')::float8, (j#>>'{center,y}')::float8), (j->>'radius')::float8)`, refusedBy: "like bare"},
	{
		sqlType: "sparsevec(30)", value: "{2:0.5,11:-1}/30",
		back: `CASE jsonb_typeof(j) WHEN 'string' THEN s ELSE replace((j->'vector')::text, '"', '') || '/' || (j->>'dimensions') END`,
	},

	{sqlType: "text[]", value: `{"a,b","\"",NULL}`, refusedBy: "weaviate"},
	{sqlType: "integer[]", value: "{1,-2}"},
	{sqlType: "float8[]", value: "{0.5,NaN}", refusedBy: noNaN},
	{sqlType: "numeric(10,2)[]", value: "{1.50,19.99}", refusedBy: "bare"},
	{sqlType: "mood[]", value: "{calm,tense}"},
	{sqlType: "uuid[]", value: "{11111111-2222-4333-8444-555555555555}"},
	{sqlType: "date[]", value: "{2024-10-04}", refusedBy: "bare"},
	{sqlType: "timestamptz[]", value: `{"2023-11-14 22:13:20.123456+02"}`},
	{sqlType: "jsonb[]", value: `{"{\"a\": 1}","[2]"}`},
}

// streamedFrom is added to a case's number for the row that Debezium streams. The other is in its snapshot.
const streamedFrom = 1000

func sqlText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// A typesRun has a table with a column for each case, whose rows real Debezium has sent.
type typesRun struct {
	*relay
	db    *testenv.Database
	topic string
}

func startTypesRun(t *testing.T) *typesRun {
	r := &typesRun{relay: newRelay(t), db: testenv.Postgres(t), topic: "db.public.source"}
	columns := []string{"pk integer PRIMARY KEY"}
	for i, c := range columnCases {
		columns = append(columns, fmt.Sprintf("c%d %s", i, c.sqlType))
	}
	r.db.Query(t, `CREATE EXTENSION vector; CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION citext;
		CREATE TYPE mood AS ENUM ('calm', 'tense'); CREATE TABLE source (`+strings.Join(columns, ", ")+`); ALTER TABLE source REPLICA IDENTITY FULL;
		CREATE SCHEMA copies; CREATE TABLE copies."like" (LIKE source INCLUDING ALL); CREATE TABLE copies.bare (LIKE source INCLUDING ALL);
		CREATE PUBLICATION dbz_publication FOR TABLES IN SCHEMA public`)
	insert := func(first int) {
		var sql strings.Builder
		for i, c := range columnCases {
			fmt.Fprintf(&sql, "INSERT INTO source (pk, c%d) VALUES (%d, %s);", i, first+i, sqlText(c.value))
		}
		r.db.Query(t, sql.String())
	}
	insert(0)
	r.kafka.CreateTopic(t, r.topic, 1)
	debezium := testenv.StartDebezium(t, r.db, r.kafka, "db", keys{"schema.include.list": "public"})
	insert(streamedFrom)
	debezium.Flush()

	// With schemas off, Connect's converter writes the same payloads.
	r.kafka.CreateTopic(t, withoutSchemas, 1)
	var bare []testenv.Message
	for _, m := range r.kafka.ReadAll(t, r.topic) {
		type envelope struct{ Payload json.RawMessage }
		bare = append(bare, testenv.Message{Key: decode[envelope](t, string(m.Key)).Payload, Value: decode[envelope](t, string(m.Value)).Payload})
	}
	r.kafka.Produce(t, withoutSchemas, bare...)
	return r
}

// mirror runs a connector over the topic, and checks which rows it refuses and that verify finds no drift.
func (r *typesRun) mirror(t *testing.T, target, topic string, store keys) {
	r.connect(target, byKey, store, keys{
		"topics": topic, "key.converter": "JsonConverter", "transforms": "unwrap", "transforms.unwrap.type": "ExtractNewRecordState",
		"errors.tolerance": "all", "errors.deadletterqueue.topic.name": target + ".dead", "errors.deadletterqueue.context.headers.enable": "true",
	})
	r.drain(target, topic)
	causes := map[int]string{}
	for _, letter := range r.kafka.ReadAll(t, target+".dead") {
		key := decode[struct {
			PK      int
			Payload struct{ PK int }
		}](t, string(letter.Key))
		causes[key.PK+key.Payload.PK] = headersOf(letter)["__connect.errors.exception.message"]
	}
	for i, c := range columnCases {
		for _, pk := range []int{i, streamedFrom + i} {
			if c.isRefusedBy(target) {
				assert.Regexp(t, fmt.Sprintf(`\bc%d\b`, i), causes[pk], "%s: row %d, %s %s", target, pk, c.sqlType, c.value)
			} else {
				assert.Empty(t, causes[pk], "%s: row %d, %s %s", target, pk, c.sqlType, c.value)
			}
		}
	}
}

func (c columnCase) isRefusedBy(target string) bool {
	return slices.Contains(strings.Fields(c.refusedBy), target)
}

// compare has PostgreSQL turn each stored value back into its type, and print it beside the source's.
func (r *typesRun) compare(t *testing.T, target string, objects any) {
	stored, err := json.Marshal(objects)
	require.NoError(t, err)
	r.db.Query(t, `DROP TABLE IF EXISTS copies.objects; CREATE TABLE copies.objects AS
		SELECT (o->>'pk')::int AS pk, o FROM jsonb_array_elements(`+sqlText(string(stored))+`) o`)
	r.compareEach(t, target, func(column string, c columnCase) (value, from string) {
		back := cmp.Or(c.back, "s")
		if strings.HasSuffix(c.sqlType, "[]") {
			back = "ARRAY(SELECT jsonb_array_elements_text(j))"
		}
		return "(" + back + ")::" + c.sqlType, fmt.Sprintf("(SELECT pk, o->'%[1]s' AS j, coalesce(o->>'%[1]s', 'null') AS s FROM copies.objects)", column)
	})
}

// compareEach takes SQL for a column's stored value, and for the relation that has it.
func (r *typesRun) compareEach(t *testing.T, target string, stored func(column string, c columnCase) (value, from string)) {
	var selects []string
	for i, c := range columnCases {
		if !c.isRefusedBy(target) {
			value, from := stored(fmt.Sprint("c", i), c)
			selects = append(selects, fmt.Sprintf("SELECT pk, %s, source.c%d::text, (%s)::text FROM source LEFT JOIN %s stored USING (pk) WHERE pk %% %d = %[2]d",
				sqlText(c.sqlType), i, value, from, streamedFrom))
		}
	}
	rows := r.db.Query(t, "SET TIME ZONE 'UTC'; "+strings.Join(selects, " UNION ALL "))
	require.Len(t, rows, 2*len(selects))
	for _, row := range rows {
		assert.Equal(t, row[2], row[3], "%s: row %s, %s", target, row[0], row[1])
	}
}

func (r *typesRun) requireNoDrift(t *testing.T, target string) {
	report := decode[findingsReport](t, r.command(0, "verify", target, "--json").out)
	require.Empty(t, report.Findings, target)
}

func TestFullEveryPostgresTypeArrivesRightOrIsRefusedByName(t *testing.T) {
	r := startTypesRun(t)
	postgres := func(table string) keys {
		return keys{"connector.class": "PgvectorSinkConnector", "connection.url": r.db.URL, "table.schema": "copies", "collection.mapping": table}
	}
	for target, topic := range map[string]string{likeSource: r.topic, withoutSchemas: withoutSchemas} {
		r.mirror(t, target, topic, postgres(target))
		r.compareEach(t, target, func(column string, _ columnCase) (string, string) {
			return "stored." + column, `copies."` + target + `"`
		})
		r.requireNoDrift(t, target)
	}

	r.mirror(t, newTable, r.topic, postgres("created"))
	r.compare(t, newTable, json.RawMessage(r.db.Query(t, "SELECT json_agg(created) FROM copies.created")[0][0]))
	r.requireNoDrift(t, newTable)
	for i, c := range columnCases {
		if slices.Contains([]string{"jsonb", "jsonb[]", "interval", "date", "uuid"}, c.sqlType) {
			assert.Equal(t, c.sqlType, r.db.Query(t, fmt.Sprintf("SELECT pg_typeof(c%d) FROM copies.created LIMIT 1", i))[0][0])
		}
	}

	weaviate, collection := testenv.Weaviate(t), testenv.UniqueName(t, "Types")
	r.mirror(t, inWeaviate, r.topic, keys{
		"connector.class": "WeaviateSinkConnector", "weaviate.connection.url": weaviate.URL, "weaviate.grpc.url": weaviate.GRPCAddr, "collection.mapping": collection,
	})
	var objects []any
	for _, o := range weaviate.Objects(t, collection) {
		objects = append(objects, o.Properties)
	}
	r.compare(t, inWeaviate, objects)
	r.requireNoDrift(t, inWeaviate)

	collection, qdrant := r.collection()
	r.mirror(t, inQdrant, r.topic, merged(qdrant, keys{"connector.class": "QdrantSinkConnector"}))
	objects = nil
	for _, point := range r.qdrant.Points(t, collection) {
		objects = append(objects, point.Payload)
	}
	r.compare(t, inQdrant, objects)
	r.requireNoDrift(t, inQdrant)

	r.kafka.CreateTopic(t, "out", 1)
	r.mirror(t, inKafka, r.topic, keys{"connector.class": "KafkaSinkConnector", "collection.mapping": "out"})
	objects = nil
	for _, m := range r.kafka.ReadAll(t, "out") {
		objects = append(objects, json.RawMessage(m.Value))
	}
	r.compare(t, inKafka, objects)
	r.requireNoDrift(t, inKafka)

	server, index := testenv.OpenSearch(t), fmt.Sprintf("vecsink_test_%x", rand.Uint64())
	t.Cleanup(func() { server.Do(t, http.MethodDelete, "/"+index+"?ignore_unavailable=true", "") })
	r.mirror(t, inOpenSearch, r.topic, keys{"connector.class": "OpenSearchSinkConnector", "connection.url": server.URL, "collection.mapping": index})
	server.Do(t, http.MethodPost, "/"+index+"/_refresh", "")
	hits := server.Do(t, http.MethodGet, "/"+index+"/_search?size=1000", "")
	r.compare(t, inOpenSearch, json.RawMessage(r.db.Query(t, "SELECT jsonb_path_query_array("+sqlText(hits)+", '$.hits.hits[*]._source')")[0][0]))
}
