package fluvio

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/sources/kafka"
)

// Fluvio has no consumer groups, and two tasks must never read one partition. So the tasks form
// a Kafka consumer group on an empty topic. Each partition of that topic is a slot, which stands
// for some of Fluvio's partitions. Rebalances and leases are then those of a Kafka connector.

// SlotCount is the number of slots, and so the maximum number of tasks that get work.
const SlotCount = 32

// slot puts a topic's partitions next to each other, as neighbouring slots go to different tasks.
func (p partition) slot() int32 {
	return int32((crc32.ChecksumIEEE([]byte(p.topic)) + uint32(p.index)) % SlotCount)
}

// kafkaSlots is the Kafka source for the slots topic.
type kafkaSlots struct {
	source.Source
	admin kafkaclient.Options
	topic kafkaclient.Topic
}

func newKafkaSlots(c source.Connector) kafkaSlots {
	topic := c.SlotsTopic
	topic.Partitions = SlotCount
	c.Subscription = source.Subscription{Topics: []string{topic.Name}}
	return kafkaSlots{Source: kafka.New(c), admin: c.KafkaAdmin, topic: topic}
}

func (s kafkaSlots) Consumer(task source.Task) source.Consumer {
	// The slots topic has no records, so it needs no checkpoints and can lose nothing.
	return slotsConsumer{s, source.Task{ClientID: task.ClientID, Log: task.Log, Stall: task.Stall, OnGap: func(int64) {}}}
}

// A slotsConsumer creates the slots topic before it joins the group.
type slotsConsumer struct {
	kafkaSlots
	task source.Task
}

func (s slotsConsumer) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	for {
		err := s.createTopic(ctx)
		if kafkaclient.IsFatal(err) {
			return err
		}
		s.task.Stall(s.topic, err)
		if err == nil {
			return s.Source.Consumer(s.task).Consume(ctx, handle)
		}
		if !wake.Sleep(ctx, time.Second) {
			return nil
		}
	}
}

// createTopic refuses an existing topic with too few partitions, as some of Fluvio's would have no reader.
func (s slotsConsumer) createTopic(ctx context.Context) error {
	client, err := kafkaclient.Open(s.admin, s.task.ClientID, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.EnsureTopic(ctx, s.topic); err != nil {
		return err
	}
	partitions, err := kafkaclient.Call(ctx, client, func() ([]int32, error) { return client.Partitions(s.topic.Name) })
	if err == nil && len(partitions) < SlotCount {
		return connector.Fatal.Mark(fmt.Errorf("the topic %s has %d partitions, and needs %d; add them", s.topic.Name, len(partitions), SlotCount))
	}
	return err
}
