package rows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// readLines makes a message of each line that is not blank.
func (r *Reader) readLines(text io.Reader, emit func(int, record.Message) error) error {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, 64<<10), r.options.longestRow())
	var decoder jsonvalue.Decoder
	line := 1
	// After a failed read the scanner still yields the unfinished line.
	for ; scanner.Scan() && scanner.Err() == nil; line++ {
		// Files that were joined have a mark at the start of each.
		m := record.Message{Value: bytes.Clone(jsonvalue.TrimByteOrderMark(scanner.Bytes()))}
		trimmed := bytes.TrimSpace(m.Value)
		if len(trimmed) == 0 {
			continue
		}
		if err := checkText(line, record.Alias(m.Value)); err != nil {
			return err
		}
		var err error
		switch {
		case bytes.IndexByte(trimmed, '\r') >= 0:
			err = errors.New(loneReturns)
		case r.options.Format == JSONLines:
			m.Value = trimmed
			m.Key, err = checkObject(&decoder, trimmed, r.options.Key)
		case r.options.Delete:
			m.Key = m.Value
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if err := emit(line, m); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: it is longer than %d bytes; put one record on each line, or %s", line, r.options.longestRow(), raiseLimit)
	}
	return scanner.Err()
}

// checkObject checks that data is one JSON object, and returns the text of keyField, if that is set.
func checkObject(decoder *jsonvalue.Decoder, data []byte, keyField string) ([]byte, error) {
	const oneEach = "JSON Lines has one whole object on each line"
	text := record.Alias(data)
	if data[0] == '[' {
		return nil, fmt.Errorf("%s starts an array, but %s; `jq -c '.[]'` converts it", quote(text), oneEach)
	}
	if data[0] != '{' {
		return nil, fmt.Errorf("%s is not a JSON object; for other input, pass --format csv or --format text", quote(text))
	}
	object, err := decoder.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s, as `jq -c .` writes it", quote(text), jsonvalue.Explain(data, err), oneEach)
	}
	if keyField == "" {
		return nil, nil
	}
	switch key, found := object.Lookup(keyField); {
	case !found:
		var names []string
		for _, f := range object.Fields() {
			names = append(names, f.Name)
		}
		return nil, fmt.Errorf("there is no field %q for --key; the fields are %s", keyField, quote(strings.Join(names, ", ")))
	case key.IsNumber():
		return []byte(key.Literal()), nil
	case key.Kind() == record.KindBool, key.Kind() == record.KindString && key.Len() > 0:
		return []byte(key.Text()), nil
	default:
		return nil, fmt.Errorf("the key %q is %s; give it a text or a number, or choose another --key", keyField, key.Describe())
	}
}
