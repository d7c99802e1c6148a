package joins_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/converters"
	"vecsink/idstrategy"
	"vecsink/internal/config/configparser"
	"vecsink/internal/delivery"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/transforms"
	"vecsink/vectorstrategy"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "joins")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if err := os.Setenv("VECSINK_CACHE_DIR", dir); err != nil {
		panic(err)
	}
	m.Run()
}

type keys = map[string]string

// window is the world's late-write window. Its late writes land within a third of it.
const window = 150 * time.Millisecond

var shopConfig = keys{
	"name": "shop", "connector.class": "Store", "topics": "products", "document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true",
	"key.converter": "JsonConverter", "value.converter": "JsonConverter", "retry.interval": "1",
	"transforms": "unwrap", "transforms.unwrap.type": "ExtractNewRecordState",

	"joins":             "brand,reviews,links,tag",
	"joins.brand.topic": "brands", "joins.brand.on": "brand_id=id", "joins.brand.fields": "name",
	"joins.reviews.topic": "reviews", "joins.reviews.on": "id=product_id", "joins.reviews.many": "true",
	"joins.reviews.fields": "id,text", "joins.reviews.order": "stars desc", "joins.reviews.limit": "3",
	"joins.links.topic": "links", "joins.links.on": "id=product_id", "joins.links.many": "true", "joins.links.fields": "id",
	"joins.tag.topic": "tags", "joins.tag.on": "shop=shop,tag_id=id", "joins.tag.parent": "links", "joins.tag.fields": "name",
}

// A world is topics, a consumer group, a changelog and a store in memory, with the real pipeline and delivery between them.
type world struct {
	t      *testing.T
	config keys

	mu          sync.Mutex
	random      *rand.Rand
	logs        map[source.Partition]*partitionLog
	changelog   []rowstore.Entry
	disks       [3]int // each worker's; a new number is an empty disk
	stored      map[string]string
	writes      []string // the keys of the documents, as they were stored
	deadLetters []record.Message
	// faults is the chance, in percent, that a write to the changelog or the store goes wrong.
	faults int
	// pollsAll makes a poll return the waiting messages of every partition, instead of a random share.
	pollsAll bool
	// beforeWrite is called, without the lock, before each write to the store. It may refuse documents.
	beforeWrite func([]*connector.Document) map[int]error
	// crashAfter, if set, is a prefix of keys. The task that appends the first such entry crashes right after it.
	crashAfter string

	tasks []*task
	late  sync.WaitGroup
}

type partitionLog struct {
	messages  []record.Message
	start     int64
	committed *int64
	// lateUntil is what the offset's metadata would tell the next owner.
	lateUntil time.Time
}

var disks atomic.Int64

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, config: maps.Clone(shopConfig), random: rand.New(rand.NewPCG(seed, 1)), logs: map[source.Partition]*partitionLog{}, stored: map[string]string{}}
	for topic, count := range partitionCounts {
		for i := range count {
			w.logs[source.Partition{Topic: topic, Index: int32(i)}] = &partitionLog{}
		}
	}
	for i := range w.disks {
		w.disks[i] = int(disks.Add(1))
	}
	t.Cleanup(func() {
		require.NoError(t, w.stop())
		w.late.Wait()
	})
	return w
}

var partitionCounts = map[string]int{"products": 3, "brands": 2, "reviews": 2, "links": 2, "tags": 1}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// produce appends a record with a JSON key and value. Either may be nil.
func (w *world) produce(topic string, partition int, key, value any) {
	encode := func(v any) []byte {
		if raw, isRaw := v.([]byte); isRaw || v == nil {
			return raw
		}
		data, err := json.Marshal(v)
		require.NoError(w.t, err)
		return data
	}
	m := record.Message{Topic: topic, Partition: int32(partition % partitionCounts[topic]), Timestamp: time.Now(), Key: encode(key), Value: encode(value)}
	w.locked(func() {
		log := w.logs[source.Partition{Topic: topic, Index: m.Partition}]
		m.Offset = int64(len(log.messages))
		log.messages = append(log.messages, m)
	})
}

