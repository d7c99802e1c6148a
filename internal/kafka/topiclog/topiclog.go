// Package topiclog keeps state in a Kafka topic that every user of it reads whole.
package topiclog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/wake"
	"vecsink/record"
)

// A Log follows a whole topic. Every write goes through Kafka and comes back, so
// all who follow it see one order.
type Log struct {
	Kafka kafkaclient.Options
	// Topic is created if it is missing. One that is to be Compacted must be so.
	Topic kafkaclient.Topic
	// MustExist makes Open fail with ErrMissing instead.
	MustExist bool
	// SinglePartition refuses a topic with more.
	SinglePartition bool
	// Apply gets each record. Calls for different partitions overlap.
	Apply func(record.Message)

	reader, writer *kafkaclient.Client
	stop           context.CancelFunc
	followers      sync.WaitGroup

	mu       sync.Mutex
	next     map[int32]int64
	advanced chan struct{} // closed and replaced when next moves
}

// ErrMissing is wrapped by the error for a topic that must exist and does not.
var ErrMissing = errors.New("it does not exist")

// Open returns once Apply has seen all that the topic holds.
func (l *Log) Open(ctx context.Context) (err error) {
	l.next, l.advanced = map[int32]int64{}, make(chan struct{})
	var following context.Context
	following, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	l.writer, err = kafkaclient.Open(l.Kafka, "vecsink-"+l.Topic.Name, nil)
	if err != nil {
		return err
	}
	l.reader, err = kafkaclient.Open(l.Kafka, "vecsink-"+l.Topic.Name, nil)
	if err != nil {
		return err
	}
	partitions, err := l.prepareTopic(ctx)
	if err != nil {
		return err
	}
	if l.SinglePartition && len(partitions) != 1 {
		return connector.Fatal.Mark(fmt.Errorf("the topic %s has %d partitions, but needs exactly one to keep changes in order", l.Topic.Name, len(partitions)))
	}
	consumer, err := sarama.NewConsumerFromClient(l.reader.Client)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		l.next[partition] = 0
	}
	for _, partition := range partitions {
		l.followers.Go(func() { l.follow(following, consumer, partition) })
	}
	return l.Sync(ctx)
}

func (l *Log) prepareTopic(ctx context.Context) ([]int32, error) {
	if l.MustExist {
		cluster, err := l.writer.Describe(ctx, l.Topic.Name)
		if err != nil {
			return nil, err
		}
		if len(cluster.Topics) == 0 || errors.Is(cluster.Topics[0].Err, sarama.ErrUnknownTopicOrPartition) {
			return nil, fmt.Errorf("topic %s: %w", l.Topic.Name, ErrMissing)
		}
	}
	existed, err := l.writer.EnsureTopic(ctx, l.Topic)
	if err != nil {
		return nil, err
	}
	if existed && l.Topic.Compacted {
		if err := l.writer.CheckCompacted(ctx, l.Topic.Name); err != nil {
			return nil, err
		}
	}
	return kafkaclient.Call(ctx, l.writer, func() ([]int32, error) { return l.writer.Partitions(l.Topic.Name) })
}

func (l *Log) follow(ctx context.Context, consumer sarama.Consumer, partition int32) {
	for from := sarama.OffsetOldest; ctx.Err() == nil; wake.Sleep(ctx, time.Second) {
		messages, err := consumer.ConsumePartition(l.Topic.Name, partition, from)
		if err != nil {
			if errors.Is(err, sarama.ErrOffsetOutOfRange) {
				from = sarama.OffsetOldest
			}
			continue
		}
		unwatch := context.AfterFunc(ctx, messages.AsyncClose)
		for m := range messages.Messages() {
			l.Apply(kafkaclient.Message(m))
			from = m.Offset + 1
			l.advance(partition, from)
		}
		unwatch()
	}
}

func (l *Log) advance(partition int32, next int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next[partition] = next
	close(l.advanced)
	l.advanced = make(chan struct{})
}

func (l *Log) position(partition int32) (int64, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.next[partition], l.advanced
}

// Sync returns once Apply has seen every write that was complete when it was called.
func (l *Log) Sync(ctx context.Context) error {
	l.mu.Lock()
	partitions := int32(len(l.next))
	l.mu.Unlock()
	for partition := range partitions {
		end, err := l.offset(ctx, partition, sarama.OffsetNewest)
		if err != nil {
			return err
		}
		if err := l.waitFor(ctx, partition, end); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) offset(ctx context.Context, partition int32, which int64) (int64, error) {
	return kafkaclient.Call(ctx, l.writer, func() (int64, error) { return l.writer.GetOffset(l.Topic.Name, partition, which) })
}

func (l *Log) waitFor(ctx context.Context, partition int32, end int64) error {
	const quiet = 300 * time.Millisecond
	for {
		next, advanced := l.position(partition)
		if next >= end {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return l.writer.Explain(fmt.Errorf("reading %s to its end: %w", l.Topic.Name, ctx.Err()))
		case <-time.After(quiet): // the rest may be transaction markers, or gone
			oldest, err := l.offset(ctx, partition, sarama.OffsetOldest)
			if err != nil {
				return err
			}
			if readable, err := l.writer.SkipUnreadable(ctx, l.Topic.Name, partition, max(next, oldest)); err == nil && readable >= end {
				l.skipTo(partition, readable)
			}
		}
	}
}

func (l *Log) skipTo(partition int32, next int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next[partition] = max(l.next[partition], next)
}

// ClusterID returns the ID of the Kafka cluster that the topic is in.
func (l *Log) ClusterID(ctx context.Context) (string, error) {
	cluster, err := l.writer.Describe(ctx, l.Topic.Name)
	if err != nil || cluster.ClusterID == nil {
		return "", err
	}
	return *cluster.ClusterID, nil
}

// Write appends the records and returns once Apply has seen them.
func (l *Log) Write(ctx context.Context, records []record.Message) error {
	if err := l.writer.Produce(ctx, l.Topic.Name, records); err != nil {
		return err
	}
	return l.Sync(ctx)
}

// Close stops following the topic.
func (l *Log) Close() {
	l.stop()
	for _, client := range []*kafkaclient.Client{l.reader, l.writer} {
		if client != nil {
			client.HangUp()
		}
	}
	l.followers.Wait()
	for _, client := range []*kafkaclient.Client{l.reader, l.writer} {
		if client != nil {
			client.Close()
		}
	}
}
