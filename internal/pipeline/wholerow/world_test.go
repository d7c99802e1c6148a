package wholerow_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"maps"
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
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/transforms"
	"vecsink/vectorstrategy"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "wholerow-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if err := os.Setenv("VECSINK_CACHE_DIR", dir); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	topic       = "db.public.items"
	unavailable = "__debezium_unavailable_value"

	timeout, tick = 2 * time.Minute, 2 * time.Millisecond
)

type (
	settings = map[string]string
	fields   = map[string]any
)

// A world is a topic, a consumer group, a changelog and a store in memory, for real tasks to run in.
type world struct {
	t      *testing.T
	config settings
	// Each may be nil. onAppend returns how many of the entries are appended, and with which error.
	onAppend func(entries int) (int, error)
	onWrite  func(key string, object fields)

	mu         sync.Mutex
	partitions []*partition
	topicID    string
	lsn        int64
	reshuffles int        // each moves every key to the next partition
	changelog  *changelog // nil until it is created
	disk       int        // another number is an empty disk
	objects    map[string]fields
	letters    map[string]string // causes, by key
	fetches    int
}

type partition struct {
	messages          []record.Message // by offset; one without a topic is not in the log
	markers           map[int64]bool   // those of them that are transaction markers
	start, committed  int64
	hasCommit, frozen bool
}

type changelog struct {
	entries []*rowstore.Entry // by offset; nil once compacted
}

var worlds atomic.Int64

func newWorld(t *testing.T, partitions int, config settings) *world {
	t.Parallel()
	w := &world{t: t, topicID: fmt.Sprint("topic-", worlds.Add(1)), objects: map[string]fields{}, letters: map[string]string{}}
	w.disk = int(worlds.Add(1)) << 20
	for range partitions {
		w.partitions = append(w.partitions, &partition{markers: map[int64]bool{}})
	}
	w.config = settings{
		"name": "c", "connector.class": "Memory", "topics": topic, "document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true",
		"retry.interval": "1", "key.converter": "Json", "value.converter": "Json",
		"transforms": "unwrap", "transforms.unwrap.type": "ExtractNewRecordState",
	}
	maps.Copy(w.config, config)
	return w
}

var tolerant = settings{"errors.tolerance": "all", "errors.deadletterqueue.context.headers.enable": "true"}

// large returns text that PostgreSQL would move out of its row.
func large(text string) string { return text + strings.Repeat(".", 2500) }

func keyOf(id int) string { return fmt.Sprintf(`{"id":%d}`, id) }

func (w *world) home(id int) int {
	return int(crc32.ChecksumIEEE([]byte(keyOf(id)))+uint32(w.reshuffles)) % len(w.partitions)
}

// send appends a message, with headers as pairs of name and value.
func (w *world) send(partition int, key, value string, headers ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.partitions[partition]
	m := record.Message{Topic: topic, Partition: int32(partition), Offset: int64(len(p.messages)), Timestamp: time.UnixMilli(1_700_000_000_000 + w.lsn/3)}
	if key != "" {
		m.Key = []byte(key)
	}
	if value != "" {
		m.Value = []byte(value)
	}
	for pair := range slices.Chunk(headers, 2) {
		m.Headers = append(m.Headers, record.Header{Key: pair[0], Value: record.Bytes([]byte(pair[1]))})
	}
	p.messages = append(p.messages, m)
}

// envelope returns an event of the table "items" at the present LSN, as Debezium writes it with schemas off.
func (w *world) envelope(op string, before, after fields) string {
	text, err := json.Marshal(fields{
		"op": op, "before": before, "after": after,
		"source": fields{"connector": "postgresql", "db": "db", "schema": "public", "table": "items", "lsn": w.lsn},
	})
	require.NoError(w.t, err)
	return string(text)
}

func (w *world) change(op string, id int, row fields) {
	w.lsn++
	w.send(w.home(id), keyOf(id), w.envelope(op, nil, row))
}

