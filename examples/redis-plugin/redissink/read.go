package redissink

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"vecsink/connector"
)

// These are optional. They give the sink embedding in chunks, try, verify and search.

func (s *sink) Property(_, field string) string { return field }

func (s *sink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	pipe := s.client.Pipeline()
	replies := make([]*redis.StringCmd, len(docs))
	for i, doc := range docs {
		replies[i] = pipe.HGet(ctx, objectsKey(doc.Collection), doc.ID.String())
	}
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return nil, classify(err)
	}
	objects := make([]*connector.Object, len(docs))
	for i, reply := range replies {
		data, err := reply.Bytes()
		if err == nil {
			objects[i], err = decode(docs[i].Collection, docs[i].ID.String(), data)
		}
		if err != nil && !errors.Is(err, redis.Nil) {
			return nil, classify(err)
		}
	}
	return objects, nil
}

func (s *sink) Preview(_ context.Context, doc *connector.Document) ([]connector.Object, error) {
	if doc.Delete {
		return nil, nil
	}
	object, err := decode(doc.Collection, doc.ID.String(), encode(doc))
	if err != nil {
		return nil, err
	}
	return []connector.Object{*object}, nil
}

func (s *sink) Scan(ctx context.Context, collection, _ string, visit func([]connector.Object) error) error {
	const pageSize = 500
	for cursor, first := uint64(0), true; first || cursor != 0; first = false {
		pairs, next, err := s.client.HScan(ctx, objectsKey(collection), cursor, "", pageSize).Result()
		cursor = next
		if err != nil {
			return classify(err)
		}
		var page []connector.Object
		for i := 0; i < len(pairs); i += 2 {
			object, err := decode(collection, pairs[i], []byte(pairs[i+1]))
			if err != nil {
				return err
			}
			page = append(page, *object)
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	return nil
}

// Search looks at every object, as plain Redis has no vector index.
func (s *sink) Search(ctx context.Context, q connector.Query) ([]connector.Hit, error) {
	return connector.SearchByScan(ctx, s, q)
}
