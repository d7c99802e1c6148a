package values

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"vecsink/record"
)

// A Clock is a time of day.
type Clock struct {
	SinceMidnight time.Duration
	Offset        time.Duration // east of UTC
	Zoned         bool          // an offset was given, if only of zero
}

var clockText = regexp.MustCompile(`^(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(Z|([-+])(\d\d)(?::?(\d\d))?(?::(\d\d))?)?$`)

// ClockOf reads a time of day, Debezium's structured ones, or ISO 8601 text.
func ClockOf(v record.Value) (Clock, bool) {
	if v.Kind() == record.KindTime {
		return Clock{SinceMidnight: v.SinceMidnight()}, true
	}
	if name := TypeName(v); name == structuredTimeType || name == structuredZonedTimeType {
		return structuredClock(v), true
	}
	parts := clockText.FindStringSubmatch(v.Str())
	if parts == nil || v.Kind() != record.KindString {
		return Clock{}, false
	}
	span := func(hours, minutes, seconds string) time.Duration {
		d, _ := time.ParseDuration("0" + hours + "h0" + minutes + "m0" + seconds + "s") // the pattern lets only digits in
		return d
	}
	clock := Clock{SinceMidnight: span(parts[1], parts[2], parts[3]), Offset: span(parts[6], parts[7], parts[8]), Zoned: parts[4] != ""}
	if parts[5] == "-" {
		clock.Offset = -clock.Offset
	}
	return clock, true
}

// An Interval is a length of time. Months and days stay apart, as their lengths vary.
type Interval struct{ Months, Days, Micros int64 }

// intervalText bounds the digits so that no sum overflows.
var intervalText = regexp.MustCompile(`^P(?:(-?\d{1,9})Y)?(?:(-?\d{1,9})M)?(?:(-?\d{1,9})D)?` +
	`(?:T(?:(-?\d{1,9})H)?(?:(-?\d{1,9})M)?(?:(-?\d{1,12})(?:\.(\d+))?S)?)?$`)

// IntervalOf reads Debezium's durations, a time such as MySQL's, or ISO 8601 text. It drops
// what is finer than a microsecond. A bare number has no unit, so it is no interval.
func IntervalOf(v record.Value) (Interval, bool) {
	switch name := TypeName(v); {
	case v.Kind() == record.KindTime:
		return Interval{Micros: v.SinceMidnight().Microseconds()}, true
	case v.Kind() == record.KindInt && name == microDurationType:
		return Interval{Micros: v.Int()}, true
	case v.Kind() == record.KindInt && name == nanoDurationType:
		return Interval{Micros: v.Int() / 1000}, true
	case name == structuredDurationType:
		part := func(name string) int64 { return member(v, name).Int() }
		return intervalFrom(part("years"), part("months"), part("days"), part("hours"), part("minutes"), part("seconds"), part("nanos")/1000), true
	}
	parts := intervalText.FindStringSubmatch(v.Str())
	if parts == nil || v.Kind() != record.KindString || strings.Trim(v.Str(), "PT") == "" {
		return Interval{}, false
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // 0 for a part that is left out
		return n
	}
	micros := number((parts[7] + "000000")[:6])
	if strings.HasPrefix(parts[6], "-") {
		micros = -micros
	}
	return intervalFrom(number(parts[1]), number(parts[2]), number(parts[3]), number(parts[4]), number(parts[5]), number(parts[6]), micros), true
}

func intervalFrom(years, months, days, hours, minutes, seconds, micros int64) Interval {
	return Interval{Months: 12*years + months, Days: days, Micros: ((hours*60+minutes)*60+seconds)*1e6 + micros}
}
