// Package workload makes the seeded records that benchmarks stream.
package workload

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"
)

// Format is how a record is written.
type Format int

// The formats.
const (
	JSON       Format = iota // floats with the digits that a float32 needs
	PythonJSON               // as json.dumps writes numpy's floats: spaces, and up to 17 digits
	Avro
	Protobuf
)

// A Shape describes records. Each has a number "seq", a title, a price and a flag.
type Shape struct {
	Format     Format
	Dimensions int // of the field "vector", if not 0
	BodyBytes  int // of the text field "body", if not 0
	Extra      int // further fields, texts and numbers by turns
}

// A Field is a name and a value: an int64, float64, bool, string or []float32.
type Field struct {
	Name  string
	Value any
}

var words = strings.Fields("lamp chair tent river copper window garden signal paper winter engine harbour cloud basket mirror stone café")

func text(random *rand.Rand, size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(words[random.IntN(len(words))] + " ")
	}
	return strings.TrimSpace(b.String())
}

// Fields returns the content of record number seq.
func (s Shape) Fields(seq int) []Field {
	random := rand.New(rand.NewPCG(uint64(seq), 1))
	fields := []Field{
		{"seq", int64(seq)}, {"title", text(random, 40)}, {"price", float64(random.IntN(100_000)) / 100}, {"available", seq%2 == 0},
	}
	if s.BodyBytes > 0 {
		fields = append(fields, Field{"body", text(random, s.BodyBytes)})
	}
	for i := range s.Extra {
		if i%2 == 0 {
			fields = append(fields, Field{fmt.Sprint("label_", i), text(random, 10)})
		} else {
			fields = append(fields, Field{fmt.Sprint("amount_", i), float64(random.IntN(10_000)) / 10})
		}
	}
	if s.Dimensions > 0 {
		vector := make([]float32, s.Dimensions)
		for i := range vector {
			vector[i] = float32(random.NormFloat64() / math.Sqrt(float64(s.Dimensions)))
		}
		fields = append(fields, Field{"vector", vector})
	}
	return fields
}

// Value returns record number seq as a message's value. schemaID is that of Schema in a registry.
func (s Shape) Value(seq, schemaID int) []byte {
	frame := binary.BigEndian.AppendUint32([]byte{0}, uint32(schemaID))
	switch fields := s.Fields(seq); s.Format {
	case Avro:
		return appendAvro(frame, fields)
	case Protobuf:
		return appendProtobuf(append(frame, 0), fields)
	case PythonJSON:
		return encodeJSON(fields, " ", 64)
	default:
		return encodeJSON(fields, "", 32)
	}
}

func encodeJSON(fields []Field, space string, floatBits int) []byte {
	b := []byte{'{'}
	for i, f := range fields {
		if i > 0 {
			b = append(b, ","+space...)
		}
		b = append(strconv.AppendQuote(b, f.Name), ":"+space...)
		switch v := f.Value.(type) {
		case string:
			b = strconv.AppendQuote(b, v)
		case []float32:
			separator := "["
			for _, x := range v {
				b, separator = strconv.AppendFloat(append(b, separator...), float64(x), 'g', -1, floatBits), ","+space
			}
			b = append(b, ']')
		case float64: // always with a point: the Java connector passes integers on as such
			b = strconv.AppendFloat(b, v, 'f', 2, 64)
		default:
			b = fmt.Append(b, v)
		}
	}
	return append(b, '}')
}

// Floats returns a vector as little-endian bytes.
func Floats(vector []float32) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, vector) // fails only for other types
	return b
}

func appendAvro(b []byte, fields []Field) []byte {
	for _, f := range fields {
		switch v := f.Value.(type) {
		case int64:
			b = binary.AppendVarint(b, v)
		case float64:
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
		case bool:
			b = append(b, byte(protowire.EncodeBool(v)))
		case string:
			b = append(binary.AppendVarint(b, int64(len(v))), v...)
		case []float32:
			b = append(append(binary.AppendVarint(b, int64(len(v))), Floats(v)...), 0)
		}
	}
	return b
}

