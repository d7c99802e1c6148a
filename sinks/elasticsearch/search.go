package elasticsearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"vecsink/connector"
)

var ranges = map[connector.Operator]string{connector.Less: "lt", connector.AtMost: "lte", connector.Greater: "gt", connector.AtLeast: "gte"}

func (s *sink) Search(ctx context.Context, q connector.Query) ([]connector.Hit, error) {
	x, err := s.lookup(ctx, q.Collection)
	if x == nil {
		return nil, err
	}
	filters := []object{}
	for _, f := range q.Filters {
		filter, err := x.filter(f)
		if err != nil {
			return nil, connector.BadRecord.Mark(fmt.Errorf("the filter on %q: %w", f.Field, err))
		}
		filters = append(filters, filter)
	}
	request := object{"size": q.Limit, "_source": x.sourceFields()}
	byCosine := false
	switch path := s.vectorPath(x, q.Vector.Name); {
	case q.Vector.Dimensions() == 0:
		request["query"] = object{"bool": object{"filter": filters, "must": object{"multi_match": object{"query": q.Text, "lenient": true}}}}
	case len(x.vectors) == 0:
		return nil, nil
	default:
		if err := s.server.check(searchingVectors); err != nil {
			return nil, err
		}
		byCosine, err = s.nearest(request, x, path, q, filters)
		if err != nil {
			return nil, connector.BadRecord.Mark(err)
		}
	}
	var r results
	if err := s.call(ctx, http.MethodPost, x.path("/_search"), request, &r); refusalOf(err).status == http.StatusBadRequest {
		return nil, connector.BadRecord.Mark(err)
	} else if err != nil {
		return nil, err
	}
	hits, err := s.hits(x, &r)
	if byCosine { // each server and engine scales it in its own way
		for i := range hits {
			if v, ok := hits[i].Vector(q.Vector.Name); ok && len(v.Dense) == len(q.Vector.Dense) {
				hits[i].Score = connector.Cosine(v.Dense, q.Vector.Dense)
			}
		}
		slices.SortStableFunc(hits, func(a, b connector.Hit) int { return cmp.Compare(b.Score, a.Score) })
	}
	return hits, err
}

// nearest adds the search by vector to the request, in the server's dialect.
func (s *sink) nearest(request object, x *index, path string, q connector.Query, filters []object) (byCosine bool, _ error) {
	const minCandidates, maxCandidates = 100, 10_000
	m, vector, candidates := x.mapping.find(path), q.Vector.Dense, min(max(q.Limit, minCandidates), maxCandidates)
	switch {
	case m == nil || !m.isVector() || vector == nil:
		return false, fmt.Errorf("the index %s has no dense vector %q", x.name, path)
	case m.dimensions() > 0 && m.dimensions() != len(vector):
		return false, fmt.Errorf("%w: the query has %d dimensions, and the field %q has %d", connector.ErrDimensions, len(vector), path, m.dimensions())
	case m.Type == "dense_vector":
		request["knn"] = object{"field": path, "query_vector": vector, "k": q.Limit, "num_candidates": candidates, "filter": filters}
	case x.knn:
		search := object{"vector": vector, "k": candidates}
		if len(filters) > 0 {
			search["filter"] = object{"bool": object{"filter": filters}}
		}
		request["query"] = object{"knn": object{path: search}}
	default: // there is no graph, so every document is scored
		request["query"] = object{"script_score": object{
			"query":  object{"bool": object{"filter": append(filters, object{"exists": object{"field": path}})}},
			"script": object{"lang": "knn", "source": "knn_score", "params": object{"field": path, "query_value": vector, "space_type": "cosinesimil"}},
		}}
		return true, nil
	}
	return m.isCosine(), nil
}

func (x *index) filter(f connector.Filter) (object, error) {
	path, value := fieldName(f.Field), f.Value.Literal()
	m := x.mapping.find(path)
	if m == nil {
		return nil, errors.New("the index has no such field")
	}
	if m.Type == "text" { // which would match by words
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Fields)), func(name string) bool { return m.Fields[name].Type != "keyword" })
		if len(names) == 0 {
			return nil, errors.New("it is mapped as text only; give it a keyword subfield")
		}
		path, m = path+"."+names[0], m.Fields[names[0]]
	}
	switch bound, isRange := ranges[f.Operator]; {
	case m.IgnoreAbove > 0 && len([]rune(value)) > m.IgnoreAbove:
		return nil, fmt.Errorf("only values of up to %d characters are indexed whole", m.IgnoreAbove)
	case isRange:
		return object{"range": object{path: object{bound: value}}}, nil
	case f.Operator == connector.Equal:
		return object{"term": object{path: value}}, nil
	default:
		return nil, fmt.Errorf("%q is not an operator", f.Operator)
	}
}
