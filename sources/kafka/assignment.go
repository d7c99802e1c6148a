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
	"vecsink/internal/wake"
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
	bytes    int           // of the waiting messages, and of those in the claims' channels
	lastPoll int           // the last poll's length, as a guess at the next one's
	arrived  chan struct{} // holds a token while waiting is not empty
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
	claim      sarama.ConsumerGroupClaim
	next       int64
	metadata   string // of the next commit, made of lateWindow and epoch
	lateWindow time.Duration
	epoch      *leaderEpoch
	committed  bool // whether the group has an offset here, or is about to

	// These are passUnreadable's: next as it was a second ago, and the log's end when it last asked the broker.
	previousNext, askedAtEnd int64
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

// reserve waits until a message's bytes fit the limit, and counts them. It runs before the message enters its claim's channel.
func (a *assignment) reserve(m *sarama.ConsumerMessage) {
	if a.lockWhenRoom(func() bool { return a.bytes >= maxPollBytes }) {
		a.bytes += len(m.Key) + len(m.Value)
		a.mu.Unlock()
	}
}

// add makes a reserved message wait for the next Poll. It reports false if the session ends first.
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
		a.updateMetadata(at, at.lateWindow)
	}
	a.session.MarkOffset(p.topic, p.index, next, at.metadata)
}

// updateMetadata sets the metadata of a position's next commits.
func (a *assignment) updateMetadata(at *position, lateWindow time.Duration) {
	at.lateWindow, at.epoch = lateWindow, a.epochs.before(at.partition, at.next)
	at.metadata = a.starts[at.partition].identity.metadata(lateWindow, at.epoch)
}

// track gives a partition its position, at the first offset that sarama reads.
func (a *assignment) track(claim sarama.ConsumerGroupClaim, next int64) {
	p := partition{claim.Topic(), claim.Partition()}
	s := a.starts[p]
	at := &position{partition: p, claim: claim, next: next, previousNext: -1}
	a.updateMetadata(at, s.lateWindow)
	// Two starts are committed before any record is done. One is the log's end, as a restart would
	// otherwise pick a later end and skip the records between. The other replaces an offset that was
	// out of range, as sarama would ignore every commit that is lower than that one.
	at.committed = s.committed >= 0 || claim.InitialOffset() == sarama.OffsetNewest
	if at.committed && next != s.committed {
		setOffset(a.session, p, next, at.metadata)
	}
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	a.positions[p] = at
}

// setLateWindow changes the metadata of a partition's commits, and returns the next commit.
func (a *assignment) setLateWindow(p partition, lateWindow time.Duration) (next int64, metadata string) {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	at := a.positions[p]
	a.updateMetadata(at, lateWindow)
	at.committed = true
	setOffset(a.session, p, at.next, at.metadata)
	return at.next, at.metadata
}

// handOver tells the partitions' next owners, through the session's last commit, how long to expect late writes.
func (a *assignment) handOver(lateWindow time.Duration) {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	for p, at := range a.positions {
		a.updateMetadata(at, lateWindow)
		if at.committed {
			setOffset(a.session, p, at.next, at.metadata)
		}
	}
}

// passUnreadable commits past the offsets at a partition's end that hold nothing to
// read. Without it, the lag on a transactional topic would never reach zero.
func (a *assignment) passUnreadable(ctx context.Context, client *kafkaclient.Client) {
	for wake.Sleep(ctx, time.Second) {
		for _, p := range a.stoppedShort() {
			next, err := client.SkipUnreadable(ctx, p.topic, p.index, p.previousNext)
			if err != nil {
				p.askedAtEnd = 0 // so that it is asked again
			} else if next > p.previousNext {
				a.advance(p.partition, next)
			}
		}
	}
}

// stoppedShort returns the positions that have not moved since the last call, although their log
// goes on. It returns each only once for one end of the log.
func (a *assignment) stoppedShort() []*position {
	a.positionsMu.Lock()
	defer a.positionsMu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(a.positions)), func(p *position) bool {
		end := p.claim.HighWaterMarkOffset()
		if p.next != p.previousNext {
			p.previousNext, p.askedAtEnd = p.next, 0
			return true
		}
		asked := p.askedAtEnd == end
		p.askedAtEnd = end
		return asked || p.next >= end
	})
}
