package plugin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"vecsink/connector"
	"vecsink/internal/plugins/protocol"
)

// A server makes the worker's calls on the sink.
type server struct {
	plugin connector.Plugin[connector.Sink]
	sink   connector.Sink // nil until the first Open, which no other call overlaps
	log    *slog.Logger
	kept   kept

	mu       sync.Mutex
	scans    map[int]*scan
	lastScan int
}

func newServer(plugin connector.Plugin[connector.Sink]) *server {
	// go-plugin replaces os.Stderr later. The worker logs what the real one gets.
	return &server{plugin: plugin, log: slog.New(slog.NewTextHandler(os.Stderr, nil)), scans: map[int]*scan{}}
}

func (s *server) close() {
	if s.sink != nil {
		if err := s.sink.Close(); err != nil {
			s.log.Warn("closing the sink failed", "error", err)
		}
	}
}

func (s *server) handle(ctx context.Context, request *protocol.Request) *protocol.Reply {
	reply := new(protocol.Reply)
	reply.Err = s.call(ctx, request, reply)
	return reply
}

// as calls use with the sink as a T, if it is one.
func as[T any](s *server, what string, use func(T) error) error {
	able, ok := s.sink.(T)
	if !ok {
		return connector.Fatal.Mark(fmt.Errorf("%s cannot %s: %w", s.plugin.Class, what, errors.ErrUnsupported))
	}
	return use(able)
}

func (s *server) call(ctx context.Context, request *protocol.Request, reply *protocol.Reply) error {
	if request.Method == protocol.Open {
		return s.open(ctx, request)
	}
	if request.Method == protocol.Write && request.Numbers != nil {
		return s.writeKept(ctx, request.Numbers, reply)
	}
	ready, indexes, err := s.prepare(ctx, request.Docs, reply)
	if err != nil {
		return err
	}
	q := request.Query
	switch request.Method {
	case protocol.Prepare:
		s.kept.add(request.Numbers, request.Docs, request.Bytes)
		reply.Placements = make([]protocol.Placement, len(request.Docs))
		for i, doc := range request.Docs {
			reply.Placements[i] = protocol.Placement{Collection: doc.Collection, Name: doc.Name, Barrier: doc.Barrier, Append: doc.Append}
		}
		return nil
	case protocol.Write:
		return s.write(ctx, ready, indexes, reply)
	case protocol.Read:
		return as(s, "read objects back", func(reader connector.Reader) (err error) {
			err = errors.Join(reply.Failed...)
			if err == nil {
				reply.Objects, err = reader.Read(ctx, ready)
			}
			return err
		})
	case protocol.Property:
		return as(s, "read objects back", func(reader connector.Reader) error {
			reply.Columns = []connector.Column{{Name: reader.Property(q.Collection, q.Text)}}
			return nil
		})
	case protocol.Preview:
		return as(s, "preview objects", func(previewer connector.Previewer) error {
			if len(ready) == 0 {
				return errors.Join(reply.Failed...)
			}
			objects, err := previewer.Preview(ctx, ready[0])
			reply.Objects = pointers(objects)
			return err
		})
	case protocol.Layout:
		return as(s, "preview objects", func(previewer connector.Previewer) (err error) {
			reply.Columns, err = previewer.Layout(ctx, q.Collection)
			return err
		})
	case protocol.Search:
		return as(s, "search", func(searcher connector.Searcher) error {
			hits, err := searcher.Search(ctx, q)
			for i := range hits {
				reply.Objects, reply.Scores = append(reply.Objects, &hits[i].Object), append(reply.Scores, hits[i].Score)
			}
			return err
		})
	case protocol.Scan:
		return as(s, "list objects", func(scanner connector.Scanner) error { return s.next(ctx, s.startScan(scanner, q), reply) })
	case protocol.Next:
		return s.next(ctx, request.Cursor, reply)
	default:
		return connector.Fatal.Mark(errors.New("the plugin is older than the worker; build it again"))
	}
}

func pointers(objects []connector.Object) []*connector.Object {
	all := make([]*connector.Object, len(objects))
	for i := range objects {
		all[i] = &objects[i]
	}
	return all
}

func (s *server) open(ctx context.Context, request *protocol.Request) error {
	if s.sink == nil {
		values := map[string]string{}
		for _, f := range request.Config {
			values[f.Name] = f.Value.Str()
		}
		host := connector.NewHost()
		host.Connector, host.DryRun, host.Log = request.Connector, request.DryRun, s.log
		sink, err := connector.NewWithHost(host, s.plugin, values)
		if err != nil {
			return connector.Fatal.Mark(err)
		}
		s.sink = sink
	}
	return s.sink.Open(ctx)
}

// prepare returns the documents that are no bad records, with their indexes.
func (s *server) prepare(ctx context.Context, docs []*connector.Document, reply *protocol.Reply) (ready []*connector.Document, indexes []int, err error) {
	reply.Failed = make([]error, len(docs))
	for i, doc := range docs {
		switch err := connector.Prepare(ctx, s.sink, doc); {
		case err == nil:
			ready, indexes = append(ready, doc), append(indexes, i)
		case connector.IsRecordsFault(err):
			reply.Failed[i] = err
		default:
			return nil, nil, err
		}
	}
	return ready, indexes, nil
}

func (s *server) write(ctx context.Context, docs []*connector.Document, indexes []int, reply *protocol.Reply) error {
	if len(docs) == 0 {
		return nil
	}
	failed, err := s.sink.Write(ctx, docs)
	for i, refusal := range failed {
		reply.Failed[indexes[i]] = refusal
	}
	return err
}

func (s *server) writeKept(ctx context.Context, numbers []int64, reply *protocol.Reply) error {
	docs := s.kept.take(numbers)
	reply.Forgotten, reply.Failed = docs == nil, make([]error, len(numbers))
	indexes := make([]int, len(docs))
	for i := range indexes {
		indexes[i] = i
	}
	return s.write(ctx, docs, indexes, reply)
}
