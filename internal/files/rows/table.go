package rows

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"vecsink/record"
)

// A table is a CSV file whose header is known.
type table struct {
	dialect
	options Options
	header  row // with its names trimmed
	columns []column
	key     int // a column, or -1
	notes   []string
}

const moveHeader = "if the header is on another line, name that with --header-line"

func newTable(o Options, d dialect, header row) (*table, error) {
	t := &table{dialect: d, options: o, header: header, key: -1}
	var names []string
	for i, name := range header.cells {
		if err := checkText(header.line, name); err != nil {
			return nil, err
		}
		name = strings.TrimSpace(name)
		header.cells[i] = name
		if i == 0 && (name == "" || name == "Unnamed: 0") { // the latter once pandas has read and saved it again
			name = strings.TrimPrefix(o.Index, "-")
		}
		if name != "" && slices.Contains(names, name) {
			return nil, fmt.Errorf("line %d: two columns are named %q; rename one, or %s", header.line, name, moveHeader)
		}
		names = append(names, name)
		t.columns = append(t.columns, column{name: name, asText: o.AllText || slices.Contains(o.AsText, name)})
	}
	for _, name := range append([]string{o.Key}, o.AsText...) {
		if name != "" && !slices.Contains(names, name) {
			return nil, fmt.Errorf("line %d: no column is named %q; use one of %q, or %s", header.line, name, names, moveHeader)
		}
	}
	if o.Key != "" {
		t.key = slices.Index(names, o.Key)
	}
	return t, nil
}

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

// each visits the rows below the header. Each has a cell for every column, which is "" if null.
func (t *table) each(text io.Reader, visit func(row) error) error {
	return t.scan(text, func(r row) error {
		if r.line == t.header.line {
			return nil
		}
		if n := len(t.columns); len(r.cells) < n || slices.ContainsFunc(r.cells[n:], filled) {
			return fmt.Errorf("line %d: %s has %d cells, but the header on line %d has %d; correct or remove the row, put quotes around a cell that holds %q, or %s",
				r.line, quote(strings.Join(r.cells, string(t.delimiter))), len(r.cells), t.header.line, n, t.delimiter, moveHeader)
		}
		r.cells = r.cells[:len(t.columns)]
		for i, cell := range r.cells {
			cell = strings.TrimSpace(cell)
			if cell == "" || slices.Contains(t.options.Nulls, cell) {
				r.cells[i] = ""
			}
		}
		return visit(r)
	})
}

func (t *table) repeatsHeader(r row) bool {
	return len(r.cells) > 1 && slices.EqualFunc(r.cells, t.header.cells, func(cell, name string) bool {
		return strings.TrimSpace(strings.TrimPrefix(cell, "\ufeff")) == name
	})
}

var totalLabel = regexp.MustCompile(`(?i)^\s*(grand )?(totals?|sum):?\s*$`)

// survey reads every cell, and decides each column's type.
func (t *table) survey(text io.Reader) error {
	var last, uncounted sighting
	count, start, lastHasGaps := 0, 0, false
	err := t.each(text, func(r row) error {
		if t.repeatsHeader(r) {
			return fmt.Errorf("line %d repeats the header, as where files were joined; remove it", r.line)
		}
		for i, cell := range r.cells {
			if err := checkText(r.line, cell); err != nil {
				return err
			}
			t.columns[i].observe(r.line, strings.TrimSpace(cell), t.options.Decimal)
		}
		if count == 0 && r.cells[0] == "1" { // R counts from 1
			start = 1
		}
		if t.columns[0].name == "" && r.cells[0] != strconv.Itoa(start+count) {
			uncounted.see(r.line, r.cells[0])
		}
		count, last, lastHasGaps = count+1, sighting{r.line, r.cells[0]}, slices.Contains(r.cells, "")
		return nil
	})
	if err != nil {
		return err
	}
	if first := t.columns[0]; lastHasGaps && !first.asText && totalLabel.MatchString(last.text) {
		return fmt.Errorf("line %d: %s looks like a row of totals; remove it, or pass --text %q if it is a record", last.line, quote(last.text), first.name)
	}
	for i := range t.columns {
		c := &t.columns[i]
		switch {
		case c.name != "":
			if err := c.decide(t); err != nil {
				return err
			}
		case !c.first.seen(), i == 0 && t.options.Index == "-":
		case i > 0:
			return fmt.Errorf("line %d: %s is in column %d, which has no name on line %d; name it, or %s",
				c.first.line, quote(c.first.text), i+1, t.header.line, moveHeader)
		case uncounted.seen():
			return fmt.Errorf("line %d: the first column has no name, and %s is not the row's number; keep the column with --index NAME, or drop it with --index -",
				uncounted.line, quote(uncounted.text))
		default:
			t.note("the unnamed first column only numbers the rows, and is left out; --index NAME keeps it")
		}
	}
	return nil
}

// read makes a JSON object of each row, with the fields in the file's order.
func (t *table) read(text io.Reader, emit func(int, record.Message) error) error {
	var e jx.Encoder
	return t.each(text, func(r row) error {
		var m record.Message
		e.Reset()
		e.ObjStart()
		for i, cell := range r.cells {
			c := &t.columns[i]
			if c.name == "" {
				continue
			}
			e.FieldStart(c.name)
			switch {
			case cell == "" && i == t.key:
				return fmt.Errorf("line %d: the key %q is empty; fill it in, remove the row, or choose another --key", r.line, c.name)
			case cell == "":
				e.Null()
			case c.kind == kindText:
				e.Str(cell)
			default:
				cell = asJSON(strings.TrimSpace(cell), c.kind, t.options.Decimal)
				e.RawStr(cell)
			}
			if i == t.key {
				m.Key = []byte(cell)
			}
		}
		e.ObjEnd()
		m.Value = slices.Clone(e.Bytes())
		return emit(r.line, m)
	})
}
