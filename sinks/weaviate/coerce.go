package weaviate

import (
	"encoding/base64"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// maxExactInt is the largest integer that Weaviate stores exactly. It rounds larger ones silently.
const maxExactInt = 1 << 53

var (
	errMismatch = values.ErrMismatch
	errRounded  = errors.New("it has more digits than Weaviate keeps; make the property text, " +
		"or write the field to a new text property with the Cast$Value and ReplaceField$Value transforms")
)

// coerce converts a scalar to a property's type, if the conversion is unambiguous.
func coerce(v record.Value, base string) (record.Value, error) {
	switch base {
	case typeText, "string":
		return toText(v)
	case typeInt:
		return toInt(values.Numeric(v))
	case typeNumber:
		return toNumber(values.Numeric(v))
	case typeBoolean:
		return values.Boolean(v)
	case typeDate:
		return toDate(v)
	case typeUUID:
		return values.UUID(v)
	case typeBlob:
		return toBlob(v)
	case typeGeo:
		return toLocation(v)
	case typePhone:
		return toPhone(v)
	case typeObject:
		return v, errMismatch
	default:
		return toReferences(v)
	}
}

// toText also takes values that no other Weaviate type can hold: lists of lists, and sparse vectors.
func toText(v record.Value) (record.Value, error) {
	if hasInnerList(v) {
		return toJSONText(v)
	}
	if values.TypeName(v) == values.SparseVectorType {
		if text, ok := values.SparseVectorText(v); ok {
			return record.String(text), nil
		}
	}
	return values.Text(v)
}

// hasInnerList reports whether v is a list with a list in it, or is declared to be.
func hasInnerList(v record.Value) bool {
	isList := func(v record.Value) bool { return values.KindOf(v) == record.KindList }
	return isList(v) && !v.IsPacked() && slices.ContainsFunc(values.Samples(v), isList)
}

func toJSONText(v record.Value) (record.Value, error) {
	var w jx.Writer
	err := values.WriteJSON(&w, v)
	return record.String(record.Alias(w.Buf)), err
}

func toInt(v record.Value) (record.Value, error) {
	n, whole := v.Whole()
	switch {
	case whole && n >= -maxExactInt && n <= maxExactInt:
		return record.Int(n), nil
	case v.IsFinite() && math.Abs(v.Float()) >= maxExactInt:
		return v, errRounded
	default:
		return v, values.NotNumber(v)
	}
}

func toNumber(v record.Value) (record.Value, error) {
	switch {
	case v.Kind() == record.KindInt:
		return toInt(v)
	case !v.IsNumber():
		return v, values.NotNumber(v)
	case !v.IsFinite():
		return v, values.ErrNotFinite
	case v.Kind() == record.KindDecimal && !fitsFloat(v):
		return v, errRounded
	default:
		return record.Float(v.Float()), nil
	}
}

// fitsFloat reports whether a decimal is read back with its own digits after a trip through a float64.
func fitsFloat(decimal record.Value) bool {
	const alwaysKept = 15 // digits
	if decimal.Len() <= alwaysKept {
		return true
	}
	digits := decimal.Str()
	if strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	return math.Abs(decimal.Float()) < maxExactInt && record.Float(decimal.Float()).Literal() == digits
}

func toDate(v record.Value) (record.Value, error) {
	t, err := values.Instant(v)
	if err != nil {
		return v, err
	}
	text, err := t.MarshalText()
	return record.String(record.Alias(text)), err
}

func toBlob(v record.Value) (record.Value, error) {
	data, err := values.Binary(v)
	if err != nil {
		return v, err
	}
	if len(data) == 0 {
		return record.Value{}, nil // Weaviate refuses an empty blob
	}
	return record.String(base64.StdEncoding.EncodeToString(data)), nil
}

// coordinateNames are the spellings of latitude and longitude.
var coordinateNames = [][2]string{{"latitude", "longitude"}, {"lat", "lon"}, {"lat", "lng"}}

func toLocation(v record.Value) (record.Value, error) {
	var latitude, longitude record.Value
	for _, names := range coordinateNames {
		if found, ok := v.Get(names[0]); ok && v.Len() == 2 && longitude.IsNull() {
			latitude = found
			longitude, _ = v.Get(names[1])
		}
	}
	if shape, _ := v.Get("type"); shape.Str() == "Point" { // GeoJSON
		if pair, _ := v.Get("coordinates"); pair.Kind() == record.KindList && pair.Len() == 2 {
			longitude = pair.Items()[0]
			latitude = pair.Items()[1]
		}
	}
	const wgs84 = 4326 // the SRID whose x is a longitude
	if point, ok := values.PointOf(v); ok && point.SRID == wgs84 {
		longitude = record.Float(point.X)
		latitude = record.Float(point.Y)
	}
	if v.Kind() == record.KindStruct && isBlank(v) {
		return record.Value{}, nil
	}
	latitude = values.Numeric(latitude)
	longitude = values.Numeric(longitude)
	if !latitude.IsFinite() || !longitude.IsFinite() || math.Abs(latitude.Float()) > 90 || math.Abs(longitude.Float()) > 180 {
		return v, errors.New("a location is a GeoJSON point, a point with SRID 4326, or an object of a latitude from -90 to 90 and a longitude from -180 to 180")
	}
	return record.Struct([]record.Field{
		{Name: "latitude", Value: record.Float32(float32(latitude.Float()))}, // as Weaviate keeps it
		{Name: "longitude", Value: record.Float32(float32(longitude.Float()))},
	}), nil
}

// textFields returns those of an object's named fields that it has, as text.
func textFields(v record.Value, names ...string) (record.Value, error) {
	var fields []record.Field
	for _, name := range names {
		if part, _ := v.Get(name); !part.IsNull() {
			text, err := values.Text(part)
			if err != nil {
				return v, err
			}
			fields = append(fields, record.Field{Name: name, Value: text})
		}
	}
	if len(fields) == 0 {
		return v, errMismatch
	}
	return record.Struct(fields), nil
}

func toPhone(v record.Value) (record.Value, error) {
	if v.Kind() == record.KindString {
		v = record.Struct([]record.Field{{Name: "input", Value: v}})
	}
	phone, err := textFields(v, "input", "defaultCountry")
	if i := record.Index(phone.Fields(), "defaultCountry"); i >= 0 && err == nil { // as Weaviate keeps it
		phone.Fields()[i].Value = record.String(strings.ToUpper(phone.Fields()[i].Value.Str()))
	}
	return phone, err
}

func toReferences(v record.Value) (record.Value, error) {
	if v.Kind() != record.KindList {
		return v, errors.New(`a cross-reference is a list of {"beacon": "weaviate://localhost/<collection>/<uuid>"}`)
	}
	beacons := make([]record.Value, v.Len())
	for i, item := range v.Items() {
		var err error
		beacons[i], err = textFields(item, "beacon")
		if err != nil {
			return v, err
		}
	}
	return record.List(beacons), nil
}
