package joins

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
	"vecsink/record"
)

// Env is what a task or a reader needs besides its config.
type Env struct {
	// Changelog opens the row state's changelog.
	Changelog func() (rowstore.Changelog, error)
	// Log reads the main topic and the joined ones.
	Log source.Log
	// Convert reads a message of any of them.
	Convert func(context.Context, *record.Message) (record.Record, error)
	Logger  *slog.Logger
}

func (env *Env) openStore(ctx context.Context, create bool) (*rowstore.Store, error) {
	if env.Changelog == nil {
		return nil, rowstore.ErrMissing
	}
	log, err := env.Changelog()
	if err != nil {
		return nil, err
	}
	return rowstore.Open(ctx, log, create, env.Logger)
}

// A state reads the joins' part of the row state.
type state struct {
	*Config
	values keyValues
}

// pageSize is the number of entries that are read from the state at a time.
const pageSize = 256

// scan visits the entries that have the prefix, from a key on.
func (s state) scan(ctx context.Context, prefix, from string, visit func(rowstore.Entry) error) error {
	for from = max(from, prefix); from != ""; {
		page, err := s.values.Page(ctx, prefix, from, pageSize)
		if err != nil {
			return err
		}
		for _, e := range page {
			if err := visit(e); err != nil {
				return err
			}
		}
		from = after(page)
	}
	return nil
}

// after returns the key at which the next page starts, or "" if the page is the last.
func after(page []rowstore.Entry) string {
	if len(page) < pageSize {
		return ""
	}
	return page[len(page)-1].Key + "\x00"
}

// row returns nil if the state has never had the key.
func (s state) row(ctx context.Context, key string) (*row, error) {
	data, err := s.values.Get(ctx, key)
	if data == nil || err != nil {
		return nil, err
	}
	r := new(row)
	return r, decode(key, data, r.code)
}

var errReplaced = connector.Transient.Mark(errors.New("a large joined row was replaced while it was being read"))

// body returns the content of a row that was just read, and has one.
func (s state) body(ctx context.Context, key string, r *row) (*body, error) {
	for part := range r.parts {
		data, err := s.values.Get(ctx, r.partKey(key, part))
		if err != nil {
			return nil, err
		}
		if data == nil {
			return nil, errReplaced
		}
		r.body = append(r.body, data...)
	}
	b := new(body)
	return b, decode(key, r.body, b.code)
}

// checkpoints are those of the config's topics.
type checkpoints struct{ main, joined []checkpoint }

func (s state) checkpoints(ctx context.Context) (all checkpoints, err error) {
	err = s.scan(ctx, checkpointPrefix, "", func(e rowstore.Entry) error {
		var cp checkpoint
		if err := json.Unmarshal(e.Value, &cp); err != nil {
			return rowstore.Damaged(e.Key, err)
		}
		if cp.Topic == s.Main {
			all.main = append(all.main, cp)
		} else if s.IsJoined(cp.Topic) {
			all.joined = append(all.joined, cp)
		}
		return nil
	})
	return all, err
}

func (all checkpoints) find(p source.Partition) (checkpoint, bool) {
	for _, cp := range slices.Concat(all.main, all.joined) {
		if cp.at() == p {
			return cp, true
		}
	}
	return checkpoint{}, false
}

// published returns the last notice of each journal.
func (all checkpoints) published() cursor {
	last := cursor{}
	for _, cp := range all.joined {
		last[journalOf(cp.at())] = cp.Published
	}
	return last
}

// rewritten returns the last notices that every main partition has dealt with. A partition without
// a checkpoint has no rows yet, and so needs none of them.
func (all checkpoints) rewritten() cursor {
	slowest := all.published()
	for _, cp := range all.main {
		for journal, number := range slowest {
			slowest[journal] = min(number, cp.Rewritten[journal])
		}
	}
	return slowest
}

// needsFullRewrite reports whether notices cannot tell which of a main partition's documents are out of date:
// the config has changed, or notices were deleted while the connector had another main topic.
func (s state) needsFullRewrite(main *checkpoint, all checkpoints) bool {
	missed := func(cp checkpoint) bool { return main.Rewritten[journalOf(cp.at())] < cp.Trimmed }
	return main.Rewritten != nil && (main.Written != s.fingerprint || slices.ContainsFunc(all.joined, missed))
}

// isLoaded reports whether the state has all the joined partitions, with links for this config.
// A topic that does not exist counts as empty.
func (s state) isLoaded(all checkpoints, existing []source.Partition) bool {
	return !slices.ContainsFunc(existing, func(p source.Partition) bool {
		cp, _ := all.find(p)
		return s.IsJoined(p.Topic) && (!cp.Loaded || cp.Indexed != s.fingerprint)
	})
}

// notice returns nil for one that does not exist.
func (s state) notice(ctx context.Context, journal string, number int64) (n notice, err error) {
	key := noticeKey(journal, number)
	data, err := s.values.Get(ctx, key)
	if data == nil || err != nil {
		return nil, err
	}
	err = decode(key, data, n.code)
	return n, err
}

// fetch returns a page of the messages from an offset up to end, and the offset that it has reached.
// It reports whether there is nothing more to read, which may be so before end if a transaction is open.
func fetch(ctx context.Context, log source.Log, p source.Partition, from, end int64) (_ []record.Message, next int64, atEnd bool, _ error) {
	page, err := log.Fetch(ctx, p, from)
	if errors.Is(err, source.ErrOutOfRange) {
		err = connector.Fatal.Mark(errors.New(p.String() + " lost records while it was being read into the join; restart the task or the command"))
	}
	if err != nil {
		return nil, from, false, err
	}
	messages := slices.DeleteFunc(page.Messages, func(m record.Message) bool { return m.Offset >= end })
	return messages, min(page.Next, end), page.Next >= min(page.End, end), nil
}