func compile(config keys, sink connector.Sink) (*pipeline.Plan, error) {
	p := configparser.New(config)
	plan := pipeline.Compile(p, connector.Plugins{
		Sinks:            []connector.Plugin[connector.Sink]{{Class: "Store", New: func(connector.Config) (connector.Sink, error) { return sink, nil }}},
		Converters:       []connector.Plugin[connector.Converter]{converters.JSON, converters.String},
		Transforms:       transforms.All(),
		IDStrategies:     []connector.Plugin[connector.IDStrategy]{idstrategy.Key},
		VectorStrategies: []connector.Plugin[connector.VectorStrategy]{vectorstrategy.None},
	}, nil)
	return plan, p.Err()
}

var quiet = slog.New(slog.DiscardHandler)

// newPlan returns a plan that works through the task, which need not be running.
func (w *world) newPlan(t *task, tasks int) *pipeline.Plan {
	config := maps.Clone(w.config)
	config["tasks.max"] = fmt.Sprint(tasks)
	plan, err := compile(config, t)
	require.NoError(w.t, err)
	plan.Host.Log = quiet
	plan.Rows = pipeline.RowSources{Changelog: func() (rowstore.Changelog, error) { return t, nil }, Log: wholerow.SourceLog{Log: w}, Topics: w}
	return plan
}

// start deals the partitions out at random to that many tasks.
func (w *world) start(count int) {
	partitions, _ := w.Partitions(w.t.Context())
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range count {
		w.tasks = append(w.tasks, &task{world: w, disk: w.disks[i], next: map[source.Partition]int64{}, done: map[source.Partition]int64{}, ended: make(chan struct{})})
	}
	for _, p := range partitions {
		t, log := w.tasks[w.random.IntN(count)], w.logs[p]
		t.offsets = append(t.offsets, source.Offset{Topic: p.Topic, Partition: p.Index, Next: log.committed})
		t.inherited = max(t.inherited, time.Until(log.lateUntil))
		t.next[p] = log.start
		if log.committed != nil {
			t.next[p] = *log.committed
		}
	}
	for _, t := range w.tasks {
		ctx, cancel := context.WithCancelCause(context.Background())
		t.cancel = cancel
		plan := w.newPlan(t, count)
		go func() {
			defer close(t.ended)
			t.err = delivery.Run(ctx, plan, delivery.Env{
				Source: t, DeadLetters: deadLetters{w}, Log: quiet, Counts: new(delivery.Counts),
				Stalls: &delivery.Stalls{Log: quiet, OnChange: func(error) {}}, Redact: func(s string) string { return s },
			})
		}()
	}
}

// stop ends the tasks that have not crashed gracefully, and returns why any has failed.
func (w *world) stop() (err error) {
	for _, t := range w.tasks {
		t.cancel(nil)
	}
	for _, t := range w.tasks {
		<-t.ended
		w.locked(t.commit)
		err = errors.Join(err, t.err)
	}
	w.tasks = nil
	return err
}

// lag commits for the tasks, and returns the number of offsets that are not committed.
func (w *world) lag() (lag int64) {
	partitions, _ := w.Partitions(w.t.Context())
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.tasks {
		t.commit()
	}
	for _, p := range partitions {
		log := w.logs[p]
		lag += int64(len(log.messages))
		if log.committed != nil {
			lag -= *log.committed
		}
	}
	return lag
}

func (w *world) await(what string, condition func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		for _, t := range w.tasks {
			select {
			case <-t.ended:
				require.Failf(w.t, "a task has ended", "while waiting for %s: %v", what, t.err)
			default:
			}
		}
		require.True(w.t, time.Now().Before(deadline), "waiting for %s", what)
	}
}

// drain waits for a lag of 0, and returns the keys of the documents that were stored since its last call.
func (w *world) drain() (writes []string) {
	w.t.Helper()
	w.await("a lag of 0", func() bool { return w.lag() == 0 })
	w.locked(func() { writes, w.writes = w.writes, nil })
	return writes
}

