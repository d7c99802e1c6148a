package kafkaclient

import (
	"net"
	"sync"
)

// A Lazy is a client that is opened when it is first needed, if ever. It is safe for concurrent use.
type Lazy struct {
	open func() (*Client, error)

	mu     sync.Mutex
	client *Client
	closed bool
}

// Lazily returns a client that open will make.
func Lazily(open func() (*Client, error)) *Lazy { return &Lazy{open: open} }

// Get returns the client. It fails once Close has been called.
func (l *Lazy) Get() (client *Client, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, net.ErrClosed
	}
	if l.client == nil {
		l.client, err = l.open()
	}
	return l.client, err
}

// Close closes the client, if it was opened.
func (l *Lazy) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.client != nil {
		l.client.Close()
	}
}
