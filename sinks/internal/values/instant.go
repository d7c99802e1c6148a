package values

import (
	"errors"
	"math/big"
	"strings"
	"time"

	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// isoLayouts also take fractions of a second. A time without a zone is UTC.
var isoLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02Z",
	"2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", "2006-01-02T15:04",
}

// An epoch number has one right reading only if one unit makes it a recent date.
var (
	earliestEpoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	latestEpoch   = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
)

var (
	errYear     = errors.New("a date must lie in the years 0 to 9999")
	errInfinite = errors.New("the store has no infinite dates; drop the field, or replace the value with the Compute transform")
)

const statePattern = "say how to read it with the TimestampConverter$Value transform"

// ErrAmbiguousTime is for an integer that is marked as ambiguous.
var ErrAmbiguousTime = errors.New("without its schema it may be a recent time, or one from early 1970 in a finer unit; have the source send schemas, " +
	"set " + debezium.AssumeKey + "=" + debezium.RecentTimestamps + " if the table has no such early times, or " + statePattern)

// Instant is Timestamp for a store that holds the years 0 to 9999. Text keeps its offset from UTC.
func Instant(v record.Value) (time.Time, error) {
	t, err := read(v)
	switch {
	case err != nil:
		return t, err
	case record.Timestamp(t).InfinitySign() != 0:
		return t, errInfinite
	case t.Year() < 0 || t.Year() > 9999:
		return t, errYear
	default:
		return t, nil
	}
}

// Timestamp reads a date, a timestamp, ISO 8601 text or an epoch number. It may be infinite.
func Timestamp(v record.Value) (record.Value, error) {
	t, err := read(v)
	return record.Timestamp(t), err
}

func read(v record.Value) (time.Time, error) {
	v = Numeric(Temporal(v))
	switch {
	case v.InfinitySign() != 0:
		return record.Infinity(v.InfinitySign()).Instant(), nil
	case v.Kind() == record.KindDate || v.Kind() == record.KindTimestamp:
		return v.Instant(), nil
	case v.Kind() == record.KindString:
		return parseISO(v.Str())
	case v.IsFinite() && !IsDuration(v):
		t, unit, err := parseEpoch(v)
		if unit != 0 && v.IsAmbiguous() {
			return time.Time{}, ErrAmbiguousTime
		}
		return t, err
	default:
		return time.Time{}, ErrMismatch
	}
}

func parseISO(text string) (time.Time, error) {
	if strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-") || text == record.InfinityText(1) {
		if far, ok := record.ParseTimestamp(text); ok {
			return far.Instant(), nil
		}
	}
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	text = strings.TrimSuffix(strings.ReplaceAll(text, " ", ""), "UTC")
	for _, layout := range isoLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("it is not an ISO 8601 date such as 2024-10-04T12:30:00Z; " + statePattern)
}

// EpochUnit returns the unit in which a number is a date from 1980 to 2100, or 0.
func EpochUnit(v record.Value) time.Duration {
	_, unit, _ := parseEpoch(v)
	return unit
}

func parseEpoch(v record.Value) (time.Time, time.Duration, error) {
	for _, t := range []time.Time{time.UnixMicro(v.Int()), time.UnixMilli(v.Int())} {
		if record.Timestamp(t).InfinitySign() != 0 {
			return t, 0, nil
		}
	}
	if exact, ok := v.Exact(); ok {
		for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
			nanos := new(big.Int).Mul(exact.Num(), big.NewInt(int64(unit)))
			nanos.Quo(nanos, exact.Denom())
			if t := time.Unix(0, nanos.Int64()).UTC(); nanos.IsInt64() && t.After(earliestEpoch) && t.Before(latestEpoch) {
				return t, unit, nil
			}
		}
	}
	return time.Time{}, 0, errors.New("its unit is unclear, as none makes it a date from 1980 to 2100; " + statePattern)
}
