package pgvector

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"vecsink/connector"
)

const (
	// idleTimeout is how long an unused connection stays open.
	idleTimeout = 10 * time.Second
	// pingAfter is how long a connection may be idle before it is pinged ahead of its next use.
	pingAfter = time.Second
)

// connections is shared by all sinks of the process, because PostgreSQL's max_connections is shared by all of
// its clients. pgxpool does not fit: it has one login, and would tie a connection to one task's fence.
var connections pool

// A client is one sink as the pool sees it.
type client struct {
	config *pgconn.Config
	host   *connector.Host
	server string // its address
	login  string
	limit  int // of the process's connections to the server
}

// A pool bounds the connections to each server, whatever their database and user.
type pool struct {
	mu      sync.Mutex
	busy    []*connection
	idle    []*connection // the longest unused first
	waiting []*request    // in the order of their arrival
}

// A connection is a slot in the pool.
type connection struct {
	*pgconn.PgConn // nil until it is made
	socket         *socket
	login          string  // with which it was made
	client         *client // that uses it, or did last
	released       time.Time
	expiry         *time.Timer
}

type request struct {
	client  *client
	granted chan *connection // of capacity 1
}

// acquire returns a connection behind the client's fence. It must be released.
func (p *pool) acquire(ctx context.Context, c *client) (*connection, error) {
	r := &request{c, make(chan *connection, 1)}
	p.mu.Lock()
	p.waiting = append(p.waiting, r)
	p.grant()
	p.mu.Unlock()
	select {
	case conn := <-r.granted:
		if err := conn.prepareFor(ctx, c); err != nil {
			p.release(conn, false)
			return nil, err
		}
		return conn, nil
	case <-ctx.Done():
		p.withdraw(r)
		return nil, fmt.Errorf("waiting for one of the worker's %d connections to the server (%s): %w", c.limit, maxConnectionsKey, ctx.Err())
	}
}

func (p *pool) withdraw(r *request) {
	p.mu.Lock()
	p.waiting = remove(p.waiting, r)
	p.mu.Unlock()
	select {
	case conn := <-r.granted:
		p.release(conn, false)
	default:
	}
}

// grant gives a connection to each waiting request that can have one now. It needs p.mu.
func (p *pool) grant() {
	p.waiting = slices.DeleteFunc(p.waiting, func(r *request) bool {
		conn := p.take(r.client)
		if conn != nil {
			conn.client = r.client
			p.busy = append(p.busy, conn)
			r.granted <- conn
		}
		return conn != nil
	})
}

// take returns an idle connection or a new slot for the client, or nil if it must wait. It needs p.mu.
func (p *pool) take(c *client) *connection {
	busy, own := 0, 0
	for _, conn := range p.busy {
		if conn.client.server == c.server {
			busy++
			if conn.client.host.Connector == c.host.Connector {
				own++
			}
		}
	}
	// A connector whose table is locked must leave some for the others.
	if busy >= c.limit || own >= c.limit-c.limit/4 {
		return nil
	}
	idle := slices.DeleteFunc(slices.Clone(p.idle), func(conn *connection) bool { return conn.client.server != c.server })
	for _, conn := range slices.Backward(idle) { // the latest first, so that spare ones expire
		if conn.login == c.login {
			return p.takeIdle(conn)
		}
	}
	if busy+len(idle) >= c.limit {
		return p.takeIdle(idle[0]) // prepareFor replaces it
	}
	return new(connection)
}

// takeIdle takes a connection off the idle list. It needs p.mu.
func (p *pool) takeIdle(conn *connection) *connection {
	conn.expiry.Stop()
	p.idle = remove(p.idle, conn)
	return conn
}

// release returns a connection to the pool. readOnly says that its server has refused a write. After a
// failover, open connections stay on the old primary while the address leads to the new one, so all idle
// connections of that login are closed.
func (p *pool) release(conn *connection, readOnly bool) {
	if conn.socket != nil {
		conn.socket.leaveFence()
		if readOnly || conn.IsClosed() || conn.IsBusy() || conn.TxStatus() != 'I' {
			conn.close()
		}
	}
	if readOnly {
		p.closeIdle(conn.client.login)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy = remove(p.busy, conn)
	if conn.PgConn != nil {
		conn.released = time.Now()
		conn.expiry = time.AfterFunc(idleTimeout, func() { p.closeIf(func(idle *connection) bool { return idle == conn }) })
		p.idle = append(p.idle, conn)
	}
	p.grant()
}

func (p *pool) closeIdle(login string) {
	p.closeIf(func(conn *connection) bool { return conn.login == login })
}

// closeIf closes the idle connections that match.
func (p *pool) closeIf(matches func(*connection) bool) {
	var closing []*connection
	p.mu.Lock()
	for _, conn := range slices.Clone(p.idle) {
		if matches(conn) {
			closing = append(closing, p.takeIdle(conn))
		}
	}
	p.mu.Unlock()
	for _, conn := range closing {
		conn.close()
	}
}

func remove[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}

// prepareFor connects, unless the connection has the client's login and is alive.
func (conn *connection) prepareFor(ctx context.Context, c *client) (err error) {
	if conn.PgConn != nil && conn.login == c.login {
		conn.socket.enterFence(&c.host.Fence)
		if time.Since(conn.released) < pingAfter || conn.Ping(ctx) == nil {
			return nil
		}
	}
	conn.close()
	config := c.config.Copy()
	var dialed atomic.Pointer[socket] // pgconn dials again, in the background, to cancel a statement
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		raw, err := new(connector.Fence).Dial(ctx, network, address) // for its socket options
		if err != nil {
			return nil, err
		}
		s := &socket{Conn: raw}
		dialed.Store(s)
		return s, nil
	}
	conn.PgConn, err = pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	conn.socket = dialed.Load()
	conn.login = c.login
	conn.socket.enterFence(&c.host.Fence)
	return nil
}

func (conn *connection) close() {
	if conn.PgConn == nil {
		return
	}
	conn.socket.leaveFence()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed either way
	conn.PgConn, conn.socket = nil, nil
}
