package encoder

import (
	"encoding/json"
	"errors"
	"fmt"

	"vecsink/internal/embedding/local/internal/kernel"
)

// Config is what an encoder needs of config.json.
type Config struct {
	Type         string  `json:"model_type"`
	Width        int     `json:"hidden_size"`
	InnerWidth   int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	Vocabulary   int     `json:"vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	TokenTypes   int     `json:"type_vocab_size"`
	Padding      int32   `json:"pad_token_id"`
	Epsilon      float32 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Decoder      bool    `json:"is_decoder"`
	// Code names Python classes that come with the model and replace the usual ones.
	Code map[string]any `json:"auto_map"`

	family family
}

// A family holds the differences between values of model_type.
type family struct {
	// prefix starts the tensors' names in a file that was saved with a task's head.
	prefix string
	// The names of a layer's tensors.
	query, key, value, output, norm string
	// skipsPadding says that positions start after the padding token's ID, and that padding tokens do not advance them.
	skipsPadding bool
	// relative says that attention has a relative position bias, and that there are no token types.
	relative bool
}

var families = map[string]family{
	"bert": {
		prefix: "bert.", query: "self.query", key: "self.key", value: "self.value", output: "output.dense", norm: "output.LayerNorm",
	},
	"xlm-roberta": {
		prefix: "roberta.", query: "self.query", key: "self.key", value: "self.value", output: "output.dense", norm: "output.LayerNorm",
		skipsPadding: true,
	},
	"mpnet": {
		prefix: "mpnet.", query: "attn.q", key: "attn.k", value: "attn.v", output: "attn.o", norm: "LayerNorm",
		skipsPadding: true, relative: true,
	},
}

// ParseConfig reads config.json, and rejects a model that the encoder would not run correctly.
func ParseConfig(data []byte) (Config, error) {
	c := Config{TokenTypes: 2, Padding: 1, Epsilon: 1e-12, Activation: "gelu", PositionType: "absolute"}
	if err := json.Unmarshal(data, &c); err != nil {
		return c, err
	}
	var known bool
	c.family, known = families[c.Type]
	switch {
	case !known:
		return c, fmt.Errorf("model_type is %q, and only bert, mpnet and xlm-roberta are supported", c.Type)
	case len(c.Code) > 0:
		return c, errors.New("auto_map is set: the model needs Python code of its own")
	case c.Decoder:
		return c, errors.New("is_decoder is set, and only encoders are supported")
	case c.Activation != "gelu":
		return c, fmt.Errorf("hidden_act is %q, and only gelu is supported", c.Activation)
	case c.PositionType != "absolute":
		return c, fmt.Errorf("position_embedding_type is %q, and only absolute is supported", c.PositionType)
	}
	for _, size := range []struct {
		key          string
		value, limit int
	}{
		{"hidden_size", c.Width, 1 << 13},
		{"intermediate_size", c.InnerWidth, 1 << 15},
		{"num_hidden_layers", c.Layers, 1 << 7},
		{"num_attention_heads", c.Heads, 1 << 8},
		{"vocab_size", c.Vocabulary, 1 << 22},
		{"max_position_embeddings", c.Positions, 1 << 16},
		{"type_vocab_size", c.TokenTypes, 1 << 8},
	} {
		if size.value < 1 || size.value > size.limit {
			return c, fmt.Errorf("%s is %d, and must be from 1 to %d", size.key, size.value, size.limit)
		}
	}
	if c.Width%(c.Heads*kernel.TileColumns) != 0 || c.InnerWidth%kernel.TileColumns != 0 {
		return c, fmt.Errorf("intermediate_size and the size of an attention head must be multiples of %d", kernel.TileColumns)
	}
	if c.family.skipsPadding && (c.Padding < 0 || c.MaxLength() < 1) {
		return c, fmt.Errorf("pad_token_id is %d, which leaves no positions", c.Padding)
	}
	return c, nil
}

// MaxLength returns the maximum number of tokens in a text, including special ones.
func (c Config) MaxLength() int { return c.Positions - c.firstPosition() }

func (c Config) firstPosition() int {
	if c.family.skipsPadding {
		return int(c.Padding) + 1
	}
	return 0
}
