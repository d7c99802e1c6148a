//go:build full

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

// recipeWorker runs at the repository's root, where the recipes' paths start.
func recipeWorker(t *testing.T, kafka *testenv.Kafka) *worker {
	cmd := workerCommand(t, merged(workerKeys(kafka), keys{"connector.file.folders": "examples/news"}))
	cmd.Dir = "../.."
	return joinWorker(t, cmd)
}

func recipeFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// startRecipe creates an example's connector. addresses replace the example's own.
func (w *worker) startRecipe(path string, addresses keys) (name string) {
	example := decode[struct {
		Name   string
		Config keys
	}](w.t, recipeFile(w.t, path))
	w.expect(http.StatusCreated, http.MethodPut, "/connectors/"+example.Name+"/config", merged(example.Config, addresses))
	return example.Name
}

// awaitRecipe gives up as soon as one of the connectors has failed.
func (w *worker) awaitRecipe(connectors []string, check func() error) {
	w.t.Helper()
	testenv.Eventually(w.t, 2*waitTimeout, func() error {
		for _, name := range connectors {
			for _, task := range w.status(name).Tasks {
				require.NotEqual(w.t, "FAILED", task.State, task.Trace)
			}
		}
		return check()
	})
}

func TestFullNewsRecipe(t *testing.T) {
	t.Parallel()
	for name, pattern := range map[string]string{"one connector": "connector.json", "staged": "staged/*.json"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafka, search, index := testenv.Broker(t), testenv.OpenSearch(t), "news-"+uuid.NewString()
			outputOf(t, 0, produceCommand(t, kafka, "news", "--key", "id", "../../examples/news/news.jsonl"), "")
			w := recipeWorker(t, kafka)
			files, err := filepath.Glob("../../examples/news/" + pattern)
			require.NoError(t, err)
			var connectors []string
			for _, file := range files[:len(files)-1] {
				connectors = append(connectors, w.startRecipe(file, nil))
			}
			connectors = append(connectors, w.startRecipe(files[len(files)-1], keys{"connection.url": search.URL, "collection.mapping": index}))
			awaitArticles := func(want ...string) {
				t.Helper()
				w.awaitRecipe(connectors, func() error {
					reply, err := search.Try(http.MethodGet, "/"+index+"/_search?size=100", "")
					if err != nil {
						return err
					}
					var got []string
					for _, hit := range decode[struct {
						Hits struct {
							Hits []struct {
								Source struct{ ID string } `json:"_source"`
							}
						}
					}](t, reply).Hits.Hits {
						got = append(got, hit.Source.ID)
					}
					slices.Sort(got)
					if !slices.Equal(got, want) {
						return fmt.Errorf("the index has %v", got)
					}
					return nil
				})
			}
			awaitArticles("n01", "n03", "n04", "n05", "n06", "n07", "n08", "n13")

			var together []string
			for _, bucket := range decode[struct {
				Aggregations struct {
					Together struct {
						Buckets []struct {
							Key   []string
							Count int `json:"doc_count"`
						}
					}
				}
			}](t, search.Do(t, http.MethodPost, "/"+index+"/_search", recipeFile(t, "../../examples/news/together.json"))).Aggregations.Together.Buckets {
				together = append(together, fmt.Sprint(bucket.Count, " ", strings.Join(bucket.Key, ", ")))
			}
			require.Equal(t, []string{
				"2 Science Museum, Charles Babbage, computing",
				"2 University of Paris, Marie Curie, radioactivity",
				"1 Royal Society, Alan Turing, computing",
				"1 Science Museum, Ada Lovelace, computing",
				"1 University of Manchester, Alan Turing, computing",
				"1 University of Manchester, Ernest Rutherford, radioactivity",
				"1 University of Paris, Marie Curie, awards",
				"1 University of Paris, Pierre Curie, awards",
				"1 University of Paris, Pierre Curie, radioactivity",
			}, together)

			reprint := strings.Split(recipeFile(t, "../../examples/news/news.jsonl"), "\n")[1]
			kafka.Produce(t, "news", kv("n03", `{"id":"n03","body":""}`), tombstone("n01"), kv("n02", reprint))
			awaitArticles("n02", "n04", "n05", "n06", "n07", "n08", "n13")
		})
	}
}

func TestFullSagaRecipe(t *testing.T) {
	t.Parallel()
	kafka, db, ollama := testenv.Broker(t), testenv.Postgres(t), embeddingtest.Start(t, embeddingtest.Options{})
	outputOf(t, 0, produceCommand(t, kafka, "notify-ending", "--key", "orderId", "../../examples/sagas/events.jsonl"), "")
	w := recipeWorker(t, kafka)
	name := w.startRecipe("../../examples/sagas/connector.json", keys{
		"connection.url": db.URL, "connection.user": "", "connection.password": "", "embedding.url": ollama.Config("ollama")["embedding.url"],
	})
	w.awaitRecipe([]string{name}, func() error {
		if lag := kafka.Lag(t, "connect-"+name, "notify-ending"); lag > 0 {
			return fmt.Errorf("the lag is %d", lag)
		}
		return nil
	})
	require.Equal(t, "nomic-embed-text", ollama.Requests()[0].Model)
	require.Equal(t,
		[][]string{{"new:high-value new:high-value new:high-value vip:any returning:low-value returning:high-value new:low-value new:high-value default"}},
		db.Query(t, "SELECT string_agg(metadata->>'profileKey', ' ' ORDER BY metadata->>'orderId') FROM saga_history_embeddings"))
	row := db.Query(t, "SELECT embedding_id, text, vector_dims(embedding), metadata FROM saga_history_embeddings WHERE metadata->>'orderId' = 'order-9'")[0]
	require.Equal(t, []string{idOf("order-9"), "ORCHESTRATOR [SUCCESS]: Saga started\nORCHESTRATOR [FAIL]: The event carries no order", "64"}, row[:3])
	metadata := decode[props](t, row[3])
	maps.DeleteFunc(metadata, func(key string, _ any) bool {
		return key == "text" || key == "_vecsink1" || strings.HasPrefix(key, "chunk_")
	})
	require.Equal(t, props{"orderId": "order-9", "status": "FAIL", "createdAt": "2025-03-18T09:30:00Z", "profileKey": "default"}, metadata)

	search := exec.Command(testenv.Binary(t), "search", name, "payment declined, card limit exceeded",
		"--filter", "profileKey=new:high-value", "--filter", "status=FAIL", "--json", "--url", w.url)
	var found []any
	for _, hit := range decode[[]struct{ Properties props }](t, outputOf(t, 0, search, "")) {
		found = append(found, hit.Properties["orderId"])
	}
	require.Equal(t, []any{"order-1", "order-2"}, found)
}
