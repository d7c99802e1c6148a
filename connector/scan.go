package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"vecsink/record"
)

// SearchByScan is Search for a store without an index. It reads every object, and ranks by cosine similarity.
func SearchByScan(ctx context.Context, s Scanner, q Query) ([]Hit, error) {
	if q.Vector.Dense == nil {
		return nil, BadRecord.Mark(errors.New("this store can only be searched by a vector, and this connector makes none from text"))
	}
	var hits []Hit
	err := s.Scan(ctx, q.Collection, q.Tenant, func(page []Object) error {
		for _, o := range page {
			stored, ok := o.Vector(q.Vector.Name)
			if !ok || stored.Dense == nil || slices.ContainsFunc(q.Filters, func(f Filter) bool { return !passes(&o, f) }) {
				continue
			}
			if len(stored.Dense) != len(q.Vector.Dense) {
				return BadRecord.Mark(fmt.Errorf("%w: the query has %d dimensions, and the object %s has %d", ErrDimensions, len(q.Vector.Dense), o.ID, len(stored.Dense)))
			}
			hits = append(hits, Hit{Object: o, Score: Cosine(stored.Dense, q.Vector.Dense)})
		}
		slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
		hits = hits[:min(len(hits), q.Limit)]
		return nil
	})
	return hits, err
}

func passes(o *Object, f Filter) bool {
	holds := func(v record.Value) bool {
		order, ordered := compare(v, f.Value)
		return ordered && (order == 0 && strings.Contains(string(f.Operator), "=") ||
			order < 0 && strings.HasPrefix(string(f.Operator), "<") || order > 0 && strings.HasPrefix(string(f.Operator), ">"))
	}
	v, _ := record.Struct(o.Fields).Lookup(f.Field)
	return holds(v) || slices.ContainsFunc(v.Items(), holds)
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// compare reads the wanted value as the stored one's type. ordered is false if that is not possible.
func compare(stored, wanted record.Value) (order int, ordered bool) {
	text := wanted.Literal()
	switch {
	case stored.IsNumber():
		if !jsonNumber.MatchString(text) {
			return 0, false
		}
		x, ok := stored.Exact()
		y, alsoOK := record.Number(text).Exact()
		if !ok || !alsoOK {
			return 0, false
		}
		return x.Cmp(y), true
	case stored.Kind() == record.KindBool:
		return 0, stored.Text() == text
	case stored.Kind() == record.KindString:
		x, err := time.Parse(time.RFC3339, stored.Str())
		y, otherErr := time.Parse(time.RFC3339, text)
		if err == nil && otherErr == nil {
			return x.Compare(y), true
		}
		return strings.Compare(stored.Str(), text), true
	default:
		return 0, false
	}
}
