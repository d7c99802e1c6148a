// Package fluvio is the source for Fluvio topics. It speaks Fluvio's own protocol, and keeps
// the offsets in Fluvio. The SC is Fluvio's controller, and an SPU is one of its brokers.
package fluvio

import (
	"context"
	"maps"
	"slices"

	"vecsink/internal/config/configparser"
	"vecsink/internal/source"
)

// Plugin is the source that source=fluvio chooses.
var Plugin = source.Plugin{
	Name:  "fluvio",
	Title: "Fluvio",
	Keys:  keys,
	New: func(p *configparser.Parser, c source.Connector) source.Source {
		return New(p, c, newKafkaSlots(c))
	},
}

// New returns the source for a connector. slots divides the [SlotCount] slots among its tasks.
func New(p *configparser.Parser, c source.Connector, slots source.Source) source.Source {
	return &fluvioSource{Connector: c, options: parseOptions(p, c.Name), slots: slots}
}

type fluvioSource struct {
	source.Connector
	options options
	slots   source.Source
}

func (s *fluvioSource) Consumer(task source.Task) source.Consumer { return &consumer{s, task} }

func (s *fluvioSource) Client(clientID string) source.Client {
	c := &client{fluvioSource: s, group: s.slots.Client(clientID)}
	c.life, c.hangUp = context.WithCancel(context.Background())
	return c
}

// subscribed returns the partitions that the connector reads, in order.
func (s *fluvioSource) subscribed(c *cluster) []partition {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(c.leaders), partition.compare), func(p partition) bool {
		chosen := s.options.partitions == nil || slices.Contains(s.options.partitions, p.index)
		return !s.Includes(p.topic) || !chosen || p == offsetsPartition
	})
}

// A consumer implements [source.Consumer].
type consumer struct {
	*fluvioSource
	source.Task
}

func (c *consumer) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return c.slots.Consumer(c.Task).Consume(ctx, func(ctx context.Context, slots source.Assignment) error {
		a := startAssignment(c, slots)
		err := handle(ctx, a)
		a.end(context.Cause(ctx))
		return err
	})
}
