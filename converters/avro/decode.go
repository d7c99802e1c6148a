package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"vecsink/converters/internal/unpack"
	"vecsink/internal/limits"
	"vecsink/record"
)

var errShort = errors.New("the data ends too soon")

type decoder struct {
	root             *node
	nullMeansDefault bool

	rest   []byte
	budget unpack.Budget
}

func (d *decoder) Decode(payload []byte, _ []int) (record.Value, error) {
	if d.root.encoding == asBytes { // Confluent's serializers write these bare, with no length
		d.budget = unpack.BudgetFor(len(payload))
		return d.interpret(d.root, record.Bytes(payload))
	}
	return d.read(payload)
}

func (d *decoder) read(data []byte) (record.Value, error) {
	d.rest, d.budget = data, unpack.BudgetFor(len(data))
	v, err := d.value(d.root, 0)
	left := len(d.rest)
	d.rest = nil
	switch {
	case err != nil:
		return record.Value{}, err
	case left > 0:
		return record.Value{}, fmt.Errorf("%d bytes are left over, so the data was written with another schema", left)
	default:
		return v, nil
	}
}

func (d *decoder) value(n *node, depth int) (v record.Value, err error) {
	switch n.encoding {
	case asNull:
		return v, nil
	case asUnion:
		return d.union(n, depth)
	case asRecord, asArray, asMap:
		v, err = d.container(n, depth+1)
	case asBoolean, asFloat, asDouble, asFixed:
		v, err = d.fixedWidth(n)
	default:
		v, err = d.counted(n)
	}
	if err != nil {
		return v, err
	}
	return d.interpret(n, v)
}

func (d *decoder) interpret(n *node, v record.Value) (_ record.Value, err error) {
	if n.finish != nil {
		v, err = n.finish(v)
		if err != nil || n.name == anythingName {
			return v.WithSchema(nil), err
		}
	}
	if n.schema.Logical == record.LogicalNone {
		return v.WithSchema(n.schema), nil
	}
	return d.budget.Interpret(n.schema, v)
}

func (d *decoder) long() (int64, error) {
	n, size := binary.Varint(d.rest)
	switch {
	case size == 0:
		return 0, errShort
	case size < 0:
		return 0, errors.New("an integer is longer than 64 bits")
	}
	d.rest = d.rest[size:]
	return n, nil
}

func (d *decoder) take(size int64) ([]byte, error) {
	if size < 0 || size > int64(len(d.rest)) {
		return nil, fmt.Errorf("%w: %d bytes are wanted and %d are left", errShort, size, len(d.rest))
	}
	taken := d.rest[:size:size]
	d.rest = d.rest[size:]
	return taken, nil
}

var widths = [...]int{asBoolean: 1, asFloat: 4, asDouble: 8, asFixed: 0}

func (d *decoder) fixedWidth(n *node) (record.Value, error) {
	data, err := d.take(int64(widths[n.encoding] + n.size))
	switch {
	case err != nil:
		return record.Value{}, err
	case n.encoding == asFloat:
		return record.Float32(math.Float32frombits(binary.LittleEndian.Uint32(data))), nil
	case n.encoding == asDouble:
		return record.Float(math.Float64frombits(binary.LittleEndian.Uint64(data))), nil
	case n.encoding == asFixed:
		return record.Bytes(data), nil
	case data[0] > 1:
		return record.Value{}, fmt.Errorf("the byte 0x%02x is not a boolean", data[0])
	default:
		return record.Bool(data[0] == 1), nil
	}
}

// counted reads a scalar whose encoding is an integer, or starts with one that gives its length.
func (d *decoder) counted(n *node) (record.Value, error) {
	number, err := d.long()
	switch {
	case err != nil:
		return record.Value{}, err
	case n.encoding == asString:
		text, err := d.take(number)
		return record.String(record.Alias(text)), err
	case n.encoding == asBytes:
		data, err := d.take(number)
		return record.Bytes(data), err
	case n.encoding == asEnum:
		if uint64(number) >= uint64(len(n.symbols)) {
			return record.Value{}, fmt.Errorf("the enum %s has no symbol number %d", n.name, number)
		}
		return record.String(n.symbols[number]), nil
	case n.encoding == asInt && number != int64(int32(number)):
		return record.Value{}, fmt.Errorf("%d does not fit an int", number)
	default:
		return record.Int(number), nil
	}
}

func (d *decoder) union(n *node, depth int) (record.Value, error) {
	index, err := d.long()
	if err != nil {
		return record.Value{}, err
	}
	if uint64(index) >= uint64(len(n.members)) {
		return record.Value{}, fmt.Errorf("the union has no branch number %d", index)
	}
	branch := n.members[index]
	switch {
	case branch.encoding == asNull && d.nullMeansDefault && n.schema != nil:
		return n.schema.Default.Clone().WithSchema(n.schema), nil
	case branch.encoding == asNull:
		return record.Value{}.WithSchema(n.schema), nil
	case n.slots == nil:
		return d.value(branch, depth)
	}
	v, err := d.value(branch, depth+1)
	if err != nil {
		return v, record.InField(n.schema.Fields[n.slots[index]].Name, err)
	}
	return d.budget.Union(n.schema, n.slots[index], v)
}

