package converters

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"vecsink/connector"
	"vecsink/converters/internal/registry"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// JSON reads plain JSON, or Connect's envelope of schema and payload.
var JSON = connector.Plugin[connector.Converter]{
	Class: "org.apache.kafka.connect.json.JsonConverter",
	Doc:   "Reads JSON, with or without Connect's `schema` and `payload` envelope.",
	Keys: []connector.Key{
		{Name: schemasEnableKey, Type: connector.Boolean, Doc: "`true` demands an envelope and `false` never looks for one. " +
			"Unset, an envelope is used where there is one, and other JSON is taken as it is."},
		{Name: nullDefaultKey, Type: connector.Boolean, Default: "false", Doc: "Whether an explicit null in an optional field becomes the schema's default."},
		{Name: "decimal.format", Type: connector.String, Choices: []string{"BASE64", "NUMERIC"}, Affects: connector.NoEffect, Doc: "Has no effect: both forms are read."},
	},
	New: func(config connector.Config) (connector.Converter, error) {
		return &jsonConverter{
			allowEnvelope:    !config.Has(schemasEnableKey) || config.Bool(schemasEnableKey),
			requireEnvelope:  config.Bool(schemasEnableKey),
			nullMeansDefault: config.Bool(nullDefaultKey),
			decoder:          jsonvalue.Decoder{Python: true},
		}, nil
	},
}

const (
	schemasEnableKey = "schemas.enable"
	nullDefaultKey   = "replace.null.with.default"
)

type jsonConverter struct {
	allowEnvelope, requireEnvelope, nullMeansDefault bool

	decoder   jsonvalue.Decoder
	envelopes envelopeReader
}

func (c *jsonConverter) Convert(_ context.Context, m *record.Message, part connector.Part) (record.Value, error) {
	data := part.Of(m)
	if len(data) == 0 { // a tombstone, as in Connect
		return record.Value{}, nil
	}
	var schema *record.Schema
	err := errNoEnvelope
	if c.allowEnvelope {
		var payload []byte
		schema, payload, err = c.envelopes.open(data)
		if err == nil {
			data = payload
		} else if !errors.Is(err, errNoEnvelope) {
			return record.Value{}, err
		}
	}
	v, decodeErr := c.decoder.Decode(data)
	switch {
	case decodeErr != nil:
		return record.Value{}, cmp.Or(registry.Misread(m, part), jsonvalue.Explain(data, decodeErr))
	case v.IsNull():
		return v.WithSchema(schema), nil
	case err != nil && c.requireEnvelope:
		return record.Value{}, fmt.Errorf("%w; for plain JSON set %s.converter.%s=false", err, part, schemasEnableKey)
	default:
		return jsonvalue.Conform(v, schema, c.nullMeansDefault)
	}
}
