package registry

import (
	"strconv"

	"vecsink/connector"
)

const (
	keepNullsKey      = "ignore.default.for.nullables"
	numberedUnionsKey = "generalized.sum.type.support"
	singletonsKey     = "flatten.singleton.unions"
)

// MappingKeys are the options that Confluent's Avro and JSON Schema converters have in common.
var MappingKeys = []connector.Key{
	{Name: keepNullsKey, Type: connector.Boolean, Default: "true", Doc: "`false` replaces an explicit null by the field's default."},
	{Name: numberedUnionsKey, Type: connector.Boolean, Default: "false", Doc: "Whether a union's members are named `connect_union_field_0` and so on, not by type."},
	{Name: singletonsKey, Type: connector.Boolean, Default: "true", Doc: "Whether a union of one type is read as that type."},
}

// A Mapping holds the values of [MappingKeys].
type Mapping struct {
	NullMeansDefault, NumberedUnions, FlattenSingletons bool
}

// NewMapping reads [MappingKeys].
func NewMapping(config connector.Config) Mapping {
	return Mapping{
		NullMeansDefault:  !config.Bool(keepNullsKey),
		NumberedUnions:    config.Bool(numberedUnionsKey),
		FlattenSingletons: config.Bool(singletonsKey),
	}
}

// MemberName returns the field that holds a union's member. index does not count a null member.
func (m Mapping) MemberName(typeName string, index int) string {
	if m.NumberedUnions {
		return "connect_union_field_" + strconv.Itoa(index)
	}
	return typeName
}
