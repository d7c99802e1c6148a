package qdrant_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/test/qdranttest"
)

// limitRate makes each point cost a token, of which the server has capacity. A refusal stands for a minute's wait.
func (p *pipe) limitRate(capacity int64) {
	var spent atomic.Int64
	p.server.Fake.Play(func(ctx context.Context, request any) (any, error) {
		var cost int64
		switch r := request.(type) {
		case *pb.UpsertPoints:
			cost = int64(len(r.GetPoints()))
		case *pb.DeletePoints:
			cost = int64(len(r.GetPoints().GetPoints().GetIds()))
		case *pb.GetPoints:
			cost = int64(len(r.GetIds()))
		}
		if cost > capacity {
			return nil, status.Error(codes.ResourceExhausted, "Rate limiting exceeded: Write rate limit exceeded, request larger than rate limiter capacity, please try to split your request")
		}
		if spent.Add(cost) > capacity {
			spent.Store(0)
			_ = grpc.SetTrailer(ctx, metadata.Pairs("retry-after", "1"))
			return nil, status.Errorf(codes.ResourceExhausted, "Rate limiting exceeded: Write rate limit exceeded: Operation requires %d tokens but only 0.0 were available. Retry after 1s", cost)
		}
		return nil, nil
	})
}

// writeAll retries as a task does, and fails if an attempt after a wait gets nowhere.
func (p *pipe) writeAll(docs []*connector.Document) {
	for fruitless := 0; len(docs) > 0; {
		failed, err := p.Sink().Write(p.t.Context(), docs)
		if err != nil {
			fruitless++
			require.Less(p.t, fruitless, 2, err)
			continue
		}
		var left []*connector.Document
		for i, err := range failed {
			require.Positive(p.t, connector.WaitOf(err), err)
			require.Equal(p.t, connector.Transient, connector.ClassOf(err, connector.Transient))
			left = append(left, docs[i])
		}
		require.Less(p.t, len(left), len(docs))
		docs, fruitless = left, 0
	}
}

func TestABatchAboveTheRateLimitGetsThrough(t *testing.T) {
	p := newPipe(t, qdranttest.StartFake(t), records)
	p.limitRate(60)
	batch := func(deletes bool) (docs []*connector.Document) {
		for i := range 100 {
			doc := &connector.Document{Collection: p.collection, ID: record.NameUUID(fmt.Append(nil, i)), Delete: deletes}
			require.NoError(t, p.Sink().(connector.Preparer).Prepare(t.Context(), doc))
			docs = append(docs, doc)
		}
		return docs
	}
	p.writeAll(batch(false))
	objects, err := p.Sink().(connector.Reader).Read(t.Context(), batch(false))
	require.NoError(t, err)
	require.Len(t, objects, 100)
	require.NotContains(t, objects, (*connector.Object)(nil))
	p.writeAll(batch(true))
	require.Empty(t, p.points())
}

func TestFiltersWorkUnderTheCloudsStrictMode(t *testing.T) {
	server := qdranttest.StartFake(t)
	server.Fake.StrictDefaults.Store(&pb.StrictModeConfig{Enabled: new(true), UnindexedFilteringRetrieve: new(false)})
	search := func(p *pipe) ([]connector.Hit, error) {
		p.Store(kv("a", `{"color": "red", "vector": [1]}`), kv("b", `{"color": "blue", "vector": [1]}`))
		return p.Sink().(connector.Searcher).Search(t.Context(), connector.Query{
			Collection: p.collection, Limit: 5, Vector: connector.Vector{Dense: []float32{1}},
			Filters: []connector.Filter{{Field: "color", Operator: connector.Equal, Value: record.String("red")}},
		})
	}
	hits, err := search(newPipe(t, server, records))
	require.NoError(t, err)
	require.Len(t, hits, 1)

	theirs := newPipe(t, server, records)
	theirs.create(&pb.CreateCollection{VectorsConfig: pb.NewVectorsConfig(dense(1))})
	_, err = search(theirs)
	require.ErrorContains(t, err, "create a payload index")
}

func TestAnOldServerIsNamed(t *testing.T) {
	server := qdranttest.StartFake(t)
	openAt := func(version string) error {
		server.Fake.Play(func(_ context.Context, request any) (any, error) {
			if _, ok := request.(*pb.HealthCheckRequest); ok {
				return &pb.HealthCheckReply{Version: version}, nil
			}
			return nil, nil
		})
		return open(t, server.Config())
	}
	require.NoError(t, openAt("1.12.2"))
	for _, version := range []string{"1.9.7", "1.12.1"} {
		err := openAt(version)
		require.ErrorContains(t, err, "needs Qdrant 1.12.2 or later, and the server is "+version)
		require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
	}
}
