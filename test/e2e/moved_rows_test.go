package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// rowEvent returns a change event without a schema, so that its rows may have any columns.
func rowEvent(key, op, before, after string) testenv.Message {
	return kv(key, fmt.Sprintf(`{"op": %q, "before": %s, "after": %s, "source": {"connector": "postgresql"}}`, op, before, after))
}

func TestARowThatChangesItsTenantLeavesNoObjectBehind(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, unwrapped, keys{"tenant.field": "org"})
	north, south := `{"id": 1, "org": "north"}`, `{"id": 1, "org": "south"}`
	s.drain(rowEvent("1", "c", "null", north), rowEvent("2", "c", "null", `{"id": 2, "org": "north"}`))
	s.drain(rowEvent("1", "u", north, south), rowEvent("2", "u", `{"id": 2, "org": "north"}`, `{"id": 2, "org": "north", "n": 1}`))
	requireTenants := func(north, south map[string]props) {
		t.Helper()
		requireObjects(t, north, s.store.TenantObjects(t, s.collection, "north"))
		requireObjects(t, south, s.store.TenantObjects(t, s.collection, "south"))
		s.command(0, "verify", s.name)
	}
	stayed := props{"id_": 2.0, "org": "north", "n": 1.0}
	requireTenants(map[string]props{"2": stayed}, map[string]props{"1": {"id_": 1.0, "org": "south"}})

	s.drain(rowEvent("1", "u", south, north), rowEvent("1", "u", north, south), rowEvent("1", "u", south, north))
	requireTenants(map[string]props{"1": {"id_": 1.0, "org": "north"}, "2": stayed}, map[string]props{})
}

func TestARowThatIsRoutedByAColumnLeavesNoObjectBehind(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{
		"transforms": "u", "transforms.u.type": "ExtractNewRecordState", "transforms.u.route.by.field": "shelf", "collection.mapping": s.collection + "_${topic}",
	})
	s.drain(rowEvent("1", "c", "null", `{"id": 1, "shelf": "a"}`))
	s.drain(rowEvent("1", "u", `{"id": 1, "shelf": "a"}`, `{"id": 1, "shelf": "b"}`))
	require.Equal(t, 0, s.store.Count(t, s.collection+"_a"))
	require.Equal(t, 1, s.store.Count(t, s.collection+"_b"))

	s.produce(rowEvent("1", "u", "null", `{"id": 1, "shelf": "a"}`))
	s.failure("the update lacks the old row.*row.move.policy=partial")
}

func TestAnUpdateWithoutItsOldRowIsRefusedUnlessTheKeyHasTheTenant(t *testing.T) {
	s := newStream(t)
	config := merged(byKey, unwrapped, keys{"tenant.field": "org"})
	s.connect(config)
	s.drain(rowEvent(`{"id": 1, "org": "north"}`, "u", "null", `{"id": 1, "org": "north"}`))
	s.produce(rowEvent(`{"id": 2}`, "u", "null", `{"id": 2, "org": "north"}`))
	s.failure("the update lacks the old row.*REPLICA IDENTITY FULL")
	s.connect(config, keys{"row.move.policy": "partial"})
	s.awaitTasks(s.name, "RUNNING", "")
	s.drain()
	require.Len(t, s.store.TenantObjects(t, s.collection, "north"), 2)
}

func TestARowThatChangesItsIDIsNoDuplicateOfItself(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{
		"transforms": "u,key,plain,once", "transforms.u.type": "ExtractNewRecordState",
		"transforms.key.type": "ValueToKey", "transforms.key.fields": "slug",
		"transforms.plain.type": "ExtractField$Key", "transforms.plain.field": "slug",
		"transforms.once.type": "Deduplicate",
	})
	before, after := `{"slug": "old", "text": "A lamp."}`, `{"slug": "new", "text": "A lamp."}`
	s.drain(rowEvent("1", "c", "null", before))
	objects := s.settle(rowEvent("1", "u", before, after), rowEvent("2", "c", "null", `{"slug": "copy", "text": "A lamp."}`))
	requireObjects(t, map[string]props{"new": {"slug": "new", "text": "A lamp."}}, objects)
}

func TestARowThatLosesItsTenantLeavesNoObjectBehind(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{
		"tenant.field": "org", "transforms": "u,owned", "transforms.u.type": "ExtractNewRecordState",
		"transforms.owned.type": "Where", "transforms.owned.expression": "value.org != nil",
	})
	owned := `{"id": 1, "org": "north"}`
	s.drain(rowEvent("1", "c", "null", owned))
	require.Len(t, s.store.TenantObjects(t, s.collection, "north"), 1)
	s.drain(rowEvent("1", "u", owned, `{"id": 1, "org": null}`))
	require.Empty(t, s.store.TenantObjects(t, s.collection, "north"))
	s.command(0, "verify", s.name)
}
