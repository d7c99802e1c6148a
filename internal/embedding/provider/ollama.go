package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

var ollama = api{
	name: "ollama", defaultURL: "http://localhost:11434", defaultModel: "nomic-embed-text", batchSize: 32,
	endpoint: func(path string) string {
		for _, known := range []string{"/api/embed", "/api/embeddings", "/api", "/v1"} {
			path = strings.TrimSuffix(path, known)
		}
		return path + "/api/embed"
	},
	request: func(model string, texts []string, dimensions int) any {
		return ollamaRequest{Model: model, Input: texts, Dimensions: dimensions}
	},
	vectors: func(body []byte) ([][]float32, error) {
		var reply struct{ Embeddings [][]float32 }
		err := json.Unmarshal(body, &reply)
		return reply.Embeddings, err
	},
	classify: func(answer webclient.Answer, err error) error {
		switch {
		case answer.StatusCode != http.StatusNotFound:
			return nil
		case strings.Contains(parseErrorBody(answer.Body).Message, "model"):
			// This is transient, because the model is often still being pulled when the worker starts.
			return fmt.Errorf("%w; fetch it with `ollama pull`, or correct %s", err, ModelKey)
		default:
			return connector.Fatal.Mark(fmt.Errorf("%w; check %s, and that Ollama is 0.3.4 or later", err, URLKey))
		}
	},
}

type ollamaRequest struct {
	Model      string   `json:"model"`
	Input      []string `json:"input"`
	Dimensions int      `json:"dimensions,omitempty"`
	// Truncate is always sent as false, because Ollama cuts long texts off by default.
	Truncate bool `json:"truncate"`
}
