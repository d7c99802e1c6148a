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

// A collection is what was read of one at some time. It never changes.
type collection struct {
	name    string
	dense   map[string]*pb.VectorParams // multi-vectors too; "" is the unnamed one
	sparse  map[string]*pb.SparseVectorParams
	indexes map[string]*pb.PayloadSchemaInfo
	limits  *pb.StrictModeConfig // nil without strict mode
	read    time.Time
	planned bool // by a dry run
}

// describe asks Qdrant, and returns nil for a missing collection. The name may be an alias.
func (s *sink) describe(ctx context.Context, name string) (*collection, error) {
	if err := checkCollection(name); err != nil {
		return nil, connector.BadRecord.Mark(err)
	}
	reply, err := s.collectionsAPI().Get(ctx, &pb.GetCollectionInfoRequest{CollectionName: name})
	if hasCode(err, codes.NotFound) {
		// A part of a collection that is not found has the same code.
		exists, checkErr := s.collectionsAPI().CollectionExists(ctx, &pb.CollectionExistsRequest{CollectionName: name})
		if checkErr == nil && !exists.GetResult().GetExists() {
			return nil, nil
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
		name: name, dense: params.GetVectorsConfig().GetParamsMap().GetMap(), sparse: params.GetSparseVectorsConfig().GetMap(),
		indexes: reply.GetResult().GetPayloadSchema(), read: time.Now(),
	}
	if only := params.GetVectorsConfig().GetParams(); only != nil {
		c.dense = map[string]*pb.VectorParams{"": only}
	}
	if config.GetStrictModeConfig().GetEnabled() {
		c.limits = config.GetStrictModeConfig()
	}
	return c, nil
}

func (s *sink) remembered(name string) *collection {
	known, _ := s.known.Load(name)
	c, _ := known.(*collection)
	return c
}

// collection returns what is remembered, or else what Qdrant says.
func (s *sink) collection(ctx context.Context, name string) (*collection, error) {
	if c := s.remembered(name); c != nil {
		return c, nil
	}
	return s.reread(ctx, name)
}

// reread fails the task if the collection was there before. A new one would look whole, and
// lack what the old one held.
func (s *sink) reread(ctx context.Context, name string) (*collection, error) {
	before := s.remembered(name)
	if before != nil && before.planned {
		return before, nil
	}
	c, err := s.describe(ctx, name)
	if c != nil {
		s.known.Store(c.name, c)
	} else if err == nil && before != nil {
		err = connector.Settled(connector.Vanished("the collection "+name, ""))
	}
	return c, err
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

// spaceOf returns the name of the collection's vector that a document's goes into.
func (c *collection) spaceOf(name string) (space string, exists bool) {
	if _, sparse := c.sparse[name]; sparse || c.dense[name] != nil {
		return name, true
	}
	if name == "" && len(c.dense) == 1 {
		return slices.Collect(maps.Keys(c.dense))[0], true
	}
	if name == "default" && c.dense[""] != nil {
		return "", true
	}
	return name, false
}

// A lackError says that the collection has no vector of a name.
type lackError struct {
	in   *collection
	name string
}

func (e *lackError) Error() string {
	var names []string
	for _, column := range e.in.vectors() {
		names = append(names, column.Name)
	}
	return fmt.Sprintf("the collection %s lacks %s (it has: %s)", e.in.name, describeVector(e.name), strings.Join(names, ", "))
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
		v.Name, exists = c.spaceOf(v.Name)
		if !exists {
			return nil, &lackError{c, v.Name}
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
	if params.GetDatatype() == pb.Datatype_Uint8 { // Qdrant would cut the others off without a word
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
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(c.dense)), slices.Sorted(maps.Keys(c.sparse))) {
		column := connector.Column{Name: name, Type: kindOf(c.dense[name])}
		if name == "" {
			column.Name = "(unnamed)"
		}
		columns = append(columns, column)
	}
	return columns
}
