// Package words splits text into words and signs, each known by a hash. Deduplicate stores
// what it derives from these hashes, so no rule here may change.
package words

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Token is a word, or one sign such as & or a full stop. White space and hyphens only part
// words. In scripts that have no spaces, each letter is a word.
type Token struct {
	Hash   uint64
	Length int32 // in bytes
	Sign   bool
	Spaced bool // something parts it from the token before
}

type class uint8

const (
	sign class = iota
	space
	letter
	mark // belongs to the letter before
	alone
)

var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func classify(r rune) class {
	const zeroWidthSpace, firstUnspaced = 0x200b, 0xe00
	switch {
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		if r >= firstUnspaced && unicode.In(r, unspaced...) {
			return alone
		}
		return letter
	case unicode.IsSpace(r) || r == zeroWidthSpace || r == '-' || r == '‐' || r == '‑' || r == '–':
		return space
	case unicode.IsMark(r) || unicode.Is(unicode.Cf, r):
		return mark
	default:
		return sign
	}
}

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for r := range classes {
		classes[r] = classify(rune(r))
	}
	return classes
}()

// FNV-1a's constants.
const (
	basis = 14695981039346656037
	prime = 1099511628211
)

// Append appends the text's tokens. Unicode's spellings of one word get one hash, and with
// fold so do its upper and lower case.
func Append(tokens []Token, text string, fold bool) []Token {
	spaced := true
	for at := 0; at < len(text); {
		first, width := next(text[at:])
		if first == space || first == mark {
			at, spaced = at+width, spaced || first == space
			continue
		}
		end, hash := at, uint64(basis)
		for ; first == letter && end < len(text) && text[end] < utf8.RuneSelf && asciiClasses[text[end]] == letter; end++ {
			c := text[end]
			if fold {
				c |= 'a' - 'A' // digits have this bit already
			}
			hash = (hash ^ uint64(c)) * prime
		}
		if end == at || end < len(text) && text[end] >= utf8.RuneSelf {
			for end = max(end, at+width); first != sign && end < len(text); end += width {
				var c class
				c, width = next(text[end:])
				if c != mark && (c != letter || first != letter) {
					break
				}
			}
			hash = hashOf(text[at:end], fold)
		}
		tokens = append(tokens, Token{Hash: hash, Length: int32(end - at), Sign: first == sign, Spaced: spaced})
		at, spaced = end, false
	}
	return tokens
}

func next(text string) (c class, width int) {
	if text[0] < utf8.RuneSelf {
		return asciiClasses[text[0]], 1
	}
	r, width := utf8.DecodeRuneInString(text)
	return classify(r), width
}

func hashOf(token string, fold bool) uint64 {
	if len(token) > 1 {
		token = norm.NFKC.String(token)
	}
	hash := uint64(basis)
	for _, r := range token {
		switch {
		case r == '’' || r == '‘':
			r = '\''
		case r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r): // such as a soft hyphen
			continue
		case fold && r == 'ß':
			hash, r = (hash^'s')*prime, 's'
		case fold:
			r = unicode.ToLower(unicode.ToUpper(r))
		}
		hash = (hash ^ uint64(r)) * prime
	}
	return hash
}

// Chain returns the hash of a run of tokens from that of its start, and the next token's.
func Chain(start, next uint64) uint64 {
	x := start*0x9e3779b97f4a7c15 + next // then SplitMix64's finalizer
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
