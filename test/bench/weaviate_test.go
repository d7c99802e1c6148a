//go:build full

package bench

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	pb "github.com/weaviate/weaviate/grpc/generated/protocol/v1"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"vecsink/test/testenv"
	"vecsink/test/workload"
)

const collection = "Items"

// A realStore is a fresh collection in real Weaviate.
type realStore struct {
	*testenv.Store
	topic *topic
	index string
}

func newRealStore(t testing.TB, server *testenv.Store, tp *topic, index string) realStore {
	server.CreateCollection(t, tp.Collection(collection, index))
	return realStore{server, tp, index}
}

func (s realStore) config() map[string]string {
	return map[string]string{
		"weaviate.connection.url": s.DirectURL, "weaviate.grpc.url": s.DirectGRPCAddr, "collection.mapping": collection,
		"weaviate.auth.scheme": "API_KEY", "weaviate.api.key": s.APIKey,
	}
}

func (s realStore) close(t testing.TB) { s.Do(t, http.MethodDelete, "/v1/schema/"+collection, nil) }

// await asks for single objects, which costs the server little, until the last one is
// there. Then it counts. Every key has one upsert, so the right count is the right content.
func (s realStore) await(t testing.TB, waitTimeout time.Duration) (first, complete time.Time, ok bool) {
	deadline := time.Now().Add(waitTimeout)
	until := func(every time.Duration, holds func() bool) time.Time {
		for !holds() && time.Now().Before(deadline) {
			time.Sleep(every)
		}
		return time.Now()
	}
	has := func(id string) func() bool {
		return func() bool {
			status, _ := s.Do(t, http.MethodHead, "/v1/objects/"+collection+"/"+id, nil)
			return status == http.StatusNoContent
		}
	}
	first = until(5*time.Millisecond, has(s.topic.firstID))
	until(50*time.Millisecond, has(s.topic.lastID))
	complete = until(50*time.Millisecond, func() bool { return s.Count(t, collection) == len(s.topic.want) })
	if s.index == "hnsw" { // objects count before they are in the graph, which is most of the work
		const window = 100 * time.Millisecond
		complete = until(0, func() bool {
			before := cpuOf(t, s.PID())
			time.Sleep(window)
			return cpuOf(t, s.PID())-before < window/3
		}).Add(-window)
	}
	return first, complete, complete.Before(deadline)
}

// readyMade returns a topic of upserts as marshalled gRPC requests.
func readyMade(t testing.TB, tp *topic, batchSize int) [][]byte {
	var requests [][]byte
	for from := 0; from < tp.records; from += batchSize {
		var request pb.BatchObjectsRequest
		for seq := from; seq < min(from+batchSize, tp.records); seq++ {
			object, properties := &pb.BatchObject{Uuid: idOf(seq), Collection: collection}, map[string]any{}
			for _, f := range tp.Fields(seq) {
				if vector, ok := f.Value.([]float32); ok {
					object.VectorBytes = workload.Floats(vector)
				} else {
					properties[f.Name] = f.Value
				}
			}
			fields, err := structpb.NewStruct(properties)
			require.NoError(t, err)
			object.Properties = &pb.BatchObject_Properties{NonRefProperties: fields}
			request.Objects = append(request.Objects, object)
		}
		encoded, err := proto.Marshal(&request)
		require.NoError(t, err)
		requests = append(requests, encoded)
	}
	return slices.Clip(requests)
}

// ceiling sends the requests and nothing else, and is timed as a worker is.
func (s realStore) ceiling(t testing.TB, requests [][]byte, inFlight int) sample {
	defer s.close(t)
	conn, err := grpc.NewClient(s.DirectGRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+s.APIKey)
	sent := make(chan error, 1)
	go func() { sent <- sendAll(ctx, conn, requests, inFlight) }()
	first, complete, ok := s.await(t, waitTimeout)
	require.NoError(t, <-sent)
	require.True(t, ok, "the ready-made batches were not all stored")
	return sample{rate: float64(s.topic.records) / complete.Sub(first).Seconds()}
}

func sendAll(ctx context.Context, conn *grpc.ClientConn, requests [][]byte, inFlight int) error {
	var senders errgroup.Group
	senders.SetLimit(inFlight)
	for i, request := range requests {
		senders.Go(func() error {
			var reply mem.Buffer
			if err := conn.Invoke(ctx, pb.Weaviate_BatchObjects_FullMethodName, request, &reply, grpc.ForceCodecV2(rawCodec{})); err != nil {
				return fmt.Errorf("batch %d: %w", i, err)
			}
			reply.Free()
			return nil
		})
	}
	return senders.Wait()
}