func (w *world) insert(id int, row fields) { w.change("c", id, row) }
func (w *world) update(id int, row fields) { w.change("u", id, row) }

func (w *world) delete(id int, headers ...string) {
	w.lsn++
	w.send(w.home(id), keyOf(id), w.envelope("d", fields{"id": id}, nil), headers...)
	w.send(w.home(id), keyOf(id), "", append(headers, "__debezium.context.connectorName", "postgresql")...)
}

func (w *world) rekey(from, to int, row fields) {
	w.delete(from, "__debezium.newkey", keyOf(to))
	w.send(w.home(to), keyOf(to), w.envelope("c", nil, row), "__debezium.oldkey", keyOf(from))
}

func (w *world) truncate(partition int) {
	w.lsn++
	w.send(partition, "", w.envelope("t", nil, nil))
	w.lsn += 3 // so that later records have later timestamps
}

// expire removes the committed records, as retention does.
func (w *world) expire() {
	for _, p := range w.partitions {
		p.start = p.committed
	}
}

// skipToEnd commits all records, as a move of the offsets or another program does.
func (w *world) skipToEnd() {
	for _, p := range w.partitions {
		p.committed, p.hasCommit = int64(len(p.messages)), true
	}
}

// compact leaves each key's last record.
func (w *world) compact() {
	for _, p := range w.partitions {
		later := map[string]bool{}
		for i, m := range slices.Backward(p.messages) {
			if later[string(m.Key)] {
				p.messages[i] = record.Message{}
			}
			later[string(m.Key)] = true
		}
	}
}

// loseDisk also compacts the changelog, tombstones and all.
func (w *world) loseDisk() {
	w.disk++
	if w.changelog == nil {
		return
	}
	later := map[string]bool{}
	for i, e := range slices.Backward(w.changelog.entries) {
		if e == nil {
			continue
		}
		if later[e.Key] || e.Value == nil {
			w.changelog.entries[i] = nil
		}
		later[e.Key] = true
	}
}

// state returns the keys and values that the changelog holds.
func (w *world) state() map[string]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := map[string]string{}
	for _, e := range w.changelog.entries {
		if e != nil && e.Value != nil {
			state[e.Key] = string(e.Value)
		} else if e != nil {
			delete(state, e.Key)
		}
	}
	return state
}

// A process is one task's view of the world. Once it is dead, nothing that it does has any effect.
type process struct {
	assigned []source.Offset
	*world
	owned []int
	next  map[int]int64
	turn  int
	dead  atomic.Bool
}

var errDead = errors.New("the process is dead")

func (w *world) compile(p *process) *pipeline.Plan {
	parser := configparser.New(w.config)
	plan := pipeline.Compile(parser, connector.Plugins{
		Sinks:            []connector.Plugin[connector.Sink]{{Class: "Memory", New: func(connector.Config) (connector.Sink, error) { return store{p}, nil }}},
		Converters:       []connector.Plugin[connector.Converter]{converters.JSON, converters.String},
		Transforms:       transforms.All(),
		IDStrategies:     []connector.Plugin[connector.IDStrategy]{idstrategy.Key, idstrategy.Field},
		VectorStrategies: []connector.Plugin[connector.VectorStrategy]{vectorstrategy.None, vectorstrategy.Field},
	}, nil)
	require.NoError(w.t, parser.Err())
	plan.Rows = pipeline.RowSources{Log: p, Changelog: func() (rowstore.Changelog, error) { return p, nil }}
	return plan
}

// A run is a set of tasks.
type run struct {
	*world
	processes []*process
	cancel    context.CancelCauseFunc
	ended     sync.WaitGroup
	failure   atomic.Pointer[error]
}

