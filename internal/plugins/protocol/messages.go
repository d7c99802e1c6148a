package protocol

import (
	"context"
	"errors"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowcodec"
	"vecsink/record"
)

// A Method is one of the sink's.
type Method uint8

// The methods. Scan starts a scan and Next gets its next page.
const (
	Open Method = iota + 1
	Prepare
	Write
	Read
	Property
	Preview
	Layout
	Search
	Scan
	Next
)

// A Request has the arguments of every method. Each uses some.
type Request struct {
	Method Method
	Docs   []*connector.Document // not prepared yet, whatever the method
	Query  connector.Query       // also names the collection, the tenant and, in Text, a field
	Cursor int                   // the scan
	// Numbers, for Prepare, are what the plugin keeps Docs under. For Write they stand in for Docs.
	Numbers []int64
	// Bytes is the size of a request that was received.
	Bytes int

	// For Open.
	Config    []record.Field
	Connector string
	DryRun    bool
}

// A Reply has the results of every method.
type Reply struct {
	Err        error
	Failed     []error     // for each document, or empty if none failed
	Placements []Placement // for each document
	Objects    []*connector.Object
	Scores     []float64 // of the objects
	Columns    []connector.Column
	Cursor     int // 0 once the scan has ended
	// Forgotten says that a Write by Numbers did nothing, and needs the documents themselves.
	Forgotten bool
}

func (r *Request) code(c *rowcodec.Coder) {
	rowcodec.CodeInt(c, &r.Method)
	rowcodec.CodeList(c, &r.Docs, pointerTo(codeDocument))
	codeQuery(c, &r.Query)
	rowcodec.CodeInt(c, &r.Cursor)
	rowcodec.CodeList(c, &r.Numbers, rowcodec.CodeInt[int64])
	rowcodec.CodeList(c, &r.Config, (*rowcodec.Coder).Field)
	c.String(&r.Connector)
	c.Bool(&r.DryRun)
}

func (r *Reply) code(c *rowcodec.Coder) {
	codeError(c, &r.Err)
	rowcodec.CodeList(c, &r.Failed, codeError)
	rowcodec.CodeList(c, &r.Placements, codePlacement)
	rowcodec.CodeList(c, &r.Objects, pointerTo(codeObject))
	rowcodec.CodeList(c, &r.Scores, (*rowcodec.Coder).Float64)
	rowcodec.CodeList(c, &r.Columns, func(c *rowcodec.Coder, column *connector.Column) {
		c.String(&column.Name)
		c.String(&column.Type)
	})
	rowcodec.CodeInt(c, &r.Cursor)
	c.Bool(&r.Forgotten)
}

func pointerTo[T any](code func(*rowcodec.Coder, *T)) func(*rowcodec.Coder, **T) {
	return func(c *rowcodec.Coder, pointer **T) { rowcodec.CodePointer(c, pointer, code) }
}

// A Placement is what Prepare sets in a document, for the task.
type Placement struct {
	Collection, Name string
	Barrier, Append  bool
}

func codePlacement(c *rowcodec.Coder, d *Placement) {
	c.String(&d.Collection)
	c.String(&d.Name)
	c.Bool(&d.Barrier)
	c.Bool(&d.Append)
}

func codeDocument(c *rowcodec.Coder, d *connector.Document) {
	c.String(&d.Collection)
	c.String(&d.Name)
	c.Bool(&d.Barrier)
	c.Bool(&d.Append)
	c.String(&d.Tenant)
	id := d.ID[:]
	c.Bytes(&id)
	if c.Reading() {
		copy(d.ID[:], id)
	}
	c.String(&d.IDField)
	c.Value(&d.Key)
	rowcodec.CodePointer(c, &d.Record, codeRecord)
	rowcodec.CodeInt(c, &d.Chunk)
	c.Bool(&d.Delete)
	c.Bool(&d.Repair)
	rowcodec.CodeList(c, &d.Fields, (*rowcodec.Coder).Field)
	rowcodec.CodeList(c, &d.Vectors, codeVector)
	c.Uint(new(uint64)) // two empty lists, which this version of the protocol has here
	c.Uint(new(uint64))
}

// codeRecord leaves out the bytes of the value, which would double the message.
func codeRecord(c *rowcodec.Coder, r *record.Record) {
	c.String(&r.Topic)
	c.Time(&r.Timestamp)
	c.Value(&r.Key)
	rowcodec.CodeList(c, &r.Headers, func(c *rowcodec.Coder, h *record.Header) {
		c.String(&h.Key)
		c.Value(&h.Value)
	})
	rowcodec.CodePointer(c, &r.Origin, func(c *rowcodec.Coder, m *record.Message) {
		c.String(&m.Topic)
		rowcodec.CodeInt(c, &m.Partition)
		rowcodec.CodeInt(c, &m.Offset)
		c.Time(&m.Timestamp)
		c.Bytes(&m.Key)
	})
}

func codeVector(c *rowcodec.Coder, v *connector.Vector) {
	c.String(&v.Name)
	rowcodec.CodeFloats(c, &v.Dense)
	rowcodec.CodeList(c, &v.Multi, rowcodec.CodeFloats[float32])
	rowcodec.CodePointer(c, &v.Sparse, func(c *rowcodec.Coder, sparse *connector.SparseVector) {
		rowcodec.CodeList(c, &sparse.Indices, rowcodec.CodeInt[uint32])
		rowcodec.CodeFloats(c, &sparse.Values)
	})
}

func codeObject(c *rowcodec.Coder, o *connector.Object) {
	c.String(&o.Collection)
	c.String(&o.Tenant)
	c.String(&o.ID)
	rowcodec.CodeList(c, &o.Fields, (*rowcodec.Coder).Field)
	rowcodec.CodeList(c, &o.Vectors, codeVector)
}

func codeQuery(c *rowcodec.Coder, q *connector.Query) {
	c.String(&q.Collection)
	c.String(&q.Tenant)
	c.String(&q.Text)
	codeVector(c, &q.Vector)
	rowcodec.CodeInt(c, &q.Limit)
	rowcodec.CodeList(c, &q.Filters, func(c *rowcodec.Coder, f *connector.Filter) {
		c.String(&f.Field)
		c.String((*string)(&f.Operator))
		c.Value(&f.Value)
	})
}

// known are the errors that a task asks for by name. Their positions are on the wire.
var known = []error{context.DeadlineExceeded, connector.ErrDimensions, errors.ErrUnsupported}

// A remoteError is the text of one in the other process, and those of known that it wrapped.
type remoteError struct {
	text    string
	wrapped []error
}

func (e *remoteError) Error() string   { return e.text }
func (e *remoteError) Unwrap() []error { return e.wrapped }

func codeError(c *rowcodec.Coder, err *error) {
	if present := *err != nil; !c.Bool(&present) {
		return
	}
	var remote remoteError
	if !c.Reading() {
		remote.text = (*err).Error()
	}
	class, wait := connector.ClassOf(*err, connector.Transient), connector.WaitOf(*err)
	c.String(&remote.text)
	rowcodec.CodeInt(c, &class)
	rowcodec.CodeInt(c, &wait)
	settled := connector.IsSettled(*err)
	c.Bool(&settled)
	for _, cause := range known {
		if wraps := errors.Is(*err, cause); c.Bool(&wraps) {
			remote.wrapped = append(remote.wrapped, cause)
		}
	}
	if c.Reading() {
		*err = class.Mark(connector.After(wait, &remote))
		if settled {
			*err = connector.Settled(*err)
		}
	}
}
