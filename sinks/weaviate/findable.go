package weaviate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"vecsink/connector"
	"vecsink/record"
)

// probePage is the number of objects that one search looks for.
const probePage = 100

// misses holds, by ID, the first search that failed to find each object.
type misses map[string]string

func (m misses) add(search string, ids ...string) {
	for _, id := range ids {
		if m[id] == "" {
			m[id] = search
		}
	}
}

func (s *sink) Unfindable(ctx context.Context, objects []connector.Object) (map[int]string, error) {
	missedBy := map[int]string{}
	for at, indexes := range byShard(objects) {
		p, err := s.client.newProbe(ctx, at)
		if err != nil {
			return nil, err
		}
		for page := range slices.Chunk(indexes, probePage) {
			missed, err := p.unfindable(ctx, pick(objects, page))
			if err != nil {
				return nil, err
			}
			for _, i := range page {
				if search := missed[objects[i].ID]; search != "" {
					missedBy[i] = search
				}
			}
		}
	}
	return missedBy, nil
}

func byShard(objects []connector.Object) map[shard][]int {
	indexes := map[shard][]int{}
	for i, o := range objects {
		at := shard{o.Collection, o.Tenant}
		indexes[at] = append(indexes[at], i)
	}
	return indexes
}

func pick(objects []connector.Object, indexes []int) []connector.Object {
	picked := make([]connector.Object, len(indexes))
	for i, index := range indexes {
		picked[i] = objects[index]
	}
	return picked
}

// unfindable returns the objects that some index lacks. It searches twice, because the indexing queue may have
// emptied between the first search and the check of that queue.
func (p *probe) unfindable(ctx context.Context, objects []connector.Object) (misses, error) {
	missed, err := p.searchIndexes(ctx, objects)
	if err != nil || len(missed) == 0 {
		return nil, err
	}
	if err := p.checkIndexed(ctx); err != nil {
		return nil, err
	}
	return p.searchIndexes(ctx, slices.DeleteFunc(objects, func(o connector.Object) bool { return missed[o.ID] == "" }))
}

// searchIndexes tries every index that the objects should be in.
func (p *probe) searchIndexes(ctx context.Context, objects []connector.Object) (misses, error) {
	missed := misses{}
	for _, name := range slices.Sorted(maps.Keys(p.vectors)) {
		if err := p.searchByVector(ctx, name, idsWithVector(objects, name), missed); err != nil {
			return nil, err
		}
	}
	lost, err := p.notAmong(ctx, idsOf(objects), "")
	if err != nil {
		return nil, err
	}
	missed.add("a filter on the ID", lost...)
	for _, property := range p.properties {
		if err := p.searchProperty(ctx, property, objects, missed); err != nil {
			return nil, err
		}
	}
	return missed, nil
}

func idsOf(objects []connector.Object) []string {
	ids := make([]string, len(objects))
	for i, o := range objects {
		ids[i] = o.ID
	}
	return ids
}

func idsWithVector(objects []connector.Object, name string) (ids []string) {
	for _, o := range objects {
		if slices.ContainsFunc(o.Vectors, func(v connector.Vector) bool { return v.Name == name }) {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

// notAmong returns the objects that a search among them does not return. ranking and conditions narrow it.
func (p *probe) notAmong(ctx context.Context, ids []string, ranking string, conditions ...string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	results, err := p.search(ctx, ranking+" "+among(ids, conditions...))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(ids), results[0].has), nil
}

// notIndexed returns the objects that a vector index lacks. One search is enough, because Weaviate answers a
// narrow filter by comparing with every matching object in the index.
func (p *probe) notIndexed(ctx context.Context, vector string, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return p.notAmong(ctx, ids, nearObject(ids[0], vector))
}

// searchByVector searches for each object by its own vector. Unlike notIndexed, it also
// finds those that are in a graph with no link to them, or with none that leads on.
func (p *probe) searchByVector(ctx context.Context, vector string, ids []string, missed misses) error {
	search := "a search by " + describeVector(vector)
	lost, err := p.notIndexed(ctx, vector, ids)
	missed.add(search, lost...)
	ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(lost, id) })
	if err != nil || len(ids) == 0 || p.vectors[vector].VectorIndexType == "flat" {
		return err
	}
	reach, err := p.reachOf(ctx, vector, ids[0])
	if err != nil {
		return err
	}
	// The search is approximate, and a larger limit makes it try harder.
	for _, limit := range []int{reach, probePage} {
		results, err := p.searchNear(ctx, vector, ids, limit)
		if err != nil {
			return err
		}
		for i, id := range ids {
			if !results[i].inconclusive && results[i].has(id) && len(results[i].hits) < reach {
				missed[id] = connector.DeadEnd
			}
		}
		ids, err = p.outranked(ctx, vector, ids, results)
		if err != nil {
			return err
		}
	}
	missed.add(search, ids...)
	return nil
}

// maxReach is how many hits show that a search was not caught in a dead end. More would
// expose larger dead ends, at a higher cost for every search.
const maxReach = 32

