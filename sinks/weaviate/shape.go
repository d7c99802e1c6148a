package weaviate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/asm/utf8"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// errNoProperty is the error for a field that has a value and no property.
var errNoProperty = errors.New("the collection has no property for it")

// shape returns the fields as Weaviate takes them: under their properties' names, in
// their types, and made of nothing but booleans, finite numbers, text, lists and
// objects. Nulls are left out, which is how Weaviate stores them.
func (set *properties) shape(fields []record.Field) ([]record.Field, error) {
	set.passes++
	var shaped []record.Field // nil while the fields so far need no change
	for i := range fields {
		f := &fields[i]
		p, err := set.claim(i, f)
		if err != nil {
			return nil, err
		}
		v, same := f.Value, p != nil && p.needsNoCoercion(f.Value)
		if shaped == nil {
			if same && p.name == f.Name {
				continue
			}
			shaped = append(make([]record.Field, 0, len(fields)), fields[:i]...)
		}
		if p == nil {
			continue
		}
		if !same {
			v, err = p.shape(v)
			if err == nil && set.top && p.nested != nil {
				v, err = p.disambiguate(v)
			}
			if err != nil {
				return nil, record.InField(f.Name, err)
			}
		}
		if !v.IsNull() {
			shaped = append(shaped, record.Field{Name: p.name, Value: v})
		}
	}
	if shaped == nil {
		return slices.Clip(fields), nil
	}
	return shaped, nil
}

// claim returns the property for the field at that position, and marks it as filled. It returns nil for a
// field that has nothing to store.
func (set *properties) claim(position int, f *record.Field) (*property, error) {
	if f.Value.IsNull() {
		return nil, nil
	}
	switch p := set.findAt(position, f.Name); {
	case p == nil && isBlank(f.Value):
		return nil, nil
	case p == nil:
		return nil, record.InField(f.Name, errNoProperty)
	case p.pass == set.passes:
		return nil, fmt.Errorf("the fields %q and %q would both be the property %q; rename one with the ReplaceField$Value transform",
			p.filledBy, f.Name, p.name)
	default:
		p.pass = set.passes
		if p.filledBy != f.Name {
			p.filledBy = strings.Clone(f.Name)
		}
		return p, nil
	}
}

// needsNoCoercion reports whether v needs no coercion, as most values do not.
func (p *property) needsNoCoercion(v record.Value) bool {
	switch v.Kind() {
	case record.KindString:
		return !p.list && p.base == typeText && utf8.Valid(v.Bytes())
	case record.KindInt:
		return !p.list && (p.base == typeNumber || p.base == typeInt) && v.Int() < maxExactInt && v.Int() > -maxExactInt
	case record.KindFloat:
		return !p.list && p.base == typeNumber && v.IsFinite()
	case record.KindBool:
		return !p.list && p.base == typeBoolean
	default:
		return false
	}
}

// isBlank reports whether v holds nothing but nulls and empty lists and objects.
func isBlank(v record.Value) bool {
	switch v.Kind() {
	case record.KindList:
		return v.Len() == 0 || !v.IsPacked() && !slices.ContainsFunc(v.Items(), func(item record.Value) bool { return !isBlank(item) })
	case record.KindStruct:
		return !slices.ContainsFunc(v.Fields(), func(f record.Field) bool { return !isBlank(f.Value) })
	default:
		return v.IsNull()
	}
}

func (p *property) shape(v record.Value) (record.Value, error) {
	if p.nested != nil {
		v, _ = values.EmbeddedJSON(v)
	}
	switch {
	case v.IsNull():
		return v, nil
	case p.holdsJSON && v.Kind() == record.KindList:
		return toJSONText(v)
	case !p.list:
		return p.shapeItem(v)
	}
	items := values.Items(v)
	for i, item := range items {
		var err error
		switch item.Kind() {
		case record.KindNull:
			err = errors.New("Weaviate cannot hold a null in a list")
		case record.KindList:
			err = errors.New("Weaviate cannot hold a list in a list; make the property text to keep it as JSON, " +
				"or name the field in vector.fields if it is a multi-vector")
		default:
			items[i], err = p.shapeItem(item)
		}
		if err != nil {
			return record.Value{}, record.InItem(i, err)
		}
	}
	return record.List(items), nil
}

func (p *property) shapeItem(v record.Value) (record.Value, error) {
	if p.nested != nil && v.Kind() == record.KindStruct {
		fields, err := p.nested.shape(v.Fields())
		return record.Struct(fields), err
	}
	coerced, err := coerce(v, p.base)
	switch {
	case errors.Is(err, errMismatch):
		return coerced, fmt.Errorf("%s does not fit the %s property %q", v.Describe(), p.dataType(), p.name)
	case err != nil:
		return coerced, fmt.Errorf("%s does not fit the %s property %q: %w", v.Describe(), p.dataType(), p.name, err)
	default:
		return coerced, nil
	}
}
