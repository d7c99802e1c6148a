// Package rowstore is a key-value store in the manner of Kafka Streams' state stores. A changelog
// in Kafka is the durable copy, and a Pebble database on the worker's disk is a cache of it.
//
// The cache only ever takes the changelog's entries, in the changelog's order. So any number of
// tasks and workers may write, as long as each key has one writer at a time.
package rowstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"vecsink/connector"
	"vecsink/internal/kafka/changelog"
	"vecsink/internal/shared"
)

// An Entry sets a key, or deletes it if Value is nil. Keys start with a printable character.
type Entry = changelog.Entry

// MaxValueBytes is a size of value that any topic takes.
const MaxValueBytes = 256 << 10

// A Changelog is a compacted log of one partition, such as a [changelog.Topic].
type Changelog interface {
	// Identify returns an ID that no other log has, not even one that is later created under
	// the same name. It is empty if the log does not exist and create is false.
	Identify(ctx context.Context, create bool) (string, error)
	// End returns the offset that the next entry will get.
	End(ctx context.Context) (int64, error)
	// Read returns some of the entries at and after an offset below the end, and the offset after them.
	Read(ctx context.Context, from int64) (entries []Entry, next int64, err error)
	// Append appends the first n entries, at least one, whole or not at all. They may land
	// even after an error, unless that is marked by [connector.Finished].
	Append(ctx context.Context, entries []Entry) (n int, err error)
}

// A Store is a handle on a changelog and its cache. It is safe for concurrent use.
type Store struct {
	log     Changelog
	id      string
	cache   *diskCache
	release func()
}

// caches lets the tasks and requests of one worker share a changelog's cache.
var caches shared.Pool[*diskCache]

// ErrMissing says that the changelog does not exist, and was not to be created.
var ErrMissing = errors.New("the changelog does not exist")

// Open returns a store without reading its changelog. [Store.Sync], or else the first read, does that.
func Open(ctx context.Context, log Changelog, create bool, logger *slog.Logger) (*Store, error) {
	id, err := log.Identify(ctx, create)
	if err != nil {
		return nil, err
	}
	if id == "" {
		return nil, ErrMissing
	}
	s := &Store{log: log, id: id}
	s.cache, s.release, err = caches.Acquire(ctx, id, func(context.Context) (*diskCache, error) { return openCache(id, logger) })
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close releases the cache, which stays on disk.
func (s *Store) Close() { s.release() }

// Sync returns once the store holds every entry that was appended before the call.
func (s *Store) Sync(ctx context.Context) error {
	return s.exclusively(ctx, func() error {
		if err := s.checkIdentity(ctx); err != nil {
			return err
		}
		return s.readToEnd(ctx)
	})
}

var errDeleted = connector.Fatal.Mark(errors.New("it was deleted while in use; restart the task, which rebuilds what it can from the connector's topics"))

func (s *Store) checkIdentity(ctx context.Context) error {
	id, err := s.log.Identify(ctx, false)
	if err == nil && id != s.id {
		return errDeleted
	}
	return err
}

// Write appends the entries, and returns once the store holds them. After an error, the first of them may have been appended.
func (s *Store) Write(ctx context.Context, entries []Entry) error {
	return s.exclusively(ctx, func() error {
		for rest := entries; len(rest) > 0; {
			n, err := s.log.Append(ctx, rest)
			if err != nil && errors.Is(s.checkIdentity(ctx), errDeleted) {
				return errDeleted
			}
			if err != nil {
				return err
			}
			rest = rest[n:]
		}
		end, err := s.log.End(ctx)
		if err != nil {
			return connector.Finished(err)
		}
		if s.cache.isUsable() && end == s.cache.next+int64(len(entries)) { // nobody else has written, so there is nothing to fetch
			return connector.Finished(s.cache.apply(entries, end))
		}
		return connector.Finished(s.readToEnd(ctx))
	})
}

// exclusively runs work while nobody else in this process writes to the cache.
func (s *Store) exclusively(ctx context.Context, work func() error) error {
	select {
	case s.cache.writer <- struct{}{}:
		defer func() { <-s.cache.writer }()
		return work()
	case <-ctx.Done():
		return connector.Finished(ctx.Err())
	}
}

func (s *Store) readToEnd(ctx context.Context) error {
	end, err := s.log.End(ctx)
	if err != nil {
		return err
	}
	if !s.cache.isUsable() || s.cache.next > end {
		if err := s.cache.reset(); err != nil {
			return err
		}
	}
	for s.cache.next < end {
		entries, next, err := s.log.Read(ctx, s.cache.next)
		if err != nil {
			return err
		}
		if err := s.cache.apply(entries, next); err != nil {
			return err
		}
	}
	return s.cache.markCurrent()
}

// Get returns a key's value, which is the caller's, or nil.
func (s *Store) Get(ctx context.Context, key string) (value []byte, err error) {
	err = s.read(ctx, func(db database) error {
		value, err = db.Get(key)
		return err
	})
	return value, err
}

// Scan visits the entries whose keys have the prefix, in order and a page at a time, until visit fails.
// No lock is held during visit, so it may use the store.
func (s *Store) Scan(ctx context.Context, prefix string, visit func(page []Entry) error) error {
	const pageEntries, pageBytes = 1000, 4 << 20
	for from := prefix; ; {
		var page []Entry
		err := s.read(ctx, func(db database) error {
			page = nil
			bytes := 0
			return db.Scan(prefix, from, func(e Entry) bool {
				page = append(page, e)
				bytes += len(e.Value)
				return len(page) < pageEntries && bytes < pageBytes
			})
		})
		if err != nil || page == nil {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		from = page[len(page)-1].Key + "\x00"
	}
}

// Page returns, in order, up to limit of the entries that have the prefix and are not below from.
func (s *Store) Page(ctx context.Context, prefix, from string, limit int) (page []Entry, err error) {
	err = s.read(ctx, func(db database) error {
		page, err = db.Page(prefix, from, limit)
		return err
	})
	return page, err
}

// read calls use, and if that fails, calls it once more on a rebuilt cache. A worker may lose any part of its disk at any time.
func (s *Store) read(ctx context.Context, use func(database) error) error {
	if s.cache.read(use) == nil {
		return nil
	}
	if err := s.Sync(ctx); err != nil {
		return err
	}
	if err := s.cache.read(use); err != nil {
		return connector.Transient.Mark(fmt.Errorf("reading the cache in %s: %w", s.cache.dir, err))
	}
	return nil
}

// Damaged returns the fatal error for an entry that could not be decoded, or nil if err is nil.
func Damaged(key string, err error) error {
	if err == nil {
		return nil
	}
	return connector.Fatal.Mark(fmt.Errorf("the entry %q of the row state is damaged; delete its topic and restart the tasks, "+
		"which rebuild what they can from the connector's topics: %w", key, err))
}
