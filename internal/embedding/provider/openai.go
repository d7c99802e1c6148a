package provider

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

const (
	openAIHost       = "api.openai.com"
	azureDeployments = "/openai/deployments/"
)

var openAI = api{
	name: "openai", defaultURL: "https://" + openAIHost + "/v1", defaultModel: "text-embedding-3-small", batchSize: 256,
	endpoint: func(path string) string {
		if path == "" {
			path = "/v1"
		}
		return strings.TrimSuffix(path, "/embeddings") + "/embeddings"
	},
	request: func(model string, texts []string, dimensions int) any {
		return openAIRequest{Model: model, Input: texts, Dimensions: dimensions, EncodingFormat: "base64"}
	},
	vectors: parseOpenAI,
	classify: func(answer webclient.Answer, err error) error {
		if parseErrorBody(answer.Body).Type == "insufficient_quota" {
			return connector.Fatal.Mark(fmt.Errorf("%w; add credit to the account, then restart the task", err))
		}
		if answer.StatusCode == http.StatusTooManyRequests {
			return classifyRateLimit(answer.Body, err)
		}
		return nil
	},
}

type openAIRequest struct {
	Model          string   `json:"model"`
	Input          []string `json:"input"`
	Dimensions     int      `json:"dimensions,omitempty"`
	EncodingFormat string   `json:"encoding_format"`
}

func isAzure(address *url.URL) bool {
	return strings.Contains(address.Path, azureDeployments) || strings.HasSuffix(address.Hostname(), ".azure.com")
}

var quotaFigures = regexp.MustCompile(`Limit (\d+), Requested (\d+)`)

// classifyRateLimit returns a [QuotaError] for a request that can never fit the quota, and nil for an ordinary rate limit.
func classifyRateLimit(body []byte, err error) error {
	if !bytes.Contains(body, []byte("Request too large")) {
		return nil
	}
	fraction := 1.0
	if figures := quotaFigures.FindSubmatch(body); figures != nil {
		limit, _ := strconv.ParseFloat(string(figures[1]), 64)
		requested, _ := strconv.ParseFloat(string(figures[2]), 64)
		if requested <= limit {
			return nil
		}
		fraction = limit / requested
	}
	return QuotaError{Err: err, Fraction: fraction}
}

func parseOpenAI(body []byte) ([][]float32, error) {
	var reply struct {
		Data []struct {
			Index     *int
			Embedding openAIVector
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(reply.Data))
	for at, item := range reply.Data {
		if item.Index != nil {
			at = *item.Index
		}
		if at < 0 || at >= len(vectors) || vectors[at] != nil {
			return nil, fmt.Errorf("the index %d is out of range or comes twice", at)
		}
		vectors[at] = item.Embedding
	}
	return vectors, nil
}

// openAIVector is a vector in base64, or a list of numbers from a service that ignores encoding_format.
type openAIVector []float32

func (v *openAIVector) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]float32)(v))
	}
	var packed []byte
	if err := json.Unmarshal(text, &packed); err != nil {
		return err
	}
	if len(packed)%4 != 0 {
		return errors.New("a vector's bytes are not 32-bit floats")
	}
	*v = make([]float32, len(packed)/4)
	for i := range *v {
		(*v)[i] = math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:]))
	}
	return nil
}
