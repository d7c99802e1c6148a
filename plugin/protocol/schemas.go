package protocol

import (
	"google.golang.org/protobuf/encoding/protowire"

	"vecsink/record"
)

// schemasField is where each outermost message lists its schemas. Values refer to them by number, so
// a schema is sent once for a whole batch, and may refer to itself.
const schemasField protowire.Number = 1

// schemaNumber returns the schema's number, or 0 for nil.
func (e *encoder) schemaNumber(s *record.Schema) uint64 {
	if s == nil {
		return 0
	}
	number := e.numbers[s]
	if number == 0 {
		if e.numbers == nil {
			e.numbers = map[*record.Schema]uint64{}
		}
		e.schemas = append(e.schemas, s)
		number = uint64(len(e.schemas))
		e.numbers[s] = number
	}
	return number
}

// finish ends an outermost message with its schemas, and returns it.
func (e *encoder) finish() []byte {
	for written := 0; written < len(e.schemas); written++ { //nolint:intrange // The list grows: a schema adds those that it refers to.
		e.schema(e.schemas[written])
	}
	return e.buf
}

func (e *encoder) schema(s *record.Schema) {
	start := e.begin(schemasField)
	e.uint(1, uint64(s.Type))
	e.uint(2, uint64(s.Logical))
	e.text(3, s.Name)
	e.sint(4, int64(s.Version))
	e.bool(5, s.Optional)
	e.value(6, s.Default)
	e.sint(7, int64(s.Scale))
	e.uint(8, e.schemaNumber(s.Elem))
	for _, f := range s.Fields {
		member := e.begin(9)
		e.text(1, f.Name)
		e.uint(2, e.schemaNumber(f.Schema))
		e.end(member)
	}
	e.end(start)
}

// newDecoder returns a decoder that has read the schemas of an outermost message.
func newDecoder(message []byte) *decoder {
	d := new(decoder)
	encoded := repeated(d, message, schemasField, func(_ *decoder, schema []byte) []byte { return schema })
	d.schemas = make([]record.Schema, len(encoded))
	for i := range encoded {
		d.schemas[i] = d.schema(encoded[i])
	}
	return d
}

func (d *decoder) schemaNumbered(number uint64) *record.Schema {
	switch {
	case number == 0:
		return nil
	case number > uint64(len(d.schemas)):
		d.err = errMalformed
		return nil
	default:
		return &d.schemas[number-1]
	}
}

// schema leaves a type or logical type unset if it is newer than this version.
func (d *decoder) schema(message []byte) (s record.Schema) {
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			if r.uint <= uint64(record.TypeStruct) {
				s.Type = record.Type(r.uint)
			}
		case 2:
			if r.uint <= uint64(record.LogicalUUID) {
				s.Logical = record.Logical(r.uint)
			}
		case 3:
			s.Name = r.text()
		case 4:
			s.Version = int(r.sint())
		case 5:
			s.Optional = r.bool()
		case 6:
			s.Default = d.value(r.bytes)
		case 7:
			s.Scale = int(r.sint())
		case 8:
			s.Elem = d.schemaNumbered(r.uint)
		case 9:
			s.Fields = append(s.Fields, d.schemaField(r.bytes))
		}
	}
	return s
}

func (d *decoder) schemaField(message []byte) (f record.SchemaField) {
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			f.Name = r.text()
		case 2:
			f.Schema = d.schemaNumbered(r.uint)
		}
	}
	return f
}
