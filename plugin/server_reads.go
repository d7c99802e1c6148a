package plugin

import (
	"context"
	"errors"
	"maps"
	"slices"

	"google.golang.org/grpc"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

func objectsResponse(objects []connector.Object, err error) *protocol.ObjectsResponse {
	if err != nil {
		return &protocol.ObjectsResponse{Error: protocol.NewError(err)}
	}
	return &protocol.ObjectsResponse{Objects: protocol.EncodeObjects(objects)}
}

// prepared returns a request's documents once they are prepared. A bad record fails them all.
func (s *server) prepared(ctx context.Context, request *protocol.DocumentsRequest) ([]*connector.Document, error) {
	docs, err := protocol.DecodeDocuments(request.GetDocuments())
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	failed, err := s.prepare(ctx, docs)
	if err != nil {
		return nil, err
	}
	return docs, errors.Join(slices.Collect(maps.Values(failed))...)
}

func (s *server) Read(ctx context.Context, request *protocol.DocumentsRequest) (*protocol.ObjectsResponse, error) {
	docs, err := s.prepared(ctx, request)
	if err != nil {
		return objectsResponse(nil, err), nil
	}
	found, err := s.can.Reader.Read(ctx, docs)
	objects := make([]connector.Object, len(found))
	for i, object := range found {
		if object != nil {
			objects[i] = *object
		}
	}
	return objectsResponse(objects, err), nil
}

func (s *server) Property(_ context.Context, request *protocol.PropertyRequest) (*protocol.PropertyResponse, error) {
	name := s.can.Reader.Property(string(request.GetCollection()), string(request.GetField()))
	return &protocol.PropertyResponse{Name: []byte(name)}, nil
}

func (s *server) Scan(request *protocol.CollectionRequest, stream grpc.ServerStreamingServer[protocol.ObjectsResponse]) error {
	send := func(page []connector.Object) error { return stream.Send(objectsResponse(page, nil)) }
	if err := s.can.Scanner.Scan(stream.Context(), string(request.GetCollection()), string(request.GetTenant()), send); err != nil {
		return stream.Send(objectsResponse(nil, err))
	}
	return nil
}

func (s *server) Preview(ctx context.Context, request *protocol.DocumentsRequest) (*protocol.ObjectsResponse, error) {
	docs, err := s.prepared(ctx, request)
	if err != nil {
		return objectsResponse(nil, err), nil
	}
	return objectsResponse(s.can.Previewer.Preview(ctx, docs[0])), nil
}

func (s *server) Layout(ctx context.Context, request *protocol.CollectionRequest) (*protocol.LayoutResponse, error) {
	columns, err := s.can.Previewer.Layout(ctx, string(request.GetCollection()))
	response := &protocol.LayoutResponse{Error: protocol.NewError(err)}
	for _, column := range columns {
		response.Columns = append(response.Columns, &protocol.Column{Name: []byte(column.Name), Type: protocol.Text(column.Type)})
	}
	return response, nil
}

func (s *server) Search(ctx context.Context, request *protocol.SearchRequest) (*protocol.ObjectsResponse, error) {
	query, err := protocol.DecodeQuery(request.GetQuery())
	if err != nil {
		return nil, err
	}
	hits, err := s.can.Searcher.Search(ctx, query)
	objects, scores := make([]connector.Object, len(hits)), make([]float64, len(hits))
	for i, hit := range hits {
		objects[i], scores[i] = hit.Object, hit.Score
	}
	response := objectsResponse(objects, err)
	response.Scores = scores
	return response, nil
}

func (s *server) Probe(ctx context.Context, request *protocol.CollectionRequest) (*protocol.ProbeResponse, error) {
	written, err := s.can.Probe(ctx, string(request.GetCollection()))
	return &protocol.ProbeResponse{Written: written, Error: protocol.NewError(err)}, nil
}
