package expression

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strings"

	"vecsink/record"
)

const (
	maxBits = 4096 // of a numerator and a denominator together: some 600 digits each
	// quotientDigits is how many significant digits, at least, a quotient has if it does not end.
	quotientDigits = 20
)

var numeral = regexp.MustCompile(`^([+-]?)0*(\d*)(\.\d*)?([eE][+-]?\d+)?$`)

// parseNumber also reads what JSON does not allow, such as +.5 and 007.
func parseNumber(text string) (record.Value, bool) {
	parts := numeral.FindStringSubmatch(text)
	if parts == nil || !strings.ContainsAny(strings.TrimSuffix(text, parts[4]), "0123456789") {
		return null, false
	}
	return record.Number(strings.TrimPrefix(parts[1], "+") + cmp.Or(parts[2], "0") + strings.TrimSuffix(parts[3], ".") + parts[4]), true
}

// floatLiteral keeps the digits that the parser has rounded away.
func floatLiteral(text string, rounded float64) record.Value {
	if v, ok := parseNumber(strings.ReplaceAll(text, "_", "")); ok {
		return v
	}
	return record.Float(rounded)
}

// exact returns a number as it was written, so that 0.1 is a tenth.
func (r *run) exact(v record.Value) *big.Rat {
	r.need(v.IsFinite(), "a finite number", v)
	r.pay(16 * stepCost)
	if v.Kind() == record.KindInt {
		return new(big.Rat).SetInt64(v.Int())
	}
	exact, ok := v.Exact()
	if !ok || len(v.Literal()) > maxBits {
		r.tooLong()
	}
	r.payBits(bitsOf(exact))
	return exact
}

func bitsOf(x *big.Rat) int { return x.Num().BitLen() + x.Denom().BitLen() }

func (r *run) payBits(bits int) {
	if bits > maxBits {
		r.tooLong()
	}
	r.pay(4 * bits)
}

func (r *run) tooLong() { r.fail("a number has more digits than the limit of about 600") }

// number returns x in the kind of the operands that it came from. A decimal keeps their decimal places.
func (r *run) number(x *big.Rat, from ...record.Value) record.Value {
	r.payBits(bitsOf(x))
	places, ends := x.FloatPrec()
	if !ends {
		places = quotientDigits + 1 + max(0, x.Denom().BitLen()-x.Num().BitLen())*31/100
	}
	decimal, float := false, false
	for _, v := range from {
		float = float || v.Kind() == record.KindFloat
		if v.Kind() == record.KindDecimal {
			_, fraction, _ := strings.Cut(v.Str(), ".")
			decimal, places = true, max(places, len(fraction))
		}
	}
	switch {
	case decimal:
		return record.Decimal(x.FloatString(places))
	case float:
		places = max(places, 1)
	}
	return record.Number(x.FloatString(places))
}

func (r *run) compareNumbers(a, b record.Value) int {
	if a.Kind() == record.KindInt && b.Kind() == record.KindInt {
		return cmp.Compare(a.Int(), b.Int())
	}
	r.pay(a.Len() + b.Len() + len(a.Literal()) + len(b.Literal()))
	// Rounding keeps order, so only a tie needs the digits.
	if sign := cmp.Compare(a.Float(), b.Float()); sign != 0 || !a.IsFinite() || !b.IsFinite() {
		return sign
	}
	return r.exact(a).Cmp(r.exact(b))
}

func isSmall(v record.Value) bool {
	return v.Kind() == record.KindInt && v.Int() == int64(int32(v.Int()))
}

// arithmetic is exact: an integer that outgrows 64 bits becomes a decimal.
func arithmetic(small func(a, b int64) int64, large func(z, a, b *big.Rat) *big.Rat) operator {
	return func(r *run, a, b record.Value) record.Value {
		if isSmall(a) && isSmall(b) {
			return record.Int(small(a.Int(), b.Int()))
		}
		return r.number(large(new(big.Rat), r.exact(a), r.exact(b)), a, b)
	}
}

var (
	addNumbers      = arithmetic(func(a, b int64) int64 { return a + b }, (*big.Rat).Add)
	subtractNumbers = arithmetic(func(a, b int64) int64 { return a - b }, (*big.Rat).Sub)
	multiply        = arithmetic(func(a, b int64) int64 { return a * b }, (*big.Rat).Mul)
)

func (r *run) quotient(a, b *big.Rat) *big.Rat {
	if b.Sign() == 0 {
		r.fail("division by zero")
	}
	return new(big.Rat).Quo(a, b)
}

// divide never gives an integer, so that a field's type does not depend on its value.
func divide(r *run, a, b record.Value) record.Value {
	return r.number(r.quotient(r.exact(a), r.exact(b)), a, b, record.Float(0))
}

func remainder(r *run, a, b record.Value) record.Value {
	if a.Kind() == record.KindInt && b.Int() != 0 {
		return record.Int(a.Int() % b.Int())
	}
	x, y := r.exact(a), r.exact(b)
	return r.number(x.Sub(x, y.Mul(y, truncate(r.quotient(x, y)))), a, b)
}

func power(r *run, a, b record.Value) record.Value {
	base, exponent := r.exact(a), r.exact(b)
	if !exponent.IsInt() {
		result := record.Float(math.Pow(a.Float(), b.Float()))
		if !result.IsFinite() {
			r.fail("this power is not a finite number")
		}
		return result
	}
	times := new(big.Int).Abs(exponent.Num())
	if !times.IsInt64() || times.Int64() > maxBits {
		r.tooLong()
	}
	r.payBits((bitsOf(base) - 2) * int(times.Int64()) * base.Sign() * base.Sign())
	result := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), times, nil), new(big.Int).Exp(base.Denom(), times, nil))
	if exponent.Sign() < 0 {
		result = r.quotient(big.NewRat(1, 1), result)
	}
	return r.number(result, a, b)
}

func truncate(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

func floor(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

func ceil(x *big.Rat) *big.Rat {
	down := floor(new(big.Rat).Neg(x))
	return down.Neg(down)
}

// round takes halves away from zero.
func round(r *run, args []record.Value) record.Value {
	places := 0
	if len(args) > 1 {
		places = r.integer(args[1])
		if places < 0 || places > 100 {
			r.fail("round takes 0 to 100 decimal places")
		}
	}
	digits := r.exact(args[0]).FloatString(places)
	if strings.Trim(digits, "-0.") == "" {
		digits = strings.TrimPrefix(digits, "-")
	}
	if places > 0 && args[0].Kind() == record.KindDecimal {
		return record.Decimal(digits)
	}
	return record.Number(digits)
}

// toNumber reads text as a number.
func (r *run) toNumber(v record.Value) *big.Rat {
	if isText(v) {
		text := strings.TrimSpace(r.text(v))
		if len(text) > maxBits {
			r.tooLong()
		}
		r.pay(8 * len(text))
		var ok bool
		v, ok = parseNumber(text)
		if !ok {
			r.fail("the text is not a number")
		}
	}
	return r.exact(v)
}
