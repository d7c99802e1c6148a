package fluvio

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"vecsink/connector"
	"vecsink/internal/fluvio/wire"
)

// A cluster is what the SC said at one time.
type cluster struct {
	endpoint
	leaders map[partition]int32
	spus    map[int32]spu
}

// describe asks the SC. The profile is read each time, so renewed certificates are picked up.
func (o options) describe(ctx context.Context) (*cluster, error) {
	e, err := o.endpoint()
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	conn, err := e.dial(ctx, e.address, e.domain, wire.List)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	c := &cluster{endpoint: e, leaders: map[partition]int32{}}
	list := func(kind string, system bool, read func(*wire.Reader)) error {
		r := conn.Call(ctx, wire.List, kind, wire.Sized(wire.Encode(0, false, system)))
		r.Take(int(r.Int16()) + 4) // the kind and the length
		read(r)
		return r.Err
	}
	partitions := func(r *wire.Reader) { readPartitions(r, c.leaders) }
	err = list("Partition", false, partitions)
	if err == nil {
		err = list("Partition", true, partitions)
	}
	if err == nil {
		err = list("SPU", false, func(r *wire.Reader) { c.spus = readSPUs(r, e.local) })
	}
	if err != nil {
		return nil, fmt.Errorf("Fluvio at %s: %w", e.address, err)
	}
	return c, nil
}

func (e endpoint) dial(ctx context.Context, address, serverName string, needs wire.API) (*wire.Conn, error) {
	config := e.tls.Clone()
	if config != nil {
		config.ServerName = serverName
		if e.domain == "" {
			config.ServerName, _, _ = net.SplitHostPort(address)
		}
	}
	conn, err := wire.Dial(ctx, address, config, needs)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, connector.Fatal.Mark(fmt.Errorf("Fluvio at %s: %w; check the profile's ca_cert and domain, or fluvio.ssl.truststore.* and %s", address, err, domainKey))
	}
	if err != nil {
		return nil, fmt.Errorf("Fluvio at %s: %w", address, err)
	}
	return conn, nil
}

func (c *cluster) dialLeader(ctx context.Context, p partition) (*wire.Conn, error) {
	id, exists := c.leaders[p]
	leader, known := c.spus[id]
	if !exists || !known {
		return nil, fmt.Errorf("Fluvio at %s shows no leader for %s", c.address, p)
	}
	return c.dial(ctx, leader.address, leader.name+"."+c.domain, wire.StreamFetch)
}

// ask makes one call to a partition's leader, over a connection of its own.
func (c *cluster) ask(ctx context.Context, p partition, api wire.API, body ...any) *wire.Reader {
	conn, err := c.dialLeader(ctx, p)
	if err != nil {
		return &wire.Reader{Err: err}
	}
	defer conn.Close()
	return conn.Call(ctx, api, body...)
}

// bounds returns the first offset that a partition has, and the one after its last.
func (c *cluster) bounds(ctx context.Context, p partition) (first, end int64, err error) {
	r := c.ask(ctx, p, wire.FetchOffsets, 1, p.topic, 1, p.index)
	r.Take(4 + 2 + len(p.topic) + 4) // one topic, with one partition
	r.Code()
	r.Int32() // the partition
	first, end = r.Int64(), r.Int64()
	return first, end, r.Err
}

// stored returns the offsets that a consumer reads next. Fluvio stores the one before, which was processed last.
func (c *cluster) stored(ctx context.Context, consumerID string) (map[partition]int64, error) {
	r := c.ask(ctx, offsetsPartition, wire.FetchConsumerOffsets, true, false, true, consumerID)
	r.Code()
	next := map[partition]int64{}
	for range r.Items {
		owner, p, last := r.String(), partition{r.String(), r.Int32()}, r.Int64()
		r.Int64() // when it was stored
		if owner == consumerID {
			next[p] = last + 1
		}
	}
	if r.Err != nil {
		return nil, fmt.Errorf("reading the stored offsets: %w", r.Err)
	}
	return next, nil
}
