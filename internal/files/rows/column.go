package rows

import (
	"fmt"
	"regexp"
	"strings"
)

// A column gathers what its cells hold, until decide gives it one kind.
type column struct {
	name   string // "" if it is left out
	asText bool
	kind   kind

	first     sighting
	byKind    [kinds]sighting
	grouped   sighting // a number such as 1.234, whose point may separate thousands
	fraction  sighting // a number whose point cannot
	shortened sighting // a number such as 1.23457E+18
}

var (
	groupedNumber   = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
	amount          = regexp.MustCompile(`^(-?\p{Sc} ?-?\d[\d.,]*|-?\d[\d.,]*\pZ?(\p{Sc}|%|\pZ\pL{1,3}))$`)
	shortenedNumber = regexp.MustCompile(`^\d([.,]\d{1,5})?E\+(1[1-9]|2\d)$`)
)

// observe takes a trimmed cell.
func (c *column) observe(line int, cell, decimal string) {
	if cell == "" {
		return
	}
	c.first.see(line, cell)
	if c.asText {
		return
	}
	k := classify(cell, decimal)
	c.byKind[k].see(line, cell)
	switch {
	case k != kindNumber:
	case strings.Contains(cell, "E+") && shortenedNumber.MatchString(cell):
		c.shortened.see(line, cell)
	case c.fraction.seen() || !strings.Contains(cell, "."):
	case groupedNumber.MatchString(cell):
		c.grouped.see(line, cell)
	default:
		c.fraction.see(line, cell)
	}
}

// decide makes the column text unless all its cells are of one other kind. It fails if the type
// depends on what some cells mean, such as "N/A" among numbers, and names the flag that says so.
func (c *column) decide(t *table) error {
	var types []kind
	for k := kindNumber; k <= kindObject; k++ {
		if c.byKind[k].seen() {
			types = append(types, k)
		}
	}
	about := func(s sighting, what string) string {
		return fmt.Sprintf("line %d: %s in the column %q %s", s.line, quote(s.text), c.name, what)
	}
	ambiguous := func(s sighting, what string) error {
		return fmt.Errorf("%s, or keep the column as text with --text %q", about(s, what), c.name)
	}
	const chooseMark = "name the file's decimal mark with --decimal , or --decimal ."
	if c.shortened.seen() {
		t.note("%s", about(c.shortened, "may be a long number that a spreadsheet has cut short; if so, export the column as text"))
	}
	switch cells := &c.byKind; {
	case t.options.HeaderLine == 0 && c.first.seen() && !cells[kindText].seen() && classify(c.name, t.options.Decimal) != kindText:
		return fmt.Errorf("line %d: %s looks like a value, not a column's name; add a header, or pass --header-line %[1]d if this is one", t.header.line, quote(c.name))
	case cells[kindText].seen():
		if len(types) > 0 {
			t.note("%s", about(cells[kindText], "makes all of it text, "+quote(cells[types[0]].text)+" too"))
		} else if amount.MatchString(cells[kindText].text) {
			t.note("%s", about(cells[kindText], "has a unit, so the column is text; remove the units to get numbers"))
		}
	case cells[kindDigits].seen():
		if len(types) > 0 {
			t.note("%s", about(cells[kindDigits], "would change as a number, so all of the column is text"))
		}
	case len(types) > 1:
		t.note("%s", about(cells[types[1]], "is of another type than "+quote(cells[types[0]].text)+", so all of it is text"))
	case cells[kindBrokenList].seen():
		return ambiguous(cells[kindBrokenList], "is not a JSON array; write it whole, with commas and without NaN, as json.dumps(v.tolist()) does")
	case cells[kindFormatted].seen() && t.options.Decimal != "":
		return ambiguous(cells[kindFormatted], "is not a number with --decimal "+t.options.Decimal+"; correct it")
	case cells[kindFormatted].seen():
		return ambiguous(cells[kindFormatted], "may be a number; "+chooseMark)
	case len(types) == 0:
	case cells[kindMissing].seen():
		return ambiguous(cells[kindMissing], fmt.Sprintf("may stand for no value; say so with --null %q", cells[kindMissing].text))
	case t.delimiter == ';' && t.options.Decimal == "" && c.grouped.seen() && !c.fraction.seen():
		return ambiguous(c.grouped, "may have a decimal point or, in a file with semicolons, a thousands separator; "+chooseMark)
	default:
		c.kind = types[0]
	}
	return nil
}
