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

	"vecsink/connector"
)

// A mapping describes a field, or the whole index.
type mapping struct {
	Type        string              `json:"type,omitempty"` // empty for an object
	Properties  map[string]*mapping `json:"properties,omitempty"`
	Fields      map[string]*mapping `json:"fields,omitempty"`
	IgnoreAbove int                 `json:"ignore_above,omitempty"`
	Format      string              `json:"format,omitempty"` // of a date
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

// without undoes with: it returns the fields that were added to old to make m.
func (m *mapping) without(old *mapping) *mapping {
	if old == nil {
		return m
	}
	added := &mapping{Type: old.Type, Properties: map[string]*mapping{}}
	for name, field := range m.Properties {
		if field != old.Properties[name] { // with shares the fields that it leaves alone
			added.Properties[name] = field.without(old.Properties[name])
		}
	}
	return added
}

// An index is the schema of an index or an alias at one moment. It never changes once it is in use.
type index struct {
	name       string
	exists     bool
	uuid       string // empty for an alias, which may move
	knn        bool   // OpenSearch builds graphs for its vectors
	mapping    *mapping
	vectors    []string // the paths of its vector fields
	indexCount int      // how many indexes the name stands for
	writeIndex string   // the one that takes its writes, and whose mapping this is
}

func (x *index) Name() string { return x.name }

func (x *index) Exists() bool { return x.exists }

// checkSingle refuses an alias over several indexes. Writes reach only one of them, so a
// delete would miss an older document, and an update would leave it as a duplicate.
func (x *index) checkSingle() error {
	if x.indexCount <= 1 {
		return nil
	}
	return connector.Fatal.Mark(fmt.Errorf("the alias %s stands for %d indexes, so a document cannot be read, replaced or deleted by its ID; "+
		"write to one index, or to an alias of one", x.name, x.indexCount))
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

// Describe implements [schema.Store].
func (s *sink) Describe(ctx context.Context, name string) (*index, error) {
	x := &index{name: name, mapping: &mapping{}}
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
	x.indexCount = len(found)
	for _, concrete := range slices.Sorted(maps.Keys(found)) {
		one := found[concrete]
		if one.DataStream != "" {
			return nil, connector.Fatal.Mark(fmt.Errorf("%s is a data stream, whose documents cannot be replaced; write to an index or an alias", name))
		}
		x.exists = true
		x.writeIndex = concrete
		x.knn = one.Settings["index.knn"] == "true"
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

// DetectDrop implements [schema.DropDetector]. An alias that has moved to another index is no drop.
func (s *sink) DetectDrop(before, now *index) error {
	if !now.exists || now.uuid != before.uuid && now.uuid != "" && before.uuid != "" {
		return connector.Vanished("the index "+now.name, "if a write has created it again with guessed types, delete it once more")
	}
	return nil
}

// vectorPath returns the field that a vector goes into, which the index may still lack.
func (s *sink) vectorPath(x *index, name string) string {
	if i := connector.FindVector(x.vectors, name, s.vectorField); i >= 0 {
		return x.vectors[i]
	}
	if name == "" || name == connector.DefaultVector {
		return s.vectorField
	}
	return name
}
