//go:build full

package local

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The files in testdata/reference were written by reference.py, with sentence-transformers 5.3.0.
func TestFullModelsGiveTheTokensAndVectorsOfSentenceTransformers(t *testing.T) {
	var cases []struct {
		Text   string
		Repeat int
	}
	data, err := os.ReadFile("testdata/reference/texts.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &cases))

	for name, maxTokens := range map[string]int{
		DefaultModel:                            254,
		"all-mpnet-base-v2":                     382,
		"paraphrase-multilingual-MiniLM-L12-v2": 126,
		"intfloat/e5-small-v2":                  510,
	} {
		t.Run(path.Base(name), func(t *testing.T) {
			model := mustLoad(t, new(registry), Options{Model: name})
			require.Equal(t, maxTokens, model.MaxTokens())
			file, err := os.Open("testdata/reference/" + path.Base(name) + ".jsonl")
			require.NoError(t, err)
			defer file.Close()

			lines := json.NewDecoder(file)
			var texts []string
			var want [][]float32
			for _, c := range cases {
				var reference struct {
					Bytes  int
					IDs    []int32
					Vector []byte
				}
				require.NoError(t, lines.Decode(&reference))
				text := strings.Repeat(c.Text, max(c.Repeat, 1))[:reference.Bytes]
				ids, _ := model.engine.tokenize(text)
				assert.Equal(t, reference.IDs, ids, text)
				vector := make([]float32, len(reference.Vector)/4)
				_, err := binary.Decode(reference.Vector, binary.LittleEndian, vector)
				require.NoError(t, err)
				texts, want = append(texts, text), append(want, vector)
			}
			require.Equal(t, maxTokens, model.CountTokens(texts[len(texts)-1]), "the last text fills the model")

			got, err := model.Embed(t.Context(), texts)
			require.NoError(t, err)
			least := 1.0
			for i, text := range texts {
				require.Len(t, want[i], model.Dimensions())
				cosine := dot(got[i], want[i]) / length(got[i]) / length(want[i])
				assert.GreaterOrEqual(t, cosine, 0.9999, text)
				assert.InEpsilon(t, length(want[i]), length(got[i]), 0.005, text)
				least = min(least, cosine)
			}
			t.Logf("least cosine %.7f", least)
		})
	}
}
