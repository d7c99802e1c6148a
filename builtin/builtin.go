// Package builtin lists the plugins that the vecsink binary has.
package builtin

import (
	"vecsink/connector"
	"vecsink/converters"
	"vecsink/converters/avro"
	"vecsink/converters/jsonschema"
	"vecsink/converters/protobuf"
	"vecsink/idstrategy"
	"vecsink/internal/source"
	"vecsink/sinks/elasticsearch"
	"vecsink/sinks/kafka"
	"vecsink/sinks/pgvector"
	"vecsink/sinks/qdrant"
	"vecsink/sinks/weaviate"
	"vecsink/sources/fluvio"
	kafkasource "vecsink/sources/kafka"
	"vecsink/transforms"
	"vecsink/vectorstrategy"
)

// Plugins returns the table. It is the only place that knows them all.
func Plugins() connector.Plugins {
	return connector.Plugins{
		Sinks: []connector.Plugin[connector.Sink]{weaviate.Sink, pgvector.Sink, elasticsearch.Sink, elasticsearch.OpenSearchSink, qdrant.Sink, kafka.Sink},
		Converters: []connector.Plugin[connector.Converter]{
			converters.JSON, avro.Converter, protobuf.Converter, jsonschema.Converter, converters.String, converters.ByteArray,
			converters.Boolean, converters.Short, converters.Integer, converters.Long, converters.Float, converters.Double,
		},
		Transforms:       transforms.All(),
		Predicates:       transforms.Predicates(),
		IDStrategies:     []connector.Plugin[connector.IDStrategy]{idstrategy.None, idstrategy.Key, idstrategy.Field},
		VectorStrategies: []connector.Plugin[connector.VectorStrategy]{vectorstrategy.None, vectorstrategy.Field, vectorstrategy.Embedding},
	}
}

// Sources returns the systems that a connector can read, the default first. They are apart from
// [Plugins] because their contract is internal: every worker has the same ones.
func Sources() []source.Plugin {
	return []source.Plugin{kafkasource.Plugin, fluvio.Plugin}
}
