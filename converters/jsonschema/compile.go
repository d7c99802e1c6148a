package jsonschema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"vecsink/converters/internal/registry"
	"vecsink/converters/internal/unpack"
	"vecsink/record"
)

// A node gives one JSON value its type. A nil node leaves it as it is.
type node struct {
	schema   *record.Schema
	jsonType string         // "" for a union, or where any type will do
	allowed  []record.Value // const or enum, which tell a union's branches apart
	// parse reads text in a format such as date-time.
	parse func(record.Value) (record.Value, error)

	elem       *node // an array's items, or an object's undeclared properties
	properties []property
	positions  map[string]int // in properties
	closed     bool           // additionalProperties is false

	branches []*node
	flat     bool // the union gives its branch's value, not a struct around it
}

type property struct {
	*node
	required bool
}

// maxSteps bounds the work on a schema, as allOf and oneOf can multiply it.
const maxSteps = 500_000

var errTooComplex = errors.New("its allOf, oneOf and $ref combine into too many types")

type compiler struct {
	options
	refs     refIndex
	nodes    map[nodeKey]*node
	steps    unpack.Budget
	defaults []pendingDefault
}

// A placement is what is known of a value from where it stands, beyond what its own schema says.
type placement struct {
	optional bool
	root     bool
	only     string // the one of several declared types to compile
}

type nodeKey struct {
	facets string
	placement
}

type pendingDefault struct {
	node  *node
	value record.Value
}

func (o options) compile(schema registry.Schema) (registry.Decoder, error) {
	c := compiler{options: o, refs: refIndex{}, nodes: map[nodeKey]*node{}, steps: maxSteps}
	for _, ref := range schema.References {
		if _, err := c.refs.add(ref.Name, ref.Text); err != nil {
			return nil, fmt.Errorf("its reference %q: %w", ref.Name, err)
		}
	}
	document, err := c.refs.add("", schema.Text)
	if err != nil {
		return nil, err
	}
	d := &decoder{options: o}
	d.json.Python = true
	d.root, err = c.node(facets{document}, placement{optional: true, root: true})
	if err != nil {
		return nil, err
	}
	for _, pending := range c.defaults {
		d.budget = unpack.BudgetFor(0)
		if v, err := d.value(pending.node, pending.value.Clone(), 0); err == nil { // a default need not be valid
			pending.node.schema.Default = v
		}
	}
	return d, nil
}

func (c *compiler) node(given facets, u placement) (*node, error) {
	fs, err := c.expand(given, nil)
	if err != nil {
		return nil, err
	}
	return c.expanded(fs, u)
}

// expanded compiles facets whose references have been resolved. It registers the node
// before it compiles the node's children, as those may refer back to it.
func (c *compiler) expanded(fs facets, u placement) (*node, error) {
	key := nodeKey{fs.identity(), u}
	if n, ok := c.nodes[key]; ok {
		return n, nil
	}
	if c.steps.Spend(len(fs)) != nil {
		return nil, errTooComplex
	}
	alternatives, nullable, err := c.alternatives(fs, u)
	if err != nil {
		return nil, err
	}
	u.optional = u.optional || nullable
	if len(alternatives) == 1 && (nullable || c.FlattenSingletons) {
		return c.expanded(alternatives[0].facets, u)
	}
	n := &node{allowed: fs.allowed(), schema: &record.Schema{
		Name: fs.get("title").Str(), Version: int(fs.get("connect.version").Int()), Optional: u.optional,
	}}
	c.nodes[key] = n
	if fallback := fs.get("default"); !fallback.IsNull() {
		c.defaults = append(c.defaults, pendingDefault{n, fallback})
	}
	types, _ := fs.types()
	switch {
	case len(alternatives) > 0:
		return n, c.union(n, alternatives, (u.root && c.flattenRoot) || len(types) == 1)
	case u.only != "":
		n.jsonType = u.only
	case len(types) == 1:
		n.jsonType = types[0]
	}
	return n, c.describe(n, fs, u)
}

// An alternative is one branch of a union.
type alternative struct {
	facets facets
	only   string
	title  string
}

// alternatives returns the branches, apart from null, of a oneOf, an anyOf or a list of several types.
func (c *compiler) alternatives(fs facets, u placement) (alternatives []alternative, nullable bool, err error) {
	types, nullable := fs.types()
	branches, rest := fs.choice()
	for _, branch := range branches {
		all, err := c.expand(facets{branch}, rest)
		if err != nil {
			return nil, false, err
		}
		switch own := all[:len(all)-len(rest)]; {
		case own.onlyNull():
			nullable = true
		case len(own) > 0: // otherwise the union names itself
			alternatives = append(alternatives, alternative{facets: all, title: own.get("title").Str()})
		}
	}
	if branches == nil && len(types) > 1 && u.only == "" {
		for _, name := range types {
			alternatives = append(alternatives, alternative{facets: fs, only: name})
		}
	}
	return alternatives, nullable, nil
}

