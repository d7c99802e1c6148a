package pipeline

import (
	"fmt"
	"strings"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// checkKeyFormat fails the task if nobody has chosen the key converter, and the default would hash a schema into the ID.
// When that schema changed, so would every ID.
func checkKeyFormat(doc *connector.Document) error {
	const choose = "Set key.converter=%s to make IDs from the key's fields. A connector that has stored objects keeps their IDs with key.converter=StringConverter"
	m, key := doc.Record.Origin, doc.Key.Str()
	switch {
	case key != record.Alias(m.Key):
		return nil
	case strings.HasPrefix(key, "{") && strings.Contains(key, `"payload"`) && isWrapped(m.Key):
		return connector.Fatal.Mark(fmt.Errorf("the keys of topic %s are in Connect's JSON envelope, and no key.converter is set, so their schema would become part of each ID. "+
			choose, m.Topic, "JsonConverter"))
	case isFramed(m.Key) && isFramed(m.Value) && len(m.Key) != 8: // that may be a plain long
		return connector.Fatal.Mark(fmt.Errorf("the keys of topic %s are in a schema registry's format, and no key.converter is set, so their schema's ID would become part of each ID. "+
			choose, m.Topic, "<the converter of the values, with its schema.registry.url>"))
	default:
		return nil
	}
}

func isWrapped(data []byte) bool {
	_, wrapped, _ := debezium.Payload(data)
	return wrapped
}

// isFramed reports whether data begins as a registry's serializers write it: a zero, and a schema's ID.
func isFramed(data []byte) bool {
	const header = 5
	return len(data) > header && data[0] == 0 && data[1] == 0
}
