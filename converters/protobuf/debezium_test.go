package protobuf //nolint:testpackage // payloads are written from the linked schema

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/converters/internal/convertertest"
)

func TestDebeziumsTypesKeepTheirNames(t *testing.T) {
	for _, c := range []struct{ field, name, given, want string }{
		{"int64", "io.debezium.time.MicroDuration", `5`, "integer 5"},
		{"string", "io.debezium.time.ZonedTimestamp", `"infinity"`, "timestamp infinity"},
		{"string", "io.debezium.time.ZonedTimestamp", `null`, "null timestamp"},
		{"string", "io.debezium.time.ZonedTime", `null`, "null text"},
		{"string", "io.debezium.data.Json", `null`, "null text"},
		{"string", "io.debezium.data.EnumSet", `null`, "text "},
	} {
		schema := holding(c.field + ` f = 1 [(confluent.field_meta) = {params: [{key: "connect.name", value: "` + c.name + `"}]}];`)
		v := reader(t, nil, schema).Read(encode(t, schema, `{"f":`+c.given+`}`)).Fields()[0].Value
		require.Equal(t, c.want, convertertest.Show(v))
		require.Equal(t, c.name, v.Schema().Name)
	}
}
