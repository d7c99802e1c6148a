package pgvector

import (
	"net"
	"sync/atomic"

	"vecsink/connector"
)

// A socket is a pooled TCP connection. Its writes go through the fence of the task that is using it.
type socket struct {
	net.Conn
	loan atomic.Pointer[loan] // nil between uses
}

// A loan is one task's use of a socket. Once it has ended, that task's fence can no longer close the socket.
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
