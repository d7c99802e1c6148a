package tokenizer

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

type bertNormalizer struct {
	Clean     bool `json:"clean_text"`
	Chinese   bool `json:"handle_chinese_chars"`
	Lowercase bool `json:"lowercase"`
	// StripAccents follows Lowercase if it is not set.
	StripAccents *bool `json:"strip_accents"`
}

func (n bertNormalizer) normalize(text string) string {
	strip := n.Lowercase
	if n.StripAccents != nil {
		strip = *n.StripAccents
	}
	var out strings.Builder
	out.Grow(len(text))
	write := func(r rune) {
		switch {
		case !n.Lowercase:
			out.WriteRune(r)
		case r == 'İ': // the one letter whose lower case is two
			out.WriteString("i\u0307")
		default:
			out.WriteRune(unicode.ToLower(r))
		}
	}
	var decomposed []byte
	for i, r := range text {
		switch {
		case n.Clean && isDropped(r):
		case n.Clean && unicode.IsSpace(r):
			out.WriteByte(' ')
		case r < utf8.RuneSelf:
			write(r)
		default:
			apart := n.Chinese && unicode.Is(ideographs, r)
			if apart {
				out.WriteByte(' ')
			}
			if strip && unicode.Is(known, r) {
				decomposed = norm.NFD.AppendString(decomposed[:0], text[i:i+utf8.RuneLen(r)])
				for _, part := range string(decomposed) {
					if !isAccent(part) {
						write(part)
					}
				}
			} else {
				write(r)
			}
			if apart {
				out.WriteByte(' ')
			}
		}
	}
	return out.String()
}

// wordPiece is BERT's scheme: words end at spaces and punctuation, and each is covered
// from the left with the longest pieces of the vocabulary.
type wordPiece struct {
	bertNormalizer
	// first has the pieces that may start a word, and later the others, without their prefix.
	first, later map[string]int32
	unknown      int32
	// A word of more than longestWord characters is unknown.
	longestWord, longestPieceBytes int
}

func newWordPiece(f *file) (scheme, []int32, error) {
	if f.Normalizer.Type != "BertNormalizer" || f.PreTokenizer.Type != "BertPreTokenizer" {
		return nil, nil, fmt.Errorf("WordPiece is supported with BertNormalizer and BertPreTokenizer, not with %q and %q", f.Normalizer.Type, f.PreTokenizer.Type)
	}
	w := &wordPiece{bertNormalizer: f.Normalizer.bertNormalizer, later: map[string]int32{}, longestWord: f.Model.LongestWord}
	if err := json.Unmarshal(f.Model.Vocabulary, &w.first); err != nil {
		return nil, nil, err
	}
	var known bool
	w.unknown, known = w.first[f.Model.Unknown]
	if !known {
		return nil, nil, fmt.Errorf("its unk_token %q is not in the vocabulary", f.Model.Unknown)
	}
	ids := make([]int32, 0, len(w.first))
	for piece, id := range w.first {
		if rest, continues := strings.CutPrefix(piece, f.Model.Continuation); continues {
			w.later[rest] = id
		}
		w.longestPieceBytes, ids = max(w.longestPieceBytes, len(piece)), append(ids, id)
	}
	return w, ids, nil
}

func (w *wordPiece) appendIDs(ids []int32, text string) []int32 {
	start := 0
	for i, r := range text {
		if space := unicode.IsSpace(r); space || isPunctuation(r) {
			ids = w.appendWord(ids, text[start:i])
			start = i + utf8.RuneLen(r)
			if !space {
				ids = w.appendWord(ids, text[i:start])
			}
		}
	}
	return w.appendWord(ids, text[start:])
}

func (w *wordPiece) appendWord(ids []int32, word string) []int32 {
	if len(word) > w.longestWord && utf8.RuneCountInString(word) > w.longestWord {
		return append(ids, w.unknown)
	}
	before := len(ids)
	for pieces := w.first; word != ""; pieces = w.later {
		end := min(len(word), w.longestPieceBytes)
		for ; end > 0; end-- {
			if id, found := pieces[word[:end]]; found {
				ids = append(ids, id)
				break
			}
		}
		if end == 0 {
			return append(ids[:before], w.unknown)
		}
		word = word[end:]
	}
	return ids
}
