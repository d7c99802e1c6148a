package weaviate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"vecsink/connector"
	"vecsink/record"
)

var operators = map[connector.Operator]string{
	connector.Equal: "Equal", connector.Less: "LessThan", connector.AtMost: "LessThanEqual",
	connector.Greater: "GreaterThan", connector.AtLeast: "GreaterThanEqual",
}

var valueKeys = map[string]string{
	typeText: "valueText", typeUUID: "valueText", typeInt: "valueInt", typeNumber: "valueNumber", typeBoolean: "valueBoolean", typeDate: "valueDate",
}

// A search is a query in GraphQL's terms. User input enters it only as JSON strings, which are valid GraphQL
// strings.
type search struct {
	target    *collection
	arguments []string
	// exact holds the text filters. Weaviate matches text word by word, so its hits are checked against them.
	exact []record.Field
}

func quote(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (s *sink) Search(ctx context.Context, q connector.Query) ([]connector.Hit, error) {
	at := shard{collectionName(q.Collection), q.Tenant}
	target, err := s.client.readCollection(ctx, at.collection)
	if err != nil || !target.exists {
		return nil, err
	}
	query := search{target: target}
	if err := errors.Join(query.near(q), query.where(q.Filters), query.within(q.Tenant)); err != nil {
		return nil, connector.BadRecord.Mark(err)
	}
	const maxResults = 10_000 // Weaviate's default QUERY_MAXIMUM_RESULTS
	var hits []connector.Hit
	for offset, size := 0, q.Limit; len(hits) < q.Limit && offset < maxResults; offset, size = offset+size, 2*size {
		size = min(size, maxResults-offset)
		page, err := query.page(ctx, s.client, offset, size)
		if err != nil {
			return nil, err
		}
		docs := make([]*connector.Document, len(page))
		for i := range page {
			page[i].Collection, page[i].Tenant = at.collection, at.tenant
			docs[i] = page[i].Removal() // which names the object
		}
		objects, err := s.Read(ctx, docs)
		if err != nil {
			return nil, err
		}
		for i, object := range objects {
			if object != nil && query.matches(object) {
				hits = append(hits, connector.Hit{Object: *object, Score: page[i].Score})
			}
		}
		if len(page) < size {
			break
		}
	}
	return hits[:min(len(hits), q.Limit)], nil
}

func (s *search) add(format string, args ...any) {
	s.arguments = append(s.arguments, fmt.Sprintf(format, args...))
}

// near ranks by the query's vector. Without one it uses the collection's vectorizer, or else BM25.
func (s *search) near(q connector.Query) error {
	switch {
	case q.Vector.Dense != nil:
		name, err := s.target.vectorFor(q.Vector.Name, false)
		if name == "" {
			s.add("nearVector: {vector: %s}", quote(q.Vector.Dense))
		} else {
			s.add("nearVector: {vector: %s, targetVectors: [%s]}", quote(q.Vector.Dense), quote(name))
		}
		return err
	case len(s.target.vectorized) > 0:
		s.add("nearText: {concepts: [%s], targetVectors: %s}", quote(q.Text), quote(s.target.vectorized))
	case s.target.vectorizes:
		s.add("nearText: {concepts: [%s]}", quote(q.Text))
	default:
		s.add("bm25: {query: %s}", quote(q.Text))
	}
	return nil
}

func (s *search) within(tenant string) error {
	if s.target.tenants != (tenant != "") {
		return fmt.Errorf("name a tenant if the collection has them, and only then; %s has multi-tenancy set to %t", s.target.name, s.target.tenants)
	}
	if tenant != "" {
		s.add("tenant: %s", quote(tenant))
	}
	return nil
}

func (s *search) where(filters []connector.Filter) error {
	var operands []string
	for _, f := range filters {
		p := s.target.properties.find(f.Field)
		if p == nil || valueKeys[p.base] == "" {
			return fmt.Errorf("%s has no property %q of text, numbers, booleans or dates to filter by", s.target.name, f.Field)
		}
		v, err := coerce(f.Value, p.base)
		if err != nil {
			return fmt.Errorf("%s cannot be compared with the %s property %q: %w", f.Value.Describe(), p.base, p.name, err)
		}
		if p.base == typeText && f.Operator != connector.Equal {
			return fmt.Errorf("Weaviate orders text word by word, so %q can only be compared with =", p.name)
		}
		if p.base == typeText {
			s.exact = append(s.exact, record.Field{Name: p.name, Value: v})
			if !hasSearchableWord(v.Str()) {
				continue
			}
		}
		literal := v.Literal()
		if v.Kind() == record.KindString {
			literal = quote(v.Str())
		}
		operands = append(operands, fmt.Sprintf("{path: [%s], operator: %s, %s: %s}", quote(p.name), operators[f.Operator], valueKeys[p.base], literal))
	}
	if operands != nil {
		s.add("where: {operator: And, operands: [%s]}", strings.Join(operands, ", "))
	}
	return nil
}

// stopWords are Weaviate's default ones. It refuses a filter that has no other word.
var stopWords = strings.Fields("a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to was will with")

func hasSearchableWord(text string) bool {
	words := strings.FieldsFunc(strings.ToLower(text), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsNumber(c) })
	return slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(stopWords, word) })
}

func (s *search) matches(o *connector.Object) bool {
	for _, want := range s.exact {
		equal := func(v record.Value) bool { return v.Kind() == record.KindString && v.Str() == want.Value.Str() }
		if got, _ := record.Struct(o.Fields).Get(want.Name); !equal(got) && !slices.ContainsFunc(got.Items(), equal) {
			return false
		}
	}
	return true
}

// page returns hits that have only their ID and score.
func (s *search) page(ctx context.Context, c *client, offset, size int) ([]connector.Hit, error) {
	query := fmt.Sprintf("{ Get { found: %s(offset: %d, limit: %d, %s) { _additional { id distance score } } } }",
		s.target.name, offset, size, strings.Join(s.arguments, ", "))
	var reply struct {
		Errors []struct{ Message string }
		Data   struct {
			Get struct {
				Found []struct {
					Additional struct {
						ID, Score string
						Distance  *float64
					} `json:"_additional"`
				}
			}
		}
	}
	if err := c.call(ctx, http.MethodPost, c.endpoint(nil, "graphql"), map[string]string{"query": query}, &reply); err != nil {
		return nil, err
	}
	if len(reply.Errors) > 0 {
		err := fmt.Errorf("searching %s: %s", s.target.name, reply.Errors[0].Message)
		if otherLength.MatchString(err.Error()) {
			err = connector.BadRecord.Mark(fmt.Errorf("%w: %w", connector.ErrDimensions, err))
		}
		return nil, err
	}
	hits := make([]connector.Hit, len(reply.Data.Get.Found))
	for i, found := range reply.Data.Get.Found {
		hits[i].ID = found.Additional.ID
		if found.Additional.Distance != nil {
			hits[i].Score = 1 - *found.Additional.Distance
		} else {
			hits[i].Score, _ = strconv.ParseFloat(found.Additional.Score, 64)
		}
	}
	return hits, nil
}

var otherLength = regexp.MustCompile(`vector lengths don't match`)
