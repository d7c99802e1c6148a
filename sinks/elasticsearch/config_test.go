package elasticsearch_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/sinks/internal/sessiontest"
)

func TestUpsertIsRefusedWithEmbeddingHoweverTheTextIsChosen(t *testing.T) {
	for class, method := range map[string]string{"ElasticsearchSinkConnector": "write.method", "OpenSearchSinkConnector": "index.write.method"} {
		merging := keys{"connector.class": class, "connection.url": "http://localhost:9200", method: "upsert"}
		for _, strategy := range []string{"EmbeddingVectorStrategy", "io.weaviate.connector.vectorstrategy.EmbeddingVectorStrategy"} {
			embeds := keys{"vector.strategy": strategy, "embedding.provider": "ollama", "embedding.model": "m"}
			for _, text := range []keys{nil, {"embedding.fields": "body"}, {"embedding.template": "${body}"}} {
				_, err := sessiontest.Compile(merging, embeds, text)
				require.ErrorContains(t, err, method+": a record that is merged may lack the text")
				_, err = sessiontest.Compile(merging, embeds, text, keys{method: "insert"})
				require.NoError(t, err)
			}
		}
	}
}
