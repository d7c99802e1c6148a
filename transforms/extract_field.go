package transforms

import (
	"errors"

	"vecsink/connector"
	"vecsink/record"
)

const (
	fieldKey  = "field"
	fieldsKey = "fields"
)

var extractField = partClass{
	name: "ExtractField",
	doc:  "Replaces the %s by one of its fields.",
	keys: []connector.Key{
		{Name: fieldKey, Type: connector.String, Required: true, Doc: "The field to keep. A missing one gives null, or is a bad record where there is a schema or the null would delete."},
		syntaxKey, nullDefaultKey,
	},
	reads:     []string{fieldKey},
	newEditor: func(config connector.Config) (editor, error) { return newExtractor(config, false) },
	// A null value is a tombstone, so a misspelt field would delete every object.
	newValueEditor: func(config connector.Config) (editor, error) { return newExtractor(config, config.Host.Deletes) },
}

var errWouldDelete = errors.New("the record has no such field, and would become a delete; correct the name, or send the field as null to delete")

func newExtractor(config connector.Config, mustExist bool) (editor, error) {
	field, err := parsePath(config, fieldKey, config.String(fieldKey))
	nulls := nullPolicyOf(config)
	return wholeUpdate(func(v record.Value) (record.Value, error) {
		extracted, err := field.get(v)
		if err == nil && mustExist && extracted.IsNull() && isMissing(field, v) {
			err = field.fault(errWouldDelete)
		}
		return nulls.of(extracted), err
	}), err
}

// isMissing is false for a path that ends at a null, or leads through one.
func isMissing(p path, v record.Value) bool {
	for _, step := range p {
		inner, found := v.Get(step)
		if !found || inner.IsNull() {
			return !found
		}
		v = inner
	}
	return false
}
