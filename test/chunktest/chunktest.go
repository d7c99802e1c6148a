// Package chunktest checks that the embedding stage works with a sink and its real store.
// Each built-in sink runs it beside package sinktest, which cannot depend on embedding as it is part of the SDK.
package chunktest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/internal/compare"
	"vecsink/internal/embedding/chunked"
	"vecsink/record"
	"vecsink/test/embeddingtest"
)

// Run runs the cases as a subtest. The sink must be able to read, scan, preview and search.
func Run(t *testing.T, target sinktest.Target) {
	t.Run("chunks follow their document", func(t *testing.T) { testChunks(newFixture(t, target)) })
}

// paragraphs returns paragraphs that make one chunk each.
func paragraphs(subject string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf("Part %s%d is on what a reader may want to know of it.", subject, i))
	}
	return all
}

func testChunks(f *fixture) {
	neighbours := []string{"doc-1-b", "DOC-1", "1-doc"}
	for i, key := range neighbours {
		f.write(f.article(key, 0, paragraphs("n"+strconv.Itoa(i), 2)))
	}
	five := paragraphs("a", 5)
	for views, step := range []struct {
		what     string
		body     []string
		embedded int
	}{
		{"a new document", five, 5},
		{"only another field changes", five, 0},
		{"a new first paragraph moves the others", append(paragraphs("b", 1), five...), 1},
		{"it shrinks", five[3:], 0},
		{"its text goes", []string{""}, 0},
		{"it grows again", five, 5},
	} {
		f.restart()
		before, doc := len(f.service.Texts()), f.article("doc-1", views, step.body)
		f.write(doc)
		require.Equal(f, step.body, f.chunksOf("doc-1"), step.what)
		require.Len(f, f.service.Texts()[before:], step.embedded, step.what)
		require.Equal(f, strconv.Itoa(views), f.field(f.read("doc-1"), "views").Literal())

		previewed, err := f.stage.Preview(f.ctx, doc)
		require.NoError(f, err)
		require.Len(f, previewed, len(step.body))
		stored := map[string]string{}
		for _, o := range f.scan() {
			stored[o.ID] = compare.Content(o.Fields)
		}
		for _, o := range previewed {
			require.Equal(f, compare.Content(o.Fields), stored[o.ID], step.what)
		}
	}

	hits, err := f.stage.Search(f.ctx, connector.Query{Collection: f.collection, Text: five[3], Limit: 3})
	require.NoError(f, err)
	require.Len(f, hits, 3)
	require.Equal(f, f.read("doc-1").ID, hits[0].ID)
	require.Equal(f, five[3], f.field(&hits[0].Object, chunked.TextProperty).Str())
	require.Equal(f, strings.Join(five, "\n\n"), f.field(&hits[0].Object, "body").Str())
	require.Len(f, map[string]bool{hits[0].ID: true, hits[1].ID: true, hits[2].ID: true}, 3, "one hit a document")
	hits, err = f.stage.Search(f.ctx, connector.Query{
		Collection: f.collection, Text: five[3], Limit: 3, Filters: []connector.Filter{{Field: "name", Operator: connector.Equal, Value: record.String("DOC-1")}},
	})
	require.NoError(f, err)
	require.Len(f, hits, 1)

	calls := f.service.Calls()
	f.write(f.tombstone("doc-1"))
	require.Equal(f, calls, f.service.Calls(), "a delete embeds nothing")
	require.Len(f, f.scan(), 2*len(neighbours))
	for i, key := range neighbours {
		require.Equal(f, paragraphs("n"+strconv.Itoa(i), 2), f.chunksOf(key))
	}

	f.service.Set(embeddingtest.Options{Dimensions: 8})
	f.restart()
	err = f.try(f.article("other", 0, five))
	require.Equal(f, connector.Fatal, connector.ClassOf(err, connector.Transient), "%v", err)
	require.ErrorContains(f, err, "8 dimensions")
}
