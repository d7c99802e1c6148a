// Package jsonvalue reads JSON into record values, for every converter whose payload is JSON.
package jsonvalue

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/go-faster/jx"

	"vecsink/internal/limits"
	"vecsink/record"
)

// A Decoder reads one document at a time and reuses its scratch space between them.
//
// It walks the brackets itself, and leaves escapes and keywords to jx. A library that
// did both would check each number of a vector before it is parsed, which costs twice
// as much as parsing it.
type Decoder struct {
	// Python also takes the bare words that Python's json module writes within a document:
	// NaN, which stands for a missing value and is read as null, Infinity and -Infinity.
	Python bool
	// LongNumbers lifts the limit on digits, for what a store holds already.
	LongNumbers bool

	data    []byte
	at      int
	values  int // read so far
	scalars jx.Decoder
	fields  []record.Field // of the objects that are open, innermost last
	items   []record.Value // likewise, of arrays
}

// TrimByteOrderMark drops the mark that some Windows producers put before UTF-8.
func TrimByteOrderMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// Decode reads data, into which the value's strings and numbers point. Of two
// members with one name the last wins.
func (d *Decoder) Decode(data []byte) (record.Value, error) {
	d.data, d.at, d.values = TrimByteOrderMark(data), 0, 0
	v, err := d.value(0)
	d.peek()
	if err == nil && d.at < len(d.data) {
		err = errors.New("more follows the first JSON value; send one value a message")
	}
	const keptScratch = 1 << 14
	if err != nil || d.values > keptScratch {
		d.fields, d.items = nil, nil
	}
	d.data = nil
	d.scalars.ResetBytes(nil)
	return v, err
}

// peek skips white space and returns the next byte, or 0 at the end.
func (d *Decoder) peek() byte {
	d.at = skipSpace(d.data, d.at)
	if d.at < len(d.data) {
		return d.data[d.at]
	}
	return 0
}

// take moves past the next byte if that is c.
func (d *Decoder) take(c byte) bool {
	found := d.peek() == c
	if found {
		d.at++
	}
	return found
}

func (d *Decoder) expected(what string) error {
	if d.at == len(d.data) {
		return fmt.Errorf("it ends where %s should follow", what)
	}
	return fmt.Errorf("byte %d is not the start of %s", d.at+1, what)
}

func (d *Decoder) value(depth int) (record.Value, error) {
	d.values++
	switch c := d.peek(); {
	case d.values > limits.MaxValues+1: // the outermost is not within itself
		return record.Value{}, limits.ErrTooMany
	case (c == '{' || c == '[') && depth == limits.MaxDepth:
		return record.Value{}, limits.ErrTooDeep
	case c == '{':
		return d.object(depth + 1)
	case c == '[':
		return d.array(depth + 1)
	case c == '"':
		text, err := d.text()
		return record.String(text), err
	case c == 't' || c == 'f' || c == 'n':
		if _, ok := d.scalar(); ok && c == 'n' {
			return record.Value{}, nil
		} else if ok {
			return record.Bool(c == 't'), nil
		}
	default:
		if length := NumberLength(d.data[d.at:]); length > 0 {
			if !d.LongNumbers && hasTooManyDigits(d.data[d.at:d.at+length]) {
				return record.Value{}, errTooManyDigits
			}
			d.at += length
			return record.Number(record.Alias(d.data[d.at-length : d.at])), nil
		}
		return d.pythonWord(d.Python && depth > 0) // a null document would be a delete
	}
	return record.Value{}, d.expected("a value")
}

var pythonWords = []record.Field{
	{Name: "NaN"}, {Name: "Infinity", Value: record.Float(math.Inf(1))}, {Name: "-Infinity", Value: record.Float(math.Inf(-1))},
}

func (d *Decoder) pythonWord(allowed bool) (record.Value, error) {
	for _, word := range pythonWords {
		if !bytes.HasPrefix(d.data[d.at:], []byte(word.Name)) {
			continue
		}
		if !allowed {
			return record.Value{}, fmt.Errorf("JSON has no %s; write null or a number", word.Name)
		}
		d.at += len(word.Name)
		return word.Value, nil
	}
	return record.Value{}, d.expected("a value")
}

// scalar moves past a valid string or keyword, and returns its bytes.
func (d *Decoder) scalar() ([]byte, bool) {
	d.scalars.ResetBytes(d.data[d.at:])
	raw, err := d.scalars.Raw()
	d.at += len(raw)
	return raw, err == nil
}

func (d *Decoder) text() (string, error) {
	if d.peek() != '"' {
		return "", d.expected("a name in double quotes")
	}
	start := d.at + 1
	if end := start + plainLength(d.data[start:]); end < len(d.data) && d.data[end] == '"' {
		d.at = end + 1
		return record.Alias(d.data[start:end]), nil
	}
	raw, ok := d.scalar()
	if !ok {
		return "", d.expected("a whole string with valid escapes and no raw control characters")
	}
	d.scalars.ResetBytes(raw)
	text, err := d.scalars.StrAppend(make([]byte, 0, len(raw)))
	return record.Alias(text), err
}

// plainLength counts the bytes before the first quote, backslash or control character, eight at a time.
func plainLength(text []byte) int {
	at := 0
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		if special := ((word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) &^ word & (0x80 * ones); special != 0 {
			return at + bits.TrailingZeros64(special)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

func (d *Decoder) object(depth int) (record.Value, error) {
	start := len(d.fields)
	for d.at++; !d.take('}'); {
		if len(d.fields) > start && !d.take(',') {
			return record.Value{}, d.expected("a comma or a closing brace")
		}
		name, err := d.text()
		if err == nil && !d.take(':') {
			err = d.expected("a colon")
		}
		if err != nil {
			return record.Value{}, err
		}
		v, err := d.value(depth)
		if err != nil {
			return record.Value{}, record.InField(name, err)
		}
		d.fields = append(d.fields, record.Field{Name: name, Value: v})
	}
	return record.Struct(record.Distinct(pop(&d.fields, start))), nil
}

func (d *Decoder) array(depth int) (record.Value, error) {
	whole := d.data[d.at:]
	d.at++
	if d.peek() == '-' || d.peek()-'0' <= 9 {
		if numbers, length := NumberList(whole); length > 0 && hasOnlyShortItems(whole[:length]) {
			d.at = len(d.data) - len(whole) + length
			d.values += numbers.Len()
			if d.values > limits.MaxValues+1 {
				return record.Value{}, limits.ErrTooMany
			}
			return numbers, nil
		}
	}
	start := len(d.items)
	for !d.take(']') {
		if len(d.items) > start && !d.take(',') {
			return record.Value{}, d.expected("a comma or a closing bracket")
		}
		v, err := d.value(depth)
		if err != nil {
			return record.Value{}, record.InItem(len(d.items)-start, err)
		}
		d.items = append(d.items, v)
	}
	return record.List(pop(&d.items, start)), nil
}

// pop moves the top of a scratch stack into a slice of its own.
func pop[T any](stack *[]T, start int) []T {
	top := slices.Clone((*stack)[start:])
	clear((*stack)[start:])
	*stack = (*stack)[:start]
	return top
}

// Explain turns a Decode error into a message for the user.
func Explain(data []byte, err error) error {
	switch {
	case errors.Is(err, limits.ErrTooDeep):
		return limits.ErrTooDeep
	case errors.Is(err, limits.ErrTooMany):
		return limits.ErrTooMany
	case errors.Is(err, errTooManyDigits):
		return err
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("a blank message is not JSON; a delete needs a null value")
	default:
		return fmt.Errorf("not valid JSON: %w", err)
	}
}
