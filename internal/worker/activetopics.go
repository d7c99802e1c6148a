package worker

import (
	"context"
	"errors"
	"sync"

	"vecsink/internal/source"
	"vecsink/internal/worker/state"
	"vecsink/record"
)

// ErrTrackingOff says that the worker's config does not allow a request about active topics.
var ErrTrackingOff = errors.New("the worker's " + trackingKey + " or " + trackingResetKey + " is false")

// ActiveTopics tracks which topics each connector has read from, as Connect does.
type ActiveTopics struct {
	config  *Config
	state   *clusterState
	pending sync.Map // a set of activeTopic that the status topic does not show yet
}

type activeTopic struct {
	item  state.WorkItem
	topic string
}

// List returns the topics that the connector has read from since they were last reset.
func (t *ActiveTopics) List(ctx context.Context, name string) ([]string, error) {
	if !t.config.own.Bool(trackingKey) {
		return nil, ErrTrackingOff
	}
	catchUp(ctx, t.state.statuses)
	return t.state.statuses.Topics(name), nil
}

// Reset forgets the topics that the connector has read from.
func (t *ActiveTopics) Reset(ctx context.Context, name string) error {
	topics, err := t.List(ctx, name)
	if err != nil || !t.config.own.Bool(trackingResetKey) {
		return ErrTrackingOff
	}
	return t.state.statuses.Write(ctx, state.Report{}.ForgetTopics(name, topics))
}

// track returns a task's consumer, wrapped so that its topics are recorded if tracking is on.
func (t *ActiveTopics) track(item state.WorkItem, consumer source.Consumer) source.Consumer {
	if !t.config.own.Bool(trackingKey) {
		return consumer
	}
	return trackedConsumer{consumer, func(topic string) {
		if !t.state.statuses.HasTopic(item.Connector, topic) {
			t.pending.Store(activeTopic{item, topic}, nil)
			t.state.signalStatusChange()
		}
	}}
}

// takePending returns the records for the newly seen topics. If they are not written, the
// next message from each topic makes it pending again.
func (t *ActiveTopics) takePending() (report state.Report) {
	for key := range t.pending.Range {
		seen := key.(activeTopic)
		_, exists := t.state.configs.Get(seen.item.Connector)
		if exists && !t.state.statuses.HasTopic(seen.item.Connector, seen.topic) {
			report = report.Topic(seen.item, seen.topic)
		}
		t.pending.Delete(key)
	}
	return report
}

// A trackedConsumer tells which topics its records come from.
type trackedConsumer struct {
	source.Consumer
	seen func(topic string)
}

func (s trackedConsumer) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return s.Consumer.Consume(ctx, func(ctx context.Context, a source.Assignment) error {
		return handle(ctx, trackedAssignment{a, s.seen})
	})
}

type trackedAssignment struct {
	source.Assignment
	seen func(topic string)
}

func (a trackedAssignment) Poll(ctx context.Context) ([]record.Message, error) {
	messages, err := a.Assignment.Poll(ctx)
	for i := range messages {
		if i == 0 || messages[i].Topic != messages[i-1].Topic {
			a.seen(messages[i].Topic)
		}
	}
	return messages, err
}
