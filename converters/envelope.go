package converters

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-faster/jx"

	"vecsink/internal/jsonvalue"
	"vecsink/internal/limits"
	"vecsink/record"
)

var errNoEnvelope = errors.New(`the JSON is not an envelope of exactly a Connect "schema" and a "payload"`)

// An envelopeReader splits envelopes, and compiles each schema once.
type envelopeReader struct {
	tokens  jx.Decoder
	decoder jsonvalue.Decoder

	schemas     map[string]*record.Schema // by their JSON
	schemaBytes int
}

// maxSchemaCacheBytes bounds the cache on topics whose every message has its own schema.
const maxSchemaCacheBytes = 4 << 20

// open returns an envelope's schema, which may be nil, and its payload's JSON.
func (r *envelopeReader) open(data []byte) (*record.Schema, []byte, error) {
	schemaJSON, payload := r.split(data)
	if schemaJSON == nil || payload == nil {
		return nil, nil, errNoEnvelope
	}
	if schema, ok := r.schemas[string(schemaJSON)]; ok {
		return schema, payload, nil
	}
	if len(schemaJSON) > limits.MaxSchemaBytes {
		return nil, nil, limits.ErrSchemaTooLarge
	}
	schemaJSON = bytes.Clone(schemaJSON) // the schema's names point into it, and outlive data
	declared, err := r.decoder.Decode(schemaJSON)
	if err != nil {
		return nil, nil, jsonvalue.Explain(schemaJSON, err)
	}
	if _, isSchema := record.TypeNamed(member(declared, "type").Str()); !isSchema && !declared.IsNull() {
		return nil, nil, errNoEnvelope
	}
	schema, err := compileSchema(declared)
	if err != nil {
		return nil, nil, fmt.Errorf("the envelope's schema is invalid: %w", err)
	}
	r.schemaBytes += len(schemaJSON)
	if r.schemas == nil || r.schemaBytes > maxSchemaCacheBytes {
		r.schemas, r.schemaBytes = map[string]*record.Schema{}, len(schemaJSON)
	}
	r.schemas[record.Alias(schemaJSON)] = schema
	return schema, payload, nil
}

// split returns the JSON of the envelope's two members, or nil if data is no envelope.
func (r *envelopeReader) split(data []byte) (schema, payload []byte) {
	schema, payload, err := r.splitStrict(data)
	if err == nil {
		return schema, payload
	}
	// jx does not take Python's NaN and Infinity, so the members are sought in a copy that has numbers in their place.
	masked := bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("NaN"), []byte("100")), []byte("Infinity"), []byte("10000000"))
	schema, payload, _ = r.splitStrict(masked)
	if schema == nil || payload == nil {
		return nil, nil
	}
	unmasked := func(part []byte) []byte {
		start := cap(masked) - cap(part)
		return data[start : start+len(part)]
	}
	return unmasked(schema), unmasked(payload)
}

// splitStrict gives up at the first other member, so plain JSON pays almost nothing for it.
// It returns an error only if the JSON of the schema or the payload is invalid.
func (r *envelopeReader) splitStrict(data []byte) (schema, payload []byte, _ error) {
	r.tokens.ResetBytes(jsonvalue.TrimByteOrderMark(data))
	defer r.tokens.ResetBytes(nil)
	if r.tokens.Next() != jx.Object {
		return nil, nil, nil
	}
	members, err := r.tokens.ObjIter()
	for err == nil && members.Next() {
		switch string(members.Key()) {
		case "schema":
			schema, err = r.tokens.Raw()
		case "payload":
			payload, err = r.tokens.Raw()
		default:
			return nil, nil, nil
		}
	}
	if err != nil || members.Err() != nil || r.tokens.Next() != jx.Invalid || !errors.Is(r.tokens.Skip(), io.EOF) {
		return nil, nil, err
	}
	return schema, payload, nil
}

func member(v record.Value, name string) record.Value {
	found, _ := v.Get(name)
	return found
}

func compileSchema(declared record.Value) (*record.Schema, error) {
	if declared.IsNull() {
		return nil, nil //nolint:nilnil // nil is the schema of schemaless data
	}
	typeName := member(declared, "type")
	schemaType, known := record.TypeNamed(typeName.Str())
	if !known {
		return nil, fmt.Errorf("%s is not a Connect type", typeName.Describe())
	}
	s := &record.Schema{
		Type:     schemaType,
		Name:     member(declared, "name").Str(),
		Version:  int(member(declared, "version").Int()),
		Optional: member(declared, "optional").Bool(),
	}
	s.Logical = record.LogicalNamed(s.Name)
	var err error
	switch {
	case s.Logical == record.LogicalDecimal:
		s.Scale, err = strconv.Atoi(member(member(declared, "parameters"), "scale").Text())
		if err != nil {
			err = errors.New("a Decimal needs a whole number in parameters.scale")
		}
	case s.Type == record.TypeArray:
		s.Elem, err = compileSchema(member(declared, "items"))
	case s.Type == record.TypeMap:
		s.Elem, err = compileSchema(member(declared, "values"))
	case s.Type == record.TypeStruct:
		s.Fields, err = compileFields(member(declared, "fields"))
	}
	if fallback := member(declared, "default"); err == nil && !fallback.IsNull() {
		s.Default, err = jsonvalue.Conform(fallback, s, false)
	}
	return s, err
}

func compileFields(declared record.Value) ([]record.SchemaField, error) {
	if declared.Kind() != record.KindList {
		return nil, errors.New(`a struct needs a list of "fields"`)
	}
	var fields []record.SchemaField
	seen := map[string]bool{}
	for i, field := range declared.Items() {
		name := member(field, "field")
		if name.Kind() != record.KindString || seen[name.Str()] {
			return nil, record.InItem(i, errors.New(`a struct's field needs a name of its own in "field"`))
		}
		seen[name.Str()] = true
		schema, err := compileSchema(field)
		if err != nil {
			return nil, record.InField(name.Str(), err)
		}
		fields = append(fields, record.SchemaField{Name: name.Str(), Schema: schema})
	}
	return fields, nil
}
