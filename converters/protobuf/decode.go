package protobuf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"vecsink/converters/internal/registry"
	"vecsink/converters/internal/unpack"
	"vecsink/internal/limits"
	"vecsink/record"
)

// A decoder reads a message in two steps. It first lists the occurrences of its fields,
// and then makes each field's value from all of that field's occurrences: the format lets a list come in pieces,
// a later scalar replace an earlier one, and two pieces of a message merge.
type decoder struct {
	file linker.File
	planner

	// The last message type, since looking one up walks the file.
	lastIndexes []int
	last        *message

	zones  map[string]*time.Location
	budget unpack.Budget
	open   []occurrence // of the messages being read, innermost last
}

type occurrence struct {
	field *field
	wire  protowire.Type
	bits  uint64
	data  []byte
}

func (o options) compile(schema registry.Schema) (registry.Decoder, error) {
	file, err := link(schema)
	if err != nil {
		return nil, err
	}
	return &decoder{file: file, planner: planner{o, map[planKey]*message{}}}, nil
}

// maxIdleOccurrences keeps one huge message from holding on to its scratch space.
const maxIdleOccurrences = 4096

func (d *decoder) Decode(payload []byte, indexes []int) (record.Value, error) {
	if len(indexes) == 0 {
		indexes = []int{0}
	}
	if !slices.Equal(indexes, d.lastIndexes) {
		descriptor, err := messageAt(d.file, indexes)
		if err != nil {
			return record.Value{}, err
		}
		d.lastIndexes, d.last = indexes, d.plan(descriptor, d.unwrapRoot, false)
	}
	d.budget = unpack.BudgetFor(len(payload))
	v, err := d.message(d.last, []occurrence{{data: payload}}, 0)
	if err != nil || cap(d.open) > maxIdleOccurrences {
		d.open = nil
	}
	return v, err
}

var errMalformed = errors.New("the data is cut short or is not Protobuf")

func nextOccurrence(data []byte) (number protowire.Number, o occurrence, rest []byte, err error) {
	number, wire, size := protowire.ConsumeTag(data)
	if size < 0 {
		return 0, o, nil, errMalformed
	}
	o, rest, err = consume(number, wire, data[size:])
	return number, o, rest, err
}

func consume(number protowire.Number, wire protowire.Type, data []byte) (o occurrence, rest []byte, err error) {
	size := -1
	o.wire = wire
	switch wire {
	case protowire.VarintType:
		o.bits, size = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(data)
		o.bits = uint64(bits)
	case protowire.Fixed64Type:
		o.bits, size = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		o.data, size = protowire.ConsumeBytes(data)
	case protowire.StartGroupType:
		o.data, size = protowire.ConsumeGroup(number, data)
	}
	if size < 0 {
		return o, nil, errMalformed
	}
	return o, data[size:], nil
}

// scan appends the occurrences of m's fields to d.open. It skips the fields that m lacks.
func (d *decoder) scan(m *message, data []byte) error {
	for len(data) > 0 {
		number, o, rest, err := nextOccurrence(data)
		if err != nil {
			return err
		}
		data = rest
		o.field = m.field(number)
		if o.field == nil {
			continue
		}
		if f := o.field; o.wire != f.wire && (!f.repeated || o.wire != protowire.BytesType || f.message != nil) {
			return record.InField(f.name, fmt.Errorf("wire type %d is not that of a %s, so the data was written with another schema", o.wire, f.kind))
		}
		d.open = append(d.open, o)
	}
	return nil
}

func byGroup(a, b occurrence) int { return cmp.Compare(a.field.group, b.field.group) }

func (d *decoder) message(m *message, pieces []occurrence, depth int) (record.Value, error) {
	depth++
	if depth > limits.MaxDepth {
		return record.Value{}, limits.ErrTooDeep
	}
	if err := d.budget.Spend(1 + len(m.blank)); err != nil {
		return record.Value{}, err
	}
	start := len(d.open)
	for _, piece := range pieces {
		if err := d.scan(m, piece.data); err != nil {
			return record.Value{}, err
		}
	}
	fields := slices.Clone(m.blank)
	if err := d.fill(fields, d.open[start:], depth); err != nil {
		return record.Value{}, err
	}
	clear(d.open[start:])
	d.open = d.open[:start]
	for _, f := range m.required {
		if fields[f.slot].Value.IsNull() {
			return record.Value{}, record.InField(f.name, errors.New("it has no value, but its schema requires one"))
		}
	}
	v := record.Struct(fields)
	if m.finish == nil {
		return v.WithSchema(m.schema), nil
	}
	v, err := m.finish(d, v, depth)
	if err != nil || m.schema == nil {
		return v.WithSchema(nil), err
	}
	return d.budget.Interpret(m.schema, v)
}

