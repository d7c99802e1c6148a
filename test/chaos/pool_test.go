//go:build full

package chaos

import (
	"context"
	"sync"
	"testing"

	"vecsink/test/testenv"
)

// servers holds the real servers of one test. Starting them costs more than a run, so runs use them in turn.
type servers struct {
	owner      *testing.T
	weaviate   pool[*testenv.Store]
	postgres   pool[postgresServer]
	openSearch pool[openSearchServer]
	kafka      pool[*realBroker]
}

// A pool has the servers of one kind that no run is using.
type pool[T any] struct {
	mu   sync.Mutex
	idle []T
}

// borrow returns a server that only this run uses until it ends, and creates one if none is idle.
// The server of a run that fails may be in any state, so it is not used again.
func (p *pool[T]) borrow(r *rig, create func(testing.TB) T) T {
	server, found := p.take()
	if !found {
		server = create(lasting{r.t, r.servers.owner})
	}
	r.t.Cleanup(func() {
		if !r.t.Failed() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.idle = append(p.idle, server)
		}
	})
	return server
}

func (p *pool[T]) take() (server T, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return server, false
	}
	last := len(p.idle) - 1
	server, p.idle = p.idle[last], p.idle[:last]
	return server, true
}

// lasting reports failures to a run, but keeps what it starts until the run's owner ends.
type lasting struct {
	testing.TB
	owner *testing.T
}

func (l lasting) Cleanup(f func())         { l.owner.Cleanup(f) }
func (l lasting) Context() context.Context { return l.owner.Context() }
