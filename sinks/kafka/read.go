package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/IBM/sarama"
	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/record"
)

func (s *sink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	objects := make([]*connector.Object, len(docs))
	if err := s.latest(ctx, docs, func(i int, m *record.Message) { objects[i] = decode(m, docs[i].StoreID()) }); err != nil {
		return nil, err
	}
	return objects, nil
}

func (*sink) Property(_, field string) string { return field }

// latest calls found with the latest record of each document whose object exists.
func (s *sink) latest(ctx context.Context, docs []*connector.Document, found func(i int, m *record.Message)) error {
	byTopic := map[string]map[uuid.UUID][]int{}
	for i, doc := range docs {
		if byTopic[doc.Collection] == nil {
			byTopic[doc.Collection] = map[uuid.UUID][]int{}
		}
		byTopic[doc.Collection][doc.ID] = append(byTopic[doc.Collection][doc.ID], i)
	}
	for topic, indexesByID := range byTopic {
		if err := s.withIndex(ctx, topic, func(x *index, client *kafkaclient.Client) error {
			return x.visit(ctx, client, slices.Collect(maps.Keys(indexesByID)), func(id uuid.UUID, m *record.Message) error {
				for _, i := range indexesByID[id] {
					found(i, m)
				}
				return nil
			})
		}); err != nil {
			return err
		}
	}
	return nil
}

// withIndex calls use with the topic's index, once that is up to date. Every read goes through it, so its
// check keeps searches out of the worker's own topics.
func (s *sink) withIndex(ctx context.Context, topic string, use func(*index, *kafkaclient.Client) error) error {
	if err := s.CheckCollection(topic); err != nil {
		return connector.BadRecord.Mark(err)
	}
	return s.detectDrop(ctx, topic, s.withClient(func(client *kafkaclient.Client) error {
		partitions, err := countPartitions(ctx, client, topic)
		if err != nil {
			return err
		}
		if partitions == 0 && s.stateOf(topic) == written {
			return fmt.Errorf("topic %s: %w", topic, sarama.ErrUnknownTopicOrPartition)
		}
		x := s.indexOf(topic)
		if err := x.catchUp(ctx, client, partitions); err != nil {
			return err
		}
		return use(x, client)
	}))
}

func (s *sink) Scan(ctx context.Context, topic, tenant string, visit func([]connector.Object) error) error {
	if tenant != "" {
		return connector.BadRecord.Mark(s.CheckTenants())
	}
	const pageBytes = 1 << 20
	var page []connector.Object
	size := 0
	err := s.withIndex(ctx, topic, func(x *index, client *kafkaclient.Client) error {
		return x.visit(ctx, client, x.ids(), func(id uuid.UUID, m *record.Message) error {
			if object := decode(m, id.String()); object != nil {
				page = append(page, *object)
				size += kafkaclient.BatchedSize(m)
			}
			if size < pageBytes {
				return nil
			}
			full := page
			page, size = nil, 0
			return visit(full)
		})
	})
	if err != nil || page == nil {
		return err
	}
	return visit(page)
}

func (*sink) Preview(_ context.Context, doc *connector.Document) ([]connector.Object, error) {
	if doc.Delete {
		return nil, nil
	}
	return []connector.Object{*decode(doc.Prepared.(*record.Message), doc.StoreID())}, nil
}

// Layout is the same for every topic, as a topic has no schema.
func (s *sink) Layout(ctx context.Context, topic string) ([]connector.Column, error) {
	if !s.isReady(topic) {
		if missing, err := s.isMissing(ctx, topic); err != nil || missing {
			return nil, err
		}
	}
	return []connector.Column{{Name: "(key)", Type: "text"}, {Name: "(value)", Type: "JSON"}}, nil
}