func appendProtobuf(b []byte, fields []Field) []byte {
	for i, f := range fields {
		tag := func(t protowire.Type) []byte { return protowire.AppendTag(b, protowire.Number(i+1), t) }
		switch v := f.Value.(type) {
		case int64:
			b = protowire.AppendVarint(tag(protowire.VarintType), uint64(v))
		case float64:
			b = protowire.AppendFixed64(tag(protowire.Fixed64Type), math.Float64bits(v))
		case bool:
			b = protowire.AppendVarint(tag(protowire.VarintType), protowire.EncodeBool(v))
		case string:
			b = protowire.AppendString(tag(protowire.BytesType), v)
		case []float32:
			b = protowire.AppendBytes(tag(protowire.BytesType), Floats(v))
		}
	}
	return b
}

// typeNames gives a field's type in Avro, Protobuf and Weaviate.
func (f Field) typeNames() (avro, proto, weaviate string) {
	switch f.Value.(type) {
	case int64:
		return `"long"`, "int64", "number"
	case float64:
		return `"double"`, "double", "number"
	case bool:
		return `"boolean"`, "bool", "boolean"
	case string:
		return `"string"`, "string", "text"
	default:
		return `{"type": "array", "items": "float"}`, "repeated float", ""
	}
}

// Schema returns what to register, or false for JSON.
func (s Shape) Schema() (sr.Schema, bool) {
	var avroFields, protoFields []string
	for i, f := range s.Fields(0) {
		avro, proto, _ := f.typeNames()
		avroFields = append(avroFields, fmt.Sprintf(`{"name": %q, "type": %s}`, f.Name, avro))
		protoFields = append(protoFields, fmt.Sprintf("  %s %s = %d;\n", proto, f.Name, i+1))
	}
	if s.Format == Protobuf { // laid out as Confluent's converter does, which looks the text up again
		return sr.Schema{Type: sr.TypeProtobuf, Schema: "syntax = \"proto3\";\n\nmessage Item {\n" + strings.Join(protoFields, "") + "}\n"}, true
	}
	return sr.Schema{Type: sr.TypeAvro, Schema: `{"type": "record", "name": "Item", "fields": [` + strings.Join(avroFields, ",") + "]}"}, s.Format == Avro
}

// Collection returns the definition of a Weaviate collection for these records.
func (s Shape) Collection(name, index string) string {
	var properties []string
	for _, f := range s.Fields(0) {
		if _, _, dataType := f.typeNames(); dataType != "" {
			properties = append(properties, fmt.Sprintf(`{"name": %q, "dataType": [%q]}`, f.Name, dataType))
		}
	}
	return fmt.Sprintf(`{"class": %q, "vectorizer": "none", "vectorIndexType": %q, "properties": [%s]}`, name, index, strings.Join(properties, ","))
}

// Config returns the connector keys that read these records, in words that the Java connector knows too.
func (s Shape) Config(registryURL string) map[string]string {
	config := map[string]string{
		"connector.class":      "io.weaviate.connector.WeaviateSinkConnector",
		"document.id.strategy": "io.weaviate.connector.idstrategy.KafkaIdStrategy",
		"vector.strategy":      "io.weaviate.connector.vectorstrategy.FieldVectorStrategy",
		"delete.enabled":       "true",
		"key.converter":        "org.apache.kafka.connect.storage.StringConverter",
	}
	switch s.Format {
	case Avro:
		config["value.converter"], config["value.converter.schema.registry.url"] = "io.confluent.connect.avro.AvroConverter", registryURL
	case Protobuf:
		config["value.converter"], config["value.converter.schema.registry.url"] = "io.confluent.connect.protobuf.ProtobufConverter", registryURL
	default:
		config["value.converter"], config["value.converter.schemas.enable"] = "org.apache.kafka.connect.json.JsonConverter", "false"
	}
	return config
}
