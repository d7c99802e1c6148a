package vectorstrategy

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// readVector reads a vector, or a list of them. Null and empty values give no dimensions.
func readVector(v record.Value) (connector.Vector, error) {
	v, err := asList(v)
	if err != nil || v.IsNull() {
		return connector.Vector{}, err
	}
	return connector.VectorOf(v)
}

// asList turns the forms that are not lists into one: pgvector's "[1,2]", and
// little-endian float32s as bytes or base64.
func asList(v record.Value) (record.Value, error) {
	switch v.Kind() {
	case record.KindBytes:
		return unpackFloats(v.Bytes())
	case record.KindString:
		text := bytes.TrimSpace(v.Bytes())
		if bytes.HasPrefix(text, []byte("[")) {
			list, err := new(jsonvalue.Decoder).Decode(text)
			if err != nil {
				return list, fmt.Errorf("%s is not a vector of the form [1,2,3]", v.Describe())
			}
			return list, nil
		}
		packed, err := base64.StdEncoding.AppendDecode(nil, text)
		if err != nil {
			return v, fmt.Errorf("%s is not a vector: as text, one is written [1,2,3] or in base64", v.Describe())
		}
		return unpackFloats(packed)
	default:
		return v, nil
	}
}

func unpackFloats(packed []byte) (record.Value, error) {
	if len(packed)%4 != 0 {
		return record.Value{}, fmt.Errorf("%d bytes are not a vector of 32-bit floats", len(packed))
	}
	floats := make([]float32, len(packed)/4)
	for i := range floats {
		floats[i] = math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:]))
	}
	return record.Float32s(floats), nil
}

// minLikelyDimensions is the length from which a list of numbers is probably a vector.
// Models give longer ones, and most other lists are shorter.
const minLikelyDimensions = 64

func looksLikeVector(name string, v record.Value) bool {
	// Many words are valid base64, so text counts only in the form [1,2,3].
	if v.Kind() != record.KindList && v.Kind() != record.KindBytes && !strings.HasPrefix(v.Str(), "[") {
		return false
	}
	name = strings.ToLower(name)
	suggestive := strings.Contains(name, "vector") || strings.Contains(name, "embedding")
	if !suggestive && (v.Kind() != record.KindList || v.Len() < minLikelyDimensions) {
		return false
	}
	vector, err := readVector(v)
	return err == nil && vector.Dimensions() > 0 && (suggestive || slices.ContainsFunc(vector.Dense, hasFraction))
}

func hasFraction(f float32) bool { return float64(f) != math.Trunc(float64(f)) }
