package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"vecsink/connector"
	"vecsink/converters"
	"vecsink/idstrategy"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/vectorstrategy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A world is a log, a store and a dead letter topic in memory. They misbehave at
// random, and check the task's promises at every call.
type world struct {
	t            testing.TB
	log          []record.Message
	flaky        bool
	slow         bool           // whether some documents are
	sink         connector.Sink // the world itself if nil
	lease        source.Lease
	onWrite      func(ctx context.Context, batch []*connector.Document) error
	onUnfindable func(ctx context.Context, collection string) error

	mu          sync.Mutex
	random      *rand.Rand
	polled      int
	committed   map[int32]int64
	allDone     chan struct{}
	stored      map[uuid.UUID]row
	inFlight    map[uuid.UUID]bool
	deadLetters map[[2]int64]bool
	overlaps    int
}

type row struct{ version, body int64 }

func newWorld(t *testing.T, seed uint64) *world {
	return &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), committed: map[int32]int64{}, allDone: make(chan struct{}),
		stored: map[uuid.UUID]row{}, inFlight: map[uuid.UUID]bool{}, deadLetters: map[[2]int64]bool{},
	}
}

const partitions = 3

// append puts each key in one partition. Offsets are positions in the whole log, so they have gaps.
func (w *world) append(key int, value string) {
	m := record.Message{Topic: "t", Partition: int32(key % partitions), Offset: int64(len(w.log)), Key: fmt.Append(nil, key)}
	if value != "" {
		m.Value = []byte(value)
	}
	w.log = append(w.log, m)
}

func (w *world) run(ctx context.Context, extra map[string]string) error {
	config := map[string]string{
		"name": "c", "connector.class": "World", "topics": "t", "document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true",
		"retry.interval": "0", "key.converter": "String", "value.converter": "Json",
	}
	maps.Copy(config, extra)
	p := configparser.New(config)
	plan := pipeline.Compile(p, connector.Plugins{
		Sinks:            []connector.Plugin[connector.Sink]{{Class: "World", New: func(connector.Config) (connector.Sink, error) { return cmp.Or[connector.Sink](w.sink, w), nil }}},
		Converters:       []connector.Plugin[connector.Converter]{converters.JSON, converters.String},
		IDStrategies:     []connector.Plugin[connector.IDStrategy]{idstrategy.Key},
		VectorStrategies: []connector.Plugin[connector.VectorStrategy]{vectorstrategy.None, vectorstrategy.Embedding},
	}, nil)
	require.NoError(w.t, p.Err())
	if w.slow {
		plan.Delivery.IsSlow = isSlow
	}
	log := slog.New(slog.DiscardHandler)
	return Run(ctx, plan, Env{
		Source: w, DeadLetters: w, Log: log, Counts: new(Counts), Stalls: &Stalls{Log: log, OnChange: func(error) {}},
		Redact: func(s string) string { return s }, OnUnfindable: w.onUnfindable,
	})
}

func (w *world) runToEnd(extra map[string]string) error {
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	go func() {
		select {
		case <-w.allDone:
			cancel()
		case <-ctx.Done():
		}
	}()
	return w.run(ctx, extra)
}

func (w *world) Open(context.Context) error { return nil }
func (w *world) Close() error               { return nil }

func (w *world) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return handle(ctx, w)
}

func (w *world) Partitions() []source.Offset { return nil }

func (w *world) Lease() source.Lease { return w.lease }

func (w *world) Poll(ctx context.Context) ([]record.Message, error) {
	w.mu.Lock()
	from := w.polled
	w.polled = min(len(w.log), from+1+w.random.IntN(30))
	messages := w.log[from:w.polled]
	w.mu.Unlock()
	if len(messages) == 0 {
		<-ctx.Done()
	}
	return messages, ctx.Err()
}

