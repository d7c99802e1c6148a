package avro

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"vecsink/converters/internal/registry"
	"vecsink/converters/internal/unpack"
	"vecsink/record"
)

// An encoding is how a value is laid out in bytes.
type encoding uint8

const (
	asNull encoding = iota
	asBoolean
	asInt
	asLong
	asFloat
	asDouble
	asString
	asBytes
	asFixed
	asEnum
	asArray
	asMap
	asRecord
	asUnion
)

// A node reads one Avro type.
type node struct {
	encoding encoding
	schema   *record.Schema // nil for null
	name     string         // the full name of a named type, or else the type
	size     int            // of a fixed
	symbols  []string       // of an enum
	elem     *node          // of an array or a map
	members  []*node        // a record's fields or a union's branches
	// slots has, for each branch of a union that becomes a struct, its field there.
	slots []int
	// finish gives a value a meaning that record.Logical has no name for.
	finish func(record.Value) (record.Value, error)
}

// with returns a copy of n with another schema. A record's copy shares its members,
// which may still be being compiled.
func (n *node) with(s *record.Schema) *node {
	variant := *n
	variant.schema = s
	if n.encoding == asUnion && n.slots == nil { // it stands for its one type
		variant.members = slices.Clone(n.members)
		for i, branch := range n.members {
			if branch.encoding != asNull {
				variant.members[i] = branch.with(s)
			}
		}
	}
	return &variant
}

var primitives = map[string]struct {
	encoding encoding
	as       record.Type
}{
	"boolean": {asBoolean, record.TypeBool}, "int": {asInt, record.TypeInt32}, "long": {asLong, record.TypeInt64},
	"float": {asFloat, record.TypeFloat32}, "double": {asDouble, record.TypeFloat64},
	"string": {asString, record.TypeString}, "bytes": {asBytes, record.TypeBytes},
}

type compiler struct {
	options
	named    map[string]*node
	defaults []fieldDefault
}

type fieldDefault struct {
	node  *node
	field *avro.SchemaField
}

func (o options) compile(schema registry.Schema) (registry.Decoder, error) {
	c := compiler{options: o, named: map[string]*node{}}
	var parsed avro.SchemaCache
	for _, ref := range schema.References {
		if _, err := c.document(&parsed, ref.Text); err != nil {
			return nil, fmt.Errorf("its reference %q: %w", ref.Name, err)
		}
	}
	root, err := c.document(&parsed, schema.Text)
	if err != nil {
		return nil, err
	}
	for _, d := range c.defaults {
		d.node.schema.Default = d.value()
	}
	if o.flattenRoot {
		root.slots = nil
	}
	return &decoder{root: root, nullMeansDefault: o.NullMeansDefault}, nil
}

func (c *compiler) document(cache *avro.SchemaCache, text string) (*node, error) {
	parsed, err := cache.Parse(text, avro.WithLaxNames(nil))
	if err != nil {
		parsed, err = cache.Parse(relax(text), avro.WithLaxNames(nil))
		if err != nil {
			return nil, err
		}
	}
	return c.node(parsed.Root(), "")
}

// relax removes the parts of a schema that registries accept but the library refuses, and that reading
// does not need: a default of the wrong type, and a decimal's missing or wrong precision.
func relax(text string) string {
	var tree any
	if json.Unmarshal([]byte(text), &tree) != nil {
		return text
	}
	var strip func(any)
	strip = func(v any) {
		switch v := v.(type) {
		case []any:
			for _, item := range v {
				strip(item)
			}
		case map[string]any:
			delete(v, "default")
			if v["logicalType"] == "decimal" {
				delete(v, "logicalType")
				v["connect.name"] = record.ConnectDecimal
			}
			for _, member := range v {
				strip(member)
			}
		}
	}
	strip(tree)
	stripped, _ := json.Marshal(tree) // it came from JSON
	return string(stripped)
}

// value returns the default as a record would give it, or null if that cannot be done.
func (d fieldDefault) value() record.Value {
	schema, err := d.field.Type.Schema(avro.WithLaxNames(nil))
	if err != nil {
		return record.Value{}
	}
	encoded, err := schema.Encode(d.field.Default)
	if err != nil {
		return record.Value{}
	}
	v, _ := (&decoder{root: d.node}).read(encoded)
	return v
}

