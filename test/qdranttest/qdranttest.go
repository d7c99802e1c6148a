// Package qdranttest gives tests a Qdrant: the real one at VECSINK_TEST_QDRANT_URL, with the key
// in VECSINK_TEST_QDRANT_API_KEY, or else a fake on Qdrant's own protobuf service.
package qdranttest

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"strconv"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
)

// A Server is a Qdrant with a client that shares no code with the sink.
type Server struct {
	*pb.Client
	URL, APIKey string
	// Fake is nil for a real server.
	Fake *Fake
}

// Start returns the real server if its address is set, and else a fake for this test alone.
func Start(t testing.TB) *Server {
	t.Helper()
	if address := os.Getenv("VECSINK_TEST_QDRANT_URL"); address != "" {
		return connect(t, address, os.Getenv("VECSINK_TEST_QDRANT_API_KEY"))
	}
	return StartFake(t)
}

// StartFake is for faults that a real server does not produce on demand.
func StartFake(t testing.TB, options ...grpc.ServerOption) *Server {
	t.Helper()
	fake := &Fake{apiKey: "fake-key", collections: map[string]*collection{}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	rpc := fake.server(options)
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)
	server := connect(t, "http://"+listener.Addr().String(), fake.apiKey)
	server.Fake = fake
	return server
}

func connect(t testing.TB, address, apiKey string) *Server {
	t.Helper()
	u, err := url.Parse(address)
	require.NoError(t, err)
	port, err := strconv.Atoi(cmp.Or(u.Port(), "6334"))
	require.NoError(t, err)
	const largestReply = 256 << 20
	client, err := pb.NewClient(&pb.Config{
		Host: u.Hostname(), Port: port, UseTLS: u.Scheme == "https", SkipCompatibilityCheck: true, PoolSize: 1,
		GrpcOptions: []grpc.DialOption{grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(largestReply), grpc.PerRPCCredentials(key(apiKey)))},
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return &Server{Client: client, URL: u.Scheme + "://" + net.JoinHostPort(u.Hostname(), strconv.Itoa(port)), APIKey: apiKey}
}

// A key goes with each call. The client's own option would log a warning for each test.
type key string

func (k key) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"api-key": string(k)}, nil
}

func (key) RequireTransportSecurity() bool { return false }

// Config returns the connector keys that lead to the server.
func (s *Server) Config() map[string]string {
	return map[string]string{"connector.class": "io.qdrant.kafka.QdrantSinkConnector", "qdrant.grpc.url": s.URL, "qdrant.api.key": s.APIKey}
}

// Drop deletes the collection once the test is over, as a real server outlives it.
func (s *Server) Drop(t testing.TB, collection string) {
	t.Cleanup(func() { _ = s.DeleteCollection(context.WithoutCancel(t.Context()), collection) })
}

// A Point is one in plain Go values. Integers are int64, and other numbers float64.
type Point struct {
	Payload map[string]any
	// Vectors holds a []float32, a [][]float32 or, for a sparse one, a map[uint32]float32. "" is the unnamed one.
	Vectors map[string]any
}

// Points returns a collection's points by ID.
func (s *Server) Points(t testing.TB, collection string) map[string]Point {
	t.Helper()
	points := map[string]Point{}
	request := &pb.ScrollPoints{CollectionName: collection, Limit: new(uint32(100)), WithPayload: pb.NewWithPayload(true), WithVectors: pb.NewWithVectors(true)}
	for {
		page, next, err := s.ScrollAndOffset(t.Context(), request)
		require.NoError(t, err)
		for _, p := range page {
			points[cmp.Or(p.GetId().GetUuid(), strconv.FormatUint(p.GetId().GetNum(), 10))] = Point{plainFields(p.GetPayload()), plainVectors(p.GetVectors())}
		}
		request.Offset = next
		if next == nil {
			return points
		}
	}
}

func plainFields(fields map[string]*pb.Value) map[string]any {
	plain := map[string]any{}
	for name, v := range fields {
		plain[name] = plainValue(v)
	}
	return plain
}

func plainValue(v *pb.Value) any {
	switch kind := v.GetKind().(type) {
	case *pb.Value_BoolValue:
		return kind.BoolValue
	case *pb.Value_IntegerValue:
		return kind.IntegerValue
	case *pb.Value_DoubleValue:
		return kind.DoubleValue
	case *pb.Value_StringValue:
		return kind.StringValue
	case *pb.Value_StructValue:
		return plainFields(kind.StructValue.GetFields())
	case *pb.Value_ListValue:
		items := []any{}
		for _, item := range kind.ListValue.GetValues() {
			items = append(items, plainValue(item))
		}
		return items
	default:
		return nil
	}
}

func plainVectors(vectors *pb.VectorsOutput) map[string]any {
	named := vectors.GetVectors().GetVectors()
	if only := vectors.GetVector(); only != nil {
		named = map[string]*pb.VectorOutput{"": only}
	}
	plain := map[string]any{}
	for name, v := range named {
		switch sparse, multi := v.GetSparseVector(), v.GetMultiVector(); {
		case sparse != nil:
			weights := map[uint32]float32{}
			for i, index := range sparse.GetIndices() {
				weights[index] = sparse.GetValues()[i]
			}
			plain[name] = weights
		case multi != nil:
			var rows [][]float32
			for _, row := range multi.GetVectors() {
				rows = append(rows, row.GetData())
			}
			plain[name] = rows
		default:
			plain[name] = v.GetDenseVector().GetData()
		}
	}
	return plain
}
