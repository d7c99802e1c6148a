package elasticsearch

import (
	"errors"
	"slices"
	"time"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

var (
	integerTypes = []string{"long", "integer"}
	numberTypes  = []string{"long", "integer", "short", "byte", "unsigned_long", "double", "float", "half_float", "scaled_float"}
)

// fitDates returns v with its dates and times in the form that their mappings take.
func (m *mapping) fitDates(v record.Value) (_ record.Value, changed bool, _ error) {
	switch kind := v.Kind(); {
	case m == nil:
		return v, false, nil
	case kind == record.KindList:
		return m.fitItems(v)
	case m.Type == "date" || m.Type == "date_nanos":
		return m.fitDate(v)
	case kind >= record.KindDate && kind <= record.KindTimestamp && slices.Contains(integerTypes, m.Type):
		return record.Int(v.Ticks()), true, nil // in an index that a Java connector has filled
	case kind == record.KindString && v.IsAmbiguous() && slices.Contains(numberTypes, m.Type):
		return v, false, values.NotNumber(v) // the server would read its digits
	case kind == record.KindStruct:
		return m.fitFields(v)
	default:
		return v, false, nil
	}
}

func (m *mapping) fitFields(v record.Value) (_ record.Value, changed bool, _ error) {
	fields := v.Fields()
	for i, f := range fields {
		if kind := f.Value.Kind(); kind < record.KindDate && kind != record.KindInt && values.TypeName(f.Value) == "" && !f.Value.IsAmbiguous() {
			continue
		}
		inner, differs, err := m.find(f.Name).fitDates(f.Value)
		if err != nil {
			return v, false, record.InField(f.Name, err)
		}
		if differs && !changed {
			fields = slices.Clone(fields)
			changed = true
		}
		if differs {
			fields[i].Value = inner
		}
	}
	return record.Struct(fields), changed, nil
}

func (m *mapping) fitItems(v record.Value) (_ record.Value, changed bool, _ error) {
	if v.IsPacked() && m.Type != "date" && m.Type != "date_nanos" {
		return v, false, nil
	}
	items := values.Items(v)
	for i := range items {
		inner, differs, err := m.fitDates(items[i])
		if err != nil {
			return v, false, record.InItem(i, err)
		}
		items[i] = inner
		changed = changed || differs
	}
	return record.List(items), changed, nil
}

func (m *mapping) fitDate(v record.Value) (_ record.Value, changed bool, _ error) {
	switch {
	case v.Kind() == record.KindTime:
		return record.Int(v.Ticks()), true, nil
	case v.Kind() == record.KindInt && m.Format == "":
		return fitEpoch(v)
	default:
		temporal := values.Temporal(v)
		return temporal, temporal.Kind() != v.Kind(), nil
	}
}

// fitEpoch keeps days, seconds and microseconds from being stored as the milliseconds that the server takes any number for.
func fitEpoch(v record.Value) (_ record.Value, changed bool, _ error) {
	const maxDays = 10_000_000
	unit := values.EpochUnit(v)
	if unit == time.Microsecond || unit == time.Nanosecond {
		timestamp, err := values.Timestamp(v)
		return timestamp, true, err
	}
	n := v.Int()
	year := time.UnixMilli(n).UTC().Year()
	plausible := year >= 1000 && year < 2200 || year == 1 || year == 9999 // the last two stand for "always" and "never"
	if unit == time.Second || !plausible || n != 0 && n > -maxDays && n < maxDays {
		return v, false, errors.New("the date field would read " + v.Describe() + " as milliseconds, which it does not seem to be; " +
			"have the source send schemas, use the TimestampConverter$Value transform, or give the field a format")
	}
	if v.IsAmbiguous() {
		return v, false, values.ErrAmbiguousTime
	}
	return v, false, nil
}
