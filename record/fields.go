package record

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"strconv"
	"strings"
)

// A FieldError is an error in one field of a record.
type FieldError struct {
	Path string // such as "items[2].price"
	Err  error
}

func (e *FieldError) Error() string { return fmt.Sprintf("field %q: %v", e.Path, e.Err) }

func (e *FieldError) Unwrap() error { return e.Err }

// InField returns err as a [FieldError] of the named field. If err is one already, the name goes before its path.
func InField(name string, err error) error {
	var inner *FieldError
	switch {
	case !errors.As(err, &inner):
		return &FieldError{Path: strings.Clone(name), Err: err}
	case strings.HasPrefix(inner.Path, "["):
		return &FieldError{Path: name + inner.Path, Err: inner.Err}
	default:
		return &FieldError{Path: name + "." + inner.Path, Err: inner.Err}
	}
}

// InItem is [InField] for a list's item.
func InItem(index int, err error) error { return InField("["+strconv.Itoa(index)+"]", err) }

// Lookup returns the field with that name or, failing that, the nested field that
// the name's dotted parts lead to.
func (v Value) Lookup(name string) (Value, bool) {
	if found, ok := v.Get(name); ok {
		return found, true
	}
	head, rest, nested := strings.Cut(name, ".")
	if inner, ok := v.Get(head); ok && nested {
		return inner.Lookup(rest)
	}
	return Value{}, false
}

// Take removes the field that Lookup would find, in place, and returns its value
// and the fields that remain.
func Take(fields []Field, name string) (taken Value, rest []Field) {
	if i := Index(fields, name); i >= 0 {
		taken = fields[i].Value
		return taken, append(fields[:i], fields[i+1:]...)
	}
	head, tail, nested := strings.Cut(name, ".")
	if i := Index(fields, head); nested && i >= 0 && fields[i].Value.kind == KindStruct {
		inner := fields[i].Value
		taken, rest = Take(inner.Fields(), tail)
		fields[i].Value = Struct(rest).WithSchema(inner.schema)
	}
	return taken, fields
}

// Distinct leaves one field of each name, in place: the last value at the first position.
func Distinct(fields []Field) []Field {
	// An open-addressed table of positions plus one. A map would cost more than parsing the fields did.
	var table []int32
	size := 2 << bits.Len(uint(len(fields)))
	switch { // constant sizes stay on the stack
	case size <= 32:
		table = make([]int32, 32)
	case size <= 512:
		table = make([]int32, 512)
	default:
		table = make([]int32, size)
	}
	mask, kept := uint64(len(table)-1), int32(0)
	for i := range fields {
		slot := maphash.String(nameSeed, fields[i].Name) & mask
		for table[slot] != 0 && fields[table[slot]-1].Name != fields[i].Name {
			slot = (slot + 1) & mask
		}
		if table[slot] == 0 {
			kept++
			table[slot] = kept
		}
		if at := int(table[slot] - 1); at != i {
			fields[at] = fields[i]
		}
	}
	return fields[:kept]
}

var nameSeed = maphash.MakeSeed()
