package fluvio

import (
	"context"
	"fmt"
	"math"

	"vecsink/internal/fluvio/wire"
	"vecsink/internal/wake"
)

// A committer stores one partition's offset.
//
// Fluvio takes a commit only under a stream's ID, and tells that ID only with the stream's
// first answer, which an idle partition never gets. So this is a stream of its own, from past
// the log's end: it is refused at once, and its ID serves all the same.
type committer struct {
	*wire.Conn
	stream int32
}

func (c *cluster) openCommitter(ctx context.Context, p partition, consumerID string) (*committer, error) {
	conn, err := c.dialLeader(ctx, p)
	if err != nil {
		return nil, err
	}
	r := conn.Call(ctx, wire.StreamFetch, streamRequest(p, math.MaxInt64, 1, consumerID)...)
	r.Take(int(r.Int16()))
	stream := r.Int32()
	if r.Err != nil {
		_ = conn.Close()
		return nil, r.Err
	}
	return &committer{conn, stream}, nil // if this SPU is no leader, commit says so
}

func (c *committer) commit(ctx context.Context, next int64) error {
	r := c.Call(ctx, wire.UpdateConsumerOffset, next-1, c.stream)
	r.Int64()
	r.Code()
	return r.Err
}

func (r *reader) commitRegularly() {
	defer r.Stall(&r.commitMu, nil)
	for wake.Sleep(r.life, r.CommitInterval) {
		r.report(&r.commitMu, r.commit(r.life))
	}
}

// commit stores the offset up to which the records are done, if that has moved.
func (r *reader) commit(ctx context.Context) error {
	r.commitMu.Lock()
	defer r.commitMu.Unlock()
	done := r.done.Load()
	if r.stored < 0 || done == r.stored {
		return nil
	}
	// The open connection may have been idle too long, or cut off by a stop. A new one is then tried.
	if r.committer != nil && r.store(ctx, nil, done) == nil {
		return nil
	}
	c, err := r.describe(ctx)
	if err != nil {
		return err
	}
	offsets, err := c.stored(ctx, r.options.consumerID)
	if _, found := offsets[r.partition]; err != nil || !found { // Fluvio drops the offsets with their topic, so this is not the one that was read
		return err
	}
	return r.store(ctx, c, done)
}

// store commits an offset. The caller holds r.commitMu. c may be nil if the reader has a committer.
func (r *reader) store(ctx context.Context, c *cluster, next int64) (err error) {
	if r.committer == nil {
		r.committer, err = c.openCommitter(ctx, r.partition, r.options.consumerID)
	}
	if err == nil {
		err = r.committer.commit(ctx, next)
		if err != nil {
			_ = r.committer.Close()
			r.committer = nil
		}
	}
	if err != nil {
		return fmt.Errorf("storing the offset of %s: %w", r.partition, err)
	}
	r.stored = next
	return nil
}

func (r *reader) hangUp() {
	r.commitMu.Lock()
	defer r.commitMu.Unlock()
	if r.committer != nil {
		_ = r.committer.Close()
		r.committer = nil
	}
}
