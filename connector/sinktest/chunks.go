package sinktest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/test/embeddingtest"
	"vecsink/vectorstrategy"
)

// openEmbedding is open with the embedding strategy around the sink. Only the store remembers vectors for it.
func (f *fixture) openEmbedding(service *embeddingtest.Server) store {
	config := service.Config("openai")
	config["embedding.fields"], config["chunk.size"], config["chunk.overlap"], config["embedding.cache.bytes"] = "body", "24", "0", "0"
	p := f.parser(false, config)
	inner, _ := connector.Build(p, []connector.Plugin[connector.Sink]{f.Plugin}, "connector.class", f.Plugin.Class, "")
	strategy, _ := connector.Build(p, []connector.Plugin[connector.VectorStrategy]{vectorstrategy.Embedding}, "vector.strategy", vectorstrategy.Embedding.Class, "")
	require.NoError(f, p.Err())
	sink := strategy.(connector.Wrapper).Wrap(inner)
	f.Cleanup(func() { require.NoError(f, sink.Close()) })
	require.NoError(f, sink.Open(f.bounded()))
	return sink.(store)
}

// paragraphs returns some that make one chunk each.
func paragraphs(subject string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf("Part %s%d is on what a reader may want to know of it.", subject, i))
	}
	return all
}

func (f *fixture) article(key string, views int, body []string) *connector.Document {
	doc := f.doc(key, fmt.Sprintf(`{"name": %q, "views": %d, "body": %q}`, key, views, strings.Join(body, "\n\n")))
	doc.Vectors = nil
	return doc
}

// chunksOf returns the texts of the key's chunks in order, and checks that each has its own vector.
func (f *fixture) chunksOf(key string) (texts []string) {
	f.Helper()
	objects := slices.DeleteFunc(f.scan(), func(o connector.Object) bool { return f.field(&o, "name").Str() != key })
	index := func(o connector.Object) int { return int(f.field(&o, connector.ChunkIndex).Float()) }
	slices.SortFunc(objects, func(a, b connector.Object) int { return index(a) - index(b) })
	for i, o := range objects {
		require.Equal(f, i, index(o))
		require.Equal(f, objects[0].ID, f.field(&o, connector.ChunkOf).Str())
		text, want := f.field(&o, connector.ChunkText).Str(), connector.Object{}
		if text != "" {
			want.Vectors = []connector.Vector{{Dense: embeddingtest.Vector(text, embeddingtest.DefaultDimensions)}}
		}
		require.True(f, want.SameVectors(&o), "the vector of %q", text)
		texts = append(texts, text)
	}
	return texts
}

func testChunks(f *fixture) {
	service := embeddingtest.Start(f, embeddingtest.Options{})
	f.sink = f.openEmbedding(service)
	neighbours := []string{"doc-1-b", "DOC-1", "1-doc"}
	for i, key := range neighbours {
		f.write(f.article(key, 0, paragraphs("n"+strconv.Itoa(i), 2)))
	}
	five := paragraphs("a", 5)
	for views, step := range []struct {
		what string
		body []string
		pays int
	}{
		{"a new document", five, 5},
		{"only another field changes", five, 0},
		{"a new first paragraph moves the others", append(paragraphs("b", 1), five...), 1},
		{"it shrinks", five[3:], 0},
		{"its text goes", []string{""}, 0},
		{"it grows again", five, 5},
	} {
		f.sink = f.openEmbedding(service)
		before, doc := len(service.Texts()), f.article("doc-1", views, step.body)
		f.write(doc)
		require.Equal(f, step.body, f.chunksOf("doc-1"), step.what)
		require.Len(f, service.Texts()[before:], step.pays, step.what)
		require.Equal(f, strconv.Itoa(views), f.field(f.read("doc-1"), "views").Literal())

		previewed, err := f.sink.Preview(f.bounded(), doc)
		require.NoError(f, err)
		require.Len(f, previewed, len(step.body))
		stored := map[string]string{}
		for _, o := range f.scan() {
			stored[o.ID] = o.Content()
		}
		for _, o := range previewed {
			require.Equal(f, o.Content(), stored[o.ID], step.what)
		}
	}

	hits, err := f.sink.Search(f.bounded(), connector.Query{Collection: f.collection, Text: five[3], Limit: 3})
	require.NoError(f, err)
	require.Len(f, hits, 3)
	require.Equal(f, f.read("doc-1").ID, hits[0].ID)
	require.Equal(f, five[3], f.field(&hits[0].Object, connector.ChunkText).Str())
	require.Equal(f, strings.Join(five, "\n\n"), f.field(&hits[0].Object, "body").Str())
	require.Len(f, map[string]bool{hits[0].ID: true, hits[1].ID: true, hits[2].ID: true}, 3, "one hit a document")
	hits, err = f.sink.Search(f.bounded(), connector.Query{
		Collection: f.collection, Text: five[3], Limit: 3, Filters: []connector.Filter{{Field: "name", Operator: connector.Equal, Value: record.String("DOC-1")}},
	})
	require.NoError(f, err)
	require.Len(f, hits, 1)

	calls := service.Calls()
	f.write(f.doc("doc-1", ""))
	require.Equal(f, calls, service.Calls(), "a delete embeds nothing")
	require.Len(f, f.scan(), 2*len(neighbours))
	for i, key := range neighbours {
		require.Equal(f, paragraphs("n"+strconv.Itoa(i), 2), f.chunksOf(key))
	}

	service.Set(embeddingtest.Options{Dimensions: 8})
	f.sink = f.openEmbedding(service)
	_, err = f.try(f.bounded(), f.article("other", 0, five))
	require.Equal(f, connector.Fatal, connector.ClassOf(err, connector.Transient), "%v", err)
	require.ErrorContains(f, err, "8 dimensions")
}
