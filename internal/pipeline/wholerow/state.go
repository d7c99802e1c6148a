package wholerow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowstore"
)

// A State is a connector's row state. It is opened when it is first needed, and reads
// as empty until then. It is safe for concurrent use.
type State struct {
	// Name is that of its topic.
	Name string
	// Changelog is called when the state is first looked for. If it is nil there is no state.
	Changelog func() (rowstore.Changelog, error)
	Logger    *slog.Logger

	opening sync.Mutex
	log     rowstore.Changelog
	store   atomic.Pointer[rowstore.Store]
}

// sync opens the store if it exists or is to be created, and brings it up to date.
//
// A connector that is not allowed to look at the topic has no state. That is an error only once it needs one.
func (s *State) sync(ctx context.Context, create bool) (exists bool, err error) {
	store, err := s.open(ctx, create)
	if errors.Is(err, rowstore.ErrMissing) || !create && connector.ClassOf(err, connector.Transient) == connector.Fatal {
		return false, nil
	}
	if err == nil {
		err = store.Sync(ctx)
	}
	return err == nil, s.explain(err)
}

func (s *State) open(ctx context.Context, create bool) (store *rowstore.Store, err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	store = s.store.Load()
	if store != nil {
		return store, nil
	}
	if s.Changelog == nil {
		return nil, rowstore.ErrMissing
	}
	if s.log == nil {
		log, err := s.Changelog()
		if err != nil {
			return nil, err
		}
		s.log = log
	}
	store, err = rowstore.Open(ctx, s.log, create, s.Logger)
	if err == nil {
		s.store.Store(store)
	}
	return store, err
}

func (s *State) get(ctx context.Context, key string) ([]byte, error) {
	store := s.store.Load()
	if store == nil {
		return nil, nil
	}
	value, err := store.Get(ctx, key)
	return value, s.explain(err)
}

// scan is [rowstore.Store.Scan].
func (s *State) scan(ctx context.Context, prefix string, visit func([]rowstore.Entry) error) error {
	store := s.store.Load()
	if store == nil {
		return nil
	}
	return s.explain(store.Scan(ctx, prefix, visit))
}

// explain names the state's topic in an error of its store, and gives the error a class.
func (s *State) explain(err error) error {
	if err == nil {
		return nil
	}
	return transient(fmt.Errorf("the row state in the topic %s: %w", s.Name, err))
}

// Close releases the store.
func (s *State) Close() {
	if store := s.store.Swap(nil); store != nil {
		store.Close()
	}
}
