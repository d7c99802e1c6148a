package steps

import (
	"cmp"

	"vecsink/connector"
	"vecsink/internal/fieldnames"
	"vecsink/record"
)

var fieldsKey = connector.Key{
	Name: "fields", Type: connector.List, Default: "text", Prominent: true,
	Doc: "The fields that hold the text. Dots lead into nested objects, and all text within a list or an object counts. A value that is plain text or bytes is read whole. A record that has none of the fields is a bad record.",
}

// A textReader gathers the text that a step works on.
type textReader struct {
	config connector.Config
	fields []string
	texts  []string
}

func newTextReader(config connector.Config) (*textReader, error) {
	t := &textReader{config: config, fields: config.List(fieldsKey.Name)}
	if len(t.fields) == 0 {
		return nil, &connector.Fault{Key: fieldsKey.Name, Message: "name at least one field"}
	}
	return t, nil
}

// read returns texts that are valid until its next call.
func (t *textReader) read(r *record.Record) ([]string, error) {
	clear(t.texts)
	t.texts = t.texts[:0]
	v := r.Value
	if v.Kind() != record.KindStruct {
		t.gather(v)
		return t.texts, nil
	}
	for _, name := range t.fields {
		field, _ := v.Lookup(name)
		t.gather(field)
	}
	missing := fieldnames.Missing(v, t.fields)
	if missing == nil {
		return t.texts, nil
	}
	key := t.config.Prefix + fieldsKey.Name
	return t.texts, cmp.Or(fieldnames.Check(key, t.fields, missing, v), fieldnames.CheckSchema(key, missing, t.config.Host.OptionalFields, r))
}

func (t *textReader) gather(v record.Value) {
	switch v.Kind() {
	case record.KindNull:
	case record.KindString, record.KindBytes:
		t.texts = append(t.texts, v.Str())
	case record.KindList:
		for _, item := range v.Items() {
			t.gather(item)
		}
	case record.KindStruct:
		for _, f := range v.Fields() {
			t.gather(f.Value)
		}
	default:
		t.texts = append(t.texts, v.Text())
	}
}
