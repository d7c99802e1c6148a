package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/plugins/host"
)

// echoVersion is the version under which the test binary serves echo.
const echoVersion = "0.0.1"

var echo = connector.Plugin[connector.Sink]{
	Class: "Echo",
	New:   func(config connector.Config) (connector.Sink, error) { return &echoSink{host: config.Host}, nil },
	Defaults: func(config connector.Config) connector.Defaults {
		return connector.Defaults{KeyIDs: config.Host.Embeds}
	},
}

// An echoSink stores nothing. It refuses every document with an error that tells what it got.
type echoSink struct{ host *connector.Host }

func (*echoSink) Open(context.Context) error { return nil }

func (*echoSink) Close() error { return nil }

func (s *echoSink) Declare(c *connector.Capabilities) {
	c.CheckTenants = func() error { return errors.New("no tenants") }
	c.CheckCollection = func(name string) error {
		if name != "items" {
			return fmt.Errorf("not %s, embeds=%t", name, s.host.Embeds)
		}
		return nil
	}
	c.Probe = func(_ context.Context, collection string) (bool, error) { return collection == "items", nil }
}

func (*echoSink) Prepare(_ context.Context, doc *connector.Document) error {
	if doc.Tenant != "" {
		return connector.BadRecord.Mark(errors.New("refused"))
	}
	doc.Name, doc.Prepared = "named", "prepared"
	for _, flag := range reflect.ValueOf(&doc.Scheduling).Elem().Fields() {
		flag.SetBool(true)
	}
	return nil
}

func (s *echoSink) Write(_ context.Context, batch []*connector.Document) (map[int]error, error) {
	failed := map[int]error{}
	for i, doc := range batch {
		if doc.Collection == "crash" {
			os.Exit(1)
		}
		failed[i] = fmt.Errorf("%v %s positional=%t embeds=%t", doc.Prepared, doc.NullVectors, doc.Positional, s.host.Embeds)
	}
	return failed, nil
}

// Scan never ends by itself.
func (*echoSink) Scan(_ context.Context, collection, _ string, visit func([]connector.Object) error) error {
	for collection == "items" {
		if err := visit([]connector.Object{{ID: "a"}}); err != nil {
			return err
		}
	}
	return connector.Fatal.Mark(errors.New("not allowed"))
}

func TestCapabilitiesAndDocumentsCrossToAProcess(t *testing.T) {
	self, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	plugins, _ := host.Load(t.Context(), connector.Plugins{}, map[string]string{"plugin.path": install(t, t.TempDir(), echoVersion, self)})
	own := connector.NewHost()
	own.Embeds = true
	sink, err := connector.NewWithHost(own, plugins.Sinks[0], nil)
	require.NoError(t, err)
	defer sink.Close()
	config, err := connector.ParseConfig(own, "", nil, nil)
	require.NoError(t, err)
	require.Equal(t, connector.Defaults{KeyIDs: true}, plugins.Sinks[0].Defaults(config))
	can, ctx := connector.CapabilitiesOf(sink), t.Context()
	require.True(t, can.Reader == nil && can.Previewer == nil && can.Searcher == nil)
	require.EqualError(t, can.CheckTenants(), "no tenants")
	require.NoError(t, can.CheckCollection("items"))
	require.EqualError(t, can.CheckCollection("other"), "not other, embeds=true")

	require.NoError(t, sink.Open(ctx))
	for collection, want := range map[string]bool{"items": true, "other": false} {
		written, err := can.Probe(ctx, collection)
		require.NoError(t, err)
		require.Equal(t, want, written)
	}
	enough := errors.New("enough")
	require.Equal(t, enough, can.Scanner.Scan(ctx, "items", "", func([]connector.Object) error { return enough }))
	require.Equal(t, connector.Fatal, connector.ClassOf(can.Scanner.Scan(ctx, "other", "", nil), connector.Transient))

	bad := &connector.Document{Tenant: "t"}
	doc := &connector.Document{Collection: "items", Provenance: connector.Provenance{NullVectors: []string{"gone"}, Positional: true}}
	failed, err := can.PrepareBatch(ctx, []*connector.Document{bad, doc})
	require.NoError(t, err)
	require.Len(t, failed, 1)
	require.True(t, connector.IsRecordsFault(failed[0]))
	require.True(t, doc.Collection == "items" && doc.Name == "named")
	for field, flag := range reflect.ValueOf(doc.Scheduling).Fields() {
		require.True(t, flag.Bool(), "a Placement must carry %s", field.Name)
	}

	const got = "prepared [gone] positional=true embeds=true"
	requireWritten := func(when string) {
		failed, err := sink.Write(ctx, []*connector.Document{doc})
		require.NoError(t, err, when)
		require.EqualError(t, failed[0], got, when)
	}
	requireWritten("by its handle")
	requireWritten("once the plugin has forgotten it")
	_, err = sink.Write(ctx, []*connector.Document{{Collection: "crash"}})
	require.ErrorContains(t, err, "is restarted")
	require.Equal(t, connector.Transient, connector.ClassOf(err, connector.Transient))
	requireWritten("by the next process")

	failed, err = sink.Write(ctx, []*connector.Document{{Tenant: "t"}, doc})
	require.NoError(t, err)
	require.EqualError(t, failed[0], "refused")
	require.EqualError(t, failed[1], got)
}
