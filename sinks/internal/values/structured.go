package values

import (
	"time"

	"vecsink/record"
)

// Temporal returns Debezium's IsoDate, and its structured dates and timestamps, as a date
// or a timestamp. It returns anything else as it is, and so a day that does not exist.
func Temporal(v record.Value) record.Value {
	switch TypeName(v) {
	case isoDateType:
		return isoDate(v)
	case structuredDateType, structuredTimestampType, structuredZonedTimestampType:
		return structuredInstant(v)
	default:
		return v
	}
}

// isoDate reads text such as 2024-10-04Z.
func isoDate(v record.Value) record.Value {
	text := v.Str()
	if len(text) == 0 || text[len(text)-1] != 'Z' {
		return v
	}
	midnight, ok := record.ParseTimestamp(text[:len(text)-1] + "T00:00:00Z")
	if !ok {
		return v
	}
	return DateOf(midnight.Instant())
}

// DateOf returns the date that starts at a midnight in UTC.
func DateOf(midnight time.Time) record.Value {
	const day = 24 * 60 * 60
	return record.Date(int32(midnight.Unix() / day))
}

func structuredInstant(v record.Value) record.Value {
	switch member(v, "specialValue").Str() {
	case "POSITIVE_INFINITY":
		return record.Infinity(1)
	case "NEGATIVE_INFINITY":
		return record.Infinity(-1)
	}
	part := func(name string) int { return int(member(v, name).Int()) }
	midnight := time.Date(part("year"), time.Month(part("month")), part("day"), 0, 0, 0, 0, time.UTC)
	switch {
	case int(midnight.Month()) != part("month") || midnight.Day() != part("day"): // as MySQL's 0000-00-00
		return v
	case TypeName(v) == structuredDateType:
		return DateOf(midnight)
	default:
		clock := structuredClock(v)
		return record.Timestamp(midnight.Add(clock.SinceMidnight - clock.Offset))
	}
}

func structuredClock(v record.Value) Clock {
	part := func(name string, unit time.Duration) time.Duration {
		return time.Duration(member(v, name).Int()) * unit
	}
	return Clock{
		SinceMidnight: part("hour", time.Hour) + part("minute", time.Minute) + part("second", time.Second) + part("nanos", time.Nanosecond),
		Offset:        part("offsetSeconds", time.Second),
		Zoned:         TypeName(v) == structuredZonedTimeType,
	}
}
