package debezium

import (
	"slices"
	"strings"

	"vecsink/record"
)

// ConnectorOf returns the kind of database that a record's headers name, or "".
// Recent versions of Debezium put it on every record, unwrapped ones too.
func ConnectorOf(headers []record.Header) string {
	name, _ := record.LastHeader(headers, "__debezium.context.connectorName")
	return name.Str()
}

// addedByUnwrapping are the usual fields and headers that ExtractNewRecordState is told to add.
var addedByUnwrapping = []string{"__deleted", "__op", "__lsn", "__table", "__source_lsn", "__source_table", "__source_ts_ms"}

// LooksUnwrapped reports whether a record that is no change event shows that it was one:
// by the name of its key's or value's schema, or by a field or header that Debezium adds.
func LooksUnwrapped(r *record.Record) bool {
	if schemaNameEndsIn(r.Value, ".Value") || schemaNameEndsIn(r.Key, ".Key") {
		return true
	}
	for _, h := range r.Headers {
		if strings.HasPrefix(h.Key, "__debezium.") || slices.Contains(addedByUnwrapping, h.Key) {
			return true
		}
	}
	for _, f := range slices.Backward(r.Value.Fields()) { // added fields follow the columns
		if !strings.HasPrefix(f.Name, "__") {
			return false
		}
		if slices.Contains(addedByUnwrapping, f.Name) {
			return true
		}
	}
	return false
}

func schemaNameEndsIn(v record.Value, suffix string) bool {
	return v.Schema() != nil && strings.HasSuffix(v.Schema().Name, suffix)
}
