//go:build full

package pgvector_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/compare"
	"vecsink/record"
	"vecsink/sinks/internal/sessiontest"
	"vecsink/test/testenv"
)

// requireAsPreviewed checks what vecsink verify relies on.
func requireAsPreviewed(t *testing.T, c *sessiontest.Connector, messages ...record.Message) {
	t.Helper()
	results, err := c.Documents(t.Context(), messages)
	require.NoError(t, err)
	for _, result := range results {
		previewed, err := c.Preview(t.Context(), result.Doc)
		require.NoError(t, err)
		stored, err := c.Sink().(connector.Reader).Read(t.Context(), []*connector.Document{result.Doc})
		require.NoError(t, err)
		require.Equal(t, compare.Content(stored[0].Fields), compare.Content(previewed[0].Fields))
	}
}

// These are MySQL's and SQL Server's types, Debezium's other modes, and the columns that earlier releases
// of vecsink created. PostgreSQL's own types come from a real Debezium in the package e2e.
func TestFullDebeziumsTypesInNewAndExistingColumns(t *testing.T) {
	const (
		created = "" // the column
		refused = "refused: "
	)
	date := sessiontest.Structured("Date", "year", "month", "day")
	zoned := sessiontest.Structured("ZonedTimestamp", "year", "month", "day", "hour", "minute", "second", "nanos", "offsetSeconds")
	db := testenv.Postgres(t)
	db.Query(t, "CREATE EXTENSION hstore; CREATE EXTENSION vector")
	for i, c := range []struct{ schema, value, column, want string }{
		{"int64 time.MicroDuration", `5400000000`, "interval", "01:30:00"},
		{"int64 time.MicroDuration", `5400000000`, created, "interval 01:30:00"},
		{"int64 time.MicroDuration", `5400000000`, "bigint", "5400000000"},
		{"int64 time.MicroDuration", `1700000000000000`, "timestamptz", refused + "does not fit"},
		{"int64 time.NanoDuration", `1500000000`, "interval", "00:00:01.5"},
		{"string time.Interval", `"P1Y2M3DT4H5M6.78S"`, created, "interval 1 year 2 mons 3 days 04:05:06.78"},
		{"string time.Interval", `"P0Y0M1DT0H0M0S"`, "text", "P0Y0M1DT0H0M0S"},
		{sessiontest.Structured("Duration", "months", "hours"), `{"months": -1, "hours": 838}`, created, "interval -1 mons +838:00:00"},
		{"", `5400000000`, "interval", refused + "no unit"},
		{"", `"90"`, "interval", refused + "no unit"},
		{"", `"1 day"`, "interval", "1 day"},

		{"int64 time.MicroTime", `-3020399000000`, created, "text -838:59:59"},
		{"int64 time.MicroTime", `-3020399000000`, "interval", "-838:59:59"},
		{"int64 time.MicroTime", `-3020399000000`, "time", refused + "not within a day"},
		{"int64 time.NanoTime", `86399999999900`, "time", "23:59:59.999999"},
		{"string time.IsoTime", `"10:15:30.5Z"`, "time", "10:15:30.5"},
		{"string time.ZonedTime", `"10:15:30+05:30"`, created, "time with time zone 10:15:30+05:30"},
		{"string time.ZonedTime", `"10:15:30+05:30"`, "time", refused + "drop its offset"},
		{sessiontest.Structured("ZonedTime", "hour", "offsetSeconds"), `{"hour": 24, "offsetSeconds": -3600}`, "timetz", "24:00:00-01"},
		{"", `123456`, "time", refused + "no unit"},

		{"int32 time.Year", `2024`, created, "bigint 2024"},
		{"int32 time.Year", `2024`, "date", refused + "unit is unclear"},
		{"string time.IsoDate", `"2024-10-04Z"`, created, "date 2024-10-04"},
		{"string time.IsoDate", `"2024-10-04Z"`, "text", "2024-10-04Z"},
		{"string time.IsoDate", `"+5877611-06-21Z"`, "date", "infinity"},
		{date, `{"year": -43, "month": 3, "day": 15}`, created, "date 0044-03-15 BC"},
		{date, `{"specialValue": "NEGATIVE_INFINITY"}`, "date", "-infinity"},
		{date, `{"year": 0, "month": 0, "day": 0}`, "date", refused + "does not fit"},
		{zoned, `{"year": 2024, "month": 1, "day": 1, "hour": 1, "nanos": 5000, "offsetSeconds": 7200}`, created, "timestamp with time zone 2023-12-31 23:00:00.000005+00"},
		{"int64 time.NanoTimestamp", `1700000000123456700`, "timestamp", "2023-11-14 22:13:20.123456"},
		{"int64 time.NanoTimestamp", `9223372036854775807`, "timestamp", "infinity"},
		{"string time.ZonedTimestamp", `"2024-01-01T01:00:00.1234567+01:00"`, "timestamptz", "2024-01-01 00:00:00.123456+00"},
		{"string time.ZonedTimestamp", `"-0043-03-15T12:00:00Z"`, "timestamptz", "0044-03-15 12:00:00+00 BC"},
		{"string time.ZonedTimestamp", `"0000-00-00 00:00:00"`, created, refused + "not an ISO 8601 date"},
		{"int64 time.MicroTimestamp", `9223372036854775807`, "text", "infinity"},
		{`"type": "array", "items": {"type": "string", "name": "io.debezium.time.ZonedTimestamp"}`, `["-infinity"]`, created, "timestamp with time zone[] {-infinity}"},
		{"", `1700000000123`, "timestamptz", "2023-11-14 22:13:20.123+00"},
		{"", `1700000000123`, "timestamp(3)", "2023-11-14 22:13:20.123"},
		{"", `1700000000123`, "timestamp", refused + "one of 1970"},
		{"", `20000`, "date", refused + "unit is unclear"},

		{"string data.Json", `"{\"b\": 1,  \"a\": 2}"`, created, `jsonb {"a": 2, "b": 1}`},
		{"string data.Json", `"{\"b\": 1,  \"a\": 2}"`, "json", `{"b": 1,  "a": 2}`},
		{"string data.Json", `"{\"b\": 1,  \"a\": 2}"`, "text", `{"b": 1,  "a": 2}`},
		{"string data.Json", `"{"`, "jsonb", refused + "not the JSON"},
		{`"type": "string"`, `"42"`, "jsonb", `"42"`},
		{"", `"a word"`, "jsonb", `"a word"`},
		{"", `"42"`, "jsonb", refused + "JSON or a string"},
		{`"type": "map", "keys": {"type": "string"}, "values": {"type": "string"}`, `{"a": "\\"}`, "hstore", `"a"=>"\\"`},
		{"", `"a=>1"`, "hstore", `"a"=>"1"`},

		{"string data.EnumSet", `"a,b"`, created, "text a,b"},
		{"string data.EnumSet", `"a,b"`, "text[]", "{a,b}"},
		{"string data.EnumSet", `""`, "text[]", "{}"},
		{"bytes data.Bits", `"AQI="`, "bit(12)", "001000000001"},
		{"bytes data.Bits", `"AQI="`, "bit(9)", refused + "too many bits"},
		{`"type": "bytes"`, `"AQI="`, "bit(16)", refused + "binary digits"},
		{"", `"0101"`, "bit(4)", "0101"},
		{"", `"0101"`, "bit(24)", refused + "binary digits"},
		{"", `101`, "bit(3)", refused + "binary digits"},
		{"", `"deadbeef"`, "bytea", refused + "hexadecimal or base64"},
		{`"type": "array", "name": "io.debezium.data.FloatVector", "items": {"type": "float"}`, `[0.5, 1]`, created, "double precision[] {0.5,1}"},
		{`"type": "array", "name": "io.debezium.data.DoubleVector", "items": {"type": "double"}`, `[0.5, 1]`, "real[]", "{0.5,1}"},

		{"", `"B88="`, "numeric", refused + "decimal.handling.mode"},
		{`"type": "string"`, `"NAN"`, "numeric(10, 2)", "NaN"},
		{`"type": "string"`, `"POSITIVE_INFINITY"`, "numeric", "Infinity"},
		{`"type": "double"`, `"-Infinity"`, "numeric(10, 2)", refused + "without a precision"},
		{"", `-Infinity`, created, "numeric -Infinity"},
		{"", `NaN`, "float8", "NULL"},
		{"", `1e999`, "float8", refused + "too large"},
	} {
		table, message := fmt.Sprint("t", i), kv("k", sessiontest.Typed(c.schema, c.value))
		selection := "pg_typeof(v) || ' ' || v::text"
		if c.column != created {
			db.Query(t, "CREATE TABLE "+table+" (id uuid PRIMARY KEY, v "+c.column+")")
			selection = "v"
		}
		t.Run(c.value+" into "+c.column, func(t *testing.T) {
			sink := open(t, db, keys{"collection.mapping": table, "vector.strategy": "NoVectorStrategy"})
			if cause, isRefused := strings.CutPrefix(c.want, refused); isRefused {
				require.Regexp(t, `field "v".*`+cause, sink.Refuse(message))
				return
			}
			sink.Store(message)
			require.Equal(t, rows{{c.want}}, db.Query(t, "SET TIME ZONE 'UTC'; SELECT "+selection+" FROM "+table))
			if c.value != `"a=>1"` { // only the server reads hstore's own text
				requireAsPreviewed(t, sink, message)
			}
		})
	}
}

