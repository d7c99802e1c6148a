package embedding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/compare"
	"vecsink/internal/embedding/chunked"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/test/embeddingtest"
)

// A memorySink applies a batch in any order, and can stop at any object.
type memorySink struct {
	objects map[string]*connector.Object
	random  *rand.Rand
	isLog   bool
	// left is how many more changes land before the sink fails; below 0, all do.
	left   int
	cutOff []*connector.Document // what the failed Write did not apply
	refuse func(*connector.Document) error
}

func newMemorySink() *memorySink {
	return &memorySink{objects: map[string]*connector.Object{}, random: rand.New(rand.NewPCG(1, 2)), left: -1}
}

func (*memorySink) Open(context.Context) error      { return nil }
func (*memorySink) Close() error                    { return nil }
func (*memorySink) Property(_, field string) string { return field }

func (m *memorySink) Prepare(_ context.Context, doc *connector.Document) error {
	doc.Append = m.isLog
	if record.Index(doc.Fields, "misfit") >= 0 {
		return connector.BadRecord.Mark(errors.New("it does not fit"))
	}
	return nil
}

func (m *memorySink) Read(_ context.Context, docs []*connector.Document) (objects []*connector.Object, _ error) {
	for _, doc := range docs {
		objects = append(objects, m.objects[doc.StoreID()])
	}
	return objects, nil
}

func (m *memorySink) Write(_ context.Context, batch []*connector.Document) (map[int]error, error) {
	failed, order := map[int]error{}, m.random.Perm(len(batch))
	for done, i := range order {
		if m.left == 0 {
			for _, i := range order[done:] {
				m.cutOff = append(m.cutOff, batch[i])
			}
			return nil, errors.New("no answer")
		}
		m.left--
		if m.refuse != nil && m.refuse(batch[i]) != nil {
			failed[i] = m.refuse(batch[i])
		} else {
			m.apply(batch[i])
		}
	}
	return failed, nil
}

func (m *memorySink) apply(doc *connector.Document) {
	delete(m.objects, doc.StoreID())
	if !doc.Delete {
		m.objects[doc.StoreID()] = &connector.Object{ID: doc.StoreID(), Fields: doc.Fields, Vectors: doc.Vectors}
	}
}

func (m *memorySink) contents() map[string]string {
	all := map[string]string{}
	for id, o := range m.objects {
		all[id] = fmt.Sprint(compare.Content(o.Fields), o.Vectors)
	}
	return all
}

func (m *memorySink) texts() (texts []string) {
	for _, o := range m.objects {
		text, _ := record.Struct(o.Fields).Get(chunked.TextProperty)
		texts = append(texts, text.Str())
	}
	slices.Sort(texts)
	return texts
}

var plugin = connector.Plugin[*Stage]{Class: "stage", Keys: Keys, New: New}

// A writer uses a stage as a task does.
type writer struct {
	t      *testing.T
	stage  *Stage
	repair bool
}

func newWriter(t *testing.T, service *embeddingtest.Server, sink connector.Sink, extra ...string) writer {
	config := service.Config("openai")
	maps.Copy(config, map[string]string{textFieldsKey: "body", "chunk.size": "8", "chunk.overlap": "0", "embedding.cache.bytes": "0"})
	for pair := range slices.Chunk(extra, 2) {
		config[pair[0]] = pair[1]
	}
	stage, err := connector.New(plugin, config)
	require.NoError(t, err)
	capabilities := connector.CapabilitiesOf(sink)
	require.NoError(t, stage.Open(t.Context(), &capabilities))
	t.Cleanup(func() { require.NoError(t, stage.Close()) })
	return writer{t: t, stage: stage}
}

// document takes a record's JSON, or "" for a tombstone.
func (w writer) document(key, value string) (*connector.Document, error) {
	doc := &connector.Document{Collection: "c", ID: record.NameUUID([]byte(key)), Key: record.String(key), Delete: value == "", Repair: w.repair}
	if !doc.Delete {
		v, err := new(jsonvalue.Decoder).Decode([]byte(value))
		require.NoError(w.t, err)
		doc.Fields = v.Fields()
		if err := w.stage.AssignVectors(w.t.Context(), doc); err != nil {
			return nil, err
		}
	}
	return doc, nil
}

