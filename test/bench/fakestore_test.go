//go:build full

package bench

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	pb "github.com/weaviate/weaviate/grpc/generated/protocol/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"vecsink/test/testenv"
)

// A store is where one run's records go.
type store interface {
	// config returns the connector keys that lead here.
	config() map[string]string
	// await returns when the first write arrived and when the store was equal to the topic.
	await(t testing.TB, waitTimeout time.Duration) (first, complete time.Time, ok bool)
	close(t testing.TB)
}

// A fakeStore speaks Weaviate's protocol and keeps only each object's seq. It reads no
// more of a request than that, as it shares the machine with the worker.
type fakeStore struct {
	topic   *topic
	latency time.Duration
	rest    *httptest.Server
	grpc    *grpc.Server
	address string
	// onObject, if set, is called for each upsert, and may block.
	onObject func(seq int)

	mu          sync.Mutex
	held        map[string]int
	right       int // objects held with their final seq
	first, done time.Time
	complete    chan struct{}
}

func newFakeStore(t testing.TB, tp *topic, latency time.Duration) *fakeStore {
	s := &fakeStore{topic: tp, latency: latency, held: make(map[string]int, len(tp.want)), complete: make(chan struct{})}
	s.rest = httptest.NewServer(http.HandlerFunc(s.serveREST))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.address = listener.Addr().String()
	s.grpc = grpc.NewServer(grpc.UnknownServiceHandler(s.serveGRPC), grpc.ForceServerCodecV2(rawCodec{}), grpc.MaxRecvMsgSize(100<<20))
	go func() { _ = s.grpc.Serve(listener) }()
	return s
}

func (s *fakeStore) config() map[string]string {
	return map[string]string{"weaviate.connection.url": s.rest.URL, "weaviate.grpc.url": s.address, "collection.mapping": "Items"}
}

func (s *fakeStore) close(testing.TB) {
	s.grpc.Stop()
	s.rest.CloseClientConnections()
	s.rest.Close()
}

func (s *fakeStore) await(_ testing.TB, waitTimeout time.Duration) (first, complete time.Time, ok bool) {
	select {
	case <-s.complete:
		return s.first, s.done, true
	case <-time.After(waitTimeout):
		return first, complete, false
	}
}

func (s *fakeStore) serveREST(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case testenv.ServeAddressCheck(w, r):
	case r.Method == http.MethodDelete:
		s.apply(func() { s.set(path.Base(r.URL.Path), deleted) })
		w.WriteHeader(http.StatusNoContent)
	case strings.HasPrefix(r.URL.Path, "/v1/schema/"):
		_, _ = io.WriteString(w, s.topic.Collection("Items", "flat"))
	default:
		_, _ = io.WriteString(w, `{"version": "1.35.2"}`)
	}
}

func (s *fakeStore) serveGRPC(_ any, stream grpc.ServerStream) error {
	var request mem.Buffer
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	defer request.Free()
	var reply proto.Message = &pb.BatchObjectsReply{}
	switch method, _ := grpc.MethodFromServerStream(stream); method {
	case pb.Weaviate_Search_FullMethodName:
		var search pb.SearchRequest
		if err := proto.Unmarshal(request.ReadOnlyData(), &search); err != nil {
			return err
		}
		reply = testenv.AddressCheckReply(&search)
	case pb.Weaviate_BatchDelete_FullMethodName:
		var deletion pb.BatchDeleteRequest
		if err := proto.Unmarshal(request.ReadOnlyData(), &deletion); err != nil {
			return err
		}
		ids := deletion.GetFilters().GetValueTextArray().GetValues()
		s.apply(func() {
			for _, id := range ids {
				s.set(id, deleted)
			}
		})
		reply = &pb.BatchDeleteReply{Matches: int64(len(ids)), Successful: int64(len(ids))}
	default:
		s.apply(func() { eachBytesField(request.ReadOnlyData(), 1, s.upsert) })
	}
	encoded, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	return stream.SendMsg(encoded)
}

// seqEntry is how a protobuf Struct's entry "seq" begins when it holds a number.
var seqEntry = []byte("\x0a\x03seq\x12\x09\x11")

func (s *fakeStore) upsert(object []byte) {
	var id string
	eachBytesField(object, 1, func(uuid []byte) { id = string(uuid) })
	eachBytesField(object, 3, func(properties []byte) {
		_, number, found := bytes.Cut(properties, seqEntry)
		if found && len(object) > 4*s.topic.Dimensions+s.topic.BodyBytes { // or the object is not whole
			seq := int(math.Float64frombits(binary.LittleEndian.Uint64(number)))
			if s.onObject != nil {
				s.onObject(seq)
			}
			s.set(id, seq)
		}
	})
}

func eachBytesField(message []byte, wanted protowire.Number, visit func([]byte)) {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeTag(message)
		message = message[n:]
		if number == wanted {
			value, _ := protowire.ConsumeBytes(message)
			visit(value)
		}
		message = message[protowire.ConsumeFieldValue(number, kind, message):]
	}
}

const deleted = -1

// apply makes a request's changes when it arrives, and answers after the latency.
func (s *fakeStore) apply(changes func()) {
	s.mu.Lock()
	if s.first.IsZero() {
		s.first = time.Now()
	}
	changes()
	if s.right == len(s.topic.want) && len(s.held) == s.right && s.done.IsZero() {
		s.done = time.Now().Add(s.latency)
		close(s.complete)
	}
	s.mu.Unlock()
	time.Sleep(s.latency)
}

func (s *fakeStore) set(id string, seq int) {
	want, wanted := s.topic.want[id]
	if old, had := s.held[id]; had && wanted && old == want {
		s.right--
	}
	if seq == deleted {
		delete(s.held, id)
		return
	}
	s.held[id] = seq
	if wanted && seq == want {
		s.right++
	}
}

// rawCodec sends a []byte as it is, and receives into a *mem.Buffer.
type rawCodec struct{}

var _ encoding.CodecV2 = rawCodec{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, v any) error {
	*v.(*mem.Buffer) = data.MaterializeToBuffer(mem.DefaultBufferPool())
	return nil
}
