package kafka

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
	"vecsink/record"
)

// maxPollBytes bounds what has left sarama's fetches and waits for the task's next Poll.
const maxPollBytes = 1 << 20

// An assignment gathers the messages of one session's partitions for Poll.
type assignment struct {
	session    sarama.ConsumerGroupSession
	starts     map[partition]start
	epochs     *epochs
	lease      *lease
	maxRecords int

	mu       sync.Mutex
	waiting  []record.Message
	bytes    int           // of those waiting, and those in the claims' channels
	lastPoll int           // its length, as a guess at the next
	arrived  chan struct{} // of capacity 1
	room     chan struct{} // if not nil, closed by the next Poll

	positionsMu sync.Mutex
	positions   map[partition]*position
}

type partition struct {
	topic string
	index int32
}

// A position is how far a partition is done.
type position struct {
	partition
	claim     sarama.ConsumerGroupClaim
	next      int64
	note      string // made of the next two
	unsettled time.Duration
	epoch     *leaderEpoch
	committed bool // whether the group has an offset here, or is about to

	// For passUnreadable: next at its last look, and the log's end when it last asked.
	seen, askedAtEnd int64
}

func newAssignment(session sarama.ConsumerGroupSession, starts map[partition]start, epochs *epochs, maxRecords int) *assignment {
	return &assignment{session: session, starts: starts, epochs: epochs, maxRecords: maxRecords, arrived: make(chan struct{}, 1), positions: map[partition]*position{}}
}

// lockWhenRoom returns with a.mu held once full is false, or reports false if the session ends first.
func (a *assignment) lockWhenRoom(full func() bool) bool {
	a.mu.Lock()
	for full() {
		if a.room == nil {
			a.room = make(chan struct{})
		}
		room := a.room
		a.mu.Unlock()
		select {
		case <-room:
		case <-a.session.Context().Done():
			return false
		}
		a.mu.Lock()
	}
	return true
}

// reserve holds a message back, before it enters its claim's channel, until its bytes fit.
func (a *assignment) reserve(m *sarama.ConsumerMessage) {
	if a.lockWhenRoom(func() bool { return a.bytes >= maxPollBytes }) {
		a.bytes += len(m.Key) + len(m.Value)
		a.mu.Unlock()
	}
}

// add takes a reserved message, and reports false if the session ends first.
func (a *assignment) add(m record.Message) bool {
	if !a.lockWhenRoom(func() bool { return len(a.waiting) >= a.maxRecords }) {
		return false
	}
	defer a.mu.Unlock()
	if len(a.waiting) == 0 {
		a.waiting = make([]record.Message, 0, a.lastPoll)
		a.arrived <- struct{}{}
	}
	a.waiting = append(a.waiting, m)
	return true
}

func (a *assignment) Poll(ctx context.Context) ([]record.Message, error) {
	select {
	case <-a.arrived:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	messages := a.waiting
	a.waiting, a.lastPoll = nil, len(messages)
	for i := range messages {
		a.bytes -= len(messages[i].Key) + len(messages[i].Value)
	}
	if a.room != nil {
		close(a.room)
		a.room = nil
	}
	return messages, nil
}

func (a *assignment) Lease() source.Lease { return a.lease }

func (a *assignment) Partitions() []source.Offset {
	offsets := make([]source.Offset, 0, len(a.starts))
	for p, start := range a.starts {
		offset := source.Offset{Topic: p.topic, Partition: p.index}
		if start.committed >= 0 {
			offset.Next = &start.committed
		}
		offsets = append(offsets, offset)
	}
	return offsets
}

func (a *assignment) Done(m *record.Message) { a.advance(partition{m.Topic, m.Partition}, m.Offset+1) }

func (a *assignment) advance(p partition, next int64) {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	at := a.positions[p]
	at.next, at.committed = max(at.next, next), true
	if a.epochs.before(p, at.next) != at.epoch {
		a.renote(at, at.unsettled)
	}
	a.session.MarkOffset(p.topic, p.index, next, at.note)
}

// renote makes the note for a position's next commits.
func (a *assignment) renote(at *position, unsettled time.Duration) {
	at.unsettled, at.epoch = unsettled, a.epochs.before(at.partition, at.next)
	at.note = a.starts[at.partition].shape.noteAt(unsettled, at.epoch)
}

// track starts a partition's position.
func (a *assignment) track(claim sarama.ConsumerGroupClaim, next int64) {
	p := partition{claim.Topic(), claim.Partition()}
	s := a.starts[p]
	at := &position{partition: p, claim: claim, next: next, seen: -1}
	a.renote(at, s.unsettled)
	// The newest offset is decided once, or a restart would skip what came meanwhile.
	// And an old one past the log's end would hold back every commit.
	at.committed = s.committed >= 0 || claim.InitialOffset() == sarama.OffsetNewest
	if at.committed && next != s.committed {
		place(a.session, p, next, at.note)
	}
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	a.positions[p] = at
}

// annotate changes the note of a partition's commits, and returns the next commit.
func (a *assignment) annotate(p partition, unsettled time.Duration) (next int64, note string) {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	at := a.positions[p]
	a.renote(at, unsettled)
	at.committed = true
	place(a.session, p, at.next, at.note)
	return at.next, at.note
}

// leave writes the notes for the session's last commit.
func (a *assignment) leave(unsettled time.Duration) {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	for p, at := range a.positions {
		a.renote(at, unsettled)
		if at.committed {
			place(a.session, p, at.next, at.note)
		}
	}
}

// passUnreadable commits past the offsets at a partition's end that hold nothing to
// read. Without it, the lag on a transactional topic would never reach zero.
func (a *assignment) passUnreadable(ctx context.Context, client *kafkaclient.Client) {
	for kafkaclient.Sleep(ctx, time.Second) {
		for _, p := range a.resting() {
			if next, err := client.SkipUnreadable(ctx, p.topic, p.index, p.seen); err != nil {
				p.askedAtEnd = 0
			} else if next > p.seen {
				a.advance(p.partition, next)
			}
		}
	}
}

// resting returns the positions that have stopped short of their log's end.
func (a *assignment) resting() []*position {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(a.positions)), func(p *position) bool {
		end := p.claim.HighWaterMarkOffset()
		if p.next != p.seen {
			p.seen, p.askedAtEnd = p.next, 0
			return true
		}
		asked := p.askedAtEnd == end
		p.askedAtEnd = end
		return asked || p.next >= end
	})
}
