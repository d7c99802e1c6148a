package baseline

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/source"
	"vecsink/internal/worker/state"
)

// A memoryTopic holds one connector's entries.
type memoryTopic struct {
	entries  map[string]json.RawMessage
	revision int64
}

func (*memoryTopic) Sync(context.Context) error                   { return nil }
func (m *memoryTopic) Baseline(string) map[string]json.RawMessage { return maps.Clone(m.entries) }
func (m *memoryTopic) BaselineRevision(string) int64              { return m.revision }

func (*memoryTopic) BaselineOwners() []string { return []string{"c"} }

func (m *memoryTopic) Write(_ context.Context, report state.Report) error {
	for _, r := range report {
		name, _, _ := strings.Cut(strings.TrimPrefix(string(r.Key), "status-topic-(baseline)"), ":")
		delete(m.entries, name)
		m.revision++
		if r.Value == nil {
			continue
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(r.Value, &fields); err != nil {
			return err
		}
		m.entries[name] = fields["vecsink.baseline"]
	}
	return nil
}

type memorySink struct {
	objects map[uuid.UUID]bool
	unread  error // what Read returns
}

func (*memorySink) Open(context.Context) error      { return nil }
func (*memorySink) Close() error                    { return nil }
func (*memorySink) Property(_, field string) string { return field }

func (s *memorySink) Write(_ context.Context, docs []*connector.Document) (map[int]error, error) {
	for _, doc := range docs {
		s.objects[doc.ID] = !doc.Delete
	}
	return nil, nil
}

func (s *memorySink) Read(_ context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	objects := make([]*connector.Object, len(docs))
	for i, doc := range docs {
		if s.objects[doc.ID] {
			objects[i] = &connector.Object{}
		}
	}
	return objects, s.unread
}

type rig struct {
	*memoryTopic
	sink *memorySink
}

func newRig() rig {
	return rig{&memoryTopic{entries: map[string]json.RawMessage{}}, &memorySink{objects: map[uuid.UUID]bool{}}}
}

// start returns the guard of a new task, with that ID strategy.
func (r rig) start(t testing.TB, ids string) *Guard {
	config := Config{Sink: connector.CapabilitiesOf(r.sink), Settings: Settings{idStrategyKey: newSetting(idStrategyKey, connector.OnIDs, ids, ids)}}
	store := Open(r, "c")
	require.NoError(t, store.Adopt(t.Context(), Past{Settings: config.Settings}))
	guard := NewGuard(store, config, slog.New(slog.DiscardHandler))
	require.NoError(t, guard.Admit(t.Context()))
	return guard
}

func documents(from, to int, deletes bool) (docs []*connector.Document) {
	for n := from; n < to; n++ {
		docs = append(docs, &connector.Document{Collection: "c", ID: uuid.UUID{byte(n), byte(n >> 8)}, Delete: deletes})
	}
	return docs
}

func (r rig) write(t testing.TB, guard *Guard, docs []*connector.Document) error {
	_, err := guard.Write(t.Context(), docs, r.sink.Write)
	return err
}

func TestACrashDuringADeleteIsNoLoss(t *testing.T) {
	r := newRig()
	guard := r.start(t, "a")
	require.NoError(t, r.write(t, guard, documents(0, 5, false)))
	_, err := guard.Write(t.Context(), documents(0, 5, true), func(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
		_, _ = r.sink.Write(ctx, docs)
		return nil, errors.New("no answer")
	})
	require.Error(t, err)
	require.NoError(t, r.write(t, r.start(t, "a"), documents(5, 6, false)))
}

func TestBusyKeysAndOtherTasksDoNotHideALoss(t *testing.T) {
	r := newRig()
	first, second := r.start(t, "a"), r.start(t, "a")
	require.NoError(t, r.write(t, first, documents(0, 9, false)))
	require.NoError(t, r.write(t, second, documents(9, 10, false)))
	clear(r.sink.objects)
	require.NoError(t, r.write(t, first, documents(0, 4, false)))
	require.ErrorContains(t, r.write(t, r.start(t, "a"), documents(0, 1, false)), "no longer has the objects")
	require.ErrorContains(t, r.write(t, second, documents(4, 9, false)), "no longer has the objects")

	r.sink.unread = errors.New("away")
	require.ErrorContains(t, r.write(t, r.start(t, "a"), documents(0, 1, false)), "no longer has the objects")
}

func TestAStoreThatMayNotBeReadIsStillWritten(t *testing.T) {
	r := newRig()
	r.sink.unread = connector.Fatal.Mark(errors.New("forbidden"))
	for n := range 3 {
		require.NoError(t, r.write(t, r.start(t, "a"), documents(n, n+1, false)))
	}
	require.Len(t, r.sink.objects, 3)
}

func TestOfTwoConfigsThatStartOnAnEmptyBaselineOnlyOneWrites(t *testing.T) {
	r := newRig()
	old, changed := r.start(t, "a"), r.start(t, "b")
	require.NoError(t, r.write(t, old, documents(0, 1, false)))
	require.ErrorContains(t, r.write(t, changed, documents(1, 2, false)), `it changes from "a" to "b"`)
	require.Len(t, r.sink.objects, 1)
}

func TestAResetDoesNotClearObjectsThatSearchesMiss(t *testing.T) {
	r, ctx := newRig(), t.Context()
	require.NoError(t, r.write(t, r.start(t, "a"), documents(0, 1, false)))
	store := Open(r, "c")
	require.NoError(t, store.NoteUnfindable(ctx, "c"))
	require.NoError(t, store.Reset(ctx, false))
	require.NoError(t, r.write(t, r.start(t, "a"), documents(0, 1, false)))
	require.Len(t, store.Get().Unverified(nil, nil), 1)
}

func TestFormat1IsReadAndALaterOneIsRefused(t *testing.T) {
	r := newRig()
	r.entries = map[string]json.RawMessage{
		"head": []byte(`{"version":1,"epoch":2,"head":{"stored":true,"settings":{"k":{"key":"k","effect":"ids","digest":"d","text":"t"}},"used":["u"]}}`),
		"sentinel.x": []byte(`{"version":1,"epoch":2,"sentinel":{"collection":"C","tenant":"T","id":"i","topic":"a","routed":"b",` +
			`"at":"2027-01-01T00:00:00Z","lost":"code"}}`),
		"checkpoint.a.0": []byte(`{"version":1,"epoch":2,"checkpoint":{"topic":"a","partition":0,"next":7,"cluster":"","topic_id":"","partitions":0}}`),
		"checkpoint.a.1": []byte(`{"version":1,"epoch":1,"checkpoint":{"topic":"a","partition":1,"next":9}}`),
	}
	b, err := Open(r, "c").Latest(t.Context())
	require.NoError(t, err)
	require.Equal(t, Head{Stored: true, Settings: Settings{"k": {Key: "k", Effect: connector.OnIDs, Digest: "d", Text: "t"}}, Used: []string{"u"}}, b.Head)
	require.Equal(t, []source.Checkpoint{{Topic: "a", Next: 7}}, b.Checkpoints)
	require.Equal(t, "code", lostCode(b.sentinels["C"]))
	require.Equal(t, []string{"a", "b"}, b.topics())

	r.entries["head"] = []byte(`{"version":2}`)
	_, err = Open(r, "c").Latest(t.Context())
	require.ErrorContains(t, err, "upgrade the worker")
}

// BenchmarkGuard measures what a batch of 1,000 changes pays, 30% of them deletes.
func BenchmarkGuard(b *testing.B) {
	r := newRig()
	guard := r.start(b, "a")
	docs := append(documents(0, 700, false), documents(700, 1000, true)...)
	require.NoError(b, r.write(b, guard, docs))
	for b.Loop() {
		_, _ = guard.Write(b.Context(), docs, func(context.Context, []*connector.Document) (map[int]error, error) { return nil, nil })
	}
}
