package tokenizer

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// An addedToken, such as [SEP], is one token wherever it stands in a text.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	StripLeft  bool   `json:"lstrip"`
	StripRight bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

type addedTokens struct {
	byContent map[string]addedToken
	// lengths has, for each first byte, the lengths of its tokens in ascending order.
	lengths [256][]int
}

func (a *addedTokens) add(token addedToken) error {
	if token.SingleWord || token.Content == "" {
		return fmt.Errorf("added token %d is empty or has single_word set, which is not supported", token.ID)
	}
	if a.byContent == nil {
		a.byContent = map[string]addedToken{}
	}
	a.byContent[token.Content] = token
	lengths := &a.lengths[token.Content[0]]
	if i, found := slices.BinarySearch(*lengths, len(token.Content)); !found {
		*lengths = slices.Insert(*lengths, i, len(token.Content))
	}
	return nil
}

// longestAt returns the longest token that text starts with.
func (a *addedTokens) longestAt(text string) (addedToken, bool) {
	for _, length := range slices.Backward(a.lengths[text[0]]) {
		if token, found := a.byContent[text[:min(length, len(text))]]; found {
			return token, true
		}
	}
	return addedToken{}, false
}

// split appends the added tokens in text, and passes the text between them to rest.
func (a *addedTokens) split(ids []int32, text string, rest func([]int32, string) []int32) []int32 {
	for i := 0; i < len(text); i++ {
		if a.lengths[text[i]] == nil {
			continue
		}
		token, found := a.longestAt(text[i:])
		if !found {
			continue
		}
		before, after := text[:i], text[i+len(token.Content):]
		if token.StripLeft {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		}
		if token.StripRight {
			after = strings.TrimLeftFunc(after, unicode.IsSpace)
		}
		ids = append(rest(ids, before), token.ID)
		text, i = after, -1 // The scan restarts at the beginning of what remains.
	}
	return rest(ids, text)
}
