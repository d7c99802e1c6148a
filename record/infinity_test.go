package record

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func interpret(t *testing.T, name string, v Value) Value {
	t.Helper()
	v, err := (&Schema{Name: name, Logical: LogicalNamed("io.debezium.time." + name)}).Interpret(v)
	require.NoError(t, err)
	return v
}

// IDs are made from the text, so that of the numbers must stay.
func TestInfinitiesAreKnownAndKeepTheirText(t *testing.T) {
	for _, c := range []struct {
		name string
		sent Value
		sign int
		text string
	}{
		{"MicroTimestamp", Int(math.MaxInt64), 1, "294247-01-10T04:00:54.775807Z"},
		{"MicroTimestamp", Int(math.MinInt64), -1, "-290308-12-21T19:59:05.224192Z"},
		{"MicroTimestamp", Int(9223372036825200000), 1, "294247-01-10T04:00:25.2Z"},
		{"MicroTimestamp", Int(-9223372036832400000), -1, "-290308-12-21T19:59:27.6Z"},
		{"Timestamp", Int(9223372036825200000), 1, "292278994-08-16T23:00:00Z"},
		{"Timestamp", Int(9223372036825200), 1, "294247-01-10T04:00:25.2Z"},
		{"NanoTimestamp", Int(math.MaxInt64), 1, "2262-04-11T23:47:16.854775807Z"},
		{"NanoTimestamp", Int(math.MinInt64), -1, "1677-09-21T00:12:43.145224192Z"},
		{"NanoTimestamp", Int(math.MaxInt64 - 1), 0, "2262-04-11T23:47:16.854775806Z"},
		{"Date", Int(2146033979), 1, "5877611-06-21"},
		{"Date", Int(-2147472692), 1, "-5877611-06-21"},
		{"Date", Int(-2147472691), -1, "-5877611-06-22"},
		{"ZonedTimestamp", String("infinity"), 1, "infinity"},
		{"ZonedTimestamp", String("-infinity"), -1, "-infinity"},
		{"ZonedTimestamp", String("+12000-02-29T23:00:00-02:00"), 0, "12000-03-01T01:00:00Z"},
		{"ZonedTimestamp", String("-0043-03-15T12:00:00Z"), 0, "-0043-03-15T12:00:00Z"},
		{"ZonedTimestamp", String("0000-00-00 00:00:00"), 0, "0000-00-00 00:00:00"},
	} {
		v := interpret(t, c.name, c.sent)
		require.Equal(t, c.text, v.Text())
		require.Equal(t, c.sign, v.InfinitySign(), c.text)
		if c.sign != 0 {
			require.Equal(t, c.sign, v.Instant().Compare(time.Unix(0, 0)), c.text)
		}
	}
}
