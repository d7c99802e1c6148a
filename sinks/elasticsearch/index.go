package elasticsearch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
)

// A mapping is a field's, or the whole index's.
type mapping struct {
	Type       string              `json:"type,omitempty"` // empty for an object
	Properties map[string]*mapping `json:"properties,omitempty"`
	Fields     map[string]*mapping `json:"fields,omitempty"`
	Longest    int                 `json:"ignore_above,omitempty"`
	Format     string              `json:"format,omitempty"` // of a date
	// Elasticsearch's vectors.
	Dims       int    `json:"dims,omitempty"`
	Index      any    `json:"index,omitempty"`
	Similarity string `json:"similarity,omitempty"`
	// OpenSearch's.
	Dimension int     `json:"dimension,omitempty"`
	Space     string  `json:"space_type,omitempty"`
	Method    *method `json:"method,omitempty"`

	Dynamic   any               `json:"dynamic,omitempty"`
	Enabled   *bool             `json:"enabled,omitempty"`
	Templates []json.RawMessage `json:"dynamic_templates,omitempty"`
}

type method struct {
	Name   string `json:"name"`
	Engine string `json:"engine"`
	Space  string `json:"space_type"`
}

func (m *mapping) isObject() bool { return m.Type == "" || m.Type == "object" || m.Type == "nested" }

func (m *mapping) isVector() bool { return m.Type == "dense_vector" || m.Type == "knn_vector" }

func (m *mapping) dimensions() int { return max(m.Dims, m.Dimension) }

func (m *mapping) isCosine() bool {
	return m.Type == "dense_vector" && cmp.Or(m.Similarity, "cosine") == "cosine" || m.Space == "cosinesimil" || m.Method != nil && m.Method.Space == "cosinesimil"
}

// find returns the mapping of a field, whose dots lead into objects, or nil.
func (m *mapping) find(path string) *mapping {
	if found := m.Properties[path]; found != nil {
		return found
	}
	if head, rest, nested := strings.Cut(path, "."); nested && m.Properties[head] != nil {
		return m.Properties[head].find(rest)
	}
	return nil
}

// walk visits every field within m, in the order of their paths.
func (m *mapping) walk(prefix string, visit func(path string, field *mapping)) {
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		visit(prefix+name, m.Properties[name])
		m.Properties[name].walk(prefix+name+".", visit)
	}
}

// with returns a copy of m that has the added fields too.
func (m *mapping) with(added *mapping) *mapping {
	if m == nil {
		return added
	}
	merged := *m
	merged.Properties = make(map[string]*mapping, len(m.Properties))
	maps.Copy(merged.Properties, m.Properties)
	for name, field := range added.Properties {
		merged.Properties[name] = merged.Properties[name].with(field)
	}
	return &merged
}

// An index is what was known of one, or of an alias, at some moment. It never changes once it is in use.
type index struct {
	name    string
	exists  bool
	read    time.Time
	uuid    string // empty for an alias, which may move
	knn     bool   // OpenSearch builds graphs for its vectors
	mapping *mapping
	vectors []string // the paths of its vector fields
	behind  int      // how many indexes the name stands for
	written string   // the one that takes its writes, and whose mapping this is
}

// checkSingle refuses an alias over several indexes. Writes reach only one of them, so a
// delete would miss an older document, and an update would leave it as a duplicate.
func (x *index) checkSingle() error {
	if x.behind <= 1 {
		return nil
	}
	return connector.Fatal.Mark(fmt.Errorf("the alias %s stands for %d indexes, so a document cannot be read, replaced or deleted by its ID; "+
		"write to one index, or to an alias of one", x.name, x.behind))
}

func (x *index) path(rest string) string { return "/" + url.PathEscape(x.name) + rest }

func (x *index) setMapping(m *mapping) {
	x.mapping, x.vectors = m, nil
	m.walk("", func(path string, field *mapping) {
		if field.isVector() {
			x.vectors = append(x.vectors, path)
		}
	})
}

