package registry_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"vecsink/connector"
	"vecsink/converters"
	"vecsink/converters/avro"
	"vecsink/converters/internal/convertertest"
	"vecsink/converters/protobuf"
	"vecsink/internal/limits"
	"vecsink/record"
)

type config = map[string]string

// A fake is a registry that counts its requests. Its schema 7 is an Avro int.
type fake struct {
	*srfake.Registry
	requests atomic.Int64
}

// seven is the number 7 under schema 7.
var seven = convertertest.Frame(7, []byte{14})

func newFake(t *testing.T, options ...srfake.Option) *fake {
	t.Helper()
	f := &fake{Registry: srfake.New(options...)}
	t.Cleanup(f.Close)
	f.SeedSchema("t-value", 1, 7, sr.Schema{Schema: `"int"`})
	f.Intercept(func(http.ResponseWriter, *http.Request) bool {
		f.requests.Add(1)
		return false
	})
	return f
}

// answer makes every request get this answer, until ClearInterceptors.
func (f *fake) answer(status int, body string) {
	f.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, body, status)
		return true
	})
}

func newConverter(t *testing.T, url string, c config) connector.Converter {
	t.Helper()
	if c == nil {
		c = config{}
	}
	c["schema.registry.url"] = url
	converter, err := connector.New(avro.Converter, c)
	require.NoError(t, err)
	return converter
}

func convert(t *testing.T, c connector.Converter, value []byte, headers ...record.Header) (record.Value, error) {
	return c.Convert(t.Context(), &record.Message{Value: value, Headers: headers}, connector.ValuePart)
}

func readsSeven(t *testing.T, c connector.Converter) {
	t.Helper()
	v, err := convert(t, c, seven)
	require.NoError(t, err)
	require.EqualValues(t, 7, v.Int())
}

func fails(t *testing.T, c connector.Converter, value []byte, class connector.Class, message string) {
	t.Helper()
	_, err := convert(t, c, value)
	require.ErrorContains(t, err, message)
	require.Equal(t, class, connector.ClassOf(err, connector.BadRecord), err)
	require.NotContains(t, err.Error(), "s3cret")
}

func header(name string, value []byte) record.Header {
	return record.Header{Key: name, Value: record.Bytes(value)}
}

func TestEveryPlaceOfTheSchemaID(t *testing.T) {
	f := newFake(t)
	found, _ := f.GetSchema("t-value", 1)
	guid := uuid.MustParse(found.GUID)
	byGUID, byID := append([]byte{1}, guid[:]...), convertertest.Frame(7, nil)
	c := newConverter(t, f.URL(), nil)
	for name, m := range map[string]record.Message{
		"ID":               {Key: seven},
		"GUID":             {Key: append(byGUID[:17:17], 14)},
		"ID in a header":   {Key: []byte{14}, Headers: []record.Header{header("__key_schema_id", byID)}},
		"the last header":  {Key: []byte{14}, Headers: []record.Header{header("__key_schema_id", []byte("x")), header("__key_schema_id", byGUID)}},
		"a null header":    {Key: seven, Headers: []record.Header{{Key: "__key_schema_id"}}},
		"the other header": {Key: seven, Headers: []record.Header{header("__value_schema_id", byID)}},
	} {
		v, err := c.Convert(t.Context(), &m, connector.KeyPart)
		require.NoError(t, err, name)
		require.EqualValues(t, 7, v.Int(), name)
	}
	require.EqualValues(t, 2, f.requests.Load(), "once by ID and once by GUID")
}

