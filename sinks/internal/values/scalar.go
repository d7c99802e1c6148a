// Package values holds the rules that sinks share for fitting a record's values to a
// store's types. A value is converted where exactly one reading of it is right.
package values

import (
	"encoding/base64"
	"errors"
	"math"
	"regexp"
	"strings"

	"github.com/google/uuid"
	"github.com/segmentio/asm/utf8"

	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// Why a value does not fit.
var (
	ErrMismatch  = errors.New("the types differ")
	ErrNotFinite = errors.New("only finite numbers can be stored")
	ErrNotUTF8   = errors.New("it is not valid UTF-8; check the converter and its encoding")
)

// Text returns any scalar as text.
func Text(v record.Value) (record.Value, error) {
	switch {
	case v.Kind() == record.KindList || v.Kind() == record.KindStruct:
		return v, ErrMismatch
	case v.Kind() != record.KindString:
		return record.String(SpellInfinity(v).Literal()), nil
	case !utf8.Valid(v.Bytes()):
		return v, ErrNotUTF8
	default:
		return v, nil
	}
}

// SpellInfinity returns a date or timestamp that stands for an infinity as text, and anything else as it is.
func SpellInfinity(v record.Value) record.Value {
	if sign := v.InfinitySign(); sign != 0 {
		return record.String(record.InfinityText(sign))
	}
	return v
}

// numberText refuses "007" and "1,5", which may mean more than one thing.
var numberText = regexp.MustCompile(`^[-+]?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// Numeric returns text that spells a number as that number, and so a decimal's scale and
// bytes. It returns anything else as it is.
func Numeric(v record.Value) record.Value {
	if v.Kind() == record.KindStruct {
		return schemalessDecimal(v)
	}
	if v.Kind() == record.KindString && !v.IsAmbiguous() {
		if text := strings.TrimSpace(v.Str()); numberText.MatchString(text) {
			return record.Number(strings.TrimPrefix(text, "+"))
		}
	}
	return v
}

// notFinite has the words of Connect's JSON and PostgreSQL, and those of Debezium's decimal.handling.mode=string.
var notFinite = map[string]float64{
	"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1),
	"NAN": math.NaN(), "POSITIVE_INFINITY": math.Inf(1), "NEGATIVE_INFINITY": math.Inf(-1),
}

// NotFinite reads NaN or an infinity, from a float or from text. A number that is only too large for a float is neither.
func NotFinite(v record.Value) (record.Value, bool) {
	if v.Kind() != record.KindString && (v.Kind() != record.KindFloat || v.IsFinite()) {
		return v, false
	}
	f, ok := notFinite[v.Literal()]
	return record.Float(f), ok
}

// NotNumber says why v, which Numeric has not read, does not fit a column of numbers.
func NotNumber(v record.Value) error {
	if v.Kind() == record.KindString && v.IsAmbiguous() {
		return errors.New("without its schema it may be a number's digits, or a decimal in base64; have the source send schemas, " +
			"or set " + debezium.AssumeKey + "=" + debezium.StringDecimals + " if it has decimal.handling.mode=string")
	}
	if _, ok := Base64(v); ok && v.Schema() == nil && strings.HasSuffix(v.Str(), "=") {
		return errors.New("a decimal in base64 has no scale without its schema; have the source send schemas, or set its decimal.handling.mode=string")
	}
	return ErrMismatch
}

// Boolean also reads true, false, 1 and 0 from text, and the last two from integers.
func Boolean(v record.Value) (record.Value, error) {
	if v.Kind() == record.KindBool {
		return v, nil
	}
	if v.Kind() == record.KindString || v.Kind() == record.KindInt {
		switch strings.ToLower(strings.TrimSpace(v.Text())) {
		case "true", "1":
			return record.Bool(true), nil
		case "false", "0":
			return record.Bool(false), nil
		}
	}
	return v, ErrMismatch
}

// UUID returns the canonical text of a UUID that is given as text or as 16 bytes.
func UUID(v record.Value) (record.Value, error) {
	id, err := uuid.Parse(v.Str())
	if v.Kind() == record.KindBytes {
		id, err = uuid.FromBytes(v.Bytes())
	}
	if err != nil {
		return v, ErrMismatch
	}
	return record.String(id.String()), nil
}

// Binary returns bytes, which may be given as text in base64. Text that may as well be
// hexadecimal, as Debezium's binary.handling.mode=hex writes it, is refused.
func Binary(v record.Value) ([]byte, error) {
	data, ok := Base64(v)
	switch {
	case !ok:
		return nil, errors.New("it takes bytes, or text in base64")
	case v.Kind() == record.KindString && v.Len() > 0 && strings.Trim(v.Str(), "0123456789abcdef") == "":
		return nil, errors.New("it may be hexadecimal or base64; have the source send schemas, with binary.handling.mode=bytes")
	case len(data) == 0 && TypeName(v) == BitsType:
		return []byte{0}, nil // Debezium leaves out leading zeros
	default:
		return data, nil
	}
}

// Base64 returns bytes as they are, or those that text holds in base64.
func Base64(v record.Value) (data []byte, ok bool) {
	if v.Kind() == record.KindBytes {
		return v.Bytes(), true
	}
	data, err := base64.StdEncoding.DecodeString(v.Str())
	return data, err == nil && v.Kind() == record.KindString
}
