package values

import "vecsink/record"

// KindOf returns the kind that a new column for v should hold: the one that its schema declares, or else its
// own.
func KindOf(v record.Value) record.Kind {
	schema := v.Schema()
	if schema == nil {
		return v.Kind()
	}
	switch schema.Name {
	case isoDateType, structuredDateType:
		return record.KindDate
	case structuredTimestampType, structuredZonedTimestampType:
		return record.KindTimestamp
	}
	wholeFloat := v.Kind() == record.KindInt && v.Int() == int64(int32(v.Int())) && schema.Kind() == record.KindFloat // as in [0.5, 1]
	if v.IsNull() || wholeFloat || schema.Logical == record.LogicalTimestampText {
		return schema.Kind()
	}
	return v.Kind()
}

// Samples returns values from which to infer the type of a list's items: the items or, for an empty list, a
// null of the declared type.
func Samples(list record.Value) []record.Value {
	if items := list.Items(); len(items) > 0 || list.Schema() == nil {
		return items
	}
	return []record.Value{record.Value{}.WithSchema(list.Schema().Elem)}
}

// IsUUID reports whether v is declared to be one. Text is never taken for a UUID or a
// date by its looks, as the next value may be neither.
func IsUUID(v record.Value) bool {
	return v.Schema() != nil && v.Schema().Logical == record.LogicalUUID
}
