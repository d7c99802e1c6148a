package protocol_test

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"vecsink/connector"
	"vecsink/plugin/protocol"
	"vecsink/plugin/protocol/internal/datapb"
	"vecsink/record"
)

// Each sample exists twice: as Go values, and in protobuf's text format, which the generated code reads.

var longText = strings.Repeat("x", 20_000) // its length takes three bytes

func sampleDocument() *connector.Document {
	node := &record.Schema{Type: record.TypeStruct, Name: "Node", Version: 2, Optional: true}
	price := &record.Schema{Type: record.TypeBytes, Logical: record.LogicalDecimal, Scale: -2, Default: record.Decimal("100")}
	node.Fields = []record.SchemaField{{Name: "next", Schema: node}, {Name: "prices", Schema: &record.Schema{Type: record.TypeArray, Elem: price}}}
	at := time.Unix(-1, 2).UTC()
	return &connector.Document{
		Collection: "c", Tenant: "t", ID: uuid.UUID([]byte("0123456789abcdef")), Key: record.Int(-1), Name: "n", Delete: true, Repair: true,
		Provenance: connector.Provenance{IDField: "id", NullVectors: []string{"", "gone"}, Chunk: 2, Positional: true},
		Scheduling: connector.Scheduling{Barrier: true, Append: true, Lingers: true},
		Record: &record.Record{
			Topic: "routed", Timestamp: at, Key: record.String("k"), Headers: []record.Header{{Key: "h", Value: record.Bytes([]byte{0})}},
			Origin: &record.Message{Topic: "t", Partition: -3, Offset: 4, Timestamp: at, Key: []byte{}},
		},
		Fields: []record.Field{{Name: "all", Value: record.List([]record.Value{
			record.Value{}.WithSchema(node), record.Bool(false), record.Int(0), record.Int(math.MinInt64), record.Float(0), record.Number("1.50"),
			record.Decimal("-1.50"), record.String(""), record.String("é\xff"), record.String(longText),
			record.Date(-2147472692), record.Time(-time.Second), record.Infinity(1),
			record.Struct(nil).WithSchema(node), record.Struct([]record.Field{{Name: "\xff"}}), record.List(nil),
			record.Float32s([]float32{0.5, -2}), record.Float64s([]float64{0.1}), record.NumberList([]byte("1, 9007199254740993"), nil),
		})}},
		Vectors: []connector.Vector{
			{Dense: []float32{1, 0.25}},
			{Name: "m", Multi: [][]float32{{2}, {3}}},
			{Name: "s", Sparse: &connector.SparseVector{Indices: []uint32{1 << 31}, Values: []float32{3}}},
		},
	}
}

var documentsText = `
schemas {type: TYPE_STRUCT name: "Node" version: 2 optional: true default {} fields {name: "next" schema: 1} fields {name: "prices" schema: 2}}
schemas {type: TYPE_ARRAY default {} element: 3}
schemas {type: TYPE_BYTES logical: LOGICAL_DECIMAL scale: -2 default {decimal: "100"}}
documents {
	collection: "c" tenant: "t" id: "0123456789abcdef" key {integer: -1} name: "n" delete: true repair: true
	id_field: "id" null_vectors: ["", "gone"] chunk: 2 positional: true barrier: true append: true lingers: true
	record {
		topic: "routed" timestamp {seconds: -1 nanos: 2} key {text: "k"} headers {name: "h" value {binary: "\0"}}
		origin {topic: "t" partition: -3 offset: 4 timestamp {seconds: -1 nanos: 2} key: ""}
	}
	fields {name: "all" value {list {items: [
		{schema: 1}, {boolean: false}, {integer: 0}, {integer: -9223372036854775808}, {number: 0}, {number: 1.5 literal: "1.50"},
		{decimal: "-1.50"}, {text: ""}, {text: "é\xff"}, {text: "` + longText + `"},
		{date: -2147472692}, {time: -1000000000}, {timestamp {seconds: 9223372036825200}},
		{struct {} schema: 1}, {struct {fields {name: "\xff" value {}}}}, {list {}},
		{floats {items: [0.5, -2]}}, {doubles {items: 0.1}}, {json_numbers: "1, 9007199254740993"}
	]}}}
	vectors {dense: [1, 0.25]}
	vectors {name: "m" multi {items: 2} multi {items: 3}}
	vectors {name: "s" sparse {indices: 2147483648 values: 3}}
}
documents {id: "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0" key {} record {key {} origin {}}}`

