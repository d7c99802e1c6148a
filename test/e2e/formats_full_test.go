//go:build full

package e2e

import (
	"bytes"
	"maps"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

const formatsDir = "testdata/formats"

// serializedByConfluent returns the messages of serialize.py.
func serializedByConfluent(t *testing.T, format, registryURL, topic string) (messages []testenv.Message) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Python(t, formatsDir), filepath.Join(formatsDir, "serialize.py"), format, registryURL, topic)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	type serialized struct {
		Key, Value []byte
		Headers    map[string][]byte
	}
	for _, m := range decode[[]serialized](t, string(output)) {
		headers := map[string]string{}
		for name, value := range m.Headers {
			headers[name] = string(value)
		}
		messages = append(messages, testenv.Message{Key: m.Key, Value: m.Value, Headers: headers})
	}
	return messages
}

func TestFullRecordsFromConfluentsPythonClient(t *testing.T) {
	common := props{
		"title": "Lamp", "stock": 0.0, "serial": "9007199254740993", "active": true, "weight": 1.1, "price": -1.5,
		"day": "2024-10-04T00:00:00Z", "at": "2023-11-14T22:13:20.123456Z", "opens": "09:30:00",
		"ref": "11111111-2222-4333-8444-555555555555", "size": "LARGE", "thumb": "AQI=",
		"labels": props{"room": "hall"}, "tags": []any{},
		"makers": []any{props{"name": "Lumo", "since": "1999-12-31T00:00:00Z"}},
	}
	commonTypes := keys{
		"title": "text", "stock": "int", "serial": "text", "active": "boolean", "weight": "number", "price": "number",
		"day": "date", "at": "date", "opens": "text", "ref": "uuid", "size": "text", "thumb": "blob", "tier": "text",
		"labels": "object", "labels.room": "text", "tags": "text[]", "makers": "object[]", "makers.name": "text", "makers.since": "date",
	}
	for _, c := range []struct {
		format, class string
		union         props
		types         keys
	}{
		{
			"avro", "io.confluent.connect.avro.AvroConverter",
			props{"code": props{"long": 42.0}},
			keys{"code": "object", "code.string": "text", "code.long": "int"},
		},
		{
			"protobuf", "io.confluent.connect.protobuf.ProtobufConverter",
			props{"code_0": props{"number": 42.0}},
			keys{"code_0": "object", "code_0.word": "text", "code_0.number": "int", "ref": "text"},
		},
		{
			"json", "io.confluent.connect.json.JsonSchemaConverter",
			props{"code": props{"integer": 42.0}},
			keys{"code": "object", "code.string": "text", "code.integer": "int"},
		},
	} {
		t.Run(c.format, func(t *testing.T) {
			s := newStream(t)
			registry := startRegistry(t)
			messages := serializedByConfluent(t, c.format, registry.URL, s.name)
			require.Empty(t, messages[0].Headers)
			require.Len(t, messages[1].Headers, 2)
			s.connect(byKey, vectorInField, keys{
				"vector.field.name": "embedding",
				"key.converter":     c.class, "key.converter.schema.registry.url": registry.URL,
				"value.converter": c.class, "value.converter.schema.registry.url": registry.URL,
			})

			objects := s.settle(messages...)
			want := maps.Clone(common)
			maps.Copy(want, c.union)
			requireObjects(t, map[string]props{`{"id":1}`: want, `{"id":2}`: want}, objects)
			require.Equal(t, merged(commonTypes, c.types), keys(s.store.PropertyTypes(t, s.collection)))
			for _, object := range objects {
				require.Equal(t, []float32{0.1, -0.2, 0.3}, object.Vector)
			}

			messages[1].Value = nil
			requireObjects(t, map[string]props{`{"id":1}`: want}, s.settle(messages[1]))
		})
	}
}
