package embedding

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

var cl100k = sync.OnceValue(codec.NewCl100kBase)

func countOpenAITokens(text string) int {
	count, err := cl100k().Count(text)
	if err != nil {
		return len(text) // no token is shorter than a byte
	}
	return count
}

// estimateTokens is for a model whose tokenizer is not at hand. It is above what word
// pieces come to for prose: a token for every three letters or digits that are begun,
// one for each sign, and one for each letter beyond ASCII.
func estimateTokens(text string) int {
	const whole = 3 // a token, in letters
	tokens, begun := 0, 0
	for _, c := range text {
		switch {
		case c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)):
			begun++
		default:
			tokens, begun = tokens+(begun+whole-1)/whole, 0
			if !unicode.IsSpace(c) {
				tokens++
			}
		}
	}
	return tokens + (begun+whole-1)/whole
}