// start runs a task for each list of partitions or, without any, one for all.
func (w *world) start(shares ...[]int) *run {
	if shares == nil {
		shares = [][]int{nil}
		for i := range w.partitions {
			shares[0] = append(shares[0], i)
		}
	}
	w.config["tasks.max"] = fmt.Sprint(len(shares))
	ctx, cancel := context.WithCancelCause(context.Background())
	r := &run{world: w, cancel: cancel}
	for _, owned := range shares {
		p := &process{world: w, owned: owned, next: map[int]int64{}}
		w.mu.Lock()
		for _, i := range owned {
			p.next[i] = max(w.partitions[i].committed, w.partitions[i].start)
			p.assigned = append(p.assigned, source.Offset{Topic: topic, Partition: int32(i)})
			if w.partitions[i].hasCommit {
				p.assigned[len(p.assigned)-1].Next = new(p.next[i])
			}
		}
		w.mu.Unlock()
		plan, log := w.compile(p), slog.New(slog.DiscardHandler)
		r.processes = append(r.processes, p)
		r.ended.Go(func() {
			err := delivery.Run(ctx, plan, delivery.Env{
				Source: p, DeadLetters: letters{p}, Log: log,
				Counts: new(delivery.Counts), Stalls: &delivery.Stalls{Log: log, OnChange: func(error) {}}, Redact: func(s string) string { return s },
			})
			if err != nil {
				r.failure.Store(&err)
			}
		})
	}
	w.t.Cleanup(r.crash)
	return r
}

func (r *run) stop() {
	r.cancel(nil)
	r.ended.Wait()
}

func (r *run) crash() {
	for _, p := range r.processes {
		p.dead.Store(true)
	}
	r.cancel(source.ErrAssignmentLost)
	r.ended.Wait()
}

// await returns once the tasks have committed all their records, or with the failure of one.
func (r *run) await() error {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(tick) {
		if failure := r.failure.Load(); failure != nil {
			return *failure
		}
		if !slices.ContainsFunc(r.processes, (*process).lags) {
			return nil
		}
	}
	return errors.New("the tasks do not catch up")
}

func (p *process) lags() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.owned, func(i int) bool {
		rest := p.partitions[i].messages[max(p.partitions[i].committed, p.partitions[i].start):]
		return slices.ContainsFunc(rest, func(m record.Message) bool { return m.Topic != "" })
	})
}

// try runs tasks until they have committed everything or one fails.
func (w *world) try(shares ...[]int) error {
	r := w.start(shares...)
	defer r.stop()
	return r.await()
}

func (w *world) drain(shares ...[]int) {
	w.t.Helper()
	require.NoError(w.t, w.try(shares...))
}

func (p *process) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return handle(ctx, p)
}

func (p *process) Partitions() []source.Offset { return p.assigned }

func (p *process) Lease() source.Lease { return nil }

// Poll takes a few messages of each partition in turn, the last one first.
func (p *process) Poll(ctx context.Context) ([]record.Message, error) {
	for ctx.Err() == nil {
		for range p.owned {
			p.turn++
			if messages := p.take(p.owned[len(p.owned)-1-(p.turn-1)%len(p.owned)], 1+p.turn*7%23); messages != nil {
				return messages, nil
			}
		}
		time.Sleep(time.Millisecond)
	}
	return nil, ctx.Err()
}

func (p *process) take(index, maxMessages int) (messages []record.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for all := p.partitions[index].messages; p.next[index] < int64(len(all)) && len(messages) < maxMessages; p.next[index]++ {
		if m := all[p.next[index]]; m.Topic != "" {
			messages = append(messages, m)
		}
	}
	return messages
}

func (p *process) Done(m *record.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if part := p.partitions[m.Partition]; !p.dead.Load() && !part.frozen {
		part.committed, part.hasCommit = max(part.committed, m.Offset+1), true
	}
}

func (p *process) Describe(context.Context, string) (string, int32, error) {
	return p.topicID, int32(len(p.partitions)), nil
}

func (p *process) Start(_ context.Context, _ string, index int32) (int64, error) {
	return p.partitions[index].start, nil
}

