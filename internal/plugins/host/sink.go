package host

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"vecsink/connector"
	"vecsink/internal/plugins/protocol"
)

// A sink passes each call on to a plugin's process.
type sink struct {
	*supervisor
	verdict    protocol.Verdict
	properties sync.Map // names, by collection and field
	numbered   atomic.Int64
}

// A number stands for a prepared document that the plugin keeps. No process is given one twice.
type number int64

// Declare leaves the sink with the capabilities that its plugin has reported.
func (s *sink) Declare(c *connector.Capabilities) {
	*c = connector.Capabilities{Sink: s}
	if s.verdict.Prepares {
		c.Preparer, c.PrepareBatch = s, s.PrepareAll
	}
	if s.verdict.Reads {
		c.Reader = s
	}
	if s.verdict.Scans {
		c.Scanner = s
	}
	if s.verdict.Previews {
		c.Previewer = s
	}
	if s.verdict.Searches {
		c.Searcher = s
	}
}

func (s *sink) Open(ctx context.Context) error {
	_, err := s.call(ctx, &protocol.Request{Method: protocol.Open})
	return err
}

func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	failed, err := s.PrepareAll(ctx, []*connector.Document{doc})
	if err != nil {
		return err
	}
	return failed[0]
}

func (s *sink) PrepareAll(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
	numbers := make([]int64, len(docs))
	for i := range numbers {
		numbers[i] = s.numbered.Add(1)
	}
	reply, failed, err := s.send(ctx, &protocol.Request{Method: protocol.Prepare, Docs: docs, Numbers: numbers})
	if err != nil {
		return nil, err
	}
	for i, placed := range reply.Placements {
		docs[i].Prepared = number(numbers[i])
		docs[i].Collection, docs[i].Name, docs[i].Barrier, docs[i].Append = placed.Collection, placed.Name, placed.Barrier, placed.Append
	}
	return failed, nil
}

func (s *sink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	numbers := make([]int64, 0, len(batch))
	for _, doc := range batch {
		if n, kept := doc.Prepared.(number); kept && !doc.Repair {
			numbers = append(numbers, int64(n))
		}
	}
	if len(numbers) == len(batch) {
		if reply, failed, err := s.send(ctx, &protocol.Request{Method: protocol.Write, Numbers: numbers}); err != nil || !reply.Forgotten {
			return failed, err
		}
	}
	_, failed, err := s.send(ctx, &protocol.Request{Method: protocol.Write, Docs: batch})
	return failed, err
}

func (s *sink) send(ctx context.Context, request *protocol.Request) (*protocol.Reply, map[int]error, error) {
	reply, err := s.call(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	if count := max(len(request.Docs), len(request.Numbers)); len(reply.Failed) != count {
		return nil, nil, connector.Fatal.Mark(fmt.Errorf("the plugin answered for %d of %d records", len(reply.Failed), count))
	}
	failed := map[int]error{}
	for i, refusal := range reply.Failed {
		if refusal != nil {
			failed[i] = refusal
		}
	}
	return reply, failed, nil
}

func objectsOf(reply *protocol.Reply) []connector.Object {
	objects := make([]connector.Object, len(reply.Objects))
	for i, object := range reply.Objects {
		objects[i] = *object
	}
	return objects
}

func (s *sink) Preview(ctx context.Context, doc *connector.Document) ([]connector.Object, error) {
	reply, _, err := s.send(ctx, &protocol.Request{Method: protocol.Preview, Docs: []*connector.Document{doc}})
	if err != nil {
		return nil, err
	}
	return objectsOf(reply), nil
}

func (s *sink) Layout(ctx context.Context, collection string) ([]connector.Column, error) {
	reply, err := s.call(ctx, &protocol.Request{Method: protocol.Layout, Query: connector.Query{Collection: collection}})
	if err != nil {
		return nil, err
	}
	return reply.Columns, nil
}

func (s *sink) Search(ctx context.Context, q connector.Query) ([]connector.Hit, error) {
	reply, err := s.call(ctx, &protocol.Request{Method: protocol.Search, Query: q})
	if err != nil {
		return nil, err
	}
	var hits []connector.Hit
	for i, object := range objectsOf(reply) {
		hits = append(hits, connector.Hit{Object: object, Score: reply.Scores[i]})
	}
	return hits, nil
}

func (s *sink) Scan(ctx context.Context, collection, tenant string, visit func([]connector.Object) error) error {
	request := &protocol.Request{Method: protocol.Scan, Query: connector.Query{Collection: collection, Tenant: tenant}}
	for {
		reply, err := s.call(ctx, request)
		if err != nil || reply.Cursor == 0 {
			return err
		}
		if err := visit(objectsOf(reply)); err != nil {
			return err
		}
		request = &protocol.Request{Method: protocol.Next, Cursor: reply.Cursor}
	}
}

func (s *sink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	addresses := make([]*connector.Document, len(docs))
	for i, doc := range docs {
		address := *doc // as a delete, for which Prepare does no more than place it
		address.Delete, address.Fields, address.Vectors = true, nil, nil
		addresses[i] = &address
	}
	reply, _, err := s.send(ctx, &protocol.Request{Method: protocol.Read, Docs: addresses})
	if err != nil {
		return nil, err
	}
	return reply.Objects, nil
}

// Property can return no error, and a guess would lose a stored value. So it fails the task if three processes do.
func (s *sink) Property(collection, field string) string {
	if name, known := s.properties.Load([2]string{collection, field}); known {
		return name.(string)
	}
	for tries := 1; ; tries++ {
		reply, err := s.call(context.Background(), &protocol.Request{Method: protocol.Property, Query: connector.Query{Collection: collection, Text: field}})
		if err == nil {
			s.properties.Store([2]string{strings.Clone(collection), strings.Clone(field)}, reply.Columns[0].Name)
			return reply.Columns[0].Name
		}
		if tries == 3 {
			panic(err)
		}
	}
}
