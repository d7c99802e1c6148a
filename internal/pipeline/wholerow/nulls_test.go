package wholerow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANullInPlaceOfALargeVector(t *testing.T) {
	vector := slices.Repeat([]any{0.5}, 600)
	for policy, want := range map[string]fields{
		"refuse":    {"vector": vector, "prices": vector, "n": 0.0},
		"unchanged": {"vector": vector, "prices": vector, "n": 2.0},
		"null":      {"prices": nil, "n": 2.0},
	} {
		t.Run(policy, func(t *testing.T) {
			w := newWorld(t, 1, with(tolerant, settings{"vector.strategy": "FieldVectorStrategy", "unavailable.value.null": policy}))
			w.insert(1, fields{"vector": vector, "prices": vector, "n": 0})
			w.insert(2, fields{"vector": []any{1, 2}, "tags": slices.Repeat([]any{"some text"}, 300)})
			w.insert(3, fields{"vector": vector})
			w.insert(4, fields{"vector": []any{1, 2}})
			w.drain()
			w.expire()
			w.update(1, fields{"vector": nil, "prices": nil, "n": 1})
			w.update(1, fields{"vector": nil, "prices": nil, "n": 2})
			w.update(2, fields{"vector": nil, "tags": nil})
			w.send(0, keyOf(3), w.envelope("u", fields{"vector": vector}, fields{"vector": nil}))
			w.update(4, fields{"vector": nil})
			w.drain()

			require.Equal(t, want, w.objects[keyOf(1)])
			require.Equal(t, fields{"tags": nil}, w.objects[keyOf(2)], "a short vector is always sent, and a list of text has a placeholder")
			require.Empty(t, w.objects[keyOf(3)], "the old row shows that this null is one")
			require.Empty(t, w.objects[keyOf(4)])
			if policy == "refuse" {
				require.Len(t, w.letters, 1)
				requireUnknown(t, w.letters[keyOf(1)], "prices")
				require.Contains(t, w.letters[keyOf(1)], "likewise: vector")
				require.Error(t, w.readAll()[1].Err, "a session agrees")
			} else {
				require.Empty(t, w.letters)
			}
		})
	}
}

func TestAVectorColumnThatWasAddedIsNull(t *testing.T) {
	w := newWorld(t, 1, settings{"vector.strategy": "FieldVectorStrategy", "optional.fields": "vector"})
	w.insert(1, fields{"body": large("x")})
	w.update(1, fields{"body": unavailable, "vector": nil, "n": 1})
	w.drain()
	require.Equal(t, fields{"body": large("x"), "n": 1.0}, w.objects[keyOf(1)])
}

func TestAConnectorThatIsUnderWayDoesNotEraseALargeArray(t *testing.T) {
	w := newWorld(t, 1, tolerant)
	w.insert(1, fields{"prices": slices.Repeat([]any{0.5}, 600)})
	w.skipToEnd()
	w.update(1, fields{"prices": nil})
	w.drain()
	requireUnknown(t, w.letters[keyOf(1)], "prices")
}

func TestALargeArrayIsFoundAnywhereInTheEarlierRecords(t *testing.T) {
	w := newWorld(t, 1, tolerant)
	for id := range 500 {
		w.insert(2+id, fields{"prices": []any{0.5}})
	}
	w.insert(1, fields{"prices": slices.Repeat([]any{0.5}, 600)})
	w.skipToEnd()
	w.update(1, fields{"prices": nil})
	w.drain()
	requireUnknown(t, w.letters[keyOf(1)], "prices")
}

func TestEarlierRecordsAreScannedOnlyOnceAndOnlyAsFarAsNeeded(t *testing.T) {
	w := newWorld(t, 1, nil)
	for id := range 500 {
		w.insert(id, fields{"note": "text", "never": nil})
	}
	w.skipToEnd()
	fetchesFor := func(row fields) int {
		w.fetches = 0
		w.update(1, row)
		w.drain()
		return w.fetches
	}
	require.Equal(t, 1, fetchesFor(fields{"note": nil}), "the first page shows that the column is text")
	require.Greater(t, fetchesFor(fields{"never": nil}), 20)
	require.Zero(t, fetchesFor(fields{"never": nil}))
	require.Nil(t, w.changelog)
}

func TestAVectorInARowThatWasUnwrappedWithoutSchemaOrHeader(t *testing.T) {
	vector := "[" + strings.Repeat("0.5,", 599) + "0.5]"
	for name, c := range map[string]struct {
		config         settings
		key            string
		first, second  string // further fields of the two records
		isFromDebezium bool
	}{
		"nothing shows Debezium": {key: keyOf(1)},
		"the config says so":     {key: keyOf(1), config: settings{"unavailable.value.null": "refuse"}, isFromDebezium: true},
		"a placeholder":          {key: keyOf(1), first: `,"body":"x"`, second: `,"body":"` + unavailable + `"`, isFromDebezium: true},
		"an added field":         {key: keyOf(1), first: `,"__deleted":"false"`, second: `,"__deleted":"false"`, isFromDebezium: true},
		"the key's schema": {
			key:            `{"schema":{"type":"struct","name":"db.public.items.Key","fields":[{"field":"id","type":"int32"}]},"payload":{"id":1}}`,
			isFromDebezium: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, with(c.config, tolerant, settings{"transforms": "", "vector.strategy": "FieldVectorStrategy"}))
			w.send(0, c.key, fmt.Sprintf(`{"n":1,"vector":%s%s}`, vector, c.first))
			w.send(0, c.key, fmt.Sprintf(`{"n":2,"vector":null%s}`, c.second))
			w.drain()
			if !c.isFromDebezium {
				require.Equal(t, fields{"n": 2.0}, w.objects[keyOf(1)])
				require.Nil(t, w.changelog)
				return
			}
			requireUnknown(t, w.letters[c.key], "vector")
			require.Len(t, w.column(1, "vector"), 600)
			require.Error(t, w.readAll()[1].Err, "a session agrees")
		})
	}
}

func TestOnePlaceholderShowsThatAPartitionIsFromDebezium(t *testing.T) {
	w := newWorld(t, 1, with(tolerant, settings{"transforms": ""}))
	w.send(0, keyOf(1), `{"prices":[`+strings.Repeat("0.5,", 599)+`0.5]}`)
	w.send(0, keyOf(2), `{"body":"text"}`)
	w.send(0, keyOf(2), `{"body":"`+unavailable+`"}`)
	w.drain()
	w.send(0, keyOf(1), `{"prices":null}`)
	w.drain()
	requireUnknown(t, w.letters[keyOf(1)], "prices")
}
