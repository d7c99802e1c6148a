package protobuf //nolint:testpackage // payloads are written from the linked schema

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/dynamicpb"

	"vecsink/converters/internal/convertertest"
	"vecsink/converters/internal/registry"
	"vecsink/record"
)

type settings = map[string]string

func reader(t testing.TB, s settings, schema string, references ...convertertest.Reference) *convertertest.Reader {
	t.Helper()
	return convertertest.New(t, Converter, sr.TypeProtobuf, s, schema, references...)
}

// encode has Google's library write the schema's first message from its JSON form.
func encode(t testing.TB, schema, text string) []byte {
	t.Helper()
	file, err := link(registry.Schema{Text: schema})
	require.NoError(t, err)
	m := dynamicpb.NewMessage(file.Messages().Get(0))
	require.NoError(t, protojson.Unmarshal([]byte(text), m))
	data, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte{0}, m)
	require.NoError(t, err)
	return data
}

func holding(body string) string {
	return `syntax = "proto3"; package shop;
		import "google/protobuf/any.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/struct.proto";
		import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
		import "google/type/date.proto"; import "google/type/datetime.proto"; import "google/type/decimal.proto";
		import "google/type/latlng.proto"; import "google/type/timeofday.proto";
		import "confluent/meta.proto"; import "confluent/type/decimal.proto";
		message Row { ` + body + ` }
		message Part { int32 n = 1; string s = 2; }
		enum Size { SMALL = 0; LARGE = 1; }`
}

func TestTypesKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct{ field, given, want string }{
		{"int32", `-1`, "integer -1"},
		{"sint32", `-2`, "integer -2"},
		{"sfixed32", `-3`, "integer -3"},
		{"uint32", `4294967295`, "integer 4294967295"},
		{"fixed32", `4294967294`, "integer 4294967294"},
		{"int64", `"-9007199254740993"`, "integer -9007199254740993"},
		{"sint64", `-5`, "integer -5"},
		{"sfixed64", `-6`, "integer -6"},
		{"uint64", `"18446744073709551615"`, "decimal 18446744073709551615"},
		{"fixed64", `7`, "integer 7"},
		{"float", `19.99`, "number 19.99"},
		{"double", `0.1`, "number 0.1"},
		{"bytes", `"AQI="`, "bytes AQI="},
		{"bool", `true`, "boolean true"},
		{"bool", `null`, "boolean false"},
		{"string", `null`, "text "},
		{"optional int32", `null`, "null integer"},
		{"optional int32", `0`, "integer 0"},
		{"Size", `null`, "text SMALL"},
		{"Size", `9`, "text 9"},
		{"repeated Size", `["LARGE","SMALL"]`, "[text LARGE, text SMALL]"},
		{"repeated sint64", `[1,-300]`, "[integer 1, integer -300]"},
		{"repeated double", `[1.5,2]`, "[number 1.5, number 2.0]"},
		{"repeated string", `[]`, "[no text]"},
		{"Part", `null`, "null object"},
		{"repeated Part", `[{"n":1},{}]`, "[{n: integer 1, s: text }, {n: integer 0, s: text }]"},
		{"Row", `{"f":{}}`, "{f: {f: null object}}"},
		{"map<int32, google.type.Date>", `{"7":{"year":2024,"month":10,"day":4}}`, "{7: date 2024-10-04}"},
		{"google.protobuf.Timestamp", `"2023-11-14T22:13:20.123456789Z"`, "timestamp 2023-11-14T22:13:20.123456789Z"},
		{"google.protobuf.Timestamp", `null`, "null timestamp"},
		{"google.protobuf.Duration", `"1.5s"`, "{seconds: integer 1, nanos: integer 500000000}"},
		{"google.protobuf.StringValue", `""`, "text "},
		{"google.protobuf.Int32Value", `null`, "null integer"},
		{"google.protobuf.Struct", `{"a":[1,"x",null],"b":{"c":true}}`, "{a: [number 1.0, text x, null], b: {c: boolean true}}"},
		{"repeated google.protobuf.Value", `[3,"x",{"a":true},null]`, `[text 3, text x, text {"a":true}, null text]`},
		{"google.type.Date", `{}`, "null date"},
		{"google.type.TimeOfDay", `{"hours":1,"minutes":2,"seconds":3,"nanos":4}`, "time 01:02:03.000000004"},
		{"google.type.DateTime", `{"year":2024,"month":7,"day":1,"hours":12,"timeZone":{"id":"Europe/Oslo"}}`, "timestamp 2024-07-01T10:00:00Z"},
		{"google.type.DateTime", `{"year":2024,"month":7,"day":1,"hours":12,"utcOffset":"-3600s"}`, "timestamp 2024-07-01T13:00:00Z"},
		{"google.type.Decimal", `{"value":"-1.50"}`, "decimal -1.50"},
		{"google.type.Decimal", `{"value":"2.5e-3"}`, "decimal 0.0025"},
		{"google.type.LatLng", `{"latitude":59.9,"longitude":10.7}`, "{latitude: number 59.9, longitude: number 10.7}"},
		{"confluent.type.Decimal", `{"value":"B88=","scale":2}`, "decimal 19.99"},
	} {
		t.Run(c.field+" "+c.given, func(t *testing.T) {
			schema := holding(c.field + " f = 1;")
			v := reader(t, nil, schema).Read(encode(t, schema, `{"f":`+c.given+`}`))
			require.Equal(t, "{f: "+c.want+"}", convertertest.Show(v))
			require.Equal(t, "shop.Row", v.Schema().Name)
		})
	}
}

