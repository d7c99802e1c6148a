package pipeline

import (
	"cmp"
	"context"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/embedding"
	"vecsink/internal/embedding/chunked"
)

// A connector that embeds has the embedding stage between its batches and its sink.
// This file holds every call that then goes to the stage, and otherwise to the sink.

// embeds reports whether the config's vector strategy is the embedding stage. The sink needs to know
// before the strategy is built, so this builds one on the side. Faults are left to the real build.
func embeds(p *configparser.Parser, plugins connector.Plugins) bool {
	trial := p.Trial()
	class := trial.Section("", []connector.Key{{Name: vectorStrategyKey, Type: connector.String}}).String(vectorStrategyKey)
	if class == "" {
		return false
	}
	strategy, _ := configparser.Build(trial, plugins.VectorStrategies, vectorStrategyKey, class, "")
	return embedding.Of(strategy) != nil
}

// Embedding returns the embedding stage, or nil if the connector does not embed.
// It is also nil if [Plan.OpenWithoutStore] could not load the model.
func (plan *Plan) Embedding() *embedding.Stage { return plan.embedding }

// Embeds reports whether documents are stored as chunks, with vectors that only a write computes.
func (plan *Plan) Embeds() bool { return plan.Host.Embeds }

// OpenEmbedding makes the model ready, if there is one. The sink must be open. It may be called again after a transient error.
func (plan *Plan) OpenEmbedding(ctx context.Context) error {
	if plan.embedding == nil {
		return nil
	}
	return plan.embedding.Open(ctx, &plan.sink)
}

// PrepareDocument makes one document ready for [Plan.Write].
func (plan *Plan) PrepareDocument(ctx context.Context, doc *connector.Document) error {
	if plan.embedding == nil {
		return plan.sink.Prepare(ctx, doc)
	}
	failed, err := plan.embedding.Prepare(ctx, []*connector.Document{doc})
	return cmp.Or(err, failed[0])
}

// prepareDocuments is PrepareDocument for a sink that prepares in batches.
func (plan *Plan) prepareDocuments(ctx context.Context, docs []*connector.Document) (failed map[int]error, err error) {
	if plan.embedding == nil {
		return plan.sink.PrepareBatch(ctx, docs)
	}
	return plan.embedding.Prepare(ctx, docs)
}

func (plan *Plan) writeDocuments(ctx context.Context, docs []*connector.Document) (failed map[int]error, err error) {
	if plan.embedding == nil {
		return plan.sink.Sink.Write(ctx, docs)
	}
	return plan.embedding.Write(ctx, docs)
}

// previewDocument needs a sink with a Previewer.
func (plan *Plan) previewDocument(ctx context.Context, doc *connector.Document) ([]connector.Object, error) {
	if plan.embedding == nil {
		return plan.sink.Previewer.Preview(ctx, doc)
	}
	return plan.embedding.Preview(ctx, doc)
}

// ReadObjects returns all the objects that the store holds for the documents. It needs a sink with an Indexer.
func (plan *Plan) ReadObjects(ctx context.Context, docs []*connector.Document) ([]connector.Object, error) {
	if plan.embedding == nil {
		return connector.ReadExisting(ctx, plan.sink.Indexer, docs)
	}
	return plan.embedding.ReadChunks(ctx, docs)
}

// Search returns one hit for each document. It needs a sink with a Searcher.
func (plan *Plan) Search(ctx context.Context, q connector.Query) ([]connector.Hit, error) {
	if plan.embedding == nil {
		return chunked.Search(ctx, &plan.sink, q) // The records may be chunks that another connector made.
	}
	return plan.embedding.Search(ctx, q)
}
