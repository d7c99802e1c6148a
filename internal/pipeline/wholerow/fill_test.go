package wholerow_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/pipeline/rowstore"
	"vecsink/record"
)

func with(layers ...settings) settings {
	all := settings{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

func (w *world) column(id int, name string) any { return w.objects[keyOf(id)][name] }

func requireUnknown(t *testing.T, message, column string) {
	t.Helper()
	for _, part := range []string{fmt.Sprintf("field %q", column), "REPLICA IDENTITY FULL", "reselect", "snapshot"} {
		require.Contains(t, message, part)
	}
}

func TestStreamsThatNeedNoStateCreateNoTopicAndReadNothingAgain(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.insert(1, fields{"body": "short", "note": nil})
	w.update(1, fields{"body": "short too", "note": nil})
	w.send(0, keyOf(2), fmt.Sprintf(`{"body": %q}`, large("no change event")))
	w.send(0, keyOf(3), strings.Replace(w.envelope("c", nil, fields{"body": large("x")}), "postgresql", "mysql", 1))
	w.send(0, keyOf(4), w.envelope("u", fields{"body": large("old")}, fields{"body": large("under REPLICA IDENTITY FULL")}))
	w.insert(5, fields{"body": large("likewise")})
	w.drain()
	require.Len(t, w.objects, 5)
	require.Nil(t, w.changelog)
	require.Zero(t, w.fetches)
}

func TestTheStateOutlivesTheTopicAndTheDisk(t *testing.T) {
	w := newWorld(t, 1, tolerant)
	huge := strings.Repeat("0123456789", rowstore.MaxValueBytes/4)
	w.insert(1, fields{"body": huge, "n": 0})
	w.insert(2, fields{"body": large("secret"), "n": 0})
	w.drain()
	w.expire()
	w.loseDisk()
	written := len(w.changelog.entries)
	w.update(1, fields{"body": unavailable, "n": 1})
	w.delete(2)
	w.drain()
	require.Equal(t, map[string]fields{keyOf(1): {"body": huge, "n": 1.0}}, w.objects)
	require.NotContains(t, fmt.Sprint(w.state()), "secret")
	for _, e := range w.changelog.entries[written:] {
		require.Less(t, len(e.Value), 500, "an unchanged value is not written again")
	}
}

func TestACacheThatIsRemovedUnderARunningTaskIsRebuilt(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.insert(1, fields{"body": large("kept")})
	tasks := w.start()
	require.NoError(t, tasks.await())
	folder := fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, w.disk, []int{0})))
	found, err := filepath.Glob(filepath.Join(os.Getenv("VECSINK_CACHE_DIR"), "rows-v1", folder+"-*"))
	require.NoError(t, err)
	require.Len(t, found, 1)
	require.NoError(t, os.RemoveAll(found[0]))
	for n := range 3 {
		w.update(1, fields{"body": unavailable, "n": n})
		require.NoError(t, tasks.await())
	}
	require.Equal(t, fields{"body": large("kept"), "n": 2.0}, w.objects[keyOf(1)])
	require.DirExists(t, found[0])
}

func TestAValueThatMayHaveChangedUnseenIsNeverUsed(t *testing.T) {
	for name, miss := range map[string]func(w *world){
		"an unreadable record": func(w *world) { w.send(0, keyOf(1), "{broken") },
		"a deleted row":        func(w *world) { w.delete(1) },
		"a renamed column":     func(w *world) { w.update(1, fields{"text": large("new")}) },
		"expired records":      func(w *world) { w.update(1, fields{"body": large("new")}); w.skipToEnd(); w.expire() },
		"compaction": func(w *world) {
			w.update(1, fields{"body": large("new")})
			w.update(1, fields{"body": unavailable})
			w.compact()
		},
		"a topic that was made again": func(w *world) {
			w.topicID += " again"
			w.partitions[0].messages, w.partitions[0].committed, w.partitions[0].hasCommit = nil, 0, false
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, tolerant)
			w.insert(1, fields{"body": large("old"), "n": 0})
			w.drain()
			miss(w)
			w.update(1, fields{"body": unavailable, "n": 1})
			w.drain()
			requireUnknown(t, w.letters[keyOf(1)], "body")
			require.NotEqual(t, 1.0, w.column(1, "n"))
			results := w.readAll()
			require.Error(t, results[len(results)-1].Err, "a session agrees")

			w.change("r", 1, fields{"body": large("snapshot"), "n": 1})
			w.update(1, fields{"body": unavailable, "n": 2})
			w.drain()
			require.Equal(t, fields{"body": large("snapshot"), "n": 2.0}, w.objects[keyOf(1)])
		})
	}
}