func TestOptions(t *testing.T) {
	oneof := holding(`optional bool b = 1; oneof pay { string card = 2; Size size = 4; } int32 n = 3;`)
	wrapped := holding(`google.protobuf.BoolValue f = 1;`)
	const proto2 = `message Old { optional int32 n = 1 [default = 5]; optional group G = 2 { required string s = 3; } }`
	for _, c := range []struct {
		settings            settings
		schema, given, want string
	}{
		{nil, oneof, `{"size":"LARGE","n":1}`, "{b: null boolean, pay_0: {card: null text, size: text LARGE}, n: integer 1}"},
		{nil, oneof, `{}`, "{b: null boolean, pay_0: null object, n: integer 0}"},
		{
			settings{"generate.index.for.unions": "false", "int.for.enums": "true"},
			oneof, `{"size":"LARGE"}`,
			"{b: null boolean, pay: {card: null text, size: integer 1}, n: integer 0}",
		},
		{settings{"flatten.unions": "true"}, oneof, `{"card":""}`, "{b: null boolean, card: text , size: null text, n: integer 0}"},
		{settings{"wrapper.for.raw.primitives": "false"}, wrapped, `{"f":true}`, "{f: {value: boolean true}}"},
		{settings{"wrapper.for.raw.primitives": "false", "wrapper.for.nullables": "true"}, wrapped, `{"f":true}`, "{f: boolean true}"},
		{nil, proto2, `{"g":{"s":"x"}}`, "{n: null integer, g: {s: text x}}"},
		{settings{"optional.for.proto2": "false"}, proto2, `{}`, "{n: integer 5, g: null object}"},
	} {
		require.Equal(t, c.want, convertertest.Show(reader(t, c.settings, c.schema).Read(encode(t, c.schema, c.given))))
	}
}

func TestFieldOptionsInTextAndInADescriptor(t *testing.T) {
	text := holding(`int64 at = 1 [(confluent.field_meta) = {params: [{key: "connect.name", value: "io.debezium.time.MicroTimestamp"}]}];
		int32 n = 2 [(confluent.field_meta) = {doc: "small", params: [{key: "connect.type", value: "int16"}]}];
		map<string, int32> m = 3;`)
	file, err := link(registry.Schema{Text: text})
	require.NoError(t, err)
	asPythonSendsIt := protodesc.ToFileDescriptorProto(file)
	for _, f := range asPythonSendsIt.GetMessageType()[0].GetField() {
		f.JsonName = nil
	}
	descriptor, err := proto.Marshal(asPythonSendsIt)
	require.NoError(t, err)
	for _, schema := range []string{text, base64.StdEncoding.EncodeToString(descriptor)} {
		v := reader(t, nil, schema).Read(encode(t, text, `{"at":"1700000000123456","m":{"a":1}}`))
		require.Equal(t, "{at: timestamp 2023-11-14T22:13:20.123456Z, n: integer 0, m: {a: integer 1}}", convertertest.Show(v))
		require.Equal(t, record.TypeInt16, v.Fields()[1].Value.Schema().Type)
	}
}

