package expression

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"vecsink/record"
)

var null record.Value

// need fails unless ok. It leaves out v's content, which may be on its way to MaskField.
func (r *run) need(ok bool, wanted string, v record.Value) {
	switch {
	case ok:
	case v.IsNull():
		r.fail("%s is needed, but this is missing or nil; give it a default, as in (value.x ?? ...)", wanted)
	default:
		r.fail("%s is needed, but this is of type %s; string, int, float and date convert", wanted, v.Kind())
	}
}

// truth returns a boolean's value, and false for nil.
func (r *run) truth(v record.Value) bool {
	if v.Kind() != record.KindBool && !v.IsNull() {
		r.fail("true or false is needed, but this is of type %s; compare it with something", v.Kind())
	}
	return v.Bool()
}

func isText(v record.Value) bool {
	return v.Kind() == record.KindString || v.Kind() == record.KindBytes
}

// text returns v's text, and charges the budget for one pass over it.
func (r *run) text(v record.Value) string {
	r.need(isText(v), "text", v)
	r.pay(v.Len())
	return v.Str()
}

// format returns any value's text.
func (r *run) format(v record.Value) string {
	const maxEscaped = 6 // bytes of JSON for one of text
	switch {
	case isText(v):
		return r.text(v)
	case v.IsNumber():
		r.pay(2*stepCost + len(v.Literal()))
		return v.Literal()
	}
	before := r.left
	r.weigh(v)
	r.pay((before - r.left) * (maxEscaped - 1))
	return v.Text()
}

func (r *run) integer(v record.Value) int {
	n, whole := v.Int(), v.Kind() == record.KindInt
	if !whole && v.IsNumber() {
		exact := r.exact(v)
		n, whole = exact.Num().Int64(), exact.IsInt() && exact.Num().IsInt64()
	}
	r.need(whole, "a whole number", v)
	return int(n)
}

// items returns a list's items, or none for nil, and charges the budget for one pass over them. They must not be changed.
func (r *run) items(v record.Value) []record.Value {
	r.need(v.Kind() == record.KindList || v.IsNull(), "a list", v)
	r.pay(v.Len() * stepCost)
	return v.Items()
}

func (r *run) fields(v record.Value) []record.Field {
	r.need(v.Kind() == record.KindStruct || v.IsNull(), "an object", v)
	r.pay(v.Len() * stepCost)
	return v.Fields()
}

func (r *run) field(object record.Value, name string) (record.Value, bool) {
	r.pay(object.Len() * (2 + len(name)/16))
	return object.Get(name)
}

// member gives nil for whatever is not there.
func (r *run) member(holder, name record.Value) record.Value {
	switch holder.Kind() {
	case record.KindNull:
		return null
	case record.KindStruct:
		v, _ := r.field(holder, r.format(name))
		return v
	}
	if holder.Kind() != record.KindList || isText(name) {
		r.fail("a value of type %s has no fields", holder.Kind())
	}
	at := r.integer(name)
	if at < 0 {
		at += holder.Len()
	}
	switch {
	case at < 0 || at >= holder.Len():
		return null
	case holder.IsPacked():
		return r.items(holder)[at]
	default:
		return holder.Items()[at]
	}
}

// length counts text in characters.
func (r *run) length(v record.Value) int {
	if v.Kind() == record.KindString {
		return utf8.RuneCountInString(r.text(v))
	}
	r.need(v.IsNull() || isText(v) || v.Kind() >= record.KindList, "text, a list or an object", v)
	return v.Len()
}

func (r *run) slice(whole, from, to record.Value) record.Value {
	length := r.length(whole)
	place := func(v record.Value, unset int) int {
		if v.IsNull() {
			return unset
		}
		at := r.integer(v)
		if at < 0 {
			at += length
		}
		return min(max(at, 0), length)
	}
	start := place(from, 0)
	end := max(start, place(to, length))
	switch whole.Kind() {
	case record.KindNull:
		return null
	case record.KindBytes:
		return record.Bytes(whole.Bytes()[start:end])
	case record.KindString:
		text := whole.Str()[byteOffset(whole.Str(), start):]
		return record.String(text[:byteOffset(text, end-start)])
	default:
		return record.List(r.items(whole)[start:end])
	}
}

func byteOffset(text string, characters int) int {
	for at := range text {
		characters--
		if characters < 0 {
			return at
		}
	}
	return len(text)
}

func isInstant(v record.Value) bool {
	return v.Kind() == record.KindTimestamp || v.Kind() == record.KindDate
}

// order compares two values of a kind that has an order.
func (r *run) order(a, b record.Value) (sign int, ordered bool) {
	switch {
	case a.IsNumber() && b.IsNumber():
		return r.compareNumbers(a, b), true
	case isText(a) && isText(b):
		r.pay(min(a.Len(), b.Len()))
		return strings.Compare(a.Str(), b.Str()), true
	case isInstant(a) && isInstant(b):
		return a.Instant().Compare(b.Instant()), true
	case a.Kind() == record.KindTime && b.Kind() == record.KindTime:
		return cmp.Compare(a.SinceMidnight(), b.SinceMidnight()), true
	}
	return 0, false
}

// compare puts nil first.
func (r *run) compare(a, b record.Value) int {
	r.pay(stepCost)
	if a.IsNull() || b.IsNull() {
		return cmp.Compare(a.Kind(), b.Kind())
	}
	sign, ordered := r.order(a, b)
	if !ordered {
		r.fail("values of type %s and %s have no order; string, int, float and date convert", a.Kind(), b.Kind())
	}
	return sign
}

func (r *run) equal(a, b record.Value) bool {
	r.pay(stepCost)
	if sign, ordered := r.order(a, b); ordered {
		return sign == 0
	}
	if a.Kind() != b.Kind() || a.Len() != b.Len() || a.Bool() != b.Bool() {
		return false
	}
	if a.Kind() == record.KindList {
		return slices.EqualFunc(r.weigh(a).Items(), r.items(b), r.equal)
	}
	return !slices.ContainsFunc(r.weigh(a).Fields(), func(f record.Field) bool {
		other, found := r.field(b, f.Name)
		return !found || !r.equal(f.Value, other)
	})
}
