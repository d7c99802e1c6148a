package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/connector"
	"vecsink/internal/limits"
	"vecsink/record"
)

// A schemaID is a number, or a GUID if it has one.
type schemaID struct {
	number int
	guid   string
}

func (id schemaID) String() string {
	if id.guid != "" {
		return id.guid
	}
	return strconv.Itoa(id.number)
}

// A frame is a key or value split at its schema ID.
type frame struct {
	id       schemaID
	afterID  []byte // the rest of the header or of the bytes, whichever held the ID
	data     []byte // all of the bytes
	inHeader bool
}

var (
	idHeaders = [...]string{connector.KeyPart: "__key_schema_id", connector.ValuePart: "__value_schema_id"}
	framing   sr.ConfluentHeader
)

func readFrame(m *record.Message, part connector.Part) (f frame, ok bool) {
	f.data = part.Of(m)
	prefix := f.data
	if header, _ := record.LastHeader(m.Headers, idHeaders[part]); !header.IsNull() {
		prefix, f.inHeader = header.Bytes(), true
	}
	var err error
	f.id.number, f.id.guid, f.afterID, err = framing.DecodeIDOrGUID(prefix)
	// IDs are signed. A registry answers a larger one as a path it does not know, which looks like an outage.
	return f, err == nil && f.id.number >= 0 && f.id.number <= math.MaxInt32
}

// open returns the payload and, for Protobuf, the indexes that come before it.
func (f frame) open(format sr.SchemaType) (payload []byte, indexes []int, err error) {
	payload = f.afterID
	if format == sr.TypeProtobuf && (len(payload) > 0 || !f.inHeader) {
		indexes, payload, err = framing.DecodeIndex(payload, limits.MaxDepth)
		if err != nil {
			return nil, nil, errors.New("no valid message indexes follow the schema ID")
		}
	}
	if f.inHeader {
		payload = f.data
	}
	return payload, indexes, nil
}

// The classes of the converters that read each format.
const (
	AvroClass       = "io.confluent.connect.avro.AvroConverter"
	ProtobufClass   = "io.confluent.connect.protobuf.ProtobufConverter"
	JSONSchemaClass = "io.confluent.connect.json.JsonSchemaConverter"
)

var formats = map[sr.SchemaType]struct{ name, class string }{
	sr.TypeAvro:     {"Avro", AvroClass},
	sr.TypeProtobuf: {"Protobuf", ProtobufClass},
	sr.TypeJSON:     {"JSON Schema", JSONSchemaClass},
}

func probably(part connector.Part, class string) string {
	return fmt.Sprintf("%s.converter=%s would probably read it", part, class)
}

// Misread returns the error for a converter of plain data that has failed on a
// registry's framing, or nil if the part has no such framing.
func Misread(m *record.Message, part connector.Part) error {
	f, ok := readFrame(m, part)
	if !ok {
		return nil
	}
	class := AvroClass + " (or " + ProtobufClass + ")"
	switch payload, _, _ := f.open(sr.TypeJSON); {
	case json.Valid(payload):
		class = JSONSchemaClass
	case bytes.HasPrefix(f.afterID, []byte{0}): // the indexes of a file's first message
		class = ProtobufClass + " (or " + AvroClass + ")"
	}
	return fmt.Errorf("the %s was written for a Schema Registry, with schema ID %s; %s", part, f.id, probably(part, class))
}

func (f frame) errUnframed(part connector.Part) error {
	switch {
	case f.inHeader:
		return fmt.Errorf("the header %s does not hold a schema ID", idHeaders[part])
	case len(f.data) == 0:
		return fmt.Errorf("an empty %s has no schema ID; a delete needs a null value, not an empty one", part)
	default:
		return fmt.Errorf("the %s does not start with a Schema Registry's magic byte and schema ID (its first byte is 0x%02x); %s",
			part, f.data[0], probably(part, plainConverterFor(f.data)))
	}
}

// plainConverterFor guesses which converter would read bytes that no registry serializer wrote.
func plainConverterFor(data []byte) string {
	const prefix = "org.apache.kafka.connect."
	switch text := bytes.TrimSpace(data); {
	case json.Valid(text) && bytes.ContainsAny(text[:1], `{["`):
		return prefix + "json.JsonConverter"
	case utf8.Valid(text) && !bytes.ContainsFunc(text, func(r rune) bool { return r < '\t' }):
		return prefix + "storage.StringConverter"
	case len(data) == 4:
		return prefix + "converters.IntegerConverter"
	case len(data) == 8:
		return prefix + "converters.LongConverter"
	default:
		return prefix + "converters.ByteArrayConverter"
	}
}
