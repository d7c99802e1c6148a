package embedding

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

var ollama = wireFormat{
	defaultURL: "http://localhost:11434", defaultModel: "nomic-embed-text", batchSize: 32,
	endpoint: func(path string) string {
		for _, known := range []string{"/api/embed", "/api/embeddings", "/api", "/v1"} {
			path = strings.TrimSuffix(path, known)
		}
		return path + "/api/embed"
	},
	options: map[string]any{"truncate": false},
	vectors: func(body []byte) ([][]float32, error) {
		var reply struct{ Embeddings [][]float32 }
		err := json.Unmarshal(body, &reply)
		return reply.Embeddings, err
	},
	judge: func(answer webclient.Answer, err error) error {
		// Transient, as a model is often still being pulled when the worker starts beside it.
		if answer.StatusCode == http.StatusNotFound && strings.Contains(complaintOf(answer.Body).Message, "model") {
			return fmt.Errorf("%w; fetch it with `ollama pull`, or correct %s", err, modelKey)
		}
		if answer.StatusCode == http.StatusNotFound {
			return connector.Fatal.Mark(fmt.Errorf("%w; check %s, and that Ollama is 0.3.4 or later", err, urlKey))
		}
		return nil
	},
}