const (
	objectsText = `schemas {type: TYPE_INT8 default {}} objects {}
		objects {collection: "c" tenant: "t" id: "i" fields {name: "f" value {integer: 1 schema: 1}} vectors {dense: 1}}`
	queryText = `schemas {type: TYPE_INT8 default {}}
		collection: "c" tenant: "t" text: "lamp" vector {dense: 1} limit: 3 filters {field: "f" operator: "<=" value {integer: 1 schema: 1}}`
)

func parsed[M proto.Message](t testing.TB, message M, text string) M {
	require.NoError(t, prototext.Unmarshal([]byte(text), message))
	return message
}

// requireSpeaks checks that encode gives the message, and that decode loses nothing of what generated code sends.
func requireSpeaks[T any](t *testing.T, want proto.Message, sample T, encode func(T) []byte, decode func([]byte) (T, error)) {
	requireIsWanted := func(encoded []byte) {
		got := want.ProtoReflect().New().Interface()
		require.NoError(t, proto.Unmarshal(encoded, got))
		require.True(t, proto.Equal(want, got), "want %v\ngot %v", want, got)
	}
	requireIsWanted(encode(sample))
	sent, err := proto.Marshal(want)
	require.NoError(t, err)
	sent = protowire.AppendString(protowire.AppendTag(sent, 99, protowire.BytesType), "a field of a later version")
	decoded, err := decode(sent)
	require.NoError(t, err)
	requireIsWanted(encode(decoded))
}

func encodeDocuments(docs []*connector.Document) []byte { return protocol.AppendDocuments(nil, docs) }

func TestTheCodecAgreesWithGeneratedCode(t *testing.T) {
	docs := []*connector.Document{sampleDocument(), {Record: &record.Record{Origin: new(record.Message)}}}
	requireSpeaks(t, parsed(t, new(datapb.Documents), documentsText), docs, encodeDocuments, protocol.DecodeDocuments)

	one, vector := record.Int(1).WithSchema(&record.Schema{Type: record.TypeInt8}), connector.Vector{Dense: []float32{1}}
	objects := []connector.Object{{}, {Collection: "c", Tenant: "t", ID: "i", Fields: []record.Field{{Name: "f", Value: one}}, Vectors: []connector.Vector{vector}}}
	requireSpeaks(t, parsed(t, new(datapb.Objects), objectsText), objects, protocol.EncodeObjects, protocol.DecodeObjects)

	query := connector.Query{
		Collection: "c", Tenant: "t", Text: "lamp", Vector: vector, Limit: 3, Filters: []connector.Filter{{Field: "f", Operator: connector.AtMost, Value: one}},
	}
	requireSpeaks(t, parsed(t, new(datapb.Query), queryText), query, protocol.EncodeQuery, protocol.DecodeQuery)
}

func TestTheSamplesHaveEveryFieldOfTheProtoFile(t *testing.T) {
	seen := map[protoreflect.FullName]bool{}
	for _, sample := range []proto.Message{
		parsed(t, new(datapb.Documents), documentsText), parsed(t, new(datapb.Objects), objectsText), parsed(t, new(datapb.Query), queryText),
	} {
		require.NoError(t, protorange.Range(sample.ProtoReflect(), func(path protopath.Values) error {
			if field := path.Index(-1).Step.FieldDescriptor(); field != nil {
				seen[field.FullName()] = true
			}
			return nil
		}))
	}
	messages := datapb.File_plugin_protocol_data_proto.Messages()
	for i := range messages.Len() {
		fields := messages.Get(i).Fields()
		for j := range fields.Len() {
			require.True(t, seen[fields.Get(j).FullName()], "the codec and a sample must have %s", fields.Get(j).FullName())
		}
	}
}

func TestTheSampleHasEveryFieldOfADocument(t *testing.T) {
	sample := reflect.ValueOf(*sampleDocument())
	for _, field := range reflect.VisibleFields(sample.Type()) {
		belongsToTheSink := field.Name == "Prepared"
		require.True(t, belongsToTheSink || !sample.FieldByIndex(field.Index).IsZero(), "the protocol and the sample must carry %s", field.Name)
	}
}

