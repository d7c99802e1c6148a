package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"vecsink/internal/embedding/local/internal/kernel"
)

// A pooler combines the states of a text's tokens into vector, which is zeroed beforehand.
type pooler func(vector []float32, states kernel.Matrix, tokens int)

// poolers are in the order in which sentence-transformers concatenates them.
var poolers = []struct {
	key  string
	pool pooler
}{
	{"pooling_mode_cls_token", func(vector []float32, states kernel.Matrix, _ int) { copy(vector, states.Values) }},
	{"pooling_mode_max_tokens", func(vector []float32, states kernel.Matrix, tokens int) {
		copy(vector, states.Values)
		for token := range tokens {
			for i, value := range states.Row(token, len(vector)) {
				vector[i] = max(vector[i], value)
			}
		}
	}},
	{"pooling_mode_mean_tokens", func(vector []float32, states kernel.Matrix, tokens int) {
		sum(vector, states, tokens)
		divide(vector, float64(tokens))
	}},
	{"pooling_mode_mean_sqrt_len_tokens", func(vector []float32, states kernel.Matrix, tokens int) {
		sum(vector, states, tokens)
		divide(vector, math.Sqrt(float64(tokens)))
	}},
}

// parsePooling reads the Pooling module's config.json.
func parsePooling(data []byte, hasPrompts bool) ([]pooler, error) {
	config := map[string]any{"pooling_mode_mean_tokens": true} // Python's default
	if err := json.Unmarshal(data, &config); err != nil {
		return nil, err
	}
	if hasPrompts && config["include_prompt"] == false {
		return nil, errors.New("include_prompt is false, which is not supported")
	}
	var chosen []pooler
	if mode, named := config["pooling_mode"].(string); named {
		// A mode given by name overrides the flags.
		i := slices.Index([]string{"cls", "max", "mean", "mean_sqrt_len_tokens"}, mode)
		if i < 0 {
			return nil, fmt.Errorf("pooling_mode %q is not supported", mode)
		}
		return []pooler{poolers[i].pool}, nil
	}
	for _, p := range poolers {
		if config[p.key] == true {
			chosen = append(chosen, p.pool)
		}
		delete(config, p.key)
	}
	for key, value := range config {
		if strings.HasPrefix(key, "pooling_mode") && value != false && value != nil {
			return nil, fmt.Errorf("%s is %v, which is not supported", key, value)
		}
	}
	if chosen == nil {
		return nil, errors.New("no pooling mode is set")
	}
	return chosen, nil
}

func sum(vector []float32, states kernel.Matrix, tokens int) {
	for token := range tokens {
		kernel.Add(vector, states.Row(token, len(vector)))
	}
}

func divide(vector []float32, by float64) {
	for i := range vector {
		vector[i] /= float32(by)
	}
}

func normalize(vector []float32) {
	var squares float64
	for _, value := range vector {
		squares += float64(value) * float64(value)
	}
	divide(vector, max(math.Sqrt(squares), 1e-12))
}
