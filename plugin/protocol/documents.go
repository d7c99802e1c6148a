package protocol

import (
	"google.golang.org/protobuf/encoding/protowire"

	"vecsink/connector"
	"vecsink/record"
)

// AppendDocuments appends the message Documents to buf.
func AppendDocuments(buf []byte, docs []*connector.Document) []byte {
	e := encoder{buf: buf}
	for _, doc := range docs {
		e.document(2, doc)
	}
	return e.finish()
}

// DecodeDocuments reads the message Documents, which must never change afterwards.
func DecodeDocuments(message []byte) ([]*connector.Document, error) {
	d := newDecoder(message)
	docs := repeated(d, message, 2, (*decoder).document)
	return docs, d.err
}

func (e *encoder) document(field protowire.Number, doc *connector.Document) {
	start := e.begin(field)
	e.text(1, doc.Collection)
	e.text(2, doc.Tenant)
	e.text(3, record.Alias(doc.ID[:]))
	e.fields(4, doc.Fields)
	for _, v := range doc.Vectors {
		e.vector(5, v)
	}
	e.bool(6, doc.Delete)
	e.bool(7, doc.Repair)
	if doc.Record != nil {
		e.record(8, doc.Record)
	}
	e.value(9, doc.Key)
	e.text(10, doc.IDField)
	for _, name := range doc.NullVectors {
		e.presentText(11, name)
	}
	e.uint(12, uint64(doc.Chunk))
	e.bool(13, doc.Positional)
	e.text(14, doc.Name)
	e.bool(15, doc.Barrier)
	e.bool(16, doc.Append)
	e.bool(17, doc.Lingers)
	e.end(start)
}

func (d *decoder) document(message []byte) *connector.Document {
	doc := &connector.Document{Fields: sliceFor[record.Field](d, message, 4)}
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			doc.Collection = r.text()
		case 2:
			doc.Tenant = r.text()
		case 3:
			copy(doc.ID[:], r.bytes)
		case 4:
			doc.Fields = append(doc.Fields, d.field(r.bytes))
		case 5:
			doc.Vectors = append(doc.Vectors, d.vector(r.bytes))
		case 6:
			doc.Delete = r.bool()
		case 7:
			doc.Repair = r.bool()
		case 8:
			doc.Record = d.record(r.bytes)
		case 9:
			doc.Key = d.value(r.bytes)
		case 10:
			doc.IDField = r.text()
		case 11:
			doc.NullVectors = append(doc.NullVectors, r.text())
		case 12:
			doc.Chunk = int(r.uint)
		case 13:
			doc.Positional = r.bool()
		case 14:
			doc.Name = r.text()
		case 15:
			doc.Barrier = r.bool()
		case 16:
			doc.Append = r.bool()
		case 17:
			doc.Lingers = r.bool()
		}
	}
	return doc
}

func (e *encoder) record(field protowire.Number, r *record.Record) {
	start := e.begin(field)
	e.text(1, r.Topic)
	if !r.Timestamp.IsZero() {
		e.timestamp(2, r.Timestamp)
	}
	e.value(3, r.Key)
	for _, h := range r.Headers {
		e.field(4, h.Key, h.Value)
	}
	if r.Origin != nil {
		e.origin(5, r.Origin)
	}
	e.end(start)
}

func (d *decoder) record(message []byte) *record.Record {
	rec := new(record.Record)
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			rec.Topic = r.text()
		case 2:
			rec.Timestamp = d.timestamp(r.bytes)
		case 3:
			rec.Key = d.value(r.bytes)
		case 4:
			header := d.field(r.bytes)
			rec.Headers = append(rec.Headers, record.Header{Key: header.Name, Value: header.Value})
		case 5:
			rec.Origin = d.origin(r.bytes)
		}
	}
	return rec
}

// origin leaves out the bytes of the value, which would double the message.
func (e *encoder) origin(field protowire.Number, m *record.Message) {
	start := e.begin(field)
	e.text(1, m.Topic)
	e.sint(2, int64(m.Partition))
	e.sint(3, m.Offset)
	if !m.Timestamp.IsZero() {
		e.timestamp(4, m.Timestamp)
	}
	if m.Key != nil {
		e.presentText(5, record.Alias(m.Key))
	}
	e.end(start)
}

func (d *decoder) origin(message []byte) *record.Message {
	m := new(record.Message)
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			m.Topic = r.text()
		case 2:
			m.Partition = int32(r.sint())
		case 3:
			m.Offset = r.sint()
		case 4:
			m.Timestamp = d.timestamp(r.bytes)
		case 5:
			m.Key = r.bytes
		}
	}
	return m
}

func (e *encoder) vector(field protowire.Number, v connector.Vector) {
	start := e.begin(field)
	e.text(1, v.Name)
	pack(e, 2, v.Dense)
	for _, items := range v.Multi {
		row := e.begin(3)
		pack(e, 1, items)
		e.end(row)
	}
	if v.Sparse != nil {
		sparse := e.begin(4)
		pack(e, 1, v.Sparse.Indices)
		pack(e, 2, v.Sparse.Values)
		e.end(sparse)
	}
	e.end(start)
}

func (d *decoder) vector(message []byte) (v connector.Vector) {
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			v.Name = r.text()
		case 2:
			v.Dense = unpack(&r, v.Dense)
		case 3:
			v.Multi = append(v.Multi, numbers[float32](d, r.bytes))
		case 4:
			v.Sparse = d.sparseVector(r.bytes)
		}
	}
	return v
}

func (d *decoder) sparseVector(message []byte) *connector.SparseVector {
	v := new(connector.SparseVector)
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			v.Indices = unpack(&r, v.Indices)
		case 2:
			v.Values = unpack(&r, v.Values)
		}
	}
	return v
}
