package sinktest

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A proxy forwards TCP to a store, except during an outage.
type proxy struct {
	listener net.Listener

	mu sync.Mutex
	up context.Context // ends when an outage begins, which closes every connection
	// cut begins an outage. Only the test's own goroutine calls or sets it.
	cut context.CancelFunc
}

func startProxy(t *testing.T, store string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{listener: listener}
	p.restore()
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(client, store)
		}
	}()
	return p
}

// restore ends an outage.
func (p *proxy) restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.up, p.cut = context.WithCancel(context.Background())
}

func (p *proxy) forward(client net.Conn, store string) {
	defer client.Close()
	p.mu.Lock()
	up := p.up
	p.mu.Unlock()
	server, err := new(net.Dialer).DialContext(up, "tcp", store)
	if err != nil {
		return
	}
	defer server.Close()
	open, end := context.WithCancel(up)
	defer end()
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(gate{open, to}, from)
		end()
	}
	go pipe(server, client)
	go pipe(client, server)
	<-open.Done()
}

// A gate passes no more bytes once its context has ended, although the connections take a moment to close.
type gate struct {
	open context.Context
	to   io.Writer
}

func (g gate) Write(data []byte) (int, error) {
	if err := g.open.Err(); err != nil {
		return 0, err
	}
	return g.to.Write(data)
}