func (s *sink) readIndex(ctx context.Context, name string) (*index, error) {
	x := &index{name: strings.Clone(name), read: time.Now(), mapping: &mapping{}}
	var found map[string]struct {
		Aliases map[string]struct {
			Writes bool `json:"is_write_index"`
		}
		Mappings   mapping
		Settings   map[string]any
		DataStream string `json:"data_stream"`
	}
	if err := s.call(ctx, http.MethodGet, x.path("?flat_settings=true"), nil, &found); refusalOf(err).cause.Type == noIndex {
		return x, nil
	} else if err != nil {
		return nil, fmt.Errorf("looking up the index %s: %w", name, err)
	}
	x.behind = len(found)
	for _, concrete := range slices.Sorted(maps.Keys(found)) {
		one := found[concrete]
		if one.DataStream != "" {
			return nil, connector.Fatal.Mark(fmt.Errorf("%s is a data stream, whose documents cannot be replaced; write to an index or an alias", name))
		}
		x.exists, x.written, x.knn = true, concrete, one.Settings["index.knn"] == "true"
		x.setMapping(&one.Mappings)
		if concrete == name {
			x.uuid, _ = one.Settings["index.uuid"].(string)
		}
		if one.Aliases[name].Writes {
			break
		}
	}
	return x, nil
}

// index needs s.mu. It reads the index again if what it knows is older than maxAge.
func (s *sink) index(ctx context.Context, name string, maxAge time.Duration) (*index, error) {
	const maxIndexes = 10_000
	known := s.indexes[name]
	if known != nil && time.Since(known.read) < maxAge {
		return known, nil
	}
	x, err := s.readIndex(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case known != nil && known.exists && (!x.exists || x.uuid != known.uuid && x.uuid != "" && known.uuid != ""):
		return nil, connector.Vanished("the index "+name, "if a write has made it anew with guessed types, delete it once more")
	case len(s.indexes) >= maxIndexes:
		clear(s.indexes)
	}
	s.indexes[x.name] = x
	return x, nil
}

// create makes the index without fields, so that those of an index template come first.
func (s *sink) create(ctx context.Context, x *index, knn bool) error {
	body := object{}
	if knn {
		settings := object{"index.knn": true}
		if s.server.derivesSource() { // with that, 3.5 fails reads by ID with already_closed_exception
			settings["index.knn.derived_source.enabled"] = false
		}
		body["settings"] = settings
	}
	err := s.call(ctx, http.MethodPut, x.path(""), body, nil)
	switch refused := refusalOf(err); {
	case err == nil, refused.cause.Type == "resource_already_exists_exception":
		return nil
	case strings.Contains(refused.cause.Reason, "unknown setting [index.knn"):
		return connector.Fatal.Mark(fmt.Errorf("vectors need OpenSearch's k-NN plugin: %w", err))
	default:
		return fmt.Errorf("creating the index %s: %w", x.name, err)
	}
}

func (s *sink) vectorMapping(x *index, dimensions int) *mapping {
	switch {
	case !s.isOpenSearch:
		return &mapping{Type: "dense_vector", Dims: dimensions, Index: true, Similarity: "cosine"}
	case x.knn: // Lucene's engine needs no native library, and filters while it searches
		return &mapping{Type: "knn_vector", Dimension: dimensions, Method: &method{Name: "hnsw", Engine: "lucene", Space: "cosinesimil"}}
	default:
		return &mapping{Type: "knn_vector", Dimension: dimensions}
	}
}

// vectorPath returns the field that a vector goes into.
func (s *sink) vectorPath(x *index, name string) string {
	switch {
	case name == "" && len(x.vectors) == 1:
		return x.vectors[0]
	case name == "", name == "default" && !slices.Contains(x.vectors, name):
		return s.vectorField
	default:
		return name
	}
}
