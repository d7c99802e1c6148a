package vectorstrategy

import (
	"context"

	"vecsink/connector"
)

func (s *embeddingSink) ReadChunks(ctx context.Context, docs []*connector.Document) ([]connector.Object, error) {
	firsts, err := s.reader.Read(ctx, docs)
	if err != nil {
		return nil, err
	}
	var objects []connector.Object
	var later []*connector.Document
	for i, first := range firsts {
		if first == nil {
			continue
		}
		objects = append(objects, *first)
		l := layout{doc: docs[i]}
		for index := 1; index < s.countOf(first); index++ {
			later = append(later, l.address(index))
		}
	}
	chunks, err := connector.ReadExisting(ctx, s.reader, later)
	return append(objects, chunks...), err
}
