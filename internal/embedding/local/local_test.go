package local

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
)

func TestAVectorDoesNotDependOnOtherTextsOrCallers(t *testing.T) {
	model := tinyModel().load(t)
	random := rand.New(rand.NewPCG(1, 2))
	texts, alone := make([]string, model.MaxTokens()+1), map[string][]float32{}
	for tokens := range texts {
		for range tokens {
			texts[tokens] += []string{"a ", "b ", "c "}[random.IntN(3)]
		}
		alone[texts[tokens]] = embedOne(t, model, texts[tokens])
	}
	var callers sync.WaitGroup
	for range 12 {
		var batch []string
		for range random.IntN(30) {
			batch = append(batch, texts[random.IntN(len(texts))])
		}
		callers.Go(func() {
			vectors, err := model.Embed(t.Context(), batch)
			if assert.NoError(t, err) && assert.Len(t, vectors, len(batch)) {
				for i, text := range batch {
					assert.Equal(t, alone[text], vectors[i])
				}
			}
		})
	}
	callers.Wait()
}

func TestALongTextIsRefusedAndNotCut(t *testing.T) {
	model := tinyModel().load(t)
	require.Equal(t, 48, model.MaxTokens())
	require.Equal(t, 49, model.CountTokens(strings.Repeat("a ", 49)))
	_, err := model.Embed(t.Context(), []string{"a", strings.Repeat("a ", 49)})
	require.ErrorIs(t, err, ErrTooLong)
	require.Equal(t, connector.BadRecord, connector.ClassOf(err, 0))
}

func TestTheModelsOwnSettingsAreFollowed(t *testing.T) {
	plain := tinyModel().load(t)
	t.Run("the limit", func(t *testing.T) {
		require.Equal(t, 62, tinyModel().with("sentence_bert_config.json", "50", "512").load(t).MaxTokens())
		unset := tinyModel().with("sentence_bert_config.json", "", "")
		require.Equal(t, 62, unset.with("tokenizer_config.json", "", `{"model_max_length":1000000000000000019884624838656}`).load(t).MaxTokens())
		require.Equal(t, 18, unset.with("tokenizer_config.json", "", `{"model_max_length":20}`).load(t).MaxTokens())
	})
	t.Run("lower case", func(t *testing.T) {
		want := embedOne(t, plain, "a")
		require.NotEqual(t, want, embedOne(t, plain, "A"))
		require.Equal(t, want, embedOne(t, tinyModel().with("sentence_bert_config.json", "false", "true").load(t), "A"))
		require.Equal(t, want, embedOne(t, tinyModel().with("tokenizer_config.json", "", `{"tokenizer_class":"BertTokenizer"}`).load(t), "A"))
	})
	t.Run("prompts", func(t *testing.T) {
		for config, want := range map[string][2]string{
			`{"prompts":{"query":"q: ","document":"","passage":"p: "}}`: {"p: ", "q: "},
			`{"prompts":{"all":"x: "},"default_prompt_name":"all"}`:     {"x: ", "x: "},
			`{"prompts":{"other":"x: "},"default_prompt_name":null}`:    {},
		} {
			document, query := tinyModel().with("config_sentence_transformers.json", "", config).load(t).Prompts()
			require.Equal(t, want, [2]string{document, query})
		}
	})
	t.Run("pooling", func(t *testing.T) {
		raw := tinyModel().with("modules.json", "", `[{"type":"sentence_transformers.models.Transformer"},{"path":"1_Pooling","type":"sentence_transformers.models.Pooling"}]`)
		model := raw.with("1_Pooling/config.json", "{", `{"pooling_mode_mean_sqrt_len_tokens":true,"pooling_mode_max_tokens":true,"pooling_mode_cls_token":true,`).load(t)
		require.Equal(t, 4*96, model.Dimensions())
		// An empty text has two tokens, so the first and the mean give away the second.
		parts := slices.Collect(slices.Chunk(embedOne(t, model, ""), 96))
		normalized := embedOne(t, plain, "")
		for i, first := range parts[0] {
			mean := parts[2][i]
			require.InDelta(t, max(first, 2*mean-first), parts[1][i], 1e-5)
			require.InDelta(t, mean*1.4142135, parts[3][i], 1e-5)
			require.InDelta(t, float64(mean)/length(parts[2]), normalized[i], 1e-6)
		}
		require.Equal(t, parts[0], embedOne(t, raw.with("1_Pooling/config.json", "", `{"pooling_mode":"cls"}`).load(t), ""))
	})
	t.Run("a byte order mark", func(t *testing.T) {
		require.Equal(t, embedOne(t, plain, "a b"), embedOne(t, tinyModel().with("config.json", "{", "\uFEFF{").load(t), "a b"))
	})
}

