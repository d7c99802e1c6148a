//go:build full

package chaos

import (
	"sync"
	"sync/atomic"
	"time"
)

// A gateway stands before a store as a load balancer does, and can mishandle the writes that pass it.
// It knows no protocol: [serveHTTP] and [serveTCP] tell it which requests are writes.
type gateway struct {
	addr    string
	handler atomic.Pointer[func(write)] // takes the writes, if it is set
	late    sync.WaitGroup              // writes that have yet to land
	landed  atomic.Int64
}

// A write is a request that changes the store. If a handler neither passes nor answers it, its connection is dropped.
type write interface {
	// pass sends it to the store, and the store's answer to its client.
	pass()
	// apply lets the store apply it, and keeps the answer from its client.
	apply()
	// applyLater is apply after a delay, whatever has become of its client by then. It returns at once.
	applyLater(delay time.Duration)
	// answer gives its client an HTTP status of the gateway's own. Under another protocol it drops the connection.
	answer(status int)
	// leaveWaiting answers nothing for longer than a hurried task waits.
	leaveWaiting()
	// deletesOnly reports whether it is known to store no object.
	deletesOnly() bool
}

// lateLeeway is how much a busy machine may add to a late write's delay. After that
// the write is dropped, so that none lands outside the window.
const lateLeeway = time.Second

// mishandle gives writes to the handler until heal is called.
func (g *gateway) mishandle(handler func(write)) (heal func()) {
	g.handler.Store(&handler)
	return func() { g.handler.Store(nil) }
}

func (g *gateway) handle(w write) {
	if handler := g.handler.Load(); handler != nil {
		(*handler)(w)
		return
	}
	w.pass()
}

// landLate calls send after the delay, and counts the write if send reports that the store answered it.
func (g *gateway) landLate(delay time.Duration, send func(deadline time.Time) bool) {
	deadline := time.Now().Add(delay + lateLeeway)
	g.late.Go(func() {
		time.Sleep(delay)
		if send(deadline) {
			g.landed.Add(1)
		}
	})
}
