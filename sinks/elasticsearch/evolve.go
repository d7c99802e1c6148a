package elasticsearch

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"vecsink/connector"
	"vecsink/internal/schema"
)

// Apply implements [schema.Store].
func (s *sink) Apply(ctx context.Context, current, wanted *index) error {
	if !current.exists {
		return s.create(ctx, wanted)
	}
	err := s.call(ctx, http.MethodPut, "/"+url.PathEscape(current.writeIndex)+"/_mapping", wanted.mapping.without(current.mapping), nil)
	refused := refusalOf(err)
	switch {
	case !isDocumentsFault(refused.status, &refused.cause):
		return err
	case strings.Contains(refused.cause.Reason, "No handler for type"):
		return connector.Fatal.Mark(fmt.Errorf("vectors need Elasticsearch 8, or OpenSearch with its k-NN plugin: %w", err))
	default: // another task may just have given the field another type, which the document fits too
		return schema.Unconfirmed(connector.BadRecord.Mark(err))
	}
}

// create makes the index without fields, so that those of an index template come first.
func (s *sink) create(ctx context.Context, x *index) error {
	body := object{}
	if x.knn {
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
