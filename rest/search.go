package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/search"
	"vecsink/internal/worker"
	"vecsink/record"
)

const (
	defaultSearchLimit = 10
	maxSearchLimit     = 1000
	maxSearchFilters   = 100
	maxQueryBytes      = 64 << 10
)

type searchHit struct {
	ID         string          `json:"id"`
	Score      float64         `json:"score"`
	Properties json.RawMessage `json:"properties"`
}

func (a *api) search(r *http.Request) (reply, error) {
	name := param(r, "name")
	if _, err := a.connectors.Get(r.Context(), name); err != nil {
		return reply{}, err
	}
	body, err := readObject(r)
	if err != nil {
		return reply{}, err
	}
	request, err := readSearch(body)
	if err != nil {
		return reply{}, failf(http.StatusBadRequest, "%v", err)
	}
	hits, err := search.Run(r.Context(), a.sessions, name, request)
	switch {
	case is[*worker.NotFoundError](err), is[*worker.InvalidConfigError](err):
		return reply{}, err
	case connector.ClassOf(err, connector.Transient) == connector.BadRecord:
		return reply{}, failf(http.StatusBadRequest, "%v", err)
	case err != nil:
		return reply{}, failf(http.StatusBadGateway, "%v", err)
	}
	found := make([]searchHit, len(hits))
	for i, hit := range hits {
		found[i] = searchHit{ID: hit.ID, Properties: json.RawMessage(record.Struct(hit.Fields).Text())}
		if record.Float(hit.Score).IsFinite() {
			found[i].Score = hit.Score
		}
	}
	return ok(found)
}

func readSearch(body record.Value) (s search.Request, err error) {
	s.Limit = defaultSearchLimit
	texts := map[string]*string{"query": &s.Text, "collection": &s.Collection, "tenant": &s.Tenant, "vector_name": &s.Vector.Name, "embed_with": &s.EmbedWith}
	for _, f := range body.Fields() {
		switch {
		case f.Value.IsNull():
		case texts[f.Name] != nil && f.Value.Kind() != record.KindString:
			err = fmt.Errorf("%s is not text", f.Value.Describe())
		case texts[f.Name] != nil:
			*texts[f.Name] = f.Value.Str()
		case f.Name == "vector":
			s.Vector.Dense, err = f.Value.Vector()
		case f.Name == "filters":
			s.Filters, err = readFilters(f.Value)
		case f.Name == "limit":
			s.Limit = int(f.Value.Int())
			if s.Limit < 1 || s.Limit > maxSearchLimit {
				err = fmt.Errorf("use a whole number from 1 to %d", maxSearchLimit)
			}
		default:
			err = errors.New("a search has only query, vector, vector_name, limit, filters, collection, tenant and embed_with")
		}
		if err != nil {
			return s, record.InField(f.Name, err)
		}
	}
	hasVector := len(s.Vector.Dense) > 0
	switch {
	case hasVector == (strings.TrimSpace(s.Text) != ""):
		return s, errors.New(`give either a "query" or a "vector"`)
	case len(s.Text) > maxQueryBytes:
		return s, fmt.Errorf("the query is longer than the limit of %d bytes", maxQueryBytes)
	case hasVector && s.EmbedWith != "":
		return s, errors.New(`"embed_with" is for a query, and a vector is given`)
	case !hasVector:
		s.Vector.Dense = nil
	}
	return s, nil
}

var searchOperators = []connector.Operator{connector.Equal, connector.Less, connector.AtMost, connector.Greater, connector.AtLeast}

func readFilters(list record.Value) (filters []connector.Filter, err error) {
	const form = `{"field": "year", "operator": ">=", "value": 1900}`
	if list.Kind() != record.KindList || list.Len() > maxSearchFilters {
		return nil, fmt.Errorf("use a list of at most %d, each such as %s", maxSearchFilters, form)
	}
	for i, item := range list.Items() {
		field, _ := item.Get("field")
		operator, _ := item.Get("operator")
		value, _ := item.Get("value")
		f := connector.Filter{Field: field.Str(), Operator: connector.Equal, Value: value}
		if !operator.IsNull() {
			f.Operator = connector.Operator(operator.Text())
		}
		unknown := slices.ContainsFunc(item.Fields(), func(f record.Field) bool { return !slices.Contains([]string{"field", "operator", "value"}, f.Name) })
		if unknown || f.Field == "" || value.IsNull() || value.Kind() >= record.KindList || !slices.Contains(searchOperators, f.Operator) {
			return nil, record.InItem(i, fmt.Errorf("a filter is such as %s, with one of the operators %v", form, searchOperators))
		}
		filters = append(filters, f)
	}
	return filters, nil
}
