package weaviate

import (
	"strings"
)

// Weaviate's data types, without the [] of a list.
const (
	typeText    = "text"
	typeInt     = "int"
	typeNumber  = "number"
	typeBoolean = "boolean"
	typeDate    = "date"
	typeUUID    = "uuid"
	typeBlob    = "blob"
	typeObject  = "object"
	typeGeo     = "geoCoordinates"
	typePhone   = "phoneNumber"
)

// A definition is a property as the schema API writes it.
type definition struct {
	Name        string       `json:"name"`
	DataType    []string     `json:"dataType"`
	Nested      []definition `json:"nestedProperties,omitempty"`
	Description string       `json:"description,omitempty"`
}

// jsonTextDescription marks a text property that was created for a list of lists. It takes any
// list, as the next may be empty or flat. Existing collections depend on these words.
const jsonTextDescription = "A list, as JSON text"

// A property belongs to a collection, or is nested in a property of the type object.
type property struct {
	name      string
	base      string // the type of its value or of each item; for a cross-reference, a collection's name
	list      bool
	nested    *properties // of an object
	holdsJSON bool        // see jsonTextDescription
	planned   bool        // not in Weaviate yet

	// filledBy is the field that was last put into the property, and pass is the call of shape that did so.
	// Together they detect two fields of one record that map to one property.
	filledBy string
	pass     uint64
}

func (p *property) dataType() string {
	if p.list {
		return p.base + "[]"
	}
	return p.base
}

// properties is a set of properties, which are looked up by the names of record fields.
type properties struct {
	top     bool // the set is a collection's, and not nested
	ordered []*property
	byName  map[string]*property // in lower case at the top, where Weaviate refuses names that differ only in case
	byField map[string]*property // caches find, so that the naming rule runs once for a field
	lastAt  []*property          // the property that was last found for each position in a record
	passes  uint64
}

func newProperties(top bool, definitions []definition) *properties {
	set := &properties{top: top, byName: map[string]*property{}, byField: map[string]*property{}}
	for _, d := range definitions {
		p := &property{name: d.Name, holdsJSON: d.Description == jsonTextDescription}
		p.base, p.list = strings.CutSuffix(strings.Join(d.DataType, "|"), "[]")
		if p.base == typeObject {
			p.nested = newProperties(false, d.Nested)
		}
		set.add(p)
	}
	return set
}

func (set *properties) key(name string) string {
	if set.top {
		return strings.ToLower(name)
	}
	return name
}

func (set *properties) add(p *property) {
	set.ordered = append(set.ordered, p)
	set.byName[set.key(p.name)] = p
}

func (set *properties) nameFor(field string) string {
	if set.top {
		return propertyName(field)
	}
	return nestedPropertyName(field)
}

// named returns the property of that name, or nil. Unlike find, it may be called outside Encode.
func (set *properties) named(name string) *property { return set.byName[set.key(name)] }

// find returns the property that a field goes into, or nil. It caches the answer, so on a
// cached schema only Encode may call it.
func (set *properties) find(field string) *property {
	if p, ok := set.byField[field]; ok {
		return p
	}
	p := set.named(set.nameFor(field))
	if p != nil && len(set.byField) < 4*len(set.ordered) {
		set.byField[strings.Clone(field)] = p
	}
	return p
}

// findAt is a faster find for the field at that position, since records mostly have their fields in one order.
func (set *properties) findAt(position int, field string) *property {
	if position >= len(set.lastAt) {
		set.lastAt = append(set.lastAt, make([]*property, position+1-len(set.lastAt))...)
	}
	if p := set.lastAt[position]; p == nil || p.filledBy != field {
		set.lastAt[position] = set.find(field)
	}
	return set.lastAt[position]
}

func (set *properties) definitions() []definition {
	definitions := make([]definition, len(set.ordered))
	for i, p := range set.ordered {
		definitions[i] = p.definition()
	}
	return definitions
}

func (p *property) definition() definition {
	d := definition{Name: p.name, DataType: []string{p.dataType()}}
	if p.holdsJSON {
		d.Description = jsonTextDescription
	}
	if p.nested != nil {
		d.Nested = p.nested.definitions()
	}
	return d
}

// count returns the number of properties, nested ones included.
func (set *properties) count() int {
	n := len(set.ordered)
	for _, p := range set.ordered {
		if p.nested != nil {
			n += p.nested.count()
		}
	}
	return n
}
