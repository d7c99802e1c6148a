package qdrant

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	pb "github.com/qdrant/go-client/qdrant"

	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// Qdrant decodes protobuf messages to a depth of 100, and answers a deeper one with an internal error. An
// object takes three levels, a list two, and the request itself a few.
const (
	maxLevels    = 90
	objectLevels = 3
	listLevels   = 2
)

var errTooDeep = errors.New("Qdrant takes objects nested 30 levels deep at most; flatten the value")

// exactFloats is the point above which a float64 cannot hold every integer.
const exactFloats = 1 << 53

type payloadEncoder struct {
	// wholeAsInteger writes 2.0 as 2, as Qdrant's own connector does. Filters tell them apart.
	wholeAsInteger bool
}

func (e payloadEncoder) fields(fields []record.Field, level int) (map[string]*pb.Value, error) {
	encoded := make(map[string]*pb.Value, len(fields)+1)
	slab := make([]pb.Value, len(fields))
	for i, f := range fields {
		err := values.ErrNotUTF8
		if utf8.ValidString(f.Name) {
			err = e.value(&slab[i], f.Value, level)
		}
		if err != nil {
			return nil, record.InField(f.Name, err)
		}
		encoded[f.Name] = &slab[i]
	}
	return encoded, nil
}

func (e payloadEncoder) value(into *pb.Value, v record.Value, level int) error {
	if level > maxLevels {
		return errTooDeep
	}
	switch v.Kind() {
	case record.KindNull:
		into.Kind = &pb.Value_NullValue{}
	case record.KindBool:
		into.Kind = &pb.Value_BoolValue{BoolValue: v.Bool()}
	case record.KindInt:
		into.Kind = &pb.Value_IntegerValue{IntegerValue: v.Int()}
	case record.KindFloat, record.KindDecimal:
		return e.number(into, v)
	case record.KindStruct:
		fields, err := e.fields(v.Fields(), level+objectLevels)
		into.Kind = &pb.Value_StructValue{StructValue: &pb.Struct{Fields: fields}}
		return err
	case record.KindList:
		slab, items := make([]pb.Value, v.Len()), make([]*pb.Value, v.Len())
		for i, item := range v.Items() {
			if err := e.value(&slab[i], item, level+listLevels); err != nil {
				return record.InItem(i, err)
			}
			items[i] = &slab[i]
		}
		into.Kind = &pb.Value_ListValue{ListValue: &pb.ListValue{Values: items}}
	default:
		text, err := values.Text(v)
		into.Kind = &pb.Value_StringValue{StringValue: text.Str()}
		return err
	}
	return nil
}

// number keeps a decimal as text where neither an integer nor a float has its value.
func (e payloadEncoder) number(into *pb.Value, v record.Value) error {
	if !v.IsFinite() {
		return values.ErrNotFinite
	}
	f := v.Float()
	if v.Kind() == record.KindDecimal {
		if n, whole := v.Whole(); whole && (!strings.Contains(v.Str(), ".") || math.Abs(f) >= exactFloats) {
			into.Kind = &pb.Value_IntegerValue{IntegerValue: n}
			return nil
		}
		exact, ok := v.Exact()
		if rounded, finite := record.Float(f).Exact(); !ok || !finite || exact.Cmp(rounded) != 0 {
			into.Kind = &pb.Value_StringValue{StringValue: v.Str()}
			return nil
		}
	}
	if e.wholeAsInteger && f == math.Trunc(f) && math.Abs(f) < exactFloats {
		into.Kind = &pb.Value_IntegerValue{IntegerValue: int64(f)}
	} else {
		into.Kind = &pb.Value_DoubleValue{DoubleValue: f}
	}
	return nil
}

func decodeFields(payload map[string]*pb.Value) []record.Field {
	fields := make([]record.Field, 0, len(payload))
	for _, name := range slices.Sorted(maps.Keys(payload)) {
		fields = append(fields, record.Field{Name: name, Value: decodeValue(payload[name])})
	}
	return fields
}

func decodeValue(v *pb.Value) record.Value {
	switch kind := v.GetKind().(type) {
	case *pb.Value_BoolValue:
		return record.Bool(kind.BoolValue)
	case *pb.Value_IntegerValue:
		return record.Int(kind.IntegerValue)
	case *pb.Value_DoubleValue:
		return record.Float(kind.DoubleValue)
	case *pb.Value_StringValue:
		return record.String(kind.StringValue)
	case *pb.Value_StructValue:
		return record.Struct(decodeFields(kind.StructValue.GetFields()))
	case *pb.Value_ListValue:
		items := make([]record.Value, len(kind.ListValue.GetValues()))
		for i, item := range kind.ListValue.GetValues() {
			items[i] = decodeValue(item)
		}
		return record.List(items)
	default:
		return record.Value{}
	}
}
