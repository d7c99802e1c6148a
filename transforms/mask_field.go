package transforms

import (
	"fmt"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/record"
)

const replacementKey = "replacement"

var maskField = partClass{
	name: "MaskField",
	doc:  "Overwrites fields of the %s with their type's zero value, or with a replacement. Null fields stay null.",
	keys: []connector.Key{
		{Name: fieldsKey, Type: connector.List, Required: true, Check: notEmpty, Doc: "The fields to mask."},
		{Name: replacementKey, Type: connector.String, Doc: "What to write instead of the zero value. Only text and numbers can take one."},
		syntaxKey, nullDefaultKey,
	},
	reads: []string{fieldsKey},
	newEditor: func(config connector.Config) (editor, error) {
		fields, err := parsePaths(config, fieldsKey)
		m := &mask{replacement: config.String(replacementKey), asText: retyped(textSchema)}
		m.number = numberIn(m.replacement)
		masks := &fieldUpdates{nulls: nullPolicyOf(config)}
		for _, field := range fields {
			masks.set(field, m.apply)
		}
		return masks, err
	},
}

var zeroValues = map[record.Kind]record.Value{
	record.KindBool:      record.Bool(false),
	record.KindInt:       record.Int(0),
	record.KindFloat:     record.Float(0),
	record.KindDecimal:   record.Decimal("0"),
	record.KindDate:      record.Date(0),
	record.KindTime:      record.Time(0),
	record.KindTimestamp: record.Timestamp(time.Unix(0, 0)),
	record.KindList:      record.List(nil),
	record.KindStruct:    record.Struct(nil),
}

func isDebeziumText(s *record.Schema) bool {
	return s != nil && s.Type == record.TypeString && strings.HasPrefix(s.Name, "io.debezium.")
}

// A mask's errors never quote the value that it was to hide.
type mask struct {
	replacement string
	number      record.Value // the replacement, or null if it is no number
	asText      func(*record.Schema) *record.Schema
}

func (m *mask) apply(v record.Value) (record.Value, error) {
	s := v.Schema()
	if hasLogical(v, record.LogicalUUID) || hasLogical(v, record.LogicalTimestampText) || isDebeziumText(s) {
		s = m.asText(s) // the mask is no UUID, time or JSON
	}
	zero, hasZero := zeroValues[v.Kind()]
	switch {
	case v.IsNull():
		return v.WithSchema(s), nil
	case v.Kind() == record.KindString || hasType(v, record.TypeString):
		return record.String(m.replacement).WithSchema(s), nil
	case m.replacement != "":
		number, err := m.numberLike(v)
		return number.WithSchema(s), err
	case !hasZero || v.Kind() == record.KindStruct && isDeclaredStruct(v):
		return record.Value{}, fmt.Errorf("%s cannot be masked; exclude the field with ReplaceField", describeKind(v))
	default:
		return zero.WithSchema(s), nil
	}
}

// numberLike returns the replacement in v's type.
func (m *mask) numberLike(v record.Value) (record.Value, error) {
	switch {
	case !v.IsNumber() || m.number.IsNull():
		return record.Value{}, fmt.Errorf("%s cannot be masked with the replacement %q", describeKind(v), m.replacement)
	case v.Kind() == record.KindDecimal:
		return m.number, nil
	case v.Schema() != nil:
		return castValue(m.number, v.Schema().Type)
	case v.Kind() == record.KindInt:
		return castValue(m.number, record.TypeInt64)
	default:
		return castValue(m.number, record.TypeFloat64)
	}
}
