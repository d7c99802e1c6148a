package avro_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/converters/internal/convertertest"
)

func TestDebeziumsTypesKeepTheirNames(t *testing.T) {
	for _, c := range []struct {
		base, name string
		data       []byte
		want       string
	}{
		{"long", "io.debezium.time.MicroDuration", longs(1, 5), "integer 5"},
		{"string", "io.debezium.time.ZonedTimestamp", append(longs(1), sized([]byte("infinity")...)...), "timestamp infinity"},
		{"string", "io.debezium.data.Json", longs(0), "null text"},
		{"bytes", "io.debezium.data.Bits", append(longs(1), sized(1, 2)...), "bytes AQI="},
	} {
		v := reader(t, nil, holding(`["null",{"type":"`+c.base+`","connect.name":"`+c.name+`"}]`)).Read(c.data).Fields()[0].Value
		require.Equal(t, c.want, convertertest.Show(v))
		require.Equal(t, c.name, v.Schema().Name)
	}
}