func delimited(number protowire.Number, data ...byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), data)
}

func first(pieces ...[]byte) []byte { return append([]byte{0}, bytes.Join(pieces, nil)...) }

func TestIndexesAndImports(t *testing.T) {
	r := reader(t, nil, `syntax = "proto3"; import "b.proto";
		message First { repeated TagsEntry tags = 1; message TagsEntry { option map_entry = true; string key = 1; int32 value = 2; } }
		message Second { map<string, string> m = 1; message Inner { B b = 1; } }`,
		convertertest.Reference{Name: "common/a.proto", Text: `syntax = "proto3"; package common; message A { int32 n = 1; }`},
		convertertest.Reference{Name: "b.proto", Text: `syntax = "proto3"; import "common/a.proto"; message B { common.A a = 1; }`})
	inner := delimited(1, delimited(1, 8, 7)...)
	for _, indexes := range [][]byte{{4, 2, 2}, {4, 2, 0}} { // [1, 1] counts the map's entry type, and [1, 0] does not
		require.Equal(t, "{b: {a: {n: integer 7}}}", convertertest.Show(r.Read(append(indexes, inner...))))
	}
	require.Equal(t, "{tags: {k: integer 7}}", convertertest.Show(r.Read(first(delimited(1, 10, 1, 'k', 16, 7)))))
	r.Refuses([]byte{2, 4}, "no message at the indexes [2]")
	r.Refuses([]byte{2, 1}, "no message at the indexes [-1]")
	r.Refuses([]byte{0xfe, 0xff, 0xff, 0x7f}, "no valid message indexes")
	reader(t, nil, `import "gone.proto"; message M {}`).Refuses(first(), `the import "gone.proto" is neither built in nor`)
}

func TestPiecesMergeAsInGooglesLibrary(t *testing.T) {
	schema := holding(`Part part = 1; repeated float v = 2; oneof o { Part a = 3; int32 b = 5; } int32 n = 4; repeated int32 ns = 6;`)
	data := first(
		encode(t, schema, `{"part":{"n":1},"v":[1],"a":{"n":1},"n":1,"ns":[1,2]}`)[1:],
		encode(t, schema, `{"b":2}`)[1:],
		protowire.AppendFixed32([]byte{2<<3 | 5}, 0x40000000), []byte{6 << 3, 3}, delimited(99, 1, 2),
		encode(t, schema, `{"part":{"s":"x"},"v":[3],"a":{"s":"y"},"n":2}`)[1:])
	require.Equal(t, "{part: {n: integer 1, s: text x}, v: [number 1.0, number 2.0, number 3.0], "+
		"o_0: {a: {n: integer 0, s: text y}, b: null integer}, n: integer 2, ns: [integer 1, integer 2, integer 3]}",
		convertertest.Show(reader(t, nil, schema).Read(data)))
}

func TestAnyIsUnpackedWhereItsTypeIsKnown(t *testing.T) {
	r := reader(t, nil, holding(`google.protobuf.Any f = 1;`))
	for url, unpacked := range map[string]string{
		"x/shop.Part":                 ", Part: {n: integer 7, s: text }",
		"x/google.protobuf.Timestamp": ", Timestamp: timestamp 1970-01-01T00:00:07Z",
		"x/other.Type":                "",
	} {
		v := r.Read(first(delimited(1, append(delimited(1, []byte(url)...), delimited(2, 8, 7)...)...)))
		require.Equal(t, "{f: {type_url: text "+url+", value: bytes CAc="+unpacked+"}}", convertertest.Show(v))
	}
}

