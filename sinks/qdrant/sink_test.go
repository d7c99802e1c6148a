package qdrant_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/internal/sessiontest"
	"vecsink/test/qdranttest"
)

type (
	keys   = sessiontest.Keys
	object = map[string]any
	points = map[string]qdranttest.Point
)

var (
	kv      = sessiontest.KV
	records = keys{"document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true", "vector.strategy": "FieldVectorStrategy"}
)

// A pipe is a connector with the collection that it writes.
type pipe struct {
	*sessiontest.Connector
	t          *testing.T
	server     *qdranttest.Server
	collection string
}

func newPipe(t *testing.T, server *qdranttest.Server, extra ...keys) *pipe {
	t.Helper()
	p := &pipe{t: t, server: server, collection: fmt.Sprintf("test_%x", rand.Uint64())}
	server.Drop(t, p.collection)
	p.restart(extra...)
	return p
}

func (p *pipe) restart(extra ...keys) {
	p.t.Helper()
	// Under Dot, vectors are stored as they are.
	own := keys{"qdrant.collection.name": p.collection, "qdrant.distance": "dot"}
	p.Connector = sessiontest.Open(p.t, nil, append([]keys{p.server.Config(), own}, extra...)...)
}

func (p *pipe) points() points { return p.server.Points(p.t, p.collection) }

func (p *pipe) create(request *pb.CreateCollection) {
	request.CollectionName = p.collection
	require.NoError(p.t, p.server.CreateCollection(p.t.Context(), request))
}

func dense(size uint64) *pb.VectorParams {
	return &pb.VectorParams{Size: size, Distance: pb.Distance_Dot}
}

func idOf(key string) string { return record.NameUUID([]byte(key)).String() }

func TestAnyKeyIsAPointAndCanBeReadBack(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), records)
	want := points{}
	for range 2 {
		for key, stored := range map[string]string{"sku/77_a": "sku/77_a", "-5": "-5", "007": "007", "7": "7", "\xff": "/w=="} {
			p.Store(kv(key, `{"vector": [1]}`))
			want[idOf(key)] = qdranttest.Point{Payload: object{"kafka_key": stored}, Vectors: object{"": []float32{1}}}
		}
		require.Equal(t, want, p.points())
		p.restart(records)
	}
	p.Store(kv("7", `{"kafka_key": 7}`))
	require.ErrorContains(t, p.Refuse(kv("7", `{"kafka_key": "mine"}`)), "qdrant.key.field")
	p.restart(records, keys{"qdrant.key.field": ""})
	p.Store(kv("7", `{}`))
	require.Empty(t, p.points()[idOf("7")].Payload)
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), keys{"document.id.strategy": "FieldIdStrategy", "document.id.field.name": "n"})
	decimal := func(name string, scale int) string {
		return fmt.Sprintf(`{"field": %q, "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "%d"}}`, name, scale)
	}
	p.Store(kv("", `{"n": 9007199254740992, "f": 2.0, "tiny": 5e-324, "third": 0.30000000000000004}`), kv("", `{"n": 9007199254740993, "huge": 18446744073709551617}`),
		kv("", `{"schema": {"type": "struct", "fields": [`+decimal("n", 0)+`,`+decimal("price", 2)+`,`+decimal("fine", 20)+`]},
			"payload": {"n": 7, "price": "/2o=", "fine": "BWvHXi1jEAAB"}}`))
	got := p.points()
	require.Len(t, got, 3)
	require.Equal(t, object{"n": int64(9007199254740992), "f": 2.0, "tiny": 5e-324, "third": 0.30000000000000004}, got[idOf("9007199254740992")].Payload)
	require.Equal(t, object{"n": int64(9007199254740993), "huge": "18446744073709551617"}, got[idOf("9007199254740993")].Payload)
	require.Equal(t, object{"n": int64(7), "price": -1.5, "fine": "1.00000000000000000001"}, got[idOf("7")].Payload)
	require.ErrorContains(t, p.Refuse(kv("", `{"n": 1, "a": [{"b": 1e999}]}`)), `field "a[0].b"`)
	require.ErrorContains(t, p.Refuse(kv("", "{\"n\": 1, \"t\": \"\xff\"}")), "UTF-8")
}

func TestNestingIsStoredAsDeepAsQdrantReadsIt(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), records)
	nested := func(depth int) record.Message {
		return kv("k", `{"a":`+strings.Repeat(`{"a":`, depth)+`"end"`+strings.Repeat("}", depth+1))
	}
	p.Store(nested(30))
	stored, err := json.Marshal(object{"a": p.points()[idOf("k")].Payload["a"]})
	require.NoError(t, err)
	require.Equal(t, string(nested(30).Value), string(stored))
	require.ErrorContains(t, p.Refuse(nested(31)), "30 levels")
}

func TestAVectorOfAnotherLengthFailsAlone(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), records)
	bad, err := p.Try(kv("a", `{"vector":[1,0,0]}`), kv("b", `{"vector":[1,0]}`), kv("c", `{"vector":[0,1,0]}`))
	require.NoError(t, err)
	require.Len(t, bad, 1)
	require.Regexp(t, "has 2 dimensions, but those in .* have 3", bad[1])
	require.Len(t, p.points(), 2)
}

