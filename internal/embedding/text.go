package embedding

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/pipeline/fieldnames"
	"vecsink/record"
)

// plainTextField is the one field of a message that is plain text.
const plainTextField = "text"

// A textSource makes the text that is embedded for a document.
type textSource struct {
	key    string // that named the fields, or "" if none did
	fields []string
	// literals stand before, between and after a template's fields. Without one they are nil.
	literals []string

	// settled holds the fields that a record has had, or that the log has named as missing.
	settled map[string]bool
}

var templateField = regexp.MustCompile(`\$\{([^{}]*)\}|\{\{\s*\.?([^{}]*)\}\}`)

func newTextSource(config connector.Config) (*textSource, error) {
	s := &textSource{settled: map[string]bool{}}
	switch template := config.String(templateKey); {
	case template != "" && config.Has(textFieldsKey):
		return nil, connector.Faultf(templateKey, "set only one of %s and %s", templateKey, textFieldsKey)
	case template != "":
		s.key, s.literals = templateKey, templateField.Split(template, -1)
		for _, match := range templateField.FindAllStringSubmatch(template, -1) {
			s.fields = append(s.fields, strings.TrimSpace(match[1]+match[2]))
		}
		if s.fields == nil || slices.Contains(s.fields, "") || slices.ContainsFunc(s.literals, func(text string) bool { return strings.Contains(text, "${") }) {
			return nil, connector.Faultf(templateKey, "name each field as ${name}, and at least one")
		}
	case len(config.List(textFieldsKey)) > 0:
		s.key, s.fields = textFieldsKey, config.List(textFieldsKey)
	default:
		s.fields = []string{plainTextField}
	}
	return s, nil
}

// check refuses a record that shows the config to be wrong, which would otherwise fill a
// collection with objects that no search finds. It is called from one goroutine.
func (s *textSource) check(doc *connector.Document, host *connector.Host) error {
	fields := record.Struct(doc.Fields)
	var missing []string
	for _, name := range s.fields {
		switch value, _ := fields.Lookup(name); {
		case value.Kind() == record.KindBytes:
			return record.InField(name, errors.New("it holds bytes, and only text is embedded; read plain text with StringConverter"))
		case fieldnames.Has(fields, name):
			s.settled[name] = true
		default:
			missing = append(missing, name)
		}
	}
	if missing != nil && s.key == "" {
		return fmt.Errorf("the record is not plain text and has no field %q; name those to embed in %s, from: %s", plainTextField, textFieldsKey, fieldnames.List(fields))
	}
	if err := fieldnames.Check(s.key, s.fields, missing, fields); err != nil {
		return err
	}
	if err := fieldnames.CheckDocument(s.key, missing, host.OptionalFields, doc); err != nil {
		return err
	}
	for _, name := range missing {
		if !s.settled[name] && !slices.Contains(host.OptionalFields, name) {
			s.settled[name] = true
			host.Log.Warn("a record lacks a field that "+s.key+" names; if all do, check its spelling", "field", name)
		}
	}
	return nil
}

// of returns the text to embed. It is empty if all the fields are, whatever a template puts around them.
func (s *textSource) of(fields []record.Field) string {
	parts := make([]string, len(s.fields))
	for i, name := range s.fields {
		value, _ := record.Struct(fields).Lookup(name)
		parts[i] = strings.TrimSpace(prose(value))
	}
	if s.literals == nil || slices.Max(parts) == "" {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
	}
	var text strings.Builder
	for i, part := range parts {
		text.WriteString(s.literals[i])
		text.WriteString(part)
	}
	text.WriteString(s.literals[len(parts)])
	return text.String()
}

// longestField returns the name of the field with the most text.
func (s *textSource) longestField(fields []record.Field) string {
	return slices.MaxFunc(s.fields, func(a, b string) int {
		x, _ := record.Struct(fields).Lookup(a)
		y, _ := record.Struct(fields).Lookup(b)
		return x.Size() - y.Size()
	})
}

// prose formats a value for a model to read. Stored hashes depend on it.
func prose(v record.Value) string {
	switch v.Kind() {
	case record.KindNull:
		return ""
	case record.KindList:
		var items []string
		for _, item := range v.Items() {
			if text := prose(item); text != "" {
				items = append(items, text)
			}
		}
		return strings.Join(items, ", ")
	case record.KindFloat:
		if n, whole := v.Whole(); whole {
			return record.Int(n).Text()
		}
		return v.Text()
	default:
		return v.Text()
	}
}
