package idstrategy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/record"
)

func assign(t *testing.T, plugin connector.Plugin[connector.IDStrategy], config map[string]string, r record.Record) string {
	strategy, err := connector.New(plugin, config)
	require.NoError(t, err)
	var doc connector.Document
	require.NoError(t, strategy.AssignID(&r, &doc))
	return doc.ID.String()
}

func TestIDsAreTheJavaConnectors(t *testing.T) {
	for text, want := range map[string]string{
		"test":        "098f6bcd-4621-3373-8ade-4e832627b4f6",
		"hello":       "5d41402a-bc4b-3a76-b971-9d911017c592",
		"hello world": "5eb63bbb-e01e-3ed0-93cb-22bb8f5acdc3",
	} {
		require.Equal(t, want, assign(t, Key, nil, record.Record{Key: record.String(text)}))
		require.Equal(t, want, assign(t, Key, nil, record.Record{Key: record.Bytes([]byte(text))}))
		value := record.Struct([]record.Field{{Name: "id", Value: record.String(text)}})
		require.Equal(t, want, assign(t, Field, nil, record.Record{Value: value}))
	}
}

func TestAUUIDIsKeptOnlyOnRequest(t *testing.T) {
	const id, hash = "11111111-2222-4333-8444-555555555555", "11111111222243338444555555555555"
	keep := map[string]string{objectid.KeepUUID.Name: "true"}
	require.NotEqual(t, id, assign(t, Key, nil, record.Record{Key: record.String(id)}))
	require.Equal(t, id, assign(t, Key, keep, record.Record{Key: record.String(id)}))
	require.NotEqual(t, id, assign(t, Key, keep, record.Record{Key: record.String(hash)}))
}

func TestAPositionsIDNeverChanges(t *testing.T) {
	m := record.Message{Topic: "t", Partition: 1, Offset: 23, Timestamp: time.UnixMilli(456)}
	// Python: uuid.uuid3(uuid.UUID("6f0c1d52-8b7e-4c3a-9a41-5d2e7b90c8f3"), "t/1/23/456")
	require.Equal(t, "39396595-6464-3157-a0df-18b9abe7b4a1", assign(t, None, nil, record.Record{Origin: &m, Topic: "routed"}))
}

func TestAnObjectOfNullsIsNoID(t *testing.T) {
	object := func(v record.Value) record.Value {
		return record.Struct([]record.Field{{Name: "id", Value: v}, {Name: "region"}})
	}
	for _, hollow := range []record.Value{record.Struct(nil), object(record.Value{}), object(object(record.Value{}))} {
		r := &record.Record{Key: hollow, Value: object(hollow)}
		require.ErrorContains(t, byKey{}.AssignID(r, new(connector.Document)), "has no value to make an ID from")
		require.ErrorContains(t, byField{name: "id"}.AssignID(r, new(connector.Document)), "missing or null")
	}
	want := record.NameUUID([]byte(`{"id":5,"region":null}`)).String()
	require.Equal(t, want, assign(t, Key, nil, record.Record{Key: object(record.Int(5))}))
}
