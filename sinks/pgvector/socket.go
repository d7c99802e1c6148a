package pgvector

import (
	"net"
	"sync/atomic"

	"vecsink/connector"
)

// A socket is behind the fence of whichever task is using it.
type socket struct {
	net.Conn
	loan atomic.Pointer[loan] // nil between uses
}

// A loan is the socket as one fence holds it. Once it has ended, that fence can no longer cut the socket.
type loan struct {
	net.Conn
	fenced net.Conn // the fence's wrapper around the loan
	ended  atomic.Bool
}

func (l *loan) Close() error {
	if l.ended.Load() {
		return nil
	}
	return l.Conn.Close()
}

func (s *socket) enterFence(fence *connector.Fence) {
	l := &loan{Conn: s.Conn}
	l.fenced = fence.Guard(l)
	s.loan.Store(l)
}

func (s *socket) leaveFence() {
	if l := s.loan.Swap(nil); l != nil {
		l.ended.Store(true)
		_ = l.fenced.Close() // which only makes the fence forget it
	}
}

func (s *socket) Write(b []byte) (int, error) {
	if l := s.loan.Load(); l != nil {
		return l.fenced.Write(b)
	}
	return s.Conn.Write(b)
}
