package chunker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"vecsink/internal/embedding/tokens"
)

func countWords(text string) int { return len(strings.Fields(text)) }

func mustSplit(t testing.TB, c Chunker, text string) []string {
	t.Helper()
	chunks, err := c.Split(text)
	require.NoError(t, err)
	return chunks
}

func randomParagraphs(random *rand.Rand, count int) []string {
	all := make([]string, count)
	for i := range all {
		var words []string
		for range 1 + random.IntN(8) {
			words = append(words, fmt.Sprint("W", random.IntN(1e5)))
			for range 3 + random.IntN(15) {
				words = append(words, fmt.Sprint("w", random.IntN(1e5)))
			}
			words[len(words)-1] += "."
		}
		all[i] = strings.Join(words, " ")
	}
	return all
}

func TestWhereTextsAreSplit(t *testing.T) {
	for name, test := range map[string]struct {
		strategy string
		overlap  int
		text     string
		want     []string
	}{
		"blank":   {text: " \n\t"},
		"it fits": {text: " One two.\n\nThree. ", want: []string{"One two.\n\nThree."}},
		"paragraphs before sentences": {
			text: "One two three. Four five.\r\n \r\nSix seven. Eight nine ten.", want: []string{"One two three. Four five.", "Six seven. Eight nine ten."},
		},
		"sentences before lines": {
			text: "One two\nthree four \"five?\" Six seven\neight nine ten.", want: []string{"One two\nthree four \"five?\"", "Six seven\neight nine ten."},
		},
		"no sentence ends at a title, an initial or a number": {
			text: "Ask Dr. H. G. Wells for 3.5 more. He is e.g. at home.", want: []string{"Ask Dr. H. G. Wells for 3.5 more.", "He is e.g. at home."},
		},
		"lines": {text: "a b c d e\nf g h i j", want: []string{"a b c d e", "f g h i j"}},
		"a sentence is repeated": {
			overlap: 3, text: "One two three. Four five.\n\nSix seven. Eight nine ten.", want: []string{"One two three. Four five.", "Four five.\n\nSix seven. Eight nine ten."},
		},
		"or else words": {
			overlap: 2, text: "One two three four five. Six seven eight nine ten.", want: []string{"One two three four five.", "four five. Six seven eight nine ten."},
		},
		"headings, but not in code": {
			strategy: markdownStrategy, text: "# A\n\none\n```\n# two\n```\n# B\n\nthree four five", want: []string{"# A\n\none\n```\n# two\n```", "# B\n\nthree four five"},
		},
	} {
		boundaries := proseBoundaries
		if test.strategy != "" {
			boundaries = strategies[test.strategy]
		}
		require.Equal(t, test.want, mustSplit(t, Chunker{countWords, 8, test.overlap, boundaries}, test.text), name)
	}
	require.Equal(t, []string{"今日は晴れです。", "明日は雨でしょう。"}, mustSplit(t, Chunker{tokens.Estimate, 10, 0, proseBoundaries}, "今日は晴れです。明日は雨でしょう。"))
}

// FuzzSplit holds that every chunk fits, and that nothing but whitespace is lost.
func FuzzSplit(f *testing.F) {
	for i, text := range []string{
		strings.Join(randomParagraphs(rand.New(rand.NewPCG(1, 1)), 30), "\n\n"), strings.Repeat("x", 5000), strings.Repeat("東京", 900),
		strings.Repeat("👩‍👩‍👧e\u0301", 200), "a" + strings.Repeat("\u0301", 900), "a" + strings.Repeat(" ", 3000) + "b", strings.Repeat(". ", 900), strings.Repeat("# h\n```\n", 99),
	} {
		f.Add(text, uint8(i*9))
	}
	f.Add("a"+strings.Repeat("\u0301", 15), uint8(0))
	f.Fuzz(func(t *testing.T, text string, more uint8) {
		text = strings.ToValidUTF8(text, "?")
		squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
		for _, count := range []func(string) int{tokens.Estimate, tokens.CountOpenAI} {
			c := Chunker{count, MinSize + int(more), 0, strategies[markdownStrategy]}
			require.Equal(t, squeeze(text), squeeze(strings.Join(mustSplit(t, c, text), "")))
			c.overlap = c.size / 2
			for _, chunk := range mustSplit(t, c, text) {
				require.LessOrEqual(t, count(chunk), c.size)
				require.True(t, chunk != "" && utf8.ValidString(chunk) && strings.Contains(text, chunk), "%q", chunk)
			}
		}
	})
}

func TestAnEditChangesOnlyTheChunksNearIt(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	c := Chunker{countWords, 200, 20, proseBoundaries}
	for _, separator := range []string{"\n\n", " "} {
		const trials = 30
		changed := 0
		for range trials {
			paragraphs := randomParagraphs(random, 120)
			text := strings.Join(paragraphs, separator)
			before := mustSplit(t, c, text)
			require.Less(t, len(before), countWords(text)/100, "chunks are more than half full")
			paragraphs[random.IntN(20)] = randomParagraphs(random, 1)[0]
			fresh := slices.DeleteFunc(mustSplit(t, c, strings.Join(paragraphs, separator)), func(chunk string) bool { return slices.Contains(before, chunk) })
			require.LessOrEqual(t, len(fresh), 7, "of %d", len(before))
			changed += len(fresh)
		}
		t.Logf("%.2f chunks change on average", float64(changed)/trials)
		require.Less(t, changed, 3*trials)
	}
}

func TestALongTextIsRefusedAndNeverCutOff(t *testing.T) {
	_, err := Chunker{countWords, 8, 0, nil}.Split(strings.Repeat("word ", 9))
	require.ErrorContains(t, err, "chunk.strategy is none")
	c := Chunker{countWords, 8, 0, proseBoundaries}
	require.Len(t, mustSplit(t, c, strings.Repeat("a b c d e\n\n", MaxChunks)), MaxChunks)
	for _, text := range []string{strings.Repeat("a b c d e\n\n", MaxChunks+1), strings.Repeat("a ", 9*MaxChunks), strings.Repeat("x", 1<<20)} {
		_, err = c.Split(text)
		require.ErrorIs(t, err, errTooManyChunks)
	}
	_, err = c.Split(strings.Repeat("x", maxTextBytes+1))
	require.ErrorContains(t, err, "send it in several records")
}

func BenchmarkSplit(b *testing.B) {
	for name, count := range map[string]func(string) int{"estimate": tokens.Estimate, "cl100k": tokens.CountOpenAI} {
		for _, paragraphs := range []int{100, 1000} {
			text := strings.Join(randomParagraphs(rand.New(rand.NewPCG(1, 1)), paragraphs), "\n\n")
			b.Run(fmt.Sprint(name, "/", paragraphs), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					mustSplit(b, Chunker{count, 512, 51, proseBoundaries}, text)
				}
			})
		}
	}
}