func (w writer) prepare(key, value string) (*connector.Document, error) {
	doc, err := w.document(key, value)
	if err != nil {
		return nil, err
	}
	failed, err := w.stage.Prepare(w.t.Context(), []*connector.Document{doc})
	return doc, cmp.Or(err, failed[0])
}

// try writes keys and values, which alternate.
func (w writer) try(records ...string) (map[int]error, error) {
	var batch []*connector.Document
	for pair := range slices.Chunk(records, 2) {
		doc, err := w.prepare(pair[0], pair[1])
		require.NoError(w.t, err)
		batch = append(batch, doc)
	}
	return w.stage.Write(w.t.Context(), batch)
}

func (w writer) write(records ...string) {
	w.t.Helper()
	failed, err := w.try(records...)
	require.NoError(w.t, err)
	require.Empty(w.t, failed)
}

func chunkTexts(parts ...int) (texts []string) {
	for _, part := range parts {
		texts = append(texts, fmt.Sprint("it is the one no ", part))
	}
	return texts
}

// ofParts returns a record that has one chunk for each.
func ofParts(parts ...int) string {
	return fmt.Sprintf(`{"body": %q}`, strings.Join(chunkTexts(parts...), "\n\n"))
}

func randomRecords(random *rand.Rand) (records []string) {
	for _, key := range []string{"a", "b"} {
		value := ""
		if random.IntN(4) > 0 {
			value = ofParts(random.Perm(8)[:random.IntN(6)]...)
		}
		records = append(records, key, value)
	}
	return records
}

func TestAWriteThatIsCutOffAnywhereLeavesNoChunkBehind(t *testing.T) {
	service, random := embeddingtest.Start(t, embeddingtest.Options{Dimensions: 4}), rand.New(rand.NewPCG(9, 9))
	cuts := 0
	for range 25 {
		before, cut, after := randomRecords(random), randomRecords(random), randomRecords(random)
		stored, want := newMemorySink(), newMemorySink()
		newWriter(t, service, stored).write(before...)
		newWriter(t, service, want).write(after...)
		for at, finished := 0, false; !finished; at++ {
			for _, landsLate := range []bool{false, true} {
				store := newMemorySink()
				store.objects, store.left = maps.Clone(stored.objects), at
				_, err := newWriter(t, service, store).try(cut...)
				finished, store.left = err == nil, -1
				w := newWriter(t, service, store) // after a crash
				if landsLate {
					w.write(after...)
					for _, doc := range store.cutOff {
						store.apply(doc)
					}
					w.repair = true
				}
				w.write(after...)
				require.Equal(t, want.contents(), store.contents(), "%q, then %q cut off at %d, then %q", before, cut, at, after)
				cuts++
			}
		}
	}
	require.Greater(t, cuts, 300)
}

func TestARepairFindsAnyNumberOfOrphanedChunks(t *testing.T) {
	store := newMemorySink()
	w := newWriter(t, embeddingtest.Start(t, embeddingtest.Options{}), store)
	w.write("a", ofParts(make([]int, 100)...), "b", ofParts(make([]int, 30)...))
	old := maps.Clone(store.objects)
	w.write("a", ofParts(1, 2), "b", "")
	maps.DeleteFunc(old, func(id string, _ *connector.Object) bool {
		return id == record.NameUUID([]byte("a")).String() || id == record.NameUUID([]byte("b")).String()
	})
	maps.Copy(store.objects, old)
	w.repair = true
	w.write("a", ofParts(1, 2), "b", "")
	require.Equal(t, chunkTexts(1, 2), store.texts())
}

