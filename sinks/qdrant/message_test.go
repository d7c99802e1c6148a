package qdrant_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/compare"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/sinks/qdrant"
	"vecsink/test/qdranttest"
)

// point returns a message for Qdrant's own connector, with these members after its collection.
func (p *pipe) point(members string) record.Message {
	return kv("", fmt.Sprintf(`{"collection_name": %q, %s}`, p.collection, members))
}

func TestTheMessagesOfQdrantsOwnConnector(t *testing.T) {
	const id, nilID = "5c56c793-69f3-4fbf-87e6-c4bf54c28c26", "00000000-0000-0000-0000-000000000000"
	p := newPipe(t, qdranttest.Start(t), keys{"qdrant.collection.name": ""})
	mixed := p.point(`"id": "5C56C793-69F3-4FBF-87E6-C4BF54C28C26", "payload": null,
		"vector": {"a": [1, 2], "s": {"indices": [4294967295, 3], "values": [0.5, 2]}, "m": [[1], [2]], "unset": null}`)
	p.Store(mixed, p.point(`"id": 0, "payload": {"whole": 2.0, "big": 9007199254740993, "tags": ["x", null]}`),
		p.point(`"id": 18446744073709551615, "vector": {"a": [3, 4]}`), p.point(`"id": "`+nilID+`"`))
	require.Equal(t, points{
		id:                     {Payload: object{}, Vectors: object{"a": []float32{1, 2}, "s": map[uint32]float32{3: 2, 4294967295: 0.5}, "m": [][]float32{{1}, {2}}}},
		"0":                    {Payload: object{"whole": int64(2), "big": int64(9007199254740993), "tags": []any{"x", nil}}, Vectors: object{}},
		"18446744073709551615": {Payload: object{}, Vectors: object{"a": []float32{3, 4}}},
		nilID:                  {Payload: object{}, Vectors: object{}},
	}, p.points())

	results, err := p.Documents(t.Context(), []record.Message{mixed})
	require.NoError(t, err)
	stored, err := p.Sink().(connector.Reader).Read(t.Context(), []*connector.Document{results[0].Doc})
	require.NoError(t, err)
	sent := &connector.Object{Vectors: results[0].Doc.Vectors}
	require.True(t, compare.SameVectors(stored[0].Vectors, sent.Vectors))
	sent.Vectors[1].Sparse.Indices[0]++
	require.False(t, compare.SameVectors(stored[0].Vectors, sent.Vectors))

	tombstone := func(id string) record.Message {
		return kv(fmt.Sprintf(`{"collection_name": %q, "id": %s}`, p.collection, id), "")
	}
	p.Store(tombstone("0"), tombstone(`"`+nilID+`"`), tombstone("12"))
	p.restart(keys{"key.converter": "JsonConverter"})
	p.Store(kv(`{"id": "`+id+`"}`, ""), kv("", `{"collection_name": "overruled", "id": 1, "vector": {"b": [1], "t": {"indices": [1], "values": [1]}}}`))
	require.Len(t, p.points(), 2)
	require.Equal(t, object{"b": []float32{1}, "t": map[uint32]float32{1: 1}}, p.points()["1"].Vectors)
}

func TestAnUnnamedMultiVector(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t))
	p.Store(p.point(`"id": 1, "vector": [[1, 2], [3, 4]]`))
	require.Equal(t, object{"": [][]float32{{1, 2}, {3, 4}}}, p.points()["1"].Vectors)
}

func TestAMalformedPointIsABadRecordAndCreatesNothing(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), keys{"qdrant.collection.name": ""})
	for members, want := range map[string]string{
		`"vector": [1]`:                     `field "id": null is neither`,
		`"id": -1`:                          "neither a UUID nor",
		`"id": "7"`:                         "neither a UUID nor",
		`"id": 1.5`:                         "neither a UUID nor",
		`"id": 18446744073709551616`:        "neither a UUID nor",
		`"id": 1, "payload": [1]`:           "not an object",
		`"id": 1, "vector": []`:             "is empty",
		`"id": 1, "vector": "text"`:         "not a list of numbers",
		`"id": 1, "vector": [1e99]`:         "finite",
		`"id": 1, "vector": [[1], [1, 2]]`:  `field "vector[1]"`,
		`"id": 1, "vector": {"a/b": [1]}`:   "not a vector's name",
		`"id": 1, "collection_name": "a/b"`: "not a collection's name",
		`"id": 1, "collection_name": 5`:     "not a collection's name",

		`"id": 1, "vector": {"s": {"indices": [1], "values": [1, 2]}}`:       "as many numbers",
		`"id": 1, "vector": {"s": {"indices": [1, 1], "values": [1, 2]}}`:    "listed twice",
		`"id": 1, "vector": {"s": {"indices": [4294967296], "values": [1]}}`: `field "vector.s.indices[0]"`,
		`"id": 1, "vector": {"": {"indices": [1], "values": [1]}}`:           "needs a name",
	} {
		require.ErrorContains(t, p.Refuse(p.point(members)), want, members)
	}
	require.ErrorContains(t, p.Refuse(kv("7", "")), "a point's tombstone has a key such as")
	require.ErrorContains(t, p.Refuse(kv(`{"id": 7}`, "")), "collection_name")
	exists, err := p.server.CollectionExists(t.Context(), p.collection)
	require.NoError(t, err)
	require.False(t, exists)
}

func TestTheConfigAloneSaysWhatIsAPoint(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t))
	lookalike := kv("k", `{"collection_name": "spring", "id": 1, "vector": [1], "title": "Lamp"}`)
	for _, ordinary := range []record.Message{lookalike, kv("k", `{"id": 1, "vector": [1]}`)} {
		require.ErrorContains(t, p.Refuse(ordinary), "qdrant.message.format=record")
	}
	p.restart(keys{"qdrant.message.format": "point"})
	p.Store(lookalike)
	p.restart(records)
	p.Store(kv("k", `{"collection_name": "spring", "id": 1, "vector": [2], "payload": {}}`))
	require.Equal(t, points{
		"1":       {Payload: object{}, Vectors: object{"": []float32{1}}},
		idOf("k"): {Payload: object{"collection_name": "spring", "id": int64(1), "payload": object{}, "kafka_key": "k"}, Vectors: object{"": []float32{2}}},
	}, p.points())
}

func FuzzMap(f *testing.F) {
	f.Add([]byte(`{"id": 1}`), []byte(`{"collection_name": "c", "id": 1, "vector": {"s": {"indices": [2, 1], "values": [1, 2]}, "m": [[1]]}, "payload": {}}`))
	f.Add([]byte(`{"collection_name": "c", "id": "5c56c793-69f3-4fbf-87e6-c4bf54c28c26"}`), []byte(`null`))
	sink, err := connector.New(qdrant.Sink, nil)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, key, value []byte) {
		v, err := new(jsonvalue.Decoder).Decode(value)
		doc := connector.Document{Record: &record.Record{Key: record.Bytes(key)}, Fields: v.Fields(), Delete: v.IsNull()}
		if err != nil || sink.(connector.Mapper).Map(&doc) != nil {
			return
		}
		require.NotZero(t, doc.ID)
		require.NotEmpty(t, doc.Name)
		for _, vector := range doc.Vectors {
			require.Positive(t, vector.Dimensions())
			if vector.Sparse != nil {
				require.IsIncreasing(t, vector.Sparse.Indices)
			}
		}
	})
}
