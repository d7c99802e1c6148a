package pgvector

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// A kind is a family of PostgreSQL's types.
type kind struct {
	// fit converts a value that is not null to what the column would give back.
	fit func(c *column, v record.Value) (record.Value, error)
	// wire is the type in whose binary format put encodes a fitted value.
	wire wireType
	put  func(b []byte, v record.Value) []byte
}

type wireType struct {
	name string
	oid  uint32
}

var (
	asText = wireType{"text", 25}

	textKind    = &kind{fitText, asText, putText}
	otherKind   = &kind{fitText, asText, putText} // the server reads it from text
	numericKind = &kind{fitNumeric, asText, putText}
	moneyKind   = &kind{fitNumeric, asText, putText}
	jsonKind    = &kind{fitJSON, asText, putJSON}
	dateKind    = &kind{fitDate, asText, putDate}
	timeKind    = &kind{fitTime, asText, putText}
	bitsKind    = &kind{fitBits, asText, putText}
	hstoreKind  = &kind{fitHstore, asText, putHstore}
	integerKind = &kind{fitInteger, wireType{"int8", 20}, func(b []byte, v record.Value) []byte {
		return binary.BigEndian.AppendUint64(b, uint64(v.Int()))
	}}
	floatKind = &kind{fitFloat, wireType{"float8", 701}, func(b []byte, v record.Value) []byte {
		return binary.BigEndian.AppendUint64(b, math.Float64bits(v.Float()))
	}}
	booleanKind = &kind{func(_ *column, v record.Value) (record.Value, error) { return values.Boolean(v) }, wireType{"bool", 16}, func(b []byte, v record.Value) []byte {
		if v.Bool() {
			return append(b, 1)
		}
		return append(b, 0)
	}}
	uuidKind = &kind{func(_ *column, v record.Value) (record.Value, error) { return values.UUID(v) }, wireType{"uuid", 2950}, func(b []byte, v record.Value) []byte {
		id := uuid.MustParse(v.Str())
		return append(b, id[:]...)
	}}
	bytesKind     = &kind{fitBytes, wireType{"bytea", 17}, func(b []byte, v record.Value) []byte { return append(b, v.Bytes()...) }}
	instantKind   = &kind{fitInstant, wireType{"timestamptz", 1184}, putInstant}
	localTimeKind = &kind{fitInstant, wireType{"timestamp", 1114}, putInstant} // in UTC, whatever the session's zone

	kinds = map[string]*kind{
		"text": textKind, "varchar": textKind, "numeric": numericKind, "json": jsonKind, "jsonb": jsonKind, "date": dateKind,
		"int2": integerKind, "int4": integerKind, "int8": integerKind, "float4": floatKind, "float8": floatKind, "bool": booleanKind,
		"uuid": uuidKind, "bytea": bytesKind, "timestamptz": instantKind, "timestamp": localTimeKind,
		"time": timeKind, "timetz": timeKind, "interval": {fitInterval, asText, putText}, "bit": bitsKind, "varbit": bitsKind,
		"hstore": hstoreKind, "point": {fitPoint, asText, putText}, "sparsevec": {fitSparseVector, asText, putText}, "money": moneyKind,
	}
)

func kindNamed(base string) *kind {
	if k := kinds[base]; k != nil {
		return k
	}
	return otherKind
}

var errNUL = errors.New("it holds the character U+0000, which PostgreSQL cannot store; remove it at the source, or send the field as bytes")

// fit returns v as the column would give it back.
func (c *column) fit(v record.Value) (record.Value, error) {
	if !c.List || v.IsNull() {
		return c.fitItem(v)
	}
	items := values.Items(v)
	for i := range items {
		var err error
		items[i], err = c.fitItem(items[i])
		if err != nil {
			return v, record.InItem(i, err)
		}
	}
	return record.List(items), nil
}

func (c *column) fitItem(v record.Value) (record.Value, error) {
	if v.IsNull() {
		return v, nil
	}
	fitted, err := c.kind.fit(c, v)
	switch {
	case err == nil:
		return fitted, nil
	case errors.Is(err, values.ErrMismatch):
		return v, fmt.Errorf("%s does not fit the %s column %q", v.Describe(), c.Declared, c.Name)
	default:
		return v, fmt.Errorf("%s does not fit the %s column %q: %w", v.Describe(), c.Declared, c.Name, err)
	}
}

