package pgvector

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

var operators = []connector.Operator{connector.Equal, connector.Less, connector.AtMost, connector.Greater, connector.AtLeast}

func (s *sink) Search(ctx context.Context, q connector.Query) ([]connector.Hit, error) {
	t, err := s.stored(ctx, q.Collection)
	if t == nil || err != nil {
		return nil, err
	}
	var st statement
	conditions := make([]string, len(q.Filters))
	for i, f := range q.Filters {
		conditions[i], err = s.condition(t, &st, f)
		if err != nil {
			return nil, connector.BadRecord.Mark(fmt.Errorf("the filter on %q: %w", f.Field, err))
		}
	}
	if q.Vector.Dimensions() == 0 {
		return s.searchWords(ctx, t, st, conditions, q)
	}
	c := t.findVector(q.Vector.Name)
	switch {
	case len(t.vectors) == 0:
		return nil, nil
	case c == nil || q.Vector.Dense == nil:
		return nil, connector.BadRecord.Mark(fmt.Errorf("the table %s has no dense vector %q", t.name, q.Vector.Name))
	case c.Modifier > 0 && c.Modifier != len(q.Vector.Dense):
		return nil, connector.BadRecord.Mark(fmt.Errorf("%w: the query has %d dimensions, and the column %q is %s", connector.ErrDimensions, len(q.Vector.Dense), c.Name, c.Declared))
	}

	// The index is used only by a query with the index's own expression and operator.
	metric := s.metric
	for _, m := range metrics {
		if strings.Contains(c.Index, m.class) {
			metric = m
		}
	}
	stored, wanted := "t."+quote(c.Name), st.binary(putVector(nil, record.Float32s(q.Vector.Dense)))+"::"+t.extension+".vector"
	conditions = append(conditions, stored+" IS NOT NULL")
	if c.Base == "halfvec" {
		wanted += "::" + c.Type
	} else if strings.Contains(c.Index, "halfvec_") && c.Modifier > 0 {
		stored = c.halved(stored, t.extension)
		wanted = c.halved(wanted, t.extension)
	}
	distance := stored + " OPERATOR(" + t.extension + "." + metric.operator + ") " + wanted
	st.sql = t.selection(false, distance) + " WHERE " + strings.Join(conditions, " AND ") + " ORDER BY " + distance + " LIMIT " + strconv.Itoa(q.Limit)

	const minCandidates, maxCandidates = 100, 1000
	tuning := fmt.Sprintf("SELECT set_config('hnsw.ef_search', '%d', true)", min(max(q.Limit, minCandidates), maxCandidates))
	if t.hasIterativeScan {
		tuning += ", set_config('hnsw.iterative_scan', 'strict_order', true)"
	}
	hits, err := s.hits(ctx, t, metric.score, statement{sql: tuning}, st)
	if err == nil && len(hits) < q.Limit && c.Index != "" { // an index gives up before it has seen every row
		return s.hits(ctx, t, metric.score, statement{sql: "SELECT set_config('enable_indexscan', 'off', true)"}, st)
	}
	return hits, err
}

// searchWords ranks the rows whose text columns have any of the query's words. It uses no index.
func (s *sink) searchWords(ctx context.Context, t *table, st statement, conditions []string, q connector.Query) ([]connector.Hit, error) {
	texts := []string{"''"}
	for _, c := range t.columns {
		if c.kind == textKind && c.role != idRole {
			texts = append(texts, "t."+quote(c.Name))
		}
	}
	const maxArguments = 99 // of a function
	words := "to_tsvector('simple', concat_ws(' ', " + strings.Join(texts[:min(len(texts), maxArguments)], ", ") + "))"
	wanted := "replace(plainto_tsquery('simple', " + st.text(q.Text) + ")::text, ' & ', ' | ')::tsquery"
	rank := "ts_rank(" + words + ", " + wanted + ")"
	st.sql = t.selection(false, rank) + " WHERE " + strings.Join(append(conditions, words+" @@ "+wanted), " AND ") + " ORDER BY " + rank + " DESC LIMIT " + strconv.Itoa(q.Limit)
	return s.hits(ctx, t, func(rank float64) float64 { return rank }, st)
}