func (d *decoder) container(n *node, depth int) (record.Value, error) {
	switch {
	case depth > limits.MaxDepth:
		return record.Value{}, limits.ErrTooDeep
	case n.encoding == asRecord:
		return d.record(n, depth)
	case n.encoding == asMap:
		return d.entries(n.elem, depth)
	default:
		return d.array(n.elem, depth)
	}
}

func (d *decoder) record(n *node, depth int) (record.Value, error) {
	if err := d.budget.Spend(len(n.members)); err != nil {
		return record.Value{}, err
	}
	fields := make([]record.Field, len(n.members))
	for i, member := range n.members {
		name := n.schema.Fields[i].Name
		v, err := d.value(member, depth)
		if err != nil {
			return v, record.InField(name, err)
		}
		fields[i] = record.Field{Name: name, Value: v}
	}
	return record.Struct(fields), nil
}

// blocks calls read with the number of items in each block of an array or map.
// itemSize is the fewest bytes that an item takes.
func (d *decoder) blocks(itemSize int, read func(count int) error) error {
	for {
		count, err := d.long()
		if count < 0 { // the block's size in bytes follows
			count = -count
			_, err = d.long()
		}
		switch {
		case err != nil || count == 0:
			return err
		case uint64(count) > math.MaxInt32 || count*int64(itemSize) > int64(len(d.rest)):
			return fmt.Errorf("%w for a block of %d items", errShort, uint64(count))
		}
		if err := read(int(count)); err != nil {
			return err
		}
	}
}

func (d *decoder) entries(elem *node, depth int) (record.Value, error) {
	var fields []record.Field
	err := d.blocks(1, func(count int) error {
		if err := d.budget.Spend(count); err != nil {
			return err
		}
		fields = slices.Grow(fields, count)
		for range count {
			key, err := d.counted(&node{encoding: asString})
			if err != nil {
				return err
			}
			v, err := d.value(elem, depth)
			if err != nil {
				return record.InField(key.Str(), err)
			}
			fields = append(fields, record.Field{Name: key.Str(), Value: v})
		}
		return nil
	})
	return record.Struct(record.Distinct(fields)), err
}

func (d *decoder) array(elem *node, depth int) (record.Value, error) {
	start := d.rest
	if packed, err := d.packed(elem); err != errNotPacked { //nolint:errorlint // never wrapped
		return packed, err
	}
	d.rest = start
	minSize := 1
	if elem.encoding == asNull || elem.encoding == asRecord || elem.encoding == asFixed {
		minSize = 0
	}
	var items []record.Value
	err := d.blocks(minSize, func(count int) error {
		if err := d.budget.Spend(count); err != nil {
			return err
		}
		items = slices.Grow(items, min(count, len(d.rest)))
		for range count {
			v, err := d.value(elem, depth)
			if err != nil {
				return record.InItem(len(items), err)
			}
			items = append(items, v)
		}
		return nil
	})
	return record.List(items), err
}

var errNotPacked = errors.New("not a list of floats alone")

// packed reads an array that holds only floats or only doubles. Its items may be
// declared nullable, which is how Spark and Connect write a vector.
func (d *decoder) packed(elem *node) (record.Value, error) {
	branch := -1
	if elem.encoding == asUnion && elem.slots == nil {
		branch = slices.IndexFunc(elem.members, func(n *node) bool { return n.encoding != asNull })
		if branch >= 0 {
			elem = elem.members[branch]
		}
	}
	switch elem.encoding {
	case asFloat:
		floats, err := readFloats(d, branch, 4, unpack.Float32s)
		return record.Float32s(floats), err
	case asDouble:
		floats, err := readFloats(d, branch, 8, unpack.Float64s)
		return record.Float64s(floats), err
	default:
		return record.Value{}, errNotPacked
	}
}

// readFloats expects the number of a union's branch before each float, unless branch is -1.
func readFloats[F any](d *decoder, branch, width int, appendAll func([]F, []byte) []F) (floats []F, err error) {
	if branch < 0 {
		err = d.blocks(width, func(count int) error {
			floats, d.rest = appendAll(floats, d.rest[:count*width]), d.rest[count*width:]
			return nil
		})
		return floats, err
	}
	err = d.blocks(1, func(count int) error {
		if int64(count)*int64(1+width) > int64(len(d.rest)) {
			return errNotPacked
		}
		floats = slices.Grow(floats, count)
		rest := d.rest
		for range count {
			if rest[0] != byte(2*branch) {
				return errNotPacked
			}
			floats, rest = appendAll(floats, rest[1:1+width]), rest[1+width:]
		}
		d.rest = rest
		return nil
	})
	return floats, err
}
