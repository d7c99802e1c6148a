package transforms

import (
	"fmt"
	"math"
	"time"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/transforms/internal/javadate"
)

const (
	targetTypeKey = "target.type"
	formatKey     = "format"
	precisionKey  = "unix.precision"

	millisPerDay = 24 * 60 * 60 * 1000
)

var timestampConverter = partClass{
	name: "TimestampConverter",
	doc:  "Converts a field of the %s, or all of it, between text, Unix time, date, time and timestamp.",
	keys: []connector.Key{
		{Name: targetTypeKey, Type: connector.String, Required: true, Choices: []string{"string", "unix", "Date", "Time", "Timestamp"}, Doc: "What to convert to."},
		{Name: fieldKey, Type: connector.String, Doc: "The field to convert. Unset, the whole is converted."},
		{Name: formatKey, Type: connector.String, Doc: "A `SimpleDateFormat` pattern for reading and writing text, in UTC and English."},
		{
			Name: precisionKey, Type: connector.String, Default: "milliseconds", Choices: []string{"seconds", "milliseconds", "microseconds", "nanoseconds"},
			Doc: "The unit of Unix times, both read and written.",
		},
		syntaxKey, nullDefaultKey,
	},
	reads:     []string{fieldKey},
	newEditor: newTimeConverter,
}

var (
	timeTargets = map[string]*record.Schema{
		"string": textSchema, "unix": int64Schema, "Date": dateSchema, "Time": timeSchema, "Timestamp": timestampSchema,
	}
	unixUnits = map[string]time.Duration{
		"seconds": time.Second, "milliseconds": time.Millisecond, "microseconds": time.Microsecond, "nanoseconds": time.Nanosecond,
	}
)

// A timeConverter goes through epoch milliseconds, as Java does.
type timeConverter struct {
	target   *record.Schema
	schemaOf func(*record.Schema) *record.Schema
	format   *javadate.Pattern // nil if unset
	unit     time.Duration
}

func newTimeConverter(config connector.Config) (editor, error) {
	target := timeTargets[config.String(targetTypeKey)]
	c := &timeConverter{target: target, schemaOf: retyped(target), unit: unixUnits[config.String(precisionKey)]}
	if config.Has(formatKey) {
		var err error
		c.format, err = javadate.Compile(config.String(formatKey))
		if err == nil && target != textSchema {
			err = c.format.CanParse()
		}
		if err != nil {
			return nil, connector.Faultf(formatKey, "%v", err)
		}
	} else if target == textSchema {
		return nil, connector.Faultf(formatKey, "a pattern is required to convert to string")
	}
	if !config.Has(fieldKey) {
		return wholeUpdate(c.convert), nil
	}
	field, err := parsePath(config, fieldKey, config.String(fieldKey))
	return &fieldUpdates{nullPolicyOf(config), []fieldUpdate{{field, c.convert}}}, err
}

func (c *timeConverter) convert(v record.Value) (record.Value, error) {
	schema := c.schemaOf(v.Schema())
	if v.IsNull() {
		return v.WithSchema(schema), nil
	}
	millis, err := c.read(v)
	if err != nil {
		return record.Value{}, err
	}
	converted, fits := c.write(millis)
	if !fits {
		return record.Value{}, fmt.Errorf("%s is too far from 1970 for the target type; check %s", v.Describe(), precisionKey)
	}
	return converted.WithSchema(schema), nil
}

func (c *timeConverter) read(v record.Value) (millis int64, err error) {
	switch kind := v.Kind(); {
	case kind == record.KindDate:
		return v.Ticks() * millisPerDay, nil
	case kind == record.KindTimestamp:
		return v.Instant().UnixMilli(), nil
	case kind == record.KindTime:
		return v.SinceMidnight().Milliseconds(), nil
	case kind == record.KindInt && (v.Schema() == nil || hasType(v, record.TypeInt64)):
		millis, fits := rescale(v.Int(), c.unit, time.Millisecond)
		if !fits {
			return 0, fmt.Errorf("%s is too far from 1970 for a timestamp; check %s", v.Describe(), precisionKey)
		}
		return millis, nil
	case kind != record.KindString:
		return 0, fmt.Errorf("%s is not a time: that takes text, an int64, or a date, time or timestamp", v.Describe())
	case c.format == nil:
		return 0, fmt.Errorf("%s cannot be read as a time unless %s is set", v.Describe(), formatKey)
	}
	t, err := c.format.Parse(v.Str())
	if err != nil {
		return 0, fmt.Errorf("%s does not fit the format %q: %w", v.Describe(), c.format, err)
	}
	return t.UnixMilli(), nil
}

func (c *timeConverter) write(millis int64) (v record.Value, fits bool) {
	ofDay := (millis%millisPerDay + millisPerDay) % millisPerDay
	switch c.target {
	case textSchema:
		return record.String(record.Alias(c.format.Append(make([]byte, 0, 32), time.UnixMilli(millis)))), true
	case int64Schema:
		n, fits := rescale(millis, time.Millisecond, c.unit)
		return record.Int(n), fits
	case dateSchema:
		days := (millis - ofDay) / millisPerDay
		return record.Date(int32(days)), days >= math.MinInt32 && days <= math.MaxInt32
	case timeSchema:
		return record.Time(time.Duration(ofDay) * time.Millisecond), true
	default:
		return record.Timestamp(time.UnixMilli(millis)), true
	}
}

// rescale changes n's unit, rounding towards zero.
func rescale(n int64, from, to time.Duration) (scaled int64, fits bool) {
	if from <= to {
		return n / int64(to/from), true
	}
	factor := int64(from / to)
	return n * factor, n <= math.MaxInt64/factor && n >= math.MinInt64/factor
}
