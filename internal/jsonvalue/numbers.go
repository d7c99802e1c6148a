package jsonvalue

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"vecsink/record"
)

// skipSpace returns the position of the first byte from at on that is not JSON's white space.
func skipSpace(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\n' || text[at] == '\t' || text[at] == '\r') {
		at++
	}
	return at
}

// NumberLength returns the length of the JSON number that text starts with, or 0.
func NumberLength(text []byte) int {
	at := 0
	take := func(a, b byte) bool {
		found := at < len(text) && (text[at] == a || text[at] == b)
		if found {
			at++
		}
		return found
	}
	digits := func() bool {
		start := at
		for at < len(text) && text[at]-'0' <= 9 {
			at++
		}
		return at > start
	}
	take('-', '-')
	if !take('0', '0') && !digits() || take('.', '.') && !digits() {
		return 0
	}
	if take('e', 'E') {
		take('+', '-')
		if !digits() {
			return 0
		}
	}
	return at
}

// NumberList reads the JSON array at the start of text, if it holds one or more numbers
// and nothing else. It returns a packed list and the array's length in bytes, or 0.
func NumberList(text []byte) (record.Value, int) {
	end := bytes.IndexByte(text, ']')
	if end < 0 || bytes.IndexByte(text[1:end], '[') >= 0 {
		return record.Value{}, 0
	}
	rounded := make([]float32, bytes.Count(text[:end], []byte{','})+1)
	if !scanFloat32s(rounded, text[1:]) {
		return record.Value{}, 0
	}
	return record.NumberList(text[1:end], rounded), end + 1
}

// scanFloat32s fills vector from JSON numbers with commas between them and a bracket after
// them. Each is float32(strconv.ParseFloat(n, 64)). It reports whether the text is valid.
//
// This loop is most of the worker's time on JSON vectors. It finds each comma apart from reading
// the number before it, so that a CPU can work on several numbers at once.
func scanFloat32s(vector []float32, text []byte) bool {
	for i := range vector {
		if i < len(vector)-1 && len(text) > lookahead {
			end := bytes.IndexByte(text, ',')
			if f, ok := fraction((*[lookahead]byte)(text), uint(end)); ok {
				vector[i], text = f, text[end+1:]
				continue
			}
		}
		text = text[skipSpace(text, 0):]
		length := NumberLength(text)
		wide, _ := strconv.ParseFloat(record.Alias(text[:length]), 64) // out of range gives infinity
		end := skipSpace(text, length)
		vector[i] = float32(wide)
		if length == 0 || text[end] != ',' {
			return length > 0 && text[end] == ']' && i == len(vector)-1
		}
		text = text[end+1:]
	}
	return false
}

const (
	lookahead = 32
	ones      = 0x0101010101010101
)

// fraction reads text[:end] if it is a number as embeddings have them: perhaps a space, one digit,
// a point and up to 24 more digits. It also refuses one that it could round differently from
// strconv. It has no branch on the sign or the count of digits, which a CPU could not predict.
func fraction(text *[lookahead]byte, end uint) (f float32, ok bool) {
	var at, sign uint
	if text[0] == ' ' {
		at = 1
	}
	if text[at] == '-' {
		sign = 1
	}
	at = (at + sign) & 3
	units, decimals := uint64(text[at]-'0'), end-at-2
	if units > 9 || text[at+1] != '.' || decimals-1 >= 24 {
		return 0, false
	}
	masks := &decimalMasks[decimals]
	first := (binary.LittleEndian.Uint64(text[at+2:]) ^ '0'*ones) & masks[0]
	second := (binary.LittleEndian.Uint64(text[at+10:]) ^ '0'*ones) & masks[1]
	scaled, others := float64(int64((units*1e8+eightDigits(first))*1e8+eightDigits(second))), aboveNine(first)|aboveNine(second)
	if decimals > 16 {
		third := (binary.LittleEndian.Uint64(text[at+18:]) ^ '0'*ones) & masks[2]
		scaled, others = scaled+float64(int64(eightDigits(third)))*1e-8, others|aboveNine(third)
	}
	// Six roundings leave this within eight units of the exact float64. That changes the
	// float32 only if the 29 bits that narrowing drops lie next to their halfway point.
	wide := scaled * 1e-16
	const halfway, margin = 1 << 28, 16
	if dropped := math.Float64bits(wide) & (2*halfway - 1); dropped-(halfway-margin) <= 2*margin || others&(0x80*ones) != 0 {
		return 0, false
	}
	return math.Float32frombits(math.Float32bits(float32(wide)) | uint32(sign)<<31), true
}

// decimalMasks keep that many bytes of three words, so that zeros follow a number's decimals.
var decimalMasks = func() (masks [25][3]uint64) {
	for n := range masks {
		for word := range masks[n] {
			masks[n][word] = 1<<(8*max(n-8*word, 0)) - 1
		}
	}
	return masks
}()

// aboveNine sets a byte's highest bit if any byte is no digit's value.
func aboveNine(word uint64) uint64 { return word | (word + 0x76*ones) }

// eightDigits returns the number that eight bytes of 0 to 9 spell.
func eightDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff                              // pairs
	return (word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32 // fours, then all
}
