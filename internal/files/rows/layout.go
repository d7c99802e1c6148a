package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	sampleBytes = 2 << 20
	sampleRows  = 100
)

var errSampled = errors.New("the sample is complete")

// A sample is the top of a file, as one dialect splits it.
type sample struct {
	dialect
	rows  []row
	err   error // what ended it early
	width int   // the most frequent number of cells above 1, or else 1
	votes int   // rows of that width
}

func takeSample(top []byte, d dialect) sample {
	s := sample{dialect: d, width: 1}
	widths := map[int]int{}
	s.err = d.scan(bytes.NewReader(top), func(r row) error {
		s.rows = append(s.rows, row{r.line, slices.Clone(r.cells)})
		if n := len(r.cells); n > 1 {
			widths[n]++
			if widths[n] > s.votes {
				s.width, s.votes = n, widths[n]
			}
		}
		if len(s.rows) == sampleRows {
			return errSampled
		}
		return nil
	})
	return s
}

// findTable finds the delimiter and the header at the top of the file.
func (r *Reader) findTable(text io.Reader) (*table, error) {
	top, err := io.ReadAll(io.LimitReader(text, sampleBytes))
	if err != nil {
		return nil, err
	}
	first, _, _ := strings.Cut(string(top), "\n")
	first = strings.TrimSpace(first)
	if err := checkText(1, first); err != nil {
		return nil, err
	}
	if strings.Contains(first, "\r") {
		return nil, errors.New("line 1: " + loneReturns)
	}
	d := dialect{delimiter: r.delimiter, skip: max(0, r.options.HeaderLine-1), longest: r.options.longestRow()}
	if named, ok := strings.CutPrefix(first, "sep="); ok && len(named) == 1 { // Excel's hint
		d.skip = max(1, d.skip)
		if d.delimiter == 0 {
			d.delimiter = rune(named[0])
		}
	}
	s, err := bestSample(top, d)
	if err != nil {
		return nil, err
	}
	if len(s.rows) == 0 {
		return nil, errors.Join(s.err, errors.New("there is no header; the first line must name the columns"))
	}
	at := 0
	if r.options.HeaderLine == 0 {
		at, err = s.findHeader()
		if err != nil {
			return nil, err
		}
	}
	header := s.rows[at]
	s.skip = header.line - 1
	s.spaced = s.delimiter != '\t' && len(header.cells) > 1 &&
		!slices.ContainsFunc(header.cells[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	t, err := newTable(r.options, s.dialect, header)
	if err == nil && at > 0 {
		t.note("the header is on line %d; the title above it, %s, is left out", header.line, quote(s.rows[0].cells[0]))
	}
	return t, err
}

// bestSample picks the delimiter that gives the most rows one width, unless d has one.
func bestSample(top []byte, d dialect) (sample, error) {
	if d.delimiter != 0 {
		return takeSample(top, d), nil
	}
	var samples []sample
	for _, d.delimiter = range ",;\t|" {
		samples = append(samples, takeSample(top, d))
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return b.votes - a.votes })
	best, next := samples[0], samples[1]
	if next.votes > 0 && next.votes == best.votes {
		return best, fmt.Errorf("both %q and %q split the rows evenly; choose one with --delimiter", best.delimiter, next.delimiter)
	}
	return best, nil
}

// findHeader skips titles: rows with only their first cell filled. One that is neither
// padded to the table's width nor set off by an empty line may be a single column's name.
func (s sample) findHeader() (int, error) {
	at := slices.IndexFunc(s.rows, func(r row) bool { return slices.ContainsFunc(r.cells[1:], filled) })
	if at <= 0 {
		return 0, nil
	}
	above, header := s.rows[at-1], s.rows[at]
	if len(above.cells) == len(header.cells) && s.width > 2 || header.line > above.line+1 {
		return at, nil
	}
	return 0, fmt.Errorf("line %d: %s has one cell, but line %d has %d; if it is a title, pass --header-line %d, and if it names the only column, put quotes around the cells that hold %q",
		s.rows[0].line, quote(s.rows[0].cells[0]), header.line, len(header.cells), header.line, s.delimiter)
}
