// Package embedding is the stage between a task's batches and its sink. It splits each document's
// text into chunks, gets their vectors, and writes the chunks in the document's place.
//
// The task calls [Stage.Prepare] for every document in log order, and [Stage.Write] for each
// batch. Embedding happens in Write, because by then superseded versions have been dropped and
// nothing else writes the document.
//
// The subpackages each have one job:
//
//	chunked      how chunks are stored: property names, IDs, and search by document
//	embedder     from a text to chunks with vectors, through all of the following
//	chunker      where a text is split
//	vectorcache  vectors by hash, in memory and on disk
//	caller       batching, limits and concurrency of requests, and finding a bad text
//	provider     one file for each embedding service
//	tokens       token counts for the models of those services
//	local        the model that runs in the process
package embedding

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
	"vecsink/internal/embedding/embedder"
	"vecsink/internal/metrics"
	"vecsink/record"
)

// MeterName is the name under which the stage's time is measured.
const MeterName = "embed"

const (
	textFieldsKey = "embedding.fields"
	templateKey   = "embedding.template"
	vectorNameKey = "embedding.vector.name"
)

// Keys declares the keys that [New] reads.
var Keys = append([]connector.Key{
	{Name: textFieldsKey, Type: connector.List, Doc: "The fields whose text is embedded, each as a paragraph. Dots lead into nested objects. Unset, it is a plain-text message, or the field `text`."},
	{Name: templateKey, Type: connector.String, Doc: "Instead of `" + textFieldsKey + "`: a text in which `${name}` stands for a field, such as `${title} by ${author}`."},
	{Name: vectorNameKey, Type: connector.String, Affects: connector.OnVectors, Doc: "The named vector to fill, in a collection that has several."},
}, embedder.Keys...)

// A Stage embeds one task's documents. AssignVectors and Prepare are called from one goroutine.
// Once the stage is open, the other methods are safe for concurrent use.
type Stage struct {
	text       *textSource
	embedder   *embedder.Embedder
	vectorName string
	host       *connector.Host

	// Open sets these.
	sink  *connector.Capabilities
	meter *metrics.Stage
}

// New returns a stage for the values of [Keys]. It does no I/O. If the config has faults,
// the result is not nil, so that [Of] still recognizes it, but it must not be used.
func New(config connector.Config) (*Stage, error) {
	text, textErr := newTextSource(config)
	e, err := embedder.New(config)
	return &Stage{text: text, embedder: e, vectorName: config.String(vectorNameKey), host: config.Host}, errors.Join(textErr, err)
}

// Of returns the stage that a connector's vector strategy stands for, or nil if the connector does not embed.
// Users ask for embedding through vector.strategy, so the stage is made as that plugin's instance.
func Of(strategy connector.VectorStrategy) *Stage {
	stage, _ := strategy.(*Stage)
	return stage
}

// AssignVectors assigns none, as vectors are made in Write. It rejects a document that cannot be embedded.
func (s *Stage) AssignVectors(_ context.Context, doc *connector.Document) error {
	for _, f := range doc.Fields {
		if slices.Contains(chunked.Properties, f.Name) {
			return record.InField(f.Name, errors.New("chunks have a property of this name; rename the field with the ReplaceField$Value transform"))
		}
	}
	if slices.ContainsFunc(doc.Vectors, func(v connector.Vector) bool { return v.Name == s.vectorName }) {
		return errors.New("the record brings the vector that would be embedded; drop it, or name another in " + vectorNameKey)
	}
	return s.text.check(doc, s.host)
}

// Open makes the model ready, and sets the sink that gets the chunks. The caller opens and closes
// that sink. Open is called again after a transient error.
func (s *Stage) Open(ctx context.Context, sink *connector.Capabilities) error {
	if sink.Reader == nil {
		return connector.Fatal.Mark(errors.New("this sink cannot read its objects back, so old chunks could not be removed; choose another vector.strategy"))
	}
	s.sink = sink
	s.meter = metrics.Of(s.host).Stage(MeterName)
	return s.embedder.Open(ctx)
}

// Close releases the model. It is safe when Open failed or never ran.
func (s *Stage) Close() error { return s.embedder.Close() }

// prepareObjects has the sink prepare objects that the stage has made. failed holds the bad records by index.
func (s *Stage) prepareObjects(ctx context.Context, objects []*connector.Document) (failed map[int]error, err error) {
	failed, err = chunked.PrepareAll(ctx, s.sink, objects)
	if err != nil {
		return nil, s.escalateDimensions(err)
	}
	for _, cause := range failed {
		if errors.Is(cause, connector.ErrDimensions) {
			return nil, s.escalateDimensions(cause)
		}
	}
	return failed, nil
}

// prepareEvery is prepareObjects for objects that are useless unless the sink accepts them all.
func (s *Stage) prepareEvery(ctx context.Context, objects ...*connector.Document) error {
	failed, err := s.prepareObjects(ctx, objects)
	for i := range objects {
		if failed[i] != nil {
			return failed[i]
		}
	}
	return err
}

// escalateDimensions makes a wrong vector length fatal. A sink takes it for one record's
// fault, but here the model is to blame, and every other record would fail too.
func (s *Stage) escalateDimensions(err error) error {
	if !errors.Is(err, connector.ErrDimensions) {
		return err
	}
	return connector.Fatal.Mark(fmt.Errorf("the model %s gives vectors of %d dimensions, and the collection takes another length; "+
		"use the model that it was made for, or write to a new one with collection.mapping: %w", s.embedder.Model(), s.embedder.Dimensions(), err))
}
