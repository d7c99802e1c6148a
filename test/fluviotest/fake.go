package fluviotest

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/fluvio/wire"
)

// A Fake is an SC and two SPUs in memory, of which one leads every partition.
type Fake struct {
	*Cluster
	spus [2]net.Listener

	mu       sync.Mutex
	changed  *sync.Cond
	leader   int32
	logs     map[replica]*log
	topics   map[string]int
	offsets  map[consumer]int64
	sessions map[*session]bool
}

type replica struct {
	topic string
	index int32
}

type consumer struct {
	replica
	id string
}

// A session is one connection.
type session struct {
	*Fake
	conn    net.Conn
	spu     int32
	closed  bool
	streams []*stream // by ID
	writing sync.Mutex
}

// A request is one call, with the reader at its body.
type request struct {
	*wire.Reader
	wire.API
	reply func(body ...any)
}

// StartFake starts one, which serves TLS if config is not nil. The Cluster's methods need it without.
func StartFake(t testing.TB, config *tls.Config) *Fake {
	s := &Fake{logs: map[replica]*log{}, topics: map[string]int{}, offsets: map[consumer]int64{}, sessions: map[*session]bool{}}
	s.changed = sync.NewCond(&s.mu)
	s.AddTopic("consumer-offset", 1)
	listen := func(spu int32, handle func(*session, request)) net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		if config != nil {
			listener = tls.NewListener(listener, config)
		}
		context.AfterFunc(t.Context(), func() { _ = listener.Close() })
		go func() {
			for {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				go (&session{Fake: s, conn: conn, spu: spu}).serve(handle)
			}
		}()
		return listener
	}
	s.spus = [2]net.Listener{listen(0, (*session).answerSPU), listen(1, (*session).answerSPU)}
	s.Cluster = &Cluster{Addr: listen(-1, (*session).answerSC).Addr().String(), leader: func() string {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.spus[s.leader].Addr().String()
	}}
	t.Cleanup(s.DropConnections)
	return s
}

func (s *session) serve(handle func(*session, request)) {
	s.locked(func() { s.sessions[s] = true })
	defer s.locked(func() {
		s.closed = true
		delete(s.sessions, s)
	})
	defer s.conn.Close()
	for {
		r, err := wire.ReadFrame(s.conn)
		if err != nil {
			return
		}
		api, id := wire.API{Key: r.Int16(), Version: r.Int16()}, r.Int32()
		r.Take(int(r.Int16())) // the client's name
		handle(s, request{r, api, func(body ...any) {
			encoded := wire.Encode(body...)
			s.writing.Lock()
			defer s.writing.Unlock()
			_, _ = (&net.Buffers{wire.Encode(4+len(encoded), id), encoded}).WriteTo(s.conn) // the next read fails too
		}})
		if r.Err != nil {
			panic(fmt.Sprintf("the fake cannot read the request %+v: %v", api, r.Err))
		}
	}
}

// locked makes a change, and wakes the streams.
func (s *Fake) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (r request) offer(highest int16, keys ...int16) {
	answer := []any{int16(0), len(keys)}
	for _, key := range keys {
		answer = append(answer, key, int16(0), highest)
	}
	r.reply(append(answer, "0.17.3")...)
}

// AddTopic is CreateTopic without the protocol.
func (s *Fake) AddTopic(name string, partitions int) {
	s.locked(func() {
		s.topics[name] = partitions
		for index := range int32(partitions) {
			if s.logs[replica{name, index}] == nil {
				s.logs[replica{name, index}] = &log{}
			}
		}
	})
}

// Append is Produce of a [Batch] without the protocol.
func (s *Fake) Append(topic string, partition int, batch []byte) {
	s.locked(func() { s.logs[replica{topic, int32(partition)}].append(batch) })
}

// MoveLeader gives every partition to the other SPU. The old one's streams just fall silent.
func (s *Fake) MoveLeader() { s.locked(func() { s.leader = 1 - s.leader }) }

// Evict removes a partition's records, as retention does.
func (s *Fake) Evict(topic string, partition int) {
	s.locked(func() {
		l := s.logs[replica{topic, int32(partition)}]
		l.first, l.batches = l.end, nil
	})
}

// DropConnections closes them all.
func (s *Fake) DropConnections() {
	s.locked(func() {
		for session := range s.sessions {
			_ = session.conn.Close()
		}
	})
}
