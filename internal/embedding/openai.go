package embedding

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

const openAIHost = "api.openai.com"

var openAI = wireFormat{
	defaultURL: "https://" + openAIHost + "/v1", defaultModel: "text-embedding-3-small", batchSize: 256,
	endpoint: func(path string) string {
		if path == "" {
			path = "/v1"
		}
		return strings.TrimSuffix(path, "/embeddings") + "/embeddings"
	},
	options: map[string]any{"encoding_format": "base64"},
	vectors: readOpenAI,
	judge: func(answer webclient.Answer, err error) error {
		if complaintOf(answer.Body).Type == "insufficient_quota" {
			return connector.Fatal.Mark(fmt.Errorf("%w; add credit to the account, then restart the task", err))
		}
		if answer.StatusCode == http.StatusTooManyRequests {
			return judgeQuota(answer.Body, err)
		}
		return nil
	},
}

var quotaFigures = regexp.MustCompile(`Limit (\d+), Requested (\d+)`)

// judgeQuota returns nil for a rate limit that a wait gets past.
func judgeQuota(body []byte, err error) error {
	if !bytes.Contains(body, []byte("Request too large")) {
		return nil
	}
	share := 1.0
	if figures := quotaFigures.FindSubmatch(body); figures != nil {
		limit, _ := strconv.ParseFloat(string(figures[1]), 64)
		requested, _ := strconv.ParseFloat(string(figures[2]), 64)
		if requested <= limit {
			return nil
		}
		share = limit / requested
	}
	return overQuota{err, share}
}

func readOpenAI(body []byte) ([][]float32, error) {
	var reply struct {
		Data []struct {
			Index     *int
			Embedding packedOrListed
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

// packedOrListed is a vector in base64, or as numbers from a service that does not know that form.
type packedOrListed []float32

func (v *packedOrListed) UnmarshalJSON(text []byte) error {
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
