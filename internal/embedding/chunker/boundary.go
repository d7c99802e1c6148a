package chunker

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A boundary is one kind of place to split at. It returns the offset of the first such place in the
// text, after any whitespace. That is len(text) if there is none, so it is 0 only for an empty text.
type boundary func(text string) int

var proseBoundaries = []boundary{afterParagraph, afterSentence, afterLine, afterWord}

// longWord is a length in bytes that no word of a natural language reaches.
const longWord = 100

func skipSpace(text string, from int) int {
	return len(text) - len(strings.TrimLeftFunc(text[from:], unicode.IsSpace))
}

func afterParagraph(text string) int {
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '\n')
		if i < 0 {
			return len(text)
		}
		end := skipSpace(text, at+i)
		if strings.Count(text[at+i:end], "\n") > 1 {
			return end
		}
		at = end
	}
}

func afterLine(text string) int {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return skipSpace(text, i)
	}
	return len(text)
}

const (
	terminators         = ".!?…؟।۔։።"
	unspacedTerminators = "。！？｡"
	closers             = `"')]*_”’»」』）`
)

// afterSentence finds the end of the first sentence. Punctuation does not end one if a lowercase
// letter follows, or if it is the period of an initial or a title.
func afterSentence(text string) int {
	for at := 0; ; {
		i := strings.IndexAny(text[at:], terminators+unspacedTerminators)
		if i < 0 {
			return len(text)
		}
		terminator, _ := utf8.DecodeRuneInString(text[at+i:])
		closed := len(text) - len(strings.TrimLeft(text[at+i:], terminators+unspacedTerminators+closers))
		end := skipSpace(text, closed)
		next, _ := utf8.DecodeRuneInString(text[end:])
		if strings.ContainsRune(unspacedTerminators, terminator) || end > closed && !unicode.IsLower(next) && (terminator != '.' || !isAbbreviation(text[at:at+i])) {
			return end
		}
		at = end
	}
}

// isAbbreviation reports whether the text's last word is an initial or a title.
func isAbbreviation(text string) bool {
	word := text[len(strings.TrimRightFunc(text, unicode.IsLetter)):]
	switch word {
	case "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "No", "vs":
		return true
	default:
		return utf8.RuneCountInString(word) == 1
	}
}

func afterWord(text string) int {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return skipSpace(text, i)
	}
	return len(text)
}

// withinWord returns the end of the character that holds byte n-1, including its combining marks.
func withinWord(text string, n int) int {
	const joiner, maxMarkBytes = '\u200d', 32
	n = max(n, 1)
	var last rune
	for at, c := range text {
		if attached := unicode.IsMark(c) || c == joiner || last == joiner; at >= n && (!attached || at >= n+maxMarkBytes) {
			return at
		}
		last = c
	}
	return len(text)
}
