package protobuf

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a google.type.DateTime names its zone, and a small image has no zone files

	"google.golang.org/protobuf/reflect/protoreflect"

	"vecsink/converters/internal/unpack"
	"vecsink/record"
)

// A finisher makes the value of a well-known type from a struct of its fields, with oneofs flattened.
type finisher func(d *decoder, fields record.Value, depth int) (record.Value, error)

func isWrapper(m protoreflect.MessageDescriptor) bool {
	return m.ParentFile().Path() == "google/protobuf/wrappers.proto"
}

func isJSONContainer(name protoreflect.FullName) bool {
	return name == "google.protobuf.Struct" || name == "google.protobuf.ListValue"
}

// wellKnown returns a nil finisher for a message that is just a struct.
func wellKnown(m protoreflect.MessageDescriptor, key planKey) (*record.Schema, finisher) {
	schema := func(t record.Type, logical record.Logical) *record.Schema {
		return &record.Schema{Type: t, Logical: logical, Name: string(key.name), Optional: true}
	}
	switch key.name {
	case "google.protobuf.Timestamp":
		return schema(record.TypeInt64, record.LogicalTimestampMillis), timestamp
	case "google.type.DateTime":
		return schema(record.TypeInt64, record.LogicalTimestampMillis), dateTime
	case "google.type.Date":
		return schema(record.TypeInt32, record.LogicalDate), calendarDate
	case "google.type.TimeOfDay":
		return schema(record.TypeInt32, record.LogicalTimeMillis), timeOfDay
	case "google.type.Decimal":
		return schema(record.TypeStruct, record.LogicalVariableDecimal), decimalText
	case "confluent.type.Decimal":
		return schema(record.TypeStruct, record.LogicalVariableDecimal), asItIs
	case "google.protobuf.Struct":
		return schema(record.TypeMap, record.LogicalNone), firstSet
	case "google.protobuf.ListValue":
		return schema(record.TypeArray, record.LogicalNone), firstSet
	case "google.protobuf.Value":
		if key.asJSON {
			return nil, jsonValue
		}
		return schema(record.TypeString, record.LogicalNone), jsonText
	case "google.protobuf.Any":
		s := schema(record.TypeStruct, record.LogicalNone)
		for i := range m.Fields().Len() {
			s.Fields = append(s.Fields, record.SchemaField{Name: string(m.Fields().Get(i).Name()), Schema: scalarSchema(m.Fields().Get(i))})
		}
		return s, unpackAny
	}
	switch {
	case key.unwrap:
		return schema(kinds[m.Fields().Get(0).Kind()].as, record.LogicalNone), firstSet
	case m.Name() == "VariableScaleDecimal" && m.Fields().ByName("scale") != nil: // Debezium's, whose package is lost
		return schema(record.TypeStruct, record.LogicalVariableDecimal), asItIs
	default:
		return nil, nil
	}
}

func asItIs(_ *decoder, v record.Value, _ int) (record.Value, error) { return v, nil }

func firstSet(_ *decoder, v record.Value, _ int) (record.Value, error) {
	for _, f := range v.Fields() {
		if !f.Value.IsNull() {
			return f.Value, nil
		}
	}
	return record.Value{}, nil
}

func jsonValue(d *decoder, v record.Value, depth int) (record.Value, error) {
	if !unpack.Member(v, "null_value").IsNull() {
		return record.Value{}, nil
	}
	return firstSet(d, v, depth)
}

func jsonText(d *decoder, v record.Value, depth int) (record.Value, error) {
	v, err := jsonValue(d, v, depth)
	return unpack.AsText(v), err
}

func part(v record.Value, name string) int { return int(unpack.Member(v, name).Int()) }

func timestamp(_ *decoder, v record.Value, _ int) (record.Value, error) {
	const year1, year10000 = -62135596800, 253402300800
	seconds, nanos := unpack.Member(v, "seconds").Int(), unpack.Member(v, "nanos").Int()
	if seconds < year1 || seconds >= year10000 {
		return record.Value{}, fmt.Errorf("%d seconds since 1970 is outside a Timestamp's years 1 to 9999", seconds)
	}
	return record.Timestamp(time.Unix(seconds, nanos)), nil
}

