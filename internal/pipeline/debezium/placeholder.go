package debezium

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"vecsink/record"
)

// A Placeholder knows Debezium's unavailable.value.placeholder in each form that a column's type gives it.
type Placeholder struct {
	bytes, text, uuid string
	// texts are the forms that travel as text: itself, bytes under each binary.handling.mode, and an hstore as JSON.
	texts []string
	// lengths has a bit for each length of those, modulo 64. It rules out most text at no cost.
	lengths uint64
}

// ParsePlaceholder reads the setting as Debezium does. It must not be empty.
func ParsePlaceholder(setting string) (*Placeholder, error) {
	raw := []byte(setting)
	if digits, isHex := strings.CutPrefix(setting, "hex:"); isHex {
		var err error
		raw, err = hex.DecodeString(digits)
		if err != nil || len(raw) == 0 {
			return nil, errors.New(`"hex:" must be followed by pairs of hexadecimal digits`)
		}
	}
	text, _ := unicode.UTF8.NewDecoder().String(string(raw)) // like Java, it replaces invalid bytes and never fails
	p := &Placeholder{bytes: string(raw), text: text, uuid: record.NameUUID(raw).String()}
	p.texts = []string{
		setting, // only the PostgreSQL connector decodes "hex:"
		text, base64.StdEncoding.EncodeToString(raw), base64.URLEncoding.EncodeToString(raw), hex.EncodeToString(raw),
		record.Struct([]record.Field{{Name: text, Value: record.String(text)}}).Text(),
	}
	for _, form := range p.texts {
		p.lengths |= 1 << (len(form) % 64)
	}
	return p, nil
}

// Is reports whether a column's value is the placeholder.
func (p *Placeholder) Is(v record.Value) bool {
	switch v.Kind() {
	case record.KindString:
		return p.lengths&(1<<(v.Len()%64)) != 0 && slices.Contains(p.texts, v.Str())
	case record.KindBytes:
		return v.Str() == p.bytes
	case record.KindStruct: // an hstore as a map
		return v.Len() == 1 && v.Fields()[0].Name == p.text
	case record.KindList:
		return p.isOnlyItem(v) || p.isByteList(v)
	default:
		return false
	}
}

func (p *Placeholder) isOnlyItem(list record.Value) bool {
	if list.Len() != 1 {
		return false
	}
	item := list.Items()[0]
	return item.Str() == p.uuid || item.Kind() != record.KindList && p.Is(item)
}

// isByteList reports whether a list has the placeholder's bytes, as numbers or dates.
func (p *Placeholder) isByteList(list record.Value) bool {
	if list.Len() != len(p.bytes) {
		return false
	}
	for i, item := range list.Items() {
		signed := int64(int8(p.bytes[i]))
		if item.Float() != float64(signed) && item.Ticks() != signed {
			return false
		}
	}
	return true
}

// TypeLacksPlaceholder reports whether PostgreSQL's connector sends null for an unchanged value of
// this type. It does so for vectors, and for arrays of all but text, JSON, bytes, UUIDs, dates and integers.
func TypeLacksPlaceholder(s *record.Schema) bool {
	switch {
	case s == nil:
		return false
	case s.Type != record.TypeArray:
		return s.Name == "io.debezium.data.SparseDoubleVector"
	case s.Elem == nil:
		return true
	case s.Elem.Name == "":
		return !slices.Contains([]record.Type{record.TypeString, record.TypeBytes, record.TypeInt32, record.TypeInt64}, s.Elem.Type)
	default:
		return !slices.Contains([]string{"io.debezium.data.Json", "io.debezium.data.Uuid", "io.debezium.time.Date", record.ConnectDate}, s.Elem.Name)
	}
}

// LacksPlaceholder reports whether a value's type may be one without a placeholder. Without a schema
// it goes by the value's shape. It also holds for structs, such as a geometry.
func LacksPlaceholder(v record.Value) bool {
	if s := v.Schema(); s != nil {
		return TypeLacksPlaceholder(s) || s.Type == record.TypeStruct
	}
	if v.Kind() == record.KindList {
		return v.IsPacked() || !slices.ContainsFunc(v.Items(), isSurelyText)
	}
	return v.Kind() == record.KindStruct
}

// isSurelyText is false for what may be a decimal, which travels as base64 or digits, or a timestamp.
func isSurelyText(v record.Value) bool {
	if v.Kind() != record.KindString || v.Len() == 0 {
		return false
	}
	_, notBase64 := base64.StdEncoding.DecodeString(v.Str())
	return notBase64 != nil && !strings.ContainsRune("-0123456789", rune(v.Str()[0]))
}