func TestGapsThatHideNothingDoNoHarm(t *testing.T) {
	w := newWorld(t, 1, nil)
	marker := func() {
		p := w.partitions[0]
		p.markers[int64(len(p.messages))] = true
		p.messages = append(p.messages, record.Message{})
	}
	w.insert(1, fields{"body": large("one")})
	w.insert(2, fields{"body": large("old")})
	w.update(2, fields{"body": large("two")})
	w.compact()
	w.update(1, fields{"body": unavailable, "n": 1})
	marker()
	w.insert(3, fields{"body": "three"})
	marker()
	w.drain()
	w.skipToEnd() // as the consumer does for the last marker
	w.expire()
	w.update(1, fields{"body": unavailable, "n": 2})
	marker()
	w.update(2, fields{"body": unavailable, "n": 2})
	w.config["lost.records.policy"] = "continue" // so that the store is not asked
	w.drain()
	require.Equal(t, []any{large("one"), large("two")}, []any{w.column(1, "body"), w.column(2, "body")})
}

func TestAConnectorThatIsUnderWayFillsGapsFromItsTopic(t *testing.T) {
	w := newWorld(t, 3, tolerant)
	w.insert(1, fields{"body": large("first")})
	w.update(1, fields{"body": large("second")})
	w.insert(2, fields{"body": large("moved")})
	w.rekey(2, 3, fields{"body": unavailable})
	w.insert(4, fields{"body": "small, but left out all the same"})
	w.skipToEnd()
	for _, id := range []int{1, 3, 4} {
		w.update(id, fields{"body": unavailable})
	}
	w.drain([]int{0}, []int{1}, []int{2})
	require.Empty(t, w.letters)
	require.Equal(t, []any{large("second"), large("moved"), "small, but left out all the same"}, []any{w.column(1, "body"), w.column(3, "body"), w.column(4, "body")})
}

func TestTheStoredObjectServesOnlyWhereItMustBeTheSame(t *testing.T) {
	filter := settings{"transforms": "unwrap,keep", "transforms.keep.type": "Where", "transforms.keep.expression": "true"}
	for name, c := range map[string]struct {
		config         settings
		stored         string
		isNew, trusted bool
	}{
		"a plain connector":    {stored: "stored", trusted: true},
		"with a filter":        {stored: "stored", config: filter},
		"with tolerance":       {stored: "stored", config: tolerant},
		"past lost records":    {stored: "stored", config: settings{"lost.records.policy": "continue"}},
		"a new connector":      {stored: "stored", isNew: true},
		"Java has stored that": {stored: unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, c.config)
			w.insert(1, fields{"body": "expired"})
			w.skipToEnd()
			w.expire()
			w.partitions[0].hasCommit = !c.isNew
			w.objects[keyOf(1)] = fields{"body": c.stored}
			w.update(1, fields{"body": unavailable, "n": 1})
			w.update(1, fields{"body": unavailable, "n": 2})
			err := w.try()
			if c.trusted {
				require.NoError(t, err)
				require.Equal(t, fields{"body": "stored", "n": 2.0}, w.objects[keyOf(1)])
				return
			}
			requireUnknown(t, fmt.Sprint(err, w.letters), "body")
			require.Equal(t, fields{"body": c.stored}, w.objects[keyOf(1)])
		})
	}
}

func TestANewSnapshotLetsAFailedTaskGoOn(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.update(1, fields{"body": unavailable, "n": 1})
	require.ErrorContains(t, w.try(), `offset 0: field "body"`)
	require.Empty(t, w.objects)
	w.change("r", 1, fields{"body": large("whole"), "n": 1})
	w.drain()
	require.Equal(t, large("whole"), w.column(1, "body"))
}

func TestEventsThatDebeziumSendsAgainAfterItsRestart(t *testing.T) {
	w := newWorld(t, 2, tolerant)
	w.insert(1, fields{"body": large("deleted")})
	w.insert(2, fields{"body": large("moved")})
	w.drain()
	w.expire()
	from := w.lsn
	for range 2 {
		w.lsn = from
		w.update(1, fields{"body": unavailable})
		w.delete(1)
		w.update(2, fields{"body": unavailable})
		w.rekey(2, 4, fields{"body": unavailable})
		w.update(4, fields{"body": unavailable, "n": 1})
		w.drain([]int{0}, []int{1})
	}
	require.Empty(t, w.letters)
	require.Equal(t, map[string]fields{keyOf(4): {"body": large("moved"), "n": 1.0}}, w.objects)
}

