package transforms

import "vecsink/record"

// The schemas of values that transforms make.
var (
	textSchema      = &record.Schema{Type: record.TypeString}
	int32Schema     = &record.Schema{Type: record.TypeInt32}
	int64Schema     = &record.Schema{Type: record.TypeInt64}
	structSchema    = &record.Schema{Type: record.TypeStruct}
	dateSchema      = &record.Schema{Type: record.TypeInt32, Logical: record.LogicalDate, Name: record.ConnectDate}
	timeSchema      = &record.Schema{Type: record.TypeInt32, Logical: record.LogicalTimeMillis, Name: record.ConnectTime}
	timestampSchema = &record.Schema{Type: record.TypeInt64, Logical: record.LogicalTimestampMillis, Name: record.ConnectTimestamp}

	optionalTextSchema   = optional(textSchema)
	optionalStructSchema = optional(structSchema)
)

func optional(s *record.Schema) *record.Schema {
	if s.Optional {
		return s
	}
	copied := *s
	copied.Optional = true
	return &copied
}

// retyped returns a function that gives any schema target's type, and keeps whether it is optional.
func retyped(target *record.Schema) func(*record.Schema) *record.Schema {
	optionalTarget := optional(target)
	return func(s *record.Schema) *record.Schema {
		switch {
		case s == nil:
			return nil
		case s.Optional:
			return optionalTarget
		default:
			return target
		}
	}
}

func hasType(v record.Value, t record.Type) bool { return v.Schema() != nil && v.Schema().Type == t }

func hasLogical(v record.Value, l record.Logical) bool {
	return v.Schema() != nil && v.Schema().Logical == l
}

// isDeclaredStruct reports whether a schema fixes v's fields, so that a missing one
// is a mistake rather than a null.
func isDeclaredStruct(v record.Value) bool { return hasType(v, record.TypeStruct) }

// structLike returns a new object, with a schema if model has one.
func structLike(model record.Value, fields []record.Field) record.Value {
	if model.Schema() == nil {
		return record.Struct(fields)
	}
	return record.Struct(fields).WithSchema(structSchema)
}
