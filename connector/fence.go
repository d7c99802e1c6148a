package connector

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Fence cuts a sink's connections once its task may have lost its partitions. Cancelling a
// call is not enough: a process that wakes from a freeze sends what it had ready before any of
// its timers has run. So the fence checks at the last moment, before each write to a socket.
//
// The zero value is ready, and lets everything pass.
type Fence struct {
	held  atomic.Pointer[func() bool]
	conns sync.Map // a set of *fencedConn
}

// Dial makes a connection behind the fence.
func (f *Fence) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return f.Guard(conn), nil
}

// Guard puts a connection behind the fence. Apply it to the raw connection, before any TLS.
func (f *Fence) Guard(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		// Otherwise the kernel would go on sending for minutes after a close or a crash.
		_ = tcp.SetLinger(0) // fails only if the connection is gone
	}
	c := &fencedConn{conn, f}
	f.conns.Store(c, nil)
	return c
}

// Raise lets bytes pass only while held returns true, until lower is called. Only the task calls it.
func (f *Fence) Raise(held func() bool) (lower func()) {
	f.held.Store(&held)
	return func() {
		if !held() {
			for c := range f.conns.Range {
				_ = c.(*fencedConn).Close()
			}
		}
		f.held.Store(nil)
	}
}

var errFenced = errors.New("the task lost its partitions")

type fencedConn struct {
	net.Conn
	fence *Fence
}

func (c *fencedConn) Write(b []byte) (int, error) {
	if held := c.fence.held.Load(); held != nil && !(*held)() {
		_ = c.Close()
		return 0, errFenced
	}
	return c.Conn.Write(b)
}

func (c *fencedConn) Close() error {
	defer c.fence.conns.Delete(c)
	return c.Conn.Close()
}
