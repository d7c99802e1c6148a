// Package jsonschema reads JSON records that name their JSON Schema in a Schema Registry.
// The schema gives the values their types. Its other constraints are the producer's to check.
package jsonschema

import (
	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/connector"
	"vecsink/converters/internal/registry"
)

const (
	extrasKey    = "preserve.additional.properties"
	rootUnionKey = "flatten.root.union"

	extrasField = "__connect_additional_properties__"
)

// Converter is the equivalent of Confluent's JsonSchemaConverter.
var Converter = connector.Plugin[connector.Converter]{
	Class: registry.JSONSchemaClass,
	Doc:   "Reads JSON with a JSON Schema from a Schema Registry.",
	Keys: registry.Keys(append([]connector.Key{
		{Name: extrasKey, Type: connector.Boolean, Doc: "Unset, properties that the schema does not declare are kept like any other. " +
			"`false` drops them, and `true` moves them into `" + extrasField + "`."},
		{
			Name: rootUnionKey, Type: connector.Boolean, Default: "true",
			Doc: "Whether a schema that is a `oneOf` of event types gives the event itself, not an object with a field for each type.",
		},
		registry.Unsupported("json.fail.invalid.schema", connector.Boolean, "only types and required properties are checked"),
		{Name: "use.optional.for.nonrequired", Type: connector.Boolean, Affects: connector.NoEffect, Doc: "Has no effect: a property that is not required may always be null."},
		{Name: "decimal.format", Type: connector.String, Choices: []string{"BASE64", "NUMERIC"}, Affects: connector.NoEffect, Doc: "Has no effect: both forms are read."},
	}, registry.MappingKeys...)...),
	New: func(config connector.Config) (connector.Converter, error) {
		o := options{
			Mapping:     registry.NewMapping(config),
			flattenRoot: config.Bool(rootUnionKey),
			keepExtras:  !config.Has(extrasKey),
			groupExtras: config.Bool(extrasKey),
		}
		return registry.NewConverter(config, sr.TypeJSON, o.compile)
	},
}

type options struct {
	registry.Mapping
	flattenRoot, keepExtras, groupExtras bool
}
