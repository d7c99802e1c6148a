package values

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"vecsink/record"
)

// A Point is a place in the plane or, with an SRID, on a map.
type Point struct {
	X, Y float64
	SRID int64
}

// PointOf reads Debezium's Point, or a Geometry or Geography that is a point in two dimensions.
func PointOf(v record.Value) (Point, bool) {
	wkb, ok := Base64(member(v, "wkb"))
	const (
		header, coordinates = 5, 16
		pointType           = 1
		sridFlag, sridBytes = 0x20000000, 4 // in PostGIS's extended form
	)
	if !ok || len(wkb) < header {
		return Point{}, false
	}
	var order binary.ByteOrder = binary.LittleEndian
	if wkb[0] == 0 {
		order = binary.BigEndian
	}
	shape, rest := order.Uint32(wkb[1:]), wkb[header:]
	if shape&sridFlag != 0 && len(rest) >= sridBytes {
		shape, rest = shape&^sridFlag, rest[sridBytes:]
	}
	if shape != pointType || len(rest) != coordinates {
		return Point{}, false
	}
	return Point{X: math.Float64frombits(order.Uint64(rest)), Y: math.Float64frombits(order.Uint64(rest[8:])), SRID: member(v, "srid").Int()}, true
}

// SparseVectorText returns Debezium's SparseDoubleVector as pgvector writes one: {1:0.5,4:2}/10.
func SparseVectorText(v record.Value) (string, bool) {
	type element struct {
		index int64
		value record.Value
	}
	dimensions, vector := member(v, "dimensions"), member(v, "vector")
	var elements []element
	for _, f := range vector.Fields() {
		index, _ := strconv.ParseInt(f.Name, 10, 64)
		elements = append(elements, element{index, f.Value})
	}
	for _, item := range vector.Items() { // how JSON without a schema has the map
		pair := item.Items()
		if len(pair) != 2 {
			return "", false
		}
		elements = append(elements, element{pair[0].Int(), pair[1]})
	}
	isMap := vector.Kind() == record.KindStruct || vector.Kind() == record.KindList
	if !isMap || dimensions.Kind() != record.KindInt || v.Len() != 2 {
		return "", false
	}
	slices.SortFunc(elements, func(a, b element) int { return cmp.Compare(a.index, b.index) })
	texts := make([]string, len(elements))
	for i, e := range elements {
		if e.index < 1 || !e.value.IsFinite() {
			return "", false
		}
		texts[i] = strconv.FormatInt(e.index, 10) + ":" + FloatText(e.value.Float(), 32)
	}
	return "{" + strings.Join(texts, ",") + "}/" + dimensions.Text(), true
}

// FloatText writes a float of 32 or 64 bits as PostgreSQL does.
func FloatText(f float64, bits int) string {
	plainBelow := 1e15
	if bits == 32 {
		plainBelow = 1e6
	}
	switch size := math.Abs(f); {
	case !record.Float(f).IsFinite():
		return record.Float(f).Text()
	case size == 0 || size >= 1e-4 && size < plainBelow:
		return strconv.FormatFloat(f, 'f', -1, bits)
	default:
		return strconv.FormatFloat(f, 'e', -1, bits)
	}
}
