package record

import "slices"

// Type is how a value is declared: one of Kafka Connect's schema types.
type Type uint8

// Connect's schema types.
const (
	TypeBool Type = iota + 1
	TypeInt8
	TypeInt16
	TypeInt32
	TypeInt64
	TypeFloat32
	TypeFloat64
	TypeString
	TypeBytes
	TypeArray
	TypeMap
	TypeStruct
)

var typeNames = [...]string{
	"", "boolean", "int8", "int16", "int32", "int64", "float", "double", "string", "bytes", "array", "map", "struct",
}

// String returns the name that the type has in a JSON envelope.
func (t Type) String() string { return typeNames[t] }

// TypeNamed is the inverse of String.
func TypeNamed(name string) (Type, bool) {
	i := slices.Index(typeNames[:], name)
	return Type(max(i, 0)), i > 0
}

var typeKinds = [...]Kind{
	TypeBool: KindBool,
	TypeInt8: KindInt, TypeInt16: KindInt, TypeInt32: KindInt, TypeInt64: KindInt,
	TypeFloat32: KindFloat, TypeFloat64: KindFloat,
	TypeString: KindString, TypeBytes: KindBytes,
	TypeArray: KindList, TypeMap: KindStruct, TypeStruct: KindStruct,
}

// A Schema says what a value cannot show by itself: the type of a null, the items
// of an empty list, an integer's width, a name, a default.
//
// Every nested value carries its own schema, and a value's own fields take
// precedence: Fields and Elem describe only what is null or empty. So a transform moves,
// adds and drops fields without rebuilding any schema.
//
// Schemas are shared between records and never change once in use. They may be recursive.
type Schema struct {
	Type     Type
	Logical  Logical
	Name     string
	Version  int
	Optional bool
	Default  Value         // null for none; Clone it before putting it in a record
	Scale    int           // of a LogicalDecimal
	Elem     *Schema       // an array's items or a map's values; nil if unknown
	Fields   []SchemaField // a struct's fields
}

// A SchemaField declares one field of a struct.
type SchemaField struct {
	Name   string
	Schema *Schema // nil if the field may hold several types
}

// Kind returns the kind of the non-null values that s declares.
func (s *Schema) Kind() Kind {
	if s.Logical != LogicalNone {
		return logicals[s.Logical].kind
	}
	return typeKinds[s.Type]
}
