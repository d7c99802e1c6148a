package rows

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	raiseLimit  = "raise --max-record-bytes if the topic's max.message.bytes allows it"
	loneReturns = "a line ends in a carriage return alone; save the file with LF or CRLF line ends"
)

// longestRow bounds the input that is held for one message.
func (o Options) longestRow() int { return max(2*o.MaxBytes, 8<<20) }

// checkText refuses what is binary, or was read in the wrong encoding.
func checkText(line int, text string) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	return fmt.Errorf("line %d: %s is not UTF-8 text; save the file as UTF-8, or name its encoding, as in --encoding windows-1252 or --encoding utf-16le",
		line, quote(text))
}

// quote shows a value in a message, cut short if long.
func quote(text string) string {
	const longest = 60
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strconv.Quote(text)
}

// A sighting is the first cell of some kind. Its line is 0 while there is none.
type sighting struct {
	line int
	text string
}

func (s *sighting) see(line int, text string) {
	if s.line == 0 {
		*s = sighting{line, strings.Clone(text)}
	}
}

func (s sighting) seen() bool { return s.line != 0 }
