package provider

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAnswers(f *testing.F) {
	f.Add(`{"data": [{"index": 1, "embedding": "AACAPw=="}, {"index": 0, "embedding": [0.5]}]}`)
	f.Add(`{"data": [{"index": 7, "embedding": null}], "embeddings": [[1]], "error": {"message": "m"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		parseErrorBody([]byte(body))
		for _, api := range apis {
			if vectors, err := api.vectors([]byte(body)); err == nil {
				require.LessOrEqual(t, len(vectors), len(body))
			}
		}
	})
}

func TestAnOpenAIAnswerIsPlacedByIndexInEitherEncoding(t *testing.T) {
	vectors, err := parseOpenAI([]byte(`{"data": [{"index": 1, "embedding": "AACAPw=="}, {"index": 0, "embedding": [0.5]}]}`))
	require.NoError(t, err)
	require.Equal(t, [][]float32{{0.5}, {1}}, vectors)
	_, err = parseOpenAI([]byte(`{"data": [{"index": 0, "embedding": [1]}, {"index": 0, "embedding": [2]}]}`))
	require.ErrorContains(t, err, "twice")
}
