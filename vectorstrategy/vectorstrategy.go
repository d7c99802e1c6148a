// Package vectorstrategy decides which vectors a document is stored with.
package vectorstrategy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/fieldnames"
	"vecsink/internal/limits"
	"vecsink/record"
)

const (
	javaPackage  = "io.weaviate.connector.vectorstrategy."
	fieldNameKey = "vector.field.name"
	namedKey     = "vector.fields"
)

// None leaves vectors to the store.
var None = connector.Plugin[connector.VectorStrategy]{
	Class: javaPackage + "NoVectorStrategy",
	Doc:   "Sends no vector. The collection's vectorizer, if it has one, makes it.",
	New:   func(connector.Config) (connector.VectorStrategy, error) { return fromFields{}, nil },
}

// Field takes vectors that records already carry.
var Field = connector.Plugin[connector.VectorStrategy]{
	Class: javaPackage + "FieldVectorStrategy",
	Doc: "Takes vectors from fields, which are then not stored as properties. " +
		"A record whose field is missing, null or empty is sent without that vector, unless its schema lacks the field, or the record seems to hold the vector under another name.",
	Keys: []connector.Key{
		{Name: fieldNameKey, Type: connector.String, Default: "vector", Doc: "The field that holds the vector. Dots lead into nested objects."},
		{Name: namedKey, Type: connector.List, Doc: "Named vectors, as `name:field` pairs, or just `name` where the field is called the same. " +
			"Replaces `" + fieldNameKey + "`. A field that holds a list of vectors is a multi-vector."},
	},
	New: newFromFields,
}

type source struct{ vector, field string }

type fromFields struct {
	sources []source
	host    *connector.Host
}

// VectorFields returns the name of the vector that each field becomes.
func (f fromFields) VectorFields() map[string]string {
	vectors := map[string]string{}
	for _, s := range f.sources {
		vectors[s.field] = s.vector
	}
	return vectors
}

func newFromFields(config connector.Config) (connector.VectorStrategy, error) {
	if !config.Has(namedKey) {
		return fromFields{[]source{{field: config.String(fieldNameKey)}}, config.Host}, nil
	}
	var sources []source
	for _, pair := range config.List(namedKey) {
		vector, field, paired := strings.Cut(pair, ":")
		if !paired {
			field = vector
		}
		next := source{vector: strings.TrimSpace(vector), field: strings.TrimSpace(field)}
		if next.vector == "" || next.field == "" {
			return nil, connector.Faultf(namedKey, "%q is not of the form name:field", pair)
		}
		if slices.ContainsFunc(sources, func(s source) bool { return s.vector == next.vector || s.field == next.field }) {
			return nil, connector.Faultf(namedKey, "%q repeats a name or a field", pair)
		}
		sources = append(sources, next)
	}
	return fromFields{sources, config.Host}, nil
}

func (f fromFields) AssignVectors(_ context.Context, doc *connector.Document) error {
	var missing []string
	for _, s := range f.sources {
		if !fieldnames.Has(record.Struct(doc.Fields), s.field) {
			missing = append(missing, s.field)
			continue
		}
		var value record.Value
		value, doc.Fields = record.Take(doc.Fields, s.field)
		vector, err := readVector(value)
		if n := vector.Dimensions(); n > limits.MaxDimensions {
			err = fmt.Errorf("the vector has %d dimensions, and the limit is %d", n, limits.MaxDimensions)
		}
		if err != nil {
			return record.InField(s.field, err)
		}
		if vector.Dimensions() > 0 {
			vector.Name = s.vector
			doc.Vectors = append(doc.Vectors, vector)
		} else {
			doc.NullVectors = append(doc.NullVectors, s.vector)
		}
	}
	if missing == nil {
		return nil
	}
	return f.checkMissing(missing, doc)
}

// checkMissing refuses a record that seems to hold a missing vector in one of its other fields,
// which would be stored as a property of an object that no search finds.
func (f fromFields) checkMissing(missing []string, doc *connector.Document) error {
	others, key := record.Struct(doc.Fields), namedKey
	if f.sources[0].vector == "" {
		key = fieldNameKey
	}
	for _, name := range missing {
		if err := fieldnames.Misspelt(key, name, nil, others); err != nil {
			return err
		}
	}
	for name, value := range fieldnames.All(others) {
		if len(missing) == len(f.sources) && looksLikeVector(name, value) {
			return fmt.Errorf("the record has no field %q, but %q looks like a vector; name it in %s", missing[0], name, key)
		}
	}
	return fieldnames.CheckDocument(key, missing, f.host.OptionalFields, doc)
}
