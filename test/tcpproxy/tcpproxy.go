// Package tcpproxy puts a network that can fail between a test and its server.
package tcpproxy

import (
	"io"
	"net"
	"sync"
)

// A Proxy passes TCP on to a server.
type Proxy struct {
	Addr     string // on loopback
	listener net.Listener

	mu         sync.Mutex
	changed    *sync.Cond
	held, down bool
	conns      map[net.Conn]bool
}

// Start returns a proxy for the target's host:port.
func Start(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{Addr: listener.Addr().String(), listener: listener, conns: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, target)
		}
	}()
	return p, nil
}

func (p *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	down := p.down
	p.conns[client], p.conns[server] = true, true
	p.mu.Unlock()
	if !down {
		var passes sync.WaitGroup
		passes.Go(func() { p.pass(server, client) })
		p.pass(client, server)
		passes.Wait()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, client)
	delete(p.conns, server)
}

func (p *Proxy) pass(to, from net.Conn) {
	_, _ = io.Copy(gated{p, to}, from)
	_ = to.Close()
}

type gated struct {
	p *Proxy
	w io.Writer
}

func (g gated) Write(b []byte) (int, error) {
	g.p.mu.Lock()
	for g.p.held {
		g.p.changed.Wait()
	}
	g.p.mu.Unlock()
	return g.w.Write(b)
}

// SetHeld holds the bytes back as a stalled network does, or lets them go on.
func (p *Proxy) SetHeld(held bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = held
	p.changed.Broadcast()
}

// SetDown drops every connection, new ones too, or ends that.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
	if down {
		for conn := range p.conns {
			_ = conn.Close()
		}
	}
}

// Close drops the connections and what was held, and refuses new ones.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.SetDown(true)
	p.SetHeld(false)
}
