package sinktest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/plugin"
	"vecsink/record"
)

const (
	// callTimeout bounds one call, on a busy machine too.
	callTimeout = 2 * time.Minute
	// retryLimit is how long the suite retries transient errors that it did not cause.
	retryLimit = 15 * time.Second
	retryDelay = 200 * time.Millisecond
)

// A fixture is an open sink and a collection that does not exist yet.
type fixture struct {
	*testing.T
	Target
	sink       connector.Capabilities
	collection string
	proxies    map[string]*proxy // by the store's address
	keys       map[string]bool   // of every document so far
	skipped    map[string]bool   // parts of the test
	offset     int64
}

func newFixture(t *testing.T, target Target) *fixture {
	f := &fixture{
		T: t, Target: target, collection: fmt.Sprintf("suite_%x", rand.Uint64()),
		proxies: map[string]*proxy{}, keys: map[string]bool{}, skipped: map[string]bool{},
	}
	f.sink = f.open(false, nil)
	return f
}

// needs ends the test as skipped, unless it is possible.
func (f *fixture) needs(possible bool, otherwise string) {
	f.Helper()
	if possible {
		return
	}
	require.False(f, f.NoSkips, "NoSkips is set, but %s", otherwise)
	f.Skip(otherwise)
}

// canCheck is needs for a part of a test, which it lists as a skipped subtest. The test goes on.
func (f *fixture) canCheck(part string, possible bool, otherwise string) bool {
	f.Helper()
	if !possible && !f.skipped[part] {
		require.False(f, f.NoSkips, "NoSkips is set, but %s", otherwise)
		f.skipped[part] = true
		f.Run(part, func(t *testing.T) { t.Skip(otherwise) })
	}
	return possible
}

func (f *fixture) via(address string) string {
	if f.proxies[address] == nil {
		f.proxies[address] = startProxy(f.T, address)
	}
	return f.proxies[address].listener.Addr().String()
}

// build returns one more instance of the sink, as another task would have.
func (f *fixture) build(dryRun bool, extra map[string]string) connector.Sink {
	host := connector.NewHost()
	host.Connector, host.DryRun = f.collection, dryRun
	values := map[string]string{}
	maps.Copy(values, f.Config(f.T, host, f.via))
	maps.Copy(values, extra)
	sink, err := connector.NewWithHost(host, f.Plugin, values)
	require.NoError(f, err)
	return sink
}

func (f *fixture) open(dryRun bool, extra map[string]string) connector.Capabilities {
	sink := f.build(dryRun, extra)
	f.Cleanup(func() { require.NoError(f, sink.Close()) })
	require.NoError(f, sink.Open(f.bounded()))
	return connector.CapabilitiesOf(sink)
}

func (f *fixture) bounded() context.Context {
	ctx, cancel := context.WithTimeout(f.Context(), callTimeout)
	f.Cleanup(cancel)
	return ctx
}

// doc returns the change that a record with this key and JSON value makes, or without a value its delete.
func (f *fixture) doc(key, value string, vector ...float32) *connector.Document {
	f.offset++
	f.keys[key] = true
	origin := &record.Message{Topic: "suite", Offset: f.offset, Timestamp: time.Now(), Key: []byte(key)}
	doc := &connector.Document{
		Collection: f.collection, ID: record.NameUUID(origin.Key), Key: record.String(key), Delete: value == "",
		Record: &record.Record{Origin: origin, Topic: origin.Topic, Timestamp: origin.Timestamp, Key: record.String(key)},
	}
	if doc.Delete {
		return doc
	}
	v, err := plugin.DecodeJSON([]byte(value))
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
		refused, err := f.sink.Sink.Write(ctx, batch)
		for i, refusal := range refused {
			failed[indexes[i]] = refusal
		}
		batch, indexes = nil, nil
		return err
	}
	for i, doc := range docs {
		err := f.sink.Prepare(ctx, doc)
		if connector.ClassOf(err, connector.Transient) == connector.BadRecord {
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
	for deadline := time.Now().Add(retryLimit); ; time.Sleep(retryDelay) {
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
		require.True(f, time.Now().Before(deadline), "still failing after %s: %v", retryLimit, causes[0])
		f.Log("retrying:", causes[0])
	}
}
