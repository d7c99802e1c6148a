package elasticsearch

import (
	"fmt"
	"strings"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// plan returns the mappings that m lacks for the fields, or nil. It adds none to an object that is disabled,
// or that has its own dynamic setting.
func (m *mapping) plan(fields []record.Field) (added *mapping) {
	if m.Enabled != nil && !*m.Enabled || m.Dynamic != nil && fmt.Sprint(m.Dynamic) != "true" {
		return nil
	}
	for i := range fields {
		name, v := fields[i].Name, fields[i].Value
		known := m.Properties[name]
		if head, rest, dotted := strings.Cut(name, "."); known == nil && dotted { // the server reads "a.b" as a path
			name = head
			v = record.Struct([]record.Field{{Name: rest, Value: v}})
			known = m.Properties[head]
		}
		if known != nil && !known.isObject() {
			continue
		}
		if field := planField(known, v); field != nil {
			if added == nil {
				added = &mapping{Properties: map[string]*mapping{}}
			}
			added.Properties[strings.Clone(name)] = added.Properties[name].with(field)
		}
	}
	return added
}

// planField returns the mapping to add for a value, or nil. known is the field's existing object mapping, or
// nil for a new field.
func planField(known *mapping, v record.Value) (added *mapping) {
	switch kind := values.KindOf(v); {
	case kind == record.KindList:
		for _, item := range values.Samples(v) {
			next := planField(known, item)
			if next != nil && (added == nil || next.isObject() && added.isObject()) {
				added = added.with(next)
			} else if next != nil && next.Type == "text" && !added.isObject() {
				added = next
			}
		}
		return added
	case known == nil && values.TypeName(v) == values.SparseVectorType: // or each dimension would be a field
		return &mapping{Type: "object", Enabled: new(false)}
	case kind == record.KindStruct && known == nil:
		return new(mapping).plan(v.Fields())
	case kind == record.KindStruct:
		added = known.plan(v.Fields())
		if added != nil {
			added.Type = known.Type
		}
		return added
	case known != nil || kind == record.KindNull:
		return nil
	default:
		return mappingFor(kind, v)
	}
}

func mappingFor(kind record.Kind, v record.Value) *mapping {
	const exactInDouble, maxKeyword = 1 << 53, 256
	switch {
	case kind == record.KindBool:
		return &mapping{Type: "boolean"}
	case kind == record.KindInt && (v.Schema() != nil || v.Int() >= exactInDouble || v.Int() <= -exactInDouble):
		return &mapping{Type: "long"}
	case kind == record.KindInt, kind == record.KindFloat, kind == record.KindDecimal: // the next JSON number may have a fraction
		return &mapping{Type: "double"}
	case kind == record.KindDate, kind == record.KindTimestamp:
		return &mapping{Type: "date"}
	case kind == record.KindBytes:
		return &mapping{Type: "binary"}
	case kind == record.KindTime, values.IsUUID(v):
		return &mapping{Type: "keyword"}
	default:
		return &mapping{Type: "text", Fields: map[string]*mapping{"keyword": {Type: "keyword", IgnoreAbove: maxKeyword}}}
	}
}