// expire removes every committed record, and compacts the changelog.
func (w *world) expire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, log := range w.logs {
		if log.committed != nil {
			log.start = *log.committed
		}
	}
	seen := map[string]bool{}
	for i, e := range slices.Backward(w.changelog) {
		if seen[e.Key] {
			w.changelog[i] = rowstore.Entry{}
		}
		seen[e.Key] = true
	}
}

func (w *world) documents() (stored map[string]string) {
	w.locked(func() { stored = maps.Clone(w.stored) })
	return stored
}

// Partitions returns those of the config's topics.
func (w *world) Partitions(context.Context) (partitions []source.Partition, _ error) {
	for _, topic := range slices.Sorted(maps.Keys(partitionCounts)) {
		for i := range partitionCounts[topic] {
			partitions = append(partitions, source.Partition{Topic: topic, Index: int32(i)})
		}
	}
	isRead := func(topic string) bool {
		return topic == w.config["topics"] || slices.ContainsFunc(connector.SplitList(w.config["joins"]), func(name string) bool { return w.config["joins."+name+".topic"] == topic })
	}
	return slices.DeleteFunc(partitions, func(p source.Partition) bool { return !isRead(p.Topic) }), nil
}

func (w *world) Describe(_ context.Context, topic string) (string, int32, error) {
	return topic + w.config["test.generation"], int32(partitionCounts[topic]), nil
}

func (w *world) Range(_ context.Context, p source.Partition) (r source.Range, _ error) {
	w.locked(func() { r = source.Range{Partition: p, From: w.logs[p].start, To: int64(len(w.logs[p].messages))} })
	return r, nil
}

func (w *world) Fetch(_ context.Context, p source.Partition, from int64) (source.Page, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	log := w.logs[p]
	end := int64(len(log.messages))
	if from < log.start || from > end {
		return source.Page{}, source.ErrOutOfRange
	}
	next := min(end, from+20)
	return source.Page{Messages: slices.Clone(log.messages[from:next]), Next: next, End: end, Intact: next}, nil
}

type deadLetters struct{ *world }

func (deadLetters) Open(context.Context) error { return nil }

func (d deadLetters) Send(_ context.Context, messages []record.Message) error {
	d.locked(func() { d.deadLetters = append(d.deadLetters, messages...) })
	return nil
}

// A task is one worker's view of the world: its consumer, its changelog and its sink. Once it has crashed, nothing that it does arrives.
type task struct {
	world     *world
	disk      int
	offsets   []source.Offset
	inherited time.Duration
	cancel    context.CancelCauseFunc
	ended     chan struct{}
	err       error

	// These are guarded by the world's lock.
	next, done map[source.Partition]int64
	crashed    bool
	// crashIn is the number of writes that the task makes before it crashes in one, or 0 for no crash.
	crashIn int
}

var errCrashed = errors.New("the worker has crashed")

// crash needs the world's lock. Only a partition that has given the task a record tells its next owner.
func (t *task) crash() {
	t.crashed = true
	t.cancel(source.ErrAssignmentLost)
	for p := range t.done {
		t.world.logs[p].lateUntil = time.Now().Add(2 * window)
	}
}

// commit needs the world's lock.
func (t *task) commit() {
	for p, next := range t.done {
		if !t.crashed {
			t.world.logs[p].committed = &next
		}
	}
}

// deliver applies a write, now or late or never. It needs the world's lock.
func (t *task) deliver(apply func()) error {
	w := t.world
	if t.crashed {
		return errCrashed
	}
	t.crashIn--
	if t.crashIn == 0 {
		t.crash()
	} else if w.random.IntN(100) >= w.faults {
		apply()
		return nil
	}
	switch w.random.IntN(3) {
	case 0:
		apply()
	case 1:
		delay := time.Duration(w.random.Int64N(int64(window / 3)))
		deadline := time.Now().Add(window / 2)
		w.late.Go(func() {
			time.Sleep(delay)
			w.locked(func() {
				if time.Now().Before(deadline) { // on a busy machine it is lost instead
					apply()
				}
			})
		})
	}
	return fmt.Errorf("no answer: %w", context.DeadlineExceeded)
}

func (t *task) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return handle(ctx, t)
}

