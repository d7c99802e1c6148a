package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/record"
)

// A Browser reads topics at any offset, without joining a group or committing.
type Browser struct {
	Client *kafkaclient.Client
	// Hidden topics cannot be read.
	Hidden []string
}

// A Place names a partition.
type Place struct {
	Topic     string
	Partition int32
}

// A Range is the offsets of one partition from From up to, but not including, To.
type Range struct {
	Place
	From, To int64
}

// ErrExpired says that retention removed records while they were being read.
var ErrExpired = errors.New("records expired while they were being read; run the command again")

// Places returns, in order, the partitions of the named topics that exist or, without
// names, of the topics that match.
func (b Browser) Places(ctx context.Context, names []string, matches func(topic string) bool) ([]Place, error) {
	cluster, err := b.Client.Describe(ctx, names...)
	if err != nil {
		return nil, err
	}
	var places []Place
	for _, t := range cluster.Topics {
		switch {
		case len(names) == 0 && (t.IsInternal || !matches(t.Name)), slices.Contains(b.Hidden, t.Name):
		case t.Err == sarama.ErrUnknownTopicOrPartition:
		case t.Err != sarama.ErrNoError:
			return nil, b.Client.Explain(fmt.Errorf("topic %s: %w", t.Name, t.Err))
		default:
			for _, p := range t.Partitions {
				places = append(places, Place{t.Name, p.ID})
			}
		}
	}
	slices.SortFunc(places, func(a, b Place) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return places, nil
}

// Range returns all that a partition holds now.
func (b Browser) Range(ctx context.Context, at Place) (Range, error) {
	return kafkaclient.Call(ctx, b.Client, func() (span Range, err error) {
		span.Place = at
		span.From, err = b.Client.GetOffset(at.Topic, at.Partition, sarama.OffsetOldest)
		if err == nil {
			span.To, err = b.Client.GetOffset(at.Topic, at.Partition, sarama.OffsetNewest)
		}
		return span, err
	})
}

// Fetch returns one page, and waits out a change of leader.
func (b Browser) Fetch(ctx context.Context, at Place, from int64) (page kafkaclient.Page, err error) {
	const attempts = 20
	if slices.Contains(b.Hidden, at.Topic) {
		return page, connector.Fatal.Mark(fmt.Errorf("%s holds the worker's own state, and cannot be read", at.Topic))
	}
	for attempt := 1; ; attempt++ {
		page, err = b.Client.Fetch(ctx, at.Topic, at.Partition, from)
		if errors.Is(err, sarama.ErrOffsetOutOfRange) {
			return page, connector.Fatal.Mark(fmt.Errorf("partition %d of %s: %w", at.Partition, at.Topic, ErrExpired))
		}
		if err == nil || attempt == attempts || kafkaclient.IsFatal(err) || !kafkaclient.Sleep(ctx, 500*time.Millisecond) {
			return page, err
		}
		_ = b.Client.Do(ctx, func() error { return b.Client.RefreshMetadata(at.Topic) }) // the next fetch says what is still wrong
	}
}

// Read passes a range's messages to visit, a page at a time, and returns the offset that it
// reached. That is short of the span's end if the partition ended earlier when Read began.
func (b Browser) Read(ctx context.Context, span Range, visit func([]record.Message) error) (next int64, err error) {
	for next = span.From; next < span.To; {
		page, err := b.Fetch(ctx, span.Place, next)
		if err != nil {
			return next, err
		}
		span.To = min(span.To, page.End)
		if within := slices.DeleteFunc(page.Messages, func(m record.Message) bool { return m.Offset >= span.To }); len(within) > 0 {
			if err := visit(within); err != nil {
				return next, err
			}
		}
		next = max(next, min(page.Next, span.To))
	}
	return next, nil
}
