package vectorstrategy

import (
	"vecsink/connector"
	"vecsink/internal/embedding"
)

// Embedding makes vectors from records' text. Its instance is the task's embedding stage.
var Embedding = connector.Plugin[connector.VectorStrategy]{
	Class: javaPackage + "EmbeddingVectorStrategy",
	Doc:   "Embeds each record's text, in chunks if it is long. Text that has not changed is not embedded again. A record whose text is null or empty is stored without a vector, and one that has none of the fields is a bad record.",
	Keys:  embedding.Keys,
	New: func(config connector.Config) (connector.VectorStrategy, error) {
		return embedding.New(config)
	},
}
