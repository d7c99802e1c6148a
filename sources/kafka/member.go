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
	client *kafkaclient.Client
	aside  *kafkaclient.Client // for requests that must not wait behind a fetch
	handle func(context.Context, source.Assignment) error

	fail     func(error)
	failure  atomic.Pointer[error]
	idle     chan struct{}  // holds a token while handle is not running
	saving   sync.WaitGroup // of checkpoints
	diverged sync.Map       // the set of partitions whose divergence has ended a session

	// These change only between sessions.
	subscribed  map[string]topicShape
	endSession  context.CancelCauseFunc
	current     *assignment
	sessionEnd  error
	saidWaiting bool
	failing     streak
}

func (m *member) recovered() {
	m.failing.end()
	m.Stall(m, nil)
}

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
	// This first lease is a guess, but nothing is written before a commit has shown it to be right.
	t := &lease{window: cmp.Or(m.LateWindow, 2*group.Session.Timeout), until: joined.Add(group.Session.Timeout)}
	for _, s := range starts {
		t.inherited = max(t.inherited, s.unsettled)
	}
	a := newAssignment(session, starts, epochs, m.Kafka.MaxPollRecords)
	a.lease = t
	m.current = a

	ctx, end := context.WithCancelCause(context.Background())
	context.AfterFunc(session.Context(), func() { end(handOverCause(context.Cause(session.Context()))) })
	go a.passUnreadable(ctx, m.client)
	m.saving.Go(func() { m.saveCheckpoints(ctx, a) })
	handling, handled := context.WithCancel(context.Background())
	go m.keep(handling, t, session, m.endSession)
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
	m.idle <- <-m.idle
	if m.current != nil {
		m.current.leave(m.current.lease.handover())
		m.saving.Wait()
		m.checkpoint(context.Background(), m.current)
	}
	m.sessionEnd = context.Cause(session.Context())
	return nil
}

// OnConsume runs as sarama takes each message from a fetch. Waiting here bounds the claims'
// channels in bytes; their own bound is a count, for each partition.
func (m *member) OnConsume(message *sarama.ConsumerMessage) { m.current.reserve(message) }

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
		next, err = m.reset(claim, a.starts[p].committed)
		if err != nil {
			return err
		}
	}
	a.track(claim, next)
	announced := false
	partitioning := newPartitioningCheck(p, m.subscribed[p.topic].Partitions)
	for message := range claim.Messages() {
		if !announced { // so that the next owner knows of writes under way, should this one die
			next, note := a.annotate(p, max(a.lease.window, a.lease.inherited))
			if err := m.commitNow(session, p, next, note); err != nil {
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
