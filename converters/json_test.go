package converters

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
)

// outcomeOf returns the text of the converted value, or of the error.
func outcomeOf(t *testing.T, plugin connector.Plugin[connector.Converter], config map[string]string, data string) string {
	converter, err := connector.New(plugin, config)
	require.NoError(t, err)
	v, err := converter.Convert(t.Context(), &record.Message{Value: []byte(data)}, connector.ValuePart)
	if err != nil {
		return "error: " + err.Error()
	}
	return v.Text()
}

func TestEnvelopesAreFoundWhereTheyAre(t *testing.T) {
	const envelope = `{"payload": 1, "schema": {"type": "int8"}}`
	for _, c := range []struct{ enable, data, want string }{
		{"", envelope, `^1$`},
		{"", "\ufeff" + envelope, `^1$`},
		{"", `{"schema": null, "payload": {"a": 1}}`, `^{"a":1}$`},
		{"", `{"a": 1}`, `^{"a":1}$`},
		{"", `{"schema": "v1", "payload": 1}`, `^{"payload":1,"schema":"v1"}$`},
		{"", `{"schema": {"type": "object"}, "payload": 1}`, `^{"payload":1,`},
		{"", `{"schema": null, "payload": 1, "more": 2}`, `^{"more":2,`},
		{"", `{"schema": {"type": "struct"}, "payload": {}}`, `error: the envelope's schema is invalid`},
		{"", envelope + "x", `error: not valid JSON`},
		{"", ``, `^null$`},
		{"false", ``, `^null$`},
		{"true", ``, `^null$`},
		{"true", `null`, `^null$`},
		{"", ` `, `error: a blank message`},
		{"false", envelope, `^{"payload":1,`},
		{"true", envelope, `^1$`},
		{"true", `{"a": 1}`, `error: .*set value.converter.schemas.enable=false`},
	} {
		require.Regexp(t, c.want, outcomeOf(t, JSON, map[string]string{"schemas.enable": c.enable}, c.data), c)
	}
}

func TestPayloadsTakeTheirSchemasTypes(t *testing.T) {
	const decimal = `"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}`
	const tier = `"type": "struct", "fields": [{"field": "tier", "type": "string", "optional": true, "default": "basic"}]`
	for _, c := range []struct{ schema, payload, replace, want string }{
		{decimal, `"B88="`, "", `^19.99$`},
		{decimal, `12345678901234567890.1`, "", `^12345678901234567890.10$`},
		{`"type": "int8"`, `128`, "", `error: the integer 128 is not the int8`},
		{`"type": "int64"`, `"1"`, "", `error: the text "1" is not the int64`},
		{`"type": "map", "keys": {"type": "int32"}, "values": {"type": "boolean"}`, `[[1, true]]`, "", `^{"1":true}$`},
		{`"type": "array", "items": {"type": "int32", "name": "io.debezium.time.Date"}`, `[20000]`, "", `^\["2024-10-04"]$`},
		{tier, `{"tier": null}`, "", `^{"tier":null}$`},
		{tier, `{"tier": null}`, "true", `^{"tier":"basic"}$`},
		{tier, `{"undeclared": 1}`, "", `^{"tier":"basic"}$`},
		{tier, `null`, "", `^null$`},
	} {
		data := `{"schema": {` + c.schema + `}, "payload": ` + c.payload + `}`
		require.Regexp(t, c.want, outcomeOf(t, JSON, map[string]string{"replace.null.with.default": c.replace}, data), c)
	}
}

func TestTextInAnotherEncoding(t *testing.T) {
	require.Equal(t, "größe", outcomeOf(t, String, map[string]string{"converter.encoding": "ISO-8859-1"}, "gr\xf6\xdfe"))
	require.Equal(t, "a\xff", outcomeOf(t, String, map[string]string{"converter.encoding": "UTF8"}, "a\xff"), "different keys must stay different")
	_, err := connector.New(String, map[string]string{"converter.encoding": "Klingon"})
	require.ErrorContains(t, err, "converter.encoding: ")
}

func TestANumberKeepsToTheLimitOnDigitsWhereverItIs(t *testing.T) {
	most := strings.Repeat("7", record.MaxDecimalDigits)
	for _, form := range []string{`%s`, `{"a": -%s}`, `[%s]`, `[1, 2.5, %s, 3]`, `["a", %s]`, `{"schema": null, "payload": [%s]}`} {
		require.Contains(t, outcomeOf(t, JSON, nil, fmt.Sprintf(form, most)), most, form)
		for _, number := range []string{most + "7", "0." + most, strings.Repeat(most, 250)} {
			require.Regexp(t, `^error: .*more digits than the limit of 20000`, outcomeOf(t, JSON, nil, fmt.Sprintf(form, number)), form)
		}
	}
}