func TestProtobufIndexesInAHeader(t *testing.T) {
	f := newFake(t)
	f.SeedSchema("p", 1, 8, sr.Schema{Type: sr.TypeProtobuf, Schema: `message A { optional int32 a = 1; } message B { optional int32 b = 1; }`})
	c, err := connector.New(protobuf.Converter, config{"schema.registry.url": f.URL()})
	require.NoError(t, err)
	for want, indexes := range map[string][]byte{`{"a":5}`: nil, `{"b":5}`: {2, 2}} {
		v, err := convert(t, c, []byte{8, 5}, header("__value_schema_id", convertertest.Frame(8, indexes)))
		require.NoError(t, err)
		require.Equal(t, want, v.Text())
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	for size, fetches := range map[string]int{"2": 2, "1": 6} {
		f := newFake(t)
		f.SeedSchema("t-value", 2, 8, sr.Schema{Schema: `"string"`})
		c := newConverter(t, f.URL(), config{"schemas.cache.config": size})
		for range 3 {
			readsSeven(t, c)
			v, err := convert(t, c, convertertest.Frame(8, []byte{2, 'x'}))
			require.NoError(t, err)
			require.Equal(t, "x", v.Str())
		}
		require.EqualValues(t, fetches, f.requests.Load())
	}
}

func TestBadRecordsNameTheConverterToUse(t *testing.T) {
	f := newFake(t)
	f.SeedSchema("j", 1, 8, sr.Schema{Type: sr.TypeJSON, Schema: `{}`})
	c := newConverter(t, f.URL(), nil)
	for value, want := range map[string]string{
		`{"a":1}`:                          "value.converter=org.apache.kafka.connect.json.JsonConverter would probably",
		"sku-1":                            "storage.StringConverter would probably",
		"\x00\x00\x00\x2a":                 "IntegerConverter",
		"\x00\x00\x00\x00\x00\x00\x00\x2a": "LongConverter",
		"\x00\xff\xff\xff\xff\x00":         "ByteArrayConverter",
		"":                                 "a delete needs a null value",
		"\x00\x00\x00\x03\xe7\x0e":         "schema ID 999: the registry does not have it",
		"\x00\x00\x00\x00\x08{}":           "is JSON Schema, not Avro; value.converter=io.confluent.connect.json.JsonSchemaConverter",
	} {
		fails(t, c, []byte(value), connector.BadRecord, want)
	}

	plain, err := connector.New(converters.JSON, nil)
	require.NoError(t, err)
	fails(t, plain, convertertest.Frame(7, []byte{2, 'x'}), connector.BadRecord, "schema ID 7; value.converter=io.confluent.connect.avro.AvroConverter")
	fails(t, plain, convertertest.Frame(7, []byte{0, 8, 1}), connector.BadRecord, "=io.confluent.connect.protobuf.ProtobufConverter")
	fails(t, plain, convertertest.Frame(7, []byte("{}")), connector.BadRecord, "=io.confluent.connect.json.JsonSchemaConverter")
}

func TestAnUnknownIDMayBeRegisteredLater(t *testing.T) {
	f := newFake(t)
	c := newConverter(t, f.URL(), nil)
	value := convertertest.Frame(8, []byte{1})
	fails(t, c, value, connector.BadRecord, "does not have it")
	f.SeedSchema("b", 1, 8, sr.Schema{Schema: `"boolean"`})
	v, err := convert(t, c, value)
	require.NoError(t, err)
	require.True(t, v.Bool())
}

func TestAFailingRegistryIsNeverABadRecord(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		class  connector.Class
		want   string
	}{
		{503, "<html>s3cret</html>", connector.Transient, "503 Service Unavailable"},
		{500, `{"error_code":50001,"message":"store error"}`, connector.Transient, "store error"},
		{429, "", connector.Transient, "429"},
		{404, "no such route", connector.Transient, "not as a registry does"},
		{404, `{"error_code":404,"message":"HTTP 404 Not Found"}`, connector.Transient, "not as a registry does"},
		{200, "<html>", connector.Transient, "unable to decode"},
		{200, "{}", connector.Transient, "holds no schema"},
		{401, `{"error_code":401,"message":"s3cret"}`, connector.Fatal, "401 Unauthorized; check basic.auth.user.info"},
		{403, "", connector.Fatal, "403"},
	} {
		t.Run(fmt.Sprint(c.status, c.want), func(t *testing.T) {
			f := newFake(t)
			f.answer(c.status, c.body)
			converter := newConverter(t, strings.Replace(f.URL(), "//", "//s3cret:s3cret@", 1), nil)
			fails(t, converter, seven, c.class, c.want)
			f.ClearInterceptors()
			readsSeven(t, converter)
		})
	}
}

