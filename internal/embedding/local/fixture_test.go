package local

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func length(a []float32) float64 { return math.Sqrt(dot(a, a)) }

// A fixture is the files of a model, by name.
type fixture map[string]string

// tinyModel is a BERT of one layer with made-up weights, which knows the words a, b and c.
func tinyModel() fixture {
	return fixture{
		"modules.json": `[{"path":"","type":"sentence_transformers.models.Transformer"},
			{"path":"1_Pooling","type":"sentence_transformers.models.Pooling"},
			{"path":"2_Normalize","type":"sentence_transformers.models.Normalize"}]`,
		"config.json": `{"model_type":"bert","hidden_size":96,"intermediate_size":64,"num_hidden_layers":1,
			"num_attention_heads":3,"vocab_size":6,"max_position_embeddings":64,"hidden_act":"gelu"}`,
		"sentence_bert_config.json": `{"max_seq_length":50,"do_lower_case":false}`,
		"1_Pooling/config.json":     `{"pooling_mode_mean_tokens":true}`,
		"tokenizer.json": `{"normalizer":{"type":"BertNormalizer","clean_text":true},"pre_tokenizer":{"type":"BertPreTokenizer"},
			"post_processor":{"type":"BertProcessing","cls":["[CLS]",1],"sep":["[SEP]",2]},
			"model":{"type":"WordPiece","unk_token":"[UNK]","continuing_subword_prefix":"##","max_input_chars_per_word":100,
			"vocab":{"[UNK]":0,"[CLS]":1,"[SEP]":2,"a":3,"b":4,"c":5}}}`,
		weightsFile: tinyWeights(1),
	}
}

func tinyWeights(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	header := map[string]any{}
	var data []byte
	add := func(name string, shape ...int) {
		start := len(data)
		for range shape[0] * slices.Concat(shape, []int{1})[1] {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(random.IntN(256)-128)/256))
		}
		header[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(data)}}
	}
	withBias := func(name string, shape ...int) {
		add(name+".weight", shape...)
		add(name+".bias", shape[0])
	}
	add("embeddings.word_embeddings.weight", 6, 96)
	add("embeddings.position_embeddings.weight", 64, 96)
	add("embeddings.token_type_embeddings.weight", 2, 96)
	withBias("embeddings.LayerNorm", 96)
	for _, name := range []string{"self.query", "self.key", "self.value", "output.dense"} {
		withBias("encoder.layer.0.attention."+name, 96, 96)
	}
	withBias("encoder.layer.0.attention.output.LayerNorm", 96)
	withBias("encoder.layer.0.intermediate.dense", 64, 96)
	withBias("encoder.layer.0.output.dense", 96, 64)
	withBias("encoder.layer.0.output.LayerNorm", 96)
	text, _ := json.Marshal(header)
	return string(slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, data))
}

// with replaces the first old in a file. With old empty it sets the file, or deletes it if text is empty too.
func (f fixture) with(name, old, text string) fixture {
	switch {
	case old == "" && text == "":
		delete(f, name)
	case old == "":
		f[name] = text
	case !strings.Contains(f[name], old):
		panic(fmt.Sprintf("%s has no %s", name, old))
	default:
		f[name] = strings.Replace(f[name], old, text, 1)
	}
	return f
}

func (f fixture) write(t *testing.T) string {
	folder := t.TempDir()
	for name, content := range f {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return folder
}

func (f fixture) load(t *testing.T) *Model {
	return mustLoad(t, new(registry), Options{Folder: f.write(t)})
}

func mustLoad(t *testing.T, r *registry, options Options) *Model {
	t.Helper()
	model, err := r.load(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { model.Close() })
	return model
}

func embedOne(t *testing.T, model *Model, text string) []float32 {
	t.Helper()
	vectors, err := model.Embed(t.Context(), []string{text})
	require.NoError(t, err)
	return vectors[0]
}
