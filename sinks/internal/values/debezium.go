package values

import (
	"slices"
	"strings"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// Debezium's types that pass through the transforms as the numbers, text and objects that
// they were sent as. Object IDs and existing collections depend on those forms, so a type
// gets its meaning only where the store has a matching one.
const (
	JSONType          = "io.debezium.data.Json"
	BitsType          = "io.debezium.data.Bits"
	SparseVectorType  = "io.debezium.data.SparseDoubleVector"
	enumSetType       = "io.debezium.data.EnumSet"
	microDurationType = "io.debezium.time.MicroDuration"
	nanoDurationType  = "io.debezium.time.NanoDuration"
	intervalType      = "io.debezium.time.Interval"
	isoDateType       = "io.debezium.time.IsoDate"
	zonedTimeType     = "io.debezium.time.ZonedTime"

	// Those of time.precision.mode=structured.
	structuredDateType           = "io.debezium.time.StructuredDate"
	structuredTimeType           = "io.debezium.time.StructuredTime"
	structuredZonedTimeType      = "io.debezium.time.StructuredZonedTime"
	structuredTimestampType      = "io.debezium.time.StructuredTimestamp"
	structuredZonedTimestampType = "io.debezium.time.StructuredZonedTimestamp"
	structuredDurationType       = "io.debezium.time.StructuredDuration"
)

// TypeName returns the name of v's schema, or "".
func TypeName(v record.Value) string {
	if v.Schema() == nil {
		return ""
	}
	return v.Schema().Name
}

// IsDuration reports whether v is declared to be one.
func IsDuration(v record.Value) bool {
	return slices.Contains([]string{microDurationType, nanoDurationType, intervalType, structuredDurationType}, TypeName(v))
}

// IsZonedTime reports whether v is declared to be a time of day with an offset from UTC.
func IsZonedTime(v record.Value) bool {
	return TypeName(v) == zonedTimeType || TypeName(v) == structuredZonedTimeType
}

// Items returns what goes into a list column: a list's items, the members of a MySQL SET,
// or any other value alone. The caller may change them.
func Items(v record.Value) []record.Value {
	switch {
	case v.IsPacked():
		return v.Items()
	case v.Kind() == record.KindList:
		return slices.Clone(v.Items())
	case v.Kind() == record.KindString && TypeName(v) == enumSetType:
		var members []record.Value
		for member := range strings.FieldsFuncSeq(v.Str(), func(r rune) bool { return r == ',' }) {
			members = append(members, record.String(member))
		}
		return members
	default:
		return []record.Value{v}
	}
}

// EmbeddedJSON returns the value that text spells, if the text may be a JSON column's:
// it is declared to be, or has no schema.
func EmbeddedJSON(v record.Value) (record.Value, bool) {
	if v.Kind() != record.KindString || v.Schema() != nil && TypeName(v) != JSONType {
		return v, false
	}
	parsed, err := new(jsonvalue.Decoder).Decode(v.Bytes())
	if err != nil {
		return v, false
	}
	return parsed, true
}

func member(v record.Value, name string) record.Value {
	found, _ := v.Get(name)
	return found
}

var variableDecimal = &record.Schema{Type: record.TypeStruct, Logical: record.LogicalVariableDecimal}

// schemalessDecimal reads a VariableScaleDecimal that has lost its schema, and returns anything else as it is.
func schemalessDecimal(v record.Value) record.Value {
	unscaled, ok := Base64(member(v, "value"))
	if !ok || v.Len() != 2 || v.Schema() != nil {
		return v
	}
	decimal, err := variableDecimal.Interpret(record.Struct([]record.Field{
		{Name: "scale", Value: member(v, "scale")}, {Name: "value", Value: record.Bytes(unscaled)},
	}))
	if err != nil {
		return v
	}
	return decimal
}