func TestARefusedVersionLeavesNoStaleChunk(t *testing.T) {
	service, store := embeddingtest.Start(t, embeddingtest.Options{Refuse: "no 7"}), newMemorySink()
	w := newWriter(t, service, store)
	w.write("a", ofParts(0, 1, 2))
	refuse := func(part int, class connector.Class) {
		store.refuse = func(doc *connector.Document) error {
			if text, _ := record.Struct(doc.Fields).Get(chunked.TextProperty); text.Str() == chunkTexts(part)[0] {
				return class.Mark(errors.New("refused"))
			}
			return nil
		}
	}
	requireFails := func(class connector.Class, value string, want ...int) {
		t.Helper()
		failed, err := w.try("b", ofParts(9), "a", value)
		require.NoError(t, err)
		require.Len(t, failed, 1)
		require.Equal(t, class, connector.ClassOf(failed[1], 0))
		require.Equal(t, chunkTexts(append(want, 9)...), store.texts())
	}
	requireFails(connector.BadRecord, ofParts(3, 7), 0, 1, 2)
	refuse(3, connector.BadRecord)
	requireFails(connector.BadRecord, ofParts(3), 0, 1, 2)
	refuse(4, connector.Transient)
	requireFails(connector.Transient, ofParts(3, 4, 5), 1, 3, 5)
	refuse(4, connector.BadRecord)
	requireFails(connector.BadRecord, ofParts(3, 4), 3)

	calls := service.Calls()
	_, err := w.prepare("a", `{"body": "new", "misfit": 1}`)
	require.ErrorContains(t, err, "does not fit")
	require.Equal(t, calls, service.Calls(), "a bad record costs nothing")
}

func TestALogGetsEveryVersionInOrder(t *testing.T) {
	store := newMemorySink()
	store.isLog = true
	service := embeddingtest.Start(t, embeddingtest.Options{})
	newWriter(t, service, store).write("a", ofParts(0, 1, 2), "b", ofParts(3, 4), "a", "", "b", ofParts(4), "a", ofParts(5, 0))
	require.Equal(t, chunkTexts(0, 4, 5), store.texts())
	require.ElementsMatch(t, chunkTexts(0, 1, 2, 3, 4, 5), service.Texts())
}

func TestALargeBatchKeepsWhatWasStoredBeforeARateLimit(t *testing.T) {
	service := embeddingtest.Start(t, embeddingtest.Options{Dimensions: 2, Intercept: func(r embeddingtest.Request) *embeddingtest.Fault {
		if slices.Contains(r.Texts, "last") {
			return &embeddingtest.Fault{Status: 429}
		}
		return nil
	}})
	failed, err := newWriter(t, service, newMemorySink()).try("a", ofParts(make([]int, pageSize)...), "b", `{"body": "last"}`)
	require.NoError(t, err)
	require.Len(t, failed, 1)
	require.ErrorContains(t, failed[1], "429")
	require.True(t, connector.IsFinished(failed[1]))
}

// Stores hold these IDs and properties.
func TestWhatChunksHold(t *testing.T) {
	store := newMemorySink()
	w := newWriter(t, embeddingtest.Start(t, embeddingtest.Options{}), store, textFieldsKey, "title,page.body")
	long := strings.Repeat("n", maxRepeatedFieldBytes+1)
	w.write("k1", `{"title": "Sea", "notes": "`+long+`", "page": {"no": 4, "body": "One two six ten now. Go to the top of it."}}`)
	contents := map[string]string{}
	for id, o := range store.objects {
		hash, rest := record.Take(slices.Clone(o.Fields), chunked.HashProperty)
		require.Len(t, hash.Str(), 48)
		contents[id] = record.Struct(rest).Text()
	}
	require.Equal(t, map[string]string{
		"b637b17a-f08a-3ed8-850c-18cccde915da": `{"chunk_count":2,"chunk_index":0,"chunk_of":"b637b17a-f08a-3ed8-850c-18cccde915da","chunk_text":"Sea\n\nOne two six ten now.",` +
			`"notes":"` + long + `","page":{"body":"One two six ten now. Go to the top of it.","no":4},"title":"Sea"}`,
		"361e9bce-d690-520a-b297-9961c5bc6062": `{"chunk_index":1,"chunk_of":"b637b17a-f08a-3ed8-850c-18cccde915da","chunk_text":"Go to the top of it.","page":{"no":4},"title":"Sea"}`,
	}, contents)
}