func (p *process) Fetch(_ context.Context, _ string, index int32, from int64) (source.Page, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fetches++
	part := p.partitions[index]
	page := source.Page{Intact: from, Next: max(from, part.start), End: int64(len(part.messages))}
	for ; page.Next < page.End && len(page.Messages) < 16; page.Next++ {
		m := part.messages[page.Next]
		if m.Topic != "" {
			page.Messages = append(page.Messages, m)
		}
		if page.Intact == page.Next && (m.Topic != "" || part.markers[page.Next]) {
			page.Intact++
		}
	}
	return page, nil
}

func (p *process) Identify(_ context.Context, create bool) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if create && p.changelog == nil {
		p.changelog = new(changelog)
	}
	if p.changelog == nil {
		return "", nil
	}
	// Each task has a cache of its own, as on a worker of its own.
	return fmt.Sprint(p.disk, p.owned), nil
}

func (p *process) End(context.Context) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int64(len(p.changelog.entries)), nil
}

func (p *process) Read(_ context.Context, from int64) (entries []rowstore.Entry, next int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next = min(from+50, int64(len(p.changelog.entries)))
	for _, e := range p.changelog.entries[from:next] {
		if e != nil {
			entries = append(entries, *e)
		}
	}
	return entries, next, nil
}

func (p *process) Append(_ context.Context, entries []rowstore.Entry) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead.Load() {
		return 0, errDead
	}
	n = len(entries)
	if p.onAppend != nil {
		n, err = p.onAppend(n)
	}
	for _, e := range entries[:n] {
		p.changelog.entries = append(p.changelog.entries, &e)
	}
	return n, err
}

type letters struct{ *process }

func (letters) Open(context.Context) error { return nil }

func (l letters) Send(_ context.Context, messages []record.Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		cause, _ := record.LastHeader(m.Headers, "__connect.errors.exception.message")
		l.letters[string(m.Key)] = cause.Str()
	}
	return nil
}

// A store keeps objects by key, with their vector as the field "vector". It refuses the price "tbd".
type store struct{ *process }

func (store) Open(context.Context) error     { return nil }
func (store) Close() error                   { return nil }
func (store) Property(_, name string) string { return name }

func objectOf(doc *connector.Document) (object fields) {
	all := slices.Clone(doc.Fields)
	for _, v := range doc.Vectors {
		all = append(all, record.Field{Name: "vector", Value: record.Float32s(v.Dense)})
	}
	if err := json.Unmarshal([]byte(record.Struct(all).Text()), &object); err != nil {
		panic(err)
	}
	return object
}

func (s store) Write(_ context.Context, batch []*connector.Document) (map[int]error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dead.Load() {
		return nil, errDead
	}
	failed := map[int]error{}
	for i, doc := range batch {
		key, object := doc.Key.Text(), objectOf(doc)
		switch {
		case doc.Delete:
			delete(s.objects, key)
		case object["price"] == "tbd":
			failed[i] = connector.BadRecord.Mark(errors.New("the price is no number"))
		default:
			s.objects[key] = object
			if s.onWrite != nil {
				s.onWrite(key, object)
			}
		}
	}
	return failed, nil
}

func (s store) Read(_ context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects := make([]*connector.Object, len(docs))
	for i, doc := range docs {
		if stored := s.objects[doc.Key.Text()]; stored != nil {
			objects[i] = new(connector.Object)
			for name, value := range stored {
				objects[i].Fields = append(objects[i].Fields, record.Field{Name: name, Value: record.String(fmt.Sprint(value))})
			}
		}
	}
	return objects, nil
}

// readAll returns what a session makes of each message in the log, in order of partition and offset.
func (w *world) readAll() []pipeline.Result {
	session, err := w.compile(&process{world: w}).Open(w.t.Context())
	require.NoError(w.t, err)
	defer session.Close()
	session.ReadWholeTopics()
	var messages []record.Message
	for _, p := range w.partitions {
		messages = append(messages, slices.DeleteFunc(slices.Clone(p.messages[p.start:]), func(m record.Message) bool { return m.Topic == "" })...)
	}
	results, err := session.Documents(w.t.Context(), messages)
	require.NoError(w.t, err)
	return results
}
