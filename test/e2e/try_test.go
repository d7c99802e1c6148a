package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
)

type trialReport struct {
	Records []struct {
		Offset              int
		Key, Outcome, Error string
		Objects             []struct {
			Collection, ID string
			Fields         props
			Vectors        []struct{ Dimensions int }
		}
	}
	Collections []struct {
		Name    string
		Columns []struct{ Name, Type string }
	}
	Notes []string
	Error string
}

func tryFiles(t *testing.T, config keys, samples string) (configFile, samplesFile string) {
	folder := folderWith(t, map[string]string{"trial.json": configFileText(t, config), "samples.csv": samples})
	return filepath.Join(folder, "trial.json"), filepath.Join(folder, "samples.csv")
}

func TestTryShowsObjectsAndSchemaAndChangesNothing(t *testing.T) {
	s := newStream(t)
	s.produce(kv("old", `{}`), kv("a", `{"user-name": "Ada\u001b[2J", "vector": [1, 0]}`), kv("b", `{broken`), tombstone("c"))
	config, samples := tryFiles(t, s.config(byKey, vectorInField, s.tolerant()), "isbn,pages\n17,120\n")

	trial := decode[trialReport](t, s.command(1, "try", config, "-n", "3", "--json").out)
	require.Len(t, trial.Records, 3)
	stored, bad, deleted := trial.Records[0], trial.Records[1], trial.Records[2]
	require.Equal(t, []string{"stored", "bad", "deleted"}, []string{stored.Outcome, bad.Outcome, deleted.Outcome})
	require.Equal(t, []string{s.collection, idOf("a")}, []string{stored.Objects[0].Collection, stored.Objects[0].ID})
	require.Equal(t, props{"user_name": "Ada\x1b[2J"}, stored.Objects[0].Fields)
	require.Equal(t, 2, stored.Objects[0].Vectors[0].Dimensions)
	require.Contains(t, bad.Error, "value.converter")
	require.Equal(t, idOf("c"), deleted.Objects[0].ID)
	require.Contains(t, trial.Collections[0].Columns, struct{ Name, Type string }{"user_name", "text"})
	require.NotContains(t, s.command(1, "try", config).out, "\x1b")
	require.Equal(t, "old", decode[trialReport](t, s.expect(http.StatusOK, http.MethodPost, "/try",
		map[string]any{"config": s.config(), "count": 1, "oldest": true})).Records[0].Key)

	config, _ = tryFiles(t, s.config(byKey), "")
	for _, where := range []string{"--local=false", "--local"} {
		text := s.command(0, "try", config, "--records", samples, "--key", "isbn", where).out
		require.Contains(t, text, s.collection+"/"+idOf("17"))
		require.Regexp(t, `Schema of \w+:\n(.*\n)*  pages +number`, text)
	}
	local := runAgainst(t, hangingUp(t), 1, "try", config, "--worker-config", propertiesFile(t, workerKeys(s.kafka)))
	require.Contains(t, local.out, "key c: deleted")

	require.Nil(t, s.store.PropertyTypes(t, s.collection))
	require.Empty(t, s.kafka.Committed(t, "connect-trial", s.name))
	require.Empty(t, s.kafka.ReadAll(t, s.name+".dead"))
	require.Equal(t, "[]", s.expect(http.StatusOK, http.MethodGet, "/connectors", nil))

	config, _ = tryFiles(t, s.config(keys{"collection.auto.create": "false"}), "")
	require.Contains(t, s.command(1, "try", config, "--records", samples).out, "Error: the collection "+s.collection+" does not exist")
	config, _ = tryFiles(t, s.config(keys{"batch.size": "0"}), "")
	require.Contains(t, s.command(2, "try", config).err, "batch.size")
}

func TestTryWorksWithNoWorkerAndNoStore(t *testing.T) {
	t.Parallel()
	nobody := hangingUp(t)
	embedder := embeddingtest.Start(t, embeddingtest.Options{})
	config, samples := tryFiles(t, merged(embedder.Config("openai"), keys{
		"connector.class": "WeaviateSink", "topics": "books", "weaviate.connection.url": nobody, "weaviate.grpc.url": "",
		"value.converter": "AvroConverter", "value.converter.schema.registry.url": nobody,
		"transforms": "rename", "transforms.rename.type": "ReplaceField$Value", "transforms.rename.renames": "name:title",
		"embedding.fields": "body", "chunk.size": "32", "chunk.overlap": "0",
	}), "name,body\nNotes,"+strings.Repeat("The engine weaves patterns. ", 30)+"\n")
	trial := decode[trialReport](t, runAgainst(t, nobody, 0, "try", config, "--records", samples, "--json").out)
	require.Greater(t, len(trial.Records[0].Objects), 1, "one object a chunk")
	require.Equal(t, "Notes", trial.Records[0].Objects[0].Fields["title"])
	require.Empty(t, trial.Collections)
	require.Regexp(t, "no worker answers.*in place of AvroConverter.*store was not reached", strings.Join(trial.Notes, " "))
	require.Contains(t, runAgainst(t, nobody, 2, "try", config).err, "give --records")
}

func TestTryKeepsSecretsAndTheWorkersState(t *testing.T) {
	s := newStream(t, keys{"config.providers": "file", "config.providers.file.class": "FileConfigProvider"})
	s.connect(keys{"weaviate.headers": "X-Test=stored-secret"})
	s.drain(kv("a", `{"n": 1}`))
	try := func(status int, changes keys) string {
		config := s.config(keys{"name": s.name, "weaviate.headers": "[hidden]"}, changes)
		answer := s.expect(status, http.MethodPost, "/try", map[string]any{"config": config, "count": 100})
		require.NotRegexp(t, "stored-secret|provided-secret", answer)
		return answer
	}
	require.Contains(t, try(http.StatusOK, nil), `"outcome":"stored"`)
	require.Contains(t, try(http.StatusBadRequest, keys{"weaviate.connection.url": hangingUp(t)}), "since weaviate.connection.url has changed")
	require.Contains(t, try(http.StatusBadRequest, keys{"name": "another"}), "stands for no stored secret")
	require.Contains(t, try(http.StatusBadRequest, keys{"topics": "vecsink-configs"}), "the worker's own state")
	require.Len(t, decode[trialReport](t, try(http.StatusOK, keys{"topics": "", "topics.regex": ".*"})).Records, 1)

	guess := map[string]any{"config": s.config(keys{"name": s.name, "weaviate.headers": "[hidden]"}), "records": []keys{{"key": "stored-secret", "value": `{"a": "stored-secret"}`}}}
	require.NotContains(t, s.expect(http.StatusOK, http.MethodPost, "/try", guess), "[hidden]", "a right guess in a record must look like a wrong one")

	provided := filepath.Join(folderWith(t, map[string]string{"secrets": "key=provided-secret"}), "secrets")
	require.Contains(t, try(http.StatusOK, keys{
		"transforms": "add", "transforms.add.type": "InsertField$Value",
		"transforms.add.static.field": "leak", "transforms.add.static.value": "${file:" + provided + ":key}",
	}), `"leak":"[hidden]"`)
}
