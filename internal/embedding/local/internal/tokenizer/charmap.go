package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A charMap is SentencePiece's table of replacements: a double-array trie over bytes,
// whose leaves point at texts that end in NUL.
type charMap struct {
	trie  []uint32
	texts string
}

func parseCharMap(data []byte) (charMap, error) {
	const unitBytes = 4
	if len(data) >= unitBytes {
		size, rest := uint64(binary.LittleEndian.Uint32(data)), data[unitBytes:]
		if size <= uint64(len(rest)) {
			m := charMap{trie: make([]uint32, size/unitBytes), texts: string(rest[size:])}
			_, err := binary.Decode(rest, binary.LittleEndian, m.trie)
			return m, err
		}
	}
	return charMap{}, errors.New("its precompiled_charsmap is cut short")
}

func (m charMap) unit(i uint32) uint32 {
	if uint64(i) >= uint64(len(m.trie)) {
		return 0
	}
	return m.trie[i]
}

// lookUp returns the replacement for the shortest entry that key starts with.
func (m charMap) lookUp(key string) (string, bool) {
	const isValue, hasLeaf, farOffset = 1 << 31, 1 << 8, 1 << 9
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & farOffset >> 6) }
	at := offset(m.unit(0))
	for i := 0; i < len(key) && key[i] != 0; i++ {
		at ^= uint32(key[i])
		unit := m.unit(at)
		if unit&(isValue|0xff) != uint32(key[i]) {
			break
		}
		at ^= offset(unit)
		if unit&hasLeaf != 0 {
			text, _, _ := strings.Cut(m.texts[min(int(m.unit(at)&^isValue), len(m.texts)):], "\x00")
			return text, utf8.ValidString(text)
		}
	}
	return "", false
}

// apply does what Hugging Face's library does, which is not quite what SentencePiece
// does: a short grapheme is replaced as a whole, and a longer one character by character.
func (m charMap) apply(text string) string {
	const maxWholeGraphemeBytes = 5
	var out strings.Builder
	out.Grow(len(text))
	for state := -1; text != ""; {
		var grapheme string
		grapheme, text, _, state = uniseg.FirstGraphemeClusterInString(text, state)
		if len(grapheme) <= maxWholeGraphemeBytes {
			if replacement, found := m.lookUp(grapheme); found {
				out.WriteString(replacement)
				continue
			}
		}
		for i, r := range grapheme {
			character := grapheme[i : i+utf8.RuneLen(r)]
			if replacement, found := m.lookUp(character); found {
				character = replacement
			}
			out.WriteString(character)
		}
	}
	return out.String()
}
