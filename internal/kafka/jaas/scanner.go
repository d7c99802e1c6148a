package jaas

import (
	"strings"
	"unicode/utf8"
)

type kind uint8

const (
	end  kind = iota
	word      // bare or quoted
	equals
	semicolon
	stray // a number counts as one, as it is no value to Kafka
)

type token struct {
	kind kind
	text string
}

// A scanner splits text by the rules of java.io.StreamTokenizer, as Kafka sets it up.
type scanner struct{ rest string }

func startsWord(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_' || r == '$' || r >= 0xa0
}

func continuesWord(r rune) bool { return startsWord(r) || '0' <= r && r <= '9' || r == '.' || r == '-' }

func (s *scanner) next() token {
	s.skipBlanks()
	first, size := utf8.DecodeRuneInString(s.rest)
	if size == 0 {
		return token{kind: end}
	}
	if startsWord(first) {
		text := s.rest
		s.rest = strings.TrimLeftFunc(text, continuesWord)
		return token{word, text[:len(text)-len(s.rest)]}
	}
	s.rest = s.rest[size:]
	switch first {
	case '"', '\'':
		return token{word, s.quoted(byte(first))}
	case '=':
		return token{kind: equals}
	case ';':
		return token{kind: semicolon}
	default:
		return token{kind: stray}
	}
}

// skipBlanks passes comments too. Even a single slash starts one.
func (s *scanner) skipBlanks() {
	for {
		s.rest = strings.TrimLeftFunc(s.rest, func(r rune) bool { return r <= ' ' })
		switch {
		case strings.HasPrefix(s.rest, "/*"):
			_, s.rest, _ = strings.Cut(s.rest[2:], "*/")
		case strings.HasPrefix(s.rest, "/"):
			s.rest = strings.TrimLeftFunc(s.rest, func(r rune) bool { return r != '\n' && r != '\r' })
		default:
			return
		}
	}
}

// quoted reads up to the closing quote. The end of a line closes it too.
func (s *scanner) quoted(quote byte) string {
	var text strings.Builder
	for s.rest != "" {
		c := s.take()
		switch {
		case c == quote || c == '\n' || c == '\r':
			return text.String()
		case c == '\\' && s.rest != "":
			s.unescape(&text)
		default:
			text.WriteByte(c)
		}
	}
	return text.String()
}

func (s *scanner) unescape(text *strings.Builder) {
	isOctal := func(c byte) bool { return '0' <= c && c <= '7' }
	c := s.take()
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		text.WriteByte("\a\b\f\n\r\t\v"[i])
		return
	}
	if !isOctal(c) {
		text.WriteByte(c)
		return
	}
	code := rune(c - '0')
	for digits := 1; digits < 3 && code < 0o40 && s.rest != "" && isOctal(s.rest[0]); digits++ {
		code = code<<3 | rune(s.take()-'0')
	}
	text.WriteRune(code)
}

func (s *scanner) take() byte {
	c := s.rest[0]
	s.rest = s.rest[1:]
	return c
}