func (t *task) Partitions() []source.Offset { return t.offsets }
func (t *task) Lease() source.Lease         { return t }
func (t *task) Window() time.Duration       { return window }
func (t *task) Inherited() time.Duration    { return t.inherited }
func (t *task) Held() bool                  { return true }

func (t *task) HandOver(lateUntil time.Time) {
	t.world.locked(func() {
		for p := range t.next {
			if !t.crashed {
				t.world.logs[p].lateUntil = lateUntil
			}
		}
	})
}

func (t *task) Poll(ctx context.Context) (messages []record.Message, _ error) {
	w := t.world
	for {
		w.locked(func() {
			for p, next := range t.next {
				waiting := w.logs[p].messages[next:]
				count := min(len(waiting), 500)
				if !w.pollsAll {
					count = w.random.IntN(count + 1)
				}
				if count > 0 {
					messages = append(messages, waiting[:count]...)
					t.next[p], t.done[p] = next+int64(count), max(t.done[p], min(next, t.firstOffset(p)))
				}
			}
		})
		if messages != nil {
			return messages, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// firstOffset needs the world's lock.
func (t *task) firstOffset(p source.Partition) int64 {
	if committed := t.world.logs[p].committed; committed != nil {
		return *committed
	}
	return t.world.logs[p].start
}

func (t *task) Done(m *record.Message) {
	p := source.Partition{Topic: m.Topic, Index: m.Partition}
	t.world.locked(func() {
		if m.Offset >= t.next[p] {
			t.world.t.Errorf("offset %d of %s is done before it was polled", m.Offset, p)
		}
		t.done[p] = max(t.done[p], m.Offset+1)
	})
}

func (t *task) Identify(context.Context, bool) (string, error) {
	return fmt.Sprint("changelog on disk ", t.disk), nil
}

func (t *task) End(context.Context) (end int64, _ error) {
	t.world.locked(func() { end = int64(len(t.world.changelog)) })
	return end, nil
}

func (t *task) Read(_ context.Context, from int64) (entries []rowstore.Entry, next int64, _ error) {
	t.world.locked(func() {
		next = min(int64(len(t.world.changelog)), from+50)
		entries = slices.Clone(t.world.changelog[from:next])
	})
	return slices.DeleteFunc(entries, func(e rowstore.Entry) bool { return e.Key == "" }), next, nil
}

// Append takes only some of the entries, so that a fault can fall anywhere in a write.
func (t *task) Append(_ context.Context, entries []rowstore.Entry) (n int, err error) {
	w := t.world
	w.locked(func() {
		n = 1 + w.random.IntN(len(entries))
		last := slices.IndexFunc(entries[:n], func(e rowstore.Entry) bool { return w.crashAfter != "" && strings.HasPrefix(e.Key, w.crashAfter) })
		if last >= 0 {
			n, w.crashAfter = last+1, ""
			defer t.crash()
		}
		taken := slices.Clone(entries[:n])
		for i, e := range taken {
			if strings.HasPrefix(e.Key, "1/join/") && len(e.Value) > rowstore.MaxValueBytes {
				w.t.Errorf("the entry %q has %d bytes", e.Key, len(e.Value))
			}
			taken[i].Value = slices.Clone(e.Value)
		}
		err = t.deliver(func() { w.changelog = append(w.changelog, taken...) })
	})
	return n, err
}

func (t *task) Open(context.Context) error { return nil }
func (t *task) Close() error               { return nil }

func (t *task) Write(_ context.Context, docs []*connector.Document) (failed map[int]error, err error) {
	w := t.world
	if w.beforeWrite != nil {
		failed = w.beforeWrite(docs)
	}
	var changes [][2]string
	for i, doc := range docs {
		change := [2]string{doc.Key.Text()}
		if !doc.Delete {
			change[1] = record.Struct(doc.Fields).Text()
		}
		if failed[i] == nil {
			changes = append(changes, change)
		}
	}
	w.locked(func() {
		err = t.deliver(func() {
			for _, change := range changes {
				w.writes = append(w.writes, change[0])
				w.stored[change[0]] = change[1]
				if change[1] == "" {
					delete(w.stored, change[0])
				}
			}
		})
	})
	return failed, err
}
