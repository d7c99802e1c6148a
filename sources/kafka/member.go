package kafka

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
)

// A member is a consumer in its group. It turns each of sarama's sessions into one call of handle.
type member struct {
	*consumer
	client  *kafkaclient.Client
	control *kafkaclient.Client // for heartbeats, commits and whatever else must not wait behind a fetch
	handle  func(context.Context, source.Assignment) error

	fail     func(error)
	failure  atomic.Pointer[error]
	idle     chan struct{}  // has a token while handle is not running
	saving   sync.WaitGroup // for the goroutine that saves checkpoints
	diverged sync.Map       // the set of partitions whose divergence has ended a session

	// These change only between sessions.
	subscribed    map[string]topicIdentity
	endSession    context.CancelCauseFunc
	current       *assignment
	sessionEnd    error
	loggedWaiting bool
	failing       errorStreak
}

// awaitIdle returns once handle is not running.
func (m *member) awaitIdle() {
	<-m.idle
	m.idle <- struct{}{}
}

// recovered says that the errors which kept the member out of its group are over.
func (m *member) recovered() {
	m.failing.end()
	m.Stall(m, nil)
}

// Setup runs when a session has got its partitions. It starts handle, and the goroutines that last as long as the session.
func (m *member) Setup(session sarama.ConsumerGroupSession) error {
	m.current = nil
	group, joined := m.client.Config().Consumer.Group, time.Now()
	starts, err := m.starts(session)
	if err != nil {
		return err
	}
	epochs, err := m.followEpochs(session, starts)
	if err != nil {
		return err
	}
	m.recovered()
	m.Log.Info("reading", "partitions", session.Claims())
	// The coordinator may have started the session some time before this. That is safe, as nothing
	// is written before a commit has shown that the member is still in its group.
	held := &lease{window: cmp.Or(m.LateWindow, 2*group.Session.Timeout), until: joined.Add(group.Session.Timeout)}
	for _, s := range starts {
		held.inherited = max(held.inherited, s.lateWindow)
	}
	a := newAssignment(session, starts, epochs, m.Kafka.MaxPollRecords)
	a.lease = held
	m.current = a

	ctx, end := context.WithCancelCause(context.Background())
	context.AfterFunc(session.Context(), func() { end(handOverCause(context.Cause(session.Context()))) })
	go a.passUnreadable(ctx, m.client)
	m.saving.Go(func() { m.saveCheckpoints(ctx, a) })
	handling, handled := context.WithCancel(context.Background())
	go m.renewLease(handling, held, session, m.endSession)
	<-m.idle
	go func() {
		defer func() { m.idle <- struct{}{} }()
		defer handled()
		if err := m.handle(ctx, a); err != nil {
			m.fail(err)
		}
	}()
	return nil
}

// handOverCause tells an orderly end of a session, during which heartbeats go on, from a loss.
func handOverCause(cause error) error {
	for _, orderly := range []error{context.Canceled, sarama.ErrRebalanceInProgress, sarama.ErrSessionPartitionCountChanged, sarama.ErrSessionConsumeClaimExited} {
		if errors.Is(cause, orderly) {
			return context.Canceled
		}
	}
	return source.ErrAssignmentLost
}

// Cleanup holds back the last commit and the next join until handle has returned.
func (m *member) Cleanup(session sarama.ConsumerGroupSession) error {
	m.awaitIdle()
	if m.current != nil {
		m.current.handOver(m.current.lease.handover())
		m.saving.Wait()
		m.checkpoint(context.Background(), m.current)
	}
	m.sessionEnd = context.Cause(session.Context())
	return nil
}

// OnConsume runs as sarama takes each message from a fetch. Waiting here bounds the claims'
// channels in bytes; their own bound is a count, for each partition.
func (m *member) OnConsume(message *sarama.ConsumerMessage) { m.current.reserve(message) }

// ConsumeClaim runs for each partition of a session, and passes its messages to the assignment.
func (m *member) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	err := m.read(session, claim)
	if kafkaclient.IsFatal(err) {
		m.fail(err)
	} else if session.Context().Err() == nil {
		return err
	}
	return nil
}

func (m *member) read(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) (err error) {
	a, p, next := m.current, partition{claim.Topic(), claim.Partition()}, claim.InitialOffset()
	if next < 0 {
		next, err = m.afterReset(claim, a.starts[p].committed)
		if err != nil {
			return err
		}
	}
	a.track(claim, next)
	announced := false
	partitioning := newPartitioningCheck(p, m.subscribed[p.topic].Partitions)
	for message := range claim.Messages() {
		// Before the first write, commit a whole late window. The next owner needs it if this one dies.
		if !announced {
			next, metadata := a.setLateWindow(p, max(a.lease.window, a.lease.inherited))
			if err := m.commitNow(session, p, next, metadata); err != nil {
				return err
			}
			announced = true
		}
		if err := m.checkKey(session.Context(), partitioning, message.Key); err != nil {
			return err
		}
		if !a.add(kafkaclient.Message(message)) {
			break
		}
	}
	return nil
}
