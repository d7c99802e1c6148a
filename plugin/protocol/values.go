package protocol

import (
	"encoding/binary"
	"math"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"vecsink/record"
)

// The fields of the message Value.
const (
	valueBoolean protowire.Number = iota + 1
	valueInteger
	valueNumber
	valueDecimal
	valueText
	valueBinary
	valueDate
	valueTime
	valueTimestamp
	valueStruct
	valueList
	valueFloats
	valueDoubles
	valueJSONNumbers
	valueSchema
	valueLiteral
)

func (e *encoder) value(field protowire.Number, v record.Value) {
	start := e.begin(field)
	switch v.Kind() {
	case record.KindBool:
		e.presentUint(valueBoolean, protowire.EncodeBool(v.Bool()))
	case record.KindInt:
		e.presentUint(valueInteger, protowire.EncodeZigZag(v.Int()))
	case record.KindFloat:
		e.tag(valueNumber, protowire.Fixed64Type)
		e.buf = binary.LittleEndian.AppendUint64(e.buf, math.Float64bits(v.Float()))
		if v.HasLiteral() {
			e.text(valueLiteral, v.Literal())
		}
	case record.KindDecimal:
		e.presentText(valueDecimal, v.Str())
	case record.KindString:
		e.presentText(valueText, v.Str())
	case record.KindBytes:
		e.presentText(valueBinary, v.Str())
	case record.KindDate:
		e.presentUint(valueDate, protowire.EncodeZigZag(v.Ticks()))
	case record.KindTime:
		e.presentUint(valueTime, protowire.EncodeZigZag(int64(v.SinceMidnight())))
	case record.KindTimestamp:
		e.timestamp(valueTimestamp, v.Instant())
	case record.KindStruct:
		members := e.begin(valueStruct)
		e.fields(1, v.Fields())
		e.end(members)
	case record.KindList:
		e.list(v)
	}
	e.uint(valueSchema, e.schemaNumber(v.Schema()))
	e.end(start)
}

func (e *encoder) list(v record.Value) {
	if text := v.NumberText(); text != nil {
		e.presentText(valueJSONNumbers, record.Alias(text))
		return
	}
	floats, areFloats := v.Float32s()
	doubles, areDoubles := v.Float64s()
	var start int
	switch {
	case areFloats:
		start = e.begin(valueFloats)
		pack(e, 1, floats)
	case areDoubles:
		start = e.begin(valueDoubles)
		pack(e, 1, doubles)
	default:
		start = e.begin(valueList)
		for _, item := range v.Items() {
			e.value(1, item)
		}
	}
	e.end(start)
}

// maxDepth bounds the recursion on a malformed message. It is well above what a record may have.
const maxDepth = 1000

func (d *decoder) value(message []byte) record.Value {
	if d.depth == maxDepth {
		d.err = errMalformed
	}
	d.depth++
	var v record.Value
	var schema *record.Schema
	var literal string
	r := d.read(message)
	for r.next() {
		switch r.field {
		case valueBoolean:
			v = record.Bool(r.bool())
		case valueInteger:
			v = record.Int(r.sint())
		case valueNumber:
			var bits [8]byte
			copy(bits[:], r.bytes)
			v = record.Float(math.Float64frombits(binary.LittleEndian.Uint64(bits[:])))
		case valueDecimal:
			v = record.Decimal(r.text())
		case valueText:
			v = record.String(r.text())
		case valueBinary:
			v = record.Bytes(r.bytes)
		case valueDate:
			v = record.Date(int32(r.sint()))
		case valueTime:
			v = record.Time(time.Duration(r.sint()))
		case valueTimestamp:
			v = record.Timestamp(d.timestamp(r.bytes))
		case valueStruct:
			v = record.Struct(repeated(d, r.bytes, 1, (*decoder).field))
		case valueList:
			v = record.List(repeated(d, r.bytes, 1, (*decoder).value))
		case valueFloats:
			v = record.Float32s(numbers[float32](d, r.bytes))
		case valueDoubles:
			v = record.Float64s(numbers[float64](d, r.bytes))
		case valueJSONNumbers:
			v = record.List(nil)
			if len(r.bytes) > 0 {
				v = record.NumberList(r.bytes, nil)
			}
		case valueSchema:
			schema = d.schemaNumbered(r.uint)
		case valueLiteral:
			literal = r.text()
		}
	}
	if literal != "" && v.Kind() == record.KindFloat {
		v = record.Number(literal)
	}
	d.depth--
	return v.WithSchema(schema)
}

// repeated decodes each occurrence of one field of a message.
func repeated[T any](d *decoder, message []byte, field protowire.Number, decode func(*decoder, []byte) T) []T {
	items := sliceFor[T](d, message, field)
	r := d.read(message)
	for r.next() {
		if r.field == field {
			items = append(items, decode(d, r.bytes))
		}
	}
	return items
}

// numbers decodes the message Floats or Doubles.
func numbers[T fixed](d *decoder, message []byte) (items []T) {
	r := d.read(message)
	for r.next() {
		if r.field == 1 {
			items = unpack(&r, items)
		}
	}
	return items
}

func (e *encoder) fields(field protowire.Number, fields []record.Field) {
	for i := range fields {
		e.field(field, fields[i].Name, fields[i].Value)
	}
}

func (e *encoder) field(field protowire.Number, name string, v record.Value) {
	start := e.begin(field)
	e.text(1, name)
	e.value(2, v)
	e.end(start)
}

func (d *decoder) field(message []byte) (f record.Field) {
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			f.Name = r.text()
		case 2:
			f.Value = d.value(r.bytes)
		}
	}
	return f
}

func (e *encoder) timestamp(field protowire.Number, t time.Time) {
	start := e.begin(field)
	e.sint(1, t.Unix())
	e.uint(2, uint64(t.Nanosecond()))
	e.end(start)
}

func (d *decoder) timestamp(message []byte) time.Time {
	var seconds, nanos int64
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			seconds = r.sint()
		case 2:
			nanos = int64(uint32(r.uint))
		}
	}
	return time.Unix(seconds, nanos).UTC()
}
