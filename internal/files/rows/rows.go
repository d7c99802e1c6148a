// Package rows turns CSV, JSON Lines and text lines into messages, in bounded memory.
// Its errors name the flags of `vecsink produce`, which Options mirror.
package rows

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vecsink/record"
)

// The formats. TSV is CSV whose delimiter is known to be a tab.
const (
	CSV       = "csv"
	TSV       = "tsv"
	JSONLines = "jsonl"
	Text      = "text"
)

var extensions = map[string]string{
	".csv": CSV, ".tsv": TSV, ".tab": TSV, ".jsonl": JSONLines, ".ndjson": JSONLines, ".json": JSONLines, ".txt": Text,
}

// FormatOf returns the format that the file's extension stands for, or "".
func FormatOf(path string) string { return extensions[strings.ToLower(filepath.Ext(path))] }

// Options say how to read. Only Format and MaxBytes are required.
type Options struct {
	Format   string
	Encoding string // of input without a byte order mark; "" for UTF-8
	Key      string // the field whose text is the key
	Delete   bool   // make tombstones
	MaxBytes int    // of one message

	// For CSV only.
	Delimiter  string
	HeaderLine int
	Decimal    string   // "." or ","; either also allows thousands separators
	Index      string   // the name of an unnamed first column, or "-" to drop it
	Nulls      []string // cells that count as empty
	AsText     []string // columns that are text, whatever they hold
	AllText    bool     // every column is
}

// A Reader reads one input, any number of times.
type Reader struct {
	options   Options
	decoder   transform.Transformer
	delimiter rune   // 0 if it is to be found
	table     *table // set by Check, for CSV
}

// NewReader checks the options.
func NewReader(o Options) (*Reader, error) {
	// UTF-8 is passed through, as its decoder would replace the bytes that checkText must see.
	r := &Reader{options: o, decoder: transform.Nop}
	if o.Encoding != "" {
		encoding, err := htmlindex.Get(o.Encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %s is unknown; try windows-1252, shift_jis or utf-16le", o.Encoding)
		}
		if encoding != unicode.UTF8 {
			r.decoder = encoding.NewDecoder()
		}
	}
	switch given := []rune(o.Delimiter); {
	case o.Delimiter == "tab", o.Delimiter == `\t`, o.Delimiter == "" && o.Format == TSV:
		r.delimiter = '\t'
	case len(given) == 1 && !strings.ContainsAny(o.Delimiter, "\"\r\n\ufffd"):
		r.delimiter = given[0]
	case len(given) > 0:
		return nil, fmt.Errorf("--delimiter takes one character or the word tab, not %q", o.Delimiter)
	}
	forTables := o.Delimiter+o.Decimal+o.Index != "" || o.HeaderLine != 0 || len(o.Nulls)+len(o.AsText) > 0
	switch {
	case !r.NeedsCheck() && o.Format != JSONLines && o.Format != Text:
		return nil, fmt.Errorf("--format takes csv, tsv, jsonl or text, not %q", o.Format)
	case !r.NeedsCheck() && forTables:
		return nil, errors.New("--delimiter, --header-line, --decimal, --index, --null and --text are for CSV; add --format csv or leave them out")
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return nil, fmt.Errorf("--decimal takes . or , and not %q", o.Decimal)
	case o.HeaderLine < 0 || o.MaxBytes < 1:
		return nil, errors.New("--header-line and --max-record-bytes must be 1 or more")
	case o.Format == Text && o.Key != "":
		return nil, errors.New("text lines have no fields for --key to name; use CSV or JSON Lines")
	case o.Format != Text && o.Delete && o.Key == "":
		return nil, errors.New("--delete needs --key FIELD, or --format text with one key a line")
	}
	return r, nil
}

// NeedsCheck reports whether Read works only after Check, as a column's type depends on all its cells.
func (r *Reader) NeedsCheck() bool { return r.options.Format == CSV || r.options.Format == TSV }

// Check finds every fault that Read would. Each call of open must start the input from its beginning.
// The notes tell the user of choices that they may not expect.
func (r *Reader) Check(open func() io.Reader) (notes []string, err error) {
	if r.NeedsCheck() {
		r.table, err = r.findTable(r.decode(open()))
		if err != nil {
			return nil, err
		}
		if err := r.table.survey(r.decode(open())); err != nil {
			return nil, err
		}
		notes = r.table.notes
	}
	return notes, r.Read(open(), func(record.Message) error { return nil })
}

// Read hands each message to emit, which may keep it, before it waits for more input.
func (r *Reader) Read(input io.Reader, emit func(record.Message) error) error {
	finish := func(line int, m record.Message) error {
		if r.options.Delete {
			m.Value = nil
		}
		if m.Size() > r.options.MaxBytes {
			return fmt.Errorf("line %d: the record has %d bytes, and the limit is %d; %s", line, m.Size(), r.options.MaxBytes, raiseLimit)
		}
		return emit(m)
	}
	if r.NeedsCheck() {
		return r.table.read(r.decode(input), finish)
	}
	return r.readLines(r.decode(input), finish)
}

func (r *Reader) decode(input io.Reader) io.Reader {
	return transform.NewReader(input, unicode.BOMOverride(r.decoder))
}
