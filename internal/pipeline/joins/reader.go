package joins

import (
	"context"
	"errors"
	"hash/fnv"
	"slices"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
	"vecsink/record"
)

// A Reader joins rows outside a task, and writes nothing. It is for one goroutine.
//
// It reads the row state, as the tasks do. If they have not loaded that for this config, as before a connector's
// first start, it reads the joined topics into a temporary copy. That lacks the rows whose records have expired.
type Reader struct {
	// Writes says that the caller will store the documents, so that their rows must be in the state.
	Writes bool

	state
	env Env
	// whole converts a message of a joined topic and completes its row. It returns nil for one that changes no row.
	whole func(context.Context, *record.Message) (*record.Record, error)

	store   *rowstore.Store // nil until the state exists
	temp    *rowstore.TempDB
	samples []record.Message
}

// NewReader returns a reader, which the caller must close. whole is only called for a temporary copy.
func NewReader(config *Config, env Env, whole func(context.Context, *record.Message) (*record.Record, error)) *Reader {
	return &Reader{state: state{Config: config}, env: env, whole: whole}
}

// UseSamples makes those of the messages that are of joined topics the only joined rows, if there are any. It reports whether there are.
func (r *Reader) UseSamples(messages []record.Message) bool {
	r.samples = slices.DeleteFunc(slices.Clone(messages), func(m record.Message) bool { return !r.IsJoined(m.Topic) })
	return len(r.samples) > 0
}

// Close releases the state, and removes the temporary copy.
func (r *Reader) Close() {
	if r.store != nil {
		r.store.Close()
	}
	if r.temp != nil {
		r.temp.Close()
	}
}

// Refresh makes the reader see every row that a task has saved so far. It must come before Attach and Versions.
// It reports whether the reader reads the row state. Only then may its documents be written.
func (r *Reader) Refresh(ctx context.Context) (isState bool, err error) {
	if len(r.samples) == 0 {
		isState, err = r.syncState(ctx)
		if isState || err != nil {
			return isState, explain(err)
		}
	}
	if r.temp == nil {
		if err := r.makeCopy(ctx); err != nil {
			return false, explain(err)
		}
	}
	r.values = tempValues{r.temp}
	return false, nil
}