// reachOf returns how many hits a search by the vector must return, if it asks for them.
// example is any object that has the vector.
//
// Weaviate links a new node in the upper layers of its graph first. If it crashes before the lowest,
// searches still descend to that node, find no links there, and return only what has been added
// beside it since. In a collection of several shards the others' hits hide that.
func (p *probe) reachOf(ctx context.Context, vector, example string) (int, error) {
	if p.vectors[vector].VectorIndexConfig.Multivector.Enabled { // several of a search's nodes can be one object
		return 1, nil
	}
	if reach, known := p.reach[vector]; known {
		return reach, nil
	}
	const share = 4 // a healthy graph need not reach all of a small collection, but it reaches a quarter
	some, err := p.search(ctx, fmt.Sprint("limit: ", 2*share*maxReach))
	if err != nil {
		return 0, err
	}
	ids := []string{example}
	for _, hit := range some[0].hits {
		ids = append(ids, hit.ID)
	}
	indexed, err := p.search(ctx, nearObject(example, vector)+" "+among(ids))
	if err != nil {
		return 0, err
	}
	p.reach[vector] = min(maxReach, 1+len(indexed[0].hits)/share)
	return p.reach[vector], nil
}

// searchNear searches by each object's own vector.
func (p *probe) searchNear(ctx context.Context, vector string, ids []string, limit int) ([]probeResult, error) {
	searches := make([]string, len(ids))
	for i, id := range ids {
		searches[i] = fmt.Sprintf("%s limit: %d", nearObject(id, vector), limit)
	}
	return p.search(ctx, searches...)
}

// outranked takes the results of searchNear, and returns the objects whose search found neither them nor anything
// as near. Others may share an object's vector, and under the dot product it need not be its own best hit.
func (p *probe) outranked(ctx context.Context, vector string, ids []string, results []probeResult) (missed []string, err error) {
	var absent, alone []string
	var best []float64
	for i, id := range ids {
		switch {
		case results[i].has(id):
		case len(results[i].hits) == 0:
			missed = append(missed, id)
		default:
			absent = append(absent, id)
			best = append(best, results[i].hits[0].Distance)
			alone = append(alone, nearObject(id, vector)+" "+among([]string{id}))
		}
	}
	own, err := p.search(ctx, alone...)
	if err != nil {
		return nil, err
	}
	const rounding = 1e-5
	for i, id := range absent {
		if len(own[i].hits) > 0 && best[i] > own[i].hits[0].Distance+rounding {
			missed = append(missed, id)
		}
	}
	return missed, nil
}

// searchProperty searches the property's indexes for one term of each object, and adds the objects that are
// not found to missed.
func (p *probe) searchProperty(ctx context.Context, property indexedProperty, objects []connector.Object, missed misses) error {
	base := strings.TrimSuffix(strings.Join(property.DataType, ""), "[]")
	if valueKeys[base] == "" || !property.IndexFilterable && !property.IndexSearchable {
		return nil
	}
	var ids, terms []string
	for _, o := range objects {
		value, _ := record.Struct(o.Fields).Get(property.Name)
		if value.Kind() == record.KindList && value.Len() > 0 {
			value = value.Items()[0]
		}
		if term := p.termOf(value, property, base); term != "" {
			ids = append(ids, o.ID)
			terms = append(terms, term)
		}
	}
	slices.Sort(terms)
	terms = slices.Compact(terms)

	list := "[" + strings.Join(terms, ",") + "]"
	if base == typeText || base == typeUUID || base == typeDate {
		list = quote(terms)
	}
	lost, err := p.notAmong(ctx, ids, "", fmt.Sprintf("{path: [%s], operator: ContainsAny, %s: %s}", quote(property.Name), valueKeys[base], list))
	if err != nil {
		return err
	}
	missed.add("a filter on "+property.Name, lost...)
	if !property.IndexSearchable || property.Tokenization != "word" {
		return nil
	}
	lost, err = p.notAmong(ctx, ids, fmt.Sprintf("bm25: {query: %s, properties: [%s]}", quote(strings.Join(terms, " ")), quote(property.Name)))
	missed.add("a keyword search in "+property.Name, lost...)
	return err
}

// termOf returns a term by which the property's index must find the value, or "" if no term is certain to.
func (p *probe) termOf(value record.Value, property indexedProperty, base string) string {
	const maxTerm = 200
	switch {
	case value.IsNull() || value.Kind() == record.KindList:
		return ""
	case base == typeNumber && value.Float() == 0: // the index tells 0 from -0, and a filter does not
		return ""
	case base != typeText:
		return value.Literal()
	case p.stopWords == nil || property.TextAnalyzer != nil:
		return ""
	}
	var terms []string
	switch property.Tokenization {
	case "word":
		terms = strings.FieldsFunc(value.Str(), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsNumber(c) })
	case "field":
		terms = []string{strings.TrimSpace(value.Str())}
	}
	longest := "" // which is likely to be rare, and so quick to look up
	for _, term := range terms {
		isStopWord := func(word string) bool { return strings.EqualFold(word, term) }
		if len(term) > len(longest) && len(term) <= maxTerm && !slices.ContainsFunc(p.stopWords, isStopWord) {
			longest = term
		}
	}
	return longest
}
