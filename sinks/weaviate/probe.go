package weaviate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"vecsink/connector"
)

// A probe searches one shard's indexes for objects that it holds.
type probe struct {
	client *client
	at     shard
	// vectors has each indexed vector by name. The unnamed one is "".
	vectors    map[string]vectorIndex
	properties []indexedProperty
	// stopWords are the words that the index leaves out. It is nil if they are not known.
	stopWords []string
	// reach holds the answers of reachOf, by vector.
	reach map[string]int
}

type vectorIndex struct {
	VectorIndexType   string
	VectorIndexConfig struct {
		Skip        bool
		Multivector struct{ Enabled bool }
	}
	// Vectorizer is a module's name for the unnamed vector, and a map with that key for a named one.
	Vectorizer any
}

// isVectorized reports whether Weaviate makes the vectors that it is not given.
func (v vectorIndex) isVectorized() bool {
	if modules, named := v.Vectorizer.(map[string]any); named {
		return modules["none"] == nil
	}
	return v.Vectorizer != nil && v.Vectorizer != "none"
}

type indexedProperty struct {
	Name, Tokenization               string
	DataType                         []string
	IndexFilterable, IndexSearchable bool
	TextAnalyzer                     map[string]any
}

func (c *client) newProbe(ctx context.Context, at shard) (*probe, error) {
	var class struct {
		vectorIndex
		Class               string
		VectorConfig        map[string]vectorIndex
		Properties          []indexedProperty
		InvertedIndexConfig struct {
			Stopwords struct {
				Preset    string
				Additions []string
			}
			StopwordPresets map[string]any
		}
	}
	if err := c.call(ctx, http.MethodGet, c.endpoint(nil, "schema", at.collection), nil, &class); err != nil {
		return nil, err
	}
	p := &probe{
		client: c, at: shard{class.Class, at.tenant}, properties: class.Properties,
		vectors: map[string]vectorIndex{"": class.vectorIndex}, reach: map[string]int{},
	}
	maps.Copy(p.vectors, class.VectorConfig)
	maps.DeleteFunc(p.vectors, func(_ string, index vectorIndex) bool {
		return index.VectorIndexType == "" || index.VectorIndexType == "none" || index.VectorIndexConfig.Skip
	})
	inverted := class.InvertedIndexConfig
	if len(inverted.StopwordPresets) == 0 && slices.Contains([]string{"en", "none"}, inverted.Stopwords.Preset) {
		p.stopWords = slices.Concat(stopWords, inverted.Stopwords.Additions)
	}
	return p, nil
}

// checkIndexed returns [connector.ErrIndexing] while vectors wait in the queue of asynchronous indexing.
func (p *probe) checkIndexed(ctx context.Context) error {
	var shards []struct {
		Status          string
		VectorQueueSize int64
	}
	address := p.client.endpoint(p.at.query(url.Values{}), "schema", p.at.collection, "shards")
	if err := p.client.call(ctx, http.MethodGet, address, nil, &shards); err != nil {
		return err
	}
	for _, s := range shards {
		if s.VectorQueueSize > 0 || s.Status == "INDEXING" {
			return connector.ErrIndexing
		}
	}
	return nil
}

// A probeHit is an object that a search returned.
type probeHit struct {
	ID       string
	Distance float64
}

// A probeResult is the answer to one search.
type probeResult struct {
	hits []probeHit
	// inconclusive says that the object to search by has lost its vector since it was read.
	inconclusive bool
}

func (r probeResult) has(id string) bool {
	return r.inconclusive || slices.ContainsFunc(r.hits, func(hit probeHit) bool { return hit.ID == id })
}

// search runs searches, each given as the arguments of a GraphQL Get.
func (p *probe) search(ctx context.Context, searches ...string) ([]probeResult, error) {
	const searchesPerRequest = 20 // which Weaviate runs at once
	results := make([]probeResult, 0, len(searches))
	for some := range slices.Chunk(searches, searchesPerRequest) {
		answered, err := p.request(ctx, some)
		if err != nil {
			return nil, fmt.Errorf("searching %s: %w", p.at.collection, err)
		}
		results = append(results, answered...)
	}
	return results, nil
}

func (p *probe) request(ctx context.Context, searches []string) ([]probeResult, error) {
	var query strings.Builder
	for i, arguments := range searches {
		if p.at.tenant != "" {
			arguments += ", tenant: " + quote(p.at.tenant)
		}
		fmt.Fprintf(&query, "q%d: %s(%s) { _additional { id distance } } ", i, p.at.collection, arguments)
	}
	var reply struct {
		Errors []struct{ Message string }
		Data   struct {
			Get map[string][]struct {
				Hit probeHit `json:"_additional"`
			}
		}
	}
	body := map[string]string{"query": "{ Get { " + query.String() + "} }"}
	err := p.client.call(ctx, http.MethodPost, p.client.endpoint(nil, "graphql"), body, &reply)
	if is[invalidRequest](err) && strings.Contains(err.Error(), "api is disabled") {
		return nil, connector.Fatal.Mark(err)
	}
	if err != nil {
		return nil, err
	}
	for _, e := range reply.Errors {
		if !strings.Contains(e.Message, "vector not found") {
			return nil, errors.New(e.Message)
		}
	}
	results := make([]probeResult, len(searches))
	for i := range results {
		found, answered := reply.Data.Get["q"+strconv.Itoa(i)]
		if !answered {
			return nil, errors.New("the answer lacks a search")
		}
		results[i].inconclusive = found == nil && len(reply.Errors) > 0
		for _, o := range found {
			results[i].hits = append(results[i].hits, o.Hit)
		}
	}
	return results, nil
}

// nearObject returns the argument of a search by an object's own vector.
func nearObject(id, vector string) string {
	if vector == "" {
		return fmt.Sprintf("nearObject: {id: %s}", quote(id))
	}
	return fmt.Sprintf("nearObject: {id: %s, targetVectors: [%s]}", quote(id), quote(vector))
}

// among returns the arguments of a search for those of the objects that meet the conditions.
func among(ids []string, conditions ...string) string {
	operands := append([]string{fmt.Sprintf(`{path: ["id"], operator: ContainsAny, valueText: %s}`, quote(ids))}, conditions...)
	return fmt.Sprintf("limit: %d, where: {operator: And, operands: [%s]}", len(ids), strings.Join(operands, ", "))
}
