package worker

import (
	"context"
	"fmt"
	"time"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
	"vecsink/internal/task"
	"vecsink/sources/fluvio"
	"vecsink/sources/kafka"
)

// slotsTopic stays empty. The tasks of a Fluvio connector divide its partitions in place of Fluvio's.
func (c *Config) slotsTopic() kafkaclient.Topic {
	return kafkaclient.Topic{Name: c.own.String(groupKey) + "-slots", Partitions: fluvio.SlotCount, Replicas: c.statusTopic().Replicas}
}

// fluvioTopics returns nil unless the connector reads Fluvio.
func (c compiled) fluvioTopics() *fluvio.Source {
	if c.plan.Source != task.FluvioSource {
		return nil
	}
	return &fluvio.Source{Options: c.fluvio, Topics: c.plan.Topics, Pattern: c.plan.TopicPattern}
}

// fluvioSource turns the task's Kafka consumer into the holder of its slots.
func (c *Config) fluvioSource(of compiled, consumer *kafka.Source) *fluvio.Source {
	src := of.fluvioTopics()
	src.CommitInterval, src.Log, src.Stall, src.OnGap = consumer.CommitInterval, consumer.Log, consumer.Stall, consumer.OnGap
	src.Slots = slots{consumer, of.groupAdmin, c.slotsTopic()}
	consumer.Topics, consumer.Pattern = []string{c.slotsTopic().Name}, nil
	return src
}

// slots is a consumer whose topic is created first.
type slots struct {
	*kafka.Source
	admin kafkaclient.Options
	topic kafkaclient.Topic
}

func (s slots) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	for err := s.create(ctx); err != nil; err = s.create(ctx) {
		if kafkaclient.IsFatal(err) {
			return err
		}
		s.Stall(s.topic, err)
		if !kafkaclient.Sleep(ctx, time.Second) {
			return nil
		}
	}
	s.Stall(s.topic, nil)
	return s.Source.Consume(ctx, handle)
}

// create refuses a topic of another size, with which some of Fluvio's partitions would be nobody's.
func (s slots) create(ctx context.Context) error {
	client, err := kafkaclient.Open(s.admin, s.ClientID, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.EnsureTopic(ctx, s.topic); err != nil {
		return err
	}
	partitions, err := kafkaclient.Call(ctx, client, func() ([]int32, error) { return client.Partitions(s.topic.Name) })
	if err == nil && len(partitions) < fluvio.SlotCount {
		return connector.Fatal.Mark(fmt.Errorf("the topic %s has %d partitions, and needs %d; add them", s.topic.Name, len(partitions), fluvio.SlotCount))
	}
	return err
}

// fluvioOffsets changes offsets only while no task holds a slot. Kafka refuses to reset the slots' group until then.
type fluvioOffsets struct {
	*fluvio.Source
	slots kafka.Group
}

func (f fluvioOffsets) Alter(ctx context.Context, offsets []source.Offset) error {
	if err := f.slots.Reset(ctx); err != nil {
		return err
	}
	return f.Source.Alter(ctx, offsets)
}

func (f fluvioOffsets) Reset(ctx context.Context) error {
	if err := f.slots.Reset(ctx); err != nil {
		return err
	}
	return f.Source.Reset(ctx)
}
