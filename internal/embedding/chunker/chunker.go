// Package chunker splits a text into chunks that fit a model's token limit.
//
// A strategy is a list of boundary kinds, such as paragraphs, sentences and words; see config.go.
// Changing where a text is split changes the chunks' hashes, so users pay to embed them again.
package chunker

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// MaxChunks is the maximum number of chunks in a document.
	MaxChunks = 10_000
	// maxTextBytes bounds the memory that splitting takes. It is the size of several long novels.
	maxTextBytes = 8 << 20

	// A text counts as at floor one token for every maxBytesPerToken bytes. Without this floor a chunk
	// could have any size, because tokenizers skip whitespace and count a long unknown word as one token.
	maxBytesPerToken = 10
	// bytesPerTokenInWord is the same floor for the parts of a word that is longer than a chunk.
	bytesPerTokenInWord = 4
)

var errTooManyChunks = fmt.Errorf("the text makes more than the limit of %d chunks; raise %s, or send it in several records", MaxChunks, SizeKey)

// A Chunker splits texts. Each split point depends only on the text near it, so an edit
// leaves distant chunks unchanged, and their vectors can be reused.
type Chunker struct {
	countTokens   func(text string) int
	size, overlap int        // in tokens
	boundaries    []boundary // the preferred kind first; nil if texts are not split
}

// A span is a part of the text. Spans leave no gaps: each includes the whitespace that follows it.
type span struct{ from, to, tokens int }

// Split returns the text's chunks. A blank text has none. A text that exceeds a limit is an error, and is never truncated.
func (c Chunker) Split(text string) ([]string, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return nil, nil
	case len(text) > maxTextBytes:
		return nil, fmt.Errorf("the text has %d bytes, and the limit is %d; send it in several records", len(text), maxTextBytes)
	case c.measure(text, c.size) <= c.size:
		return []string{text}, nil
	case c.boundaries == nil:
		return nil, fmt.Errorf("the text is longer than %d tokens, and %s is %s; shorten it, or let it be split", c.size, StrategyKey, noStrategy)
	case len(text) > MaxChunks*c.size*maxBytesPerToken:
		return nil, errTooManyChunks
	}
	spans, err := c.cut(text, span{to: len(text)}, c.boundaries)
	if err != nil {
		return nil, err
	}
	var chunks []string
	for i, s := range spans {
		own := text[s.from:s.to]
		if i > 0 && strings.TrimSpace(own) != "" {
			repeated := c.overlapBytes(text[spans[i-1].from:s.from])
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

// measure returns the text's number of tokens. Above limit the result may be too low, but is still above limit.
func (c Chunker) measure(text string, limit int) int {
	floor := len(text) / maxBytesPerToken
	if floor > limit {
		return floor
	}
	if !strings.ContainsAny(text, " \n") && len(text) > longWord {
		floor = len(text) / bytesPerTokenInWord
	}
	return max(floor, c.countTokens(text))
}

// cut splits a span that is too long at the first kind of boundary, and the pieces that are
// still too long at the following kinds. Then it joins as many neighbours as fit.
func (c Chunker) cut(text string, whole span, boundaries []boundary) ([]span, error) {
	room := c.size - c.overlap
	var spans []span
	var seams []int // the indexes of the spans that start at a boundary of this kind
	tokens := 0
	for from := whole.from; from < whole.to; {
		piece := span{from: from}
		if len(boundaries) > 0 {
			piece.to = from + boundaries[0](text[from:whole.to])
			piece.tokens = c.measure(text[from:piece.to], room)
		} else {
			piece.to = from + withinWord(text[from:whole.to], room/2)
			piece.tokens = max(c.countTokens(text[from:piece.to]), (piece.to-from+bytesPerTokenInWord-1)/bytesPerTokenInWord)
		}
		parts := []span{piece}
		if piece.tokens > room && len(boundaries) > 0 {
			var err error
			parts, err = c.cut(text, piece, boundaries[1:])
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

// join merges neighbouring spans while they fit. As in content-defined chunking, it visits the seams in
// the order of a hash of the text after each. Filling chunks from the start would pack them tighter,
// but one added word could then move every later split point.
func join(text string, spans []span, seams []int, room int) []span {
	ranks := make([]uint64, len(spans))
	for _, at := range seams {
		const hashedBytes = 48
		hash := fnv.New64a()
		hash.Write([]byte(text[spans[at].from:min(spans[at].from+hashedBytes, len(text))]))
		ranks[at] = hash.Sum64()
	}
	slices.SortStableFunc(seams, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })

	// A run of joined spans is stored in the first of them. otherEnd links a run's first and last index.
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

// overlapBytes returns how many of the text's last bytes the next chunk repeats. The overlap
// is whole sentences if one fits, or else words, or else characters.
func (c Chunker) overlapBytes(text string) int {
	if c.overlap == 0 {
		return 0
	}
	for _, next := range []boundary{afterSentence, afterWord, func(text string) int { return withinWord(text, 1) }} {
		var starts []int
		for from := 0; from < len(text); from += next(text[from:]) {
			starts = append(starts, from)
		}
		// The previous chunk is never repeated whole.
		i, _ := slices.BinarySearchFunc(starts[1:], c.overlap, func(from, limit int) int {
			if c.measure(text[from:], limit) > limit {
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

// appendFitting halves a text until it fits. A text can have more tokens than its spans had separately.
func (c Chunker) appendFitting(chunks []string, text string) []string {
	text = strings.TrimSpace(text)
	if text == "" {
		return chunks
	}
	if c.countTokens(text) > c.size {
		if first, second := Halve(text); second != "" {
			return c.appendFitting(c.appendFitting(chunks, first), second)
		}
	}
	return append(chunks, text)
}

// Halve splits a text near its middle, after a word if it can. For a single code point the second half is empty.
func Halve(text string) (first, second string) {
	at := withinWord(text, len(text)/2)
	if end := at + afterWord(text[at:]); end < len(text)*3/4 {
		at = end
	}
	if at == len(text) { // The text is one character with many combining marks.
		_, at = utf8.DecodeRuneInString(text)
	}
	return text[:at], text[at:]
}
