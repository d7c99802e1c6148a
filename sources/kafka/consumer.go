package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/browse"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
	"vecsink/internal/wake"
)

// A consumer implements [source.Consumer].
type consumer struct {
	source.Connector
	source.Task
	Group string
}

const (
	retryPause = 500 * time.Millisecond
	// stopTimeout is the time for the last commit and for leaving the group.
	stopTimeout = 5 * time.Second
)

// Consume implements [source.Consumer].
func (s *consumer) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	m := &member{consumer: s, handle: handle, idle: make(chan struct{}, 1)}
	client, err := kafkaclient.Open(s.Kafka.Options, s.ClientID, func(c *sarama.Config) {
		s.Kafka.Tune(c, s.CommitInterval, s.Grace)
		c.Consumer.Interceptors = []sarama.ConsumerInterceptor{m}
	})
	if err != nil {
		return err
	}
	defer client.Close()
	m.control, err = kafkaclient.Open(s.Kafka.Options, s.ClientID, func(c *sarama.Config) {
		c.Net.ReadTimeout = min(c.Net.ReadTimeout, s.Kafka.SessionTimeout) // a later answer would come too late
	})
	if err != nil {
		return err
	}
	defer m.control.Close()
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
	go m.hangUpAfterStop(ctx)

	for ctx.Err() == nil {
		err := m.consumeOnce(ctx, group)
		switch {
		case kafkaclient.IsFatal(err):
			m.fail(err)
		case err != nil && ctx.Err() == nil:
			if m.failing.lasts(err, time.Now()) {
				s.Stall(m, err)
			}
			wake.Sleep(ctx, retryPause)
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
	subscribed, err := subscribedTopics(ctx, m.client, m.Subscription)
	if err != nil {
		return err
	}
	if len(subscribed) == 0 {
		m.recovered()
		if !m.loggedWaiting {
			m.Log.Info("waiting for a topic to read: none of the configured ones exists yet")
		}
		m.loggedWaiting = true
		wake.Sleep(ctx, min(retryPause, m.Kafka.MetadataMaxAge))
		return nil
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		defer end(nil)
		for wake.Sleep(ctx, m.Kafka.MetadataMaxAge) {
			if now, err := subscribedTopics(ctx, m.client, m.Subscription); err == nil && !maps.Equal(now, subscribed) {
				return
			}
		}
	}()
	m.subscribed, m.endSession, m.sessionEnd = subscribed, end, nil
	if err := group.Consume(ctx, slices.Sorted(maps.Keys(subscribed)), m); err != nil && ctx.Err() == nil {
		return m.client.Explain(err)
	}
	if errors.Is(m.sessionEnd, sarama.ErrSessionConsumeClaimExited) {
		wake.Sleep(ctx, retryPause) // a partition could not be read; do not spin on it
	}
	return nil
}

// subscribedTopics returns each topic to read that exists.
func subscribedTopics(ctx context.Context, client *kafkaclient.Client, s source.Subscription) (map[string]topicIdentity, error) {
	cluster, err := browse.Subscribed(ctx, client, s)
	if err != nil {
		return nil, err
	}
	topics := map[string]topicIdentity{}
	for _, t := range cluster.Topics {
		topics[t.Name] = identityOf(cluster, t)
	}
	return topics, nil
}

// watchErrors shows the errors that sarama retries by itself. sarama says nothing when a
// retry works, so an error counts as over when no other has followed it for a while.
func (m *member) watchErrors(errs <-chan error) {
	const quietPeriod = 5 * time.Second
	var quiet <-chan time.Time
	failing := errorStreak{gap: max(quietPeriod, 2*m.CommitInterval)}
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
				quiet = time.After(quietPeriod)
			}
		case <-quiet:
			m.Stall(errs, nil)
		}
	}
}

// hangUpAfterStop keeps a silent broker from holding up a task that has stopped.
func (m *member) hangUpAfterStop(ctx context.Context) {
	<-ctx.Done()
	m.awaitIdle()
	time.AfterFunc(stopTimeout, m.client.HangUp)
}
