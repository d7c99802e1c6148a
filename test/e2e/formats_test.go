package e2e

import (
	"encoding/binary"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

// startRegistry keeps the port for the test, so that a registry can be closed and come back.
func startRegistry(t *testing.T) *sandbox.Registry {
	t.Helper()
	registry, err := sandbox.StartRegistry(reservePort(t))
	require.NoError(t, err)
	t.Cleanup(registry.Close)
	return registry
}

func avroValues(registryURL string) keys {
	return keys{"value.converter": "io.confluent.connect.avro.AvroConverter", "value.converter.schema.registry.url": registryURL}
}

// An avroSchema is a record type and its ID in the registry.
type avroSchema struct {
	id   int
	text string
}

func avroRecord(id int, fields string) avroSchema {
	return avroSchema{id, `{"type": "record", "name": "Row", "fields": [` + fields + `]}`}
}

func (a avroSchema) register(registry *sandbox.Registry) avroSchema {
	registry.SeedSchema("rows-value", a.id, a.id, sr.Schema{Schema: a.text})
	return a
}

func (a avroSchema) message(t *testing.T, key string, row props) testenv.Message {
	t.Helper()
	payload, err := avro.MustParse(a.text).Encode(row)
	require.NoError(t, err)
	return kv(key, string(binary.BigEndian.AppendUint32([]byte{0}, uint32(a.id)))+string(payload))
}

func TestAvroLogicalTypesArriveAsNumbersAndDates(t *testing.T) {
	s := newStream(t)
	registry := startRegistry(t)
	const day, micros = `{"type": "int", "logicalType": "date"}`, `{"type": "long", "logicalType": "timestamp-micros"}`
	row := avroRecord(1, `{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
		{"name": "day", "type": ["null", `+day+`]},
		{"name": "at", "type": {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}},
		{"name": "days", "type": {"type": "array", "items": `+day+`}},
		{"name": "visits", "type": {"type": "array", "items": {"type": "record", "name": "Visit", "fields": [{"name": "at", "type": `+micros+`}]}}}`,
	).register(registry)
	s.connect(byKey, avroValues(registry.URL))

	const at, atText, dayText = 1700000000123456, "2023-11-14T22:13:20.123456Z", "2024-10-04T00:00:00Z"
	s.drain(row.message(t, "bare", props{"price": []byte{0xff, 0x6a}, "day": nil, "at": at, "days": []any{}, "visits": []any{}}))
	require.Equal(t, map[string]string{
		"price": "number", "day": "date", "at": "date", "days": "date[]", "visits": "object[]", "visits.at": "date",
	}, s.store.PropertyTypes(t, s.collection), "a null and an empty list have their schema's types")

	objects := s.settle(row.message(t, "full", props{
		"price": []byte{0x07, 0xcf}, "day": 20000, "at": at, "days": []any{20000}, "visits": []any{props{"at": at}},
	}))
	require.Equal(t, -1.5, objects[idOf("bare")].Properties["price"])
	require.Equal(t, props{
		"price": 19.99, "day": dayText, "at": atText, "days": []any{dayText}, "visits": []any{props{"at": atText}},
	}, objects[idOf("full")].Properties)
}

func TestAnAvroNullIsNeverItsDefault(t *testing.T) {
	rename := keys{"transforms": "rename", "transforms.rename.type": "ReplaceField$Value", "transforms.rename.renames": "n:m"}
	for field, transforms := range map[string]keys{"n": nil, "m": rename} {
		t.Run(field, func(t *testing.T) {
			s := newStream(t)
			registry := startRegistry(t)
			row := avroRecord(1, `{"name": "n", "type": "int"}, {"name": "tier", "type": ["string", "null"], "default": "basic"}`).register(registry)
			s.connect(byKey, avroValues(registry.URL), transforms)
			s.drain(row.message(t, "k", props{"n": 1, "tier": "gold"}))
			requireObjects(t, map[string]props{"k": {field: 1.0}}, s.settle(row.message(t, "k", props{"n": 1, "tier": nil})))
		})
	}
}

func TestACollectionGrowsWithTheTopicsSchemas(t *testing.T) {
	s := newStream(t)
	registry := startRegistry(t)
	const n = `{"name": "n", "type": "int"}`
	older, newer := avroRecord(1, n).register(registry), avroRecord(2, n+`, {"name": "code", "type": ["null", "string", "long"]}`).register(registry)
	s.connect(byKey, avroValues(registry.URL))
	s.drain(older.message(t, "a", props{"n": 1}), older.message(t, "gone", props{"n": 0}))
	objects := s.settle(newer.message(t, "b", props{"n": 2, "code": "x"}), older.message(t, "c", props{"n": 3}),
		newer.message(t, "d", props{"n": 4, "code": 7}), tombstone("gone"))
	requireObjects(t, map[string]props{
		"a": {"n": 1.0}, "b": {"n": 2.0, "code": props{"string": "x"}}, "c": {"n": 3.0}, "d": {"n": 4.0, "code": props{"long": 7.0}},
	}, objects)
}

func answerWith(registry *sandbox.Registry, status int) {
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		return true
	})
}

func TestARegistryOutageHoldsGoodRecordsBack(t *testing.T) {
	s := newStream(t)
	registry := startRegistry(t)
	row := avroRecord(7, `{"name": "n", "type": "int"}`).register(registry)
	answerWith(registry, http.StatusServiceUnavailable)
	s.connect(byKey, s.tolerant(), avroValues(registry.URL))
	s.produce(row.message(t, "good", props{"n": 1}), avroSchema{999, row.text}.message(t, "unknown", props{"n": 2}), kv("plain", `{"n": 3}`))

	s.awaitTasks(s.name, "RUNNING", "503 Service Unavailable")
	registry.Close()
	s.awaitTasks(s.name, "RUNNING", "schema registry .*connection refused")
	require.Zero(t, s.committed())

	// The same registry comes back at the same address, with its schemas.
	registry.ClearInterceptors()
	listener, err := net.Listen("tcp", strings.TrimPrefix(registry.URL, "http://"))
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: registry.Handler()}}
	server.Start()
	defer server.Close()

	requireObjects(t, map[string]props{"good": {"n": 1.0}}, s.settle())
	causes := s.deadLetters()
	require.Len(t, causes, 2)
	require.Contains(t, causes["unknown"], "schema ID 999: the registry does not have it")
	require.Contains(t, causes["plain"], "JsonConverter would probably read it")
}

func TestARefusedLoginFailsTheTaskAndShowsNoSecret(t *testing.T) {
	s := newStream(t)
	registry := startRegistry(t)
	row := avroRecord(7, `{"name": "n", "type": "int"}`).register(registry)
	answerWith(registry, http.StatusUnauthorized)
	const password = "dummy-pw-123"
	s.connect(byKey, s.tolerant(), avroValues(strings.Replace(registry.URL, "//", "//app:"+password+"@", 1)))
	s.produce(row.message(t, "good", props{"n": 1}))

	s.awaitTasks(s.name, "FAILED", "401 Unauthorized")
	require.Zero(t, s.committed())
	for _, route := range []string{"", "/status", "/tasks"} {
		require.NotContains(t, s.expect(http.StatusOK, http.MethodGet, s.path(route), nil), password)
	}
	require.NotContains(t, s.log(), password)

	registry.ClearInterceptors()
	s.expect(http.StatusNoContent, http.MethodPost, s.path("/tasks/0/restart"), nil)
	s.awaitTasks(s.name, "RUNNING", "")
	requireObjects(t, map[string]props{"good": {"n": 1.0}}, s.settle())
	require.Empty(t, s.deadLetters())
}
