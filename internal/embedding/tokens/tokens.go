// Package tokens counts the tokens of a text for a model that runs behind an API.
package tokens

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

var cl100k = sync.OnceValue(codec.NewCl100kBase)

// CountOpenAI counts with the tokenizer of OpenAI's embedding models.
func CountOpenAI(text string) int {
	count, err := cl100k().Count(text)
	if err != nil {
		return len(text) // No token is shorter than a byte.
	}
	return count
}

// Estimate is for a model whose tokenizer is not available. For prose it is higher than
// WordPiece's count. A run of ASCII letters and digits counts one token for every three, rounded
// up. Any other character counts one, except for whitespace.
func Estimate(text string) int {
	const lettersPerToken = 3
	tokens, run := 0, 0
	for _, c := range text {
		switch {
		case c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)):
			run++
		default:
			tokens, run = tokens+(run+lettersPerToken-1)/lettersPerToken, 0
			if !unicode.IsSpace(c) {
				tokens++
			}
		}
	}
	return tokens + (run+lettersPerToken-1)/lettersPerToken
}
