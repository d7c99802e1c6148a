package converters

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumbersThatJSONLacks(t *testing.T) {
	const schema = `{"type": "struct", "fields": [{"field": "NaN", "type": "double", "optional": true}, {"field": "s", "type": "string", "default": "Infinity"}]}`
	for data, want := range map[string]string{
		`{"a": NaN, "b": [1, NaN], "c": Infinity, "d": -Infinity, "e": "NaN"}`: `^{"a":null,"b":\[1,null],"c":"Infinity","d":"-Infinity","e":"NaN"}$`,
		`{"schema": ` + schema + `, "payload": {"NaN": NaN}}`:                  `^{"NaN":null,"s":"Infinity"}$`,
		"\ufeff" + `{"payload": {"NaN": -Infinity}, "schema": ` + schema + `}`: `^{"NaN":"-Infinity","s":"Infinity"}$`,
		`{"schema": ` + schema + `, "payload": {"NaN": "NaN", "s": "x"}}`:      `^{"NaN":"NaN","s":"x"}$`,
		`{"schema": ` + schema + `, "payload": {"NaN": "nan"}}`:                `error: .*is not the double`,
		`{"payload": NaN, "other": 1}`:                                         `^{"other":1,"payload":null}$`,
		// Neither may become a delete.
		`NaN`:                              `error: not valid JSON`,
		`{"schema": null, "payload": NaN}`: `error: not valid JSON`,
		`{"a": NaNa}`:                      `error: not valid JSON`,
	} {
		require.Regexp(t, want, outcomeOf(t, JSON, nil, data), data)
	}
}