// The numbers are 10 January 1970 in microseconds, and the text is -26588.24 in base64.
func TestFullDebeziumsValuesWithTwoReadingsAreRefused(t *testing.T) {
	db := testenv.Postgres(t)
	db.Query(t, "CREATE TABLE input (id uuid PRIMARY KEY, day date, at timestamptz, times timestamptz[], price numeric, span interval, millis timestamp(3), n bigint, code text)")
	c := open(t, db, keys{"transforms": "unwrap", "transforms.unwrap.type": "ExtractNewRecordState"})
	insert := func(row string) record.Message {
		return kv("k", `{"op": "c", "before": null, "source": {"connector": "postgresql"}, "after": {`+row+`}}`)
	}
	for column, value := range map[string]string{"day": "777600000000", "at": "777600000000", "times": "[777600000000]", "price": `"1234"`, "span": `"1234"`} {
		require.Regexp(t, `field "`+column+`.*send schemas`, c.Refuse(insert(`"`+column+`": `+value)))
	}
	c.Store(insert(`"at": 1700000000123456, "millis": 1700000000123, "n": 777600000000, "code": "1234", "price": "12.5"`))
	require.Equal(t, rows{{"2023-11-14 22:13:20.123456+00", "2023-11-14 22:13:20.123", "777600000000", "1234", "12.5"}},
		db.Query(t, "SET TIME ZONE 'UTC'; SELECT at, millis, n, code, price FROM input"))
}

