package sinktest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/test/tcpproxy"
)

const (
	// patience bounds one call, on a busy machine too.
	patience = 2 * time.Minute
	// recovery is how long a store's errors may pass for momentary.
	recovery = 15 * time.Second
)

type store interface {
	connector.Sink
	connector.Reader
	connector.Scanner
	connector.Previewer
	connector.Searcher
}

// A fixture is an open sink and a collection that does not exist yet.
type fixture struct {
	*testing.T
	Target
	sink       store
	collection string
	proxies    map[string]*tcpproxy.Proxy
	offset     int64
}

func newFixture(t *testing.T, target Target) *fixture {
	f := &fixture{T: t, Target: target, collection: fmt.Sprintf("suite_%x", rand.Uint64()), proxies: map[string]*tcpproxy.Proxy{}}
	f.sink = f.open(false, nil)
	return f
}

func (f *fixture) via(address string) string {
	if f.proxies[address] == nil {
		proxy, err := tcpproxy.Start(address)
		require.NoError(f, err)
		f.Cleanup(proxy.Close)
		f.proxies[address] = proxy
	}
	return f.proxies[address].Addr
}

// open returns one more instance of the sink, as another task would have.
func (f *fixture) open(dryRun bool, extra map[string]string) store {
	host := connector.NewHost()
	host.Connector, host.DryRun = f.collection, dryRun
	values := maps.Clone(f.Config(f.T, host, f.via))
	maps.Copy(values, extra)
	sink, err := connector.NewWithHost(host, f.Plugin, values)
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, sink.Close()) })
	require.NoError(f, sink.Open(f.bounded()))
	require.Implements(f, (*store)(nil), sink)
	return sink.(store)
}

func (f *fixture) bounded() context.Context {
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	f.Cleanup(cancel)
	return ctx
}

// doc returns the change that a record with this key and JSON value makes, or without a value its delete.
func (f *fixture) doc(key, value string, vector ...float32) *connector.Document {
	f.offset++
	origin := &record.Message{Topic: "suite", Offset: f.offset, Timestamp: time.Now(), Key: []byte(key)}
	doc := &connector.Document{
		Collection: f.collection, ID: record.NameUUID(origin.Key), Key: record.String(key), Delete: value == "",
		Record: &record.Record{Origin: origin, Topic: origin.Topic, Timestamp: origin.Timestamp, Key: record.String(key)},
	}
	if doc.Delete {
		return doc
	}
	v, err := new(jsonvalue.Decoder).Decode([]byte(value))
	require.NoError(f, err)
	if vector == nil {
		vector = []float32{1, 0, 0}
	}
	doc.Fields, doc.Vectors = v.Fields(), []connector.Vector{{Dense: vector}}
	return doc
}

// try prepares and writes documents as a task does, and returns the errors of those that were refused.
func (f *fixture) try(ctx context.Context, docs ...*connector.Document) (map[int]error, error) {
	failed := map[int]error{}
	var batch []*connector.Document
	var indexes []int
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		refused, err := f.sink.Write(ctx, batch)
		for i, refusal := range refused {
			failed[indexes[i]] = refusal
		}
		batch, indexes = nil, nil
		return err
	}
	for i, doc := range docs {
		if err := connector.Prepare(ctx, f.sink, doc); connector.ClassOf(err, connector.Transient) == connector.BadRecord {
			failed[i] = err
			continue
		} else if err != nil {
			return nil, err
		}
		if len(batch) > 0 && (doc.Barrier || batch[0].Barrier) {
			if err := flush(); err != nil {
				return nil, err
			}
		}
		batch, indexes = append(batch, doc), append(indexes, i)
	}
	return failed, flush()
}

// write tries again after a transient error, as a task does. A store may have one just after it made a collection.
func (f *fixture) write(docs ...*connector.Document) {
	f.Helper()
	for deadline := time.Now().Add(recovery); ; time.Sleep(200 * time.Millisecond) {
		failed, err := f.try(f.bounded(), docs...)
		causes := slices.Collect(maps.Values(failed))
		if err != nil {
			causes = append(causes, err)
		}
		if len(causes) == 0 {
			return
		}
		for _, cause := range causes {
			require.Equal(f, connector.Transient, connector.ClassOf(cause, connector.Transient), "%v", cause)
		}
		require.True(f, time.Now().Before(deadline), "still failing after %s: %v", recovery, causes[0])
		f.Log("retrying:", causes[0])
	}
}

// read returns the key's object, or nil.
func (f *fixture) read(key string) *connector.Object {
	f.Helper()
	doc := f.doc(key, "")
	require.NoError(f, connector.Prepare(f.bounded(), f.sink, doc))
	// A replica that has yet to learn of a new property makes a read fail for a moment.
	objects, err := backoff.Retry(f.bounded(), func() ([]*connector.Object, error) {
		return f.sink.Read(f.bounded(), []*connector.Document{doc})
	}, backoff.WithMaxElapsedTime(recovery))
	require.NoError(f, err)
	require.Len(f, objects, 1)
	if objects[0] != nil {
		require.Equal(f, doc.StoreID(), objects[0].ID)
	}
	return objects[0]
}

func (f *fixture) field(o *connector.Object, name string) record.Value {
	f.Helper()
	require.NotNil(f, o, "the object is missing")
	v, _ := record.Struct(o.Fields).Get(f.sink.Property(f.collection, name))
	return v
}

func (f *fixture) refresh() {
	if f.Refresh != nil {
		f.Refresh(f.T, f.collection)
	}
}

func (f *fixture) scan() (all []connector.Object) {
	f.Helper()
	f.refresh()
	require.NoError(f, f.sink.Scan(f.bounded(), f.collection, "", func(page []connector.Object) error {
		all = append(all, page...)
		return nil
	}))
	return all
}

// texts returns one field of every object, sorted.
func (f *fixture) texts(name string) []string {
	f.Helper()
	texts := []string{}
	for _, o := range f.scan() {
		texts = append(texts, f.field(&o, name).Literal())
	}
	slices.Sort(texts)
	return texts
}

// requireAsPreviewed checks a written document's object against its preview.
func (f *fixture) requireAsPreviewed(doc *connector.Document) {
	f.Helper()
	previewed, err := f.sink.Preview(f.bounded(), doc)
	require.NoError(f, err)
	require.Len(f, previewed, 1)
	stored := f.read(doc.Key.Str())
	require.NotNil(f, stored)
	require.Equal(f, previewed[0].ID, stored.ID)
	require.Equal(f, content(previewed[0].Fields), content(stored.Fields))
	f.requireVectors(previewed[0].Vectors, stored)
}
