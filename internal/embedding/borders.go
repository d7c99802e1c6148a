package embedding

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A border returns the length of the text's first piece, with the blanks after it. That
// is the whole text if it has no such border, and 0 only for an empty one.
type border func(text string) int

var (
	prose      = []border{afterParagraph, afterSentence, afterLine, afterWord}
	strategies = map[string][]border{
		byParagraph: prose,
		byHeading:   append([]border{beforeHeading(1), beforeHeading(2), beforeHeading(3), beforeHeading(6)}, prose...),
	}
)

// longWord is more bytes than words of any language have.
const longWord = 100

func skipBlanks(text string, from int) int {
	return len(text) - len(strings.TrimLeftFunc(text[from:], unicode.IsSpace))
}

// beforeHeading finds Markdown's headings down to a level, outside fenced code.
func beforeHeading(level int) border {
	return func(text string) int {
		at, fenced := 0, false
		for line := range strings.Lines(text) {
			title := strings.TrimLeft(line, "#")
			if marks := len(line) - len(title); at > 0 && !fenced && marks > 0 && marks <= level && strings.HasPrefix(title, " ") {
				break
			}
			if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
				fenced = !fenced
			}
			at += len(line)
		}
		return at
	}
}

func afterParagraph(text string) int {
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '\n')
		if i < 0 {
			return len(text)
		}
		end := skipBlanks(text, at+i)
		if strings.Count(text[at+i:end], "\n") > 1 {
			return end
		}
		at = end
	}
}

func afterLine(text string) int {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return skipBlanks(text, i)
	}
	return len(text)
}

const (
	stops         = ".!?…؟।۔։።"
	unspacedStops = "。！？｡"
	closers       = `"')]*_”’»」』）`
)

// afterSentence takes no stop for an end that a small letter follows, or that ends an initial or a title.
func afterSentence(text string) int {
	for at := 0; ; {
		i := strings.IndexAny(text[at:], stops+unspacedStops)
		if i < 0 {
			return len(text)
		}
		stop, _ := utf8.DecodeRuneInString(text[at+i:])
		closed := len(text) - len(strings.TrimLeft(text[at+i:], stops+unspacedStops+closers))
		end := skipBlanks(text, closed)
		next, _ := utf8.DecodeRuneInString(text[end:])
		if strings.ContainsRune(unspacedStops, stop) || end > closed && !unicode.IsLower(next) && (stop != '.' || !isAbbreviation(text[at:at+i])) {
			return end
		}
		at = end
	}
}

// isAbbreviation looks at the text's last word.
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
		return skipBlanks(text, i)
	}
	return len(text)
}

// withinWord returns the end of the letter that holds byte n-1, with the marks that belong to it.
func withinWord(text string, n int) int {
	const joiner, mostMarkBytes = '\u200d', 32
	n = max(n, 1)
	var last rune
	for at, c := range text {
		if attached := unicode.IsMark(c) || c == joiner || last == joiner; at >= n && (!attached || at >= n+mostMarkBytes) {
			return at
		}
		last = c
	}
	return len(text)
}
