package schema

import (
	"context"
	"strings"
	"time"

	"vecsink/connector"
)

// maxEntries bounds the cache, because a router can make collection names from data.
const maxEntries = 10_000

// An entry is the cached schema of one collection. All spellings of its name share the entry.
type entry[S Schema] struct {
	schema S
	readAt time.Time // zero once it has expired
	// simulated marks the result of a dry run's change. The store does not have it, so it is never read again.
	simulated bool
}

func (e *entry[S]) isFresh(maxAge time.Duration) bool {
	return e.simulated || time.Since(e.readAt) < maxAge
}

// Cached returns the schema that was last seen, however old it is. It never waits for I/O.
func (m *Manager[S, E]) Cached(collection string) (schema S, found bool) {
	e, found := m.peek(collection)
	return e.schema, found
}

// Get returns a schema that is at most [MaxAge] old, for a write or a read. A collection that
// was missing is always looked up again, as another task may have created it since.
func (m *Manager[S, E]) Get(ctx context.Context, collection string) (S, error) {
	if e, found := m.peek(collection); found && e.schema.Exists() && e.isFresh(MaxAge) {
		return e.schema, nil
	}
	m.storeMu.Lock()
	defer m.storeMu.Unlock()
	if e := m.entries[collection]; e != nil && !e.schema.Exists() {
		return m.load(ctx, collection, 0)
	}
	return m.load(ctx, collection, MaxAge)
}

// Refresh reads the schema now. A sink calls it when the store refuses a write in a way that
// says that the collection has changed, and then prepares the refused documents again.
func (m *Manager[S, E]) Refresh(ctx context.Context, collection string) (S, error) {
	m.storeMu.Lock()
	defer m.storeMu.Unlock()
	return m.load(ctx, collection, 0)
}

// load returns the cached schema if it is younger than maxAge, and otherwise reads it. It needs storeMu.
func (m *Manager[S, E]) load(ctx context.Context, collection string, maxAge time.Duration) (S, error) {
	known := m.entries[collection]
	if known != nil && known.isFresh(maxAge) {
		return known.schema, nil
	}
	// The name may point into a fetched batch, which the schema must not keep alive.
	now, err := m.store.Describe(ctx, strings.Clone(collection))
	if err != nil {
		return now, err
	}
	if known == nil {
		known = m.entries[now.Name()]
	}
	if known != nil && known.simulated {
		m.put(collection, *known)
		return known.schema, nil
	}
	if known != nil && known.schema.Exists() {
		if err := m.detectDrop(known.schema, now); err != nil {
			return now, err
		}
	}
	m.put(collection, entry[S]{schema: now, readAt: time.Now()})
	return now, nil
}

// detectDrop fails the task if the collection is gone. Creating it again would leave one that
// looks current and lacks all earlier documents.
func (m *Manager[S, E]) detectDrop(before, now S) error {
	if detector, ok := m.store.(DropDetector[S]); ok {
		if err := detector.DetectDrop(before, now); err != nil {
			return err
		}
	}
	if !now.Exists() {
		return connector.Vanished("the "+m.noun+" "+before.Name(), "")
	}
	return nil
}

func (m *Manager[S, E]) peek(collection string) (_ entry[S], found bool) {
	m.cacheMu.Lock()
	defer m.cacheMu.Unlock()
	if e := m.entries[collection]; e != nil {
		return *e, true
	}
	return entry[S]{}, false
}

// put caches e under the name that was asked for, and under the store's spelling of it. It needs storeMu.
func (m *Manager[S, E]) put(collection string, e entry[S]) {
	m.cacheMu.Lock()
	defer m.cacheMu.Unlock()
	if len(m.entries) >= maxEntries && m.entries[collection] == nil {
		clear(m.entries)
	}
	shared := m.entries[e.schema.Name()]
	if shared == nil || shared.schema.Name() != e.schema.Name() { // the name may have been another collection's alias
		shared = new(entry[S])
		m.entries[e.schema.Name()] = shared
	}
	*shared = e
	m.entries[strings.Clone(collection)] = shared
}
