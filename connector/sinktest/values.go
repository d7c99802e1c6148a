package sinktest

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
)

func testTypes(f *fixture) {
	doc := f.doc("a", `{"text": "naïve 東京 🙂\n\"quoted\"", "zip": "00123", "whole": -42, "big": 9007199254740993, "fraction": 0.1,
		"flag": true, "nothing": null, "tags": ["x", "y"], "sizes": [1.5, 2], "maker": {"name": "Acme", "since": 1949}}`)
	at := time.Date(2023, 11, 14, 22, 13, 20, 123456000, time.UTC)
	doc.Fields = append(doc.Fields,
		record.Field{Name: "price", Value: record.Decimal("19.99")},
		record.Field{Name: "seen", Value: record.Timestamp(at)},
		record.Field{Name: "day", Value: record.Date(20000)},
		record.Field{Name: "data", Value: record.Bytes([]byte{0, 1, 255})},
	)
	f.write(doc)
	stored := f.read("a")
	for name, want := range map[string]string{
		"text": "naïve 東京 🙂\n\"quoted\"", "zip": "00123", "whole": "-42", "big": "9007199254740993", "fraction": "0.1",
		"flag": "true", "tags": `["x","y"]`, "price": "19.99", "data": "AAH/",
	} {
		require.Equal(f, want, f.field(stored, name).Literal(), name)
	}
	for name, kind := range map[string]record.Kind{"zip": record.KindString, "flag": record.KindBool, "nothing": record.KindNull} {
		require.Equal(f, kind, f.field(stored, name).Kind(), name)
	}
	require.True(f, f.field(stored, "whole").IsNumber())
	since, _ := f.field(stored, "maker").Get("since")
	require.InDelta(f, 1949, since.Float(), 0)
	require.Equal(f, "2023-11-14T22:13:20.123456Z", f.field(stored, "seen").Text())
	require.Contains(f, f.field(stored, "day").Text(), "2024-10-04")
	f.requireAsPreviewed(doc)

	again := f.doc("a", `{}`)
	for _, field := range doc.Fields {
		again.Fields = append(again.Fields, record.Field{Name: field.Name, Value: f.field(stored, field.Name)})
	}
	f.write(again)
	require.Equal(f, content(stored.Fields), content(f.read("a").Fields), "what was read can be written again")

	f.write(f.doc("b", `{"rev": "11111111-2222-4333-8444-555555555555", "due": "2024-10-04T00:00:00Z", "count": 1}`))
	f.write(f.doc("c", `{"rev": "draft-2", "due": "soon", "count": 1.5}`))
	require.Equal(f, "soon", f.field(f.read("c"), "due").Str(), "a first value does not narrow its property")
	require.Equal(f, "1.5", f.field(f.read("c"), "count").Literal())
}

func testSpecialCharacters(f *fixture) {
	const text = `'); DROP TABLE x; -- "}} \ %s $1 ${env:HOME}`
	names := []string{"id", "Unit Price", "2nd-line", "select", `a"b'c;d`, "größe"}
	for _, key := range []string{text, "sku/77_a", "-5", "007", "7", "a b?c#d"} {
		doc := f.doc(key, `{}`)
		for _, name := range names {
			doc.Fields = append(doc.Fields, record.Field{Name: name, Value: record.String(name + text)})
		}
		f.write(doc)
		f.requireAsPreviewed(doc)
	}
	require.Len(f, f.objects(), 6)
	for _, name := range names {
		require.Equal(f, name+text, f.field(f.read(text), name).Str())
	}
	if !f.canCheck("a filter stays text", f.sink.Searcher != nil, "the sink is no connector.Searcher") {
		return
	}
	hits := f.search(10, connector.Filter{Field: "Unit Price", Operator: connector.Equal, Value: record.String("Unit Price" + text)})
	require.Len(f, hits, 6)
}

func testAutoCreate(f *fixture) {
	declared := slices.ContainsFunc(f.Plugin.Keys, func(key connector.Key) bool { return key.Name == connector.AutoCreate.Name })
	f.needs(declared, "the sink does not declare connector.AutoCreate")
	creating := f.sink
	f.sink = f.open(false, map[string]string{connector.AutoCreate.Name: "false"})
	_, err := f.try(f.bounded(), f.doc("a", `{"name": "a"}`))
	require.Equal(f, connector.Fatal, connector.ClassOf(err, connector.Transient), "%v", err)
	require.ErrorContains(f, err, connector.AutoCreate.Name)

	f.sink = creating
	f.write(f.doc("a", `{"name": "a"}`))
}

func testEvolution(f *fixture) {
	first, second := f.sink, f.open(false, nil)
	for i, sink := range []connector.Capabilities{first, second, first, second} {
		f.sink = sink
		f.write(f.doc(fmt.Sprint(i), fmt.Sprintf(`{"name": "n%d", "extra%d": %d}`, i, i/2, i)))
	}
	require.Equal(f, []string{"n0", "n1", "n2", "n3"}, f.texts("name"))
	require.Equal(f, "3", f.field(f.read("3"), "extra1").Literal())
}

func testDryRun(f *fixture) {
	f.needs(f.sink.Previewer != nil, "the sink is no connector.Previewer")
	writing := f.sink
	f.sink = f.open(true, nil)
	var previewed []connector.Object
	const value = `{"title": "Lamp", "price": 3.5}`
	for _, doc := range []*connector.Document{f.doc("b", `{"title": "Desk"}`), f.doc("a", value)} {
		require.NoError(f, f.sink.Prepare(f.bounded(), doc))
		var err error
		previewed, err = f.sink.Previewer.Preview(f.bounded(), doc)
		require.NoError(f, err)
	}
	planned, err := f.sink.Previewer.Layout(f.bounded(), f.collection)
	require.NoError(f, err)
	require.NotEmpty(f, planned)

	f.sink = writing
	columns, err := f.sink.Previewer.Layout(f.bounded(), f.collection)
	require.NoError(f, err)
	require.Empty(f, columns, "the collection was not created")

	f.write(f.doc("b", `{"title": "Desk"}`), f.doc("a", value))
	require.Equal(f, content(previewed[0].Fields), content(f.read("a").Fields))
	columns, err = f.open(false, nil).Previewer.Layout(f.bounded(), f.collection)
	require.NoError(f, err)
	require.ElementsMatch(f, planned, columns)
}