func (c *compiler) node(t *avro.SchemaNode, namespace string) (n *node, err error) {
	n = &node{name: t.Type, schema: &record.Schema{}}
	switch primitive, isPrimitive := primitives[t.Type]; {
	case isPrimitive:
		n.encoding, n.schema.Type = primitive.encoding, primitive.as
	case t.Type == "null":
		return &node{name: t.Type}, nil
	case t.Branches != nil:
		return c.union(t, namespace)
	case t.Type == "array" && t.Items != nil:
		n.encoding, n.schema.Type = asArray, record.TypeArray
		n.elem, err = c.node(t.Items, namespace)
	case t.Type == "map" && t.Values != nil:
		n.encoding, n.schema.Type = asMap, record.TypeMap
		n.elem, err = c.node(t.Values, namespace)
	case t.Name != "":
		return c.define(t)
	case c.named[namespace+"."+t.Type] != nil && !strings.Contains(t.Type, "."):
		return c.named[namespace+"."+t.Type], nil
	case c.named[t.Type] != nil:
		return c.named[t.Type], nil
	default:
		return nil, fmt.Errorf("the type %q is not defined", t.Type)
	}
	if err != nil {
		return nil, err
	}
	if n.elem != nil {
		n.schema.Elem = n.elem.schema
	}
	if n.encoding == asArray && isMapEntry(n.elem) {
		n.schema.Type, n.schema.Elem = record.TypeMap, n.elem.schema.Fields[1].Schema
		n.finish = func(entries record.Value) (record.Value, error) { return unpack.Map(entries.Items()), nil }
	}
	annotate(n, t)
	return n, nil
}

// define compiles a record, enum or fixed, which is known by its name from the start so that it can contain itself.
func (c *compiler) define(t *avro.SchemaNode) (*node, error) {
	name := t.Name
	if t.Namespace != "" && !strings.Contains(name, ".") {
		name = t.Namespace + "." + name
	}
	n := &node{name: name, schema: &record.Schema{Name: name}}
	switch t.Type {
	case "enum":
		n.encoding, n.schema.Type, n.symbols = asEnum, record.TypeString, t.Symbols
	case "fixed":
		n.encoding, n.schema.Type, n.size = asFixed, record.TypeBytes, t.Size
	default:
		n.encoding, n.schema.Type = asRecord, record.TypeStruct
		n.members, n.schema.Fields = make([]*node, len(t.Fields)), make([]record.SchemaField, len(t.Fields))
		for i, field := range t.Fields {
			n.schema.Fields[i].Name = field.Name
		}
	}
	annotate(n, t)
	c.named[name] = n
	for i := range n.members {
		field := &t.Fields[i]
		member, err := c.node(&field.Type, name[:max(strings.LastIndexByte(name, '.'), 0)])
		if err != nil {
			return nil, record.InField(field.Name, err)
		}
		if field.Default != nil && member.schema != nil {
			own := *member.schema
			member = member.with(&own)
			c.defaults = append(c.defaults, fieldDefault{member, field})
		}
		n.members[i], n.schema.Fields[i].Schema = member, member.schema
	}
	return n, nil
}

func (c *compiler) union(t *avro.SchemaNode, namespace string) (*node, error) {
	n := &node{encoding: asUnion, schema: &record.Schema{Type: record.TypeStruct, Name: "io.confluent.connect.avro.Union"}}
	for i := range t.Branches {
		branch, err := c.node(&t.Branches[i], namespace)
		if err != nil {
			return nil, err
		}
		if len(t.Branches) == 1 && c.FlattenSingletons {
			return &node{encoding: asUnion, schema: branch.schema, members: []*node{branch}}, nil
		}
		n.slots = append(n.slots, len(n.schema.Fields))
		if branch.encoding == asNull {
			n.schema.Optional = true
		} else {
			branch = branch.with(unpack.Optional(branch.schema))
			n.schema.Fields = append(n.schema.Fields, record.SchemaField{Name: c.memberName(branch, n.schema.Fields), Schema: branch.schema})
		}
		n.members = append(n.members, branch)
	}
	if n.schema.Optional && len(n.schema.Fields) == 1 {
		n.schema, n.slots = n.schema.Fields[0].Schema, nil
	}
	return n, nil
}

// memberName follows Confluent's converter, but also tells apart two types of one simple name.
func (c *compiler) memberName(branch *node, earlier []record.SchemaField) string {
	name := branch.name
	if !c.fullNames {
		name = name[strings.LastIndexByte(name, '.')+1:]
	}
	for _, f := range earlier {
		if f.Name == name {
			name += "_" + strconv.Itoa(len(earlier))
		}
	}
	return c.MemberName(name, len(earlier))
}
