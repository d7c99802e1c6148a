// Package objectid makes an object's ID from a record's key or field, and carries IDs through topics.
// Stored objects depend on these rules, so none may ever change.
package objectid

import (
	"strings"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/record"
)

// KeepUUID is the key of a plugin that calls [Of].
var KeepUUID = connector.Key{
	Name: "document.id.keep.uuid", Type: connector.Boolean, Default: "false", Affects: connector.OnIDs,
	Doc: "Whether a key or ID field that is already a UUID becomes the ID itself. By default it is hashed like any other, as the Java connector does.",
}

// Of returns the ID that a key or ID field stands for.
func Of(v record.Value, keepUUID bool) uuid.UUID {
	text := KeyText(v)
	if keepUUID {
		if id, ok := ParseUUID(text); ok {
			return id
		}
	}
	return record.NameUUID(record.String(text).Bytes())
}

// KeyText returns what a key's ID is made from: text and bytes as they are, and else the text form.
func KeyText(v record.Value) string {
	if v.Kind() == record.KindBytes {
		return v.Str()
	}
	return v.Text()
}

// ParseUUID takes only the form with dashes, as 32 hex digits may be any hash.
func ParseUUID(text string) (uuid.UUID, bool) {
	const canonicalLength = 36
	if len(text) != canonicalLength {
		return uuid.Nil, false
	}
	id, err := uuid.Parse(text)
	return id, err == nil
}

// Header holds the ID of a record that passes through a topic without a key.
const Header = "vecsink.id"

const idKeyStart, idKeyEnd = `{"vecsink.id":"`, `"}`

// Key returns the key under which an object that has only an ID, such as a later chunk,
// passes through a topic. It is JSON, so that it can be read as text or as JSON.
func Key(id uuid.UUID) string { return idKeyStart + id.String() + idKeyEnd }

// AssignFromKey gives the document the ID that the record's key or [Header] stands for,
// and reports whether it has either.
func AssignFromKey(r *record.Record, doc *connector.Document, keepUUID bool) bool {
	if r.Key.IsNull() {
		header, _ := record.LastHeader(r.Headers, Header)
		id, ok := ParseUUID(header.Str())
		if ok {
			doc.ID = id
		}
		return ok
	}
	text := KeyText(r.Key)
	if rest, ok := strings.CutPrefix(text, idKeyStart); ok {
		if id, ok := ParseUUID(strings.TrimSuffix(rest, idKeyEnd)); ok && text == Key(id) {
			doc.ID = id
			return true
		}
	}
	doc.ID, doc.Key = Of(record.String(text), keepUUID), r.Key
	return true
}
