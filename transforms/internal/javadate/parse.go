package javadate

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// limits holds the least and the greatest number of each letter.
var limits = map[byte][2]int{
	'y': {1, 999_999}, 'M': {1, 12}, 'L': {1, 12}, 'D': {1, 366}, 'd': {1, 31}, 'u': {1, 7},
	'H': {0, 24}, 'k': {1, 24}, 'K': {0, 11}, 'h': {0, 12}, 'm': {0, 59}, 's': {0, 60}, 'S': {0, 999},
}

var (
	months     = strings.Fields("January February March April May June July August September October November December")
	weekdays   = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	dayHalves  = []string{"AM", "PM"}
	errNoDay   = errors.New("there is no such day")
	errBadZone = errors.New("the zone is not an offset in the pattern's form; of zone names only UTC and GMT are read")
)

// A parser holds the rest of a text, and the fields of the time that it has read so far.
type parser struct {
	rest string

	year, month, day, yearDay   int
	hour, minute, second, milli int
	shortYear, fullClock, pm    bool
	offset                      time.Duration
}

// Parse reads the start of text and ignores the rest, as Java does. Unlike Java it
// refuses numbers out of range, such as 31 February, rather than carrying them over.
func (p *Pattern) Parse(text string) (time.Time, error) {
	if p.unreadable != nil {
		return time.Time{}, p.unreadable
	}
	r := parser{rest: text, year: 1970, month: 1, day: 1}
	for i, part := range p.parts {
		abutting := i+1 < len(p.parts) && p.parts[i+1].isNumber()
		if err := r.read(part, abutting); err != nil {
			return time.Time{}, err
		}
	}
	if r.shortYear { // within the hundred years that began 80 years ago
		start := time.Now().UTC().AddDate(-80, 0, 0)
		r.year += start.Year() / 100 * 100
		if t, _ := r.time(); t.Before(start) {
			r.year += 100
		}
	}
	return r.time()
}

func (r *parser) time() (time.Time, error) {
	day := max(r.day, r.yearDay)
	t := time.Date(r.year, time.Month(r.month), day, 0, 0, 0, 0, time.UTC)
	var err error
	if t.Year() != r.year || r.yearDay == 0 && t.Day() != day {
		err = errNoDay
	}
	clock := time.Duration(((r.hour*60+r.minute)*60+r.second)*1000+r.milli) * time.Millisecond
	if r.pm && !r.fullClock {
		clock += 12 * time.Hour
	}
	return t.Add(clock - r.offset), err
}

// read takes one part. A number that abuts the next has as many digits as its letter repeats.
func (r *parser) read(p part, abutting bool) (err error) {
	if p.letter == 0 {
		if !r.skip(p.text) {
			return r.expected(strconv.Quote(p.text))
		}
		return nil
	}
	before := len(r.rest)
	r.rest = strings.TrimLeft(r.rest, " \t")
	var index int
	switch {
	case p.isNumber() && abutting:
		return r.readNumber(p, p.count-(before-len(r.rest)))
	case p.isNumber():
		return r.readNumber(p, len(r.rest))
	case p.letter == 'E':
		_, err = r.name(weekdays, "a weekday")
	case p.letter == 'a':
		index, err = r.name(dayHalves, "AM or PM")
		r.pm = index == 1
	case p.letter == 'M', p.letter == 'L':
		index, err = r.name(months, "a month's name")
		r.month = index + 1
	default:
		err = r.readZone(p)
	}
	return err
}

func (r *parser) readNumber(p part, width int) error {
	n, digits := r.digits(width)
	if digits == 0 {
		return r.expected("a number")
	}
	if p.letter == 'y' && p.count <= 2 && digits == 2 {
		r.year, r.shortYear = n, true
		return nil
	}
	if limit := limits[p.letter]; n < limit[0] || n > limit[1] {
		return fmt.Errorf("%c takes %d to %d, not %d", p.letter, limit[0], limit[1], n)
	}
	switch p.letter {
	case 'y':
		r.year = n
	case 'M', 'L':
		r.month = n
	case 'D':
		r.yearDay = n
	case 'd':
		r.day = n
	case 'H':
		r.hour, r.fullClock = n, true
	case 'k':
		r.hour, r.fullClock = n%24, true
	case 'h', 'K':
		r.hour = n % 12
	case 'm':
		r.minute = n
	case 's':
		r.second = n
	case 'S':
		r.milli = n
	}
	return nil
}

func (r *parser) readZone(p part) error {
	iso := p.letter == 'X'
	if iso && r.skip("Z") || !iso && (r.skipFold("UTC") || r.skipFold("Coordinated Universal Time")) {
		return r.endZone()
	}
	gmt := !iso && r.skipFold("GMT")
	sign := 1
	if r.skip("-") {
		sign = -1
	} else if !r.skip("+") {
		if gmt {
			return nil
		}
		return errBadZone
	}
	hours, digits := r.digits(2)
	ok, minutes := digits == 2 || gmt && digits == 1, 0
	if !iso || p.count > 1 {
		wantsColon := gmt || iso && p.count == 3
		hasColon := r.skip(":")
		minutes, digits = r.digits(2)
		ok = ok && hasColon == wantsColon && digits == 2
	}
	if !ok || hours > 23 || minutes > 59 {
		return errBadZone
	}
	r.offset = time.Duration(sign*(hours*60+minutes)) * time.Minute
	return r.endZone()
}

// endZone refuses the rest of an offset, which Java would ignore: the ":30" that X leaves of "+05:30".
func (r *parser) endZone() error {
	if r.rest != "" && strings.ContainsAny(r.rest[:1], "+-:0123456789") {
		return errBadZone
	}
	return nil
}

// digits takes up to width digits. A number too long for any field stops growing.
func (r *parser) digits(width int) (n, count int) {
	const tooLarge = 100_000_000
	for count < min(width, len(r.rest)) && r.rest[count]-'0' <= 9 {
		if n < tooLarge {
			n = n*10 + int(r.rest[count]-'0')
		}
		count++
	}
	r.rest = r.rest[count:]
	return n, count
}

// name takes one of names, whole or by its first three letters.
func (r *parser) name(names []string, what string) (int, error) {
	for i, name := range names {
		if r.skipFold(name) || r.skipFold(name[:min(3, len(name))]) {
			return i, nil
		}
	}
	return 0, r.expected(what)
}

func (r *parser) skip(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *parser) skipFold(prefix string) bool {
	return len(r.rest) >= len(prefix) && strings.EqualFold(r.rest[:len(prefix)], prefix) && r.skip(r.rest[:len(prefix)])
}

func (r *parser) expected(what string) error {
	if r.rest == "" {
		return fmt.Errorf("it ends where %s should be", what)
	}
	return fmt.Errorf("expected %s at %.12q", what, r.rest)
}
