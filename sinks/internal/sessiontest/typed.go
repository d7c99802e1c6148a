package sessiontest

import "strings"

// Typed returns a JSON envelope of a row whose one field, v, has that Connect schema. The schema is
// its JSON members, or else a type and one of Debezium's names, such as "int64 time.MicroTime".
// Without one the row is plain JSON.
func Typed(schema, value string) string {
	row := `{"v": ` + value + `}`
	if schema == "" {
		return row
	}
	if connectType, name, _ := strings.Cut(schema, " "); !strings.HasPrefix(schema, `"`) {
		schema = `"type": "` + connectType + `", "name": "io.debezium.` + name + `"`
	}
	return `{"schema": {"type": "struct", "fields": [{"field": "v", "optional": true, ` + schema + `}]}, "payload": ` + row + `}`
}

// Structured returns the schema of one of Debezium's structured times, with these integer fields.
func Structured(name string, fields ...string) string {
	return `"type": "struct", "name": "io.debezium.time.Structured` + name + `", "fields": [{"field": "specialValue", "type": "string", "optional": true}, ` +
		`{"type": "int64", "optional": true, "field": "` + strings.Join(fields, `"}, {"type": "int64", "optional": true, "field": "`) + `"}]`
}
