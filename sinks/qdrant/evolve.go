package qdrant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"vecsink/connector"
)

// ready returns the collection once it has all the vectors that it may be given.
func (s *sink) ready(ctx context.Context, name string, vectors []connector.Vector) (*collection, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	name = strings.Clone(name)

	// A run of bad records must not cost a call each.
	const trustFor = time.Second
	c := s.remembered(name)
	if c == nil || time.Since(c.read) > trustFor {
		var err error
		c, err = s.reread(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	if c == nil && !s.autoCreate {
		return nil, connector.Fatal.Mark(fmt.Errorf("the collection %s does not exist; create it, or set %s=true", name, connector.AutoCreate.Name))
	}
	if c != nil && !s.autoEvolve {
		return c, nil
	}
	planned, added, err := s.plan(c, name, vectors)
	switch {
	case err != nil:
		return nil, connector.BadRecord.Mark(err)
	case c != nil && len(added) == 0:
		return c, nil
	case s.host.DryRun:
		s.known.Store(name, planned)
		return planned, nil
	case c == nil:
		err = s.create(ctx, planned)
	default:
		err = s.addVectors(ctx, planned, added)
	}
	if err != nil {
		return nil, err
	}
	c, err = s.reread(ctx, name)
	if c == nil && err == nil {
		err = fmt.Errorf("the collection %s was created, but is not there yet", name)
	}
	return c, err
}

// plan returns c, which may be nil, with the vectors that it lacks, and their names. It fails
// if the document would not fit even then, so that a bad record shapes no collection.
func (s *sink) plan(c *collection, name string, vectors []connector.Vector) (planned *collection, added []string, err error) {
	if c == nil {
		c = new(collection)
	}
	planned = &collection{name: name, dense: map[string]*pb.VectorParams{}, sparse: map[string]*pb.SparseVectorParams{}, limits: c.limits, planned: true}
	maps.Copy(planned.dense, c.dense)
	maps.Copy(planned.sparse, c.sparse)
	const mostDimensions, longestName = 65536, 200
	for _, v := range vectors {
		// Beside several named vectors, an unnamed one is likelier to be meant for one of them.
		if _, exists := c.spaceOf(v.Name); exists || v.Name == "" && len(c.dense) > 0 {
			continue
		}
		if err := checkName("vector", v.Name, longestName); err != nil {
			return nil, nil, err
		}
		name := strings.Clone(v.Name)
		added = append(added, name)
		switch {
		case v.Sparse != nil && name == "":
			return nil, nil, errors.New("a sparse vector needs a name")
		case v.Sparse != nil:
			planned.sparse[name] = new(pb.SparseVectorParams)
		case v.Dimensions() > mostDimensions:
			return nil, nil, fmt.Errorf("%s has %d dimensions; Qdrant takes at most %d", describeVector(name), v.Dimensions(), mostDimensions)
		default:
			planned.dense[name] = &pb.VectorParams{Size: uint64(v.Dimensions()), Distance: s.distance}
			if v.Multi != nil {
				planned.dense[name].MultivectorConfig = &pb.MultiVectorConfig{Comparator: pb.MultiVectorComparator_MaxSim}
			}
		}
	}
	_, err = planned.fit(vectors)
	return planned, added, err
}

func (s *sink) create(ctx context.Context, c *collection) error {
	request := &pb.CreateCollection{CollectionName: c.name, VectorsConfig: pb.NewVectorsConfigMap(c.dense), Timeout: c.timeout(ctx)}
	// This is laid over the server's defaults. Qdrant Cloud's refuse a search that filters by a field without an index.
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

// alreadyExists reports whether another task was first.
func alreadyExists(err error) bool {
	return hasCode(err, codes.AlreadyExists) || hasCode(err, codes.InvalidArgument) && strings.Contains(err.Error(), "already exists")
}

// schemaError keeps a refused change of a collection from being blamed on one record after another.
func schemaError(err error) error {
	if hasCode(err, codes.InvalidArgument) {
		return connector.Fatal.Mark(err)
	}
	return err
}

func (s *sink) addVectors(ctx context.Context, c *collection, names []string) error {
	for _, name := range names {
		reply := new(pb.PointsOperationResponse)
		switch err := s.conn.Invoke(ctx, "/qdrant.Points/CreateVectorName", createVectorName(c, name), reply); {
		case hasCode(err, codes.Unimplemented):
			return connector.Fatal.Mark(fmt.Errorf("the collection %s lacks %s, and Qdrant adds vectors only from version 1.18 on; "+
				"create the collection with it, or set %s=false to make such records bad records", c.name, describeVector(name), connector.AutoEvolve.Name))
		case err == nil:
			s.host.Log.Info("added a vector", "collection", c.name, "vector", name)
		case !alreadyExists(err):
			return schemaError(fmt.Errorf("adding %s to %s: %w", describeVector(name), c.name, err))
		}
	}
	return nil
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