func TestVectorsAreAddedAsRecordsBringThem(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), records)
	p.Store(kv("none", `{}`), kv("plain", `{"vector": [1, 2]}`))
	named := keys{"vector.fields": "default:vector,title,parts"}
	p.restart(records, named, keys{"collection.auto.evolve": "false"})
	all := kv("all", `{"vector": [3, 4], "title": [5], "parts": [[1, 2], [3, 4]]}`)
	require.ErrorContains(t, p.Refuse(all), "collection.auto.evolve")
	p.restart(records, named)
	p.Store(all, kv("row", `{"parts": [5, 6]}`))
	got := p.points()
	require.Empty(t, got[idOf("none")].Vectors)
	require.Equal(t, object{"": []float32{1, 2}}, got[idOf("plain")].Vectors)
	require.Equal(t, object{"": []float32{3, 4}, "title": []float32{5}, "parts": [][]float32{{1, 2}, {3, 4}}}, got[idOf("all")].Vectors)
	require.Equal(t, object{"parts": [][]float32{{5, 6}}}, got[idOf("row")].Vectors)
	require.ErrorContains(t, p.Refuse(kv("k", `{"title": [[1], [2]]}`)), "another kind")
}

func TestAnUnnamedVectorGoesOnlyIntoAnOnlyOne(t *testing.T) {
	server := qdranttest.Start(t)
	p := newPipe(t, server, records)
	p.create(&pb.CreateCollection{VectorsConfig: pb.NewVectorsConfigMap(map[string]*pb.VectorParams{"text": {Size: 2, Distance: pb.Distance_Dot, Datatype: pb.Datatype_Uint8.Enum()}})})
	p.Store(kv("k", `{"vector": [1, 255]}`))
	require.Equal(t, object{"text": []float32{1, 255}}, p.points()[idOf("k")].Vectors)
	require.ErrorContains(t, p.Refuse(kv("k", `{"vector": [1, 0.5]}`)), "0 to 255")

	p = newPipe(t, server, records)
	p.create(&pb.CreateCollection{VectorsConfig: pb.NewVectorsConfigMap(map[string]*pb.VectorParams{"a": dense(1), "b": dense(1)})})
	require.ErrorContains(t, p.Refuse(kv("k", `{"vector": [1]}`)), "(it has: a, b)")
}

func TestAChangedCollectionIsReadAgainAndADeletedOneFailsTheTask(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), records)
	p.Store(kv("a", `{"vector": [1]}`))
	replace := func(vectors *pb.VectorsConfig) {
		require.NoError(t, p.server.DeleteCollection(t.Context(), p.collection))
		p.create(&pb.CreateCollection{VectorsConfig: vectors})
	}
	replace(pb.NewVectorsConfigMap(map[string]*pb.VectorParams{"renamed": dense(1)}))
	p.Store(kv("a", `{"vector": [2]}`))
	require.Equal(t, object{"renamed": []float32{2}}, p.points()[idOf("a")].Vectors)

	replace(pb.NewVectorsConfigMap(map[string]*pb.VectorParams{"renamed": dense(2)}))
	bad, err := p.Try(kv("a", `{"vector": [3]}`), kv("b", `{}`))
	require.NoError(t, err)
	require.ErrorIs(t, bad[0], connector.ErrDimensions)
	require.Len(t, p.points(), 1)

	require.NoError(t, p.server.DeleteCollection(t.Context(), p.collection))
	for _, value := range []string{`{}`, ""} {
		require.ErrorContains(t, p.Fail(connector.Fatal, kv("a", value)), "was dropped while the task ran")
	}
}

func TestStrictModeIsKeptToAndAFullCollectionIsWaitedFor(t *testing.T) {
	server := qdranttest.Start(t)
	p := newPipe(t, server, records)
	p.create(&pb.CreateCollection{VectorsConfig: pb.NewVectorsConfig(dense(1)), StrictModeConfig: &pb.StrictModeConfig{
		Enabled: new(true), UpsertMaxBatchsize: new(uint64(2)), MaxTimeout: new(uint32(60)), MaxQueryLimit: new(uint32(2)),
	}})
	p.Store(kv("a", `{}`), kv("b", `{}`), kv("c", `{}`), kv("d", `{}`), kv("e", `{}`), kv("f", ""))
	scanned := 0
	require.NoError(t, p.Sink().(connector.Scanner).Scan(t.Context(), p.collection, "", func(page []connector.Object) error {
		scanned += len(page)
		return nil
	}))
	require.Equal(t, 5, scanned)

	p = newPipe(t, server, records)
	p.create(&pb.CreateCollection{VectorsConfig: pb.NewVectorsConfig(dense(1)), StrictModeConfig: &pb.StrictModeConfig{Enabled: new(true), MaxPointsCount: new(uint64(1))}})
	var err error
	for i := 0; err == nil && i < 200; i++ { // Qdrant counts only now and then
		var bad map[int]error
		bad, err = p.Try(kv(fmt.Sprint(i), `{"vector": [1]}`))
		require.Empty(t, bad)
	}
	require.ErrorContains(t, err, "Max points count")
	require.Equal(t, connector.Transient, connector.ClassOf(err, connector.Transient))
}

