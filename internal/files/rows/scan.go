package rows

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A dialect is how a CSV file is split into cells.
type dialect struct {
	delimiter rune
	spaced    bool // a space follows each delimiter
	skip      int  // lines at the top, which need not be valid CSV
	longest   int  // bytes in a row
}

// A row is a line, or several where a quoted cell has line breaks.
type row struct {
	line  int
	cells []string
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

// scan visits each row that is not empty. Its cells are valid until visit returns.
func (d dialect) scan(text io.Reader, visit func(row) error) error {
	// The limit keeps a quote that is never closed from drawing the whole file into memory.
	limited := &io.LimitedReader{R: text, N: int64(d.longest)}
	buffered := bufio.NewReaderSize(limited, 64<<10)
	for range d.skip {
		if _, err := buffered.ReadString('\n'); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	reader := csv.NewReader(buffered)
	reader.Comma, reader.TrimLeadingSpace, reader.FieldsPerRecord, reader.ReuseRecord = d.delimiter, d.spaced, -1, true
	for line := d.skip; ; limited.N = int64(d.longest) {
		cells, err := reader.Read()
		fault, malformed := errors.AsType[*csv.ParseError](err)
		switch {
		case limited.N == 0:
			return fmt.Errorf("the row after line %d is longer than %d bytes; close the quote that it opens, or %s", line, d.longest, raiseLimit)
		case malformed:
			return fmt.Errorf(`line %d: in cell %d, %w; put the whole cell in quotes and double each quote within it, as in "5"" disk"`,
				d.skip+fault.StartLine, len(cells)+1, fault.Err)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		line, _ = reader.FieldPos(0)
		line += d.skip
		if !slices.ContainsFunc(cells, filled) {
			continue
		}
		if err := visit(row{line, cells}); err != nil {
			return err
		}
	}
}
