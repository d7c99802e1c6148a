package embedding

import (
	"context"
	"slices"

	"vecsink/connector"
)

// Preview returns the objects that Write would store for a prepared document, one for each chunk.
// It embeds nothing, so they have no vectors. The sink must have a Previewer.
func (s *Stage) Preview(ctx context.Context, doc *connector.Document) ([]connector.Object, error) {
	d, err := s.split(doc)
	if err != nil || doc.Delete {
		return nil, err
	}
	dummy := s.dummyVector()
	for _, chunk := range d.chunks {
		chunk.Vector = dummy
	}
	chunks := []*connector.Document{d.firstChunk(d.objectCount())}
	for index := 1; index < d.objectCount(); index++ {
		chunks = append(chunks, d.laterChunk(index))
	}
	var objects []connector.Object
	for page := range slices.Chunk(chunks, pageSize) {
		if err := s.prepareEvery(ctx, page...); err != nil {
			return nil, err
		}
		for _, chunk := range page {
			previewed, err := s.sink.Previewer.Preview(ctx, chunk)
			if err != nil {
				return nil, err
			}
			objects = append(objects, previewed...)
		}
	}
	for i := range objects {
		objects[i].Vectors = nil
	}
	return objects, nil
}
