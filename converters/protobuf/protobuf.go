// Package protobuf reads Protobuf records that name their schema in a Schema Registry.
//
// Each message type is compiled into a plan that reads the wire format straight into
// record values. A dynamic message would box every element of a vector.
package protobuf

import (
	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/connector"
	"vecsink/converters/internal/registry"
)

const (
	intEnumsKey       = "int.for.enums"
	flattenOneofsKey  = "flatten.unions"
	indexOneofsKey    = "generate.index.for.unions"
	unwrapAllKey      = "wrapper.for.raw.primitives"
	unwrapFieldsKey   = "wrapper.for.nullables"
	proto2OptionalKey = "optional.for.proto2"
)

// Converter is the equivalent of Confluent's ProtobufConverter.
var Converter = connector.Plugin[connector.Converter]{
	Class: registry.ProtobufClass,
	Doc:   "Reads Protobuf with schemas from a Schema Registry.",
	Keys: registry.Keys(
		connector.Key{Name: intEnumsKey, Type: connector.Boolean, Default: "false", Doc: "Whether an enum gives its number, not its name."},
		connector.Key{Name: flattenOneofsKey, Type: connector.Boolean, Default: "false", Doc: "Whether a oneof's fields stand beside the others, not in an object of their own."},
		connector.Key{Name: indexOneofsKey, Type: connector.Boolean, Default: "true", Doc: "Whether that object's name ends in the oneof's position, as in `payment_0`."},
		connector.Key{Name: unwrapAllKey, Type: connector.Boolean, Default: "true", Doc: "Whether a wrapper such as `StringValue` gives its value, not an object with the field `value`."},
		connector.Key{Name: unwrapFieldsKey, Type: connector.Boolean, Default: "false", Doc: "The same for fields alone. Either key is enough."},
		connector.Key{Name: proto2OptionalKey, Type: connector.Boolean, Default: "true", Doc: "Whether an unset `optional` scalar of proto2 is null, not its default."},
		registry.Unsupported("generate.struct.for.nulls", connector.Boolean, "an unset field stays null"),
		connector.Key{Name: "optional.for.nullables", Type: connector.Boolean, Affects: connector.NoEffect, Doc: "Has no effect: an unset `optional` field is always null."},
		connector.Key{Name: "enhanced.protobuf.schema.support", Type: connector.Boolean, Affects: connector.NoEffect, Doc: "Has no effect: schemas always have their full names."},
	),
	New: func(config connector.Config) (connector.Converter, error) {
		o := options{
			intEnums:       config.Bool(intEnumsKey),
			flattenOneofs:  config.Bool(flattenOneofsKey),
			indexOneofs:    config.Bool(indexOneofsKey),
			unwrapRoot:     config.Bool(unwrapAllKey),
			unwrapFields:   config.Bool(unwrapAllKey) || config.Bool(unwrapFieldsKey),
			proto2Optional: config.Bool(proto2OptionalKey),
		}
		return registry.NewConverter(config, sr.TypeProtobuf, o.compile)
	},
}

type options struct {
	intEnums, flattenOneofs, indexOneofs, unwrapRoot, unwrapFields, proto2Optional bool
}
