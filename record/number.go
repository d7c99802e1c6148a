package record

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Number returns the value of a valid JSON number. Integers stay exact: those
// beyond 64 bits become decimals.
func Number(literal string) Value {
	mantissa, decimals, short := shortNumber(literal)
	f := float64(mantissa) / exactPowers[max(decimals, 0)] // both are exact, so this rounds as strconv does
	switch {
	case short && decimals < 0:
		return Int(mantissa)
	case short && mantissa != 0: // zero may be negative
	case strings.ContainsAny(literal, ".eE"):
		f, _ = strconv.ParseFloat(literal, 64) // out of range gives infinity, which sinks refuse
	default:
		if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
			return Int(n)
		}
		return Decimal(literal)
	}
	v := Float(f)
	v.data, v.extra = stringValue(KindFloat, literal).data, int32(len(literal))
	return v
}

// exactPowers are the powers of ten that shortNumber can need. A float64 holds them exactly.
var exactPowers = [...]float64{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// shortNumber reads up to 15 digits without an exponent. decimals is -1 if there is no point.
func shortNumber(literal string) (mantissa int64, decimals int, short bool) {
	digits, negative := strings.CutPrefix(literal, "-")
	decimals = -1
	if len(digits) > 15 {
		return 0, decimals, false
	}
	for i := range len(digits) {
		switch c := digits[i]; {
		case c == '.':
			decimals = len(digits) - i - 1
		case c > '9':
			return 0, -1, false
		default:
			mantissa = mantissa*10 + int64(c-'0')
		}
	}
	if negative {
		mantissa = -mantissa
	}
	return mantissa, decimals, true
}

// Literal returns a number as its source spelt it or, without a source, in the
// fewest digits that give the same value.
func (v Value) Literal() string {
	switch {
	case v.kind != KindFloat:
		return v.Text()
	case v.extra > 0:
		v.bits = uint64(v.extra)
		return Alias(sliceOf[byte](v))
	case !v.IsFinite():
		return v.Text()
	default:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
}

// HasLiteral reports whether v is a float that [Number] made, and so remembers how its source spelt it.
func (v Value) HasLiteral() bool { return v.kind == KindFloat && v.extra > 0 }

// Exact returns a finite number's Literal as a fraction. It fails past MaxDecimalDigits.
func (v Value) Exact() (*big.Rat, bool) {
	literal := v.Literal()
	if !v.IsFinite() || len(literal) > MaxDecimalDigits {
		return nil, false
	}
	if at := strings.IndexAny(literal, "eE"); at >= 0 {
		if exponent, err := strconv.Atoi(literal[at+1:]); err != nil || max(exponent, -exponent) > MaxDecimalDigits {
			return nil, false
		}
	}
	return new(big.Rat).SetString(literal)
}

// Whole returns a number as an int64, if it is exactly one.
func (v Value) Whole() (int64, bool) {
	if v.kind == KindInt {
		return v.Int(), true
	}
	if exact, ok := v.Exact(); ok && exact.IsInt() && exact.Num().IsInt64() {
		return exact.Num().Int64(), true
	}
	return 0, false
}

// Uint returns an integer, or a decimal where n is beyond int64.
func Uint(n uint64) Value {
	if n > math.MaxInt64 {
		return Decimal(strconv.FormatUint(n, 10))
	}
	return Int(int64(n))
}

// unscaledDecimal reads a big-endian two's complement integer and divides it by 10^scale.
func unscaledDecimal(unscaled []byte, scale int) Value {
	n := new(big.Int).SetBytes(unscaled)
	if len(unscaled) > 0 && unscaled[0]&0x80 != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil)
	if scale <= 0 {
		return Decimal(n.Mul(n, power).String())
	}
	return Decimal(new(big.Rat).SetFrac(n, power).FloatString(scale))
}
