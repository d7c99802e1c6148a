package transforms

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"vecsink/connector"
	"vecsink/record"
)

var valueToKey = plugin{
	Class: javaPackage + "ValueToKey",
	Doc:   "Replaces the key by an object of some of the value's fields. A tombstone needs the deleted row that `ExtractNewRecordState` leaves it.",
	Keys: []connector.Key{
		{Name: fieldsKey, Type: connector.List, Required: true, Check: notEmpty, Doc: "The fields of the new key. A nested one goes by its last name."},
		syntaxKey, nullDefaultKey,
	},
	New: func(config connector.Config) (connector.Transform, error) {
		fields, err := parsePaths(config, fieldsKey)
		if err != nil {
			return nil, err
		}
		for i, field := range fields {
			if slices.ContainsFunc(fields[:i], func(earlier path) bool { return earlier.last() == field.last() }) {
				return nil, connector.Faultf(fieldsKey, "two fields of the key would be named %q", field.last())
			}
		}
		return &keyMaker{fields, nullPolicyOf(config), dottedIn(config, fieldsKey)}, nil
	},
}

var (
	errTombstoneKey = errors.New("a tombstone has no value for ValueToKey to read, so the ID of the object to delete is unknowable; " +
		"key the topic by these fields, or drop tombstones first with Filter and RecordIsTombstone")
	errDeletedRowKey = errors.New("the deleted row does not give it, so the ID of the object to delete is unknowable; " +
		"have the database log whole rows, as with REPLICA IDENTITY FULL")
)

type keyMaker struct {
	fields []path
	nulls  nullPolicy
	dotted dottedNames
}

func (*keyMaker) Rekeys() bool { return true }

func (k *keyMaker) Apply(_ context.Context, r *record.Record) (bool, error) {
	row, deleted := r.Value, r.Value.IsNull()
	if deleted {
		row = r.Before
		if row.IsNull() {
			return false, fmt.Errorf("fields %q: %w", k.fields, errTombstoneKey)
		}
	}
	if err := k.dotted.check(row); err != nil {
		return false, err
	}
	key := make([]record.Field, len(k.fields))
	for i, field := range k.fields {
		v, err := field.get(row)
		switch {
		case deleted && v.IsNull():
			return false, field.fault(errDeletedRowKey)
		case err != nil:
			return false, err
		}
		key[i] = record.Field{Name: field.last(), Value: k.nulls.of(v.Clone())}
	}
	r.Key = structLike(row, key)
	return true, nil
}
