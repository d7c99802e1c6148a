package qdranttest

import (
	"cmp"
	"context"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Query finds the points nearest to a dense vector, by looking at all of them.
func (s pointsService) Query(_ context.Context, request *pb.QueryPoints) (*pb.QueryResponse, error) {
	c, err := s.find(request.GetCollectionName())
	if err != nil {
		return nil, err
	}
	params, query := c.dense[request.GetUsing()], request.GetQuery().GetNearest().GetDense().GetData()
	if params == nil {
		return nil, invalid("Wrong input: Not existing vector name error: %s", request.GetUsing())
	}
	if query == nil || params.GetDistance() == pb.Distance_Manhattan {
		return nil, status.Error(codes.Unimplemented, "the fake searches by dense vectors, and not by Manhattan distance")
	}
	if err := normalize(query, params); err != nil {
		return nil, err
	}
	if err := c.checkIndexed(request.GetFilter()); err != nil {
		return nil, err
	}
	var hits []*pb.ScoredPoint
	for _, p := range c.points {
		stored := p.vectors[request.GetUsing()].GetDense().GetData()
		if stored == nil || !passes(p.payload, request.GetFilter()) {
			continue
		}
		score := dot(query, stored)
		if params.GetDistance() == pb.Distance_Euclid {
			score = math.Sqrt(dot(query, query) - 2*score + dot(stored, stored))
		}
		hits = append(hits, &pb.ScoredPoint{Id: p.id, Payload: p.retrieve(request.GetWithPayload(), nil).GetPayload(), Score: float32(score)})
	}
	slices.SortFunc(hits, func(a, b *pb.ScoredPoint) int { return cmp.Compare(a.GetScore(), b.GetScore()) })
	if params.GetDistance() != pb.Distance_Euclid {
		slices.Reverse(hits)
	}
	return &pb.QueryResponse{Result: hits[:min(len(hits), int(cmp.Or(request.GetLimit(), 10)))]}, nil
}

// checkIndexed refuses a filter by a field without an index, if strict mode says so.
func (c *collection) checkIndexed(filter *pb.Filter) error {
	if !c.limits.GetEnabled() || c.limits.UnindexedFilteringRetrieve == nil || c.limits.GetUnindexedFilteringRetrieve() {
		return nil
	}
	for _, condition := range slices.Concat(filter.GetMust(), filter.GetShould()) {
		if key := condition.GetField().GetKey(); key != "" && c.schema[key] == nil {
			return invalid("Bad request: Index required but not found for %q of one of the following types: [keyword].", key)
		}
		if err := c.checkIndexed(condition.GetFilter()); err != nil {
			return err
		}
	}
	return nil
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func passes(payload map[string]*pb.Value, filter *pb.Filter) bool {
	holds := func(c *pb.Condition) bool {
		if c.GetFilter() != nil {
			return passes(payload, c.GetFilter())
		}
		return slices.ContainsFunc(valuesAt(payload, c.GetField().GetKey()), func(v *pb.Value) bool { return meets(plainValue(v), c.GetField()) })
	}
	return !slices.ContainsFunc(filter.GetMust(), func(c *pb.Condition) bool { return !holds(c) }) &&
		(len(filter.GetShould()) == 0 || slices.ContainsFunc(filter.GetShould(), holds))
}

var (
	pathKey   = regexp.MustCompile(`"[^"\\]*"|[\pL\pN_-]+`)
	wholePath = regexp.MustCompile(`^(` + pathKey.String() + `)(\.(` + pathKey.String() + `))*$`)
)

// valuesAt returns the value that a path leads to, or a list's items.
func valuesAt(payload map[string]*pb.Value, path string) []*pb.Value {
	if !wholePath.MatchString(path) {
		return nil
	}
	var v *pb.Value
	for _, key := range pathKey.FindAllString(path, -1) {
		v = payload[strings.Trim(key, `"`)]
		payload = v.GetStructValue().GetFields()
	}
	return append([]*pb.Value{v}, v.GetListValue().GetValues()...)
}

func meets(v any, c *pb.FieldCondition) bool {
	switch match := c.GetMatch().GetMatchValue().(type) {
	case *pb.Match_Keyword:
		return v == match.Keyword
	case *pb.Match_Integer:
		return v == match.Integer
	case *pb.Match_Boolean:
		return v == match.Boolean
	}
	if n, ok := v.(int64); ok {
		v = float64(n)
	}
	switch v := v.(type) {
	case float64:
		r := c.GetRange()
		return r != nil && (r.Lt == nil || v < r.GetLt()) && (r.Lte == nil || v <= r.GetLte()) && (r.Gt == nil || v > r.GetGt()) && (r.Gte == nil || v >= r.GetGte())
	case string:
		r := c.GetDatetimeRange()
		at, err := time.Parse(time.RFC3339, v)
		return r != nil && err == nil && (r.GetLt() == nil || at.Before(r.GetLt().AsTime())) && (r.GetLte() == nil || !at.After(r.GetLte().AsTime())) &&
			(r.GetGt() == nil || at.After(r.GetGt().AsTime())) && (r.GetGte() == nil || !at.Before(r.GetGte().AsTime()))
	default:
		return false
	}
}

func (s pointsService) CreateFieldIndex(_ context.Context, request *pb.CreateFieldIndexCollection) (*pb.PointsOperationResponse, error) {
	c, err := s.find(request.GetCollectionName())
	if err != nil {
		return nil, err
	}
	kind := pb.PayloadSchemaType_value[strings.TrimPrefix(request.GetFieldType().String(), "FieldType")]
	schema := map[string]*pb.PayloadSchemaInfo{request.GetFieldName(): {DataType: pb.PayloadSchemaType(kind)}}
	maps.Copy(schema, c.schema)
	c.schema = schema
	return outcome(request.GetWait(), nil)
}
