package qdrant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"vecsink/connector"
)

// Apply implements [schema.Store].
func (s *sink) Apply(ctx context.Context, current, wanted *collection) error {
	ctx, cancel := context.WithTimeout(ctx, schemaTimeout)
	defer cancel()
	if !current.exists {
		return s.create(ctx, wanted)
	}
	for _, name := range slices.Concat(wanted.names, slices.Sorted(maps.Keys(wanted.sparse))) {
		if _, sparse := current.sparse[name]; sparse || current.dense[name] != nil {
			continue
		}
		if err := s.addVector(ctx, wanted, name); err != nil {
			return err
		}
	}
	return nil
}

// extend returns c with the vectors that it lacks. It fails if they would not fit even then.
func (s *sink) extend(c *collection, vectors []connector.Vector) (*collection, error) {
	wanted := &collection{name: c.name, exists: true, dense: map[string]*pb.VectorParams{}, sparse: map[string]*pb.SparseVectorParams{}, limits: c.limits}
	maps.Copy(wanted.dense, c.dense)
	maps.Copy(wanted.sparse, c.sparse)
	const maxDimensions, maxName = 65536, 200
	for _, v := range vectors {
		// An unnamed vector is not added beside named ones, as it is probably meant for one of them.
		if _, exists := c.vectorFor(v.Name); exists || v.Name == "" && len(c.dense) > 0 {
			continue
		}
		if err := checkName("vector", v.Name, maxName); err != nil {
			return nil, err
		}
		name := strings.Clone(v.Name)
		switch {
		case v.Sparse != nil && name == "":
			return nil, errors.New("a sparse vector needs a name")
		case v.Sparse != nil:
			wanted.sparse[name] = new(pb.SparseVectorParams)
		case v.Dimensions() > maxDimensions:
			return nil, fmt.Errorf("%s has %d dimensions; Qdrant takes at most %d", describeVector(name), v.Dimensions(), maxDimensions)
		default:
			wanted.dense[name] = &pb.VectorParams{Size: uint64(v.Dimensions()), Distance: s.distance}
			if v.Multi != nil {
				wanted.dense[name].MultivectorConfig = &pb.MultiVectorConfig{Comparator: pb.MultiVectorComparator_MaxSim}
			}
		}
	}
	wanted.names = slices.Sorted(maps.Keys(wanted.dense))
	_, err := wanted.fit(vectors)
	return wanted, err
}

func (s *sink) create(ctx context.Context, c *collection) error {
	request := &pb.CreateCollection{CollectionName: c.name, VectorsConfig: pb.NewVectorsConfigMap(c.dense), Timeout: c.timeout(ctx)}
	// This overrides one of the server's defaults. Qdrant Cloud would otherwise refuse a search that filters by a
	// field without an index.
	request.StrictModeConfig = &pb.StrictModeConfig{UnindexedFilteringRetrieve: new(true)}
	if only := c.dense[""]; only != nil && len(c.dense) == 1 {
		request.VectorsConfig = pb.NewVectorsConfig(only)
	}
	if len(c.sparse) > 0 {
		request.SparseVectorsConfig = pb.NewSparseVectorsConfig(c.sparse)
	}
	_, err := s.collectionsAPI().Create(ctx, request)
	if err == nil {
		s.host.Log.Info("created a collection", "collection", c.name, "vectors", c.vectors())
	}
	if err == nil || alreadyExists(err) {
		return nil
	}
	return schemaError(fmt.Errorf("creating the collection %s: %w", c.name, err))
}

// alreadyExists reports whether another task has made the change first.
func alreadyExists(err error) bool {
	return hasCode(err, codes.AlreadyExists) || hasCode(err, codes.InvalidArgument) && strings.Contains(err.Error(), "already exists")
}

// schemaError makes a refused schema change fatal. Otherwise it would be blamed on one record after another.
func schemaError(err error) error {
	if hasCode(err, codes.InvalidArgument) {
		return connector.Fatal.Mark(err)
	}
	return err
}

func (s *sink) addVector(ctx context.Context, c *collection, name string) error {
	err := s.conn.Invoke(ctx, "/qdrant.Points/CreateVectorName", createVectorName(c, name), new(pb.PointsOperationResponse))
	switch {
	case err == nil:
		s.host.Log.Info("added a vector", "collection", c.name, "vector", name)
		return nil
	case alreadyExists(err):
		return nil
	case hasCode(err, codes.Unimplemented):
		return connector.Fatal.Mark(fmt.Errorf("the collection %s lacks %s, and Qdrant adds vectors only from version 1.18 on; "+
			"create the collection with it, or set %s=false to make such records bad records", c.name, describeVector(name), connector.AutoEvolve.Name))
	default:
		return schemaError(fmt.Errorf("adding %s to %s: %w", describeVector(name), c.name, err))
	}
}

// createVectorName returns a CreateVectorNameRequest, which is newer than the generated types.
func createVectorName(c *collection, name string) *emptypb.Empty {
	const (
		requestCollection, requestWait, requestName, requestDense, requestSparse = 1, 2, 3, 4, 5
		denseSize, denseDistance, denseMulti                                     = 1, 2, 3
	)
	withBytes := func(b []byte, field protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), value)
	}
	withNumber := func(b []byte, field protowire.Number, value uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), value)
	}
	fields := withBytes(withNumber(withBytes(nil, requestCollection, []byte(c.name)), requestWait, 1), requestName, []byte(name))
	if params := c.dense[name]; params == nil {
		fields = withBytes(fields, requestSparse, nil)
	} else {
		dense := withNumber(withNumber(nil, denseSize, params.GetSize()), denseDistance, uint64(params.GetDistance()))
		if params.GetMultivectorConfig() != nil {
			dense = withBytes(dense, denseMulti, nil) // MaxSim is the zero value
		}
		fields = withBytes(fields, requestDense, dense)
	}
	request := new(emptypb.Empty)
	request.ProtoReflect().SetUnknown(fields)
	return request
}
