package vectorstrategy

import (
	"context"
	"errors"

	"vecsink/connector"
	"vecsink/internal/embedding"
)

// Embedding makes vectors from records' text. Its instance is the task's embedding stage.
var Embedding = connector.Plugin[connector.VectorStrategy]{
	Class: javaPackage + "EmbeddingVectorStrategy",
	Doc:   "Embeds each record's text, in chunks if it is long. Text that has not changed is not embedded again. A record whose text is null or empty is stored without a vector, and one that has none of the fields is a bad record.",
	Keys:  embedding.Keys,
	New: func(config connector.Config) (connector.VectorStrategy, error) {
		stage, err := embedding.New(config)
		return wrapper{stage}, err
	},
}

type wrapper struct{ *embedding.Stage }

func (w wrapper) Wrap(inner connector.Sink) connector.Sink {
	return &embeddingSink{Stage: w.Stage, inner: connector.CapabilitiesOf(inner)}
}

// An embeddingSink presents the stage and its sink as one sink.
type embeddingSink struct {
	*embedding.Stage
	inner  connector.Capabilities
	opened bool
}

func (s *embeddingSink) Declare(c *connector.Capabilities) {
	c.Reader, c.Scanner, c.Indexer = s.inner.Reader, s.inner.Scanner, s.inner.Indexer
	if s.inner.Previewer == nil {
		c.Previewer = nil
	}
	if s.inner.Searcher == nil {
		c.Searcher = nil
	}
}

func (s *embeddingSink) Open(ctx context.Context) error {
	if !s.opened {
		if err := s.inner.Sink.Open(ctx); err != nil {
			return err
		}
		s.opened = true
	}
	return s.Stage.Open(ctx, &s.inner)
}

func (s *embeddingSink) Close() error { return errors.Join(s.inner.Sink.Close(), s.Stage.Close()) }

func (s *embeddingSink) Prepare(ctx context.Context, doc *connector.Document) error {
	failed, err := s.Stage.Prepare(ctx, []*connector.Document{doc})
	doc.Slow = embedding.IsLong(doc)
	if err != nil {
		return err
	}
	return failed[0]
}

func (s *embeddingSink) Layout(ctx context.Context, collection string) ([]connector.Column, error) {
	return s.inner.Previewer.Layout(ctx, collection)
}
