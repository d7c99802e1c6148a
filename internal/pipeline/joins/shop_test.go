package joins_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

type columns = map[string]any

// A shop is a database that sends change events as Debezium does. It is also the tests' oracle:
// it joins its own tables with plain loops, and shares no code with the product.
type shop struct {
	*world
	tables map[string]map[int]columns
	lsn    int
}

func newShop(w *world) *shop {
	s := &shop{world: w, tables: map[string]map[int]columns{}}
	for table := range partitionCounts {
		s.tables[table] = map[int]columns{}
	}
	return s
}

func (s *shop) event(table, op string, before, after columns) columns {
	s.lsn++
	return columns{
		"op": op, "before": before, "after": after, "ts_ms": time.Now().UnixMilli(),
		"source": columns{"connector": "postgresql", "table": table, "lsn": s.lsn},
	}
}

// set inserts a row, or changes some columns of it. An update leaves out the large texts that it does not change.
func (s *shop) set(table string, id int, changes columns) {
	row, op := maps.Clone(s.tables[table][id]), "u"
	if row == nil {
		row, op = columns{"id": id}, "c"
	}
	sent := maps.Clone(row)
	for name, value := range sent {
		if text, _ := value.(string); len(text) > 2000 {
			sent[name] = "__debezium_unavailable_value"
		}
	}
	maps.Copy(row, changes)
	maps.Copy(sent, changes)
	s.tables[table][id] = row
	s.produce(table, id, id, s.event(table, op, nil, sent))
}

func (s *shop) remove(table string, id int) {
	if s.tables[table][id] != nil {
		delete(s.tables[table], id)
		s.produce(table, id, id, s.event(table, "d", columns{"id": id}, nil))
		s.produce(table, id, id, nil)
	}
}

func (s *shop) truncate(table string) {
	clear(s.tables[table])
	s.produce(table, s.lsn, nil, s.event(table, "t", nil, nil))
}

// rowsWhere returns a table's matching rows in the order of their IDs.
func (s *shop) rowsWhere(table, column string, value any) (rows []columns) {
	for _, id := range slices.Sorted(maps.Keys(s.tables[table])) {
		if row := s.tables[table][id]; value != nil && row[column] == value {
			rows = append(rows, row)
		}
	}
	return rows
}

// joined returns the documents that shopConfig asks for, as JSON by key.
func (s *shop) joined() map[string]string {
	documents := map[string]string{}
	for id, product := range s.tables["products"] {
		doc := maps.Clone(product)
		doc["brand"] = nil
		for _, brand := range s.rowsWhere("brands", "id", product["brand_id"]) {
			doc["brand"] = columns{"name": brand["name"]}
		}
		best, reviews := s.rowsWhere("reviews", "product_id", id), []columns{}
		slices.SortStableFunc(best, func(a, b columns) int { return cmp.Compare(b["stars"].(int), a["stars"].(int)) })
		for _, review := range best[:min(len(best), 3)] {
			reviews = append(reviews, columns{"id": review["id"], "text": review["text"]})
		}
		links := []columns{}
		for _, link := range s.rowsWhere("links", "product_id", id) {
			item := columns{"id": link["id"], "tag": nil}
			for _, tag := range s.rowsWhere("tags", "id", link["tag_id"]) {
				if tag["shop"] == link["shop"] {
					item["tag"] = columns{"name": tag["name"]}
				}
			}
			links = append(links, item)
		}
		doc["reviews"], doc["links"] = reviews, links
		key, _ := json.Marshal(id)
		text, err := json.Marshal(doc)
		require.NoError(s.t, err)
		documents[string(key)] = string(text)
	}
	return documents
}

// requireJoined requires that the store is right as soon as the lag is 0. It returns what drain does.
func (s *shop) requireJoined() (writes []string) {
	s.t.Helper()
	writes = s.drain()
	got, want := s.documents(), s.joined()
	for key := range want {
		require.True(s.t, want[key] == got[key], "document %s:\nwant %.600s\n got %.600s", key, want[key], got[key])
	}
	require.Len(s.t, got, len(want))
	return writes
}
