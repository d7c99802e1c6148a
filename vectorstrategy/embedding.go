package vectorstrategy

import (
	"context"
	"errors"
	"slices"

	"vecsink/connector"
	"vecsink/internal/embedding"
	"vecsink/record"
)

const (
	textFieldsKey = "embedding.fields"
	templateKey   = "embedding.template"
	vectorNameKey = "embedding.vector.name"
)

// Embedding makes vectors from records' text, on their way to the store.
var Embedding = connector.Plugin[connector.VectorStrategy]{
	Class: javaPackage + "EmbeddingVectorStrategy",
	Doc:   "Embeds each record's text, in chunks if it is long. Text that has not changed is not embedded again. A record whose text is null or empty is stored without a vector, and one that has none of the fields is a bad record.",
	Keys: append([]connector.Key{
		{Name: textFieldsKey, Type: connector.List, Doc: "The fields whose text is embedded, each as a paragraph. Dots lead into nested objects. Unset, it is a plain-text message, or the field `text`."},
		{Name: templateKey, Type: connector.String, Doc: "Instead of `" + textFieldsKey + "`: a text in which `${name}` stands for a field, such as `${title} by ${author}`."},
		{Name: vectorNameKey, Type: connector.String, Affects: connector.OnVectors, Doc: "The named vector to fill, in a collection that has several."},
	}, embedding.Keys...),
	New: func(config connector.Config) (connector.VectorStrategy, error) {
		source, sourceErr := newTextSource(config)
		embedder, err := embedding.New(config)
		return &fromText{source: source, embedder: embedder, vectorName: config.String(vectorNameKey), host: config.Host}, errors.Join(sourceErr, err)
	},
}

// fromText only checks records. The work is its wrapper's, in the lanes, where versions that
// are already superseded have been dropped and nobody else writes the document.
type fromText struct {
	source     *textSource
	embedder   *embedding.Embedder
	vectorName string
	host       *connector.Host
}

func (s *fromText) AssignVectors(_ context.Context, doc *connector.Document) error {
	for _, f := range doc.Fields {
		if slices.Contains(connector.ChunkProperties, f.Name) {
			return record.InField(f.Name, errors.New("chunks have a property of this name; rename the field with the ReplaceField$Value transform"))
		}
	}
	if slices.ContainsFunc(doc.Vectors, func(v connector.Vector) bool { return v.Name == s.vectorName }) {
		return errors.New("the record brings the vector that would be embedded; drop it, or name another in " + vectorNameKey)
	}
	return s.source.check(doc, s.host)
}

func (s *fromText) Wrap(inner connector.Sink) connector.Sink {
	return &embeddingSink{fromText: s, inner: inner, can: connector.CapabilitiesOf(inner)}
}
