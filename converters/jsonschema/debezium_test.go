package jsonschema_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/converters/internal/convertertest"
)

func TestDebeziumsTypesKeepTheirNames(t *testing.T) {
	for _, c := range []struct{ jsonType, name, given, want string }{
		{"integer", "io.debezium.time.MicroDuration", `5`, "integer 5"},
		{"string", "io.debezium.time.ZonedTimestamp", `"infinity"`, "timestamp infinity"},
		{"string", "io.debezium.data.Json", `"{}"`, "text {}"},
		{"string", "io.debezium.data.Json", `null`, "null text"},
		{"number", "", `"-Infinity"`, "number -Infinity"},
		{"number", "", `NaN`, "null number"},
	} {
		schema := holding(`{"oneOf":[{"type":"null"},{"type":"` + c.jsonType + `","title":"` + c.name + `"}]}`)
		v := reader(t, nil, schema).Read([]byte(`{"f":` + c.given + `}`)).Fields()[0].Value
		require.Equal(t, c.want, convertertest.Show(v))
		require.Equal(t, c.name, v.Schema().Name)
	}
}