// parseConstant reads a default. One that it cannot read is left to the server.
func (c *column) parseConstant(text string) (_ record.Value, automatic bool) {
	v := record.String(text)
	switch {
	case c.List && text == "{}":
		v = record.List(nil)
	case c.List, c.kind == bytesKind, c.role == vectorRole:
		return record.Value{}, true
	case c.kind == jsonKind:
		v = v.WithSchema(jsonTextSchema)
	}
	if v, err := c.fit(v); err == nil {
		return v, false
	}
	return record.Value{}, true
}

// modifierHeader is added to a length or scale in a column's modifier.
const modifierHeader = 4

func fitText(c *column, v record.Value) (record.Value, error) {
	v, err := values.Text(v)
	switch {
	case err != nil:
	case bytes.IndexByte(v.Bytes(), 0) >= 0:
		err = errNUL
	case c.Base == "varchar" && c.Modifier >= modifierHeader && utf8.RuneCount(v.Bytes()) > c.Modifier-modifierHeader:
		err = errors.New("it is too long; widen the column") // the server would name no column, and cut spaces off silently
	}
	return v, err
}

func fitInteger(_ *column, v record.Value) (record.Value, error) {
	if n, whole := values.Numeric(v).Whole(); whole {
		return record.Int(n), nil
	}
	return v, values.NotNumber(v)
}

func finite(v record.Value) (record.Value, error) {
	v = values.Numeric(v)
	switch {
	case !v.IsNumber():
		return v, values.NotNumber(v)
	case !v.IsFinite():
		return v, errors.New("it is too large")
	default:
		return v, nil
	}
}

var errRounded = errors.New("the column would round it; make the column numeric, with no scale")

func fitFloat(c *column, v record.Value) (record.Value, error) {
	if special, ok := values.NotFinite(v); ok {
		return special, nil
	}
	v, err := finite(v)
	if err != nil {
		return v, err
	}
	fitted, exactBelow := record.Float(v.Float()), float64(1<<53)
	if c.Base == "float4" {
		fitted = record.Float32(float32(v.Float()))
		exactBelow = 1 << 24
	}
	if v.Kind() != record.KindFloat && math.Abs(v.Float()) >= exactBelow && fitted.Literal() != v.Literal() || !fitted.IsFinite() {
		return v, errRounded
	}
	return fitted, nil
}

func fitNumeric(c *column, v record.Value) (record.Value, error) {
	if special, ok := values.NotFinite(v); ok {
		if c.Base == "money" || c.Modifier >= modifierHeader && math.IsInf(special.Float(), 0) {
			return v, errors.New("only a numeric column without a precision can hold it")
		}
		return special, nil
	}
	v, err := finite(v)
	if err != nil || v.Kind() == record.KindInt {
		return v, err
	}
	digits := v.Literal()
	if strings.ContainsAny(digits, "eE") {
		exact, ok := v.Exact()
		if !ok {
			return v, errors.New("it has too many digits")
		}
		decimals, _ := exact.FloatPrec()
		digits = exact.FloatString(decimals)
	}
	const scaleBits = 0x7ff // how a modifier holds the scale
	_, fraction, _ := strings.Cut(digits, ".")
	if c.Modifier >= modifierHeader && len(strings.TrimRight(fraction, "0")) > (c.Modifier-modifierHeader)&scaleBits {
		return v, errRounded
	}
	return record.Decimal(digits), nil
}

func fitBytes(_ *column, v record.Value) (record.Value, error) {
	data, err := values.Binary(v)
	return record.Bytes(data), err
}

func putText(b []byte, v record.Value) []byte { return append(b, v.Text()...) }

// literal returns a fitted scalar as PostgreSQL reads it from text.
func (c *column) literal(v record.Value) string {
	switch c.kind {
	case bytesKind:
		return `\x` + hex.EncodeToString(v.Bytes())
	case jsonKind:
		return string(putJSON(nil, v))
	case hstoreKind:
		return string(putHstore(nil, v))
	case dateKind, instantKind, localTimeKind:
		return instantLiteral(v)
	default:
		return v.Literal()
	}
}

// exactCast returns the cast that money needs on its way to and from text. Without it the server's locale
// would decide the format.
func (c *column) exactCast() string {
	switch {
	case c.kind != moneyKind:
		return ""
	case c.List:
		return "::numeric[]"
	default:
		return "::numeric"
	}
}

// putList writes a list as an array literal. Lists are sent as text, because a PostgreSQL array cannot hold
// arrays of different lengths.
func (c *column) putList(b []byte, v record.Value) []byte {
	b = append(b, '{')
	for i, item := range v.Items() {
		if i > 0 {
			b = append(b, ',')
		}
		if item.IsNull() {
			b = append(b, "NULL"...)
		} else {
			b = appendQuoted(b, c.literal(item))
		}
	}
	return append(b, '}')
}
