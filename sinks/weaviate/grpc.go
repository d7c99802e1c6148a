package weaviate

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"
	pb "github.com/weaviate/weaviate/grpc/generated/protocol/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
	"vecsink/sinks/internal/grpcclient"
)

type grpcBatches struct {
	client *client
	conn   *grpc.ClientConn
	calls  grpc.ClientConnInterface
	level  pb.ConsistencyLevel
}

func dialGRPC(c *client) (*grpcBatches, error) {
	var secure *tls.Config
	if c.grpcSecured {
		secure = c.tls
	}
	conn, err := grpcclient.New(c.grpcAddress, secure, &c.host.Fence)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", grpcURLKey, err)
	}
	level := pb.ConsistencyLevel(pb.ConsistencyLevel_value["CONSISTENCY_LEVEL_"+c.batchLevel()])
	return &grpcBatches{client: c, conn: conn, calls: conn, level: level}, nil
}

func (g *grpcBatches) close() error { return g.conn.Close() }

func (g *grpcBatches) authorize(ctx context.Context) (context.Context, error) {
	headers, err := g.client.credentials()
	md := metadata.MD{}
	for name, values := range headers {
		md.Set(name, values...)
	}
	return metadata.NewOutgoingContext(ctx, md), err
}

var wireBuffers = sync.Pool{New: func() any { return new(wire) }}

// An encodedCodec sends a request that is already encoded, without copying it.
type encodedCodec struct{ encoding.CodecV2 }

var sendEncoded = grpc.ForceCodecV2(encodedCodec{encoding.GetCodecV2(proto.Name)})

func (encodedCodec) Marshal(request any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(request.([]byte))}, nil
}

// Name is empty so that the content type stays plain application/grpc, which every proxy knows.
func (encodedCodec) Name() string { return "" }

func (g *grpcBatches) put(ctx context.Context, objects []*object) (map[int]string, error) {
	ctx, err := g.authorize(ctx)
	if err != nil {
		return nil, err
	}
	w := wireBuffers.Get().(*wire)
	reply := new(pb.BatchObjectsReply)
	err = g.calls.Invoke(ctx, pb.Weaviate_BatchObjects_FullMethodName, w.encodeRequest(objects, g.level), reply, sendEncoded)
	if err != nil { // gRPC may still be sending from the buffer
		return nil, g.classify(err)
	}
	wireBuffers.Put(w)
	refused := map[int]string{}
	for _, e := range reply.GetErrors() {
		if e.GetIndex() < 0 || int(e.GetIndex()) >= len(objects) {
			return nil, fmt.Errorf("an error for no object of the batch: %s", e.GetError())
		}
		refused[int(e.GetIndex())] = e.GetError()
	}
	return refused, nil
}

func (g *grpcBatches) remove(ctx context.Context, collection, tenant string, ids []string) (removal, error) {
	reply, err := g.batchDelete(ctx, shard{collection, tenant}, ids, false)
	return removal{matched: reply.GetMatches(), removed: reply.GetSuccessful(), failed: reply.GetFailed()}, err
}

// removeListed sends a batch delete, and returns the IDs that the reply does not list as deleted. If Weaviate
// refuses the call, it returns all of them.
func (g *grpcBatches) removeListed(ctx context.Context, from shard, ids []string) (left []string, err error) {
	reply, err := g.batchDelete(ctx, from, ids, true)
	if err != nil && !connector.IsFinished(err) {
		return nil, err
	}
	deleted := map[string]bool{}
	for _, o := range reply.GetObjects() {
		var id uuid.UUID
		if digits := o.GetUuid(); len(digits) <= len(id) {
			copy(id[len(id)-len(digits):], digits) // they come without leading zeros
			deleted[id.String()] = o.GetSuccessful()
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return deleted[id] }), nil
}

func (g *grpcBatches) batchDelete(ctx context.Context, from shard, ids []string, verbose bool) (*pb.BatchDeleteReply, error) {
	ctx, err := g.authorize(ctx)
	if err != nil {
		return nil, err
	}
	request := &pb.BatchDeleteRequest{
		Collection: from.collection, ConsistencyLevel: &g.level, Verbose: verbose,
		Filters: &pb.Filters{
			Operator:  pb.Filters_OPERATOR_CONTAINS_ANY,
			Target:    &pb.FilterTarget{Target: &pb.FilterTarget_Property{Property: "_id"}},
			TestValue: &pb.Filters_ValueTextArray{ValueTextArray: &pb.TextArray{Values: ids}},
		},
	}
	if from.tenant != "" {
		request.Tenant = &from.tenant
	}
	reply, err := pb.NewWeaviateClient(g.calls).BatchDelete(ctx, request)
	if err != nil {
		return nil, g.classify(err)
	}
	return reply, nil
}

// hasReason reports whether the status has a google.rpc.ErrorInfo with that reason.
func hasReason(s *status.Status, reason string) bool {
	return slices.ContainsFunc(s.Details(), func(detail any) bool {
		info, ok := detail.(*errdetails.ErrorInfo)
		return ok && info.GetReason() == reason
	})
}

func (g *grpcBatches) classify(err error) error {
	s := status.Convert(err)
	err = fmt.Errorf("gRPC at %s: %s: %s", g.client.grpcAddress, s.Code(), s.Message())
	switch code := s.Code(); {
	case code == codes.DeadlineExceeded:
		return fmt.Errorf("no answer over gRPC from %s: %w", g.client.grpcAddress, context.DeadlineExceeded)
	case code == codes.Unauthenticated || code == codes.PermissionDenied || strings.HasPrefix(s.Message(), "extract auth:"):
		return deniedError(err)
	case hasReason(s, usageLimitCode):
		return usageLimitError(err)
	case code == codes.ResourceExhausted && strings.Contains(s.Message(), "larger than max"):
		return fmt.Errorf("%w: %w", errTooLarge, err)
	case strings.Contains(s.Message(), "tls: failed to verify certificate"):
		return webclient.Untrusted(err, trustKey)
	case code == codes.Unknown, code == codes.Unavailable && strings.Contains(s.Message(), "Error while dialing"):
		return connector.Finished(err) // Unknown is the code of every error that Weaviate's own handlers return
	default:
		return err
	}
}
