package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/IBM/sarama"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/objectid"
	"vecsink/record"
)

// An index knows the position of each object's latest record in one topic. It holds no values, and reads the
// topic only on demand.
type index struct {
	topic      string
	keepUUID   bool
	catchingUp chan struct{} // held while catching up, which can take long

	mu        sync.Mutex
	next      map[int32]int64
	positions map[uuid.UUID]position
	// dimensions holds the length of each vector as it was last seen, by name.
	dimensions map[string]int
}

type position struct {
	offset    int64
	partition int32
	deleted   bool
	// current says that the object's records still go to this partition. After partitions have been added to a
	// topic, records in any other partition are older.
	current bool
}

// A located is an object with the position of its latest record.
type located struct {
	position
	id uuid.UUID
}

// maxFetches bounds the partitions that are read in parallel.
const maxFetches = 4

func (s *sink) indexOf(topic string) *index {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.indexes[topic] == nil {
		s.indexes[topic] = &index{
			topic: topic, keepUUID: s.keepUUID, catchingUp: make(chan struct{}, 1),
			next: map[int32]int64{}, positions: map[uuid.UUID]position{}, dimensions: map[string]int{},
		}
	}
	return s.indexes[topic]
}

func (x *index) idOf(m *record.Message) (uuid.UUID, bool) {
	r := record.Record{Headers: m.Headers}
	if m.Key != nil {
		r.Key = record.Bytes(m.Key)
	}
	var doc connector.Document
	ok := objectid.AssignFromKey(&r, &doc, x.keepUUID)
	return doc.ID, ok
}

// catchUp returns once the index has every write that was complete when it was called.
func (x *index) catchUp(ctx context.Context, client *kafkaclient.Client, partitions int) error {
	select {
	case x.catchingUp <- struct{}{}:
		defer func() { <-x.catchingUp }()
	case <-ctx.Done():
		return fmt.Errorf("reading the topic %s to its end: %w", x.topic, ctx.Err())
	}
	if partitions < len(x.next) {
		x.forget()
	}
	var reads errgroup.Group
	reads.SetLimit(maxFetches)
	for partition := range int32(partitions) {
		reads.Go(func() error { return x.readPartition(ctx, client, partition, partitions) })
	}
	err := reads.Wait()
	if errors.Is(err, errReplaced) {
		x.forget()
	}
	return err
}

var errReplaced = errors.New("the topic has been replaced or cut back, and will be read again")

func (x *index) forget() {
	x.mu.Lock()
	defer x.mu.Unlock()
	clear(x.next)
	clear(x.positions)
	clear(x.dimensions)
}

func (x *index) readPartition(ctx context.Context, client *kafkaclient.Client, partition int32, partitions int) error {
	x.mu.Lock()
	from := x.next[partition]
	x.mu.Unlock()
	for end := int64(-1); end < 0 || from < end; {
		page, err := x.fetch(ctx, client, partition, from)
		if err != nil {
			return err
		}
		if end < 0 {
			end = page.End
		}
		if page.Next == from && from < end {
			return fmt.Errorf("the broker gave no record of %s/%d from offset %d on, although it ends at %d", x.topic, partition, from, end)
		}
		from = page.Next
		x.add(page, partition, partitions)
	}
	return nil
}

// fetch reads a page from an offset, or from the oldest record if that offset has expired.
func (x *index) fetch(ctx context.Context, client *kafkaclient.Client, partition int32, from int64) (kafkaclient.Page, error) {
	page, err := client.Fetch(ctx, x.topic, partition, from)
	if !errors.Is(err, sarama.ErrOffsetOutOfRange) {
		return page, err
	}
	oldest, err := kafkaclient.Call(ctx, client, func() (int64, error) { return client.GetOffset(x.topic, partition, sarama.OffsetOldest) })
	if err != nil {
		return page, err
	}
	if oldest <= from {
		return page, fmt.Errorf("%s: %w", x.topic, errReplaced)
	}
	return client.Fetch(ctx, x.topic, partition, oldest)
}

func (x *index) add(page kafkaclient.Page, partition int32, partitions int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.next[partition] = page.Next
	for i := range page.Messages {
		m := &page.Messages[i]
		if id, ok := x.idOf(m); ok {
			at := position{offset: m.Offset, partition: partition, deleted: m.Value == nil, current: partitionOf(m.Key, id, partitions) == partition}
			if known := x.positions[id]; at.current || !known.current || known.partition == partition {
				x.positions[id] = at
			}
		}
	}
	for _, m := range slices.Backward(page.Messages) {
		if _, ok := record.LastHeader(m.Headers, vectorsHeader); ok && m.Value != nil {
			for _, v := range decode(&m, "").Vectors {
				x.dimensions[v.Name] = v.Dimensions()
			}
			break
		}
	}
}

// checkDimensions refuses a vector of another length than those in the topic. The topic's readers could store
// the vectors of only one model.
func (x *index) checkDimensions(vectors []connector.Vector) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, v := range vectors {
		if known := x.dimensions[v.Name]; known != 0 && known != v.Dimensions() {
			return fmt.Errorf("%w: it has %d dimensions, but those in the topic %s have %d", connector.ErrDimensions, v.Dimensions(), x.topic, known)
		}
	}
	return nil
}

// find returns the positions of the objects that exist.
func (x *index) find(ids []uuid.UUID) (found []located) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, id := range ids {
		if at, ok := x.positions[id]; ok && !at.deleted {
			found = append(found, located{at, id})
		}
	}
	return found
}

func (x *index) ids() []uuid.UUID {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Keys(x.positions))
}

// visit calls visit with each object's latest record, unless that has expired. Records that are close together
// share one fetch.
func (x *index) visit(ctx context.Context, client *kafkaclient.Client, ids []uuid.UUID, visit func(uuid.UUID, *record.Message) error) error {
	wanted := x.find(ids)
	slices.SortFunc(wanted, func(a, b located) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.offset, b.offset))
	})
	var page kafkaclient.Page
	for i, next := range wanted {
		if i == 0 || next.partition != wanted[i-1].partition || next.offset >= page.Next {
			var err error
			page, err = x.fetch(ctx, client, next.partition, next.offset)
			if err != nil {
				return err
			}
		}
		at, found := slices.BinarySearchFunc(page.Messages, next.offset, func(m record.Message, offset int64) int { return cmp.Compare(m.Offset, offset) })
		if !found {
			continue
		}
		if id, _ := x.idOf(&page.Messages[at]); id != next.id {
			return x.startOver(ctx)
		}
		if err := visit(next.id, &page.Messages[at]); err != nil {
			return err
		}
	}
	return nil
}

func (x *index) startOver(ctx context.Context) error {
	select {
	case x.catchingUp <- struct{}{}:
		x.forget()
		<-x.catchingUp
	case <-ctx.Done():
	}
	return fmt.Errorf("%s: %w", x.topic, errReplaced)
}
