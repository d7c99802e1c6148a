// Package avro reads Avro records that name their schema in a Schema Registry.
//
// The library parses and checks a schema, which is then compiled into a tree of
// nodes that reads bytes straight into record values. The library's own decoder
// would box every element of a vector.
package avro

import (
	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/connector"
	"vecsink/converters/internal/registry"
)

const (
	fullNamesKey = "enhanced.avro.schema.support"
	rootUnionKey = "flatten.root.union"
)

// Converter is the equivalent of Confluent's AvroConverter.
var Converter = connector.Plugin[connector.Converter]{
	Class: registry.AvroClass,
	Doc:   "Reads Avro with schemas from a Schema Registry.",
	Keys: registry.Keys(append([]connector.Key{
		{Name: fullNamesKey, Type: connector.Boolean, Default: "false", Doc: "Whether a union's members are named with their namespace."},
		{
			Name: rootUnionKey, Type: connector.Boolean, Default: "false",
			Doc: "Whether a schema that is a union of event types gives the event itself, not an object with a field for each type.",
		},
		{Name: "connect.meta.data", Type: connector.Boolean, Affects: connector.NoEffect, Doc: "Has no effect: Connect's annotations are always read."},
	}, registry.MappingKeys...)...),
	New: func(config connector.Config) (connector.Converter, error) {
		o := options{registry.NewMapping(config), config.Bool(fullNamesKey), config.Bool(rootUnionKey)}
		return registry.NewConverter(config, sr.TypeAvro, o.compile)
	},
}

type options struct {
	registry.Mapping
	fullNames, flattenRoot bool
}