func TestBadDataIsRefused(t *testing.T) {
	var deep []byte
	for range 200 {
		deep = delimited(1, deep...)
	}
	for _, c := range []struct {
		field string
		data  []byte
		want  string
	}{
		{"string", []byte{10, 0xff, 0xff, 0xff, 0xff, 0x7f}, "cut short"},
		{"string", []byte{0}, "cut short"},
		{"string", bytes.Repeat([]byte{2<<3 | 3}, 100_000), "cut short"},
		{"string", []byte{8, 1}, `field "f": wire type 0 is not that of a string`},
		{"repeated float", delimited(1, 1, 2, 3), "cut short"},
		{"repeated int32", delimited(1, 1, 0x80), "cut short"},
		{"Row", deep, "nested more than 100 levels"},
		{"repeated google.type.Date", delimited(1, 16, 2, 24, 30), `field "f[0]": 0000-02-30 is not a whole, valid date`},
		{"google.type.Decimal", delimited(1, delimited(1, []byte("1e-999999999")...)...), "not a decimal of a usable size"},
		{"confluent.type.Decimal", delimited(1, 24, 0xff, 0xff, 0xff, 0x7f), "past the limit"},
		{"google.protobuf.Timestamp", delimited(1, protowire.AppendVarint([]byte{8}, 1<<50)...), "outside a Timestamp's years"},
	} {
		t.Run(c.field, func(t *testing.T) { reader(t, nil, holding(c.field+" f = 1;")).Refuses(first(c.data), c.want) })
	}
	reader(t, nil, `message M { required int32 n = 1; }`).Refuses(first(), `field "n": it has no value`)
}

func FuzzDecode(f *testing.F) {
	schema := holding(`repeated Row rows = 1; repeated float v = 2; oneof o { Part part = 3; Size size = 4; }
		map<int32, confluent.type.Decimal> prices = 5; google.protobuf.Struct extra = 6; google.protobuf.Any any = 7;
		repeated sint64 ns = 8; google.type.DateTime at = 9; google.type.Decimal exact = 10; google.protobuf.Value value = 11;`)
	reader(f, nil, schema).Fuzz(f, encode(f, schema, `{"rows":[{"size":1}],"v":[1],"part":{"n":1},"prices":{"1":{"value":"AQ==","scale":1}},
		"extra":{"a":[1,null]},"any":{"@type":"x/google.protobuf.Timestamp","value":"2024-01-01T00:00:00Z"},"ns":[1,-1],
		"at":{"year":2024,"month":1,"day":1,"timeZone":{"id":"UTC"}},"exact":{"value":"1.5e3"},"value":{"k":2}}`))
}

func document(t testing.TB) (*convertertest.Reader, []byte) {
	t.Helper()
	const schema = `syntax = "proto3"; message Doc { string id = 1; string title = 2; int64 views = 3; repeated float embedding = 4; }`
	text, err := json.Marshal(map[string]any{"id": "doc-1", "title": "A desk lamp", "views": 7, "embedding": convertertest.Embedding()})
	require.NoError(t, err)
	return reader(t, nil, schema), encode(t, schema, string(text))
}

func TestAVectorCostsOneAllocation(t *testing.T) {
	r, payload := document(t)
	read := r.Vector(payload)
	require.Equal(t, convertertest.Embedding(), read())
	require.LessOrEqual(t, testing.AllocsPerRun(10, func() { read() }), 4.0)
}

func BenchmarkVector(b *testing.B) {
	r, payload := document(b)
	r.Benchmark(b, payload)
}

func TestThePythonClientsPathOfTheDecimalType(t *testing.T) {
	const schema = `syntax = "proto3"; import "confluent/types/decimal.proto"; message M { confluent.type.Decimal f = 1; }`
	v := reader(t, nil, schema).Read(encode(t, schema, `{"f":{"value":"/2o=","scale":2}}`))
	require.Equal(t, "{f: decimal -1.50}", convertertest.Show(v))
}