func TestFullIntervalsAreThoseThatPostgresReadsFromTheSameText(t *testing.T) {
	db := testenv.Postgres(t)
	db.Query(t, "CREATE TABLE input (id text PRIMARY KEY, v interval)")
	random := rand.New(rand.NewPCG(1, 2))
	part := func(limit int) int { return (random.IntN(3) - 1) * random.IntN(limit) }
	var messages []record.Message
	for range 200 {
		text := fmt.Sprintf("P%dY%dM%dDT%dH%dM%.6fS", part(3), part(14), part(3), part(100), part(60), float64(part(60e6))/1e6)
		messages = append(messages, kv(text, sessiontest.Typed("string time.Interval", strconv.Quote(text))))
	}
	c := open(t, db)
	c.Store(messages...)
	stored := db.Query(t, "SELECT id::interval, v FROM input")
	require.Len(t, stored, len(messages))
	for _, row := range stored {
		assert.Equal(t, row[0], row[1])
	}
	requireAsPreviewed(t, c, messages...)
}

func TestFullAMaskedJSONColumnIsText(t *testing.T) {
	db := testenv.Postgres(t)
	open(t, db, keys{"transforms": "mask", "transforms.mask.type": "MaskField$Value", "transforms.mask.fields": "v", "transforms.mask.replacement": "***"}).
		Store(kv("k", sessiontest.Typed("string data.Json", `"{}"`)))
	require.Equal(t, rows{{"***"}}, db.Query(t, "SELECT v FROM input"))
}
