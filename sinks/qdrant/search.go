package qdrant

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

func (s *sink) Search(ctx context.Context, q connector.Query) ([]connector.Hit, error) {
	if q.Tenant != "" {
		return nil, connector.BadRecord.Mark(s.CheckTenants())
	}
	c, err := s.Describe(ctx, q.Collection)
	if err != nil || !c.exists {
		return nil, err
	}
	request, err := c.query(q)
	if err != nil {
		return nil, connector.BadRecord.Mark(err)
	}
	reply, err := s.pointsAPI().Query(ctx, request)
	if hasCode(err, codes.InvalidArgument) {
		if strings.Contains(err.Error(), "Index required") {
			err = fmt.Errorf("%w; create a payload index for the field, or set the collection's strict_mode_config.unindexed_filtering_retrieve to true", err)
		}
		err = connector.BadRecord.Mark(err)
	}
	if err != nil {
		return nil, fmt.Errorf("searching %s: %w", c.name, err)
	}
	sign := 1.0
	if metric := c.dense[request.GetUsing()].GetDistance(); metric == pb.Distance_Euclid || metric == pb.Distance_Manhattan {
		sign = -1
	}
	hits := make([]connector.Hit, len(reply.GetResult()))
	for i, point := range reply.GetResult() {
		hits[i].Object = connector.Object{Collection: c.name, ID: idText(point.GetId()), Fields: decodeFields(point.GetPayload())}
		hits[i].Score = sign * float64(point.GetScore())
	}
	return hits, nil
}

func (c *collection) query(q connector.Query) (*pb.QueryPoints, error) {
	if q.Vector.Dimensions() == 0 {
		return nil, errors.New("Qdrant is searched by a vector, and this connector makes none from text; give a vector, or embed the query with the connector that made the stored ones")
	}
	fitted, err := c.fit([]connector.Vector{q.Vector})
	if err != nil {
		return nil, err
	}
	v := fitted[0]
	request := &pb.QueryPoints{
		CollectionName: c.name, Using: &v.Name, Query: pb.NewQueryDense(v.Dense),
		Limit: new(uint64(within(q.Limit, c.limits.GetMaxQueryLimit()))), WithPayload: pb.NewWithPayload(true),
	}
	if v.Multi != nil {
		request.Query = pb.NewQueryMulti(v.Multi)
	} else if v.Sparse != nil {
		request.Query = pb.NewQuerySparse(v.Sparse.Indices, v.Sparse.Values)
	}
	var all []*pb.Condition
	for _, f := range q.Filters {
		conditions, err := c.conditions(f)
		if err != nil {
			return nil, record.InField(f.Field, err)
		}
		all = append(all, pb.NewFilterAsCondition(&pb.Filter{Should: conditions}))
	}
	if all != nil {
		request.Filter = &pb.Filter{Must: all}
	}
	return request, nil
}

var plainPath = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// conditions returns one condition for each type that the filter's value can be read as, since a payload has
// no schema. If the field has an index, only that index's type is used, as strict mode allows no other.
func (c *collection) conditions(f connector.Filter) ([]*pb.Condition, error) {
	if strings.ContainsAny(f.Field, `"\`) || !utf8.ValidString(f.Field) || !utf8.ValidString(f.Value.Literal()) {
		return nil, errors.New(`Qdrant filters by UTF-8 text, and by no field with " or \ in its name`)
	}
	paths := []string{`"` + strings.ReplaceAll(f.Field, ".", `"."`) + `"`}
	if plainPath.MatchString(f.Field) {
		paths[0] = f.Field
	}
	index := c.indexes[paths[0]].GetDataType()
	if strings.Contains(f.Field, ".") && index == pb.PayloadSchemaType_UnknownType {
		paths = append(paths, `"`+f.Field+`"`)
	}
	var conditions []*pb.Condition
	for _, path := range paths {
		conditions = append(conditions, compareAs(index, path, f)...)
	}
	if conditions == nil && f.Operator == connector.Equal {
		return nil, fmt.Errorf("%s cannot be compared with a field of the type %s", f.Value.Describe(), index)
	} else if conditions == nil {
		return nil, fmt.Errorf("Qdrant orders only numbers and dates, so %s can only be compared with =", f.Value.Describe())
	}
	return conditions, nil
}

func compareAs(index pb.PayloadSchemaType, path string, f connector.Filter) (conditions []*pb.Condition) {
	mayBe := func(kind pb.PayloadSchemaType) bool {
		return index == kind || index == pb.PayloadSchemaType_UnknownType || index == pb.PayloadSchemaType_Text
	}
	equal, number := f.Operator == connector.Equal, values.Numeric(f.Value)
	if equal && (mayBe(pb.PayloadSchemaType_Keyword) || mayBe(pb.PayloadSchemaType_Uuid)) {
		conditions = append(conditions, pb.NewMatchKeyword(path, f.Value.Literal()))
	}
	if b, err := values.Boolean(f.Value); equal && err == nil && mayBe(pb.PayloadSchemaType_Bool) {
		conditions = append(conditions, pb.NewMatchBool(path, b.Bool()))
	}
	n, whole := number.Whole()
	switch x := number.Float(); {
	case !number.IsFinite():
		if at, err := values.Instant(f.Value); err == nil && mayBe(pb.PayloadSchemaType_Datetime) {
			r := new(pb.DatetimeRange)
			r.Lt, r.Lte, r.Gte, r.Gt = bounds(f.Operator, timestamppb.New(at))
			conditions = append(conditions, pb.NewDatetimeRange(path, r))
		}
	case equal && whole && (index == pb.PayloadSchemaType_Integer || math.Abs(x) >= exactFloats): // a range would round it
		conditions = append(conditions, pb.NewMatchInt(path, n))
	case mayBe(pb.PayloadSchemaType_Integer) || mayBe(pb.PayloadSchemaType_Float):
		r := new(pb.Range)
		r.Lt, r.Lte, r.Gte, r.Gt = bounds(f.Operator, &x)
		conditions = append(conditions, pb.NewRange(path, r))
	}
	return conditions
}

func bounds[T any](operator connector.Operator, v *T) (below, atMost, atLeast, above *T) {
	switch operator {
	case connector.Less:
		return v, nil, nil, nil
	case connector.AtMost:
		return nil, v, nil, nil
	case connector.AtLeast:
		return nil, nil, v, nil
	case connector.Greater:
		return nil, nil, nil, v
	default:
		return nil, v, v, nil
	}
}
