package pgvector

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// The instants that PostgreSQL holds.
var (
	firstInstant = time.Date(-4713, time.November, 24, 0, 0, 0, 0, time.UTC)
	lastInstant  = time.Date(294276, time.December, 31, 23, 59, 59, 999_999_000, time.UTC)
)

var errNoUnit = errors.New("a bare number has no unit; have the source send schemas, or text")

func fitInstant(c *column, v record.Value) (record.Value, error) {
	if err := checkEpochUnit(c, v); err != nil {
		return v, err
	}
	if c.Base == "timestamp" && v.Kind() == record.KindInt {
		v = record.Int(v.Int()).WithSchema(v.Schema()) // it is not ambiguous here, as the column's precision gives its unit
	}
	v, err := values.Timestamp(v)
	if err != nil {
		return v, err
	}
	if sign := v.InfinitySign(); sign != 0 {
		return record.Infinity(sign), nil
	}
	t := v.Instant().Truncate(time.Microsecond)
	if t.Before(firstInstant) || t.After(lastInstant) {
		return v, errors.New("it must lie between 4714 BC and AD 294276")
	}
	return record.Timestamp(t), nil
}

// checkEpochUnit refuses an ambiguous number. Debezium sends a timestamp without a zone in the unit of the
// column's precision, so one from early 1970 looks like a recent one in a coarser unit.
func checkEpochUnit(c *column, v record.Value) error {
	if c.Base != "timestamp" {
		return nil
	}
	const millisecondDigits = 3
	unit := time.Microsecond
	if c.Modifier >= 0 && c.Modifier <= millisecondDigits {
		unit = time.Millisecond
	}
	if v.Kind() == record.KindInt && values.EpochUnit(v) > unit {
		return errors.New("it may be a recent time in seconds or milliseconds, or one of 1970 in the column's own unit; " +
			"have the source send schemas, or say how to read it with the TimestampConverter$Value transform")
	}
	return nil
}

func fitDate(c *column, v record.Value) (record.Value, error) {
	v, err := fitInstant(c, v)
	switch {
	case err != nil || v.InfinitySign() != 0:
		return v, err
	case !v.Instant().Truncate(24 * time.Hour).Equal(v.Instant()):
		return v, errors.New("the column would drop its time of day")
	default:
		return values.DateOf(v.Instant()), nil
	}
}

func putInstant(b []byte, v record.Value) []byte {
	const epoch = 946_684_800 // PostgreSQL counts microseconds from 2000
	t := v.Instant()
	micros := (t.Unix()-epoch)*1e6 + int64(t.Nanosecond())/1e3
	switch v.InfinitySign() {
	case 1:
		micros = math.MaxInt64
	case -1:
		micros = math.MinInt64
	}
	return binary.BigEndian.AppendUint64(b, uint64(micros))
}

func putDate(b []byte, v record.Value) []byte { return append(b, instantLiteral(v)...) }

// instantLiteral writes a fitted date or timestamp. PostgreSQL has no year 0, and no negative ones.
func instantLiteral(v record.Value) string {
	if sign := v.InfinitySign(); sign != 0 {
		return record.InfinityText(sign)
	}
	t, layout := v.Instant(), "-01-02T15:04:05.999999Z"
	if v.Kind() == record.KindDate {
		layout = "-01-02"
	}
	if t.Year() < 1 {
		return fmt.Sprintf("%04d%s BC", 1-t.Year(), t.Format(layout))
	}
	return fmt.Sprintf("%04d%s", t.Year(), t.Format(layout))
}

// parseInstant reads a date or timestamp as to_json writes it, and returns anything else as it is.
func parseInstant(v record.Value) record.Value {
	text, beforeChrist := strings.CutSuffix(v.Str(), " BC")
	digits, rest, _ := strings.Cut(text, "-")
	year, err := strconv.Atoi(digits)
	if err != nil {
		return v
	}
	if beforeChrist {
		year = 1 - year
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02T15:04:05Z07:00:00"} {
		if t, err := record.ParseInYear(layout, year, rest); err == nil {
			return record.Timestamp(t)
		}
	}
	return v
}

// fitServerParsed passes on text that only the server can parse, such as "1 day". It refuses a number, because
// the server would read 5400000000 microseconds as seconds, or 123456 as 12:34:56.
func fitServerParsed(c *column, v record.Value) (record.Value, error) {
	if values.Numeric(v).IsNumber() || v.IsAmbiguous() {
		return v, errNoUnit
	}
	if v.Kind() != record.KindString {
		return v, values.ErrMismatch
	}
	return fitText(c, v)
}

func fitTime(c *column, v record.Value) (record.Value, error) {
	clock, ok := values.ClockOf(v)
	switch {
	case !ok:
		return fitServerParsed(c, v)
	case clock.SinceMidnight < 0 || clock.SinceMidnight > 24*time.Hour:
		return v, errors.New("it is not within a day; make the column an interval")
	case c.Base == "time" && clock.Offset != 0:
		return v, errors.New("the column would drop its offset from UTC; make the column timetz")
	}
	text := clockText(uint64(clock.SinceMidnight.Microseconds()))
	if c.Base == "timetz" {
		text += offsetText(clock.Offset)
	}
	return record.String(text), nil
}

func clockText(micros uint64) string {
	seconds := micros / 1e6
	text := fmt.Sprintf("%02d:%02d:%02d.%06d", seconds/3600, seconds/60%60, seconds%60, micros%1e6)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func offsetText(offset time.Duration) string {
	text := clockText(uint64(offset.Abs().Microseconds()))
	text = strings.TrimSuffix(strings.TrimSuffix(text, ":00"), ":00")
	if offset < 0 {
		return "-" + text
	}
	return "+" + text
}

// fitInterval gives the text of PostgreSQL's default IntervalStyle.
func fitInterval(c *column, v record.Value) (record.Value, error) {
	interval, ok := values.IntervalOf(v)
	if !ok {
		return fitServerParsed(c, v)
	}
	var parts []string
	plus := "" // is written after a negative part
	add := func(n int64, unit string) {
		if n == 0 {
			return
		}
		if n != 1 {
			unit += "s"
		}
		part := strconv.FormatInt(n, 10) + " " + unit
		if n > 0 {
			parts = append(parts, plus+part)
			plus = ""
		} else {
			parts = append(parts, part)
			plus = "+"
		}
	}
	add(interval.Months/12, "year")
	add(interval.Months%12, "mon")
	add(interval.Days, "day")
	if interval.Micros < 0 {
		parts = append(parts, "-"+clockText(-uint64(interval.Micros)))
	} else if interval.Micros > 0 || parts == nil {
		parts = append(parts, plus+clockText(uint64(interval.Micros)))
	}
	return record.String(strings.Join(parts, " ")), nil
}
