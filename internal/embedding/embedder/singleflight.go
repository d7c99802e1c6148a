package embedder

import (
	"sync"

	"vecsink/internal/embedding/vectorcache"
)

// A singleflight makes concurrent calls share one request for the same text.
// Unlike the package of that name, it takes many keys at once, so that texts can be batched.
type singleflight struct {
	mu      sync.Mutex
	flights map[string]*flight // by the chunk's hash
}

// A flight is a chunk that is being embedded. Its Vector or Err is set before done is closed.
type flight struct {
	Chunk
	done chan struct{}
}

// join returns a flight for each chunk. own lists the new ones among them, which the caller
// must embed and then pass to finish.
func (s *singleflight) join(chunks []*Chunk, cache *vectorcache.Cache) (flights, own []*flight) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.flights == nil {
		s.flights = map[string]*flight{}
	}
	for _, chunk := range chunks {
		f := s.flights[chunk.Hash]
		if f == nil {
			f = &flight{Chunk: *chunk, done: make(chan struct{})}
			// Another flight for this text may have finished since the caller looked in the cache.
			f.Vector = cache.InMemory(chunk.Hash)
			if f.Vector != nil {
				close(f.done)
			} else {
				s.flights[chunk.Hash] = f
				own = append(own, f)
			}
		}
		flights = append(flights, f)
	}
	return flights, own
}

// finish wakes those who wait for the flights. A flight without a result gets err.
func (s *singleflight) finish(flights []*flight, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range flights {
		if f.Vector == nil && f.Err == nil {
			f.Err = err
		}
		delete(s.flights, f.Hash)
		close(f.done)
	}
}
