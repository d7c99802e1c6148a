package qdranttest

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"
	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type pointsService struct {
	pb.UnimplementedPointsServer
	*Fake
}

type pointID struct {
	isUUID bool
	num    uint64
	uuid   uuid.UUID
}

// A point never changes once it is stored.
type point struct {
	id      *pb.PointId
	payload map[string]*pb.Value
	vectors map[string]*pb.VectorOutput
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func parseID(id *pb.PointId) (pointID, error) {
	if _, isNum := id.GetPointIdOptions().(*pb.PointId_Num); isNum {
		return pointID{num: id.GetNum()}, nil
	}
	parsed, err := uuid.Parse(id.GetUuid())
	if err != nil {
		return pointID{}, invalid("Unable to parse UUID: %s", id.GetUuid())
	}
	return pointID{isUUID: true, uuid: parsed}, nil
}

// compareIDs puts numbers first, as their UUIDs are zero.
func compareIDs(a, b pointID) int {
	return cmp.Or(bytes.Compare(a.uuid[:], b.uuid[:]), cmp.Compare(a.num, b.num))
}

// outcome hides an error that was found while applying from a caller that did not wait.
func outcome(waited bool, err error) (*pb.PointsOperationResponse, error) {
	switch {
	case !waited:
		return &pb.PointsOperationResponse{Result: &pb.UpdateResult{Status: pb.UpdateStatus_Acknowledged}}, nil
	case err != nil:
		return nil, err
	default:
		return &pb.PointsOperationResponse{Result: &pb.UpdateResult{Status: pb.UpdateStatus_Completed}}, nil
	}
}

func (c *collection) checkLimit(name string, value, limit uint64) error {
	if c.limits.GetEnabled() && limit > 0 && value > limit {
		return invalid("Bad request: Limit exceeded %d > %d for %q. Help: Reduce the %[3]q parameter to or below %[2]d.", value, limit, name)
	}
	return nil
}

// Upsert keeps the points before one that does not fit.
func (s pointsService) Upsert(_ context.Context, request *pb.UpsertPoints) (*pb.PointsOperationResponse, error) {
	c, err := s.find(request.GetCollectionName())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(
		c.checkLimit("upsert limit", uint64(len(request.GetPoints())), c.limits.GetUpsertMaxBatchsize()),
		c.checkLimit("timeout", request.GetTimeout(), uint64(c.limits.GetMaxTimeout())),
	); err != nil {
		return nil, err
	}
	if most := c.limits.GetMaxPointsCount(); c.limits.GetEnabled() && most > 0 && uint64(len(c.points)) >= most {
		return nil, invalid("Bad request: Max points count limit of %d reached!", most)
	}
	for _, p := range request.GetPoints() {
		id, err := parseID(p.GetId())
		if err != nil {
			return nil, err
		}
		if p.GetVectors() == nil {
			return nil, invalid("Expected some vectors")
		}
		vectors, err := c.convert(p.GetVectors())
		if err != nil {
			return outcome(request.GetWait(), err)
		}
		c.points[id] = point{p.GetId(), p.GetPayload(), vectors}
	}
	return outcome(request.GetWait(), nil)
}

func (c *collection) convert(vectors *pb.Vectors) (map[string]*pb.VectorOutput, error) {
	named := vectors.GetVectors().GetVectors()
	if only := vectors.GetVector(); only != nil {
		named = map[string]*pb.Vector{"": only}
	}
	stored := make(map[string]*pb.VectorOutput, len(named))
	for name, v := range named {
		params, sparse := c.dense[name], c.sparse[name] != nil
		rows := v.GetMultiDense().GetVectors()
		switch {
		case params == nil && !sparse:
			return nil, invalid("Wrong input: Not existing vector name error: %s", name)
		case sparse != (v.GetSparse() != nil):
			return nil, invalid("Wrong input: Conversion between sparse and regular vectors failed")
		case sparse:
			stored[name] = &pb.VectorOutput{Vector: &pb.VectorOutput_Sparse{Sparse: v.GetSparse()}}
			continue
		case rows != nil && params.GetMultivectorConfig() == nil:
			return nil, invalid("Wrong input: Conversion between multi and regular vectors failed")
		case rows == nil:
			rows = []*pb.DenseVector{v.GetDense()}
		}
		for _, row := range rows {
			if err := normalize(row.GetData(), params); err != nil {
				return nil, err
			}
		}
		stored[name] = (&pb.VectorOutput{Vector: &pb.VectorOutput_Dense{Dense: rows[0]}})
		if params.GetMultivectorConfig() != nil {
			stored[name].Vector = &pb.VectorOutput_MultiDense{MultiDense: &pb.MultiDenseVector{Vectors: rows}}
		}
	}
	return stored, nil
}

// normalize checks the vector's dimensions and, under the cosine metric, scales it in place to unit length.
func normalize(vector []float32, params *pb.VectorParams) error {
	if uint64(len(vector)) != params.GetSize() {
		return invalid("Wrong input: Vector dimension error: expected dim: %d, got %d", params.GetSize(), len(vector))
	}
	if length := float32(math.Sqrt(dot(vector, vector))); params.GetDistance() == pb.Distance_Cosine && length > 0 {
		for i := range vector {
			vector[i] /= length
		}
	}
	return nil
}

func (s pointsService) Delete(_ context.Context, request *pb.DeletePoints) (*pb.PointsOperationResponse, error) {
	c, err := s.find(request.GetCollectionName())
	if err != nil {
		return nil, err
	}
	for _, given := range request.GetPoints().GetPoints().GetIds() {
		id, err := parseID(given)
		if err != nil {
			return nil, err
		}
		delete(c.points, id)
	}
	return outcome(request.GetWait(), nil)
}

func (p point) retrieve(payload *pb.WithPayloadSelector, vectors *pb.WithVectorsSelector) *pb.RetrievedPoint {
	retrieved := &pb.RetrievedPoint{Id: p.id}
	if payload.GetEnable() {
		retrieved.Payload = p.payload
	}
	if only := p.vectors[""]; vectors.GetEnable() && only != nil && len(p.vectors) == 1 {
		retrieved.Vectors = &pb.VectorsOutput{VectorsOptions: &pb.VectorsOutput_Vector{Vector: only}}
	} else if vectors.GetEnable() {
		retrieved.Vectors = &pb.VectorsOutput{VectorsOptions: &pb.VectorsOutput_Vectors{Vectors: &pb.NamedVectorsOutput{Vectors: p.vectors}}}
	}
	return retrieved
}

func (s pointsService) Get(_ context.Context, request *pb.GetPoints) (*pb.GetResponse, error) {
	c, err := s.find(request.GetCollectionName())
	if err != nil {
		return nil, err
	}
	reply := new(pb.GetResponse)
	for _, given := range request.GetIds() {
		id, err := parseID(given)
		if err != nil {
			return nil, err
		}
		if p, ok := c.points[id]; ok {
			reply.Result = append(reply.Result, p.retrieve(request.GetWithPayload(), request.GetWithVectors()))
		}
	}
	return reply, nil
}

func (s pointsService) Scroll(_ context.Context, request *pb.ScrollPoints) (*pb.ScrollResponse, error) {
	c, err := s.find(request.GetCollectionName())
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(request.GetLimit(), 10)
	if err := c.checkLimit("limit", uint64(limit), uint64(c.limits.GetMaxQueryLimit())); err != nil {
		return nil, err
	}
	ids := slices.SortedFunc(maps.Keys(c.points), compareIDs)
	from, _ := parseID(request.GetOffset()) // or the lowest
	start, _ := slices.BinarySearchFunc(ids, from, compareIDs)
	reply := new(pb.ScrollResponse)
	for _, id := range ids[start:] {
		if len(reply.GetResult()) == int(limit) {
			reply.NextPageOffset = c.points[id].id
			break
		}
		reply.Result = append(reply.Result, c.points[id].retrieve(request.GetWithPayload(), request.GetWithVectors()))
	}
	return reply, nil
}

func (s pointsService) Count(_ context.Context, request *pb.CountPoints) (*pb.CountResponse, error) {
	c, err := s.find(request.GetCollectionName())
	if err != nil {
		return nil, err
	}
	return &pb.CountResponse{Result: &pb.CountResult{Count: uint64(len(c.points))}}, nil
}
