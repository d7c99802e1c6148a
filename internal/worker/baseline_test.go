package worker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/builtin"
	"vecsink/internal/source"
	"vecsink/internal/worker/baseline"
)

// configOf reads pairs of key=value, between spaces. A later one wins.
func configOf(pairs ...string) map[string]string {
	config := map[string]string{}
	for pair := range strings.FieldsSeq(strings.Join(pairs, " ")) {
		key, value, _ := strings.Cut(pair, "=")
		config[key] = value
	}
	return config
}

func describe(t *testing.T, pairs ...string) baseline.Config {
	plugins := builtin.Plugins()
	config, err := ParseConfig(map[string]string{}, plugins, nil)
	require.NoError(t, err)
	compiler := Compiler{Config: config, Plugins: plugins, Sources: builtin.Sources()}
	compiled := compiler.compile(configOf(pairs...))
	require.NoError(t, compiled.Err())
	return compiler.describe(compiled)
}

func TestWhatAChangeOfConfigDoesToStoredObjects(t *testing.T) {
	const (
		harmless = ""
		ids      = "old IDs"
		targets  = "new collection would lack"
		tenants  = "old tenants"
		vectors  = "would lack vectors"
		chunks   = "chunks would stay"
		content  = "what the old config made"
		deletes  = "say that they are deleted"

		weaviate = "name=c topics=a connector.class=WeaviateSinkConnector"
		byKey    = "document.id.strategy=KafkaIdStrategy"
		byField  = "document.id.strategy=FieldIdStrategy"
		embeds   = "vector.strategy=EmbeddingVectorStrategy"
		openAI   = embeds + " embedding.provider=openai embedding.api.key=k"
		azure    = openAI + " embedding.model=m embedding.url=https://x.openai.azure.com/openai/deployments/"
		avro     = "key.converter=AvroConverter key.converter.schema.registry.url=http://a"
		elastic  = "connector.class=ElasticsearchSinkConnector connection.url=http://a"
		postgres = "connector.class=PgvectorSinkConnector connection.url=postgres://u@a/db"
		qdrant   = "connector.class=QdrantSinkConnector"
		topic    = "connector.class=KafkaSinkConnector collection.mapping=out"
		cast     = "transforms=t transforms.t.type=Cast$Value transforms.t.spec=n:int32"
		rekey    = "transforms=t transforms.t.type=ValueToKey transforms.t.fields=sku"
		route    = "transforms=t transforms.t.type=RegexRouter transforms.t.regex=.* transforms.t.replacement=x"
		outbox   = "transforms=t transforms.t.type=EventRouter"
		remote   = "transforms=t transforms.t.type=Remote transforms.t.url=http://a"
		filter   = "transforms=t transforms.t.type=Filter transforms.t.predicate=p predicates=p predicates.p.type=HasHeaderKey predicates.p.name=h"
	)
	for _, c := range []struct{ base, change, want string }{
		{byKey, "tasks.max=3 batch.size=1 errors.tolerance=all weaviate.connection.url=http://b weaviate.headers=A=b consistency.level=ONE", harmless},
		{byKey, "topics=a,b collection.topic.map=b:B", harmless},
		{byKey, "topics= topics.regex=a.*", harmless},
		{byKey, "key.converter=StringConverter value.converter=org.apache.kafka.connect.json.JsonConverter delete.enabled=FALSE", harmless},
		{byKey, "document.id.strategy=io.weaviate.connector.idstrategy.KafkaIdStrategy document.id.field.name=unused embedding.model=unused", harmless},
		{byKey, "key.converter=JsonConverter", ids},
		{byKey, "key.converter=StringConverter key.converter.converter.encoding=ISO-8859-1", ids},
		{byKey, "document.id.keep.uuid=true", ids},
		{byKey, byField, ids},
		{byKey, "delete.enabled=true", deletes},
		{byKey, "value.converter=StringConverter", content},
		{byKey + " " + avro, "key.converter.schema.registry.url=http://b key.converter.http.read.timeout.ms=5 key.converter.basic.auth.user.info=a:b", harmless},
		{byKey + " " + avro, "key.converter.flatten.root.union=true", ids},
		{byField, "key.converter=JsonConverter", harmless},
		{byField, "document.id.field.name=sku", ids},

		{"", "collection.mapping=a", harmless},
		{"collection.mapping=A", "topics=a,b collection.mapping=B collection.topic.map=a:A", harmless},
		{"", "collection.mapping=B", targets},
		{"", "collection.topic.map=a:B", targets},
		{"", postgres, targets},
		{"", "tenant.mapping=t", tenants},
		{"tenant.field=org", "tenant.field= tenant.header=org", tenants},

		{"", embeds, vectors},
		{"", "vector.strategy=FieldVectorStrategy", vectors},
		{embeds, "vector.strategy=NoVectorStrategy", chunks},
		{embeds, "embedding.model=sentence-transformers/all-MiniLM-L6-v2 embedding.document.prefix=none embedding.query.prefix=q embedding.concurrency=1", harmless},
		{embeds, "embedding.model=intfloat/e5-small-v2", vectors},
		{embeds, "embedding.model.version=2", vectors},
		{embeds, "embedding.document.prefix=p", vectors},
		{embeds, "embedding.vector.name=v", vectors},
		{embeds, "embedding.provider=ollama", vectors},
		{embeds, "embedding.fields=title", content},
		{embeds, "chunk.size=100", content},
		{openAI, "embedding.api.key=other embedding.url=https://api.openai.com/v1 embedding.model=text-embedding-3-small", harmless},
		{openAI, "embedding.dimensions=256", vectors},
		{openAI, "embedding.url=http://own", vectors},
		{openAI + " embedding.model=m embedding.url=http://a", "embedding.url=http://b", harmless},
		{azure + "one?api-version=1", "embedding.url=https://x.openai.azure.com/openai/deployments/one?api-version=2", harmless},
		{azure + "one", "embedding.url=https://x.openai.azure.com/openai/deployments/two", vectors},

		{cast, "transforms=u transforms.u.type=org.apache.kafka.connect.transforms.Cast$Value transforms.u.spec=n:int32", harmless},
		{cast, "transforms.t.spec=n:int64", content},
		{cast + " " + byField, "transforms.t.spec=n:int32,id:int64", ids},
		{cast + " " + byField + " transforms.t.spec=id:int64", "transforms.t.spec=id:int64,n:int32", content},
		{cast + " tenant.field=n", "transforms=", tenants},
		{rekey + " " + byKey, "transforms.t.fields=id", ids},
		{rekey + " " + byKey, "transforms=u,t transforms.u.type=MaskField$Value transforms.u.fields=sku", ids},
		{rekey, "transforms.t.fields=id", content},
		{route, "transforms.t.replacement=y", targets},
		{route, "collection.topic.map=a:a collection.mapping=B", targets},
		{outbox + " " + byKey, "transforms.t.table.field.event.key=sku", ids},
		{outbox + " " + byKey, "transforms.t.route.by.field=kind", targets},
		{outbox + " " + byKey, "transforms.t.table.expand.json.payload=true", content},
		{embeds, "optional.fields=text unavailable.value.null=null truncate.policy=partial", harmless},
		{remote, "transforms.t.url=http://b transforms.t.api.key=k transforms.t.concurrency=1 transforms.t.timeout.ms=5", harmless},
		{filter, "transforms.t.negate=true", content},
		{filter, "predicates.p.name=g", content},

		{elastic, "connection.url=http://b connection.username=u connection.password=p topics=a,b topic.key.ignore=b", harmless},
		{elastic + " behavior.on.null.values=delete", "behavior.on.null.values= delete.enabled=true " + byKey, harmless},
		{elastic, "key.ignore=true", ids},
		{elastic, "topic.key.ignore=a", ids},
		{elastic, "topic.index.map=a:b", targets},
		{elastic, "index.vector.field=v", vectors},
		{elastic + " behavior.on.null.values=ignore", "behavior.on.null.values=delete", deletes},
		{postgres, "connection.url=postgres://u@b/db table.index=none", harmless},
		{postgres, "table.layout=langchain", targets},
		{postgres, "table.id.column=sku", ids},
		{qdrant, "qdrant.message.format=point", harmless},
		{qdrant, "qdrant.message.format=record", ids},
		{qdrant, "qdrant.collection.name=a", targets},
		{qdrant + " " + byKey + " qdrant.collection.name=x", "qdrant.collection.name= collection.mapping=x", harmless},
		{topic, "output.compression=zstd", harmless},
		{topic, "output.vector.field=v", vectors},
		{topic, "key.converter=JsonConverter", ids},
		{topic, "document.id.keep.uuid=true", ids},
	} {
		t.Run(c.change, func(t *testing.T) {
			past := baseline.Past{Settings: describe(t, weaviate, c.base).Settings, Read: true, Offsets: []source.Offset{{Topic: "a", Next: new(int64(1))}}}
			next := describe(t, weaviate, c.base, c.change)
			faults := past.Baseline().Review(next).Faults
			if c.want == harmless {
				require.Empty(t, faults)
				return
			}
			require.NotEmpty(t, faults)
			require.Contains(t, faults[0].Message, c.want)

			past.DeadLetters = true
			fixes := c.want == content || c.want == deletes
			require.Equal(t, fixes, past.Baseline().Review(next).Faults == nil, "with dead letters")
		})
	}
}

