//go:build full

package elasticsearch_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/record"
	"vecsink/sinks/internal/sessiontest"
)

// An index is one that does not exist yet.
type index struct {
	target
	t    *testing.T
	name string
}

func onNewIndexes(t *testing.T, test func(*testing.T, index)) {
	onBothServers(t, func(t *testing.T, server target) {
		x := index{server, t, fmt.Sprintf("vecsink_test_%x", rand.Uint64())}
		server.dropLater(t, x.name)
		test(t, x)
	})
}

func (x index) config() keys {
	return keys{"connector.class": x.plugin.Class, "connection.url": x.URL, "collection.mapping": x.name}
}

func (x index) open(extra keys) *sessiontest.Connector {
	return sessiontest.Open(x.t, nil, x.config(), extra)
}

// sources returns each document's JSON, by its ID.
func (x index) sources() map[string]string {
	x.Do(x.t, http.MethodPost, "/"+x.name+"/_refresh", "")
	var reply struct {
		Hits struct {
			Hits []struct {
				ID     string          `json:"_id"`
				Source json.RawMessage `json:"_source"`
			}
		}
	}
	require.NoError(x.t, json.Unmarshal([]byte(x.Do(x.t, http.MethodGet, "/"+x.name+"/_search", "")), &reply))
	sources := map[string]string{}
	for _, hit := range reply.Hits.Hits {
		sources[hit.ID] = string(hit.Source)
	}
	return sources
}

func TestFullIDsAreThoseOfTheJavaConnectors(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		c := x.open(keys{"behavior.on.null.values": "delete"})
		c.Store(kv("sku/77 a", `{"_id":9007199254740993}`), kv("gone", `{}`))
		c.Store(kv("gone", ""), kv("never there", ""))
		require.ErrorContains(t, c.Refuse(kv("", `{}`)), "key.ignore")
		x.open(keys{"key.ignore": "true"}).Store(kv("k", `{"n":1}`), kv("k", `{"n":2}`))
		x.open(keys{"document.id.strategy": "FieldIdStrategy"}).Store(kv("", `{"id":7}`))
		require.ErrorContains(t, x.open(keys{"behavior.on.null.values": "fail"}).Refuse(kv("7", "")), "tombstone")
		x.open(keys{"behavior.on.null.values": "ignore"}).Store(kv("7", ""))
		require.Equal(t, map[string]string{"sku/77 a": `{"_id_":9007199254740993}`, "input+0+0": `{"n":1}`, "input+0+1": `{"n":2}`, "7": `{"id":7}`}, x.sources())
	})
}

func TestFullOffsetsAreNotVersions(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		x.Do(t, http.MethodPut, "/"+x.name+"/_doc/k1?version_type=external&version=900", `{"v":"old"}`) // as a Java connector left it
		c := x.open(keys{"delete.enabled": "true"})
		c.Store(kv("k1", `{"v":"new"}`))
		require.Equal(t, map[string]string{"k1": `{"v":"new"}`}, x.sources())
		c.Store(kv("k1", ""))
		require.Empty(t, x.sources())
	})
}

func TestFullAVersionHeaderSkipsAndCountsOlderChanges(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		host := connector.NewHost()
		p := configparser.New(keys{"connection.url": x.URL, "external.version.header": "rev"})
		p.Host = host
		sink, _ := configparser.Build(p, []connector.Plugin[connector.Sink]{x.plugin}, "class", x.plugin.Class, "")
		require.NoError(t, sink.Open(t.Context()))
		defer sink.Close()
		var docs []*connector.Document
		for _, rev := range []record.Value{record.String("5"), record.String("5"), record.String("4")} {
			doc := &connector.Document{
				Collection: x.name, Key: record.String("k"), Fields: []record.Field{{Name: "rev", Value: rev}},
				Record: &record.Record{Headers: []record.Header{{Key: "rev", Value: rev}}},
			}
			require.NoError(t, sink.(connector.Preparer).Prepare(t.Context(), doc))
			docs = append(docs, doc)
		}
		failed, err := sink.Write(t.Context(), docs)
		require.NoError(t, err)
		require.Len(t, failed, 1)
		require.Equal(t, connector.Dropped, connector.ClassOf(failed[2], connector.Transient))
		require.EqualValues(t, 1, host.Meters.Counter("version_conflicts").Load())
		require.Equal(t, map[string]string{"k": `{"rev":"5"}`}, x.sources())
	})
}

func TestFullUpsertsMergeEveryRecord(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		x.open(keys{"write.method": "UPSERT", "index.write.method": "upsert"}).Store(kv("k", `{"a":1,"m":{"x":1}}`), kv("k", `{"b":2,"m":{"y":2}}`))
		require.JSONEq(t, `{"a":1,"b":2,"m":{"x":1,"y":2}}`, x.sources()["k"])
	})
}

func TestFullAnExistingIndexKeepsItsMapping(t *testing.T) {
	onNewIndexes(t, func(t *testing.T, x index) {
		x.Do(t, http.MethodPut, "/"+x.name, `{"aliases": {"`+x.name+`_alias": {}}, "mappings": {"properties": {"qty": {"type": "integer"}, "at": {"type": "long"}}}}`)
		c := x.open(keys{"collection.mapping": x.name + "_alias", "vector.strategy": "FieldVectorStrategy", "optional.fields": "vector"})
		bad, err := c.Try(kv("a", `{"qty":1,"vector":[3,4]}`), kv("b", `{"qty":{"x":1}}`), record.Message{Key: []byte{}, Value: []byte(`{}`)}, kv("c", `{"":1}`),
			kv("d", `{"schema":{"type":"struct","fields":[{"field":"at","type":"int64","name":"io.debezium.time.MicroTimestamp"}]},"payload":{"at":1700000000123456}}`),
			kv("e", `{"a.b":1,"parts":[{"n":"x"},{"m":true}]}`))
		require.NoError(t, err)
		require.Len(t, bad, 3)
		require.ErrorContains(t, bad[1], "qty")
		require.ErrorContains(t, bad[2], "empty")
		require.Error(t, bad[3])
		require.Equal(t, `{"at":1700000000123456}`, x.sources()["d"])
		require.Contains(t, x.Do(t, http.MethodGet, "/"+x.name+"/_count?q=parts.n.keyword:x", ""), `"count":1`)

		sink, err := connector.New(x.plugin, x.config())
		require.NoError(t, err)
		require.NoError(t, sink.Open(t.Context()))
		defer sink.Close()
		for id, q := range map[string]connector.Query{"a": {Vector: connector.Vector{Dense: []float32{1, 0}}}, "e": {Text: "x"}} {
			q.Collection, q.Limit = x.name, 5
			hits, err := sink.(connector.Searcher).Search(t.Context(), q)
			require.NoError(t, err)
			require.Len(t, hits, 1)
			require.Equal(t, id, hits[0].ID)
		}

		x.Do(t, http.MethodPut, "/"+x.name+"/_settings", `{"index.blocks.write": true}`)
		doc := &connector.Document{Collection: x.name, Key: record.String("f")}
		require.NoError(t, sink.(connector.Preparer).Prepare(t.Context(), doc))
		failed, err := sink.Write(t.Context(), []*connector.Document{doc})
		require.NoError(t, err)
		require.ErrorContains(t, failed[0], "block")
		require.Equal(t, connector.Transient, connector.ClassOf(failed[0], connector.Transient))
	})
}
