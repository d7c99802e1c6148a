package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

var unwrapped = keys{"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState"}

// change is a Debezium event in the JSON converter's envelope.
func change(key, op, before, after string) testenv.Message {
	const row = `"type": "struct", "optional": true, "name": "db.shop.items.Value", "fields": [
		{"field": "id", "type": "int32"}, {"field": "org", "type": "string", "optional": true},
		{"field": "body", "type": "string", "optional": true}, {"field": "views", "type": "int64", "optional": true},
		{"field": "vector", "type": "string", "optional": true}]`
	return kv(key, fmt.Sprintf(`{"schema": {"type": "struct", "name": "db.shop.items.Envelope", "fields": [
		{"field": "before", %[1]s}, {"field": "after", %[1]s}, {"field": "op", "type": "string"},
		{"field": "source", "type": "struct", "fields": [{"field": "table", "type": "string"}]}]},
		"payload": {"before": %s, "after": %s, "op": %q, "source": {"table": "items"}}}`, row, before, after, op))
}

func TestADeletedRowIsGoneWithOrWithoutATombstone(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, unwrapped, keys{"key.converter": "JsonConverter"})
	require.Len(t, s.settle(change(`{"id":5}`, "c", "null", `{"id": 5}`), change(`{"id":6}`, "c", "null", `{"id": 6}`), change(`{"id":7}`, "r", "null", `{"id": 7}`)), 3)
	objects := s.settle(change(`{"id":5}`, "d", `{"id": 5}`, "null"), change(`{"id":6}`, "d", `{"id": 6}`, "null"), tombstone(`{"id":6}`),
		change(`{"id":8}`, "d", `{"id": 8}`, "null"))
	requireObjects(t, map[string]props{`{"id":7}`: {"id_": 7.0}}, objects)
	require.Empty(t, s.settle(tombstone(`{"id":7}`)), "compaction may leave the tombstone alone")
}

func TestAnUnchangedLargeColumnKeepsItsValue(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		create := func(key string) testenv.Message {
			return change(key, "c", "null", `{"id": 1, "body": "long text", "views": 0, "org": "x", "vector": "[1,2]"}`)
		}
		update := func(key string, views int) testenv.Message {
			return change(key, "u", "null", fmt.Sprintf(
				`{"id": 1, "body": "__debezium_unavailable_value", "vector": "__debezium_unavailable_value", "views": %d}`, views))
		}
		s.produce(create("apart"), create("together"), update("together", 1), update("together", 2),
			create("deleted"), change("deleted", "d", `{"id": 1}`, "null"), update("deleted", 1))
		s.connect(api, byKey, unwrapped, vectorInField, s.tolerant())
		s.drain()
		objects := s.settle(update("apart", 1))

		requireObjects(t, map[string]props{
			"apart":    {"id_": 1.0, "body": "long text", "views": 1.0},
			"together": {"id_": 1.0, "body": "long text", "views": 2.0},
		}, objects)
		requireCauses(t, map[string]string{"deleted": `field "body": the change event leaves this unchanged column out`}, s.deadLetters())
		require.Equal(t, []float32{1, 2}, objects[idOf("apart")].Vector)
		require.Equal(t, []float32{1, 2}, objects[idOf("together")].Vector)
	})
}

func TestATombstonePassesValueTransformsAndDeletes(t *testing.T) {
	s := newStream(t)
	chain := keys{
		"transforms":           "cast,insert,route",
		"transforms.cast.type": "org.apache.kafka.connect.transforms.Cast$Value", "transforms.cast.spec": "n:int32",
		"transforms.insert.type": "InsertField$Value", "transforms.insert.offset.field": "offset",
		"transforms.route.type": "RegexRouter", "transforms.route.regex": "(.*)", "transforms.route.replacement": "$1_routed",
	}
	s.collection += "_routed"
	s.connect(byKey, chain)
	requireObjects(t, map[string]props{"k1": {"sku": "k1", "n": 4.0, "offset": 0.0}}, s.settle(kv("k1", `{"sku": "k1", "n": "4"}`)))
	require.Empty(t, s.settle(tombstone("k1")), "and the offset is committed under the original topic")

	s.insist(byKey, s.tolerant(), keys{"transforms": "key", "transforms.key.type": "ValueToKey", "transforms.key.fields": "sku"})
	s.drain(tombstone("k1"))
	require.Contains(t, s.deadLetters()["k1"], "tombstone")

	s.insist(s.tolerant(), keys{"transforms": "key", "transforms.key.type": "ValueToKey", "transforms.key.fields": "sku"})
	s.drain(tombstone("ignored"))
	require.NotContains(t, s.deadLetters(), "ignored", "deletes are off")
}

