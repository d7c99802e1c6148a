// Package extjson reads MongoDB's Extended JSON, in its canonical, relaxed and legacy strict forms.
package extjson

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"vecsink/internal/jsonvalue"
	"vecsink/internal/limits"
	"vecsink/record"
)

// A Decoder reads one document at a time.
type Decoder struct{ json jsonvalue.Decoder }

// Decode returns the values that the text stands for. Numbers have no schema, as a
// field that is an integer in one document may have a fraction in the next.
func (d *Decoder) Decode(text []byte) (record.Value, error) {
	d.json.Python = true // the strict form has these words too
	v, err := d.json.Decode(text)
	if err != nil {
		return v, jsonvalue.Explain(text, err)
	}
	return resolve(v)
}

// resolve replaces each Extended JSON object within a value by what it stands for, in place.
func resolve(v record.Value) (record.Value, error) {
	fields := v.Fields()
	if len(fields) == 1 || len(fields) == 2 {
		if resolved, err := unwrap(v); !errors.Is(err, errNoWrapper) {
			return resolved, err
		}
	}
	var err error
	for i := range fields {
		fields[i].Value, err = resolve(fields[i].Value)
		if err != nil {
			return v, record.InField(fields[i].Name, err)
		}
	}
	if v.IsPacked() {
		return v, nil
	}
	items := v.Items()
	for i := range items {
		items[i], err = resolve(items[i])
		if err != nil {
			return v, record.InItem(i, err)
		}
	}
	return v, nil
}

var errNoWrapper = errors.New("an ordinary object")

func member(v record.Value, name string) record.Value {
	found, _ := v.Get(name)
	return found
}

// unwrap reads an object that stands for one value, such as {"$numberLong": "1"}.
func unwrap(wrapper record.Value) (record.Value, error) {
	name, content := wrapper.Fields()[0].Name, wrapper.Fields()[0].Value
	form := name
	if wrapper.Len() == 2 {
		form += " " + wrapper.Fields()[1].Name
	}
	var v record.Value
	ok := true
	switch form {
	case "$oid", "$symbol", "$code":
		v, ok = content, content.Kind() == record.KindString
	case "$numberInt", "$numberLong":
		n, err := strconv.ParseInt(content.Text(), 10, 64)
		v, ok = record.Int(n), err == nil
	case "$numberDouble":
		f, err := strconv.ParseFloat(content.Text(), 64)
		v, ok = record.Float(f), err == nil
	case "$numberDecimal":
		v, ok = decimal(content.Str())
	case "$date":
		v, ok = date(content)
	case "$timestamp":
		seconds := member(content, "t")
		v, ok = record.Timestamp(time.Unix(seconds.Int(), 0)), seconds.Kind() == record.KindInt
	case "$binary":
		v, ok = binaryData(member(content, "base64"), member(content, "subType"))
	case "$binary $type", "$type $binary":
		v, ok = binaryData(member(wrapper, "$binary"), member(wrapper, "$type"))
	case "$uuid":
		id, err := uuid.Parse(content.Str())
		v, ok = uuidValue(id), err == nil
	case "$regularExpression":
		v = regex(member(content, "pattern"), member(content, "options"))
	case "$regex $options", "$options $regex":
		v = regex(member(wrapper, "$regex"), member(wrapper, "$options"))
	case "$undefined":
	default:
		return wrapper, errNoWrapper
	}
	if !ok {
		return wrapper, fmt.Errorf("its %s is not valid Extended JSON", name)
	}
	return v, nil
}

func decimal(text string) (record.Value, bool) {
	if text == "NaN" || text == "Infinity" || text == "-Infinity" {
		f, _ := strconv.ParseFloat(text, 64)
		return record.Float(f), true
	}
	if text == "" || jsonvalue.NumberLength([]byte(text)) != len(text) {
		return record.Value{}, false
	}
	written := record.Decimal(text)
	exact, ok := written.Exact()
	if !ok {
		return record.Value{}, false
	}
	if !strings.ContainsAny(text, "eE") {
		return written, true
	}
	decimals, _ := exact.FloatPrec()
	return record.Decimal(exact.FloatString(decimals)), true
}

// date reads ISO 8601 text, or milliseconds as a number or a $numberLong.
func date(content record.Value) (record.Value, bool) {
	if content.Kind() == record.KindString {
		return record.ParseTimestamp(content.Str())
	}
	millis, err := resolve(content)
	return record.Timestamp(time.UnixMilli(millis.Int())), err == nil && millis.Kind() == record.KindInt
}

var uuidSchema = &record.Schema{Type: record.TypeString, Logical: record.LogicalUUID, Optional: true}

func uuidValue(id uuid.UUID) record.Value { return record.String(id.String()).WithSchema(uuidSchema) }

func binaryData(text, subtypeInHex record.Value) (record.Value, bool) {
	const uuidSubtype, vectorSubtype = 4, 9
	data, err := base64.StdEncoding.DecodeString(text.Str())
	subtype, subtypeErr := strconv.ParseUint(subtypeInHex.Str(), 16, 8)
	if err != nil || subtypeErr != nil || text.Kind() != record.KindString {
		return record.Value{}, false
	}
	if id, err := uuid.FromBytes(data); err == nil && subtype == uuidSubtype {
		return uuidValue(id), true
	}
	if subtype == vectorSubtype {
		return vector(data)
	}
	return record.Bytes(data), true
}

// vector reads BSON's vector: a byte for the elements' type, one for the bits of padding, and the elements.
func vector(data []byte) (record.Value, bool) {
	const int8s, float32s, bits = 0x03, 0x27, 0x10
	if len(data) < 2 {
		return record.Value{}, false
	}
	elementType, padding, packed := data[0], int(data[1]), data[2:]
	var elements []float32
	switch {
	case elementType == float32s && len(packed)%4 == 0:
		for element := range slices.Chunk(packed, 4) {
			elements = append(elements, math.Float32frombits(binary.LittleEndian.Uint32(element)))
		}
	case elementType == int8s:
		for _, element := range packed {
			elements = append(elements, float32(int8(element)))
		}
	case elementType == bits && 8*len(packed) <= limits.MaxValues:
		for i := range 8*len(packed) - padding {
			elements = append(elements, float32(packed[i/8]>>(7-i%8)&1))
		}
	default:
		return record.Value{}, false
	}
	return record.Float32s(elements), true
}

func regex(pattern, options record.Value) record.Value {
	return record.Struct([]record.Field{{Name: "regex", Value: pattern}, {Name: "options", Value: options}})
}
