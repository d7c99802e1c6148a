package weaviate

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"

	pb "github.com/weaviate/weaviate/grpc/generated/protocol/v1"
	"google.golang.org/protobuf/encoding/protowire"

	"vecsink/connector"
	"vecsink/record"
)

// Field numbers of Weaviate's batch messages and of google.protobuf.Struct.
const (
	requestObjects = 1
	requestLevel   = 2

	objectUUID       = 1
	objectProperties = 3
	objectCollection = 4
	objectTenant     = 5
	objectVector     = 6
	objectVectors    = 23

	propertiesStruct = 1

	vectorsName  = 1
	vectorsBytes = 3
	vectorsType  = 4

	structFields = 1
	entryKey     = 1
	entryValue   = 2
	listValues   = 1

	valueNull   = 1
	valueNumber = 2
	valueString = 3
	valueBool   = 4
	valueStruct = 5
	valueList   = 6
)

// A wire encodes objects as protobuf directly. Building the generated messages first would cost several
// allocations for each property.
type wire struct{ buf []byte }

// encodeRequest returns a BatchObjectsRequest, valid until the next call.
func (w *wire) encodeRequest(objects []*object, level pb.ConsistencyLevel) []byte {
	w.buf = w.buf[:0]
	w.varint(requestLevel, uint64(level))
	for i, o := range objects {
		start := w.open(requestObjects)
		w.object(o)
		w.close(start)
		if i == 0 { // the others are probably alike, and growing by steps would copy the request several times
			const maxGuess = 4 << 20
			w.buf = slices.Grow(w.buf, min(len(w.buf)*len(objects), maxGuess))
		}
	}
	return w.buf
}

func (w *wire) object(o *object) {
	id := w.open(objectUUID)
	for i, part := range [...][]byte{o.id[:4], o.id[4:6], o.id[6:8], o.id[8:10], o.id[10:]} {
		if i > 0 {
			w.buf = append(w.buf, '-')
		}
		w.buf = hex.AppendEncode(w.buf, part)
	}
	w.close(id)
	w.text(objectCollection, o.collection)
	if o.tenant != "" {
		w.text(objectTenant, o.tenant)
	}
	properties := w.open(objectProperties)
	w.fields(propertiesStruct, o.properties)
	w.close(properties)
	for _, v := range o.vectors {
		w.vector(v)
	}
}

func (w *wire) vector(v connector.Vector) {
	if v.Name == "" {
		w.floats(objectVector, v.Dense)
		return
	}
	named := w.open(objectVectors)
	w.text(vectorsName, v.Name)
	if v.Multi == nil {
		w.varint(vectorsType, uint64(pb.Vectors_VECTOR_TYPE_SINGLE_FP32))
		w.floats(vectorsBytes, v.Dense)
	} else {
		w.varint(vectorsType, uint64(pb.Vectors_VECTOR_TYPE_MULTI_FP32))
		rows := w.open(vectorsBytes)
		w.buf = binary.LittleEndian.AppendUint16(w.buf, uint16(v.Dimensions()))
		for _, row := range v.Multi {
			w.appendFloats(row)
		}
		w.close(rows)
	}
	w.close(named)
}

func (w *wire) floats(number protowire.Number, floats []float32) {
	w.buf = protowire.AppendVarint(w.tag(number, protowire.BytesType), uint64(4*len(floats)))
	w.appendFloats(floats)
}

func (w *wire) appendFloats(floats []float32) {
	buf := slices.Grow(w.buf, 4*len(floats))
	for _, f := range floats {
		buf = binary.LittleEndian.AppendUint32(buf, math.Float32bits(f))
	}
	w.buf = buf
}

func (w *wire) fields(number protowire.Number, fields []record.Field) {
	start := w.open(number)
	for i := range fields {
		entry := w.open(structFields)
		w.text(entryKey, fields[i].Name)
		w.value(entryValue, &fields[i].Value)
		w.close(entry)
	}
	w.close(start)
}

// value writes a shaped value.
func (w *wire) value(number protowire.Number, v *record.Value) {
	start := w.open(number)
	switch v.Kind() {
	case record.KindNull:
		w.varint(valueNull, 0)
	case record.KindString:
		w.text(valueString, v.Str())
	case record.KindBool:
		w.varint(valueBool, protowire.EncodeBool(v.Bool()))
	case record.KindStruct:
		w.fields(valueStruct, v.Fields())
	case record.KindList:
		list := w.open(valueList)
		items := v.Items()
		for i := range items {
			w.value(listValues, &items[i])
		}
		w.close(list)
	default:
		w.buf = protowire.AppendFixed64(w.tag(valueNumber, protowire.Fixed64Type), math.Float64bits(v.Float()))
	}
	w.close(start)
}

func (w *wire) text(number protowire.Number, s string) {
	w.buf = append(binary.AppendUvarint(w.tag(number, protowire.BytesType), uint64(len(s))), s...)
}

func (w *wire) varint(number protowire.Number, n uint64) {
	w.buf = protowire.AppendVarint(w.tag(number, protowire.VarintType), n)
}

// tag returns the buffer with a field's tag appended. All numbers here fit two bytes.
func (w *wire) tag(number protowire.Number, kind protowire.Type) []byte {
	if number < 16 {
		return append(w.buf, byte(number)<<3|byte(kind))
	}
	return append(w.buf, byte(number)<<3|byte(kind)|0x80, byte(number>>4))
}

// open begins a field whose length is not known yet, with one byte of room for it.
func (w *wire) open(number protowire.Number) (start int) {
	w.buf = append(w.tag(number, protowire.BytesType), 0)
	return len(w.buf)
}

// close fills in the length.
func (w *wire) close(start int) {
	w.buf[start-1] = byte(len(w.buf) - start)
	if len(w.buf)-start >= 0x80 {
		w.widen(start)
	}
}

// widen moves a field's content to make room for a length of several bytes.
func (w *wire) widen(start int) {
	length := uint64(len(w.buf) - start)
	extra := protowire.SizeVarint(length) - 1
	w.buf = append(w.buf, make([]byte, extra)...)
	copy(w.buf[start+extra:], w.buf[start:])
	binary.PutUvarint(w.buf[start-1:], length)
}