func TestAPredicateChoosesWhatAFilterDrops(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{
		"transforms": "drop", "transforms.drop.type": "Filter", "transforms.drop.predicate": "wanted", "transforms.drop.negate": "true",
		"predicates": "wanted", "predicates.wanted.type": "HasHeaderKey", "predicates.wanted.name": "keep",
	})
	kept := kv("kept", `{"n": 1}`)
	kept.Headers = map[string]string{"keep": ""}
	requireObjects(t, map[string]props{"kept": {"n": 1.0}}, s.settle(kept, kv("dropped", `{"n": 2}`)))
}

func TestADeleteReachesItsOwnTenantOnly(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		s.connect(api, byKey, s.tolerant(), unwrapped, keys{"tenant.field": "org"})
		s.drain(change("k1", "c", "null", `{"id": 1, "org": "north"}`), change("k1", "c", "null", `{"id": 1, "org": "south"}`),
			change("spaced", "c", "null", `{"id": 2, "org": "a b"}`), change("nameless", "c", "null", `{"id": 3}`))
		require.Len(t, s.store.TenantObjects(t, s.collection, "north"), 1)
		s.drain(change("k1", "d", `{"id": 1, "org": "north"}`, "null"), tombstone("k1"), change("k2", "d", `{"id": 1, "org": "west"}`, "null"))
		require.NotContains(t, s.deadLetters(), "k1", "the event has done the deleting")
		s.drain(tombstone("k1"))

		require.Empty(t, s.store.TenantObjects(t, s.collection, "north"))
		requireObjects(t, map[string]props{"k1": {"id_": 1.0, "org": "south"}}, s.store.TenantObjects(t, s.collection, "south"))
		requireCauses(t, map[string]string{"spaced": "not a tenant name", "nameless": "tenant.field=org gives null", "k1": "none is guessed"}, s.deadLetters())
	})
}

func TestTenantsAreCreatedAndWokenWhereWeaviateWillNot(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		s.store.CreateCollection(t, `{"class": "`+s.collection+`", "multiTenancyConfig": {"enabled": true}}`)
		inTenant := func(m testenv.Message) testenv.Message {
			m.Headers = map[string]string{"org": "north"}
			return m
		}
		deactivate := func() {
			status, answer := s.store.Do(t, http.MethodPut, "/v1/schema/"+s.collection+"/tenants", `[{"name": "north", "activityStatus": "INACTIVE"}]`)
			require.Equal(t, http.StatusOK, status, string(answer))
		}
		s.produce(inTenant(tombstone("early")), inTenant(kv("a", `{"n": 1}`)))
		s.connect(api, byKey)
		s.awaitTasks(s.name, "FAILED", "has tenants|has multi-tenancy enabled")
		s.connect(api, byKey, keys{"tenant.header": "org"})
		s.drain()
		deactivate()
		s.drain(inTenant(kv("b", `{"n": 2}`)))
		deactivate()
		s.drain(inTenant(kv("b", `{"n": "__debezium_unavailable_value", "m": 3}`)))
		deactivate()
		s.drain(inTenant(tombstone("a")))
		requireObjects(t, map[string]props{"b": {"n": 2.0, "m": 3.0}}, s.store.TenantObjects(t, s.collection, "north"))
	})
}

func TestATenantFromTheTopicAndAKeyThatIsItsOwnID(t *testing.T) {
	s := newStream(t)
	const id = "11111111-2222-4333-8444-555555555555"
	s.connect(byKey, keys{"tenant.mapping": "t-${topic}", "document.id.keep.uuid": "true"})
	s.drain(kv(id, `{"n": 1}`), kv("plain", `{"n": 2}`))
	objects := s.store.TenantObjects(t, s.collection, "t-"+s.name)
	require.Contains(t, objects, id)
	require.Contains(t, objects, idOf("plain"))
}
