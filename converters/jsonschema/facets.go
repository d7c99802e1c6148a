package jsonschema

import (
	"slices"
	"strings"

	"vecsink/record"
)

// facets are all the schema objects that apply to one value, the most specific first.
type facets []facet

// get returns a keyword's first value, or null.
func (fs facets) get(keyword string) record.Value {
	for _, f := range fs {
		if v := f.get(keyword); !v.IsNull() {
			return v
		}
	}
	return record.Value{}
}

// children returns the subschemas at a path of keywords.
func (fs facets) children(path ...string) facets {
	var children facets
	for _, f := range fs {
		for _, step := range path {
			f = f.child(step)
		}
		if f.value.Kind() == record.KindStruct {
			children = append(children, f)
		}
	}
	return children
}

func (fs facets) identity() string {
	var identity strings.Builder
	for _, f := range fs {
		identity.WriteString(f.at)
		if f.decided {
			identity.WriteString(" decided")
		}
		identity.WriteByte('\n')
	}
	return identity.String()
}

// allowed returns the values of const or enum, or nil.
func (fs facets) allowed() []record.Value {
	if constant := fs.get("const"); !constant.IsNull() {
		return []record.Value{constant}
	}
	return fs.get("enum").Items()
}

var jsonTypes = map[record.Kind]string{
	record.KindNull: "null", record.KindBool: "boolean", record.KindInt: "integer", record.KindDecimal: "integer",
	record.KindFloat: "number", record.KindString: "string", record.KindList: "array", record.KindStruct: "object",
}

// types returns the JSON types that are declared or implied, apart from null.
func (fs facets) types() (types []string, nullable bool) {
	add := func(name string) {
		nullable = nullable || name == "null"
		if name != "null" && !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	switch declared := fs.get("type"); {
	case declared.Kind() == record.KindString:
		add(declared.Str())
	case declared.Kind() == record.KindList:
		for _, name := range declared.Items() {
			add(name.Str())
		}
	case fs.allowed() != nil:
		for _, v := range fs.allowed() {
			add(jsonTypes[v.Kind()])
		}
	case !fs.get("properties").IsNull(), fs.children("additionalProperties") != nil:
		add("object")
	case !fs.get("items").IsNull():
		add("array")
	}
	if slices.Contains(types, "number") {
		types = slices.DeleteFunc(types, func(name string) bool { return name == "integer" })
	}
	return types, nullable
}

func (fs facets) onlyNull() bool {
	types, nullable := fs.types()
	return nullable && types == nil
}

// choice returns the branches of the first oneOf or anyOf from which none has been chosen yet,
// and a copy of fs in which it is marked as decided.
func (fs facets) choice() (branches []facet, rest facets) {
	for i, f := range fs {
		if f.decided {
			continue
		}
		branches = append(f.items("oneOf"), f.items("anyOf")...)
		if len(branches) > 0 {
			rest = slices.Clone(fs)
			rest[i].decided = true
			return branches, rest
		}
	}
	return nil, fs
}

// expand returns the given facets, those that they refer to by $ref or allOf, and then known, without repeats.
func (c *compiler) expand(given, known facets) (facets, error) {
	all := slices.Clone(given)
	seen := map[string]bool{}
	for _, f := range known {
		seen[f.at] = true
	}
	var distinct facets
	for i := 0; i < len(all); i++ {
		f := all[i]
		if c.steps.Spend(1) != nil {
			return nil, errTooComplex
		}
		if seen[f.at] {
			continue
		}
		seen[f.at] = true
		distinct = append(distinct, f)
		if ref := f.get("$ref"); ref.Kind() == record.KindString {
			target, err := c.refs.resolve(f, ref.Str())
			if err != nil {
				return nil, err
			}
			all = append(all, target)
		}
		all = append(all, f.items("allOf")...)
	}
	return append(distinct, known...), nil
}
