package fluvio

import (
	"context"
	"errors"
	"fmt"

	"vecsink/connector"
	"vecsink/internal/fluvio/wire"
	"vecsink/internal/source"
)

// Partitions implements [source.Log].
func (c *client) Partitions(ctx context.Context) ([]source.Partition, error) {
	return withCluster(ctx, c, func(_ context.Context, cluster *cluster) (partitions []source.Partition, _ error) {
		for _, p := range c.subscribed(cluster) {
			partitions = append(partitions, source.Partition{Topic: p.topic, Index: p.index})
		}
		return partitions, nil
	})
}

// Describe implements [source.Log]. Fluvio's topics have no IDs.
func (c *client) Describe(ctx context.Context, topic string) (id string, partitions int32, err error) {
	partitions, err = withCluster(ctx, c, func(_ context.Context, cluster *cluster) (count int32, _ error) {
		for p := range cluster.leaders {
			if p.topic == topic {
				count = max(count, p.index+1)
			}
		}
		if count == 0 {
			return 0, fmt.Errorf("Fluvio at %s shows no topic %s", cluster.address, topic)
		}
		return count, nil
	})
	return "", partitions, err
}

// Range implements [source.Log].
func (c *client) Range(ctx context.Context, p source.Partition) (source.Range, error) {
	return withKnownCluster(ctx, c, func(ctx context.Context, cluster *cluster) (source.Range, error) {
		first, end, err := cluster.bounds(ctx, partition{p.Topic, p.Index})
		if err != nil {
			return source.Range{}, fmt.Errorf("%s: %w", p, err)
		}
		return source.Range{Partition: p, From: first, To: end}, nil
	})
}

// Fetch implements [source.Log].
func (c *client) Fetch(ctx context.Context, p source.Partition, from int64) (source.Page, error) {
	// A stream sends nothing until there are records, so the partition's end must be known first.
	held, err := c.Range(ctx, p)
	if err != nil {
		return source.Page{}, err
	}
	outOfRange := fmt.Errorf("%s, offset %d: %w", p, from, source.ErrOutOfRange)
	if from < held.From || from > held.To {
		return source.Page{}, outOfRange
	}
	page := source.Page{Next: from, Intact: from, End: held.To}
	if from == held.To {
		return page, nil
	}
	at := partition{p.Topic, p.Index}
	batches, err := withKnownCluster(ctx, c, func(ctx context.Context, cluster *cluster) ([]batch, error) {
		return cluster.fetch(ctx, at, from)
	})
	if errors.Is(err, wire.OffsetEvicted) {
		return source.Page{}, outOfRange
	}
	if err != nil {
		return source.Page{}, fmt.Errorf("reading %s: %w", at, err)
	}

	const enoughBytes = 4 << 20 // after decompression
	size := 0
	for _, b := range batches {
		messages, err := c.options.decode(nil, b, at, from)
		if err != nil && page.Next > from {
			break // it fails the next fetch
		}
		if err != nil {
			return source.Page{}, connector.Fatal.Mark(err)
		}
		page.Messages = append(page.Messages, messages...)
		page.Next = b.next
		size += sizeOf(messages)
		if size >= enoughBytes {
			break
		}
	}
	page.Intact = page.Next // Fluvio does not compact
	page.End = max(page.End, page.Next)
	return page, nil
}

// fetch returns at least one batch from an offset that the partition holds.
func (c *cluster) fetch(ctx context.Context, p partition, from int64) ([]batch, error) {
	for maxBytes := int32(defaultFetchBytes); ; {
		// Only closing its connection ends a stream, so each attempt has its own.
		answer := c.ask(ctx, p, wire.StreamFetch, streamRequest(p, from, maxBytes, "")...)
		got, err := readStreamAnswer(answer, from)
		if err != nil || len(got.batches) > 0 {
			return got.batches, err
		}
		maxBytes, err = got.largerLimit(maxBytes, from)
		if err != nil {
			return nil, err
		}
	}
}
