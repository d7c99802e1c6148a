package qdrant

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"

	"vecsink/connector"
)

// A collection is the schema of a collection at one moment. It never changes once it is in use.
type collection struct {
	name    string
	exists  bool
	dense   map[string]*pb.VectorParams // multi-vectors too; "" is the unnamed one
	names   []string                    // the keys of dense, sorted
	sparse  map[string]*pb.SparseVectorParams
	indexes map[string]*pb.PayloadSchemaInfo
	limits  *pb.StrictModeConfig // nil without strict mode
}

func (c *collection) Name() string { return c.name }

func (c *collection) Exists() bool { return c.exists }

// schemaTimeout bounds a read or a change of a collection's schema.
const schemaTimeout = 2 * time.Minute

// Describe implements [schema.Store]. The name may be an alias.
func (s *sink) Describe(ctx context.Context, name string) (*collection, error) {
	if err := checkCollection(name); err != nil {
		return nil, connector.BadRecord.Mark(err)
	}
	ctx, cancel := context.WithTimeout(ctx, schemaTimeout)
	defer cancel()
	reply, err := s.collectionsAPI().Get(ctx, &pb.GetCollectionInfoRequest{CollectionName: name})
	if hasCode(err, codes.NotFound) {
		// A missing shard gives the same code.
		exists, checkErr := s.collectionsAPI().CollectionExists(ctx, &pb.CollectionExistsRequest{CollectionName: name})
		if checkErr == nil && !exists.GetResult().GetExists() {
			return &collection{name: name}, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the collection %s: %w", name, err)
	}
	config := reply.GetResult().GetConfig()
	params := config.GetParams()
	if params.GetShardingMethod() == pb.ShardingMethod_Custom {
		return nil, connector.Fatal.Mark(fmt.Errorf("the collection %s has custom sharding, and vecsink sends no shard keys; write to one with automatic sharding", name))
	}
	c := &collection{
		name: name, exists: true, dense: params.GetVectorsConfig().GetParamsMap().GetMap(), sparse: params.GetSparseVectorsConfig().GetMap(),
		indexes: reply.GetResult().GetPayloadSchema(),
	}
	if only := params.GetVectorsConfig().GetParams(); only != nil {
		c.dense = map[string]*pb.VectorParams{"": only}
	}
	c.names = slices.Sorted(maps.Keys(c.dense))
	if config.GetStrictModeConfig().GetEnabled() {
		c.limits = config.GetStrictModeConfig()
	}
	return c, nil
}

// timeout returns the seconds that are left of ctx, within what strict mode allows.
func (c *collection) timeout(ctx context.Context) *uint64 {
	deadline, ok := ctx.Deadline()
	if !ok {
		return nil
	}
	return new(uint64(within(int(max(1, time.Until(deadline)/time.Second)), c.limits.GetMaxTimeout())))
}

// within returns n, or a limit of strict mode that is set and lower.
func within[T uint32 | uint64](n int, limit T) int {
	if limit > 0 && uint64(limit) < uint64(n) {
		return int(limit)
	}
	return n
}

// vectorFor returns the name of the collection's vector that a document's goes into.
func (c *collection) vectorFor(name string) (_ string, exists bool) {
	if _, sparse := c.sparse[name]; sparse {
		return name, true
	}
	if i := connector.FindVector(c.names, name, ""); i >= 0 {
		return c.names[i], true
	}
	return name, false
}

// A missingVector is the error for a vector that the collection lacks.
type missingVector struct{ error }

func (c *collection) lacks(vector string) error {
	var names []string
	for _, column := range c.vectors() {
		names = append(names, column.Name)
	}
	return missingVector{fmt.Errorf("the collection %s lacks %s (it has: %s)", c.name, describeVector(vector), strings.Join(names, ", "))}
}

func describeVector(name string) string {
	if name == "" {
		return "the unnamed vector"
	}
	return fmt.Sprintf("the vector %q", name)
}

// fit returns the vectors under the collection's names and in its forms.
func (c *collection) fit(vectors []connector.Vector) ([]connector.Vector, error) {
	fitted := slices.Clone(vectors)
	for i := range fitted {
		v := &fitted[i]
		var exists bool
		v.Name, exists = c.vectorFor(v.Name)
		if !exists {
			return nil, c.lacks(v.Name)
		}
		if slices.ContainsFunc(fitted[:i], func(other connector.Vector) bool { return other.Name == v.Name }) {
			return nil, fmt.Errorf("two of the record's vectors would go into %s", describeVector(v.Name))
		}
		if err := c.fitVector(v); err != nil {
			return nil, err
		}
	}
	return fitted, nil
}

func (c *collection) fitVector(v *connector.Vector) error {
	params := c.dense[v.Name]
	switch multi := params.GetMultivectorConfig() != nil; {
	case params == nil && v.Sparse != nil:
		return nil
	case params == nil || v.Sparse != nil || v.Multi != nil && !multi:
		return fmt.Errorf("%s of %s is a %s, and the record's is of another kind", describeVector(v.Name), c.name, kindOf(params))
	case uint64(v.Dimensions()) != params.GetSize():
		return fmt.Errorf("%w: %s has %d dimensions, but those in %s have %d", connector.ErrDimensions, describeVector(v.Name), v.Dimensions(), c.name, params.GetSize())
	case multi && v.Multi == nil:
		v.Dense, v.Multi = nil, [][]float32{v.Dense}
	}
	if params.GetDatatype() == pb.Datatype_Uint8 { // Qdrant would cut the others off silently
		for _, f := range slices.Concat(append([][]float32{v.Dense}, v.Multi...)...) {
			if f < 0 || f > math.MaxUint8 || f != float32(uint8(f)) {
				return fmt.Errorf("%s of %s holds whole numbers from 0 to 255, and the record's has %v", describeVector(v.Name), c.name, f)
			}
		}
	}
	return nil
}

func kindOf(params *pb.VectorParams) string {
	switch {
	case params == nil:
		return "sparse vector"
	case params.GetMultivectorConfig() != nil:
		return fmt.Sprintf("multi-vector(%d, %s)", params.GetSize(), params.GetDistance())
	default:
		return fmt.Sprintf("vector(%d, %s)", params.GetSize(), params.GetDistance())
	}
}

func (c *collection) vectors() (columns []connector.Column) {
	for _, name := range slices.Concat(c.names, slices.Sorted(maps.Keys(c.sparse))) {
		column := connector.Column{Name: name, Type: kindOf(c.dense[name])}
		if name == "" {
			column.Name = "(unnamed)"
		}
		columns = append(columns, column)
	}
	return columns
}
