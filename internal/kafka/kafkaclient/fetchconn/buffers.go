package fetchconn

import (
	"slices"
	"sync"
	"weak"
)

// A bufferPool reuses the buffers of fetches, which take megabytes each.
//
// A sync.Pool would keep one for each processor that has read a fetch, and the collector would count them
// all as live and let the heap grow by as much again. This pool keeps one, so that a steady
// stream allocates none, and holds the others weakly.
type bufferPool struct {
	mu   sync.Mutex
	idle []weak.Pointer[[]byte]
	kept *[]byte // keeps the last buffer that was put alive
}

// maxKept is the capacity above which an idle buffer is never kept alive.
const maxKept = 8 << 20

var buffers bufferPool

// get returns an empty buffer with room for size bytes.
func (p *bufferPool) get(size int) *[]byte {
	buffer := p.takeIdle()
	*buffer = slices.Grow((*buffer)[:0], size)
	return buffer
}

func (p *bufferPool) takeIdle() *[]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		last := len(p.idle) - 1
		buffer := p.idle[last].Value()
		p.idle = p.idle[:last]
		if buffer != nil {
			return buffer
		}
	}
	return new([]byte)
}

func (p *bufferPool) put(buffer *[]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, weak.Make(buffer))
	if cap(*buffer) <= maxKept {
		p.kept = buffer
	}
}
