package transforms

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"vecsink/internal/config/configparser"
	"vecsink/record"
)

// typed returns an envelope of a schema, as declare reads it, and a payload.
func typed(schema, payload string) string {
	return `{"schema":` + declare(schema) + `,"payload":` + payload + `}`
}

// declare returns a schema's JSON from `type[?][=default]`, where type may be a logical name. JSON passes.
func declare(spec string) string {
	if strings.HasPrefix(spec, "{") {
		return spec
	}
	name, fallback, hasDefault := strings.Cut(spec, "=")
	name, isOptional := strings.CutSuffix(name, "?")
	members, isLogical := map[string]string{
		"Decimal":        `"type":"bytes","name":"` + record.ConnectDecimal + `","parameters":{"scale":"2"}`,
		"Date":           `"type":"int32","name":"` + record.ConnectDate + `"`,
		"Time":           `"type":"int32","name":"` + record.ConnectTime + `"`,
		"Timestamp":      `"type":"int64","name":"` + record.ConnectTimestamp + `"`,
		"MicroTimestamp": `"type":"int64","name":"io.debezium.time.MicroTimestamp"`,
		"ZonedTimestamp": `"type":"string","name":"io.debezium.time.ZonedTimestamp"`,
		"DebeziumDate":   `"type":"int32","name":"io.debezium.time.Date"`,
		"Uuid":           `"type":"string","name":"io.debezium.data.Uuid"`,
		"array":          `"type":"array","items":{"type":"double"}`,
		"map":            `"type":"map","keys":{"type":"string"},"values":{"type":"string"}`,
	}[name]
	if !isLogical {
		members = `"type":"` + name + `"`
	}
	if hasDefault {
		members += `,"default":` + fallback
	}
	return fmt.Sprintf(`{%s,"optional":%t}`, members, isOptional)
}

// row returns a struct's schema from fields of the form "name type".
func row(fields ...string) string {
	declared := make([]string, len(fields))
	for i, field := range fields {
		name, spec, _ := strings.Cut(field, " ")
		declared[i] = `{"field":"` + name + `",` + declare(spec)[1:]
	}
	return `{"type":"struct","fields":[` + strings.Join(declared, ",") + `]}`
}

func nullable(schema string) string    { return `{"optional":true,` + schema[1:] }
func named(name, schema string) string { return `{"name":"` + name + `",` + schema[1:] }

// renderPart leaves out what nothing reads: the type of a null key or value, and
// whether a whole struct is optional, which Java forgets whenever it copies one.
func renderPart(v record.Value) string {
	if v.IsNull() {
		return "null"
	}
	if isDeclaredStruct(v) {
		required := *v.Schema()
		required.Optional = false
		v = v.WithSchema(&required)
	}
	return render(v)
}

func withoutSchemas(v record.Value) record.Value {
	for i, f := range v.Fields() {
		v.Fields()[i].Value = withoutSchemas(f.Value)
	}
	return v.WithSchema(nil)
}

func renderHeaders(headers []record.Header) []string {
	var rendered []string
	for _, h := range headers {
		if h.Value.Kind() == record.KindBytes && h.Value.Schema() == nil {
			rendered = append(rendered, h.Key+":<"+h.Value.Str()+">")
		} else {
			rendered = append(rendered, h.Key+":"+render(h.Value))
		}
	}
	return rendered
}

// render writes a value after its declared type, as testdata/Parity.java does.
func render(v record.Value) string {
	s := v.Schema()
	if s == nil {
		return renderContent(v)
	}
	label := s.Type.String()
	if s.Name != "" {
		label = configparser.SimpleName(s.Name)
	}
	if s.Version > 0 {
		label += "#" + strconv.Itoa(s.Version)
	}
	if s.Optional {
		label += "?"
	}
	if v.Kind() != record.KindStruct && v.Kind() != record.KindList {
		label += " "
	}
	return label + renderContent(v)
}

func renderContent(v record.Value) string {
	var parts []string
	switch v.Kind() {
	case record.KindStruct:
		for _, f := range v.Fields() {
			parts = append(parts, f.Name+":"+render(f.Value))
		}
		if !isDeclaredStruct(v) {
			slices.Sort(parts)
		}
		return "{" + strings.Join(parts, ",") + "}"
	case record.KindList:
		for _, item := range v.Items() {
			parts = append(parts, renderContent(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case record.KindString:
		return `"` + v.Str() + `"`
	case record.KindDate, record.KindTime, record.KindTimestamp:
		if !isConnectTime(v.Schema()) {
			return renderContent(plainForm(v, record.TypeInt64))
		}
		instant := v.Instant()
		if v.Kind() == record.KindTime {
			instant = time.Unix(0, int64(v.SinceMidnight())).UTC()
		}
		return "@" + strings.Replace(instant.Format("2006-01-02T15:04:05.000Z"), ".000", "", 1)
	default:
		return v.Text()
	}
}
