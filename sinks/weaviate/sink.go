package weaviate

import (
	"context"
	"fmt"
	"sync"

	"vecsink/connector"
)

// A batchAPI is one of the two ways to send batches.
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
	lengths lengths

	// mu guards the caches and their properties' scratch space. It is held during
	// schema calls, which writes wait for only after a refusal.
	mu          sync.Mutex
	names       map[string]string // as Weaviate spells them
	collections map[string]*collection
	seen        map[string]origin // of those that have existed
}

func newSink(config connector.Config) (connector.Sink, error) {
	s, err := readSettings(config)
	if err != nil {
		return nil, err
	}
	return &sink{settings: s, client: newClient(s), names: map[string]string{}, collections: map[string]*collection{}, seen: map[string]origin{}}, nil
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
