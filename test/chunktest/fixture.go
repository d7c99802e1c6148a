package chunktest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/internal/compare"
	"vecsink/internal/embedding"
	"vecsink/internal/embedding/chunked"
	"vecsink/record"
	"vecsink/test/embeddingtest"
)

const (
	// testTimeout bounds the whole test, on a busy machine too.
	testTimeout = 5 * time.Minute
	// retryFor is how long a store may give transient errors, as it can just after it created a collection.
	retryFor = 15 * time.Second
)

// A fixture is a stage, its sink, and a collection that does not exist at first.
type fixture struct {
	*testing.T
	ctx        context.Context
	target     sinktest.Target
	service    *embeddingtest.Server
	collection string
	offset     int64

	sink  *connector.Capabilities
	stage *embedding.Stage
}

func newFixture(t *testing.T, target sinktest.Target) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, target: target, service: embeddingtest.Start(t, embeddingtest.Options{}), collection: fmt.Sprintf("chunks_%x", rand.Uint64())}
	f.restart()
	return f
}

// restart opens a new sink and stage, as a new task would. The disk cache is off, so only the store remembers vectors.
func (f *fixture) restart() {
	host := connector.NewHost()
	host.Connector, host.Embeds = f.collection, true
	config := f.service.Config("openai")
	maps.Copy(config, map[string]string{"embedding.fields": "body", "chunk.size": "24", "chunk.overlap": "0", "embedding.cache.bytes": "0"})
	maps.Copy(config, f.target.Config(f.T, host, func(address string) string { return address }))

	sink, err := connector.NewWithHost(host, f.target.Plugin, config)
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, sink.Close()) })
	capabilities := connector.CapabilitiesOf(sink)
	require.NoError(f, sink.Open(f.ctx))

	stage, err := connector.NewWithHost(host, connector.Plugin[*embedding.Stage]{Keys: embedding.Keys, New: embedding.New}, config)
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, stage.Close()) })
	require.NoError(f, stage.Open(f.ctx, &capabilities))
	f.sink, f.stage = &capabilities, stage
}

func (f *fixture) tombstone(key string) *connector.Document {
	f.offset++
	origin := &record.Message{Topic: "suite", Offset: f.offset, Timestamp: time.Now(), Key: []byte(key)}
	return &connector.Document{
		Collection: f.collection, ID: record.NameUUID(origin.Key), Key: record.String(key), Delete: true,
		Record: &record.Record{Origin: origin, Topic: origin.Topic, Timestamp: origin.Timestamp, Key: record.String(key)},
	}
}

func (f *fixture) article(key string, views int, paragraphs []string) *connector.Document {
	doc := f.tombstone(key)
	doc.Delete = false
	doc.Fields = []record.Field{
		{Name: "name", Value: record.String(key)},
		{Name: "views", Value: record.Int(int64(views))},
		{Name: "body", Value: record.String(strings.Join(paragraphs, "\n\n"))},
	}
	return doc
}

// try prepares and writes a document once.
func (f *fixture) try(doc *connector.Document) error {
	batch := []*connector.Document{doc}
	failed, err := f.stage.Prepare(f.ctx, batch)
	if err == nil && failed[0] == nil {
		failed, err = f.stage.Write(f.ctx, batch)
	}
	return cmp.Or(err, failed[0])
}

// retry repeats an attempt after a transient error, as a task does.
func (f *fixture) retry(attempt func() error) {
	f.Helper()
	for deadline := time.Now().Add(retryFor); ; time.Sleep(200 * time.Millisecond) {
		err := attempt()
		if err == nil {
			return
		}
		require.Equal(f, connector.Transient, connector.ClassOf(err, connector.Transient), "%v", err)
		require.True(f, time.Now().Before(deadline), "still failing after %s: %v", retryFor, err)
	}
}

func (f *fixture) write(doc *connector.Document) {
	f.Helper()
	f.retry(func() error { return f.try(doc) })
}

// read returns the object that has the key's own ID.
func (f *fixture) read(key string) *connector.Object {
	f.Helper()
	doc := f.tombstone(key)
	require.NoError(f, f.sink.Prepare(f.ctx, doc))
	var objects []*connector.Object
	f.retry(func() (err error) {
		objects, err = f.sink.Reader.Read(f.ctx, []*connector.Document{doc})
		return err
	})
	require.Len(f, objects, 1)
	require.NotNil(f, objects[0], "the object is missing")
	require.Equal(f, doc.StoreID(), objects[0].ID)
	return objects[0]
}

func (f *fixture) field(o *connector.Object, name string) record.Value {
	value, _ := record.Struct(o.Fields).Get(f.sink.Reader.Property(f.collection, name))
	return value
}

func (f *fixture) scan() (all []connector.Object) {
	f.Helper()
	if f.target.Refresh != nil {
		f.target.Refresh(f.T, f.collection)
	}
	require.NoError(f, f.sink.Scanner.Scan(f.ctx, f.collection, "", func(page []connector.Object) error {
		all = append(all, page...)
		return nil
	}))
	return all
}

// chunksOf returns the texts of the key's chunks in order, and checks that each has its own vector.
func (f *fixture) chunksOf(key string) (texts []string) {
	f.Helper()
	objects := slices.DeleteFunc(f.scan(), func(o connector.Object) bool { return f.field(&o, "name").Str() != key })
	index := func(o connector.Object) int { return int(f.field(&o, chunked.IndexProperty).Float()) }
	slices.SortFunc(objects, func(a, b connector.Object) int { return index(a) - index(b) })
	for i, o := range objects {
		require.Equal(f, i, index(o))
		require.Equal(f, objects[0].ID, f.field(&o, chunked.OfProperty).Str())
		text := f.field(&o, chunked.TextProperty).Str()
		var want []connector.Vector
		if text != "" {
			want = []connector.Vector{{Dense: embeddingtest.Vector(text, embeddingtest.DefaultDimensions)}}
		}
		require.True(f, compare.SameVectors(want, o.Vectors), "the vector of %q", text)
		texts = append(texts, text)
	}
	return texts
}
