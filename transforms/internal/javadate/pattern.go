// Package javadate writes and reads times with the patterns of Java's
// SimpleDateFormat: in UTC, with US English names and weeks, and with the Gregorian
// calendar for all years.
package javadate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const patternLetters = "GyYMLwWDdFEuaHkKhmsSzZX"

// A Pattern is a compiled pattern.
type Pattern struct {
	source     string
	parts      []part
	unreadable error
}

// A part is a run of one letter or, if letter is 0, literal text.
type part struct {
	letter byte
	count  int
	text   string
}

// isNumber reports whether the part is written in digits.
func (p part) isNumber() bool {
	if p.letter == 'M' || p.letter == 'L' {
		return p.count < 3
	}
	return strings.IndexByte("yYwWDdFuHkKhmsS", p.letter) >= 0
}

// Compile reads a pattern.
func Compile(source string) (*Pattern, error) {
	p := &Pattern{source: source}
	quoted := false
	for rest := source; rest != ""; {
		c, length := rest[0], 1
		switch isLetter := (c|0x20)-'a' < 26; {
		case strings.HasPrefix(rest, "''"):
			p.parts, length = append(p.parts, part{text: "'"}), 2
		case c == '\'':
			quoted = !quoted
		case quoted || !isLetter:
			p.parts = append(p.parts, part{text: rest[:1]})
		case strings.IndexByte(patternLetters, c) < 0:
			return nil, fmt.Errorf("%c is no pattern letter of SimpleDateFormat; put literal text in single quotes", c)
		default:
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if c == 'X' && length > 3 {
				return nil, errors.New("an ISO 8601 zone takes at most three X")
			}
			p.parts = append(p.parts, part{letter: c, count: length})
		}
		rest = rest[length:]
	}
	if quoted {
		return nil, errors.New("a single quote is never closed")
	}
	p.unreadable = p.checkReadable()
	return p, nil
}

func (p *Pattern) String() string { return p.source }

// CanParse fails for a pattern that can only write.
func (p *Pattern) CanParse() error { return p.unreadable }

func (p *Pattern) has(letters string) bool {
	return slices.ContainsFunc(p.parts, func(part part) bool { return strings.IndexByte(letters, part.letter) >= 0 })
}

func (p *Pattern) checkReadable() error {
	switch {
	case p.has("Y"):
		return errors.New("the letter Y is the year of a week, and cannot be read; the calendar year is y")
	case p.has("GwWF"):
		return errors.New("the letters G, w, W and F can be written but not read")
	case p.has("D") && p.has("MLd"):
		return errors.New("the letter D is the day of the year, and cannot be read with a month; the day of the month is d")
	case p.has("Eu") && !p.has("dD"):
		return errors.New("a weekday cannot be read without the day, d")
	case p.has("Hk") && p.has("hK"):
		return errors.New("the hour cannot be read from both a 24-hour and a 12-hour clock")
	case slices.ContainsFunc(p.parts, func(part part) bool { return part.letter == 'S' && part.count > 3 }):
		return errors.New("the letter S counts milliseconds, so Java reads the fraction .123456 as 123 seconds; " +
			"end the pattern before the fraction, or leave ISO 8601 text unconverted")
	default:
		return nil
	}
}
