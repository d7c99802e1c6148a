//go:build full

package bench

import (
	"slices"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"vecsink/test/qdranttest"
	"vecsink/test/testenv"
)

// BenchmarkQdrant needs VECSINK_TEST_QDRANT_URL to say anything about Qdrant. The fake's
// ceiling is only the cost of reading a request.
func BenchmarkQdrant(b *testing.B) { reportRow(measureQdrant(b, int(100_000**scale))) }

func TestFullTheQdrantBenchmarkRuns(t *testing.T) {
	requireRuns(t, func() row { return measureQdrant(t, 1000) })
}

func measureQdrant(t testing.TB, records int) row {
	server, tp := qdranttest.Start(t), newTopic(t, load{Shape: json384, records: records})
	newStore := func() countedStore {
		s := countedStore{keys: server.Config(), name: testenv.UniqueName(t, "vecsink_bench"), records: records}
		s.keys["collection.mapping"] = s.name
		require.NoError(t, server.CreateCollection(t.Context(), &pb.CreateCollection{
			CollectionName: s.name, VectorsConfig: pb.NewVectorsConfig(&pb.VectorParams{Size: uint64(tp.Dimensions), Distance: pb.Distance_Cosine}),
			OptimizersConfig: &pb.OptimizersConfigDiff{IndexingThreshold: new(uint64(0))}, // no graph is built meanwhile, as in a bulk load
		}))
		s.drop = func() error { return server.DeleteCollection(t.Context(), s.name) }
		s.count = func() int {
			count, err := server.Count(t.Context(), &pb.CountPoints{CollectionName: s.name, Exact: new(false)})
			if int(count) >= records { // an exact count is too dear to poll
				count, err = server.Count(t.Context(), &pb.CountPoints{CollectionName: s.name, Exact: new(true)})
			}
			require.NoError(t, err)
			return int(count)
		}
		return s
	}
	points := make([]*pb.PointStruct, records)
	for seq := range points {
		point, payload := &pb.PointStruct{Id: pb.NewIDUUID(idOf(seq))}, map[string]any{"kafka_key": string(keyOf(seq))}
		for _, f := range tp.Fields(seq) {
			if vector, ok := f.Value.([]float32); ok {
				point.Vectors = pb.NewVectorsDense(vector)
			} else {
				payload[f.Name] = f.Value
			}
		}
		point.Payload, points[seq] = pb.NewValueMap(payload), point
	}
	bulk := func(s countedStore, batchSize int) (requests []func() error) {
		for batch := range slices.Chunk(points, batchSize) {
			request, err := proto.Marshal(&pb.UpsertPoints{CollectionName: s.name, Wait: new(true), Points: batch})
			require.NoError(t, err)
			requests = append(requests, func() error {
				var reply mem.Buffer
				return server.GetConnection().Invoke(t.Context(), pb.Points_Upsert_FullMethodName, request, &reply, grpc.ForceCodecV2(rawCodec{}))
			})
		}
		return requests
	}
	name := "Qdrant"
	if server.Fake != nil {
		name = "Qdrant fake"
	}
	return againstBulk(t, name, tp, newStore, bulk, 100, 1000)
}
