package elasticsearch

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/record"
)

// Stored data depends on these rules, so they may never change. Index names and IDs are the same as the Java
// connectors', for every input that those accept.

const (
	maxIndexName = 255
	maxID        = 512
)

func (f flavor) indexName(collection string) (string, error) {
	name, dropped := strings.ToLower(collection), "-_"
	name = name[:min(len(name), maxIndexName)]
	if f.openSearch {
		name = strings.ReplaceAll(name, ":", "_")
		dropped = "-_+"
	}
	if name != "" && strings.Contains(dropped, name[:1]) {
		name = name[1:]
	}
	if name == "." || name == ".." {
		name = strings.Repeat("dot", len(name))
	}
	// In a path, some of these would stand for other indexes.
	if name == "" || strings.ContainsAny(name[:1], "-_+") || strings.ContainsAny(name, `\/*?"<>| ,#:`) || strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return "", fmt.Errorf(`%q gives no index name, which does not start with -, _ or + and has no space and none of \/*?"<>|,#:; change collection.mapping`, collection)
	}
	return name, nil
}

// fieldName renames a field, such as MongoDB's _id, whose name the server reserves.
func fieldName(field string) string {
	switch field {
	case "_id", "_index", "_type", "_source", "_routing", "_version", "_seq_no", "_primary_term", "_field_names", "_ignored", "_tier", "_nested_path":
		return field + "_"
	default:
		return field
	}
}

// Map applies key.ignore and behavior.on.null.values.
func (s *sink) Map(doc *connector.Document) error {
	r := doc.Record
	switch {
	case doc.Delete && s.nulls == "fail":
		return s.invalid.Mark(fmt.Errorf("the record is a tombstone; set %s to delete or ignore", nullsKey))
	case doc.Delete && s.nulls == "ignore":
		return connector.Dropped.Mark(fmt.Errorf("the record is a tombstone, and %s is ignore", nullsKey))
	case !s.ownIDs:
	case s.keyless.has(r.Topic):
		doc.Name = fmt.Sprintf("%s+%d+%d", r.Topic, r.Origin.Partition, r.Origin.Offset)
		doc.ID = record.NameUUID([]byte(doc.Name))
		doc.Positional = true
	case !r.Key.IsNull() || objectid.AssignFromKey(r, doc, false):
	case doc.Delete:
		return connector.Dropped.Mark(errors.New("the tombstone has no key, so it names no document"))
	default:
		return s.invalid.Mark(fmt.Errorf("the record has no key to be its ID; give it one, or set %s=true", keyIgnoreKey))
	}
	return nil
}

// assignName makes the record's key the document's ID. A document without a key keeps its UUID.
func assignName(doc *connector.Document) error {
	if doc.Name == "" && !doc.Key.IsNull() {
		doc.Name = objectid.KeyText(doc.Key)
		if doc.Name == "" {
			return errors.New("the key is empty, and a document's ID cannot be")
		}
	}
	if len(doc.Name) > maxID || !utf8.ValidString(doc.Name) {
		return fmt.Errorf("the key of %d bytes cannot be an ID, which is text of at most %d; check key.converter, or take the ID from a field", len(doc.Name), maxID)
	}
	return nil
}
