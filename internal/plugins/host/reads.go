package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

// objectsOf takes the results of a call.
func (s *sink) objectsOf(response *protocol.ObjectsResponse, err error) ([]connector.Object, error) {
	if err != nil {
		return nil, err
	}
	objects, err := protocol.DecodeObjects(response.GetObjects())
	if err != nil {
		return nil, s.violation(err)
	}
	return objects, nil
}

func (s *sink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	// The plugin prepares what it gets. Preparing a delete names the object and changes nothing in the store.
	deletes := make([]*connector.Document, len(docs))
	for i, doc := range docs {
		asDelete := *doc
		asDelete.Delete, asDelete.Fields, asDelete.Vectors = true, nil, nil
		deletes[i] = &asDelete
	}
	request := &protocol.DocumentsRequest{Documents: protocol.AppendDocuments(nil, deletes)}
	objects, err := s.objectsOf(call(ctx, s.supervisor, protocol.SinkClient.Read, request))
	if err != nil {
		return nil, err
	}
	if len(objects) != len(docs) {
		return nil, s.violation(fmt.Errorf("it reads %d objects for %d documents", len(objects), len(docs)))
	}
	found := make([]*connector.Object, len(objects))
	for i := range objects {
		if objects[i].ID != "" {
			found[i] = &objects[i]
		}
	}
	return found, nil
}

// Property cannot return an error, and a guessed name would lose a stored value. So it tries
// three processes and then panics, which fails the task.
func (s *sink) Property(collection, field string) string {
	if name, known := s.properties.Load([2]string{collection, field}); known {
		return name.(string)
	}
	request := &protocol.PropertyRequest{Collection: []byte(collection), Field: []byte(field)}
	for tries := 1; ; tries++ {
		response, err := call(context.Background(), s.supervisor, protocol.SinkClient.Property, request)
		if err == nil {
			name := string(response.GetName())
			s.properties.Store([2]string{strings.Clone(collection), strings.Clone(field)}, name)
			return name
		}
		if tries == 3 {
			panic(err)
		}
	}
}

func (s *sink) Scan(ctx context.Context, collection, tenant string, visit func([]connector.Object) error) error {
	opening, cancel := withDeadline(ctx)
	defer cancel()
	p, err := s.ready(opening)
	if err != nil {
		return err
	}
	// A scan may take any time, so the timeout applies to each page.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stream, err := p.Scan(ctx, &protocol.CollectionRequest{Collection: []byte(collection), Tenant: []byte(tenant)})
	if err != nil {
		return s.callFailed(ctx, p, err)
	}
	for {
		response, err := nextPage(stream, stop)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return s.callFailed(ctx, p, err)
		}
		page, err := s.objectsOf(response, response.GetError().Err())
		if err != nil {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
	}
}

func nextPage(stream grpc.ServerStreamingClient[protocol.ObjectsResponse], stop context.CancelCauseFunc) (*protocol.ObjectsResponse, error) {
	timeout := time.AfterFunc(defaultTimeout, func() { stop(context.DeadlineExceeded) })
	defer timeout.Stop()
	return stream.Recv()
}

func (s *sink) Preview(ctx context.Context, doc *connector.Document) ([]connector.Object, error) {
	request := &protocol.DocumentsRequest{Documents: protocol.AppendDocuments(nil, []*connector.Document{doc})}
	return s.objectsOf(call(ctx, s.supervisor, protocol.SinkClient.Preview, request))
}

func (s *sink) Layout(ctx context.Context, collection string) ([]connector.Column, error) {
	response, err := call(ctx, s.supervisor, protocol.SinkClient.Layout, &protocol.CollectionRequest{Collection: []byte(collection)})
	if err != nil {
		return nil, err
	}
	var columns []connector.Column
	for _, column := range response.GetColumns() {
		columns = append(columns, connector.Column{Name: string(column.GetName()), Type: column.GetType()})
	}
	return columns, nil
}

func (s *sink) Search(ctx context.Context, q connector.Query) ([]connector.Hit, error) {
	response, err := call(ctx, s.supervisor, protocol.SinkClient.Search, &protocol.SearchRequest{Query: protocol.EncodeQuery(q)})
	objects, err := s.objectsOf(response, err)
	if err != nil {
		return nil, err
	}
	scores := response.GetScores()
	if len(scores) != len(objects) {
		return nil, s.violation(fmt.Errorf("it gives %d scores for %d hits", len(scores), len(objects)))
	}
	var hits []connector.Hit
	for i, object := range objects {
		hits = append(hits, connector.Hit{Object: object, Score: scores[i]})
	}
	return hits, nil
}

func (s *sink) probe(ctx context.Context, collection string) (written bool, err error) {
	response, err := call(ctx, s.supervisor, protocol.SinkClient.Probe, &protocol.CollectionRequest{Collection: []byte(collection)})
	return response.GetWritten(), err
}