// Done checks that a crash right now would lose nothing: the store must hold, for each
// key, its state at the commit or a later one.
func (w *world) Done(m *record.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, earlier := range w.log[w.committed[m.Partition] : m.Offset+1] {
		if earlier.Partition != m.Partition {
			continue
		}
		if w.isBad(earlier) {
			if !w.deadLetters[offsetOf(earlier)] && !w.overwritten(earlier) {
				w.t.Errorf("offset %d is committed, but is no dead letter", earlier.Offset)
			}
		} else if got := w.stored[record.NameUUID(earlier.Key)]; got.version < earlier.Offset && earlier.Value != nil && !w.overwritten(earlier) {
			w.t.Errorf("offset %d is committed, but the store has %+v", earlier.Offset, got)
		}
	}
	w.committed[m.Partition] = m.Offset + 1
	if m.Offset == int64(len(w.log)-1) {
		close(w.allDone)
	}
}

func offsetOf(m record.Message) [2]int64 { return [2]int64{int64(m.Partition), m.Offset} }

func (w *world) isBad(m record.Message) bool {
	return string(m.Value) == "not json" || string(m.Value) == `{"refuse":true}`
}

// overwritten reports whether the store may be without m because a later record of its key has been polled.
func (w *world) overwritten(m record.Message) bool {
	for _, later := range w.log[m.Offset+1 : w.polled] {
		if string(later.Key) == string(m.Key) && (later.Value == nil || string(m.Value) == `{"refuse":true}`) {
			return true
		}
	}
	return false
}

func (w *world) chance(percent int) bool { return w.flaky && w.random.IntN(100) < percent }

func (w *world) Send(_ context.Context, deadLetters []record.Message) error {
	runtime.Gosched()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.chance(30) {
		return errors.New("the topic is away")
	}
	for _, m := range deadLetters {
		w.deadLetters[offsetOf(m)] = true
	}
	return nil
}

func (w *world) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	if w.onWrite != nil {
		if err := w.onWrite(ctx, batch); err != nil {
			return nil, err
		}
	}
	w.mu.Lock()
	if len(w.inFlight) > 0 {
		w.overlaps++
	}
	for _, doc := range batch {
		if w.inFlight[doc.ID] {
			w.t.Errorf("%s is being written twice at once", doc.ID)
		}
		w.inFlight[doc.ID] = true
	}
	pause := time.Duration(w.random.IntN(200)) * time.Microsecond
	w.mu.Unlock()
	time.Sleep(pause)

	w.mu.Lock()
	defer w.mu.Unlock()
	failed := map[int]error{}
	for i, doc := range batch {
		delete(w.inFlight, doc.ID)
		if err := w.apply(doc); err != nil {
			failed[i] = err
		}
	}
	if w.chance(15) { // the reply is lost
		return nil, fmt.Errorf("no answer: %w", context.DeadlineExceeded)
	}
	return failed, nil
}

func (w *world) apply(doc *connector.Document) error {
	fields := record.Struct(doc.Fields)
	version, _ := fields.Get("version")
	body, _ := fields.Get("body")
	_, refuse := fields.Get("refuse")
	switch {
	case w.chance(10):
		return errors.New("overloaded")
	case refuse:
		return connector.BadRecord.Mark(errors.New("refused"))
	case doc.Delete:
		delete(w.stored, doc.ID)
	default:
		w.stored[doc.ID] = row{version.Int(), body.Int()}
	}
	return nil
}

func TestTheStoreEndsEqualToTheLog(t *testing.T) {
	overlaps := 0
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			w.flaky, w.slow = true, seed%3 > 0
			want := map[uuid.UUID]row{}
			keys := 1 + w.random.IntN(40)
			for version := range int64(300) {
				key := w.random.IntN(keys)
				id := record.NameUUID(fmt.Append(nil, key))
				switch n := w.random.IntN(100); {
				case n < 20:
					w.append(key, "")
					delete(want, id)
				case n < 25:
					w.append(key, "not json")
				case n < 35:
					w.append(key, `{"refuse":true}`)
				default:
					w.append(key, fmt.Sprintf(`{"version":%d,"body":%[1]d}`, version))
					want[id] = row{version, version}
				}
			}
			require.NoError(t, w.runToEnd(map[string]string{
				"errors.tolerance": "all", "pool.size": fmt.Sprint(1 + seed%5), "batch.size": fmt.Sprint(1 + seed%17),
				"max.in.flight.bytes": fmt.Sprint(1 + 2000*seed),
			}))
			require.Equal(t, want, w.stored)
			overlaps += w.overlaps
		})
	}
	require.NotZero(t, overlaps, "batches must be in flight together")
}