func (s *sink) hits(ctx context.Context, t *table, score func(float64) float64, statements ...statement) (hits []connector.Hit, _ error) {
	objects, measures, err := s.objects(ctx, t, statements...)
	for i, o := range objects {
		if measure, err := strconv.ParseFloat(measures[i], 64); err == nil && !math.IsNaN(measure) { // a vector of zeros has no cosine
			hits = append(hits, connector.Hit{Object: o, Score: score(measure)})
		}
	}
	return hits, err
}

func (s *sink) condition(t *table, st *statement, f connector.Filter) (string, error) {
	operator := string(f.Operator)
	if !slices.Contains(operators, f.Operator) {
		return "", fmt.Errorf("%q is not an operator", operator)
	}
	path := strings.Split(f.Field, ".")
	c := t.find(f.Field)
	switch head := t.find(path[0]); {
	case c != nil && c.kind == jsonKind && !c.List:
		return jsonCondition(st, "t."+quote(c.Name)+"::jsonb", f)
	case c != nil:
		v, err := c.fitItem(f.Value)
		if err != nil {
			return "", err
		}
		wanted := " " + operator + " " + st.text(c.literal(v)) + "::" + strings.TrimSuffix(c.Type, "[]")
		if c.List {
			return "EXISTS (SELECT FROM unnest(t." + quote(c.Name) + ") item WHERE item" + wanted + ")", nil
		}
		return "t." + quote(c.Name) + wanted, nil
	case head != nil && head.kind == jsonKind && !head.List:
		return jsonCondition(st, descend(st, "t."+quote(head.Name)+"::jsonb", path[1:]), f)
	case t.metadata == nil:
		return "", errors.New("the table has no such column")
	}
	metadata := "t." + quote(t.metadata.Name) + "::jsonb"
	notes := "(" + metadata + " ->> '" + notesKey + "')::jsonb"
	entry := func(name string) string {
		name = st.text(name) + "::text"
		return fmt.Sprintf("CASE WHEN coalesce(%[1]s -> 'text' ? %[3]s, %[3]s = '%[4]s') THEN to_jsonb(t.%[5]s) "+
			"WHEN %[1]s -> 'json' ? %[3]s THEN (%[2]s ->> %[3]s)::jsonb ELSE %[2]s -> %[3]s END", notes, metadata, name, chunked.TextProperty, quote(t.text.Name))
	}
	return jsonCondition(st, "coalesce("+entry(f.Field)+", "+descend(st, entry(path[0]), path[1:])+")", f)
}

func descend(st *statement, json string, path []string) string {
	for _, name := range path {
		json = "(" + json + " -> " + st.text(name) + "::text)"
	}
	return json
}

// jsonCondition compares a JSON value with the filter's value, read as text, as a number and as a boolean
// where it can be. A JSON path in lax mode also matches the items of a list.
func jsonCondition(st *statement, json string, f connector.Filter) (string, error) {
	text, err := fitText(&column{}, f.Value)
	if err != nil {
		return "", err
	}
	readings := []record.Field{{Name: "text", Value: text}}
	if number := values.Numeric(f.Value); number.IsFinite() {
		readings = append(readings, record.Field{Name: "number", Value: number})
	} else if truth, err := values.Boolean(f.Value); err == nil {
		readings = append(readings, record.Field{Name: "truth", Value: truth})
	}
	operator := string(f.Operator)
	if f.Operator == connector.Equal {
		operator = "=="
	}
	tests := make([]string, len(readings))
	for i, reading := range readings {
		tests[i] = "@ " + operator + " $" + reading.Name
	}
	return "jsonb_path_exists(" + json + ", '$ ? (" + strings.Join(tests, " || ") + ")', " + st.text(string(putJSON(nil, record.Struct(readings)))) + "::jsonb)", nil
}
