package qdranttest

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// A Fake keeps points in memory, and answers the calls that vecsink makes as Qdrant 1.19 does.
type Fake struct {
	// Before118 makes it lack the call that adds a vector to a collection.
	Before118 atomic.Bool
	// StrictDefaults are what a new collection's strict mode starts from, as on Qdrant Cloud.
	StrictDefaults atomic.Pointer[pb.StrictModeConfig]

	apiKey string
	script atomic.Pointer[Script]

	mu          sync.Mutex
	collections map[string]*collection
}

// A Script sees each request first. It answers in the server's place unless it returns nil twice.
type Script func(ctx context.Context, request any) (reply any, err error)

// Play sets the script, or ends it for nil.
func (s *Fake) Play(script Script) { s.script.Store(&script) }

type collection struct {
	dense  map[string]*pb.VectorParams
	sparse map[string]*pb.SparseVectorParams
	limits *pb.StrictModeConfig
	schema map[string]*pb.PayloadSchemaInfo // replaced, never changed
	points map[pointID]point
}

func (s *Fake) server(options []grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append([]grpc.ServerOption{
		grpc.MaxRecvMsgSize(math.MaxInt32), grpc.UnaryInterceptor(s.intercept), grpc.UnknownServiceHandler(s.createVectorName),
	}, options...)...)
	pb.RegisterCollectionsServer(server, collectionsService{Fake: s})
	pb.RegisterQdrantServer(server, healthService{})
	pb.RegisterPointsServer(server, pointsService{Fake: s})
	return server
}

func (s *Fake) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if !slices.Contains(metadata.ValueFromIncomingContext(ctx, "api-key"), s.apiKey) {
		return nil, status.Error(codes.Unauthenticated, "Invalid API key or JWT")
	}
	if script := s.script.Load(); script != nil && *script != nil {
		if reply, err := (*script)(ctx, request); reply != nil || err != nil {
			return reply, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return handle(ctx, request)
}

func (s *Fake) find(name string) (*collection, error) {
	if c := s.collections[name]; c != nil {
		return c, nil
	}
	return nil, status.Errorf(codes.NotFound, "Not found: Collection `%s` doesn't exist!", name)
}

type healthService struct{ pb.UnimplementedQdrantServer }

func (healthService) HealthCheck(context.Context, *pb.HealthCheckRequest) (*pb.HealthCheckReply, error) {
	return &pb.HealthCheckReply{Title: "qdrant - vector search engine", Version: "1.19.0"}, nil
}

type collectionsService struct {
	pb.UnimplementedCollectionsServer
	*Fake
}

func (s collectionsService) List(context.Context, *pb.ListCollectionsRequest) (*pb.ListCollectionsResponse, error) {
	reply := new(pb.ListCollectionsResponse)
	for name := range s.collections {
		reply.Collections = append(reply.Collections, &pb.CollectionDescription{Name: name})
	}
	return reply, nil
}

func (s collectionsService) CollectionExists(_ context.Context, request *pb.CollectionExistsRequest) (*pb.CollectionExistsResponse, error) {
	return &pb.CollectionExistsResponse{Result: &pb.CollectionExists{Exists: s.collections[request.GetCollectionName()] != nil}}, nil
}

func (s collectionsService) Get(_ context.Context, request *pb.GetCollectionInfoRequest) (*pb.GetCollectionInfoResponse, error) {
	c, err := s.find(request.GetCollectionName())
	if err != nil {
		return nil, err
	}
	params := &pb.CollectionParams{VectorsConfig: pb.NewVectorsConfigMap(maps.Clone(c.dense)), SparseVectorsConfig: pb.NewSparseVectorsConfig(maps.Clone(c.sparse))}
	if only := c.dense[""]; only != nil && len(c.dense) == 1 {
		params.VectorsConfig = pb.NewVectorsConfig(only)
	}
	return &pb.GetCollectionInfoResponse{Result: &pb.CollectionInfo{
		Status: pb.CollectionStatus_Green, PayloadSchema: c.schema, PointsCount: new(uint64(len(c.points))), Config: &pb.CollectionConfig{Params: params, StrictModeConfig: c.limits},
	}}, nil
}

func (s collectionsService) Create(_ context.Context, request *pb.CreateCollection) (*pb.CollectionOperationResponse, error) {
	name := request.GetCollectionName()
	if s.collections[name] != nil {
		return nil, status.Errorf(codes.AlreadyExists, "Wrong input: Collection `%s` already exists!", name)
	}
	c := &collection{dense: map[string]*pb.VectorParams{}, sparse: map[string]*pb.SparseVectorParams{}, limits: new(pb.StrictModeConfig), points: map[pointID]point{}}
	proto.Merge(c.limits, s.StrictDefaults.Load())
	proto.Merge(c.limits, request.GetStrictModeConfig())
	maps.Copy(c.dense, request.GetVectorsConfig().GetParamsMap().GetMap())
	maps.Copy(c.sparse, request.GetSparseVectorsConfig().GetMap())
	if only := request.GetVectorsConfig().GetParams(); only != nil {
		c.dense[""] = only
	}
	s.collections[name] = c
	return &pb.CollectionOperationResponse{Result: true}, nil
}

func (s collectionsService) Delete(_ context.Context, request *pb.DeleteCollection) (*pb.CollectionOperationResponse, error) {
	existed := s.collections[request.GetCollectionName()] != nil
	delete(s.collections, request.GetCollectionName())
	return &pb.CollectionOperationResponse{Result: existed}, nil
}

// createVectorName reads its request by field number, as the generated types are older than the call.
func (s *Fake) createVectorName(_ any, stream grpc.ServerStream) error {
	if method, _ := grpc.MethodFromServerStream(stream); method != "/qdrant.Points/CreateVectorName" || s.Before118.Load() {
		return status.Error(codes.Unimplemented, "")
	}
	request := new(emptypb.Empty)
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	const collectionName, vectorName, denseConfig, multivectorConfig = 1, 3, 4, 3
	fields := bytesFields(request.ProtoReflect().GetUnknown())
	reply, err := s.intercept(stream.Context(), request, nil, func(context.Context, any) (any, error) {
		c, err := s.find(string(fields[collectionName]))
		if err != nil {
			return nil, err
		}
		name := string(fields[vectorName])
		if config, dense := fields[denseConfig]; !dense {
			c.sparse[name] = new(pb.SparseVectorParams)
		} else if c.dense[name] == nil {
			params := new(pb.VectorParams) // whose size and distance have the same numbers
			err = proto.Unmarshal(config, params)
			c.dense[name] = &pb.VectorParams{Size: params.GetSize(), Distance: params.GetDistance()}
			if _, multi := bytesFields(config)[multivectorConfig]; multi {
				c.dense[name].MultivectorConfig = new(pb.MultiVectorConfig)
			}
		}
		return outcome(true, err)
	})
	if err != nil {
		return err
	}
	return stream.SendMsg(reply)
}

func bytesFields(message []byte) map[protowire.Number][]byte {
	fields := map[protowire.Number][]byte{}
	for {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return fields
		}
		if kind == protowire.BytesType {
			fields[number], _ = protowire.ConsumeBytes(message[protowire.SizeTag(number):])
		}
		message = message[length:]
	}
}
