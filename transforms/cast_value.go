package transforms

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"vecsink/record"
)

// unavailableValue is Debezium's placeholder for an unchanged column. The task refuses one that
// is left after the transforms, so a cast must not hide it in base64.
const unavailableValue = "__debezium_unavailable_value"

var intBits = [...]int{record.TypeInt8: 8, record.TypeInt16: 16, record.TypeInt32: 32, record.TypeInt64: 64}

var (
	errOverflow   = errors.New("it is out of that type's range")
	errNotInteger = errors.New("it is not a whole number")
	errNotNumber  = errors.New("it is not a number")
	errNoCast     = errors.New("only numbers, booleans, text and times can be cast, and bytes to string")
)

// castValue converts v by Java's rules, but fails where those wrap around or saturate.
// The result has no schema.
func castValue(v record.Value, target record.Type) (record.Value, error) {
	var result record.Value
	var err error
	switch plain := plainForm(v, target); {
	case v.IsNull():
	case v.Kind() == record.KindList, v.Kind() == record.KindStruct:
		err = errNoCast
	case target == record.TypeString:
		result = castToText(plain)
	case v.Kind() == record.KindBytes:
		err = errNoCast
	case target == record.TypeBool:
		result = record.Bool(plain.Bool() || math.Abs(plain.Float()) >= 1 || strings.EqualFold(plain.Str(), "true"))
	case target == record.TypeFloat32:
		result, err = castToFloat(plain, 32)
	case target == record.TypeFloat64:
		result, err = castToFloat(plain, 64)
	default:
		result, err = castToInt(plain, intBits[target])
	}
	if err != nil {
		return record.Value{}, fmt.Errorf("cannot cast %s to %s: %w", v.Describe(), castTypeName(target), err)
	}
	return result, nil
}

func castTypeName(target record.Type) string {
	for name, t := range castTypes {
		if t == target {
			return name
		}
	}
	return target.String()
}

// plainForm returns what Java casts: a time as the number or text that it travels as,
// except that Connect's own time types have a text form.
func plainForm(v record.Value, target record.Type) record.Value {
	switch v.Kind() {
	case record.KindFloat:
		if hasType(v, record.TypeFloat32) {
			return record.Float32(float32(v.Float()))
		}
	case record.KindDate, record.KindTime, record.KindTimestamp:
		if hasLogical(v, record.LogicalTimestampText) {
			return record.String(v.Text())
		}
		if target != record.TypeString || !isConnectTime(v.Schema()) {
			return record.Int(v.Ticks())
		}
	}
	return v
}

func isConnectTime(s *record.Schema) bool {
	return s == nil || !strings.HasPrefix(s.Name, "io.debezium.") &&
		(s.Logical == record.LogicalDate || s.Logical == record.LogicalTimeMillis || s.Logical == record.LogicalTimestampMillis)
}

func castToText(v record.Value) record.Value {
	switch {
	case v.Kind() == record.KindTime:
		return record.String(time.Time{}.Add(v.SinceMidnight()).Format("15:04:05.000Z"))
	case v.Kind() == record.KindTimestamp && v.Ticks()%millisPerDay == 0:
		return record.String(v.Instant().Format(time.DateOnly))
	case v.Kind() == record.KindTimestamp:
		return record.String(v.Instant().Format("2006-01-02T15:04:05.000Z"))
	case v.Str() == unavailableValue:
		return record.String(unavailableValue)
	default:
		return record.String(v.Text())
	}
}

// castToInt drops a number's fraction.
func castToInt(v record.Value, bits int) (record.Value, error) {
	n, fits := v.Int(), true
	switch v.Kind() {
	case record.KindBool:
		if v.Bool() {
			n = 1
		}
	case record.KindFloat:
		n, fits = int64(v.Float()), v.Float() >= -(1<<63) && v.Float() < 1<<63
	case record.KindDecimal:
		var exact *big.Rat
		exact, fits = v.Exact()
		if fits {
			whole := new(big.Int).Quo(exact.Num(), exact.Denom())
			n, fits = whole.Int64(), whole.IsInt64()
		}
	case record.KindString:
		var err error
		n, err = strconv.ParseInt(v.Str(), 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return record.Value{}, errNotInteger
		}
		fits = err == nil
	}
	if sign := n >> (bits - 1); !fits || sign != 0 && sign != -1 {
		return record.Value{}, errOverflow
	}
	return record.Int(n), nil
}

func castToFloat(v record.Value, bits int) (record.Value, error) {
	f, finite := v.Float(), v.IsFinite()
	switch v.Kind() {
	case record.KindBool:
		if v.Bool() {
			f = 1
		}
	case record.KindString:
		var err error
		f, err = parseJavaFloat(v.Str(), bits)
		if err != nil {
			return record.Value{}, err
		}
	}
	result := record.Float(f)
	if bits == 32 {
		result = record.Float32(float32(f))
	}
	if finite && !result.IsFinite() {
		return record.Value{}, errOverflow
	}
	return result, nil
}

// parseJavaFloat reads what Double.parseDouble does: unlike strconv, it allows
// surrounding space and a type's letter, and one spelling of NaN and Infinity.
func parseJavaFloat(text string, bits int) (float64, error) {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	if word := strings.TrimLeft(text, "+-"); word != "NaN" && word != "Infinity" {
		if word == "" || strings.ContainsAny(word, "_nN") {
			return 0, errNotNumber
		}
		if last := len(text) - 1; strings.ContainsAny(text[last:], "fFdD") {
			text = text[:last]
		}
	}
	f, err := strconv.ParseFloat(text, bits)
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, errOverflow
	default:
		return 0, errNotNumber
	}
}