func midnight(v record.Value) (time.Time, error) {
	year, month, day := part(v, "year"), time.Month(part(v, "month")), part(v, "day")
	t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if y, m, d := t.Date(); y != year || m != month || d != day || year < 1 || year > 9999 {
		return t, fmt.Errorf("%04d-%02d-%02d is not a whole, valid date", year, int(month), day)
	}
	return t, nil
}

// calendarDate reads a date with no part set as null.
func calendarDate(_ *decoder, v record.Value, _ int) (record.Value, error) {
	if part(v, "year") == 0 && part(v, "month") == 0 && part(v, "day") == 0 {
		return record.Value{}, nil
	}
	t, err := midnight(v)
	return record.Date(int32(t.Unix() / (24 * 60 * 60))), err
}

func timeOfDay(_ *decoder, v record.Value, _ int) (record.Value, error) {
	h, m, s, nanos := part(v, "hours"), part(v, "minutes"), part(v, "seconds"), part(v, "nanos")
	if min(h, m, s, nanos) < 0 || h > 24 || m > 59 || s > 60 || nanos >= int(time.Second) {
		return record.Value{}, fmt.Errorf("%02d:%02d:%02d and %d nanoseconds is not a time of day", h, m, s, nanos)
	}
	return record.Time(time.Duration((h*60+m)*60+s)*time.Second + time.Duration(nanos)), nil
}

// dateTime reads a local time, one with neither an offset nor a zone, as UTC.
func dateTime(d *decoder, v record.Value, depth int) (record.Value, error) {
	day, err := midnight(v)
	if err != nil {
		return record.Value{}, err
	}
	clock, err := timeOfDay(d, v, depth)
	if err != nil {
		return record.Value{}, err
	}
	zone := time.FixedZone("", part(unpack.Member(v, "utc_offset"), "seconds"))
	if id := unpack.Member(unpack.Member(v, "time_zone"), "id"); !id.IsNull() {
		zone, err = d.zone(id)
		if err != nil {
			return record.Value{}, err
		}
	}
	t := day.Add(clock.SinceMidnight())
	return record.Timestamp(time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)), nil
}

func (d *decoder) zone(id record.Value) (*time.Location, error) {
	if zone, ok := d.zones[id.Str()]; ok {
		return zone, nil
	}
	name := strings.Clone(id.Str())
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%s is not a time zone", id.Describe())
	}
	if d.zones == nil || len(d.zones) >= maxZones {
		d.zones = map[string]*time.Location{}
	}
	d.zones[name] = zone
	return zone, nil
}

const maxZones = 1000

var decimalSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

func decimalText(_ *decoder, v record.Value, _ int) (record.Value, error) {
	text := unpack.Member(v, "value")
	if text.Len() == 0 {
		return record.Decimal("0"), nil
	}
	if decimalSyntax.MatchString(text.Str()) {
		if exact, ok := record.Number(text.Str()).Exact(); ok {
			digits, _ := exact.FloatPrec()
			if _, fraction, _ := strings.Cut(text.Str(), "."); !strings.ContainsAny(fraction, "eE") {
				digits = max(digits, len(fraction))
			}
			return record.Decimal(exact.FloatString(digits)), nil
		}
	}
	return record.Value{}, fmt.Errorf("%s is not a decimal of a usable size", text.Describe())
}

// unpackAny adds the packed message, under its simple name, if the schema or its imports define it.
func unpackAny(d *decoder, v record.Value, depth int) (record.Value, error) {
	url := unpack.Member(v, "type_url").Str()
	descriptor := findMessage(d.file, protoreflect.FullName(url[strings.LastIndexByte(url, '/')+1:]), map[string]bool{})
	if descriptor == nil {
		return v, nil
	}
	name := string(descriptor.Name())
	packed, err := d.message(d.plan(descriptor, d.unwrapFields, false), []occurrence{{data: unpack.Member(v, "value").Bytes()}}, depth)
	if err != nil {
		return record.Value{}, record.InField(name, err)
	}
	return record.Struct(record.Distinct(append(v.Fields(), record.Field{Name: name, Value: packed}))), nil
}