func TestReferences(t *testing.T) {
	f := newFake(t)
	f.SeedSchema("e", 1, 8, sr.Schema{Schema: `{"type":"enum","name":"E","symbols":["A"]}`})
	f.SeedSchema("u", 1, 9, sr.Schema{Schema: `["null","E"]`, References: []sr.SchemaReference{{Name: "E", Subject: "e", Version: 1}}})
	var down atomic.Bool
	down.Store(true)
	f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		failing := down.Load() && strings.HasPrefix(r.URL.Path, "/subjects/")
		if failing {
			w.WriteHeader(http.StatusBadGateway)
		}
		return failing
	})
	c := newConverter(t, f.URL(), nil)
	value := convertertest.Frame(9, []byte{2, 0})
	fails(t, c, value, connector.Transient, `version 1 of subject "e"`)
	down.Store(false)
	v, err := convert(t, c, value)
	require.NoError(t, err)
	require.Equal(t, "A", v.Str())
}

func TestASchemaPastTheLimitsIsRefused(t *testing.T) {
	f := newFake(t)
	half := `{"type":"string","doc":"` + strings.Repeat("x", limits.MaxSchemaBytes/2) + `"}`
	f.SeedSchema("half", 1, 8, sr.Schema{Schema: half})
	f.SeedSchema("whole", 1, 9, sr.Schema{Schema: half + " ", References: []sr.SchemaReference{{Name: "H", Subject: "half", Version: 1}}})
	many := make([]sr.SchemaReference, 1001)
	f.SeedSchema("small", 1, 10, sr.Schema{Schema: `"int"`})
	for i := range many {
		many[i] = sr.SchemaReference{Name: strings.Repeat("n", i+1), Subject: "small", Version: 1}
	}
	f.SeedSchema("many", 1, 11, sr.Schema{Schema: `"long"`, References: many})
	c := newConverter(t, f.URL(), nil)
	fails(t, c, convertertest.Frame(9, nil), connector.BadRecord, "limit of 8 MiB")
	fails(t, c, convertertest.Frame(11, nil), connector.BadRecord, "more than 1000 others")
}

func TestFailover(t *testing.T) {
	gone, busy, good := newFake(t), newFake(t), newFake(t)
	busy.answer(http.StatusServiceUnavailable, "")
	down := strings.Replace(gone.URL(), "//", "//s3cret:s3cret@", 1) + "," + busy.URL()
	gone.Close()
	fails(t, newConverter(t, down, nil), seven, connector.Transient, "connection refused")

	c := newConverter(t, down+", "+good.URL(), nil)
	readsSeven(t, c)
	before := busy.requests.Load()
	fails(t, c, convertertest.Frame(999, nil), connector.BadRecord, "does not have it")
	require.Equal(t, before, busy.requests.Load(), "the URL that answered is asked first")
}

func TestEncryptedFieldsAreNotStoredAsCiphertext(t *testing.T) {
	f := newFake(t)
	f.answer(http.StatusOK, `{"schema":"\"int\"","ruleSet":{"domainRules":[{"name":"pii","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT"}]}}`)
	fails(t, newConverter(t, f.URL(), nil), seven, connector.Fatal, `ENCRYPT rule "pii"`)
}

func TestAContextInTheURL(t *testing.T) {
	f := newFake(t)
	f.SeedSchema(":.eu:t-value", 1, 7, sr.Schema{Schema: `"boolean"`})
	v, err := convert(t, newConverter(t, f.URL()+"/contexts/.eu", nil), convertertest.Frame(7, []byte{1}))
	require.NoError(t, err)
	require.True(t, v.Bool())
}
