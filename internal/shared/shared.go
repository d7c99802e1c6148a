// Package shared lets the tasks of one worker use one copy of something large.
package shared

import (
	"context"
	"sync"
)

// A Pool holds each value for as long as it has a user. The zero value is ready.
type Pool[T interface{ Close() }] struct {
	mu    sync.Mutex
	slots map[string]*slot[T]
}

type slot[T any] struct {
	users int           // guarded by Pool.mu
	turn  chan struct{} // a lock that a waiter can give up on; it guards the rest
	open  bool
	thing T
}

// Acquire returns the value with that name, and opens it if nobody holds it yet.
// Unless it fails, release must be called once.
func (p *Pool[T]) Acquire(ctx context.Context, name string, open func(context.Context) (T, error)) (thing T, release func(), err error) {
	s := p.join(name)
	release = func() {
		if p.leave(name, s) && s.open {
			s.thing.Close()
		}
	}
	select {
	case s.turn <- struct{}{}:
		if !s.open {
			s.thing, err = open(ctx)
			s.open = err == nil
		}
		thing = s.thing
		<-s.turn
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		release()
		return thing, nil, err
	}
	return thing, release, nil
}

func (p *Pool[T]) join(name string) *slot[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots == nil {
		p.slots = map[string]*slot[T]{}
	}
	if p.slots[name] == nil {
		p.slots[name] = &slot[T]{turn: make(chan struct{}, 1)}
	}
	p.slots[name].users++
	return p.slots[name]
}

func (p *Pool[T]) leave(name string, s *slot[T]) (last bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users--
	if s.users == 0 {
		delete(p.slots, name)
	}
	return s.users == 0
}
