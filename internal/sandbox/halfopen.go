package sandbox

import (
	"net"
	"sync"
	"time"
)

// A halfOpenListener's connections notice that a client has gone only once its request is answered,
// as Apache Kafka's do. The embedded broker starts a member's session when it sends the answer
// to its join, so a member that died while it waited would keep its partitions for ever.
type halfOpenListener struct {
	net.Listener
	closed chan struct{}
	once   sync.Once
}

func newHalfOpenListener(l net.Listener) *halfOpenListener {
	return &halfOpenListener{Listener: l, closed: make(chan struct{})}
}

func (l *halfOpenListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &halfOpenConn{Conn: conn, closed: l.closed, answered: make(chan struct{}, 1)}
	c.answered <- struct{}{}
	return c, nil
}

func (l *halfOpenListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

type halfOpenConn struct {
	net.Conn
	closed   <-chan struct{}
	answered chan struct{} // holds a token unless something was read since the last write
}

func (c *halfOpenConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if err == nil {
		select {
		case <-c.answered:
		default:
		}
		return n, nil
	}
	const longestJoin = 5 * time.Minute
	select {
	case <-c.answered:
		c.answer()
	case <-c.closed:
	case <-time.After(longestJoin):
	}
	return n, err
}

func (c *halfOpenConn) Write(b []byte) (int, error) {
	c.answer()
	return c.Conn.Write(b)
}

func (c *halfOpenConn) Close() error {
	c.answer()
	return c.Conn.Close()
}

func (c *halfOpenConn) answer() {
	select {
	case c.answered <- struct{}{}:
	default:
	}
}
