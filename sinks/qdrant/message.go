package qdrant

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/internal/objectid"
	"vecsink/record"
)

// The fields of a message for Qdrant's own connector.
const (
	collectionField = "collection_name"
	idField         = "id"
	vectorField     = "vector"
	payloadField    = "payload"
)

const ordinaryAdvice = "for ordinary records, set " + formatKey + "=" + formatRecord

// Map reads the messages of Qdrant's own connector, if the config asks for those.
func (s *sink) Map(doc *connector.Document) error {
	if !s.points {
		return nil
	}
	if doc.Delete {
		return s.mapDelete(doc)
	}
	message := record.Struct(doc.Fields)
	if name, _ := message.Get(collectionField); name.IsNull() {
		return record.InField(collectionField, errors.New("a point needs it; "+ordinaryAdvice))
	}
	for _, f := range doc.Fields {
		if !s.pointsDeclared && !slices.Contains([]string{collectionField, idField, vectorField, payloadField}, f.Name) {
			return record.InField(f.Name, fmt.Errorf("a point has no such field, so it would be lost; to drop it, set %s=%s; %s", formatKey, formatPoint, ordinaryAdvice))
		}
	}
	if err := s.identify(doc, message); err != nil {
		return err
	}
	payload, _ := message.Get(payloadField)
	if !payload.IsNull() && payload.Kind() != record.KindStruct {
		return record.InField(payloadField, fmt.Errorf("%s is not an object", payload.Describe()))
	}
	vectors, _ := message.Get(vectorField)
	var err error
	doc.Vectors, err = readVectors(vectors)
	if err != nil {
		return record.InField(vectorField, err)
	}
	doc.Fields = payload.Fields()
	return nil
}

// mapDelete identifies the point to delete: from the record's earlier value if a filter has retracted it, and
// otherwise from the key.
func (s *sink) mapDelete(doc *connector.Document) error {
	if name, _ := doc.Record.Before.Get(collectionField); !name.IsNull() {
		return s.identify(doc, doc.Record.Before)
	}
	key := doc.Record.Key
	if key.Kind() == record.KindString || key.Kind() == record.KindBytes { // the default key converter leaves JSON as text
		key, _ = new(jsonvalue.Decoder).Decode(key.Bytes())
	}
	if key.Kind() != record.KindStruct {
		return fmt.Errorf(`a point's tombstone has a key such as {"collection_name":"items","id":1}, not %s; %s`, doc.Record.Key.Describe(), ordinaryAdvice)
	}
	if err := s.identify(doc, key); err != nil {
		return fmt.Errorf("the tombstone's key: %w", err)
	}
	return nil
}

func (s *sink) identify(doc *connector.Document, holder record.Value) error {
	doc.Collection = s.onlyCollection
	if doc.Collection == "" {
		name, _ := holder.Get(collectionField)
		if name.Kind() != record.KindString {
			return record.InField(collectionField, fmt.Errorf("%s is not a collection's name", name.Describe()))
		}
		doc.Collection = strings.Clone(name.Str())
	}
	id, _ := holder.Get(idField)
	if parsed, ok := objectid.ParseUUID(id.Str()); ok && id.Kind() == record.KindString {
		doc.ID = parsed
		doc.Name = parsed.String()
	} else if n, ok := unsigned(id); ok {
		doc.Name = strconv.FormatUint(n, 10)
	} else {
		return record.InField(idField, fmt.Errorf("%s is neither a UUID nor a whole number from 0 to 2^64-1; %s", id.Describe(), ordinaryAdvice))
	}
	if doc.ID == uuid.Nil {
		doc.ID = record.NameUUID([]byte(doc.Name))
	}
	return nil
}

func unsigned(v record.Value) (uint64, bool) {
	if v.Kind() == record.KindInt {
		return uint64(v.Int()), v.Int() >= 0
	}
	exact, ok := v.Exact()
	if !ok || !exact.IsInt() || !exact.Num().IsUint64() {
		return 0, false
	}
	return exact.Num().Uint64(), true
}

func readVectors(v record.Value) ([]connector.Vector, error) {
	if v.IsNull() {
		return nil, nil
	}
	if v.Kind() != record.KindStruct {
		vector, err := readList(v)
		return []connector.Vector{vector}, err
	}
	var vectors []connector.Vector
	for _, f := range v.Fields() {
		read := readList
		if f.Value.Kind() == record.KindStruct {
			read = readSparse
		} else if f.Value.IsNull() { // as an optional field of a schema
			continue
		}
		vector, err := read(f.Value)
		if err != nil {
			return nil, record.InField(f.Name, err)
		}
		vector.Name = f.Name
		vectors = append(vectors, vector)
	}
	return vectors, nil
}

func readList(v record.Value) (connector.Vector, error) {
	vector, err := connector.VectorOf(v)
	if err == nil && vector.Dimensions() == 0 {
		err = errors.New("the vector is empty; leave it out instead")
	}
	return vector, err
}

// readSparse sorts by index, as Qdrant does.
func readSparse(v record.Value) (connector.Vector, error) {
	indices, _ := v.Get("indices")
	list, _ := v.Get("values")
	values, err := readList(list)
	if err != nil {
		return values, record.InField("values", err)
	}
	if indices.Kind() != record.KindList || values.Dense == nil || indices.Len() != len(values.Dense) {
		return values, errors.New("a sparse vector has the lists indices and values, with as many numbers in each")
	}
	type element struct {
		index uint32
		value float32
	}
	elements := make([]element, indices.Len())
	for i, item := range indices.Items() {
		n, ok := unsigned(item)
		if !ok || n > math.MaxUint32 {
			return values, record.InField("indices", record.InItem(i, fmt.Errorf("%s is not a whole number from 0 to 2^32-1", item.Describe())))
		}
		elements[i] = element{uint32(n), values.Dense[i]}
	}
	slices.SortFunc(elements, func(a, b element) int { return cmp.Compare(a.index, b.index) })
	sparse := &connector.SparseVector{Indices: make([]uint32, len(elements)), Values: make([]float32, len(elements))}
	for i, e := range elements {
		if i > 0 && e.index == elements[i-1].index {
			return values, record.InField("indices", fmt.Errorf("%d is listed twice", e.index))
		}
		sparse.Indices[i], sparse.Values[i] = e.index, e.value
	}
	return connector.Vector{Sparse: sparse}, nil
}
