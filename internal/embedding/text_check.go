package embedding

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"vecsink/connector"
	"vecsink/internal/fieldnames"
	"vecsink/record"
)

// check rejects a record that shows the config to name the wrong fields. Accepting such records
// would fill a collection with objects that no search finds. It is called from one goroutine.
func (s *textSource) check(doc *connector.Document, host *connector.Host) error {
	fields := record.Struct(doc.Fields)
	var missing []string
	for _, name := range s.fields {
		value, found := gather(fields, name)
		switch {
		case value.Kind() == record.KindBytes:
			return record.InField(name, errors.New("it holds bytes, and only text is embedded; read plain text with StringConverter"))
		case found:
			s.noWarning[name] = true
		default:
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	if s.key == "" {
		return fmt.Errorf("the record is not plain text and has no field %q; name those to embed in %s, from: %s", plainTextField, textFieldsKey, fieldnames.List(fields))
	}
	if err := fieldnames.Check(s.key, s.fields, missing, fields); err != nil {
		return err
	}
	if err := fieldnames.CheckDocument(s.key, missing, host.OptionalFields, doc); err != nil {
		return err
	}
	unexpected := slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(host.OptionalFields, name) })
	if len(unexpected) == 0 {
		return nil
	}
	// Plain JSON may leave out any field, so its absence alone proves nothing. But if the record has
	// other prose, that may be the missing field under another name, and would never be embedded.
	if other := s.unembeddedProse(fields); other != "" {
		return fmt.Errorf("%s names the field %q, which the record lacks, while its field %q holds text that would not be embedded. "+
			"Correct the name or, if only some records have %[2]q, list it in optional.fields", s.key, unexpected[0], other)
	}
	for _, name := range unexpected {
		if !s.noWarning[name] {
			s.noWarning[name] = true
			host.Log.Warn("a record lacks a field that "+s.key+" names; if all do, check its spelling", "field", name)
		}
	}
	return nil
}

// minProseWords is the length of a short sentence. Names, dates and addresses are mostly shorter.
const minProseWords = 8

// unembeddedProse returns the name of a field that holds prose and is not embedded, or "".
func (s *textSource) unembeddedProse(fields record.Value) string {
	for name, value := range fieldnames.All(fields) {
		embedded := slices.ContainsFunc(s.fields, func(named string) bool {
			isItsItems := value.Kind() == record.KindList && strings.HasPrefix(named, name+".")
			return name == named || strings.HasPrefix(name, named+".") || isItsItems
		})
		if !embedded && countWords(value) >= minProseWords {
			return name
		}
	}
	return ""
}

// countWords returns about how many words the longest string within a value has. So a list of
// paragraphs is prose, and a list of tags is not.
func countWords(v record.Value) (words int) {
	switch {
	case v.Kind() == record.KindString:
		// In scripts that are written without spaces, a word has about two characters.
		unspaced := 0
		for _, r := range v.Str() {
			if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
				unspaced++
			}
		}
		return len(strings.Fields(v.Str())) + unspaced/2
	case v.Kind() == record.KindList && !v.IsPacked():
		for _, item := range v.Items() {
			words = max(words, countWords(item))
		}
	case v.Kind() == record.KindStruct:
		for _, f := range v.Fields() {
			words = max(words, countWords(f.Value))
		}
	}
	return words
}
