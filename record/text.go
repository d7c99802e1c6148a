package record

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"
)

// Text returns v's one text form. Object IDs are hashes of it, so it must never change.
//
// Text is itself, bytes are base64, dates and times are ISO 8601 in UTC, and a float
// is written as Java writes a double. A list or struct is compact JSON of those
// forms, with the fields sorted by name.
func (v Value) Text() string {
	switch v.kind {
	case KindNull:
		return "null"
	case KindBool:
		return strconv.FormatBool(v.Bool())
	case KindInt:
		return strconv.FormatInt(v.Int(), 10)
	case KindFloat:
		return javaDouble(v.Float())
	case KindString, KindDecimal:
		return v.Str()
	case KindBytes:
		return base64.StdEncoding.EncodeToString(v.Bytes())
	case KindDate:
		return v.sentInstant().Format(time.DateOnly)
	case KindTimestamp:
		if v.schema != nil && v.schema.Logical == LogicalTimestampText && v.InfinitySign() != 0 {
			return InfinityText(v.InfinitySign())
		}
		return v.sentInstant().Format(time.RFC3339Nano)
	case KindTime:
		return clock(v.SinceMidnight())
	default:
		var e jx.Encoder
		v.EncodeJSON(&e)
		return Alias(e.Bytes())
	}
}

// String returns v's text form.
func (v Value) String() string { return v.Text() }

// EncodeJSON writes v in the JSON form that Text describes. A float that is not
// finite becomes a string, as JSON has no number for it.
func (v Value) EncodeJSON(e *jx.Encoder) {
	switch {
	case v.kind == KindStruct:
		e.ObjStart()
		byName := func(a, b Field) int { return strings.Compare(a.Name, b.Name) }
		for _, f := range slices.SortedFunc(slices.Values(v.Fields()), byName) {
			e.FieldStart(f.Name)
			f.Value.EncodeJSON(e)
		}
		e.ObjEnd()
	case v.kind == KindList:
		e.ArrStart()
		for _, item := range v.Items() {
			item.EncodeJSON(e)
		}
		e.ArrEnd()
	case v.kind == KindNull, v.kind == KindBool, v.IsFinite():
		e.RawStr(v.Text())
	default:
		e.Str(v.Text())
	}
}

// IsFinite reports whether v is a number other than NaN and the infinities.
func (v Value) IsFinite() bool {
	if v.kind == KindFloat {
		const exponentBits = 0x7ff << 52
		return v.bits&exponentBits != exponentBits
	}
	return v.IsNumber()
}

// Describe names v for an error message, such as `the text "abc"`, cut short if long.
func (v Value) Describe() string {
	const maxLength = 60
	switch v.kind {
	case KindNull:
		return "null"
	case KindList:
		return "a list"
	case KindStruct:
		return "an object"
	case KindBytes:
		return fmt.Sprintf("%d bytes", v.Len())
	}
	text := v.Text()
	if sign := v.InfinitySign(); sign != 0 {
		text = InfinityText(sign)
	}
	if len(text) > maxLength {
		text = strings.ToValidUTF8(text[:maxLength], "") + "…"
	}
	if v.kind == KindString {
		text = strconv.Quote(text)
	}
	return "the " + v.kind.String() + " " + text
}

// javaDouble follows Double.toString, from which the Java connector makes IDs.
func javaDouble(f float64) string {
	withPoint := func(digits string) string {
		if strings.Contains(digits, ".") {
			return digits
		}
		return digits + ".0"
	}
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(f, 'f', -1, 64))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	return withPoint(digits) + "E" + strconv.Itoa(power)
}

// clock writes hh:mm:ss. Hours may pass 23 or be negative, as in MySQL's TIME.
func clock(d time.Duration) string {
	sign := ""
	if d < 0 {
		sign, d = "-", -d
	}
	return fmt.Sprintf("%s%02d:%s", sign, d/time.Hour, time.Time{}.Add(d%time.Hour).Format("04:05.999999999"))
}
