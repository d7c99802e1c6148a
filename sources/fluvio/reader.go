package fluvio

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vecsink/internal/fluvio/wire"
	"vecsink/internal/source"
	"vecsink/internal/wake"
)

// A reader streams one partition, over a connection of its own, as nothing else ends a stream.
type reader struct {
	*assignment
	partition

	// Only run uses these.
	next      int64 // the first offset that has not been delivered; -1 until it is known
	delivered int64 // where the last delivery ended, which is before next after a gap
	fromFirst bool  // whether the partition appeared during the assignment, and so is read whole whatever fluvio.start says
	recreated bool  // whether a stored offset would be the old topic's
	maxBytes  int32

	stream atomic.Pointer[stream]
	done   atomic.Int64 // the first offset that has no outcome yet

	commitMu  sync.Mutex
	committer *committer // nil if there is no connection
	stored    int64      // -1 while nothing may be committed
}

type stream struct {
	leader int32
	end    context.CancelFunc
}

func newReader(a *assignment, p partition, isNew bool, partitions int) *reader {
	const bytesForAll, minBytes = 8 << 20, 64 << 10
	maxBytes := min(defaultFetchBytes, max(minBytes, bytesForAll/partitions))
	return &reader{assignment: a, partition: p, next: -1, stored: -1, fromFirst: isNew, maxBytes: int32(maxBytes)}
}

// follow ends the stream if its SPU is no longer the leader, as a former leader may just fall silent.
func (r *reader) follow(leader int32) {
	if s := r.stream.Load(); s != nil && s.leader != leader {
		s.end()
	}
}

func (r *reader) run() {
	defer r.Stall(r, nil)
	for r.life.Err() == nil {
		err := r.read()
		if errors.Is(err, wire.TopicDeleted) {
			r.forget()
		} else if err != nil {
			r.report(r, fmt.Errorf("reading %s: %w", r.partition, err))
			wake.Sleep(r.life, retryPause)
		}
	}
}

// forget resets the reader after its topic was deleted. It waits until the delivered records are
// done, so that none of their offsets is stored for a new one.
func (r *reader) forget() {
	r.Log.Warn("the topic was deleted. The store keeps its objects", "topic", r.topic, "partition", r.index)
	r.commitMu.Lock()
	r.stored = -1
	r.commitMu.Unlock()
	r.hangUp()
	for r.done.Load() < r.delivered && r.life.Err() == nil {
		wake.Sleep(r.life, 50*time.Millisecond)
	}
	r.next, r.delivered, r.fromFirst, r.recreated = -1, 0, true, true
}

// read follows one stream until it ends. It returns nil if it should be called again at once.
func (r *reader) read() error {
	c, err := r.describe(r.life)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancel(r.life)
	defer end()
	r.stream.Store(&stream{c.leaders[r.partition], end})
	if err := r.locate(ctx, c); err != nil {
		return err
	}
	conn, err := c.dialLeader(ctx, r.partition)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	id, err := conn.Send(wire.StreamFetch, streamRequest(r.partition, r.next, r.maxBytes, r.options.consumerID)...)
	r.Stall(r, nil)
	for err == nil {
		var streamID int32
		var d delivery
		streamID, d, err = r.receive(conn.Receive(id))
		if err != nil || len(d.batches) == 0 {
			break
		}
		next := d.batches[len(d.batches)-1].next
		_, err = conn.Send(wire.UpdateOffsets, 1, next, streamID) // which asks for more, and commits nothing
		select {
		case r.deliveries <- d:
			r.next, r.delivered = next, next
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// receive returns no batches if the stream must be opened again with a larger limit.
func (r *reader) receive(answer *wire.Reader) (streamID int32, d delivery, err error) {
	got, err := readStreamAnswer(answer, r.next)
	if err == nil && len(got.batches) == 0 {
		r.maxBytes, err = got.largerLimit(r.maxBytes, r.next)
	}
	return got.streamID, delivery{r.partition, got.batches, r.next}, err
}

// locate decides where to read from. A start without a stored offset is stored at once, as a
// restart would otherwise pick a later end and skip the records between.
func (r *reader) locate(ctx context.Context, c *cluster) error {
	if _, exists := c.leaders[r.partition]; !exists {
		return errors.New("it does not exist any more")
	}
	first, end, err := c.bounds(ctx, r.partition)
	if err != nil {
		return err
	}
	offsets, err := c.stored(ctx, r.options.consumerID)
	if err != nil {
		return err
	}
	next, found := offsets[r.partition]
	if r.next < 0 && (r.recreated || !found) {
		if err := r.checkRecreated(ctx); err != nil {
			return err
		}
	}
	switch {
	case r.next >= 0 && !found: // Fluvio drops a topic's offsets with it
		return wire.TopicDeleted
	case r.next >= 0:
		next = r.next
	case r.recreated || !found && r.fromFirst:
		next = first
	case !found:
		next = r.options.startIn(first, end)
	}
	switch {
	case next > end:
		return fmt.Errorf("offset %d is past its end, %d. If a new leader does not catch up, stop the connector and alter its offsets", next, end)
	case next < first && r.OnGap == nil:
		return source.LostRecords(r.topic, r.index, next, first)
	case next < first:
		r.Log.Error("records were removed from the topic before they were read, so the store may lack them",
			"topic", r.topic, "partition", r.index, "first_lost", next, "last_lost", first-1)
		r.OnGap(first - next)
		next = first
	}
	if r.next < 0 {
		r.commitMu.Lock()
		defer r.commitMu.Unlock()
		if err := r.store(ctx, c, next); err != nil {
			return err
		}
		if r.Checkpoints != nil {
			if err := r.Checkpoints.Save(ctx, []source.Checkpoint{{Topic: r.topic, Partition: r.index, Next: next}}); err != nil {
				return err
			}
		}
		r.done.Store(next)
		r.Log.Info("reading from Fluvio", "topic", r.topic, "partition", r.index, "offset", next)
	}
	r.next, r.recreated = next, false
	return nil
}

// checkRecreated applies lost.records.policy if a partition without a valid offset has been read before.
// Fluvio drops a topic's offsets with the topic, so only a checkpoint tells that after a restart.
func (r *reader) checkRecreated(ctx context.Context) error {
	if !r.recreated && r.Checkpoints != nil {
		checkpoints, err := r.Checkpoints.Load(ctx)
		if err != nil {
			return err
		}
		r.recreated = slices.ContainsFunc(checkpoints, func(c source.Checkpoint) bool { return c.Topic == r.topic && c.Partition == r.index })
	}
	if !r.recreated {
		return nil
	}
	const cause = "the connector's offset is gone, as when the topic was deleted and created again"
	if r.OnGap == nil {
		return source.LogChanged(r.topic, r.index, cause)
	}
	r.Log.Error(cause+"; reading from the start. The store may hold changes that the topic no longer has", "topic", r.topic, "partition", r.index)
	return nil
}
