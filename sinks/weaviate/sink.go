package weaviate

import (
	"context"
	"fmt"

	"vecsink/connector"
	"vecsink/internal/schema"
)

// A batchAPI sends batches, over gRPC or over REST.
type batchAPI interface {
	// put returns Weaviate's message for each object that it refused, by index.
	put(ctx context.Context, objects []*object) (refused map[int]string, err error)
	// remove deletes by ID.
	remove(ctx context.Context, collection, tenant string, ids []string) (removal, error)
	close() error
}

type removal struct {
	matched, removed, failed int64
	cause                    string // of a failure; empty over gRPC
}

type sink struct {
	settings
	client  *client
	batches batchAPI // nil until Open succeeds
	schemas *schema.Manager[*collection, *object]
	names   collectionNames
	lengths lengths
}

func newSink(config connector.Config) (connector.Sink, error) {
	settings, err := readSettings(config)
	if err != nil {
		return nil, err
	}
	s := &sink{settings: settings, client: newClient(settings)}
	s.schemas = schema.NewManager(s, "collection", s.policy, s.host)
	return s, nil
}

func (s *sink) Open(ctx context.Context) error {
	if s.oidcSecret != "" {
		if err := s.client.discoverIssuer(ctx); err != nil {
			return err
		}
	}
	if err := s.client.readVersion(ctx); err != nil {
		return err
	}
	var err error
	s.batches, err = newBatchAPI(s.client)
	return err
}

func (s *sink) Close() error {
	s.client.http.CloseIdleConnections()
	if s.batches == nil {
		return nil
	}
	return s.batches.close()
}

func (s *sink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	failed, err := s.writeBatch(ctx, batch)
	if err == nil {
		err = s.reindexRepairs(ctx, batch, failed)
	}
	if err != nil {
		s.client.interruptions.Add(1)
		return nil, err
	}
	return failed, nil
}

func (s *sink) writeBatch(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	w := write{sink: s, batch: batch, failed: map[int]error{}}
	upserts := make([]int, 0, len(batch))
	deletes := map[shard][]*connector.Document{}
	for i, doc := range batch {
		if doc.Delete {
			key := shard{doc.Collection, doc.Tenant}
			deletes[key] = append(deletes[key], doc)
		} else {
			upserts = append(upserts, i)
		}
	}
	if err := w.upsert(ctx, upserts, true); err != nil {
		return nil, err
	}
	for from, docs := range deletes {
		if err := s.delete(ctx, from, docs); err != nil {
			return nil, fmt.Errorf("deleting from %s: %w", from.collection, err)
		}
	}
	return w.failed, nil
}