func (d *decoder) fill(fields []record.Field, all []occurrence, depth int) error {
	if !slices.IsSortedFunc(all, byGroup) {
		slices.SortStableFunc(all, byGroup)
	}
	for len(all) > 0 {
		first, end := 0, 1
		for ; end < len(all) && all[end].field.group == all[0].field.group; end++ {
			if all[end].field != all[first].field {
				first = end // another member of the oneof takes over
			}
		}
		f := all[first].field
		v, err := d.value(f, all[first:end], depth)
		if err == nil && f.oneof != nil {
			v, err = d.budget.Union(f.oneof, f.member, v)
		}
		if err != nil {
			return record.InField(f.name, err)
		}
		fields[f.slot].Value, all = v, all[end:]
	}
	return nil
}

func (d *decoder) value(f *field, run []occurrence, depth int) (v record.Value, err error) {
	switch {
	case f.oneof != nil:
		return d.item(f, run, depth+1)
	case !f.repeated:
		return d.item(f, run, depth)
	case f.kind == protoreflect.FloatKind:
		var floats []float32
		floats, err = readFloats(run, 4, unpack.Float32s, func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) })
		v = record.Float32s(floats)
	case f.kind == protoreflect.DoubleKind:
		var floats []float64
		floats, err = readFloats(run, 8, unpack.Float64s, math.Float64frombits)
		v = record.Float64s(floats)
	case f.schema.Type == record.TypeMap:
		v, err = d.list(f, run, depth)
		v = unpack.Map(v.Items())
	default:
		v, err = d.list(f, run, depth+1)
	}
	return v.WithSchema(f.schema), err
}

func readFloats[F any](run []occurrence, width int, appendAll func([]F, []byte) []F, fromBits func(uint64) F) ([]F, error) {
	floats := make([]F, 0, len(run)+len(run[0].data)/width)
	for _, o := range run {
		switch {
		case o.wire != protowire.BytesType:
			floats = append(floats, fromBits(o.bits))
		case len(o.data)%width != 0:
			return nil, errMalformed
		default:
			floats = appendAll(floats, o.data)
		}
	}
	return floats, nil
}

func (d *decoder) list(f *field, run []occurrence, depth int) (record.Value, error) {
	items := make([]record.Value, 0, len(run))
	add := func(one []occurrence) error {
		v, err := d.item(f, one, depth)
		err = cmp.Or(err, d.budget.Spend(1))
		if err != nil {
			return record.InItem(len(items), err)
		}
		items = append(items, v)
		return nil
	}
	for i, o := range run {
		var err error
		if o.wire == f.wire {
			err = add(run[i : i+1])
		}
		for packed := o.data; o.wire != f.wire && len(packed) > 0 && err == nil; {
			// The packed piece is used up, so its place can hold each of its items in turn.
			run[i], packed, err = consume(f.number, f.wire, packed)
			if err == nil {
				err = add(run[i : i+1])
			}
		}
		if err != nil {
			return record.Value{}, err
		}
	}
	return record.List(items), nil
}

// item returns one value: the last scalar of run, or all its pieces of a message.
func (d *decoder) item(f *field, run []occurrence, depth int) (record.Value, error) {
	if f.message != nil {
		return d.message(f.message, run, depth)
	}
	v := f.scalar(run[len(run)-1])
	if f.item.Logical == record.LogicalNone {
		return v.WithSchema(f.item), nil
	}
	return d.budget.Interpret(f.item, v)
}

func (f *field) scalar(o occurrence) record.Value {
	switch f.kind {
	case protoreflect.BoolKind:
		return record.Bool(o.bits != 0)
	case protoreflect.EnumKind:
		return f.symbol(protoreflect.EnumNumber(o.bits))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return record.Int(int64(int32(o.bits)))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return record.Int(int64(uint32(o.bits)))
	case protoreflect.Sint32Kind:
		return record.Int(protowire.DecodeZigZag(uint64(uint32(o.bits))))
	case protoreflect.Sint64Kind:
		return record.Int(protowire.DecodeZigZag(o.bits))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return record.Uint(o.bits)
	case protoreflect.FloatKind:
		return record.Float32(math.Float32frombits(uint32(o.bits)))
	case protoreflect.DoubleKind:
		return record.Float(math.Float64frombits(o.bits))
	case protoreflect.StringKind:
		return record.String(record.Alias(o.data))
	case protoreflect.BytesKind:
		return record.Bytes(o.data)
	default:
		return record.Int(int64(o.bits))
	}
}
