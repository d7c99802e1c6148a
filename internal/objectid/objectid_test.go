package objectid_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/record"
)

// Stored topics hold these keys and headers.
func TestAnIDPassesThroughATopic(t *testing.T) {
	id := uuid.MustParse("5c56c793-69f3-4fbf-87e6-c4bf54c28c26")
	const key = `{"vecsink.id":"5c56c793-69f3-4fbf-87e6-c4bf54c28c26"}`
	require.Equal(t, key, objectid.Key(id))
	headers := []record.Header{{Key: "vecsink.id", Value: record.Bytes([]byte(id.String()))}}
	assign := func(r record.Record) (doc connector.Document) {
		require.True(t, objectid.AssignFromKey(&r, &doc, false))
		return doc
	}
	for _, r := range []record.Record{
		{Key: record.String(key)},
		{Key: record.Bytes([]byte(key))},
		{Key: record.Struct([]record.Field{{Name: "vecsink.id", Value: record.String(id.String())}})},
		{Headers: headers},
	} {
		require.Equal(t, connector.Document{ID: id}, assign(r))
	}
	for _, other := range []string{"k", id.String(), key + " ", strings.TrimSuffix(key, `"}`), strings.Replace(key, "5c", "5C", 1)} {
		require.Equal(t, record.NameUUID([]byte(other)), assign(record.Record{Key: record.String(other), Headers: headers}).ID, other)
	}
	require.False(t, objectid.AssignFromKey(&record.Record{}, new(connector.Document), false))
}
