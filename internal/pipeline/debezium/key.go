package debezium

import (
	"slices"
	"strings"
	"time"

	"vecsink/record"
)

// KeyText returns text that identifies a row's key, or "" for null. It is the same in every
// format and under every schema, and for the key's copy in OldKeyHeader or NewKeyHeader.
func KeyText(key record.Value) string {
	if key.IsNull() {
		return ""
	}
	if strings.HasPrefix(key.Str(), "{") {
		if parsed, _, err := Payload(key.Bytes()); err == nil {
			key = parsed
		}
	}
	if key.Kind() != record.KindStruct {
		return "=" + canonicalTime(key).Text()
	}
	if key.Len() == 1 { // a transform at the source may have taken the one field out of the key, but not out of the header
		return "=" + canonicalTime(key.Fields()[0].Value).Text()
	}
	fields := slices.Clone(key.Fields())
	for i := range fields {
		fields[i].Value = canonicalTime(fields[i].Value)
	}
	return "=" + record.Struct(fields).Text()
}

// canonicalTime gives a date or time one form, whether it came with its schema or, as in a header, without.
// It returns any other value as it is.
func canonicalTime(v record.Value) record.Value {
	switch v.Kind() {
	case record.KindString:
		const shortest, longest = len("2006-01-02T15:04:05Z"), len("2006-01-02T15:04:05.999999999+07:00")
		if v.Len() >= shortest && v.Len() <= longest && v.Str()[10] == 'T' {
			if instant, err := time.Parse(time.RFC3339, v.Str()); err == nil {
				return record.Timestamp(instant)
			}
		}
	case record.KindDate, record.KindTime, record.KindTimestamp:
		if v.Schema() == nil || v.Schema().Logical != record.LogicalTimestampText {
			return record.Int(v.Ticks())
		}
	}
	return v
}