func TestSchemaTypesHaveTheSameNumbersOnTheWire(t *testing.T) {
	require.Equal(t, map[string]int32{
		"TYPE_UNSPECIFIED": 0, "TYPE_BOOLEAN": int32(record.TypeBool), "TYPE_INT8": int32(record.TypeInt8), "TYPE_INT16": int32(record.TypeInt16),
		"TYPE_INT32": int32(record.TypeInt32), "TYPE_INT64": int32(record.TypeInt64), "TYPE_FLOAT32": int32(record.TypeFloat32),
		"TYPE_FLOAT64": int32(record.TypeFloat64), "TYPE_STRING": int32(record.TypeString), "TYPE_BYTES": int32(record.TypeBytes),
		"TYPE_ARRAY": int32(record.TypeArray), "TYPE_MAP": int32(record.TypeMap), "TYPE_STRUCT": int32(record.TypeStruct),
	}, datapb.Schema_Type_value)
	require.Equal(t, map[string]int32{
		"LOGICAL_NONE": int32(record.LogicalNone), "LOGICAL_DECIMAL": int32(record.LogicalDecimal), "LOGICAL_VARIABLE_DECIMAL": int32(record.LogicalVariableDecimal),
		"LOGICAL_DATE": int32(record.LogicalDate), "LOGICAL_TIME_MILLIS": int32(record.LogicalTimeMillis), "LOGICAL_TIME_MICROS": int32(record.LogicalTimeMicros),
		"LOGICAL_TIME_NANOS": int32(record.LogicalTimeNanos), "LOGICAL_TIMESTAMP_MILLIS": int32(record.LogicalTimestampMillis),
		"LOGICAL_TIMESTAMP_MICROS": int32(record.LogicalTimestampMicros), "LOGICAL_TIMESTAMP_NANOS": int32(record.LogicalTimestampNanos),
		"LOGICAL_TIMESTAMP_TEXT": int32(record.LogicalTimestampText), "LOGICAL_UUID": int32(record.LogicalUUID),
	}, datapb.Schema_Logical_value)
}

// Protobuf lets a sender give a repeated number one to a field.
func TestAVectorNeedNotBePacked(t *testing.T) {
	var vector []byte
	for _, f := range []float32{1, 2} {
		vector = protowire.AppendFixed32(protowire.AppendTag(vector, 2, protowire.Fixed32Type), math.Float32bits(f))
	}
	q, err := protocol.DecodeQuery(protowire.AppendBytes(protowire.AppendTag(nil, 5, protowire.BytesType), vector))
	require.NoError(t, err)
	require.Equal(t, []float32{1, 2}, q.Vector.Dense)
}

func TestAMalformedMessageIsAnError(t *testing.T) {
	whole := encodeDocuments([]*connector.Document{sampleDocument()})
	deep := record.Value{}
	for range 2000 {
		deep = record.List([]record.Value{deep})
	}
	unknownSchema, err := proto.Marshal(parsed(t, new(datapb.Documents), `documents {key {schema: 1}}`))
	require.NoError(t, err)
	for name, message := range map[string][]byte{
		"cut short": whole[:len(whole)-1], "too deep": encodeDocuments([]*connector.Document{{Key: deep}}), "without its schema": unknownSchema,
	} {
		_, err := protocol.DecodeDocuments(message)
		require.Error(t, err, name)
	}
}

func FuzzDecodeDocuments(f *testing.F) {
	sample := sampleDocument()
	sample.Fields[0].Value.Items()[9] = record.Value{} // the long text
	f.Add(encodeDocuments([]*connector.Document{sample}))
	f.Fuzz(func(t *testing.T, message []byte) {
		first, err := protocol.DecodeDocuments(message)
		if err != nil {
			return
		}
		second, err := protocol.DecodeDocuments(encodeDocuments(first))
		require.NoError(t, err)
		for i := range first {
			require.Equal(t, record.Struct(first[i].Fields).Text(), record.Struct(second[i].Fields).Text())
		}
	})
}

func TestTheGeneratedCodeIsCurrent(t *testing.T) {
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{ImportPaths: []string{"../.."}}}
	for _, generated := range []protoreflect.FileDescriptor{protocol.File_plugin_protocol_sink_proto, datapb.File_plugin_protocol_data_proto} {
		source, err := compiler.Compile(t.Context(), generated.Path())
		require.NoError(t, err)
		require.True(t, proto.Equal(protodesc.ToFileDescriptorProto(source[0]), protodesc.ToFileDescriptorProto(generated)), "%s has changed; run `make proto`", generated.Path())
	}
}
