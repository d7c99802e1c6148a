package embedding

import (
	"context"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
)

// EmbedQuery returns the vector by which to search for a text.
func (s *Stage) EmbedQuery(ctx context.Context, text string) (connector.Vector, error) {
	vector, err := s.embedder.EmbedQuery(ctx, text)
	return connector.Vector{Name: s.vectorName, Dense: vector}, err
}

// Search is [chunked.Search] on the stage's vector. It embeds the query's text, unless
// the query has a vector. The sink must have a Searcher.
func (s *Stage) Search(ctx context.Context, q connector.Query) (_ []connector.Hit, err error) {
	if q.Vector.Dimensions() == 0 {
		q.Vector, err = s.EmbedQuery(ctx, q.Text)
		if err != nil {
			return nil, err
		}
	}
	if q.Vector.Name == "" {
		q.Vector.Name = s.vectorName
	}
	return chunked.Search(ctx, s.sink, q)
}