func TestWhatCannotBeRunRightIsRefused(t *testing.T) {
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
	weights := tinyWeights(1)
	for _, c := range []struct{ file, old, text, want string }{
		{"modules.json", "", "", "no sentence-transformers model is there"},
		{"modules.json", "Normalize\"}", "Dense\"}", "its modules are [Transformer, Pooling, Dense]"},
		{"modules.json", "sentence_transformers.models.Pooling", "custom.Pooling", "custom.Pooling"},
		{"modules.json", "1_Pooling", "../other", "not a plain path"},
		{"config.json", `"bert"`, `"t5"`, `model_type is "t5"`},
		{"config.json", "gelu", "relu", `hidden_act is "relu"`},
		{"config.json", "{", `{"position_embedding_type":"alibi",`, "alibi"},
		{"config.json", "{", `{"auto_map":{"AutoModel":"x.Y"},`, "Python code"},
		{"config.json", "{", `{"is_decoder":true,`, "only encoders"},
		{"config.json", `heads":3`, `heads":0`, "num_attention_heads is 0"},
		{"config.json", `heads":3`, `heads":6`, "multiples of 32"},
		{"config.json", `layers":1`, `layers":2`, "encoder.layer.1.attention.self.query.weight: it is missing"},
		{"config.json", `size":6,`, `size":7,`, "its shape is [6 96], but config.json makes it [7 96]"},
		{"config.json", `size":6,`, `size":5,`, "it has the ID 5"},
		{"sentence_bert_config.json", "50", "2", "no room"},
		{"1_Pooling/config.json", "mean_tokens", "lasttoken", "pooling_mode_lasttoken"},
		{"1_Pooling/config.json", "true", "false", "no pooling mode"},
		{"config_sentence_transformers.json", "", `{"truncate_dim":8}`, "truncate_dim"},
		{"tokenizer_config.json", "", `{"tokenizer_class":"BertJapaneseTokenizer"}`, "BertJapaneseTokenizer"},
		{"tokenizer.json", "WordPiece", "BPE", "its model is BPE"},
		{"tokenizer.json", "BertNormalizer", "NFKC", "NFKC"},
		{"tokenizer.json", "BertProcessing", "ByteLevel", "ByteLevel"},
		{"tokenizer.json", "", "", "it has no tokenizer.json"},
		{"tokenizer.json", "", pointer, "git lfs pull"},
		{weightsFile, "", "", "it has no model.safetensors"},
		{weightsFile, "", pointer, "git lfs pull"},
		{weightsFile, "", weights[:len(weights)-1], "cut short"},
		{weightsFile, "", weights[:len(weights)-4] + "\xff\xff\xff\xff", "not finite"},
		{weightsFile, "F32", "I32", `its type is "I32"`},
	} {
		_, err := new(registry).load(t.Context(), Options{Folder: tinyModel().with(c.file, c.old, c.text).write(t)})
		require.ErrorContains(t, err, c.want)
		require.Equal(t, connector.Fatal, connector.ClassOf(err, 0), c.want)
	}
	_, err := parsePooling([]byte(`{"include_prompt":false}`), true)
	require.ErrorContains(t, err, "include_prompt")
}

func TestALinkOutOfTheFolderIsNotFollowed(t *testing.T) {
	folder := tinyModel().with("config.json", "", "").write(t)
	require.NoError(t, os.Symlink(filepath.Join(tinyModel().write(t), "config.json"), filepath.Join(folder, "config.json")))
	_, err := new(registry).load(t.Context(), Options{Folder: folder})
	require.ErrorContains(t, err, "escapes")
}

func TestTheFingerprintFollowsTheFiles(t *testing.T) {
	// Stores and caches keep it: another value would embed everything again.
	const pinned = "dd1609714397a82f518dac0911da8720"
	require.Equal(t, pinned, tinyModel().with("README.md", "", "words").load(t).Fingerprint())
	require.NotEqual(t, pinned, tinyModel().with(weightsFile, "", tinyWeights(2)).load(t).Fingerprint())
	require.NotEqual(t, pinned, tinyModel().with("1_Pooling/config.json", "mean", "max").load(t).Fingerprint())
}

func TestAModelIsSharedAndLingers(t *testing.T) {
	options := Options{Folder: tinyModel().write(t)}
	synctest.Test(t, func(t *testing.T) {
		r := &registry{linger: time.Minute}
		first, second := mustLoad(t, r, options), mustLoad(t, r, options)
		require.Same(t, first.engine, second.engine)
		first.Close()
		first.Close()
		time.Sleep(time.Hour)
		second.Close()
		time.Sleep(time.Minute - time.Second)
		third := mustLoad(t, r, options)
		require.Same(t, first.engine, third.engine)
		third.Close()
		time.Sleep(time.Minute + time.Second)
		require.NotSame(t, first.engine, mustLoad(t, r, options).engine)
	})
}

func TestAFolderThatChangedIsReadAgain(t *testing.T) {
	r, options := new(registry), Options{Folder: tinyModel().write(t)}
	before := mustLoad(t, r, options)
	require.NoError(t, os.WriteFile(filepath.Join(options.Folder, "1_Pooling", "config.json"), []byte(`{"pooling_mode":"max"}`), 0o644))
	require.NotEqual(t, before.Fingerprint(), mustLoad(t, r, options).Fingerprint())
}
