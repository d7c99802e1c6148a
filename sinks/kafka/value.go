package kafka

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// vectorsHeader tells a message's vectors from its other lists. It holds a JSON object with
// each vector's name under its field. Stored topics depend on it; another form needs another name.
const vectorsHeader = "vecsink.vectors"

func (s *sink) fieldOf(v connector.Vector) string { return cmp.Or(v.Name, s.vectorField) }

func (s *sink) describeVectors(vectors []connector.Vector) string {
	var e jx.Encoder
	e.ObjStart()
	for _, v := range vectors {
		e.FieldStart(s.fieldOf(v))
		e.Str(v.Name)
	}
	e.ObjEnd()
	return record.Alias(e.Bytes())
}

// encode writes the fields, and then the vectors.
func (s *sink) encode(doc *connector.Document) ([]byte, error) {
	w := jx.GetWriter()
	defer jx.PutWriter(w)
	w.ObjStart()
	if err := values.WriteMembers(w, doc.Fields); err != nil {
		return nil, err
	}
	for i, v := range doc.Vectors {
		field := s.fieldOf(v)
		if record.Index(doc.Fields, field) >= 0 || slices.ContainsFunc(doc.Vectors[:i], func(other connector.Vector) bool { return s.fieldOf(other) == field }) {
			return nil, record.InField(field, errors.New("a vector would be written over this field; drop or rename it, or set "+vectorFieldKey))
		}
		if len(doc.Fields)+i > 0 {
			w.Comma()
		}
		w.FieldStart(field)
		if err := writeVector(w, v); err != nil {
			return nil, record.InField(field, err)
		}
	}
	w.ObjEnd()
	return bytes.Clone(w.Buf), nil
}

func writeVector(w *jx.Writer, v connector.Vector) error {
	if v.Multi == nil {
		return writeFloats(w, v.Dense)
	}
	w.ArrStart()
	for i, row := range v.Multi {
		if i > 0 {
			w.Comma()
		}
		if err := writeFloats(w, row); err != nil {
			return err
		}
	}
	w.ArrEnd()
	return nil
}

// writeFloats writes the fewest digits that read back as the same float32s.
func writeFloats(w *jx.Writer, floats []float32) error {
	w.ArrStart()
	for i, f := range floats {
		if !record.Float(float64(f)).IsFinite() {
			return record.InItem(i, values.ErrNotFinite)
		}
		if i > 0 {
			w.Comma()
		}
		w.Buf = strconv.AppendFloat(w.Buf, float64(f), 'g', -1, 32)
	}
	w.ArrEnd()
	return nil
}

// decode returns the object that a message holds, or nil for a tombstone. A value that this
// sink cannot have written is an object without fields. The object does not point into m.
func decode(m *record.Message, id string) *connector.Object {
	if m.Value == nil {
		return nil
	}
	decoder := jsonvalue.Decoder{LongNumbers: true}
	value, _ := decoder.Decode(bytes.Clone(m.Value))
	object := &connector.Object{Collection: m.Topic, ID: id, Fields: value.Fields()}
	described, ok := record.LastHeader(m.Headers, vectorsHeader)
	if !ok {
		return object
	}
	names, _ := decoder.Decode(described.Bytes())
	for _, name := range names.Fields() {
		if at := record.Index(object.Fields, name.Name); at >= 0 {
			if vector, err := connector.VectorOf(object.Fields[at].Value); err == nil {
				vector.Name = strings.Clone(name.Value.Str())
				object.Fields = slices.Delete(object.Fields, at, at+1)
				object.Vectors = append(object.Vectors, vector)
			}
		}
	}
	return object
}