// Baselines in Kafka hold these. If one differed, an upgrade would refuse a config that has not changed.
func TestTheDigestsOfSettingsNeverChange(t *testing.T) {
	settings := describe(t, "name=c topics=a connector.class=WeaviateSinkConnector document.id.strategy=KafkaIdStrategy delete.enabled=true",
		"vector.strategy=EmbeddingVectorStrategy transforms=t transforms.t.type=ValueToKey transforms.t.fields=sku").Settings
	digests := map[string]string{}
	for name, setting := range settings {
		digests[name] = setting.Digest
	}
	require.Equal(t, map[string]string{
		"collection.mapping":   "786c42b9d2f1457f87e5bdce",
		"connector.class":      "5255dba9c0f9f5800c564722",
		"delete.enabled":       "8894cdad26ef749f311249c1",
		"document.id.strategy": "f971904e6028c36226803ae2",
		"embedding.model":      "beca7414d4a5bc24133074b8",
		"key.converter":        "3fbdade13666e54a4f2db9f6",
		"transforms/content":   "31a7fff18f40c00bb9e27b07",
		"transforms/ids":       "31a7fff18f40c00bb9e27b07",
		"value.converter":      "76e544ea66587e362bf733f8",
		"vector.strategy":      "6e582993dd9120bc777fe0bc",
	}, digests)
}
