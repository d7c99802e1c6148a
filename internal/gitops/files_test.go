package gitops

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, folder, name, content string) string {
	path := filepath.Join(folder, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

const resource = `apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata:
  name: books
spec:
  class: Sink
  tasksMax: 2
  config:
    topics: a,b
    password: 0123
`

func TestEveryFormGivesTheSameConfig(t *testing.T) {
	want := map[string]string{"name": "books", "connector.class": "Sink", "tasks.max": "2", "topics": "a,b", "password": "0123"}
	const flat = `{"connector.class": "Sink", "tasks.max": 2, "topics": ["a", "b"], "password": "0123"}`
	for name, content := range map[string]string{
		"books.json":       flat,
		"other.JSON":       "{\n\"name\": \"books\",\n\"config\": " + flat + "}",
		"books.properties": "connector.class=Sink\ntasks.max=2\ntopics=a,b\npassword=0123\n",
		"books.yml":        "connector.class: Sink\ntasks.max: 2\ntopics: [a, b]\npassword: 0123\n",
		"resource.yaml":    "---\n# nothing\n---\nkind: KafkaConnect\nspec: {replicas: 1}\n---\n" + resource,
		"list.json":        `{"kind": "List", "items": [{"kind": "KafkaConnector", "metadata": {"name": "books"}, "spec": {"config": ` + flat + `}}]}`,
		"merged.yaml":      "shared: &s {connector.class: Sink, tasks.max: 9}\nname: books\nconfig:\n  tasks.max: 2\n  <<: [*s, {connector.class: No, topics: 'a,b'}]\n  password: 0123\n",
	} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
		require.NoError(t, err)
		for _, saved := range []string{content, "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n"), wide} {
			connectors, err := ReadFile(write(t, t.TempDir(), name, saved))
			require.NoError(t, err, name)
			require.Len(t, connectors, 1, name)
			require.Equal(t, want, connectors[0].Config, name)
		}
	}
}

func TestStrimzisStates(t *testing.T) {
	for spec, want := range map[string]string{"": "RUNNING", "pause: true": "PAUSED", "state: stopped": "STOPPED", "state: running\n  pause: true": "RUNNING"} {
		connectors, err := ReadFile(write(t, t.TempDir(), "a.yaml", resource+"  "+spec))
		require.NoError(t, err)
		require.Equal(t, want, connectors[0].State, spec)
	}
}

func TestFaultsNameTheirCauseAndNoValue(t *testing.T) {
	for content, cause := range map[string]string{
		"password: *hush\n":                                 "put it in quotes",
		"password: !hush rest\n":                            "put it in quotes",
		"password: &hush\n":                                 "null is not a value",
		"password: hush\npassword: hush\n":                  "line 2 is repeated",
		"password: hush\n\ttopics: a\n":                     "line 2",
		"- hush\n":                                          "is not a map",
		"a: &a [*a]\n":                                      "nested too deeply",
		"errors: {tolerance: hush}\n":                       "write nested keys with dots",
		resource + "  state: hush":                          "not one of",
		resource + "  taskMax: 3":                           `no field "taskMax"`,
		strings.Replace(resource, "name: books", "x: y", 1): "no metadata.name",
		strings.Replace(resource, "KafkaConnector", "KafkaConector", 1): "did you mean KafkaConnector",
	} {
		_, err := ReadFile(write(t, t.TempDir(), "a.yaml", content))
		require.ErrorContains(t, err, cause, content)
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestAFolderIsReadAsKubernetesMountsIt(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "..data/books.yaml", resource)
	require.NoError(t, os.Symlink("..data/books.yaml", filepath.Join(folder, "books.yaml")))
	connectors, problems, err := Load([]string{folder, filepath.Join(folder, "books.yaml")})
	require.NoError(t, err)
	require.Empty(t, problems)
	require.Len(t, connectors, 1)

	write(t, folder, "team/books.json", `{}`)
	_, problems, err = Load([]string{folder})
	require.NoError(t, err)
	require.Equal(t, 1, problems.Faults())
	require.Contains(t, problems[0].String(), "also declared in")
}

func FuzzYAML(f *testing.F) {
	f.Add([]byte(resource))
	f.Add([]byte("a: &a {b: [1, ~]}\nconfig: {<<: *a}\n---\nkind: List\nitems: [x]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, _ := parseYAML(data)
		for _, document := range documents {
			if connectors, err := appendDocument(nil, document); err == nil {
				for _, c := range connectors {
					require.NotNil(t, c.Config)
				}
			}
		}
	})
}
