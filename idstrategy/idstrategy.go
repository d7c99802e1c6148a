// Package idstrategy decides which object of the store a record is.
// Stored objects depend on these IDs, so no rule here may ever change.
package idstrategy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/record"
)

const (
	javaPackage  = "io.weaviate.connector.idstrategy."
	fieldNameKey = "document.id.field.name"
)

// None makes every record an object of its own.
var None = connector.Plugin[connector.IDStrategy]{
	Class: javaPackage + "NoIdStrategy",
	Doc:   "Every record is a new object. Its ID comes from its topic, partition, offset and timestamp, so a replay adds no duplicates.",
	New:   func(connector.Config) (connector.IDStrategy, error) { return byPosition{}, nil },
}

// Key makes records with one key one object.
var Key = connector.Plugin[connector.IDStrategy]{
	Class: javaPackage + "KafkaIdStrategy",
	Doc:   "The ID comes from the record's key.",
	Keys:  []connector.Key{objectid.KeepUUID},
	New: func(config connector.Config) (connector.IDStrategy, error) {
		return byKey{keepUUID: config.Bool(objectid.KeepUUID.Name)}, nil
	},
}

// Field makes records with one value in a field one object.
var Field = connector.Plugin[connector.IDStrategy]{
	Class: javaPackage + "FieldIdStrategy",
	Doc:   "The ID comes from a field of the record's value.",
	Keys: []connector.Key{
		{Name: fieldNameKey, Type: connector.String, Default: "id", Doc: "The field that holds the ID. Dots lead into nested objects."},
		objectid.KeepUUID,
	},
	New: func(config connector.Config) (connector.IDStrategy, error) {
		return byField{name: config.String(fieldNameKey), keepUUID: config.Bool(objectid.KeepUUID.Name)}, nil
	},
}

type byPosition struct{}

var positionNamespace = uuid.MustParse("6f0c1d52-8b7e-4c3a-9a41-5d2e7b90c8f3")

func (byPosition) AssignID(r *record.Record, doc *connector.Document) error {
	m := r.Origin
	var buf [128]byte
	text := append(append(buf[:0], positionNamespace[:]...), m.Topic...)
	for _, n := range []int64{int64(m.Partition), m.Offset, m.Timestamp.UnixMilli()} {
		text = strconv.AppendInt(append(text, '/'), n, 10)
	}
	doc.ID, doc.Positional = record.NameUUID(text), true
	return nil
}

func (byPosition) IdentifiesTombstones() bool { return false }

type byKey struct{ keepUUID bool }

func (s byKey) AssignID(r *record.Record, doc *connector.Document) error {
	if hasOnlyNulls(r.Key) {
		return fmt.Errorf("the key %s has no value to make an ID from; if ValueToKey made it, check that transform's fields", r.Key.Text())
	}
	if !objectid.AssignFromKey(r, doc, s.keepUUID) {
		return errors.New("the record has no key to make its ID from; give it one, or use another document.id.strategy")
	}
	return nil
}

func (byKey) IdentifiesTombstones() bool { return true }

type byField struct {
	name     string
	keepUUID bool
}

func (s byField) AssignID(r *record.Record, doc *connector.Document) error {
	v, _ := r.Value.Lookup(s.name)
	if v.IsNull() || hasOnlyNulls(v) {
		return record.InField(s.name, errors.New("the ID is missing or null; check "+fieldNameKey))
	}
	doc.ID, doc.Key, doc.IDField = objectid.Of(v, s.keepUUID), v, s.name
	return nil
}

// IDField returns the field that holds the ID.
func (s byField) IDField() string { return s.name }

func (byField) IdentifiesTombstones() bool { return false }

// hasOnlyNulls reports whether v is an object of nothing but nulls. As an ID it would make
// all records that lack one overwrite each other.
func hasOnlyNulls(v record.Value) bool {
	return v.Kind() == record.KindStruct &&
		!slices.ContainsFunc(v.Fields(), func(f record.Field) bool { return !f.Value.IsNull() && !hasOnlyNulls(f.Value) })
}
