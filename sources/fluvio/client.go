package fluvio

import (
	"context"
	"sync/atomic"

	"vecsink/internal/source"
)

// A client implements [source.Client]. Each of its calls makes its own connections.
type client struct {
	*fluvioSource
	group source.Client // the consumer group that holds the slots

	life   context.Context
	hangUp context.CancelFunc

	// known is the SC's last answer, or nil if a call has failed since.
	known atomic.Pointer[cluster]
}

func (c *client) Close() {
	c.hangUp()
	c.group.Close()
}

// withCluster asks the SC about the cluster, then makes a call that ends when the client is closed.
func withCluster[T any](ctx context.Context, c *client, call func(context.Context, *cluster) (T, error)) (T, error) {
	c.known.Store(nil)
	return withKnownCluster(ctx, c, call)
}

// withKnownCluster is withCluster for frequent calls. It reuses the SC's last answer until a call fails.
func withKnownCluster[T any](ctx context.Context, c *client, call func(context.Context, *cluster) (T, error)) (result T, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(c.life, cancel)
	defer stop()

	known := c.known.Load()
	if known == nil {
		known, err = c.options.describe(ctx)
		if err != nil {
			return result, err
		}
		c.known.Store(known)
	}
	result, err = call(ctx, known)
	if err != nil {
		c.known.Store(nil)
	}
	return result, err
}