// A batchingSink prepares in batches, as a plugin in a process of its own does, and records its calls.
type batchingSink struct {
	*memorySink
	prepared, written []int // the size of each call
}

func (b *batchingSink) Declare(c *connector.Capabilities) {
	c.PrepareBatch = func(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
		b.prepared = append(b.prepared, len(docs))
		failed := map[int]error{}
		for i, doc := range docs {
			if err := b.memorySink.Prepare(ctx, doc); err != nil {
				failed[i] = errors.New(err.Error()) // The contract does not ask for a class.
			}
		}
		return failed, nil
	}
}

func (*batchingSink) Prepare(context.Context, *connector.Document) error {
	return connector.Fatal.Mark(errors.New("a document was prepared alone"))
}

func (b *batchingSink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	b.written = append(b.written, len(batch))
	return b.memorySink.Write(ctx, batch)
}

func TestASinkThatPreparesInBatchesGetsOneCallForAllChunks(t *testing.T) {
	sink := &batchingSink{memorySink: newMemorySink()}
	w := newWriter(t, embeddingtest.Start(t, embeddingtest.Options{}), sink)
	w.write("first", ofParts(9)) // The stage learns the model's dimensions from it.
	sink.prepared, sink.written = nil, nil

	var batch []*connector.Document
	for i := range 21 {
		value := ofParts(0, 1, 2, 3, 4)
		if i == 7 {
			value = `{"body": "text", "misfit": 1}`
		}
		doc, err := w.document(fmt.Sprint(i), value)
		require.NoError(t, err)
		batch = append(batch, doc)
	}
	failed, err := w.stage.Prepare(t.Context(), batch)
	require.NoError(t, err)
	require.Len(t, failed, 1)
	require.True(t, connector.IsRecordsFault(failed[7]))
	require.Equal(t, []int{21}, sink.prepared)

	failed, err = w.stage.Write(t.Context(), slices.Delete(batch, 7, 8))
	require.NoError(t, err)
	require.Empty(t, failed)
	require.Equal(t, []int{21, 20 * 5}, sink.prepared)
	require.Equal(t, []int{20, 20 * 4}, sink.written, "the first chunks, and then the others")
	require.Len(t, sink.objects, 1+20*5)
}

// A recordingSink records what it is asked to prepare.
type recordingSink struct {
	*memorySink
	prepared []*connector.Document
}

func (d *recordingSink) Prepare(_ context.Context, doc *connector.Document) error {
	d.prepared = append(d.prepared, doc)
	return nil
}

func TestPrepareDeclaresWhatWriteStores(t *testing.T) {
	sink := &recordingSink{memorySink: newMemorySink()}
	w := newWriter(t, embeddingtest.Start(t, embeddingtest.Options{Dimensions: 5}), sink, vectorNameKey, "v")
	doc, err := w.prepare("k", ofParts(0, 1))
	require.NoError(t, err)
	require.Empty(t, sink.objects)
	require.Len(t, doc.Fields, 1, "the document itself gains nothing")
	declared := sink.prepared[len(sink.prepared)-1]

	failed, err := w.stage.Write(t.Context(), []*connector.Document{doc})
	require.NoError(t, err)
	require.Empty(t, failed)
	shape := func(fields []record.Field, vectors []connector.Vector) (all []string) {
		for _, f := range fields {
			all = append(all, fmt.Sprint(f.Name, f.Value.Kind(), f.Value.Schema()))
		}
		for _, v := range vectors {
			all = append(all, fmt.Sprint(v.Name, v.Dimensions()))
		}
		return all
	}
	stored := sink.objects[doc.StoreID()]
	require.Len(t, shape(stored.Fields, stored.Vectors), 1+len(chunked.Properties)+1)
	require.Equal(t, shape(stored.Fields, stored.Vectors), shape(declared.Fields, declared.Vectors))
}
