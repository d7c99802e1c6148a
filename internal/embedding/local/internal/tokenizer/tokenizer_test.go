package tokenizer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	testVocabulary = 10
	wordPieceFile  = `{"normalizer":{"type":"BertNormalizer","clean_text":true,"handle_chinese_chars":true,"lowercase":true},
		"pre_tokenizer":{"type":"BertPreTokenizer"},"post_processor":{"type":"BertProcessing","cls":["[S]",1],"sep":["[S]",1]},
		"added_tokens":[{"id":1,"content":"[S]"},{"id":9,"content":"<N>","normalized":true}],
		"model":{"type":"WordPiece","unk_token":"?","continuing_subword_prefix":"##","max_input_chars_per_word":100,
		"vocab":{"?":0,"[S]":1,"a":2,"ab":3,"##a":4,"##b":5,"e":6,"東":7,"!":8}}}`
	// Its table of replacements is empty. The full tests have a real one.
	unigramFile = `{"normalizer":{"type":"Sequence","normalizers":[{"type":"Precompiled","precompiled_charsmap":"AAAAAA=="},
		{"type":"Replace","pattern":{"Regex":" {2,}"},"content":" "}]},
		"pre_tokenizer":{"type":"Metaspace","replacement":"▁","add_prefix_space":true},
		"post_processor":{"type":"RobertaProcessing","cls":["<s>",1],"sep":["<s>",1]},
		"added_tokens":[{"id":1,"content":"<s>"},{"id":9,"content":"<m>","lstrip":true}],
		"model":{"type":"Unigram","unk_id":0,"vocab":[["<unk>",0],["<s>",0],["▁",-2],["a",-2],["b",-9],["▁a",-3],["ab",-4]]}}`
)

func mustParse(t testing.TB, file string) *Tokenizer {
	tokenizer, err := Parse([]byte(file), Config{}, testVocabulary)
	require.NoError(t, err)
	return tokenizer
}

func TestWordPiece(t *testing.T) {
	tokenizer := mustParse(t, wordPieceFile)
	for text, want := range map[string][]int32{
		"":                         nil,
		"ABab a":                   {3, 4, 5, 2},
		"abx a":                    {0, 2},
		"É!a東a":                    {6, 8, 2, 7, 2},
		"a\xff\x00\u200db":         {3},
		"a[S]a<n>a":                {2, 1, 2, 9, 2},
		"a\u2e42a a\u2e43a":        {2, 0, 2, 0}, // punctuation of Unicode 7, and of 9
		strings.Repeat("a", 50000): {0},
	} {
		require.Equal(t, want, tokenizer.AppendIDs(nil, text), "%.20q", text)
	}
}

func TestUnigram(t *testing.T) {
	tokenizer := mustParse(t, unigramFile)
	for text, want := range map[string][]int32{
		"":           nil,
		"ab":         {2, 6}, // the longest first piece would lead to a worse sum
		"a   a":      {5, 5},
		"axy\xffa x": {5, 0, 3, 2, 0},
		"a <s>a <m>": {5, 2, 1, 5, 9},
	} {
		require.Equal(t, want, tokenizer.AppendIDs(nil, text), "%q", text)
	}
	require.Len(t, tokenizer.AppendIDs(nil, strings.Repeat("a", 50000)), 50000)
}

func FuzzTokenizer(f *testing.F) {
	f.Add(wordPieceFile, "Ab[S] \xff東é")
	f.Add(unigramFile, "ab <m> \xff▁ é")
	f.Add(strings.Replace(unigramFile, "AAAAAA==", "CAAAAACAAQBh/f//YgA=", 1), "ab")
	f.Fuzz(func(t *testing.T, file, text string) {
		if tokenizer, err := Parse([]byte(file), Config{}, testVocabulary); err == nil {
			for _, id := range tokenizer.AppendIDs(nil, text) {
				require.True(t, id >= 0 && id < testVocabulary, "ID %d", id)
			}
		}
	})
}
