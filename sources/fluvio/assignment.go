package fluvio

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/record"
)

// An assignment reads the partitions of some slots, including those that appear while it lasts.
type assignment struct {
	*consumer
	slots source.Assignment

	life    context.Context // its cause is the error that ended the reading
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	readers sync.Map // by partition

	deliveries chan delivery
	current    delivery // what Poll has yet to return of the last delivery

	mu        sync.Mutex // held while the SC is asked
	cluster   *cluster
	described time.Time
}

// A delivery is the batches of one answer from a stream.
type delivery struct {
	partition
	batches []batch
	from    int64
}

const (
	retryPause = 500 * time.Millisecond
	// discoverInterval is the time between checks for new partitions and moved leaders.
	discoverInterval = 2 * time.Second
)

func startAssignment(c *consumer, slots source.Assignment) *assignment {
	a := &assignment{consumer: c, slots: slots, deliveries: make(chan delivery)}
	a.life, a.stop = context.WithCancelCause(context.Background())
	a.running.Go(a.discover)
	return a
}

// describe asks the SC about the cluster. Readers that lose their leader together share one answer.
func (a *assignment) describe(ctx context.Context) (*cluster, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.described) > retryPause/2 {
		c, err := a.options.describe(ctx)
		if err != nil {
			return nil, err
		}
		a.cluster, a.described = c, time.Now()
	}
	return a.cluster, nil
}

// report shows an attempt's error in the task's status, or that it is over. A fatal one ends the reading.
func (a *assignment) report(who any, err error) {
	switch {
	case a.life.Err() != nil:
	case connector.ClassOf(err, connector.Transient) == connector.Fatal:
		a.stop(err)
	default:
		a.Stall(who, err)
	}
}

// discover starts a reader for each of the slots' partitions, and tells the readers of moved leaders.
func (a *assignment) discover() {
	defer a.Stall(a, nil)
	for discovered, pause := false, time.Duration(0); wake.Sleep(a.life, pause); {
		c, err := a.describe(a.life)
		a.report(a, err)
		if err != nil {
			pause = retryPause
			continue
		}
		subscribed := a.subscribed(c)
		pause = discoverInterval
		if len(subscribed) == 0 {
			pause = retryPause
			if !discovered {
				a.Log.Info("waiting for a topic to read: Fluvio shows none of the configured ones")
			}
		}
		for _, p := range subscribed {
			if known, reading := a.readers.Load(p); reading {
				known.(*reader).follow(c.leaders[p])
			} else if a.owns(p) {
				r := newReader(a, p, discovered, len(subscribed))
				a.readers.Store(p, r)
				a.running.Go(r.run)
				a.running.Go(r.commitRegularly)
			}
		}
		discovered = true
	}
}

// Poll decodes the batches, so that those which wait for it stay compressed.
func (a *assignment) Poll(ctx context.Context) (messages []record.Message, err error) {
	const enoughBytes, enoughRecords = 1 << 20, 2000
	for size := 0; size < enoughBytes && len(messages) < enoughRecords; {
		if len(a.current.batches) == 0 && len(messages) > 0 {
			break
		}
		if len(a.current.batches) == 0 {
			select {
			case a.current = <-a.deliveries:
			case <-a.life.Done():
				return nil, context.Cause(a.life)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		more, err := a.options.decode(messages, a.current.batches[0], a.current.partition, a.current.from)
		if err != nil && len(messages) > 0 {
			break // it fails the next poll
		}
		if err != nil {
			return nil, connector.Fatal.Mark(fmt.Errorf("%w. To pass it, stop the connector and alter its offsets", err))
		}
		size += sizeOf(more[len(messages):])
		messages, a.current.batches = more, a.current.batches[1:]
	}
	return messages, nil
}

func (a *assignment) owns(p partition) bool {
	return slices.ContainsFunc(a.slots.Partitions(), func(slot source.Offset) bool { return slot.Partition == p.slot() })
}

// Partitions returns nil, as new partitions join a running assignment.
func (a *assignment) Partitions() []source.Offset { return nil }

func (a *assignment) Lease() source.Lease { return a.slots.Lease() }

func (a *assignment) Done(m *record.Message) {
	r, _ := a.readers.Load(partition{m.Topic, m.Partition})
	r.(*reader).done.Store(m.Offset + 1)
}

// end stops the reading and commits, unless cause says that the partitions may be another task's.
func (a *assignment) end(cause error) {
	a.stop(nil)
	a.running.Wait()
	const commitTimeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	var commits sync.WaitGroup
	for _, value := range a.readers.Range {
		r := value.(*reader)
		commits.Go(func() {
			defer r.hangUp()
			if errors.Is(cause, source.ErrAssignmentLost) {
				return
			}
			if err := r.commit(ctx); err != nil {
				a.Log.Warn("the last offset was not stored, so some records will be read again", "error", err)
			}
		})
	}
	commits.Wait()
}
