package protocol

import "vecsink/connector"

// EncodeObjects returns the message Objects. One that the store lacks is the zero Object.
func EncodeObjects(objects []connector.Object) []byte {
	var e encoder
	for _, o := range objects {
		start := e.begin(2)
		e.text(1, o.Collection)
		e.text(2, o.Tenant)
		e.text(3, o.ID)
		e.fields(4, o.Fields)
		for _, v := range o.Vectors {
			e.vector(5, v)
		}
		e.end(start)
	}
	return e.finish()
}

// DecodeObjects reads the message Objects, which must never change afterwards.
func DecodeObjects(message []byte) ([]connector.Object, error) {
	d := newDecoder(message)
	objects := repeated(d, message, 2, (*decoder).object)
	return objects, d.err
}

func (d *decoder) object(message []byte) (o connector.Object) {
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			o.Collection = r.text()
		case 2:
			o.Tenant = r.text()
		case 3:
			o.ID = r.text()
		case 4:
			o.Fields = append(o.Fields, d.field(r.bytes))
		case 5:
			o.Vectors = append(o.Vectors, d.vector(r.bytes))
		}
	}
	return o
}

// EncodeQuery returns the message Query.
func EncodeQuery(q connector.Query) []byte {
	var e encoder
	e.text(2, q.Collection)
	e.text(3, q.Tenant)
	e.text(4, q.Text)
	e.vector(5, q.Vector)
	e.uint(6, uint64(q.Limit))
	for _, f := range q.Filters {
		start := e.begin(7)
		e.text(1, f.Field)
		e.text(2, string(f.Operator))
		e.value(3, f.Value)
		e.end(start)
	}
	return e.finish()
}

// DecodeQuery reads the message Query, which must never change afterwards.
func DecodeQuery(message []byte) (q connector.Query, err error) {
	d := newDecoder(message)
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 2:
			q.Collection = r.text()
		case 3:
			q.Tenant = r.text()
		case 4:
			q.Text = r.text()
		case 5:
			q.Vector = d.vector(r.bytes)
		case 6:
			q.Limit = int(r.uint)
		case 7:
			q.Filters = append(q.Filters, d.filter(r.bytes))
		}
	}
	return q, d.err
}

func (d *decoder) filter(message []byte) (f connector.Filter) {
	r := d.read(message)
	for r.next() {
		switch r.field {
		case 1:
			f.Field = r.text()
		case 2:
			f.Operator = connector.Operator(r.text())
		case 3:
			f.Value = d.value(r.bytes)
		}
	}
	return f
}
