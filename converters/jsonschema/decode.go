package jsonschema

import (
	"errors"
	"fmt"

	"vecsink/converters/internal/unpack"
	"vecsink/internal/jsonvalue"
	"vecsink/internal/limits"
	"vecsink/record"
)

type decoder struct {
	options
	root   *node
	json   jsonvalue.Decoder
	budget unpack.Budget
}

func (d *decoder) Decode(payload []byte, _ []int) (record.Value, error) {
	v, err := d.json.Decode(payload)
	if err != nil {
		return v, jsonvalue.Explain(payload, err)
	}
	d.budget = unpack.BudgetFor(len(payload))
	return d.value(d.root, v, 0)
}

func (d *decoder) value(n *node, v record.Value, depth int) (_ record.Value, err error) {
	switch {
	case n == nil:
		return v, nil
	case depth > limits.MaxDepth:
		return v, limits.ErrTooDeep
	case v.IsNull():
		return jsonvalue.Conform(v, n.schema, d.NullMeansDefault)
	case n.branches != nil:
		return d.union(n, v, depth)
	case n.parse != nil:
		v, err = n.parse(v)
	case n.jsonType == "object" && v.Kind() == record.KindStruct:
		v, err = d.object(n, v.Fields(), depth+1)
	case n.jsonType == "array" && v.Kind() == record.KindList:
		v, err = d.array(n, v, depth+1)
	case n.jsonType == "object" || n.jsonType == "array":
		return v, fmt.Errorf("%s is not the %s that its schema declares", v.Describe(), n.jsonType)
	case n.jsonType == "": // a whole record of any type
		return v, nil
	case !keepsItsDigits(n.schema, v):
		v, err = jsonvalue.Conform(v, n.schema, false)
	}
	if err != nil {
		return v, err
	}
	return d.budget.Interpret(n.schema, v)
}

// keepsItsDigits reports whether a number must be left as it was written. JSON Schema's
// numbers have no width, so converting a large integer would change it.
func keepsItsDigits(s *record.Schema, v record.Value) bool {
	const exactInFloat = 1 << 53
	switch s.Kind() {
	case record.KindFloat:
		return v.Kind() == record.KindFloat || v.Kind() == record.KindDecimal || v.Int() > exactInFloat || v.Int() < -exactInFloat
	case record.KindInt:
		return s.Type == record.TypeInt64 && v.Kind() == record.KindDecimal
	default:
		return false
	}
}

func (d *decoder) array(n *node, v record.Value, depth int) (record.Value, error) {
	if n.elem == nil || (v.IsPacked() && n.elem.holdsFloats()) {
		return v, nil
	}
	items := v.Items()
	for i, item := range items {
		var err error
		items[i], err = d.value(n.elem, item, depth)
		if err != nil {
			return v, record.InItem(i, err)
		}
	}
	if n.schema.Type == record.TypeMap {
		return unpack.Map(items), nil
	}
	return record.List(items), nil
}

func (n *node) holdsFloats() bool { return n.schema.Kind() == record.KindFloat }

var errMissing = errors.New("it has no value, but its schema requires one and gives no default")

func (d *decoder) object(n *node, given []record.Field, depth int) (record.Value, error) {
	if err := d.budget.Spend(len(n.properties)); err != nil {
		return record.Value{}, err
	}
	fields := make([]record.Field, len(n.properties), max(len(n.properties), len(given)))
	present := make([]bool, len(n.properties))
	for _, f := range given {
		i, declared := n.positions[f.Name]
		var err error
		switch {
		case declared:
			present[i] = true
			fields[i].Value, err = d.value(n.properties[i].node, f.Value, depth)
		case d.keepExtras || d.groupExtras || n.schema.Type == record.TypeMap:
			f.Value, err = d.value(n.elem, f.Value, depth)
			fields = append(fields, f)
		}
		if err != nil {
			return record.Value{}, record.InField(f.Name, err)
		}
	}
	for i, p := range n.properties {
		fields[i].Name = n.schema.Fields[i].Name
		if present[i] {
			continue
		}
		if p.schema.Default.IsNull() && !p.schema.Optional {
			return record.Value{}, record.InField(fields[i].Name, errMissing)
		}
		fields[i].Value = p.schema.Default.Clone().WithSchema(p.schema)
	}
	if count := len(n.properties); d.groupExtras && n.schema.Type != record.TypeMap && len(fields) > count {
		fields = record.Distinct(append(fields[:count:count], record.Field{Name: extrasField, Value: record.Struct(fields[count:])}))
	}
	return record.Struct(fields), nil
}
