package sinktest

import (
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
)

func (f *fixture) search(limit int, filters ...connector.Filter) []connector.Hit {
	f.Helper()
	f.refresh()
	hits, err := f.sink.Searcher.Search(f.bounded(), connector.Query{
		Collection: f.collection, Vector: connector.Vector{Dense: []float32{1, 0, 0}}, Limit: limit, Filters: filters,
	})
	require.NoError(f, err)
	return hits
}

func testSearch(f *fixture) {
	f.needs(f.sink.Searcher != nil, "the sink is no connector.Searcher")
	require.Empty(f, f.search(3), "a missing collection has no hits")
	f.write(
		f.doc("far", `{"name": "far", "shelf": "doc-1", "year": 1851, "lent": true, "tags": ["sea"]}`, 0, 1, 0),
		f.doc("best", `{"name": "best", "shelf": "doc-1-b", "year": 1813, "lent": false, "tags": ["town", "love"]}`, 2, 0, 0),
		f.doc("near", `{"name": "near", "shelf": "DOC-1", "year": 1897, "lent": false, "tags": ["love", "the"]}`, 4, 3, 0),
	)
	names := func(hits []connector.Hit) (names []string) {
		for _, hit := range hits {
			names = append(names, f.field(&hit.Object, "name").Str())
		}
		return names
	}
	hits := f.search(2)
	require.Equal(f, []string{"best", "near"}, names(hits))
	require.Equal(f, f.read("best").ID, hits[0].ID)
	require.InDelta(f, 1, hits[0].Score, 0.01)
	require.InDelta(f, 0.8, hits[1].Score, 0.01)

	where := func(field string, operator connector.Operator, value record.Value) connector.Filter {
		return connector.Filter{Field: field, Operator: operator, Value: value}
	}
	text := record.String
	require.Equal(f, []string{"far"}, names(f.search(1, where("shelf", connector.Equal, text("doc-1")))), "text is equal as a whole")
	require.Equal(f, []string{"near", "far"}, names(f.search(9, where("year", connector.AtLeast, record.Int(1851)))))
	require.Equal(f, []string{"far"}, names(f.search(9, where("year", connector.Equal, text("1851")))), "as typed on a command line")
	require.Equal(f, []string{"best"}, names(f.search(9, where("year", connector.Less, text("1897")), where("lent", connector.Equal, text("false")))))
	require.Equal(f, []string{"best", "near"}, names(f.search(9, where("tags", connector.Equal, text("love")))))
	require.Equal(f, []string{"near"}, names(f.search(9, where("tags", connector.Equal, text("the")))))
	require.Empty(f, f.search(9, where("shelf", connector.Equal, text("none"))))
}
