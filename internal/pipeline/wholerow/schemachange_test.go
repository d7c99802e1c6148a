package wholerow_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAColumnThatWasRenamedOverAnotherIsUnknown(t *testing.T) {
	w := newWorld(t, 1, tolerant)
	w.insert(1, fields{"body": large("old"), "body_v2": large("new"), "n": 0})
	w.insert(2, fields{"body": large("kept"), "n": 0, "other": large("dropped")})
	w.update(1, fields{"body": unavailable, "n": 1})
	w.update(2, fields{"body": unavailable, "n": 1})
	w.drain()
	requireUnknown(t, w.letters[keyOf(1)], "body")
	require.Equal(t, fields{"body": large("kept"), "n": 1.0}, w.objects[keyOf(2)], "the order of the columns rules a rename out")
}

func TestKeysThatAreSwappedKeepTheirTextWhenDebeziumSendsThatAgain(t *testing.T) {
	w := newWorld(t, 2, tolerant)
	w.insert(1, fields{"body": large("one")})
	w.insert(4, fields{"body": large("four")})
	from := w.lsn
	for range 2 {
		w.lsn = from
		for _, move := range [][2]int{{1, 9}, {4, 1}, {9, 4}} {
			w.rekey(move[0], move[1], fields{"body": unavailable})
		}
		w.drain()
		require.Equal(t, map[string]fields{keyOf(1): {"body": large("four")}, keyOf(4): {"body": large("one")}}, w.objects)
	}
	require.Empty(t, w.letters)
}

func TestAKeyWithADateIsFoundByItsHeader(t *testing.T) {
	w := newWorld(t, 1, nil)
	plain := func(id int) string {
		return fmt.Sprintf(`{"id":%d,"day":20000,"at":"2024-10-04T10:00:00.500000Z"}`, id)
	}
	key := func(id int) string {
		return `{"schema":{"type":"struct","fields":[{"field":"id","type":"int32"},{"field":"day","type":"int32","name":"io.debezium.time.Date"},` +
			`{"field":"at","type":"string","name":"io.debezium.time.ZonedTimestamp"}]},"payload":` + plain(id) + `}`
	}
	w.send(0, key(1), w.envelope("c", nil, fields{"body": large("x")}))
	w.send(0, key(1), w.envelope("d", fields{"id": 1}, nil), "__debezium.newkey", plain(2))
	w.send(0, key(2), w.envelope("c", nil, fields{"body": unavailable}), "__debezium.oldkey", plain(1))
	w.drain()
	require.Equal(t, map[string]fields{`{"at":"2024-10-04T10:00:00.5Z","day":"2024-10-04","id":2}`: {"body": large("x")}}, w.objects)
}

func TestAnIDFieldMayChange(t *testing.T) {
	w := newWorld(t, 1, settings{"document.id.strategy": "FieldIdStrategy", "delete.enabled": "false"})
	w.insert(1, fields{"id": "a", "body": large("old")})
	w.update(1, fields{"id": "b", "body": large("new")})
	w.update(1, fields{"id": "a", "body": unavailable})
	w.drain()
	require.Equal(t, large("new"), w.objects["a"]["body"])
}

func TestAFilterOnARowThatWasUnwrappedAtTheSourceNeedsItsColumn(t *testing.T) {
	w := newWorld(t, 1, settings{"transforms": "keep", "transforms.keep.type": "Where", "transforms.keep.expression": `value.status == "active"`})
	w.send(0, keyOf(1), `{"lifecycle": "active"}`, "__debezium.context.connectorName", "postgresql")
	require.ErrorContains(t, w.try(), `schema has no field "status"`)
}
