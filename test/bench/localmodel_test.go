//go:build full

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/embedding/local"
	"vecsink/test/testenv"
)

// An embeddingRun is one side's answer for a list of texts.
type embeddingRun struct {
	Seconds, CPU float64
	Vectors      [][]float32
}

// startSentenceTransformers returns a function that embeds in Python, batch texts to a call.
// Python times itself, so passing the texts and vectors is not held against it.
func startSentenceTransformers(b *testing.B) func(texts []string, batch int) embeddingRun {
	prefix, err := testenv.Conda("python=3.11", "pytorch-cpu=2.13.0", "sentence-transformers=5.3.0")
	require.NoError(b, err)
	python := exec.CommandContext(b.Context(), filepath.Join(prefix, "bin", "python"),
		"../../internal/embedding/local/testdata/reference/reference.py", "serve", local.DefaultModel)
	python.Stderr = os.Stderr
	in, err := python.StdinPipe()
	require.NoError(b, err)
	out, err := python.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, python.Start())
	b.Cleanup(func() { _ = python.Wait() }) // which the context has killed
	answers := json.NewDecoder(out)
	return func(texts []string, batch int) (run embeddingRun) {
		require.NoError(b, json.NewEncoder(in).Encode(map[string]any{"texts": texts, "batch": batch}))
		require.NoError(b, answers.Decode(&run))
		return run
	}
}

var embeddingWords = strings.Fields(`the of and a to in is that for it with as was on by at from river harbour lighthouse
	keeper wrote letters winter village orchard railway engineer discovered unusually quiet morning catalogue
	waterproof boots shipping 1887 42 history, mountains. children's Lisbon café naïve Ångström 東京 🚀`)

// embeddingTexts returns texts whose lengths are spread evenly from least to most tokens.
func embeddingTexts(model *local.Model, count, least, most int) []string {
	random := rand.New(rand.NewPCG(1, uint64(most)))
	texts := make([]string, count)
	for i := range texts {
		for room := least + random.IntN(most-least+1); room > 0; {
			word := embeddingWords[random.IntN(len(embeddingWords))]
			if tokens := model.CountTokens(word); tokens <= room {
				texts[i], room = texts[i]+word+" ", room-tokens
			}
		}
	}
	return texts
}

func embedLocally(b *testing.B, model *local.Model, texts []string) (run embeddingRun) {
	const textsPerCall = 256
	started, used := time.Now(), cpuOf(b, os.Getpid())
	for part := range slices.Chunk(texts, textsPerCall) {
		vectors, err := model.Embed(context.Background(), part)
		require.NoError(b, err)
		run.Vectors = append(run.Vectors, vectors...)
	}
	run.Seconds, run.CPU = time.Since(started).Seconds(), (cpuOf(b, os.Getpid()) - used).Seconds()
	return run
}

func leastCosine(ours, theirs [][]float32) float64 {
	least := 1.0
	for i := range ours {
		var both, ourSquares, theirSquares float64
		for j := range ours[i] {
			x, y := float64(ours[i][j]), float64(theirs[i][j])
			both, ourSquares, theirSquares = both+x*y, ourSquares+x*x, theirSquares+y*y
		}
		least = min(least, both/math.Sqrt(ourSquares*theirSquares))
	}
	return least
}

// BenchmarkLocalModel embeds the same texts here and with sentence-transformers, each on all cores.
func BenchmarkLocalModel(b *testing.B) {
	model, err := local.Load(b.Context(), local.Options{})
	require.NoError(b, err)
	defer model.Close()
	python := startSentenceTransformers(b)

	for _, c := range []struct{ count, least, most int }{{600, 8, 32}, {120, 200, 254}} {
		texts := embeddingTexts(model, max(int(float64(c.count)**scale), 8), c.least, c.most)
		embedLocally(b, model, texts[:8])
		python(texts[:8], 1)
		python(texts[:8], 8)
		least := 1.0
		for range *rounds {
			ours := embedLocally(b, model, texts)
			batched := python(texts, 32) // its default
			for _, size := range []int{8, 128} {
				if run := python(texts, size); run.Seconds < batched.Seconds {
					batched = run
				}
			}
			for i, theirs := range []embeddingRun{python(texts, 1), batched} {
				name := fmt.Sprintf("%d to %d tokens, peer %s", c.least, c.most, []string{"once a text", "at its best batch size"}[i])
				for side, run := range []embeddingRun{ours, theirs} {
					results.add("Texts a second, "+name, side, float64(len(texts))/run.Seconds)
					results.add("Texts a CPU second, "+name, side, float64(len(texts))/run.CPU)
				}
				least = min(least, leastCosine(ours.Vectors, theirs.Vectors))
			}
		}
		b.Logf("%d to %d tokens: least cosine %.6f", c.least, c.most, least)
		require.GreaterOrEqual(b, least, 0.999)
	}
}
