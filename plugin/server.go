package plugin

import (
	"context"
	"log/slog"
	"os"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

// A server makes the worker's calls on the sink. It relies on the worker to make only those that
// validation has reported. The sink's errors go into the responses, so a method's own error
// means a malformed request.
type server struct {
	protocol.UnimplementedSinkServer
	plugin connector.Plugin[connector.Sink]
	can    connector.Capabilities // empty until the first Open, which no other call overlaps
	log    *slog.Logger
	kept   keptDocuments
}

func newServer(plugin connector.Plugin[connector.Sink]) *server {
	// go-plugin replaces os.Stderr later. The worker logs what the real one gets.
	return &server{plugin: plugin, log: slog.New(slog.NewTextHandler(os.Stderr, nil))}
}

func (s *server) close() {
	if s.can.Sink == nil {
		return
	}
	if err := s.can.Sink.Close(); err != nil {
		s.log.Warn("closing the sink failed", "error", err)
	}
}

func (s *server) Open(ctx context.Context, request *protocol.OpenRequest) (*protocol.OpenResponse, error) {
	if s.can.Sink == nil {
		host := request.GetHost().Decode()
		host.Connector, host.DryRun, host.Log = request.GetConnector(), request.GetDryRun(), s.log
		sink, err := connector.NewWithHost(host, s.plugin, request.GetConfig())
		if err != nil {
			return &protocol.OpenResponse{Error: protocol.NewError(connector.Fatal.Mark(err))}, nil
		}
		s.can = connector.CapabilitiesOf(sink)
	}
	return &protocol.OpenResponse{Error: protocol.NewError(s.can.Sink.Open(ctx))}, nil
}

// A placement is the part of a document that Prepare may change and the worker needs back.
type placement struct {
	collection, name string
	scheduling       connector.Scheduling
}

func placementOf(doc *connector.Document) placement {
	return placement{doc.Collection, doc.Name, doc.Scheduling}
}

func (s *server) Prepare(ctx context.Context, request *protocol.PrepareRequest) (*protocol.PrepareResponse, error) {
	docs, err := protocol.DecodeDocuments(request.GetDocuments())
	if err != nil {
		return nil, err
	}
	before := make([]placement, len(docs))
	for i, doc := range docs {
		before[i] = placementOf(doc)
	}
	failed, err := s.prepare(ctx, docs)
	if err != nil {
		return &protocol.PrepareResponse{Error: protocol.NewError(err)}, nil
	}
	s.kept.add(request.GetFirstHandle(), docs, len(request.GetDocuments()))
	response := &protocol.PrepareResponse{Failed: errorsByIndex(failed), Kept: true}
	for i, doc := range docs {
		if placementOf(doc) != before[i] {
			response.Placements = append(response.Placements, &protocol.Placement{
				Index: uint32(i), Collection: []byte(doc.Collection), Name: []byte(doc.Name),
				Barrier: doc.Barrier, Append: doc.Append, Lingers: doc.Lingers,
			})
		}
	}
	return response, nil
}

// prepare returns the bad records by index, or else an error that is no record's fault.
func (s *server) prepare(ctx context.Context, docs []*connector.Document) (failed map[int]error, err error) {
	if s.can.PrepareBatch != nil {
		return s.can.PrepareBatch(ctx, docs)
	}
	failed = map[int]error{}
	for i, doc := range docs {
		err := s.can.Prepare(ctx, doc)
		if connector.IsRecordsFault(err) {
			failed[i] = err
		} else if err != nil {
			return nil, err
		}
	}
	return failed, nil
}

func (s *server) Write(ctx context.Context, request *protocol.WriteRequest) (*protocol.WriteResponse, error) {
	if len(request.GetHandles()) > 0 {
		docs := s.kept.take(request.GetHandles())
		if docs == nil {
			return &protocol.WriteResponse{UnknownHandle: true}, nil
		}
		return writeResponse(s.can.Sink.Write(ctx, docs)), nil
	}
	docs, err := protocol.DecodeDocuments(request.GetDocuments())
	if err != nil {
		return nil, err
	}
	return writeResponse(s.prepareAndWrite(ctx, docs)), nil
}

// prepareAndWrite writes documents that have just crossed, and so have lost what Prepare left in them.
func (s *server) prepareAndWrite(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
	refused, err := s.prepare(ctx, docs)
	if err != nil {
		return nil, err
	}
	failed := map[int]error{}
	batch, indexes := make([]*connector.Document, 0, len(docs)), make([]int, 0, len(docs))
	for i, doc := range docs {
		if refused[i] != nil {
			failed[i] = refused[i]
		} else {
			batch, indexes = append(batch, doc), append(indexes, i)
		}
	}
	if len(batch) == 0 {
		return failed, nil
	}
	refused, err = s.can.Sink.Write(ctx, batch)
	for i, refusal := range refused {
		failed[indexes[i]] = refusal
	}
	return failed, err
}

func writeResponse(failed map[int]error, err error) *protocol.WriteResponse {
	return &protocol.WriteResponse{Error: protocol.NewError(err), Failed: errorsByIndex(failed)}
}

func errorsByIndex(failed map[int]error) map[uint32]*protocol.Error {
	messages := map[uint32]*protocol.Error{}
	for i, err := range failed {
		if err != nil {
			messages[uint32(i)] = protocol.NewError(err)
		}
	}
	return messages
}
