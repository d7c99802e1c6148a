package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// wordStart stands for the space before a word.
const wordStart = "▁"

var repeatedSpaces = regexp.MustCompile(" {2,}")

// unigram is SentencePiece's scheme: each word is covered with the pieces whose scores have the greatest sum.
type unigram struct {
	charMap charMap
	// collapsesSpaces says that a run of spaces is one space, and splitsAtWhitespace that any white space ends a word.
	collapsesSpaces, splitsAtWhitespace bool
	pieces                              map[string]piece
	unknown                             piece
	longestPieceBytes                   int
}

type piece struct {
	id    int32
	score float64
}

func newUnigram(f *file) (scheme, []int32, error) {
	u := new(unigram)
	if err := errors.Join(u.readNormalizer(f.Normalizer), u.readPreTokenizer(f.PreTokenizer)); err != nil {
		return nil, nil, err
	}
	var entries [][2]any
	if err := json.Unmarshal(f.Model.Vocabulary, &entries); err != nil {
		return nil, nil, err
	}
	if f.Model.UnknownID == nil || f.Model.ByteFallback {
		return nil, nil, errors.New("Unigram is supported with an unk_id and without byte_fallback")
	}
	u.pieces, u.unknown.id = make(map[string]piece, len(entries)), *f.Model.UnknownID
	for id, entry := range entries {
		text, isText := entry[0].(string)
		score, isNumber := entry[1].(float64)
		if !isText || !isNumber {
			return nil, nil, fmt.Errorf("entry %d of its vocabulary is not a piece and a score", id)
		}
		u.pieces[text] = piece{int32(id), score}
		u.longestPieceBytes, u.unknown.score = max(u.longestPieceBytes, len(text)), min(u.unknown.score, score)
	}
	const unknownPenalty = 10
	u.unknown.score -= unknownPenalty
	return u, []int32{u.unknown.id, int32(len(entries) - 1)}, nil
}

func (u *unigram) readNormalizer(n normalizer) (err error) {
	if n.Type == "Sequence" && len(n.Steps) == 2 && n.Steps[1].Pattern.Regex == repeatedSpaces.String() && n.Steps[1].Content == " " {
		u.collapsesSpaces, n = true, n.Steps[0]
	} else if n.Type == "Sequence" && len(n.Steps) == 1 {
		n = n.Steps[0]
	}
	if n.Type != "Precompiled" {
		return fmt.Errorf("its normalizer (%q) is not supported with Unigram", n.Type)
	}
	u.charMap, err = parseCharMap(n.CharMap)
	return err
}

func (u *unigram) readPreTokenizer(p preTokenizer) error {
	if p.Type == "Sequence" && len(p.Steps) == 2 && p.Steps[0].Type == "WhitespaceSplit" {
		u.splitsAtWhitespace, p = true, p.Steps[1]
	}
	if p.Type != "Metaspace" || p.Replacement != wordStart || !unsetOrTrue(p.AddPrefix) || !unsetOrTrue(p.Split) || p.Prepend != "" && p.Prepend != "always" {
		return fmt.Errorf("its pre_tokenizer (%q) is not supported with Unigram", p.Type)
	}
	return nil
}

func (u *unigram) normalize(text string) string {
	text = u.charMap.apply(text)
	if u.collapsesSpaces {
		return repeatedSpaces.ReplaceAllLiteralString(text, " ")
	}
	return text
}

func (u *unigram) appendIDs(ids []int32, text string) []int32 {
	if text == "" {
		return ids
	}
	parts := slices.Values([]string{strings.ReplaceAll(text, " ", wordStart)})
	if u.splitsAtWhitespace {
		parts = strings.FieldsSeq(text)
	}
	var paths []path
	for part := range parts {
		for word := range strings.SplitSeq(strings.TrimPrefix(part, wordStart), wordStart) {
			word = wordStart + word
			paths = slices.Grow(paths[:0], len(word)+1)[:len(word)+1]
			ids = u.appendWord(ids, word, paths)
		}
	}
	return ids
}

// A path is the best way to cover a word up to some byte: its last piece, and the sum of the scores.
type path struct {
	id, bytes int32
	score     float64
}

// appendWord is Viterbi's algorithm. paths has room for each end, from 0 to len(word).
func (u *unigram) appendWord(ids []int32, word string, paths []path) []int32 {
	clear(paths)
	for start, r := range word {
		oneCharacter := start + utf8.RuneLen(r)
		for end := oneCharacter; end <= max(oneCharacter, min(len(word), start+u.longestPieceBytes)); end++ {
			if end < len(word) && !utf8.RuneStart(word[end]) {
				continue
			}
			next, found := u.pieces[word[start:end]]
			if !found && end > oneCharacter {
				continue
			} else if !found {
				next = u.unknown
			}
			if score := paths[start].score + next.score; paths[end].bytes == 0 || score > paths[end].score {
				paths[end] = path{next.id, int32(end - start), score}
			}
		}
	}
	before := len(ids)
	for end := len(word); end > 0; end -= int(paths[end].bytes) {
		// A run of unknown characters is one token.
		if id := paths[end].id; id != u.unknown.id || len(ids) == before || ids[len(ids)-1] != id {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids[before:])
	return ids
}
