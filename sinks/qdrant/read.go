package qdrant

import (
	"context"
	"fmt"
	"maps"
	"slices"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"

	"vecsink/connector"
)

// pageSize is how many points one call reads.
const pageSize = 256

func (*sink) Property(_, field string) string { return field }

func (s *sink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	byCollection := map[string][]int{}
	for i, doc := range docs {
		byCollection[doc.Collection] = append(byCollection[doc.Collection], i)
	}
	objects := make([]*connector.Object, len(docs))
	for name, indexes := range byCollection {
		for page := range slices.Chunk(indexes, pageSize) {
			ids := make([]*pb.PointId, len(page))
			for i, at := range page {
				var err error
				ids[i], err = pointID(docs[at])
				if err != nil {
					return nil, connector.BadRecord.Mark(err)
				}
			}
			found, err := s.get(ctx, name, ids)
			if err != nil {
				return nil, fmt.Errorf("reading from %s: %w", name, err)
			}
			for i, at := range page {
				objects[at] = found[idText(ids[i])]
			}
		}
	}
	return objects, nil
}

// get returns the objects by ID. If they are too many for one reply or for the rate limit, it asks for fewer.
func (s *sink) get(ctx context.Context, name string, ids []*pb.PointId) (map[string]*connector.Object, error) {
	found := make(map[string]*connector.Object, len(ids))
	for size := len(ids); len(ids) > 0; size = min(size, len(ids)) {
		request := &pb.GetPoints{CollectionName: name, Ids: ids[:size], WithPayload: pb.NewWithPayload(true), WithVectors: pb.NewWithVectors(true)}
		reply, err := waitOutRateLimit(ctx, func() (*pb.GetResponse, error) { return s.pointsAPI().Get(ctx, request) })
		if err != nil && size > 1 && (tooLarge.MatchString(err.Error()) || isOverRateLimit(err)) {
			size /= 2
			continue
		} else if err != nil {
			return nil, s.unlessMissing(ctx, name, err)
		}
		for _, point := range reply.GetResult() {
			object := objectOf(name, point)
			found[object.ID] = &object
		}
		ids = ids[size:]
	}
	return found, nil
}

// unlessMissing returns nil if a read failed because there is no such collection.
func (s *sink) unlessMissing(ctx context.Context, name string, cause error) error {
	if hasCode(cause, codes.NotFound) {
		if c, err := s.Describe(ctx, name); err != nil || !c.exists {
			return err
		}
	}
	return cause
}

func (s *sink) Scan(ctx context.Context, name, tenant string, visit func([]connector.Object) error) error {
	if tenant != "" {
		return connector.BadRecord.Mark(s.CheckTenants())
	}
	c, err := s.Describe(ctx, name)
	if err != nil || !c.exists {
		return err
	}
	size := uint32(within(pageSize, c.limits.GetMaxQueryLimit()))
	for from := (*pb.PointId)(nil); ; {
		request := &pb.ScrollPoints{CollectionName: name, Offset: from, Limit: &size, WithPayload: pb.NewWithPayload(true), WithVectors: pb.NewWithVectors(true)}
		reply, err := waitOutRateLimit(ctx, func() (*pb.ScrollResponse, error) { return s.pointsAPI().Scroll(ctx, request) })
		if err != nil && size > 1 && tooLarge.MatchString(err.Error()) {
			size /= 2
			continue
		} else if err != nil {
			return fmt.Errorf("listing %s: %w", name, err)
		}
		page := make([]connector.Object, len(reply.GetResult()))
		for i, point := range reply.GetResult() {
			page[i] = objectOf(name, point)
		}
		if err := visit(page); err != nil || reply.GetNextPageOffset() == nil {
			return err
		}
		from = reply.GetNextPageOffset()
	}
}

func objectOf(collection string, point *pb.RetrievedPoint) connector.Object {
	vectors := point.GetVectors().GetVectors().GetVectors()
	if only := point.GetVectors().GetVector(); only != nil {
		vectors = map[string]*pb.VectorOutput{"": only}
	}
	object := connector.Object{Collection: collection, ID: idText(point.GetId()), Fields: decodeFields(point.GetPayload())}
	for _, name := range slices.Sorted(maps.Keys(vectors)) {
		// These getters also read the flat form in which older servers answer.
		v := vectors[name]
		object.Vectors = append(object.Vectors, decodeVector(name, v.GetDenseVector(), v.GetMultiVector(), v.GetSparseVector()))
	}
	return object
}

func decodeVector(name string, dense *pb.DenseVector, multi *pb.MultiDenseVector, sparse *pb.SparseVector) connector.Vector {
	v := connector.Vector{Name: name}
	switch {
	case sparse != nil:
		v.Sparse = &connector.SparseVector{Indices: sparse.GetIndices(), Values: sparse.GetValues()}
	case multi != nil:
		for _, row := range multi.GetVectors() {
			v.Multi = append(v.Multi, row.GetData())
		}
	default:
		v.Dense = dense.GetData()
	}
	return v
}

func (*sink) Preview(_ context.Context, doc *connector.Document) ([]connector.Object, error) {
	if doc.Delete {
		return nil, nil
	}
	point := doc.Prepared.(*pb.PointStruct)
	vectors := point.GetVectors().GetVectors().GetVectors()
	if only := point.GetVectors().GetVector(); only != nil {
		vectors = map[string]*pb.Vector{"": only}
	}
	object := connector.Object{Collection: doc.Collection, ID: idText(point.GetId()), Fields: decodeFields(point.GetPayload())}
	for _, name := range slices.Sorted(maps.Keys(vectors)) {
		v := vectors[name]
		object.Vectors = append(object.Vectors, decodeVector(name, v.GetDense(), v.GetMultiDense(), v.GetSparse()))
	}
	return []connector.Object{object}, nil
}

// Layout lists the payload as one column, as it has no schema.
func (s *sink) Layout(ctx context.Context, name string) ([]connector.Column, error) {
	c, err := s.schemas.Refresh(ctx, name)
	if err != nil || !c.exists {
		return nil, err
	}
	return append([]connector.Column{{Name: "(payload)", Type: "JSON"}}, c.vectors()...), nil
}
