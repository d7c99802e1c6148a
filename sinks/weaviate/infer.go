package weaviate

import (
	"slices"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// plan adds a planned property for each field that has no property and whose type can be inferred.
func (set *properties) plan(fields []record.Field) {
	for _, f := range fields {
		set.planField(f.Name, f.Value, nil)
	}
}

// planField plans one field. within lists the schemas that are being expanded for a null value, so that a
// recursive schema ends.
func (set *properties) planField(field string, v record.Value, within []*record.Schema) {
	p := set.find(field)
	if p != nil {
		p.widen(v, set.top, within)
		return
	}
	p = &property{name: set.nameFor(field), planned: true}
	p.widen(v, set.top, within)
	if p.base != "" && (p.nested == nil || len(p.nested.ordered) > 0) { // Weaviate has no objects without properties
		set.add(p)
	}
}

// widen changes a planned property so that it can hold v too. For an existing property it only plans nested
// ones.
func (p *property) widen(v record.Value, top bool, within []*record.Schema) {
	if p.nested != nil && !p.planned {
		v, _ = values.EmbeddedJSON(v)
	}
	if values.KindOf(v) != record.KindList {
		p.widenItem(v, top, within)
		return
	}
	if p.planned && (p.holdsJSON || hasInnerList(v)) {
		p.base, p.list, p.nested, p.holdsJSON = typeText, false, nil, true
		return
	}
	if p.planned {
		p.list = true
	} else if p.nested == nil {
		return
	}
	for _, item := range values.Samples(v) {
		p.widenItem(item, false, within)
	}
	if p.base == typeBlob { // there is no blob[]
		p.base = typeText
	}
}

func (p *property) widenItem(v record.Value, top bool, within []*record.Schema) {
	if base := typeOf(v, top); p.planned && base != "" {
		p.base = commonType(p.base, base)
	}
	if p.base != typeObject {
		return
	}
	if p.nested == nil {
		p.nested = newProperties(false, nil)
	}
	p.nested.plan(v.Fields())
	const maxDepth = 5 // a graph of message types would otherwise unfold without bound
	if schema := v.Schema(); v.IsNull() && schema != nil && len(within) < maxDepth && !slices.Contains(within, schema) {
		for _, f := range schema.Fields {
			p.nested.planField(f.Name, record.Value{}.WithSchema(f.Schema), append(within, schema))
		}
	}
}

// commonType returns the type that holds both. No type holds both objects and scalars, so there it returns a,
// and coerce refuses the value later.
func commonType(a, b string) string {
	switch {
	case a == "" || a == b:
		return b
	case a == typeObject || b == typeObject:
		return a
	case a == typeInt && b == typeNumber, a == typeNumber && b == typeInt:
		return typeNumber
	default:
		return typeText
	}
}

// typeOf returns the type to create for one value, or "" if none can be inferred. Text never becomes a date or
// a UUID, because the next value may be neither.
func typeOf(v record.Value, top bool) string {
	schema := v.Schema()
	switch values.KindOf(v) {
	case record.KindBool:
		return typeBoolean
	case record.KindInt:
		// 2^53 itself fits, but the number after it does not.
		if n := v.Int(); n >= maxExactInt || n <= -maxExactInt {
			return typeText
		}
		if schema != nil {
			return typeInt
		}
		return typeNumber // the next JSON number may have a fraction
	case record.KindFloat:
		return typeNumber
	case record.KindDecimal:
		if !v.IsNull() && !fitsFloat(v) {
			return typeText
		}
		return typeNumber
	case record.KindString:
		if values.IsUUID(v) {
			return typeUUID
		}
		return typeText
	case record.KindTime:
		return typeText
	case record.KindBytes:
		return typeBlob
	case record.KindDate, record.KindTimestamp:
		return typeDate
	case record.KindStruct:
		if values.TypeName(v) == values.SparseVectorType { // as an object it would need a property for each dimension
			return typeText
		}
		if top && isLocation(v) {
			return typeGeo
		}
		return typeObject
	case record.KindList, record.KindNull:
	}
	return ""
}

// isLocation reports whether v has exactly a latitude and a longitude, or is declared to.
func isLocation(v record.Value) bool {
	fields := v.Fields()
	if v.IsNull() {
		for _, f := range v.Schema().Fields {
			fields = append(fields, record.Field{Name: f.Name, Value: record.Value{}.WithSchema(f.Schema)})
		}
	}
	isNumber := func(name string) bool {
		part, _ := record.Struct(fields).Get(name)
		return values.Numeric(part).IsNumber() || values.KindOf(part) == record.KindFloat
	}
	return len(fields) == 2 && isNumber("latitude") && isNumber("longitude")
}
