package record

import (
	"fmt"
	"math"
	"time"
)

// Logical is the meaning of a value that is serialized as a plain number, text or bytes.
type Logical uint8

// The logical types, each with its serialized form.
const (
	LogicalNone            Logical = iota
	LogicalDecimal                 // two's complement bytes and the schema's Scale
	LogicalVariableDecimal         // a struct of scale and value
	LogicalDate                    // days since 1970
	LogicalTimeMillis              // since midnight
	LogicalTimeMicros
	LogicalTimeNanos
	LogicalTimestampMillis // since 1970
	LogicalTimestampMicros
	LogicalTimestampNanos
	LogicalTimestampText // RFC 3339
	LogicalUUID          // text
)

var logicals = [...]struct {
	serialized, kind Kind
	unit             time.Duration
}{
	LogicalDecimal:         {KindBytes, KindDecimal, 0},
	LogicalVariableDecimal: {KindStruct, KindDecimal, 0},
	LogicalDate:            {KindInt, KindDate, 0},
	LogicalTimeMillis:      {KindInt, KindTime, time.Millisecond},
	LogicalTimeMicros:      {KindInt, KindTime, time.Microsecond},
	LogicalTimeNanos:       {KindInt, KindTime, time.Nanosecond},
	LogicalTimestampMillis: {KindInt, KindTimestamp, time.Millisecond},
	LogicalTimestampMicros: {KindInt, KindTimestamp, time.Microsecond},
	LogicalTimestampNanos:  {KindInt, KindTimestamp, time.Nanosecond},
	LogicalTimestampText:   {KindString, KindTimestamp, 0},
	LogicalUUID:            {KindString, KindString, 0},
}

// Connect's own logical type names.
const (
	ConnectDecimal   = "org.apache.kafka.connect.data.Decimal"
	ConnectDate      = "org.apache.kafka.connect.data.Date"
	ConnectTime      = "org.apache.kafka.connect.data.Time"
	ConnectTimestamp = "org.apache.kafka.connect.data.Timestamp"
)

var logicalNames = map[string]Logical{
	ConnectDecimal:   LogicalDecimal,
	ConnectDate:      LogicalDate,
	ConnectTime:      LogicalTimeMillis,
	ConnectTimestamp: LogicalTimestampMillis,

	"io.debezium.data.VariableScaleDecimal": LogicalVariableDecimal,
	"io.debezium.data.Uuid":                 LogicalUUID,
	"io.debezium.time.Date":                 LogicalDate,
	"io.debezium.time.Time":                 LogicalTimeMillis,
	"io.debezium.time.MicroTime":            LogicalTimeMicros,
	"io.debezium.time.NanoTime":             LogicalTimeNanos,
	"io.debezium.time.Timestamp":            LogicalTimestampMillis,
	"io.debezium.time.MicroTimestamp":       LogicalTimestampMicros,
	"io.debezium.time.NanoTimestamp":        LogicalTimestampNanos,
	"io.debezium.time.ZonedTimestamp":       LogicalTimestampText,
	"io.debezium.time.IsoTimestamp":         LogicalTimestampText,
}

// LogicalNamed returns the meaning of a Connect or Debezium schema name, if it has one.
func LogicalNamed(schemaName string) Logical { return logicalNames[schemaName] }

// MaxDecimalDigits bounds a decimal's scale and its bytes, since the work of
// printing one grows faster than its length.
const MaxDecimalDigits = 20_000

// Interpret gives a value in its serialized form the meaning that s declares, and attaches s.
// A null, or a value that already has the logical kind, only gets the schema. So does
// text that is no timestamp, such as MySQL's zero date: a sink refuses it if it is ever stored as one.
func (s *Schema) Interpret(v Value) (Value, error) {
	logical := logicals[s.Logical]
	if s.Logical == LogicalNone || v.IsNull() || v.kind == logical.kind {
		return v.WithSchema(s), nil
	}
	if v.kind != logical.serialized {
		return Value{}, fmt.Errorf("%s cannot be read as the %s that its schema declares", v.Describe(), logical.kind)
	}
	n := v.Int()
	switch s.Logical {
	case LogicalDecimal, LogicalVariableDecimal:
		return s.interpretDecimal(v)
	case LogicalDate:
		if n < math.MinInt32 || n > math.MaxInt32 {
			return Value{}, fmt.Errorf("%d days since 1970 is not a date", n)
		}
		v = Date(int32(n))
	case LogicalTimeMillis, LogicalTimeMicros, LogicalTimeNanos:
		if limit := math.MaxInt64 / int64(logical.unit); n > limit || n < -limit {
			return Value{}, fmt.Errorf("%d is not a time of day", n)
		}
		v = Time(time.Duration(n) * logical.unit)
	case LogicalTimestampText:
		if timestamp, ok := ParseTimestamp(v.Str()); ok {
			v = timestamp
		}
	default:
		perSecond := int64(time.Second / logical.unit)
		v = Timestamp(time.Unix(n/perSecond, n%perSecond*int64(logical.unit)))
	}
	return v.WithSchema(s), nil
}

func (s *Schema) interpretDecimal(v Value) (Value, error) {
	scale := int64(s.Scale)
	if v.kind == KindStruct {
		scaleField, _ := v.Get("scale")
		scale = scaleField.Int()
		v, _ = v.Get("value")
		if v.kind != KindBytes || scaleField.kind != KindInt {
			return Value{}, fmt.Errorf("a %s needs an integer scale and a value in bytes", s.Name)
		}
	}
	if v.Len() > MaxDecimalDigits || scale > MaxDecimalDigits || scale < -MaxDecimalDigits {
		return Value{}, fmt.Errorf("a decimal of %d bytes with scale %d is past the limit of %d for either",
			v.Len(), scale, MaxDecimalDigits)
	}
	return unscaledDecimal(v.Bytes(), int(scale)).WithSchema(s), nil
}

// Ticks returns the number that a date, time or timestamp is serialized as: days for a
// date, otherwise the unit of its schema, or milliseconds without one.
func (v Value) Ticks() int64 {
	unit := time.Millisecond
	if v.schema != nil && logicals[v.schema.Logical].unit != 0 {
		unit = logicals[v.schema.Logical].unit
	}
	switch v.kind {
	case KindDate:
		return int64(v.bits) / secondsPerDay
	case KindTime:
		return int64(v.SinceMidnight() / unit)
	case KindTimestamp:
		return int64(v.bits)*int64(time.Second/unit) + int64(v.extra)/int64(unit)
	default:
		return 0
	}
}
