package encoder

import (
	"fmt"
	"io"
	"math"
	"slices"

	"vecsink/internal/embedding/local/internal/kernel"
)

// Load reads the weights from a safetensors file.
func Load(config Config, file io.ReaderAt, size int64) (*Encoder, error) {
	f, err := openTensors(file, size)
	if err != nil {
		return nil, err
	}
	const words = "embeddings.word_embeddings.weight"
	if _, bare := f.entries[words]; !bare {
		f.prefix = config.family.prefix
	}
	r := weightReader{f, config}
	e := &Encoder{
		config:    config,
		words:     r.table(words, config.Vocabulary),
		positions: r.table("embeddings.position_embeddings.weight", config.Positions),
		norm:      r.norm("embeddings.LayerNorm"),
	}
	if config.family.relative {
		e.distanceBias = r.distanceBias()
	} else if types := r.table("embeddings.token_type_embeddings.weight", config.TokenTypes); f.err == nil {
		// Every token is of the first type.
		for position := range config.Positions {
			kernel.Add(e.positions.Row(position, config.Width), types.Values)
		}
	}
	for i := range config.Layers {
		e.layers = append(e.layers, r.layer(fmt.Sprintf("encoder.layer.%d.", i)))
	}
	if f.err != nil {
		return nil, f.err
	}
	return e, nil
}

type weightReader struct {
	*tensorFile
	config Config
}

func (r weightReader) table(name string, rows int) kernel.Matrix {
	return kernel.Matrix{Values: r.tensor(name, rows, r.config.Width), Stride: r.config.Width}
}

func (r weightReader) norm(name string) kernel.Norm {
	gain, bias := name+".weight", name+".bias"
	if _, old := r.entries[r.prefix+name+".gamma"]; old {
		gain, bias = name+".gamma", name+".beta"
	}
	return kernel.Norm{Gain: r.tensor(gain, r.config.Width), Bias: r.tensor(bias, r.config.Width), Epsilon: r.config.Epsilon}
}

func (r weightReader) dense(name string, outputs, inputs int) (weights, bias []float32) {
	return r.tensor(name+".weight", outputs, inputs), r.tensor(name+".bias", outputs)
}

func (r weightReader) linear(weights, bias []float32) kernel.Linear {
	if r.err != nil {
		return nil
	}
	return kernel.NewLinear(weights, bias)
}

func (r weightReader) layer(prefix string) layer {
	width, inner, names := r.config.Width, r.config.InnerWidth, r.config.family
	attention := prefix + "attention."
	query, queryBias := r.dense(attention+names.query, width, width)
	key, keyBias := r.dense(attention+names.key, width, width)
	value, valueBias := r.dense(attention+names.value, width, width)
	// Scaling the queries here saves scaling every score.
	scale := float32(1 / math.Sqrt(float64(width/r.config.Heads)))
	for _, values := range [][]float32{query, queryBias} {
		for i := range values {
			values[i] *= scale
		}
	}
	return layer{
		project:       r.linear(slices.Concat(query, key, value), slices.Concat(queryBias, keyBias, valueBias)),
		merge:         r.linear(r.dense(attention+names.output, width, width)),
		attentionNorm: r.norm(attention + names.norm),
		expand:        r.linear(r.dense(prefix+"intermediate.dense", inner, width)),
		contract:      r.linear(r.dense(prefix+"output.dense", width, inner)),
		outputNorm:    r.norm(prefix + "output.LayerNorm"),
	}
}

// distanceBias expands MPNet's relative position buckets into Encoder.distanceBias.
func (r weightReader) distanceBias() [][]float32 {
	const buckets, exact, farthest = 32, 8, 128
	heads, positions := r.config.Heads, r.config.Positions
	learned := r.tensor("encoder.relative_attention_bias.weight", buckets, heads)
	if r.err != nil {
		return nil
	}
	bias := make([][]float32, heads)
	for ahead := -positions; ahead < positions+kernel.TileColumns; ahead++ {
		// Half of the buckets are for each direction: one for each short distance, then logarithmically wider ones.
		bucket := max(ahead, -ahead)
		if bucket >= exact {
			bucket = min(exact+int(math.Log2(float64(bucket)/exact)/math.Log2(farthest/exact)*exact), buckets/2-1)
		}
		if ahead > 0 {
			bucket += buckets / 2
		}
		for head := range bias {
			bias[head] = append(bias[head], learned[bucket*heads+head])
		}
	}
	return bias
}