func (r *Reader) syncState(ctx context.Context) (loaded bool, err error) {
	if r.store == nil {
		r.store, err = r.env.openStore(ctx, false)
		if errors.Is(err, rowstore.ErrMissing) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
	if err := r.store.Sync(ctx); err != nil {
		return false, err
	}
	existing, err := r.env.Log.Partitions(ctx)
	if err != nil {
		return false, err
	}
	r.values = r.store
	all, err := r.checkpoints(ctx)
	return err == nil && r.isLoaded(all, existing), err
}

func (r *Reader) makeCopy(ctx context.Context) error {
	temp, err := rowstore.NewTempDB()
	if err != nil {
		return err
	}
	r.temp, r.values = temp, tempValues{temp}
	if len(r.samples) > 0 {
		err = r.copyMessages(ctx, r.samples)
	} else {
		err = r.copyTopics(ctx)
	}
	if err != nil {
		temp.Close()
		r.temp = nil
	}
	return err
}

func (r *Reader) copyTopics(ctx context.Context) error {
	partitions, err := r.env.Log.Partitions(ctx)
	if err != nil {
		return err
	}
	for _, p := range partitions {
		if r.IsJoined(p.Topic) {
			if err := r.copyPartition(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) copyPartition(ctx context.Context, p source.Partition) error {
	held, err := r.env.Log.Range(ctx, p)
	for next, atEnd := held.From, held.From == held.To; !atEnd && err == nil; {
		var messages []record.Message
		messages, next, atEnd, err = fetch(ctx, r.env.Log, p, next, held.To)
		if err == nil {
			err = r.copyMessages(ctx, messages)
		}
	}
	return err
}

// copyMessages skips bad records, as a task with errors.tolerance=all does.
func (r *Reader) copyMessages(ctx context.Context, messages []record.Message) error {
	changes := make([]Change, len(messages))
	for i := range messages {
		whole, err := r.whole(ctx, &messages[i])
		if whole != nil && err == nil {
			changes[i], err = r.ChangeOf(whole, nil)
		}
		if err != nil && !connector.IsRecordsFault(err) {
			return err
		}
	}
	b, err := r.newBatch(ctx, changes)
	if err != nil {
		return err
	}
	return r.temp.Write(b.appendEntries(nil)...)
}

// Save does nothing, as the tasks alone write the state.
func (r *Reader) Save(context.Context, []Change) error { return nil }

// Attach is like [Task.Attach].
func (r *Reader) Attach(ctx context.Context, rec *record.Record) (bytes int, err error) {
	if r.Writes {
		if err := r.checkSaved(ctx, rec); err != nil {
			return 0, err
		}
	}
	bytes, err = (&walk{state: r.state}).attach(ctx, rec)
	return bytes, explain(err)
}

var errNotSaved = connector.BadRecord.Mark(errors.New("the joins' row state lacks this record, and only a task can save it; " +
	"stop the connector and move its offset in this partition back to it"))

// checkSaved refuses a main record that no task has saved, such as one that became a dead letter before the join.
// If its document were stored, the next rewrite would bring the older row back.
func (r *Reader) checkSaved(ctx context.Context, rec *record.Record) error {
	m := rec.Origin
	if m.Partition < 0 { // a truncate's delete
		return nil
	}
	saved, err := r.row(ctx, rowKey(m.Topic, debezium.KeyText(rec.Key)))
	if err != nil {
		return explain(err)
	}
	if saved == nil {
		return errNotSaved
	}
	isThisRecord := saved.partition == m.Partition && saved.offset == m.Offset
	isNewer := saved.truncated || saved.partition < 0 || saved.outdates(&row{partition: m.Partition, offset: m.Offset, timestamp: m.Timestamp})
	if !isThisRecord && !isNewer {
		return errNotSaved
	}
	return nil
}

// A Version stands for the joined rows of one document.
type Version uint64

// RewriteDue is the version of a document that a task has yet to rewrite.
const RewriteDue Version = 0

// Versions returns the version of each main record's document. If two calls give one version other than
// [RewriteDue], the store should have held the same joined rows in that document all the time between them.
func (r *Reader) Versions(ctx context.Context, messages []*record.Message) ([]Version, error) {
	versions, keys := make([]Version, len(messages)), make([][]joinKey, len(messages))
	if isState, err := r.Refresh(ctx); !isState || err != nil {
		return versions, err
	}
	for i, m := range messages {
		sum := fnv.New64a()
		w := walk{state: r.state, visit: func(key joinKey, v record.Value) {
			keys[i] = append(keys[i], key)
			sum.Write([]byte(v.Text()))
		}}
		rec, err := r.env.Convert(ctx, m)
		if err == nil {
			_, err = w.attach(ctx, &rec)
		}
		if err != nil && !connector.IsRecordsFault(err) {
			return nil, explain(err)
		}
		versions[i] = Version(sum.Sum64() | 1)
	}
	// The notices are read after the rows, as a task in this process may change the cache at any time.
	due, allAreDue, err := r.dueKeys(ctx)
	for i := range versions {
		if allAreDue || slices.ContainsFunc(keys[i], func(key joinKey) bool { return due[key] }) {
			versions[i] = RewriteDue
		}
	}
	return versions, explain(err)
}

// dueKeys returns the join keys of the notices, published or not, that some task has yet to deal with.
func (r *Reader) dueKeys(ctx context.Context) (due map[joinKey]bool, allAreDue bool, err error) {
	const maxKeys = 100_000
	all, err := r.checkpoints(ctx)
	if err != nil || slices.ContainsFunc(all.main, func(cp checkpoint) bool { return r.needsFullRewrite(&cp, all) }) {
		return nil, true, err
	}
	due = map[joinKey]bool{}
	errTooMany := errors.New("too many")
	for journal, number := range all.rewritten() {
		err := r.scan(ctx, noticePrefix+journal+"/", noticeKey(journal, number+1), func(e rowstore.Entry) error {
			var n notice
			err := decode(e.Key, e.Value, n.code)
			for _, key := range n {
				due[key] = true
			}
			if len(due) > maxKeys {
				return errTooMany
			}
			return err
		})
		if errors.Is(err, errTooMany) {
			return nil, true, nil
		}
		if err != nil {
			return nil, true, err
		}
	}
	return due, false, nil
}

// tempValues adapts a temporary database to [keyValues].
type tempValues struct{ db *rowstore.TempDB }

func (v tempValues) Get(_ context.Context, key string) ([]byte, error) { return v.db.Get(key) }

func (v tempValues) Page(_ context.Context, prefix, from string, limit int) ([]rowstore.Entry, error) {
	return v.db.Page(prefix, from, limit)
}
