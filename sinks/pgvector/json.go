package pgvector

import (
	"bytes"
	"errors"

	"github.com/go-faster/jx"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

var (
	// jsonTextSchema marks text that is written as it is: a json column keeps its spelling,
	// and JSON's null is not SQL's.
	jsonTextSchema = &record.Schema{Type: record.TypeString, Name: values.JSONType, Optional: true}
	// plainTextSchema marks text that is known not to be JSON.
	plainTextSchema = &record.Schema{Type: record.TypeString, Optional: true}

	errJSONOrText = errors.New("without a schema it may be JSON or a string; have the source send schemas, or make the column text")
)

func isJSONText(v record.Value) bool {
	return v.Kind() == record.KindString && values.TypeName(v) == values.JSONType
}

// fitJSON parses text as JSON where it can, because that is how a source's JSON column arrives.
func fitJSON(_ *column, v record.Value) (record.Value, error) {
	parsed, embedded := values.EmbeddedJSON(v)
	switch kind := parsed.Kind(); {
	case !embedded && isJSONText(v):
		return v, errors.New("it is not the JSON that its schema declares")
	case !embedded, isJSONText(v):
	case kind == record.KindStruct, kind == record.KindList, kind == record.KindString:
		v = v.WithSchema(jsonTextSchema)
	default:
		return v, errJSONOrText
	}
	w := jx.GetWriter()
	defer jx.PutWriter(w)
	if err := values.WriteJSON(w, parsed); err != nil {
		return v, err
	}
	if bytes.Contains(w.Buf, []byte(`\u0000`)) && bytes.Contains(bytes.ReplaceAll(w.Buf, []byte(`\\`), nil), []byte(`\u0000`)) {
		return v, errNUL
	}
	return v, nil
}

func putJSON(b []byte, v record.Value) []byte {
	if isJSONText(v) {
		return append(b, jsonvalue.TrimByteOrderMark(v.Bytes())...)
	}
	w := jx.Writer{Buf: b}
	_ = values.WriteJSON(&w, v) // fitJSON has tried it
	return w.Buf
}

// jsonValue returns the value in a JSON column, in a form that fitJSON would store unchanged.
func jsonValue(v record.Value) record.Value {
	if isJSONText(v) {
		v, _ = values.EmbeddedJSON(v)
	}
	if v.Kind() == record.KindString {
		return v.WithSchema(plainTextSchema)
	}
	return v
}
