// Package transforms holds Kafka Connect's transforms and predicates, and Debezium's unwraps and outbox router,
// and lists the document steps beside them. docs/reference/transforms.md says where they differ from Java.
package transforms

import (
	"slices"

	"vecsink/connector"
	"vecsink/transforms/steps"
)

const javaPackage = "org.apache.kafka.connect.transforms."

type plugin = connector.Plugin[connector.Transform]

// All returns every transform.
func All() []connector.Plugin[connector.Transform] {
	return slices.Concat(
		cast.plugins(),
		extractField.plugins(),
		flatten.plugins(),
		headerFrom.plugins(),
		hoistField.plugins(),
		insertField.plugins(),
		maskField.plugins(),
		replaceField.plugins(),
		setSchemaMetadata.plugins(),
		timestampConverter.plugins(),
		[]plugin{valueToKey, insertHeader, dropHeaders, regexRouter, timestampRouter, filter},
		[]plugin{extractNewRecordState, extractNewDocumentState, eventRouter},
		steps.All(),
	)
}

// Predicates returns every predicate.
func Predicates() []connector.Plugin[connector.Predicate] {
	return append([]connector.Plugin[connector.Predicate]{topicNameMatches, hasHeaderKey, recordIsTombstone}, steps.Predicates()...)
}