func TestFiltersReadTheirValueAsThePayloadHasIt(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), records, keys{"qdrant.distance": "Euclid"})
	p.Store(
		kv("a", `{"vector": [1], "n": 9007199254740992, "zip": "7", "f": 2.0, "at": "2024-01-01T00:00:00Z", "o": {"x y": 1}}`),
		kv("b", `{"vector": [3], "n": 9007199254740993, "zip": "007", "f": 2.5, "at": "2024-06-01T12:00:00Z", "o.x y": 1}`),
	)
	search := func(filters ...connector.Filter) (found []string, err error) {
		hits, err := p.Sink().(connector.Searcher).Search(t.Context(), connector.Query{Collection: p.collection, Vector: connector.Vector{Dense: []float32{0}}, Limit: 5, Filters: filters})
		for _, hit := range hits {
			key, _ := record.Struct(hit.Fields).Get("kafka_key")
			found = append(found, fmt.Sprint(key, " ", hit.Score))
		}
		return found, err
	}
	where := func(text string) connector.Filter {
		parts := strings.Split(text, "|")
		return connector.Filter{Field: parts[0], Operator: connector.Operator(parts[1]), Value: record.String(parts[2])}
	}
	const a, b = "a -1", "b -3"
	for filter, want := range map[string][]string{
		"n|=|9007199254740993": {b}, "zip|=|7": {a}, "zip|=|007": {b}, "f|=|2": {a}, "f|>|2": {b}, "at|<|2024-03-01": {a}, "o.x y|=|1": {a, b},
	} {
		found, err := search(where(filter))
		require.NoError(t, err)
		require.Equal(t, want, found, filter)
	}
	for _, filter := range []string{"zip|<|abc", `a"b|=|1`} {
		_, err := search(where(filter))
		require.Equal(t, connector.BadRecord, connector.ClassOf(err, connector.Transient), filter)
	}
}

// Strict mode, as in Qdrant Cloud, refuses a condition that no index serves.
func TestAnIndexSaysWhatAFilterMeans(t *testing.T) {
	p := newPipe(t, qdranttest.Start(t), records)
	p.create(&pb.CreateCollection{VectorsConfig: pb.NewVectorsConfig(dense(1)), StrictModeConfig: &pb.StrictModeConfig{Enabled: new(true), UnindexedFilteringRetrieve: new(false)}})
	p.Store(
		kv("a", `{"vector": [1], "word": "1", "o": {"whole": 1}, "real": 1.0, "flag": true}`),
		kv("b", `{"vector": [1], "word": 1, "o": {"whole": "1"}, "real": "1", "flag": 1}`),
	)
	for field, kind := range map[string]pb.FieldType{
		"word": pb.FieldType_FieldTypeKeyword, "o.whole": pb.FieldType_FieldTypeInteger, "real": pb.FieldType_FieldTypeFloat, "flag": pb.FieldType_FieldTypeBool,
	} {
		_, err := p.server.CreateFieldIndex(t.Context(), &pb.CreateFieldIndexCollection{CollectionName: p.collection, FieldName: field, FieldType: &kind, Wait: new(true)})
		require.NoError(t, err)
		hits, err := p.Sink().(connector.Searcher).Search(t.Context(), connector.Query{
			Collection: p.collection, Vector: connector.Vector{Dense: []float32{1}}, Limit: 5,
			Filters: []connector.Filter{{Field: field, Operator: connector.Equal, Value: record.String("1")}},
		})
		require.NoError(t, err, field)
		require.Len(t, hits, 1, field)
		require.Equal(t, idOf("a"), hits[0].ID, field)
	}
}

func TestValidation(t *testing.T) {
	for want, config := range map[string]keys{
		"qdrant.grpc.url: use an address":       {"qdrant.grpc.url": "localhost:6334"},
		"qdrant.grpc.url: give only":            {"qdrant.grpc.url": "http://user:secret@localhost:6334"},
		"does not start with https":             {"qdrant.ssl.truststore.certificates": "x"},
		"qdrant.api.key: an API key":            {"qdrant.api.key": "a\nsecret"},
		"qdrant.collection.name: \"a/b\"":       {"qdrant.collection.name": "a/b"},
		"collection.mapping: \"a:input\"":       {"collection.mapping": "a:${topic}"},
		"set only one of":                       {"qdrant.collection.name": "a", "collection.mapping": "b"},
		"a point names its own collection":      {"qdrant.message.format": "point", "collection.mapping": "b"},
		"a point has its own ID":                {"qdrant.message.format": "point", "document.id.strategy": "KafkaIdStrategy"},
		"tenant.field: Qdrant keeps no tenants": {"tenant.field": "org"},
		"deletes need":                          {"qdrant.message.format": "record", "delete.enabled": "true"},
	} {
		_, err := sessiontest.Compile(keys{"connector.class": "QdrantSinkConnector"}, config)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}
