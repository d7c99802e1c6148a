package vectorstrategy

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"vecsink/connector"
	"vecsink/internal/embedding"
	"vecsink/record"
)

// slowBytes is the size of a document of about a hundred chunks.
const slowBytes = 128 << 10

// An embeddingSink writes each document as its chunks, of which the first is the document itself.
type embeddingSink struct {
	*fromText
	inner  connector.Sink
	can    connector.Capabilities // the inner sink's
	reader connector.Reader       // the inner sink, once it is open
	meter  *connector.Stage
}

// Declare withdraws what the inner sink lacks.
func (s *embeddingSink) Declare(c *connector.Capabilities) {
	c.Reader, c.Scanner, c.Indexer = s.can.Reader, s.can.Scanner, s.can.Indexer
	if s.can.Previewer == nil {
		c.Previewer = nil
	}
	if s.can.Searcher == nil {
		c.Searcher = nil
	}
}

func (s *embeddingSink) Open(ctx context.Context) error {
	if s.reader == nil {
		reader := s.can.Reader
		if reader == nil {
			return connector.Fatal.Mark(errors.New("this sink cannot read its objects back, so old chunks could not be removed; choose another vector.strategy"))
		}
		if err := s.inner.Open(ctx); err != nil {
			return err
		}
		s.reader, s.meter = reader, s.host.Meters.Stage("embed")
	}
	return s.embedder.Open(ctx)
}

func (s *embeddingSink) Close() error { return errors.Join(s.inner.Close(), s.embedder.Close()) }

// Prepare has the inner sink judge a likeness of the first chunk. So types follow the log,
// and a bad record costs no embedding.
func (s *embeddingSink) Prepare(ctx context.Context, doc *connector.Document) error {
	if doc.Delete {
		return s.can.Prepare(ctx, doc)
	}
	if s.embedder.Dimensions() == 0 {
		if err := s.measure(ctx, doc); err != nil {
			return err
		}
	}
	likeness := layout{doc: doc, vectorName: s.vectorName, chunks: []*embedding.Chunk{{Text: "text", Hash: "hash", Vector: s.standIn()}}}
	probe := likeness.first(1)
	if err := s.prepare(ctx, probe); err != nil {
		return err
	}
	doc.Collection, doc.Name, doc.Prepared, doc.Barrier, doc.Append = probe.Collection, probe.Name, probe.Prepared, probe.Barrier, probe.Append
	doc.Slow = record.Struct(doc.Fields).Size() > slowBytes
	return nil
}

// standIn returns a vector of the model's length, or nil while that is not known.
func (s *embeddingSink) standIn() []float32 {
	if s.embedder.Dimensions() == 0 {
		return nil
	}
	vector := make([]float32, s.embedder.Dimensions())
	vector[0] = 1
	return vector
}

// measure learns the model's dimensions from the document's own first vector, if it has one.
func (s *embeddingSink) measure(ctx context.Context, doc *connector.Document) error {
	l, err := s.layOut(doc)
	if err != nil || len(l.chunks) == 0 {
		return err
	}
	s.embedder.Recall(l.chunks[:1])
	if s.embedder.Dimensions() > 0 {
		return nil
	}
	first := l.removal(0)
	if err := s.prepare(ctx, first); err != nil {
		return err
	}
	stored, err := s.reader.Read(ctx, []*connector.Document{first})
	if err != nil {
		return err
	}
	s.embedder.Reuse(l.chunks[:1], s.vectorsOf(stored))
	if s.embedder.Dimensions() > 0 {
		return nil
	}
	return l.nameRecord(s.embedder.Measure(ctx, l.chunks[0]))
}

func (s *embeddingSink) prepare(ctx context.Context, chunk *connector.Document) error {
	return s.blameModel(s.can.Prepare(ctx, chunk))
}

// blameModel makes a vector's wrong length fatal, as every other record's would be wrong too.
func (s *embeddingSink) blameModel(err error) error {
	if !errors.Is(err, connector.ErrDimensions) {
		return err
	}
	return connector.Fatal.Mark(fmt.Errorf("the model %s gives vectors of %d dimensions, and the collection takes another length; "+
		"use the model that it was made for, or write to a new one with collection.mapping: %w", s.embedder.Model(), s.embedder.Dimensions(), err))
}

func (s *embeddingSink) property(o *connector.Object, name string) record.Value {
	value, _ := record.Struct(o.Fields).Get(s.reader.Property(o.Collection, name))
	return value
}

// vectorsOf returns stored chunks' vectors by hash.
func (s *embeddingSink) vectorsOf(objects []*connector.Object) map[string][]float32 {
	vectors := map[string][]float32{}
	for _, o := range objects {
		if o == nil {
			continue
		}
		if vector, ok := o.Vector(s.vectorName); ok {
			vectors[s.property(o, connector.ChunkHash).Str()] = vector.Dense
		}
	}
	return vectors
}

// countOf returns how many chunks a stored document may have.
func (s *embeddingSink) countOf(first *connector.Object) int {
	if first == nil {
		return 0
	}
	count, _ := strconv.ParseFloat(s.property(first, connector.ChunkCount).Text(), 64)
	return min(max(1, int(count)), embedding.MaxChunks)
}

func (s *embeddingSink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	return s.reader.Read(ctx, docs)
}

func (s *embeddingSink) Property(collection, field string) string {
	return s.reader.Property(collection, field)
}

func (s *embeddingSink) Scan(ctx context.Context, collection, tenant string, visit func([]connector.Object) error) error {
	return s.can.Scanner.Scan(ctx, collection, tenant, visit)
}

func (s *embeddingSink) Preview(ctx context.Context, doc *connector.Document) ([]connector.Object, error) {
	l, err := s.layOut(doc)
	if err != nil {
		return nil, err
	}
	standIn := s.standIn()
	for _, chunk := range l.chunks {
		chunk.Vector = standIn
	}
	var objects []connector.Object
	for index := range l.count() {
		chunk := l.later(index)
		if index == 0 {
			chunk = l.first(l.count())
		}
		if err := s.prepare(ctx, chunk); err != nil {
			return nil, err
		}
		previewed, err := s.can.Previewer.Preview(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for _, o := range previewed {
			o.Vectors = nil
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (s *embeddingSink) Layout(ctx context.Context, collection string) ([]connector.Column, error) {
	return s.can.Previewer.Layout(ctx, collection)
}

func (s *embeddingSink) EmbedQuery(ctx context.Context, text string) (connector.Vector, error) {
	vector, err := s.embedder.Query(ctx, text)
	return connector.Vector{Name: s.vectorName, Dense: vector}, err
}

func (s *embeddingSink) Search(ctx context.Context, q connector.Query) (_ []connector.Hit, err error) {
	if q.Vector.Dimensions() == 0 {
		q.Vector, err = s.EmbedQuery(ctx, q.Text)
		if err != nil {
			return nil, err
		}
	}
	if q.Vector.Name == "" {
		q.Vector.Name = s.vectorName
	}
	return connector.SearchDocuments(ctx, &s.can, q)
}
