// Package fieldnames tells a field that a record happens to lack from a name that a config has wrong.
// Names are those of record.Value.Lookup, with dots between nested fields.
package fieldnames

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"vecsink/connector"
	"vecsink/record"
)

const maxListed = 20

// Missing returns the names that v has no field for. A null field is there, and so is all within it.
func Missing(v record.Value, names []string) (missing []string) {
	for _, name := range names {
		if !Has(v, name) {
			missing = append(missing, name)
		}
	}
	return missing
}

// Has is the opposite of Missing, for one name.
func Has(v record.Value, name string) bool {
	object, rest := descend(v, name)
	_, found := object.Get(rest)
	return found || object.IsNull()
}

// descend follows name as far as v's fields lead, and returns what is left of both.
func descend(v record.Value, name string) (record.Value, string) {
	for {
		head, rest, nested := strings.Cut(name, ".")
		inner, found := v.Get(head)
		if _, whole := v.Get(name); whole || !nested || !found {
			return v, name
		}
		v, name = inner, rest
	}
}

// Check fails if all the fields that key names are missing from v, or one of the missing is misspelt.
func Check(key string, named, missing []string, v record.Value) error {
	for _, name := range missing {
		if err := Misspelt(key, name, named, v); err != nil {
			return err
		}
	}
	if len(missing) < len(named) {
		return nil
	}
	return fmt.Errorf("the record has no field that %s names (%s); it has: %s", key, strings.Join(named, ", "), List(v))
}

// CheckSchema fails if one of the missing fields is not in the record's schema, as after a column
// was renamed, unless it is optional. Plain JSON has no schema, and may leave any field out.
func CheckSchema(key string, missing, optional []string, r *record.Record) error {
	for _, name := range missing {
		object, rest := descend(r.Value, name)
		if (IsDeclared(object) || r.HasAllFields && rest == name) && !slices.Contains(optional, name) {
			return fmt.Errorf("%s names the field %q, which the record's schema lacks; it has: %s. Correct the name or, if only some records have the field, list it in optional.fields",
				key, name, List(r.Value))
		}
	}
	return nil
}

// CheckDocument is CheckSchema for a document's fields, with the schema of the record that it was made from.
func CheckDocument(key string, missing, optional []string, doc *connector.Document) error {
	if missing == nil || doc.Record == nil {
		return nil
	}
	row := record.Record{Value: record.Struct(doc.Fields).WithSchema(doc.Record.Value.Schema()), HasAllFields: doc.Record.HasAllFields}
	return CheckSchema(key, missing, optional, &row)
}

// IsDeclared reports whether an object has a schema that lists its fields.
func IsDeclared(object record.Value) bool {
	s := object.Schema()
	return s != nil && s.Type == record.TypeStruct
}

// Similar returns a field of the object that is one slip or one wrong letter away from name, or "".
func Similar(object record.Value, name string) string {
	const longEnough = 5 // for one other letter not to make another word
	for _, f := range object.Fields() {
		if isSlip(name, f.Name) || len(name) >= longEnough && differsInOneLetter(name, f.Name) {
			return f.Name
		}
	}
	return ""
}

// differsInOneLetter leaves out digits, and a suffix such as that which tells title_es from title_en.
func differsInOneLetter(a, b string) bool {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	isSuffix := same >= len(a)-2 && strings.ContainsAny(a[max(0, len(a)-3):], "_-")
	return len(a) == len(b) && same < len(a) && a[same+1:] == b[same+1:] && unicode.IsLetter(rune(a[same])) && !isSuffix
}

// Misspelt fails if v, which lacks name, has a field that is not among the named and is one slip away from it.
func Misspelt(key, name string, named []string, v record.Value) error {
	object, rest := descend(v, name)
	head, _, _ := strings.Cut(rest, ".")
	typed := letterSet(head)
	for _, f := range object.Fields() {
		if bits.OnesCount32(typed^letterSet(f.Name)) > 1 || !isSlip(head, f.Name) {
			continue
		}
		if meant := name[:len(name)-len(rest)] + f.Name + rest[len(head):]; !slices.Contains(named, meant) {
			return fmt.Errorf("%s names the field %q, which the record lacks; did you mean %q? It has: %s", key, name, meant, List(v))
		}
	}
	return nil
}

// letterSet has a bit for each letter from a to z in name. A slip changes one at most, which
// rules out most of a wide record's fields at little cost.
func letterSet(name string) (set uint32) {
	for i := range len(name) {
		set |= 1 << min((name[i]|0x20)-'a', 26)
	}
	return set &^ (1 << 26)
}

// isSlip reports whether two names differ only in case and separators, and by one letter added or
// two swapped. A replaced letter is no slip, since that is how title_es differs from title_en.
func isSlip(typed, actual string) bool {
	a, b := fold(typed), fold(actual)
	if len(a) < len(b) {
		a, b = b, a
	}
	same := 0
	for same < len(b) && a[same] == b[same] {
		same++
	}
	short := len(b) < 3 // such as id beside uid
	a, b = a[same:], b[same:]
	switch {
	case len(a) == 0:
		return true
	case short || !unicode.IsLetter(a[0]):
		return false
	case len(a) > len(b):
		return slices.Equal(a[1:], b)
	default:
		return len(a) > 1 && a[0] == b[1] && a[1] == b[0] && slices.Equal(a[2:], b[2:])
	}
}

func fold(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(r rune) bool { return r == '_' || r == '-' || r == ' ' })
}

// All yields v's fields by name, and in place of an object those within it.
func All(v record.Value) iter.Seq2[string, record.Value] {
	return func(yield func(string, record.Value) bool) { walk("", v.Fields(), yield) }
}

func walk(prefix string, fields []record.Field, yield func(string, record.Value) bool) (more bool) {
	for i := range fields {
		name := fields[i].Name
		if prefix != "" {
			name = prefix + name
		}
		if within := fields[i].Value.Fields(); len(within) > 0 {
			more = walk(name+".", within, yield)
		} else {
			more = yield(name, fields[i].Value)
		}
		if !more {
			return false
		}
	}
	return true
}

// List writes the first names of All for a message.
func List(v record.Value) string {
	var names []string
	for name := range All(v) {
		if len(names) == maxListed {
			names = append(names, "and more")
			break
		}
		names = append(names, name)
	}
	if names == nil {
		return "no fields"
	}
	return strings.Join(names, ", ")
}
