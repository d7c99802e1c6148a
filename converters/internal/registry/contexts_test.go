package registry_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"vecsink/connector"
	"vecsink/converters/avro"
	"vecsink/record"
)

func TestAnIDIsThatOfTheTopicsContext(t *testing.T) {
	f := newFake(t)
	field := func(name string) string {
		return `{"type": "record", "name": "Part", "fields": [{"name": "` + name + `", "type": "int"}]}`
	}
	f.SeedSchema("part", 1, 8, sr.Schema{Schema: field("local")})
	f.SeedSchema(":.linked:part", 1, 8, sr.Schema{Schema: field("linked")})
	f.SeedSchema(":.linked:mirrored-value", 1, 7, sr.Schema{
		Schema:     `{"type": "record", "name": "Whole", "fields": [{"name": "part", "type": "Part"}]}`,
		References: []sr.SchemaReference{{Name: "Part", Subject: "part", Version: 1}},
	})
	read := func(c connector.Converter, topic string) string {
		v, err := c.Convert(t.Context(), &record.Message{Topic: topic, Value: seven}, connector.ValuePart)
		require.NoError(t, err)
		return v.Text()
	}
	c := newConverter(t, f.URL(), nil)
	for range 2 {
		require.Equal(t, "7", read(c, "t"))
		require.JSONEq(t, `{"part": {"linked": 7}}`, read(c, "mirrored"))
		require.Equal(t, "7", read(c, "without-a-subject"))
	}
	byRecord := newConverter(t, f.URL(), config{"value.subject.name.strategy": "io.confluent.kafka.serializers.subject.RecordNameStrategy"})
	require.Equal(t, "7", read(byRecord, "mirrored"))
}

func TestARegistryThatKnowsNoSuchSubjectIsAskedWithoutIt(t *testing.T) {
	f := newFake(t)
	f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("subject") {
			http.Error(w, `{"error_code": 40403, "message": "Schema 7 not found"}`, http.StatusNotFound)
		}
		return r.URL.Query().Has("subject")
	})
	v, err := newConverter(t, f.URL(), nil).Convert(t.Context(), &record.Message{Topic: "other", Value: seven}, connector.ValuePart)
	require.NoError(t, err)
	require.EqualValues(t, 7, v.Int())
}

func TestAContextStrategyIsRefused(t *testing.T) {
	_, err := connector.New(avro.Converter, config{"schema.registry.url": "https://registry.test", "context.name.strategy": "com.shop.ByRegion"})
	require.ErrorContains(t, err, "/contexts/.name")
}

func TestAnEncryptedPayloadFailsTheTask(t *testing.T) {
	f := newFake(t)
	f.answer(http.StatusOK, `{"schema": "\"int\"", "ruleSet": {"encodingRules": [
		{"name": "seal", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT_PAYLOAD", "params": {"encrypt.kek.name": "k"}, "disabled": false}]}}`)
	fails(t, newConverter(t, f.URL(), nil), seven, connector.Fatal, `ENCRYPT_PAYLOAD rule "seal"`)
}

func TestClientKeysTakeThePrefix(t *testing.T) {
	direct, proxy := newFake(t), newFake(t, srfake.WithAuth("Bearer s3cret"))
	address, err := url.Parse(proxy.URL())
	require.NoError(t, err)
	prefixed := config{"schema.registry.bearer.auth.token": "s3cret", "schema.registry.proxy.host": address.Hostname(), "schema.registry.proxy.port": address.Port()}
	readsSeven(t, newConverter(t, direct.URL(), prefixed))
	require.Zero(t, direct.requests.Load())

	prefixed["bearer.auth.token"] = "the short name counts"
	fails(t, newConverter(t, direct.URL(), prefixed), seven, connector.Fatal, "403")

	_, err = connector.New(avro.Converter, config{"schema.registry.url": direct.URL(), "schema.registry.bearer.auth.credentials.source": "OAUTHBEARER"})
	require.ErrorContains(t, err, "bearer.auth.client.id")
}
