//go:build full

package embedder

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/embedding/chunker"
	"vecsink/internal/embedding/local"
	"vecsink/internal/embedding/provider"
	"vecsink/internal/embedding/tokens"
	"vecsink/internal/files/cache"
	"vecsink/internal/network/webclient"
	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

// startOllama returns the address of a real one that has no model.
func startOllama(t *testing.T) (address string) {
	prefix, err := testenv.Conda("ollama=0.9.6=cpu*")
	require.NoError(t, err)
	home := t.TempDir()
	log, err := os.Create(filepath.Join(home, "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command(filepath.Join(prefix, "bin", "ollama"), "serve")
	cmd.Env, cmd.Stderr = []string{"HOME=" + home, "OLLAMA_HOST=127.0.0.1:0"}, log
	process, err := sandbox.StartProcess(cmd)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	testenv.Eventually(t, 2*time.Minute, func() error {
		text, _ := os.ReadFile(log.Name())
		match := regexp.MustCompile(`Listening on (\S+)`).FindSubmatch(text)
		if match == nil {
			return fmt.Errorf("Ollama does not listen: %s", text)
		}
		address = "http://" + string(match[1])
		return nil
	})
	return address
}

// giveModel has Ollama convert the default local model, which must be in the cache.
func giveModel(t *testing.T, address, name string) {
	post := func(path string, body []byte) {
		answer, err := webclient.New("Ollama", "", nil).Call(testContext(t), http.MethodPost, address+path, nil, body)
		require.NoError(t, err)
		require.Less(t, answer.StatusCode, http.StatusMultipleChoices, "%s", answer.Body)
	}
	dir, err := cache.Dir()
	require.NoError(t, err)
	folder, files := filepath.Join(dir, "model-v1+"+strings.ReplaceAll(local.DefaultModel, "/", "+")+"+main"), map[string]string{}
	for _, file := range []string{"config.json", "modules.json", "1_Pooling/config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"} {
		content, err := os.ReadFile(filepath.Join(folder, file))
		require.NoError(t, err)
		files[file] = fmt.Sprintf("sha256:%x", sha256.Sum256(content))
		post("/api/blobs/"+files[file], content)
	}
	request, err := json.Marshal(map[string]any{"model": name, "files": files, "stream": false, "parameters": map[string]int{"num_thread": 1}})
	require.NoError(t, err)
	post("/api/create", request)
}

func TestFullARealOllamaAgreesWithTheLocalModel(t *testing.T) {
	inProcess, address := open(t), startOllama(t)
	config := keys{provider.NameKey: ollamaProvider, provider.URLKey: address, provider.ModelKey: "mini"}
	_, err := embed(t, open(t, config), "a text")
	require.ErrorContains(t, err, "ollama pull")
	require.Equal(t, connector.Transient, connector.ClassOf(err, connector.Transient))
	giveModel(t, address, "mini")

	texts := []string{"A captain hunts a white whale.", "Bread needs flour, water and time."}
	want, err := embed(t, inProcess, texts...)
	require.NoError(t, err)
	for _, api := range []string{ollamaProvider, openAIProvider} {
		got, err := embed(t, open(t, config, keys{provider.NameKey: api}), texts...)
		require.NoError(t, err)
		for i := range want {
			require.Greater(t, connector.Cosine(want[i].Vector, got[i].Vector), 0.999, api)
		}
	}

	// The second half of this chunk is past what the model takes.
	long := strings.Repeat(texts[0]+" ", 80) + strings.Repeat(texts[1]+" ", 64)
	got, err := embed(t, open(t, config, keys{chunker.SizeKey: "4000"}), long)
	require.NoError(t, err)
	require.Len(t, got, 1)
	require.NoError(t, got[0].Err)
	require.Greater(t, connector.Cosine(want[1].Vector, got[0].Vector), connector.Cosine(want[1].Vector, want[0].Vector)+0.15)
}

func TestFullChunksFitTheLocalModelAndTheEstimateIsAboveItsCountForProse(t *testing.T) {
	licence, err := os.ReadFile("../../../LICENSE")
	require.NoError(t, err)
	e := open(t, keys{chunker.SizeKey: "1000", provider.DocumentPrefixKey: "a passage:"})
	for _, text := range []string{string(licence), strings.Repeat("東京は晴れです", 200), strings.Repeat("Où est la bibliothèque, s'il vous plaît ? ", 99)} {
		chunks, err := e.Split(text)
		require.NoError(t, err)
		require.Greater(t, len(chunks), 1)
		for _, chunk := range chunks {
			require.LessOrEqual(t, e.model.CountTokens("a passage: "+chunk.Text), 254)
			require.GreaterOrEqual(t, tokens.Estimate(chunk.Text), e.model.CountTokens(chunk.Text), chunk.Text)
		}
	}
}