func (c *compiler) union(n *node, alternatives []alternative, flat bool) error {
	n.schema.Type = record.TypeStruct
	var members []record.SchemaField
	for i, a := range alternatives {
		branch, err := c.expanded(a.facets, placement{optional: true, only: a.only, root: flat})
		if err != nil {
			return err
		}
		name := cmp.Or(branch.jsonType, "value")
		if name == "object" || name == "value" {
			name = cmp.Or(a.title, name)
		}
		for slices.ContainsFunc(members, func(f record.SchemaField) bool { return f.Name == name }) {
			name += "_" + strconv.Itoa(i)
		}
		n.branches = append(n.branches, branch)
		members = append(members, record.SchemaField{Name: c.MemberName(name, i), Schema: branch.schema})
	}
	first := n.branches[0].schema
	oneScalar := len(members) > 1 && first.Kind() != record.KindStruct && first.Kind() != record.KindList &&
		!slices.ContainsFunc(n.branches, func(b *node) bool { return b.schema.Kind() != first.Kind() })
	n.flat = flat || oneScalar
	switch {
	case oneScalar:
		n.schema.Type, n.schema.Logical, n.schema.Scale = first.Type, first.Logical, first.Scale
	case flat:
		n.schema.Type, n.schema.Elem = cmp.Or(first.Type, record.TypeStruct), first.Elem
	default:
		n.schema.Name, n.schema.Fields = "io.confluent.connect.json.OneOf", members
	}
	return nil
}

var connectTypes = map[string]record.Type{
	"int8": record.TypeInt8, "int16": record.TypeInt16, "int32": record.TypeInt32, "int64": record.TypeInt64,
	"float32": record.TypeFloat32, "float64": record.TypeFloat64, "bytes": record.TypeBytes, "map": record.TypeMap,
}

var plainTypes = map[string]record.Type{
	"boolean": record.TypeBool, "integer": record.TypeInt64, "number": record.TypeFloat64,
	"string": record.TypeString, "array": record.TypeArray, "object": record.TypeStruct,
	"": record.TypeString, // any value, as its text
}

func (c *compiler) describe(n *node, fs facets, u placement) error {
	s := n.schema
	plain, known := plainTypes[n.jsonType]
	if !known {
		return fmt.Errorf("%q is not a JSON Schema type", n.jsonType)
	}
	s.Type = cmp.Or(connectTypes[fs.get("connect.type").Str()], plain)
	s.Logical = record.LogicalNamed(s.Name)
	if s.Logical == record.LogicalDecimal {
		s.Scale, _ = strconv.Atoi(unpack.Member(fs.get("connect.parameters"), "scale").Text())
	}
	switch n.jsonType {
	case "":
		s.Optional, s.Type, s.Logical = true, plain, record.LogicalNone
		if !u.root {
			n.parse = func(v record.Value) (record.Value, error) { return unpack.AsText(v), nil }
		}
	case "string":
		applyFormat(n, fs.get("format").Str())
	case "array":
		return c.array(n, fs)
	case "object":
		return c.object(n, fs)
	}
	return nil
}

// element compiles the type of items or of undeclared properties, which is nil if they may be anything.
func (c *compiler) element(given facets) (*node, error) {
	n, err := c.node(given, placement{})
	if err != nil || (n.jsonType == "" && n.schema.Type == record.TypeString && n.branches == nil) {
		return nil, err
	}
	return n, nil
}

func (c *compiler) array(n *node, fs facets) (err error) {
	if !fs.get("prefixItems").IsNull() { // a tuple has no one type of item
		return nil
	}
	n.elem, err = c.element(fs.children("items"))
	if n.elem == nil {
		return err
	}
	n.schema.Elem = n.elem.schema
	if n.schema.Type == record.TypeMap { // as a list of keys and values
		value, err := c.element(fs.children("items", "properties", "value"))
		n.schema.Elem = nil
		if value != nil {
			n.schema.Elem = value.schema
		}
		return err
	}
	return nil
}

func (c *compiler) object(n *node, fs facets) (err error) {
	if fs.get("patternProperties").IsNull() { // otherwise additionalProperties is not about all undeclared ones
		additional := fs.get("additionalProperties")
		n.closed = additional.Kind() == record.KindBool && !additional.Bool()
		n.elem, err = c.element(fs.children("additionalProperties"))
		if err != nil {
			return err
		}
	}
	required := map[string]bool{}
	for _, f := range fs {
		for _, name := range f.get("required").Items() {
			required[name.Str()] = true
		}
	}
	n.positions = map[string]int{}
	for _, f := range slices.Backward(fs) { // inherited properties first
		for _, declared := range f.get("properties").Fields() {
			name := declared.Name
			if _, seen := n.positions[name]; seen {
				continue
			}
			child, err := c.node(fs.children("properties", name), placement{optional: !required[name]})
			if err != nil {
				return record.InField(name, err)
			}
			n.positions[name] = len(n.properties)
			n.properties = append(n.properties, property{child, required[name]})
			n.schema.Fields = append(n.schema.Fields, record.SchemaField{Name: name, Schema: child.schema})
		}
	}
	if len(n.properties) == 0 {
		n.schema.Type = record.TypeMap
		if n.elem != nil {
			n.schema.Elem = n.elem.schema
		}
	}
	return nil
}
