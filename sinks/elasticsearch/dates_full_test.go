//go:build full

package elasticsearch_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/sinks/internal/sessiontest"
)

func TestFullADateFieldTakesNoNumberInTheWrongUnit(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		x.Do(t, http.MethodPut, "/"+x.name, `{"mappings": {"properties": {"v": {"type": "date"}, "seconds": {"type": "date", "format": "epoch_second"}}}}`)
		c := x.open(nil)
		c.Store(
			kv("millis", `{"v": -275248380000, "seconds": 1700000000}`), kv("micros", `{"v": [1700000000123456]}`),
			kv("iso", sessiontest.Typed("string time.IsoDate", `"2024-10-04Z"`)),
			kv("structured", sessiontest.Typed(sessiontest.Structured("Date", "year", "month", "day"), `{"year": 2024, "month": 10, "day": 4}`)),
		)
		require.Equal(t, map[string]string{
			"millis": `{"v":-275248380000,"seconds":1700000000}`, "micros": `{"v":["2023-11-14T22:13:20.123456Z"]}`,
			"iso": `{"v":"2024-10-04"}`, "structured": `{"v":"2024-10-04"}`,
		}, x.sources())
		for _, number := range []string{"20000", "1700000000", "-275248380000000", "9223372036854775807"} {
			require.ErrorContains(t, c.Refuse(kv("k", `{"v": `+number+`}`)), `field "v"`)
		}
	})
}

func TestFullDebeziumsValuesWithTwoReadingsAreRefused(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		x.Do(t, http.MethodPut, "/"+x.name, `{"mappings": {"properties": {"at": {"type": "date"}, "price": {"type": "double"}}}}`)
		c := x.open(nil)
		require.Regexp(t, `field "at".*early 1970`, c.Refuse(kv("k", `{"at": 86400000000, "__op": "c"}`)))
		require.Regexp(t, `field "price".*base64`, c.Refuse(kv("k", `{"price": "1234", "__op": "c"}`)))
	})
}
