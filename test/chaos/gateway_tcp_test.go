//go:build full

package chaos

import (
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// serveTCP returns a gateway for a protocol other than HTTP. isWrite sees what one read of a client's
// connection has brought. That is a whole request, as those of this harness are small and sent at once.
func serveTCP(t testing.TB, target string, isWrite func(request []byte) bool) *gateway {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	g := &gateway{addr: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go g.relay(client, target, isWrite)
		}
	}()
	return g
}

// A link is a client's connection, and the one to the store that serves it.
type link struct {
	client, store net.Conn
	// detached is set once the store's answers are no longer for the client, and store belongs to a write.
	detached atomic.Bool
	// lastAnswered gets one value when relayAnswers ends: whether the store answered a detached link.
	lastAnswered chan bool
}

func (g *gateway) relay(client net.Conn, target string, isWrite func([]byte) bool) {
	defer client.Close()
	store, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	l := &link{client: client, store: store, lastAnswered: make(chan bool, 1)}
	go l.relayAnswers()
	buffer := make([]byte, 256<<10)
	for open := true; open; {
		n, err := client.Read(buffer)
		if err != nil {
			break
		}
		w := &tcpWrite{link: l, gateway: g, request: buffer[:n]}
		if isWrite(w.request) {
			g.handle(w)
		} else {
			w.pass()
		}
		open = w.passed
	}
	if !l.detached.Load() {
		_ = store.Close()
	}
}

func (l *link) relayAnswers() {
	buffer := make([]byte, 32<<10)
	for {
		n, err := l.store.Read(buffer)
		if l.detached.Load() {
			l.lastAnswered <- err == nil
			return
		}
		if err == nil {
			_, err = l.client.Write(buffer[:n])
		}
		if err != nil {
			_ = l.client.Close()
			l.lastAnswered <- false
			return
		}
	}
}

// sendLast sends the last request of a detached link, and reports whether the store answered it in time.
func (l *link) sendLast(request []byte, deadline time.Time) bool {
	defer l.store.Close()
	_ = l.store.SetDeadline(deadline)
	if _, err := l.store.Write(request); err != nil {
		return false
	}
	return <-l.lastAnswered
}

type tcpWrite struct {
	*link
	gateway *gateway
	request []byte
	passed  bool
}

func (w *tcpWrite) pass() {
	_, err := w.store.Write(w.request)
	w.passed = err == nil
}

func (w *tcpWrite) apply() {
	w.detached.Store(true)
	w.sendLast(w.request, time.Now().Add(hurried.session))
}

func (w *tcpWrite) applyLater(delay time.Duration) {
	w.detached.Store(true)
	request := slices.Clone(w.request)
	w.gateway.landLate(delay, func(deadline time.Time) bool { return w.sendLast(request, deadline) })
}

func (*tcpWrite) answer(int) {}

func (w *tcpWrite) leaveWaiting() {
	_ = w.client.SetReadDeadline(time.Now().Add(2 * hurried.session))
	_, _ = io.Copy(io.Discard, w.client) // until the client gives up
}

func (*tcpWrite) deletesOnly() bool { return false }
