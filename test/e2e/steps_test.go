package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestStepsIntoWeaviateOnTwoWorkers(t *testing.T) {
	t.Parallel()
	list := filepath.Join(t.TempDir(), "names.csv")
	require.NoError(t, os.WriteFile(list, []byte("id,type,name\np1,person,Ada Lovelace\no1,organization,Royal Society\n"), 0o600))
	allowed := keys{"connector.file.folders": filepath.Dir(list)}
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 4, allowed)
	other := startWorker(t, s.kafka, allowed)
	config := merged(byKey, keys{
		"tasks.max": "4", "transforms": "filled,once,link",
		"transforms.filled.type": "Where", "transforms.filled.expression": "len(value.text) > 0",
		"transforms.once.type": "Deduplicate",
		"transforms.link.type": "LinkEntities", "transforms.link.list.file": list,
	})
	refusal := s.expect(http.StatusBadRequest, http.MethodPut, s.path("/config"), s.config(config, keys{"transforms.filled.expression": "len(text) > 0"}))
	require.Contains(t, refusal, "transforms.filled.expression: at line 1, column 5: text is unknown")

	s.connect(config)
	const texts = 50
	copies := func(prefix string) (messages []testenv.Message) {
		for i := range 4 * texts {
			messages = append(messages, kv(fmt.Sprint(prefix, i), fmt.Sprintf(`{"text":"Note %d"}`, i/4)))
		}
		return messages
	}
	require.Len(t, s.settle(copies("a")...), texts)

	other.terminate()
	const note = `{"text":"A note by Ada Lovelace"}`
	objects := s.settle(append(copies("b"), kv("first", note))...)
	require.Len(t, objects, texts+1)
	require.Equal(t, []any{props{"id": "p1", "name": "Ada Lovelace"}}, objects[idOf("first")].Properties["persons"])

	require.NotContains(t, s.settle(kv("first", `{"text":""}`)), idOf("first"))
	require.Contains(t, s.settle(kv("second", note)), idOf("second"))
}
