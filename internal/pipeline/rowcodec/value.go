package rowcodec

import (
	"math"
	"time"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// Field codes a name and a value.
func (c *Coder) Field(f *record.Field) {
	c.String(&f.Name)
	c.Value(&f.Value)
}

// enter bounds the recursion on garbled data. Schemas that refer to each other can run deep.
func (c *Coder) enter() bool {
	const maxDepth = 100_000
	c.depth++
	if c.reading && c.depth > maxDepth {
		c.fail()
	}
	return c.err == nil
}

// Value codes any value.
func (c *Coder) Value(v *record.Value) {
	if !c.enter() {
		return
	}
	own, kind, schema := *v, v.Kind(), v.Schema() // others may be reading *v, so only a reader assigns to it
	CodeInt(c, &kind)
	switch kind {
	case record.KindNull:
		own = record.Value{}
	case record.KindString, record.KindBytes, record.KindDecimal:
		own = c.text(kind, own)
	case record.KindStruct:
		fields := own.Fields()
		CodeList(c, &fields, (*Coder).Field)
		own = record.Struct(fields)
	case record.KindList:
		own = c.list(own)
	case record.KindFloat:
		own = c.float(own)
	case record.KindBool, record.KindInt, record.KindDate, record.KindTime, record.KindTimestamp:
		own = c.scalar(kind, own)
	default:
		c.fail()
		own = record.Value{}
	}
	c.schema(&schema)
	if c.reading {
		*v = own.WithSchema(schema)
	}
	c.depth--
}

func (c *Coder) text(kind record.Kind, v record.Value) record.Value {
	text := v.Str()
	c.String(&text)
	switch kind {
	case record.KindBytes:
		return record.Bytes(record.String(text).Bytes())
	case record.KindDecimal:
		return record.Decimal(text)
	default:
		return record.String(text)
	}
}

// float codes the bits, and then the source's spelling, which is empty if there was none.
func (c *Coder) float(v record.Value) record.Value {
	bits, literal := math.Float64bits(v.Float()), ""
	if v.HasLiteral() {
		literal = v.Literal()
	}
	c.Uint(&bits)
	c.String(&literal)
	if c.reading && literal != "" {
		return record.Number(literal)
	}
	return record.Float(math.Float64frombits(bits))
}

// scalar codes two numbers. The second is a timestamp's nanoseconds, and else 0.
func (c *Coder) scalar(kind record.Kind, v record.Value) record.Value {
	const secondsPerDay = 24 * 60 * 60
	var n uint64
	var nanos int32
	switch v.Kind() {
	case record.KindBool:
		if v.Bool() {
			n = 1
		}
	case record.KindDate:
		n = uint64(v.Ticks() * secondsPerDay)
	case record.KindTime:
		n = uint64(v.SinceMidnight())
	case record.KindTimestamp:
		n, nanos = uint64(v.Instant().Unix()), int32(v.Instant().Nanosecond())
	default:
		n = uint64(v.Int())
	}
	c.Uint(&n)
	CodeInt(c, &nanos)
	switch kind {
	case record.KindBool:
		return record.Bool(n != 0)
	case record.KindDate:
		return record.Date(int32(int64(n) / secondsPerDay))
	case record.KindTime:
		return record.Time(time.Duration(n))
	case record.KindTimestamp:
		return record.Timestamp(time.Unix(int64(n), int64(nanos)))
	default:
		return record.Int(int64(n))
	}
}

// The forms of a list.
const (
	listOfValues uint8 = iota
	listOfFloat32s
	listOfFloat64s
	listOfLiterals
)

func (c *Coder) list(v record.Value) record.Value {
	narrow, isNarrow := v.Float32s()
	wide, isWide := v.Float64s()
	form := listOfValues
	switch {
	case isNarrow:
		form = listOfFloat32s
	case isWide:
		form = listOfFloat64s
	case v.IsPacked():
		form = listOfLiterals
	}
	CodeInt(c, &form)
	switch form {
	case listOfFloat32s:
		CodeFloats(c, &narrow)
		return record.Float32s(narrow)
	case listOfFloat64s:
		CodeFloats(c, &wide)
		return record.Float64s(wide)
	case listOfLiterals:
		text := "[" + record.Alias(v.NumberText()) + "]"
		c.String(&text)
		if c.reading {
			v = record.Value{}
			if text != "" {
				v, _ = jsonvalue.NumberList(record.String(text).Bytes())
			}
		}
		return v
	default:
		items := v.Items()
		CodeList(c, &items, (*Coder).Value)
		return record.List(items)
	}
}

// schema codes each one once, and after that its number. 0 is nil.
func (c *Coder) schema(s **record.Schema) {
	number := c.written[*s]
	fresh := *s != nil && number == 0
	if fresh {
		if c.written == nil {
			c.written = map[*record.Schema]uint64{}
		}
		number = uint64(len(c.written) + 1)
		c.written[*s] = number
	}
	c.Uint(&number)
	if c.reading && number > 0 {
		fresh = number == uint64(len(c.read)+1)
		if fresh {
			c.read = append(c.read, new(record.Schema))
		} else if number > uint64(len(c.read)) {
			c.fail()
			return
		}
		*s = c.read[number-1]
	}
	if !fresh || !c.enter() {
		return
	}
	own := *s
	CodeInt(c, &own.Type)
	CodeInt(c, &own.Logical)
	c.String(&own.Name)
	CodeInt(c, &own.Version)
	c.Bool(&own.Optional)
	c.Value(&own.Default)
	CodeInt(c, &own.Scale)
	c.schema(&own.Elem)
	CodeList(c, &own.Fields, func(c *Coder, f *record.SchemaField) {
		c.String(&f.Name)
		c.schema(&f.Schema)
	})
	c.depth--
}
