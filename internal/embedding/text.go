package embedding

import (
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/record"
)

// plainTextField is the field that holds a plain-text message.
const plainTextField = "text"

// A textSource makes the text that is embedded for a document.
type textSource struct {
	key    string // the config key that named the fields, or "" if none did
	fields []string
	// literals is the text before, between and after a template's fields. It is nil without a template.
	literals []string

	// noWarning holds the named fields that a record has had, or that the log has already warned about.
	noWarning map[string]bool
}

var templateField = regexp.MustCompile(`\$\{([^{}]*)\}|\{\{\s*\.?([^{}]*)\}\}`)

func newTextSource(config connector.Config) (*textSource, error) {
	s := &textSource{noWarning: map[string]bool{}}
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

// of returns the text to embed. It is empty if all the fields are, whatever a template puts around them.
func (s *textSource) of(fields []record.Field) string {
	parts := make([]string, len(s.fields))
	for i, name := range s.fields {
		value, _ := gather(record.Struct(fields), name)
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
		x, _ := gather(record.Struct(fields), a)
		y, _ := gather(record.Struct(fields), b)
		return x.Size() - y.Size()
	})
}

// gather is [record.Value.Lookup] that also goes through lists, so reviews.text is the list of all the reviews' texts.
// It reports whether the name may be right: an empty list or a null has any field.
func gather(v record.Value, name string) (_ record.Value, found bool) {
	if v.Kind() == record.KindList && !v.IsPacked() {
		items := make([]record.Value, v.Len())
		for i, item := range v.Items() {
			var has bool
			items[i], has = gather(item, name)
			found = found || has
		}
		return record.List(items), found || len(items) == 0
	}
	if value, has := v.Get(name); has {
		return value, true
	}
	head, rest, nested := strings.Cut(name, ".")
	if inner, has := v.Get(head); has && nested {
		return gather(inner, rest)
	}
	return record.Value{}, v.IsNull()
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