func TestAKeyChangeInEitherOrderOfItsPartitions(t *testing.T) {
	for _, deleteFirst := range []bool{true, false} {
		t.Run(fmt.Sprint("the delete first: ", deleteFirst), func(t *testing.T) {
			w := newWorld(t, 2, nil)
			require.NotEqual(t, w.home(3), w.home(4))
			w.insert(3, fields{"a": large("a"), "b": large("old")})
			w.drain()
			w.expire()
			w.update(3, fields{"a": unavailable, "b": large("b")})
			w.rekey(3, 4, fields{"a": unavailable, "b": unavailable})
			w.insert(3, fields{"a": large("another"), "b": large("row")})
			if deleteFirst {
				w.drain([]int{w.home(3)})
				w.expire()
			}
			w.drain([]int{w.home(4)})
			require.Equal(t, fields{"a": large("a"), "b": large("b")}, w.objects[keyOf(4)])
		})
	}
}

func TestARowIsFoundUnderAnotherKeySchemaInAnotherPartition(t *testing.T) {
	w := newWorld(t, 2, nil)
	key := func(kind string) string {
		return `{"schema":{"type":"struct","fields":[{"field":"id","type":"` + kind + `"}]},"payload":{"id":1}}`
	}
	w.send(0, key("int32"), w.envelope("c", nil, fields{"body": large("kept")}))
	w.drain()
	w.expire()
	w.lsn += 10
	w.send(1, key("int64"), w.envelope("u", nil, fields{"body": unavailable, "n": 1}))
	w.config["lost.records.policy"] = "continue" // so that the store is not asked
	w.drain()
	require.Equal(t, map[string]fields{keyOf(1): {"body": large("kept"), "n": 1.0}}, w.objects)
}

func TestRowsThatShareAKeyAreKeptApart(t *testing.T) {
	w := newWorld(t, 1, settings{"document.id.strategy": "FieldIdStrategy", "delete.enabled": "false", "transforms": ""})
	for _, key := range []string{`"customer"`, ""} {
		w.send(0, key, fmt.Sprintf(`{"id": "a%s", "body": "of a"}`, strings.Trim(key, `"`)))
		w.send(0, key, fmt.Sprintf(`{"id": "b%s", "body": "of b"}`, strings.Trim(key, `"`)))
		w.send(0, key, fmt.Sprintf(`{"id": "a%s", "body": %q, "n": 1}`, strings.Trim(key, `"`), unavailable))
	}
	w.drain()
	require.Equal(t, fields{"id": "acustomer", "body": "of a", "n": 1.0}, w.objects["acustomer"])
	require.Equal(t, fields{"id": "a", "body": "of a", "n": 1.0}, w.objects["a"])
}

func TestEachFormOfThePlaceholderIsFilledIn(t *testing.T) {
	for _, setting := range []string{"", "hex:" + hex.EncodeToString([]byte(unavailable))} {
		t.Run(setting, func(t *testing.T) {
			w := newWorld(t, 1, nil)
			if setting != "" {
				w.config["unavailable.value.placeholder"] = setting
			}
			row := fields{"hstore": `{"k":"v"}`, "bytes": "AAEC", "texts": []any{"a", "b"}, "map": fields{"k": "v"}, "body": large("text")}
			w.insert(1, row)
			w.update(1, fields{
				"hstore": fmt.Sprintf(`{%q:%[1]q}`, unavailable), "bytes": base64.StdEncoding.EncodeToString([]byte(unavailable)),
				"texts": []any{unavailable}, "map": fields{unavailable: unavailable}, "body": unavailable,
			})
			w.drain()
			require.Equal(t, row, w.objects[keyOf(1)])
		})
	}
}

func TestAPlaceholderThatOnlyATransformRevealsIsRefused(t *testing.T) {
	w := newWorld(t, 1, settings{"transforms": "inner", "transforms.inner.type": "ExtractField$Value", "transforms.inner.field": "row"})
	w.send(0, keyOf(1), fmt.Sprintf(`{"row": {"body": %q}}`, unavailable))
	require.ErrorContains(t, w.try(), `field "body": it holds Debezium's placeholder`)
}

func TestAValueFromAKeysOldPartitionNeverReplacesANewerOne(t *testing.T) {
	for _, expired := range []bool{false, true} {
		t.Run(fmt.Sprint("the newer one has expired: ", expired), func(t *testing.T) {
			w := newWorld(t, 2, tolerant)
			w.send(0, keyOf(1), w.envelope("c", nil, fields{"body": large("old")}))
			w.lsn += 10
			w.send(1, keyOf(2), w.envelope("c", nil, fields{"body": large("another row")}))
			w.send(1, keyOf(1), w.envelope("u", nil, fields{"body": "too small for the state"}))
			w.drain([]int{1})
			if expired {
				w.expire()
			}
			w.lsn += 10
			w.send(1, keyOf(1), w.envelope("u", nil, fields{"body": unavailable, "n": 1}))
			w.drain([]int{1})
			require.Equal(t, "too small for the state", w.column(1, "body"))
			require.Equal(t, expired, len(w.letters) > 0)
		})
	}
}
