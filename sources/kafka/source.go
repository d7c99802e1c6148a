package kafka

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
)

// A Source is one task's consumer.
type Source struct {
	Options         ConsumerOptions
	Group, ClientID string
	CommitInterval  time.Duration
	// Grace is the longest that handle takes to return once it is told to.
	Grace time.Duration
	// LateWindow is the window of its leases, or 0 for two sessions.
	LateWindow time.Duration
	// OnGap is told how many offsets left a partition unread. If it is nil, that fails the source.
	OnGap func(offsets int64)
	// Checkpoints stands in for offsets that the group has lost. It may be nil.
	Checkpoints Checkpoints

	// What to read: a list of topics, or those that match a pattern and are not hidden.
	Topics  []string
	Pattern *regexp.Regexp
	Hidden  []string

	Log *slog.Logger
	// Stall is told what a part of the source is waiting out, and nil once that is over.
	Stall func(who any, cause error)
}

const (
	retryPause = 500 * time.Millisecond
	// farewell is the time for the last commit and for leaving the group.
	farewell = 5 * time.Second
)

// Consume implements [source.Consumer].
func (s *Source) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	m := &member{Source: s, handle: handle, idle: make(chan struct{}, 1)}
	client, err := kafkaclient.Open(s.Options.Options, s.ClientID, func(c *sarama.Config) {
		s.tune(c)
		c.Consumer.Interceptors = []sarama.ConsumerInterceptor{m}
	})
	if err != nil {
		return err
	}
	defer client.Close()
	m.aside, err = kafkaclient.Open(s.Options.Options, s.ClientID, func(c *sarama.Config) {
		c.Net.ReadTimeout = min(c.Net.ReadTimeout, s.Options.config.Duration(sessionKey)) // a later answer would come too late
	})
	if err != nil {
		return err
	}
	defer m.aside.Close()
	group, err := sarama.NewConsumerGroupFromClient(s.Group, client.Client)
	if err != nil {
		return connector.Fatal.Mark(err)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m.client = client
	m.idle <- struct{}{}
	m.fail = func(err error) {
		m.failure.CompareAndSwap(nil, &err)
		fail(nil)
	}
	go m.watchErrors(group.Errors())
	go m.hangUpAfterFarewell(ctx)

	for ctx.Err() == nil {
		err := m.consumeOnce(ctx, group)
		switch {
		case kafkaclient.IsFatal(err):
			m.fail(err)
		case err != nil && ctx.Err() == nil:
			if m.failing.lasts(err, time.Now()) {
				s.Stall(m, err)
			}
			kafkaclient.Sleep(ctx, retryPause)
		}
	}
	_ = group.Close() // if leaving fails, the session runs out instead
	if failure := m.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// consumeOnce runs until the group rebalances or the subscription changes.
func (m *member) consumeOnce(ctx context.Context, group sarama.ConsumerGroup) error {
	subscribed, err := m.subscription(ctx)
	if err != nil {
		return err
	}
	if len(subscribed) == 0 {
		m.recovered()
		if !m.saidWaiting {
			m.Log.Info("waiting for a topic to read: none of the configured ones exists yet")
		}
		m.saidWaiting = true
		kafkaclient.Sleep(ctx, min(retryPause, m.Options.config.Duration(metadataAgeKey)))
		return nil
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		defer end(nil)
		for kafkaclient.Sleep(ctx, m.Options.config.Duration(metadataAgeKey)) {
			if now, err := m.subscription(ctx); err == nil && !maps.Equal(now, subscribed) {
				return
			}
		}
	}()
	m.subscribed, m.endSession, m.sessionEnd = subscribed, end, nil
	if err := group.Consume(ctx, slices.Sorted(maps.Keys(subscribed)), m); err != nil && ctx.Err() == nil {
		return m.client.Explain(err)
	}
	if errors.Is(m.sessionEnd, sarama.ErrSessionConsumeClaimExited) {
		kafkaclient.Sleep(ctx, retryPause) // a partition could not be read; do not spin on it
	}
	return nil
}

// subscription returns each topic to read that exists.
func (m *member) subscription(ctx context.Context) (map[string]topicShape, error) {
	cluster, err := m.client.Describe(ctx, m.Topics...)
	if err != nil {
		return nil, err
	}
	topics := map[string]topicShape{}
	for _, t := range cluster.Topics {
		switch {
		case m.Pattern != nil && (t.IsInternal || slices.Contains(m.Hidden, t.Name) || strings.HasPrefix(t.Name, kafkaclient.RowStatePrefix) || !m.Pattern.MatchString(t.Name)):
		case t.Err == sarama.ErrUnknownTopicOrPartition:
		case t.Err != sarama.ErrNoError:
			return nil, m.client.Explain(&sarama.ConsumerError{Topic: t.Name, Err: t.Err})
		default:
			topics[t.Name] = shapeOf(cluster, t)
		}
	}
	return topics, nil
}

// watchErrors shows the errors that sarama retries by itself. It says nothing when a
// retry works, so an error counts as over when no other has followed it for a while.
func (m *member) watchErrors(errs <-chan error) {
	const over = 5 * time.Second
	var quiet <-chan time.Time
	failing := streak{gap: max(over, 2*m.CommitInterval)}
	for {
		select {
		case err, open := <-errs:
			if !open {
				return
			}
			err = m.client.Explain(err)
			switch {
			case kafkaclient.IsFatal(err):
				m.fail(err)
			case errors.Is(err, sarama.ErrRebalanceInProgress): // the commit is made again at the session's end
			case failing.lasts(err, time.Now()):
				m.Stall(errs, err)
				quiet = time.After(over)
			}
		case <-quiet:
			m.Stall(errs, nil)
		}
	}
}

// hangUpAfterFarewell keeps a silent broker from holding up a task that has stopped.
func (m *member) hangUpAfterFarewell(ctx context.Context) {
	<-ctx.Done()
	<-m.idle
	m.idle <- struct{}{}
	time.AfterFunc(farewell, m.client.HangUp)
}