func TestARefusedRecordFailsTheTaskAtItsOffset(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld(t, seed)
		for version := range 100 {
			if version == 50 || version == 53 {
				w.append(version*partitions, `{"refuse":true}`)
			} else {
				w.append(version*partitions, fmt.Sprintf(`{"version":%d}`, version))
			}
		}
		require.ErrorContains(t, w.runToEnd(nil), "topic t, partition 0, offset 50: refused")
		require.Equal(t, map[int32]int64{0: 50}, w.committed)
		require.Equal(t, map[[2]int64]bool{{0, 50}: true}, w.deadLetters, "Connect copies it even so")
	}
}

func TestAStalledStoreStopsPollingAndALossCutsItsWritesOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		for key := range 5000 {
			w.append(key, `{}`)
		}
		w.onWrite = func(ctx context.Context, _ []*connector.Document) error {
			<-ctx.Done()
			return ctx.Err()
		}
		ctx, lose := context.WithCancelCause(t.Context())
		time.AfterFunc(200*time.Millisecond, func() { lose(source.ErrAssignmentLost) })
		require.NoError(t, w.run(ctx, map[string]string{"max.in.flight.bytes": "40000", "await.termination.ms": "3600000"}))
		require.Less(t, w.polled, 40000/pipeline.ItemOverhead+30)
		require.Empty(t, w.committed)
	})
}

func TestARecordWeighsWhatItsListsUnpackTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		for key := range 100 {
			w.append(key, `{"a": {"mask": [`+strings.Repeat("1,", 999)+`1]}}`)
		}
		var taken atomic.Int64
		w.onWrite = func(ctx context.Context, batch []*connector.Document) error {
			taken.Add(int64(len(batch)))
			<-ctx.Done()
			return ctx.Err()
		}
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		require.NoError(t, w.run(ctx, map[string]string{"max.in.flight.bytes": fmt.Sprint(3000 * pipeline.ValueOverhead), "await.termination.ms": "0", "pool.size": "100"}))
		require.Positive(t, taken.Load())
		require.LessOrEqual(t, taken.Load(), int64(3))
	})
}

func TestBatchesAreBoundedAndShrinkAfterATimeout(t *testing.T) {
	for name, c := range map[string]struct {
		config  map[string]string
		refusal error
	}{
		"count":   {map[string]string{"batch.size": "4"}, connector.Fatal.Mark(errors.New("too many"))},
		"bytes":   {map[string]string{"batch.bytes": fmt.Sprint(5 * pipeline.ItemOverhead)}, connector.Fatal.Mark(errors.New("too large"))},
		"timeout": {map[string]string{"max.timeout.retries": "10"}, context.DeadlineExceeded},
	} {
		w := newWorld(t, 1)
		for key := range 500 {
			w.append(key, fmt.Sprintf(`{"version":%d}`, key))
		}
		w.onWrite = func(_ context.Context, batch []*connector.Document) error {
			if len(batch) > 4 {
				return c.refusal
			}
			return nil
		}
		require.NoError(t, w.runToEnd(c.config), name)
		require.Len(t, w.stored, 500, name)
	}
}

func TestAPanicFailsTheTask(t *testing.T) {
	w := newWorld(t, 1)
	w.append(1, `{}`)
	w.onWrite = func(context.Context, []*connector.Document) error { panic("a bug") }
	require.ErrorContains(t, w.runToEnd(nil), "panic: a bug")
	require.Empty(t, w.committed)
}
