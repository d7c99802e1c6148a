package embedding

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"unicode/utf8"
)

// The values of chunk.strategy.
const (
	byParagraph = "paragraph"
	byHeading   = "markdown"
	unsplit     = "none"
)

const (
	minChunkSize = 8
	maxChunkSize = 32768

	// MaxChunks is the most chunks that a document can have.
	MaxChunks = 10_000
	// maxTextBytes is several long novels, and bounds the memory that splitting takes.
	maxTextBytes = 8 << 20

	// No text counts as less than a token for so many bytes. Tokenizers pass over blanks,
	// and take a long word that they do not know for one token.
	mostBytesPerToken = 10
	// The same for the parts of a word that is longer than a chunk.
	bytesPerTokenInWord = 4
)

var errTooManyChunks = fmt.Errorf("the text makes more than the limit of %d chunks; raise %s, or send it in several records", MaxChunks, chunkSizeKey)

// A chunker splits texts. Where it does depends on nothing but the text nearby, so an
// edit leaves the chunks that are further off as they were.
type chunker struct {
	count         func(text string) int
	size, overlap int
	borders       []border // the strongest first; nil if texts are not split
}

// A span is a part of the text. Spans leave no gaps: each has the blanks that follow it.
type span struct{ from, to, tokens int }

// split returns nothing for a blank text.
func (c chunker) split(text string) ([]string, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return nil, nil
	case len(text) > maxTextBytes:
		return nil, fmt.Errorf("the text has %d bytes, and the limit is %d; send it in several records", len(text), maxTextBytes)
	case c.measure(text, c.size) <= c.size:
		return []string{text}, nil
	case c.borders == nil:
		return nil, fmt.Errorf("the text is longer than %d tokens, and %s is %s; shorten it, or let it be split", c.size, chunkStrategyKey, unsplit)
	case len(text) > MaxChunks*c.size*mostBytesPerToken:
		return nil, errTooManyChunks
	}
	spans, err := c.cut(text, span{to: len(text)}, c.borders)
	if err != nil {
		return nil, err
	}
	var chunks []string
	for i, s := range spans {
		own := text[s.from:s.to]
		if i > 0 && strings.TrimSpace(own) != "" {
			repeated := c.tail(text[spans[i-1].from:s.from])
			if longer := strings.TrimSpace(text[s.from-repeated : s.to]); repeated > 0 && c.measure(longer, c.size) <= c.size {
				chunks = append(chunks, longer)
				continue
			}
		}
		chunks = c.appendFitting(chunks, own)
	}
	if len(chunks) > MaxChunks {
		return nil, errTooManyChunks
	}
	return chunks, nil
}

// measure returns the text's tokens, or some number above most if it has more.
func (c chunker) measure(text string, most int) int {
	least := len(text) / mostBytesPerToken
	if least > most {
		return least
	}
	if !strings.ContainsAny(text, " \n") && len(text) > longWord {
		least = len(text) / bytesPerTokenInWord
	}
	return max(least, c.count(text))
}

// cut splits a span that is too long at the first kind of border, and what is still too
// long at the next kinds. Then it joins as many neighbours as fit.
func (c chunker) cut(text string, whole span, borders []border) ([]span, error) {
	room := c.size - c.overlap
	var spans []span
	var seams []int // the spans that start at a border of this kind
	tokens := 0
	for from := whole.from; from < whole.to; {
		piece := span{from: from}
		if len(borders) > 0 {
			piece.to = from + borders[0](text[from:whole.to])
			piece.tokens = c.measure(text[from:piece.to], room)
		} else {
			piece.to = from + withinWord(text[from:whole.to], room/2)
			piece.tokens = max(c.count(text[from:piece.to]), (piece.to-from+bytesPerTokenInWord-1)/bytesPerTokenInWord)
		}
		parts := []span{piece}
		if piece.tokens > room && len(borders) > 0 {
			var err error
			parts, err = c.cut(text, piece, borders[1:])
			if err != nil {
				return nil, err
			}
		}
		for _, part := range parts {
			tokens += part.tokens
		}
		if tokens > MaxChunks*room {
			return nil, errTooManyChunks
		}
		if len(spans) > 0 {
			seams = append(seams, len(spans))
		}
		spans, from = append(spans, parts...), piece.to
	}
	return join(text, spans, seams, room), nil
}

// join closes the seams in an order that the text after each gives it. Filling chunks from
// the start would be tighter, but one added word could then move every later border.
func join(text string, spans []span, seams []int, room int) []span {
	ranks := make([]uint64, len(spans))
	for _, at := range seams {
		const telling = 48
		hash := fnv.New64a()
		hash.Write([]byte(text[spans[at].from:min(spans[at].from+telling, len(text))]))
		ranks[at] = hash.Sum64()
	}
	slices.SortStableFunc(seams, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })

	// A run of joined spans is kept in its first. Its first and last point at each other.
	otherEnd := make([]int, len(spans))
	for i := range otherEnd {
		otherEnd[i] = i
	}
	for _, at := range seams {
		if first, last := otherEnd[at-1], otherEnd[at]; spans[first].tokens+spans[at].tokens <= room {
			spans[first].to, spans[first].tokens = spans[at].to, spans[first].tokens+spans[at].tokens
			otherEnd[first], otherEnd[last] = last, first
		}
	}
	joined := spans[:0]
	for i := 0; i < len(spans); i = otherEnd[i] + 1 {
		joined = append(joined, spans[i])
	}
	return joined
}

// tail returns how many of the text's last bytes the next chunk repeats: whole sentences
// if one fits, or else words, or else letters.
func (c chunker) tail(text string) int {
	if c.overlap == 0 {
		return 0
	}
	for _, next := range []border{afterSentence, afterWord, func(text string) int { return withinWord(text, 1) }} {
		var starts []int
		for from := 0; from < len(text); from += next(text[from:]) {
			starts = append(starts, from)
		}
		// The chunk before is never repeated whole.
		i, _ := slices.BinarySearchFunc(starts[1:], c.overlap, func(from, most int) int {
			if c.measure(text[from:], most) > most {
				return -1
			}
			return 1
		})
		if i+1 < len(starts) {
			return len(text) - starts[i+1]
		}
	}
	return 0
}

// appendFitting halves a text until it fits, since tokens do not always add up.
func (c chunker) appendFitting(chunks []string, text string) []string {
	text = strings.TrimSpace(text)
	if text == "" {
		return chunks
	}
	if c.count(text) > c.size {
		if first, second := halve(text); second != "" {
			return c.appendFitting(c.appendFitting(chunks, first), second)
		}
	}
	return append(chunks, text)
}

// halve splits a text near its middle, after a word if it can. The second half of one code point is empty.
func halve(text string) (first, second string) {
	at := withinWord(text, len(text)/2)
	if end := at + afterWord(text[at:]); end < len(text)*3/4 {
		at = end
	}
	if at == len(text) { // one letter with all its marks
		_, at = utf8.DecodeRuneInString(text)
	}
	return text[:at], text[at:]
}
